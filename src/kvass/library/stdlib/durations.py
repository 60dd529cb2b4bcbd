"""`datetime.timedelta`."""

import datetime
import math
from typing import Any

from kvass.errors import Error
from kvass.library.intrinsics import fail_like, message
from kvass.library.ordering import Ordered
from kvass.library.registry import immutable, inlined, replaces
from kvass.library.scalars import (
    fail_without_ratio,
    nearest_product,
    nearest_quotient,
    nearest_ratio,
)
from kvass.library.stdlib.date_texts import padded

SECOND, DAY = 10**6, 86_400
_MOST_DAYS = 999_999_999
_EXACT = 2.0**52


@immutable
class Timedelta(Ordered):
    STANDS_FOR = datetime.timedelta

    def __init__(self, days: int, seconds: int, microseconds: int) -> None:
        self.days, self.seconds, self.microseconds = days, seconds, microseconds

    def order(self, other: Any) -> Any:
        if not isinstance(other, datetime.timedelta):
            return NotImplemented
        rest = (self.seconds - other.seconds) * SECOND + self.microseconds - other.microseconds
        return self.days - other.days or rest

    def __hash__(self) -> int:
        return hash((self.days, self.seconds, self.microseconds))

    def __bool__(self) -> bool:
        return bool(self.days or self.seconds or self.microseconds)

    def total_seconds(self) -> float:
        return ticks_of(self) / SECOND

    def plus(self, other: Any, sign: int) -> Any:
        if not isinstance(other, datetime.timedelta):
            return NotImplemented
        return normalised(
            self.days + sign * other.days,
            self.seconds + sign * other.seconds,
            self.microseconds + sign * other.microseconds,
        )

    def __add__(self, other: Any) -> Any:
        return self.plus(other, 1)

    def __sub__(self, other: Any) -> Any:
        return self.plus(other, -1)

    def __neg__(self) -> "Timedelta":
        return normalised(-self.days, -self.seconds, -self.microseconds)

    def __pos__(self) -> "Timedelta":
        return self

    def __abs__(self) -> "Timedelta":
        return -self if self.days < 0 else self

    def __mul__(self, factor: Any) -> Any:
        if isinstance(factor, int):
            return normalised(0, 0, ticks_of(self) * factor)
        if not isinstance(factor, float):
            return NotImplemented
        return _rounded(ticks_of(self), nearest_product(float(ticks_of(self)), _finite(factor)))

    def __truediv__(self, divisor: Any) -> Any:
        if isinstance(divisor, datetime.timedelta):
            return ticks_of(self) / ticks_of(divisor)
        if not isinstance(divisor, (int, float)):
            return NotImplemented
        if divisor == 0:
            fail_like(divmod, 1, 0)
        if isinstance(divisor, int):
            return normalised(0, 0, nearest_ratio(ticks_of(self), int(divisor)))
        return _rounded(ticks_of(self), nearest_quotient(float(ticks_of(self)), _finite(divisor)))

    def __floordiv__(self, divisor: Any) -> Any:
        if isinstance(divisor, datetime.timedelta):
            return ticks_of(self) // ticks_of(divisor)
        if isinstance(divisor, int):
            return normalised(0, 0, ticks_of(self) // divisor)
        return NotImplemented

    def __mod__(self, divisor: Any) -> Any:
        if not isinstance(divisor, datetime.timedelta):
            return NotImplemented
        return normalised(0, 0, ticks_of(self) % ticks_of(divisor))

    def __divmod__(self, divisor: Any) -> Any:
        return self // divisor, self % divisor

    def __radd__(self, other: Any) -> Any:
        return NotImplemented

    __rsub__ = __rtruediv__ = __rfloordiv__ = __rmod__ = __radd__
    __rmul__ = __mul__

    def __str__(self) -> str:
        minutes, seconds = divmod(self.seconds, 60)
        days = f"{self.days} day{'s' * (abs(self.days) != 1)}, " if self.days else ""
        fraction = "." + padded(self.microseconds, 6) if self.microseconds else ""
        return f"{days}{minutes // 60}:{padded(minutes % 60, 2)}:{padded(seconds, 2)}{fraction}"

    def __repr__(self) -> str:
        parts = ("days", self.days), ("seconds", self.seconds), ("microseconds", self.microseconds)
        shown = ", ".join([f"{name}={count}" for name, count in parts if count])
        return f"datetime.timedelta({shown or '0'})"


def ticks_of(span: Any) -> int:
    return (span.days * DAY + span.seconds) * SECOND + span.microseconds


def normalised(days: int, seconds: int, microseconds: int) -> Timedelta:
    seconds += microseconds // SECOND
    days += seconds // DAY
    if abs(days) >= 1 << 31:
        fail_like(datetime.timedelta, 1 << 31)
    if abs(days) > _MOST_DAYS:
        raise OverflowError(message("days={}; must have magnitude <= {}", days, _MOST_DAYS))
    return Timedelta(days, seconds % DAY, microseconds % SECOND)


def _finite(number: float) -> float:
    if not math.isfinite(number):
        fail_without_ratio(float(number))
    return float(number)


def _rounded(ticks: int, result: float) -> Timedelta:
    if not (abs(ticks) < _EXACT and abs(result) < _EXACT):
        raise Error("compiled code scales a timedelta by a float up to 140 years only")
    return normalised(0, 0, int(result))


@inlined
def _add(total: tuple[int, float], count: Any, unit: int, name: str) -> tuple[int, float]:
    """Whole microseconds, and what is left over. CPython rounds in these very steps."""
    if isinstance(count, int):
        return total[0] + count * unit, total[1]
    if not isinstance(count, float):
        template = "unsupported type for timedelta {} component: {}"
        raise TypeError(message(template, name, type(count).__name__))
    fraction, whole = math.modf(count)
    left, more = math.modf(fraction * unit)
    return total[0] + int(whole) * unit + int(more), total[1] + left


@replaces(datetime.timedelta)
@inlined
def make_timedelta(
    days: Any = 0,
    seconds: Any = 0,
    microseconds: Any = 0,
    milliseconds: Any = 0,
    minutes: Any = 0,
    hours: Any = 0,
    weeks: Any = 0,
) -> Timedelta:
    total = _add((0, 0.0), microseconds, 1, "microseconds")
    total = _add(total, milliseconds, 1000, "milliseconds")
    total = _add(total, seconds, SECOND, "seconds")
    total = _add(total, minutes, 60 * SECOND, "minutes")
    total = _add(total, hours, 3600 * SECOND, "hours")
    whole_days, days = (days, 0) if isinstance(days, int) else (0, days)
    ticks, left = _add(_add(total, days, DAY * SECOND, "days"), weeks, 7 * DAY * SECOND, "weeks")
    if left != 0:
        is_tie = abs(round(left) - left) == 0.5
        ticks += round(left + (ticks & 1)) - (ticks & 1) if is_tie else round(left)
    return normalised(int(whole_days), 0, ticks)
