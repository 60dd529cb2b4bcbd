"""`datetime.timezone`: a fixed offset of whole minutes, with no name of its own."""

import datetime
from typing import Any

from kvass.errors import Error
from kvass.library.intrinsics import is_exactly, refuse
from kvass.library.registry import immutable, inlined, replaces
from kvass.library.stdlib.date_texts import offset_text
from kvass.library.stdlib.durations import DAY, SECOND, normalised, ticks_of


@immutable
class Timezone:
    STANDS_FOR = datetime.timezone

    def __init__(self, minutes: int) -> None:
        self.minutes = minutes

    def utcoffset(self, moment: Any, /) -> Any:
        return normalised(0, 60 * self.minutes, 0)

    def __eq__(self: Any, other: Any) -> Any:
        return self.minutes == other.minutes if is_exactly(other, type(self)) else NotImplemented

    def __hash__(self) -> int:
        return self.minutes

    def __str__(self) -> str:
        return "UTC" + (offset_text(self.minutes, ":") if self.minutes else "")

    def __repr__(self) -> str:
        if not self.minutes:
            return "datetime.timezone.utc"
        return f"datetime.timezone({self.utcoffset(None)!r})"


@replaces(datetime.timezone)
def make_timezone(offset: Any) -> Timezone:
    minutes, left = divmod(ticks_of(offset), 60 * SECOND)
    if left or abs(minutes) * 60 >= DAY:
        raise Error("compiled code needs an offset of whole minutes, and of less than a day")
    return Timezone(minutes)


@inlined
def checked_zone(zone: Any) -> Any:
    if zone is not None and not isinstance(zone, datetime.timezone):
        refuse("compiled code has time zones with a fixed offset only", "Convert to UTC first.")
    return zone
