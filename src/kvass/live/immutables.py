"""The standard library's values that compiled code holds as their parts, such as dates.

Classes are known by name, so that asking about one imports nothing.
"""

import enum
import re
from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

from kvass.errors import CompileError


class Immutable(NamedTuple):
    parts: Callable[[Any], tuple[Any, ...]]
    """The attributes of its class in the library, in order. It may raise CompileError."""
    make: Callable[..., Any]
    """Given the class and those parts."""


def _call(cls: Any, *parts: Any) -> Any:
    return cls(*parts)


def _pattern_parts(pattern: re.Pattern[Any]) -> tuple[Any, ...]:
    from kvass.live import regexes

    return regexes.parts(pattern)


def _naive(*names: str) -> Immutable:
    read = attrgetter(*names)

    def parts(live: Any) -> tuple[Any, ...]:
        if live.tzinfo is not None or live.fold:
            raise CompileError(f"a {type(live).__name__} with a time zone or a fold")
        return read(live)

    return Immutable(parts, _call)


_DAY, _CLOCK = ("year", "month", "day"), ("hour", "minute", "second", "microsecond")
_FLAG = Immutable(lambda flag: (flag.value,), _call)
_BY_NAME = {
    ("datetime", "date"): Immutable(attrgetter(*_DAY), _call),
    ("datetime", "time"): _naive(*_CLOCK),
    ("datetime", "datetime"): _naive(*_DAY, *_CLOCK),
    ("datetime", "timedelta"): Immutable(attrgetter("days", "seconds", "microseconds"), _call),
    ("fractions", "Fraction"): Immutable(attrgetter("numerator", "denominator"), _call),
    ("re", "Pattern"): Immutable(_pattern_parts, lambda _, *parts: re.compile(*parts[:2])),
}


def find(cls: type) -> Immutable | None:
    return _FLAG if issubclass(cls, enum.Flag) else _BY_NAME.get((cls.__module__, cls.__qualname__))


def parts_or_reason(live: Any) -> tuple[Any, ...] | str:
    """A str says what it is, if compiled code cannot hold this one."""
    kind = find(type(live))
    assert kind
    try:
        return kind.parts(live)
    except CompileError as error:
        return str(error)


def make(cls: type, *parts: Any) -> Any:
    kind = find(cls)
    assert kind
    return kind.make(cls, *parts)
