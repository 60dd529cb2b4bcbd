"""Dates, times of day, and the two together."""

import datetime
import math
from collections.abc import Iterator
from typing import Any

from kvass.errors import Error
from kvass.library.intrinsics import as_int, fail_like, is_exactly, message, refuse
from kvass.library.ordering import Ordered
from kvass.library.registry import immutable, inlined, replaces
from kvass.library.stdlib import date_texts
from kvass.library.stdlib.date_texts import Moment, padded
from kvass.library.stdlib.durations import DAY, SECOND, Timedelta, normalised
from kvass.library.stdlib.gregorian import LAST_DAY, day_of, days_in_month, iso_week, ordinal_of
from kvass.library.stdlib.zones import Timezone, checked_zone

_EPOCH = ordinal_of(1970, 1, 1) * DAY

Clock = tuple[int, int, int, int]


def _checked_day(year: Any, month: Any, day: Any) -> tuple[int, int, int]:
    year, month, day = as_int(year), as_int(month), as_int(day)
    if not 1 <= year <= 9999:
        raise ValueError(message("year {} is out of range", year))
    if not 1 <= month <= 12:
        fail_like(datetime.date, 1, 0, 1)
    if not 1 <= day <= days_in_month(year, month):
        fail_like(datetime.date, 1, 1, 0)
    return year, month, day


def _checked_clock(hour: Any, minute: Any, second: Any, microsecond: Any) -> Clock:
    clock = as_int(hour), as_int(minute), as_int(second), as_int(microsecond)
    if not 0 <= clock[0] < 24:
        fail_like(datetime.time, -1)
    if not 0 <= clock[1] < 60:
        fail_like(datetime.time, 0, -1)
    if not 0 <= clock[2] < 60:
        fail_like(datetime.time, 0, 0, -1)
    if not 0 <= clock[3] < SECOND:
        fail_like(datetime.time, 0, 0, 0, -1)
    return clock


@inlined
def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError("fromisoformat: argument must be str")
    return value


@inlined
def _or(given: Any, kept: Any) -> Any:
    return kept if given is ... else given


def _clock_repr(clock: Clock) -> str:
    shown = 4 if clock[3] else 3 if clock[2] else 2
    return ", ".join([str(clock[at]) for at in range(shown)])


class _Point(Ordered):
    """A day, a time of day, or both."""

    tzinfo: Any = None

    def moment(self) -> Moment:
        raise NotImplementedError

    def key(self) -> int:
        year, month, day, hour, minute, second, microsecond = self.moment()
        hours = ((year * 13 + month) * 32 + day) * 24 + hour
        return ((hours * 60 + minute) * 60 + second) * SECOND + microsecond

    def order(self, other: Any) -> Any:
        return self.key() - other.key() if is_exactly(other, type(self)) else NotImplemented

    def __hash__(self) -> int:
        return self.key()

    def strftime(self, format: str) -> str:
        return date_texts.strftime(self.moment(), format, self.tzinfo)

    def __format__(self, spec: str) -> str:
        return self.strftime(spec) if spec else str(self)

    def __str__(self: Any) -> str:
        return self.isoformat()


class IsoWeek:
    STANDS_FOR: type = type(datetime.date.min.isocalendar())

    def __init__(self, year: int, week: int, weekday: int) -> None:
        self.year, self.week, self.weekday = year, week, weekday

    def __len__(self) -> int:
        return 3

    @inlined
    def __getitem__(self, index: Any) -> Any:
        return (self.year, self.week, self.weekday)[index]

    def __iter__(self) -> Iterator[int]:
        yield from (self.year, self.week, self.weekday)


