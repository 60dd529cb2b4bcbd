"""The standard library's values that compiled code holds as their parts, such as dates.

Classes are known by name, so that asking about one imports nothing.
"""

import enum
import re
import sys
import types
from collections.abc import Callable
from datetime import timedelta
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


def _moment_parts(live: Any) -> tuple[Any, ...]:
    if live.fold or (live.tzinfo is not None and not hasattr(live, "year")):
        raise CompileError("a fold, or a time of day with a time zone")
    return (_read_moment if hasattr(live, "year") else _read_clock)(live)


def _zone_parts(live: Any) -> tuple[int]:
    offset, *name = live.__getinitargs__()
    if name or offset.total_seconds() % 60:
        raise CompileError("a time zone with a name, or with an offset in seconds")
    return (int(offset.total_seconds()) // 60,)


def _logger_parts(live: Any) -> tuple[str, int]:
    lowest = max(live.getEffectiveLevel(), live.manager.disable + 1)
    return live.name, 2**30 if live.disabled else lowest


LONGEST_DECIMAL, FARTHEST_EXPONENT = 54, 9999
_BLOCK = 10 ** (LONGEST_DECIMAL // 3)


def _decimal_parts(live: Any) -> tuple[Any, ...]:
    sign, digits, exponent = live.as_tuple()
    if not live.is_finite() or len(digits) > LONGEST_DECIMAL or abs(exponent) > FARTHEST_EXPONENT:
        raise CompileError("a Decimal that is not finite, or is very long or very large")
    upper, low = divmod(int("".join(map(str, digits))), _BLOCK)
    return bool(sign), *divmod(upper, _BLOCK), low, exponent


def _decimal(cls: Any, is_negative: bool, high: int, middle: int, low: int, exponent: int) -> Any:
    return cls(f"{'-' * is_negative}{(high * _BLOCK + middle) * _BLOCK + low}E{exponent}")


def decimal_precision() -> int:
    """Zero if the context is one that compiled code cannot follow."""
    import decimal

    context = decimal.getcontext()
    traps = {signal for signal, is_set in context.traps.items() if is_set}
    is_usual = traps == {decimal.InvalidOperation, decimal.DivisionByZero, decimal.Overflow}
    is_wide = min(context.Emax, -context.Emin) > 2 * FARTHEST_EXPONENT and context.capitals
    return context.prec if is_usual and is_wide and context.prec <= LONGEST_DECIMAL else 0


def decimal_rounding() -> str:
    import decimal

    return decimal.getcontext().rounding


def _method_parts(method: Any) -> tuple[Any, Any]:
    function = getattr(type(method.__self__), method.__name__, None)
    if not isinstance(function, types.MethodDescriptorType):
        raise CompileError(f"the method {method.__qualname__}")
    return function, method.__self__


_DAY, _CLOCK = ("year", "month", "day"), ("hour", "minute", "second", "microsecond")
_read_clock, _read_moment = attrgetter(*_CLOCK), attrgetter(*_DAY, *_CLOCK, "tzinfo")
_LOGGER = Immutable(_logger_parts, lambda _, name, level: sys.modules["logging"].getLogger(name))
_FLAG = Immutable(lambda flag: (flag.value,), _call)
_METHOD = Immutable(_method_parts, lambda _, function, receiver: function.__get__(receiver))
_BY_NAME = {
    ("datetime", "date"): Immutable(attrgetter(*_DAY), _call),
    ("datetime", "time"): Immutable(_moment_parts, _call),
    ("datetime", "datetime"): Immutable(_moment_parts, _call),
    ("datetime", "timezone"): Immutable(_zone_parts, lambda cls, n: cls(timedelta(minutes=n))),
    ("logging", "Logger"): _LOGGER,
    ("logging", "RootLogger"): _LOGGER,
    ("datetime", "timedelta"): Immutable(attrgetter("days", "seconds", "microseconds"), _call),
    ("fractions", "Fraction"): Immutable(attrgetter("numerator", "denominator"), _call),
    ("decimal", "Decimal"): Immutable(_decimal_parts, _decimal),
    ("builtins", "builtin_function_or_method"): _METHOD,
    ("builtins", "builtin_method"): _METHOD,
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