@immutable
class Date(_Point):
    STANDS_FOR: type = datetime.date

    def __init__(self, year: int, month: int, day: int) -> None:
        self.year, self.month, self.day = year, month, day

    def moment(self) -> Moment:
        return self.year, self.month, self.day, 0, 0, 0, 0

    def toordinal(self) -> int:
        return ordinal_of(self.year, self.month, self.day)

    def weekday(self) -> int:
        return (self.toordinal() - 1) % 7

    def isoweekday(self) -> int:
        return self.weekday() + 1

    def isocalendar(self) -> Any:
        return IsoWeek(*iso_week(self.toordinal()))

    def moved(self, step: Any, sign: int) -> Any:
        return Date(*day_of(self.toordinal() + sign * step.days))

    def since(self, other: Any) -> Timedelta:
        return Timedelta(self.toordinal() - other.toordinal(), 0, 0)

    def __add__(self, other: Any) -> Any:
        return self.moved(other, 1) if isinstance(other, datetime.timedelta) else NotImplemented

    __radd__ = __add__

    def __sub__(self, other: Any) -> Any:
        if isinstance(other, datetime.timedelta):
            return self.moved(other, -1)
        return self.since(other) if is_exactly(other, type(self)) else NotImplemented

    def __rsub__(self, other: Any) -> Any:
        return NotImplemented

    def replace(self, year: Any = ..., month: Any = ..., day: Any = ...) -> Any:
        return make_date(_or(year, self.year), _or(month, self.month), _or(day, self.day))

    def isoformat(self) -> str:
        return f"{padded(self.year, 4)}-{padded(self.month, 2)}-{padded(self.day, 2)}"

    def __repr__(self) -> str:
        return f"datetime.date({self.year}, {self.month}, {self.day})"

    @staticmethod
    def fromordinal(ordinal: Any, /) -> Any:
        if as_int(ordinal) < 1:
            fail_like(datetime.date.fromordinal, 0)
        if as_int(ordinal) > LAST_DAY:
            raise ValueError(message("year {} is out of range", (ordinal - 1) * 400 // 146_097 + 1))
        return Date(*day_of(as_int(ordinal)))

    @staticmethod
    def fromisoformat(text: str, /) -> Any:
        return make_date(*date_texts.iso_day(_text(text), is_whole=True))


@immutable
class Time(_Point):
    STANDS_FOR = datetime.time

    def __init__(self, hour: int, minute: int, second: int, microsecond: int) -> None:
        self.hour, self.minute, self.second, self.microsecond = hour, minute, second, microsecond

    def moment(self) -> Moment:
        return 1900, 1, 1, self.hour, self.minute, self.second, self.microsecond

    def isoformat(self, timespec: str = "auto") -> str:
        return date_texts.clock_text(self.moment()[3:], timespec)

    def __repr__(self) -> str:
        return f"datetime.time({_clock_repr(self.moment()[3:])})"

    @staticmethod
    def fromisoformat(text: str, /) -> Any:
        return make_time(*date_texts.iso_clock(_text(text), text))


@immutable
class DateTime(Date):
    STANDS_FOR = datetime.datetime

    def __init__(
        self,
        year: int,
        month: int,
        day: int,
        hour: int,
        minute: int,
        second: int,
        microsecond: int,
        tzinfo: Any,
    ) -> None:
        self.year, self.month, self.day = year, month, day
        self.hour, self.minute, self.second, self.microsecond = hour, minute, second, microsecond
        self.tzinfo = tzinfo

    def moment(self) -> Moment:
        clock = self.hour, self.minute, self.second, self.microsecond
        return self.year, self.month, self.day, *clock

    def seconds(self) -> int:
        return self.toordinal() * DAY + self.hour * 3600 + self.minute * 60 + self.second

    def utc_seconds(self) -> int:
        return self.seconds() - (0 if self.tzinfo is None else 60 * self.tzinfo.minutes)

    def key(self) -> int:
        return self.utc_seconds() * SECOND + self.microsecond

    def order(self, other: Any) -> Any:
        if self.is_unlike(other):
            raise TypeError("can't compare offset-naive and offset-aware datetimes")
        return Date.order(self, other)

    def __eq__(self, other: Any) -> Any:
        return not self.is_unlike(other) and Date.__eq__(self, other)

    __hash__ = Date.__hash__

    def is_unlike(self, other: Any) -> bool:
        is_datetime = isinstance(other, datetime.datetime)
        return is_datetime and (self.tzinfo is None) != (other.tzinfo is None)

    def moved(self, step: Any, sign: int) -> Any:
        seconds = self.seconds() + sign * (step.days * DAY + step.seconds)
        return _at(seconds, self.microsecond + sign * step.microseconds, self.tzinfo)

    def since(self, other: Any) -> Timedelta:
        if self.is_unlike(other):
            raise TypeError("can't subtract offset-naive and offset-aware datetimes")
        return normalised(0, 0, self.key() - other.key())

    def utcoffset(self) -> Any:
        return None if self.tzinfo is None else self.tzinfo.utcoffset(None)

    def timestamp(self) -> float:
        _required(self.tzinfo)
        return (self.key() - _EPOCH * SECOND) / SECOND

    def astimezone(self, tz: Any = None) -> Any:
        _required(self.tzinfo)
        return _at(self.utc_seconds() + 60 * _required(tz).minutes, self.microsecond, tz)

    @staticmethod
    def fromtimestamp(timestamp: Any, tz: Any = None) -> Any:
        return DateTime.utcfromtimestamp(timestamp).replace(tzinfo=Timezone(0)).astimezone(tz)

    @staticmethod
    def utcfromtimestamp(timestamp: Any, /) -> Any:
        if not 2 * DAY - _EPOCH <= timestamp < LAST_DAY * DAY - _EPOCH:
            raise Error(message("the timestamp {} is out of range", timestamp))
        fraction, whole = math.modf(timestamp)
        return _at(_EPOCH + int(whole), round(fraction * SECOND), None)

    def date(self) -> Date:
        return Date(self.year, self.month, self.day)

    def time(self) -> Time:
        return Time(*self.moment()[3:])

    def replace(
        self,
        year: Any = ...,
        month: Any = ...,
        day: Any = ...,
        hour: Any = ...,
        minute: Any = ...,
        second: Any = ...,
        microsecond: Any = ...,
        tzinfo: Any = ...,
    ) -> Any:
        days = _or(year, self.year), _or(month, self.month), _or(day, self.day)
        clock = _or(hour, self.hour), _or(minute, self.minute), _or(second, self.second)
        return make_datetime(
            *days, *clock, _or(microsecond, self.microsecond), _or(tzinfo, self.tzinfo)
        )

    def isoformat(self, sep: str = "T", timespec: str = "auto") -> str:
        if len(sep) != 1:
            fail_like(_isoformat_with, "")
        offset = "" if self.tzinfo is None else date_texts.offset_text(self.tzinfo.minutes, ":")
        return Date.isoformat(self) + sep + self.time().isoformat(timespec) + offset

    def __str__(self) -> str:
        return self.isoformat(" ")

    def __repr__(self) -> str:
        day = f"{self.year}, {self.month}, {self.day}"
        zone = "" if self.tzinfo is None else f", tzinfo={self.tzinfo!r}"
        return f"datetime.datetime({day}, {_clock_repr(self.moment()[3:])}{zone})"

    @staticmethod
    def fromordinal(ordinal: Any, /) -> Any:
        return make_datetime(*Date.fromordinal(ordinal).moment())

    @staticmethod
    def combine(date: Any, time: Any) -> Any:
        if not isinstance(date, datetime.date) or not isinstance(time, datetime.time):
            raise TypeError("combine() takes a date and a time")
        return make_datetime(date.year, date.month, date.day, *time.moment()[3:])  # type: ignore[attr-defined]

    @staticmethod
    def fromisoformat(text: str, /) -> Any:
        day = date_texts.iso_day(_text(text), is_whole=len(text) <= 10)
        rest, minutes = date_texts.split_offset(text[11:])
        clock = date_texts.iso_clock(text, rest) if len(text) > 10 else (0, 0, 0, 0)
        return make_datetime(*day, *clock, None if minutes is None else Timezone(minutes))

    @staticmethod
    def strptime(text: str, template: str, /) -> Any:
        if not isinstance(text, str):
            kind = "None" if text is None else type(text).__name__
            raise TypeError(message("strptime() argument 1 must be str, not {}", kind))
        moment, minutes = date_texts.strptime(text, template)
        return make_datetime(*moment, None if minutes is None else Timezone(minutes))


def _at(seconds: int, microseconds: int, zone: Any) -> DateTime:
    seconds += microseconds // SECOND
    clock = seconds // 3600 % 24, seconds // 60 % 60, seconds % 60, microseconds % SECOND
    return DateTime(*day_of(seconds // DAY), *clock, zone)


@inlined
def _required(zone: Any) -> Any:
    if zone is None:
        raise Error("compiled code does not know the local time zone; give a datetime.timezone")
    return checked_zone(zone)


def _isoformat_with(separator: str) -> str:
    return datetime.datetime.min.isoformat(separator)


@replaces(datetime.date)
def make_date(year: Any, month: Any, day: Any) -> Date:
    return Date(*_checked_day(year, month, day))


@replaces(datetime.time)
def make_time(
    hour: Any = 0, minute: Any = 0, second: Any = 0, microsecond: Any = 0, tzinfo: Any = None
) -> Time:
    if tzinfo is not None:
        refuse("compiled code has no time of day with a time zone", "Use a datetime.")
    return Time(*_checked_clock(hour, minute, second, microsecond))


@replaces(datetime.datetime)
def make_datetime(
    year: Any,
    month: Any,
    day: Any,
    hour: Any = 0,
    minute: Any = 0,
    second: Any = 0,
    microsecond: Any = 0,
    tzinfo: Any = None,
) -> DateTime:
    days = _checked_day(year, month, day)
    return DateTime(*days, *_checked_clock(hour, minute, second, microsecond), checked_zone(tzinfo))
