"""Interval arithmetic: bounds on the result of each INT operation."""

import operator
from collections.abc import Callable
from typing import NamedTuple

from kvass.ir.types import I64, INT_MAX, INT_MIN

_LONGEST_SHIFT = 130
"""Shifting further changes no conclusion, and the numbers would be huge."""


class Interval(NamedTuple):
    low: int
    high: int

    def within(self, other: tuple[int, int]) -> bool:
        return other[0] <= self.low and self.high <= other[1]

    def join(self, other: "Interval") -> "Interval":
        return Interval(min(self.low, other.low), max(self.high, other.high))

    def meet(self, other: tuple[int, int]) -> "Interval | None":
        low, high = max(self.low, other[0]), min(self.high, other[1])
        return Interval(low, high) if low <= high else None

    @property
    def magnitude(self) -> int:
        return max(-self.low, self.high)


SIGNED = Interval(*I64.bounds)
UNSIGNED = Interval(0, INT_MAX)
EVERY = Interval(INT_MIN, INT_MAX)

_LOWS = (0, -1, -(1 << 31), -(1 << 48), INT_MIN)
_HIGHS = (0, (1 << 31) - 1, (1 << 32) - 1, 1 << 48, SIGNED.high, INT_MAX)


def widen(old: Interval, new: Interval) -> Interval:
    """Move each bound that has moved to one of a few values, so that an analysis ends."""
    low = old.low if new.low >= old.low else next((n for n in _LOWS if n <= new.low), new.low)
    high = (
        old.high if new.high <= old.high else next((n for n in _HIGHS if n >= new.high), new.high)
    )
    return Interval(low, high)


def _corners(function: Callable[[int, int], int], x: Interval, y: Interval) -> Interval:
    values = [function(a, b) for a in x for b in y]
    return Interval(min(values), max(values))


def _count(y: Interval) -> Interval:
    return Interval(*(min(max(bound, 0), _LONGEST_SHIFT) for bound in y))


def _bitwise(x: Interval, y: Interval) -> Interval:
    both = x.join(y)
    span = 1 << max(max(both.high, 0).bit_length(), max(~both.low, 0).bit_length())
    return Interval(-span if both.low < 0 else 0, span - 1)


def _floordiv(x: Interval, y: Interval) -> Interval:
    if y.low >= 0:
        return _corners(operator.floordiv, x, Interval(max(y.low, 1), max(y.high, 1)))
    return Interval(-x.magnitude, x.magnitude)


def _mod(x: Interval, y: Interval) -> Interval:
    high = max(y.high - 1, 0)
    return Interval(min(y.low + 1, 0), min(high, x.high) if x.low >= 0 else high)


def product_plus(x: Interval, y: Interval, addend: Interval) -> Interval:
    return _corners(operator.add, _corners(operator.mul, x, y), addend)


TRANSFER: dict[str, Callable[..., Interval]] = {
    "add": lambda x, y: Interval(x.low + y.low, x.high + y.high),
    "sub": lambda x, y: Interval(x.low - y.high, x.high - y.low),
    "mul": lambda x, y: _corners(operator.mul, x, y),
    "neg": lambda x: Interval(-x.high, -x.low),
    "abs": lambda x: Interval(max(x.low, -x.high, 0), x.magnitude),
    "shl": lambda x, y: _corners(operator.lshift, x, _count(y)),
    "shr": lambda x, y: _corners(operator.rshift, x, _count(y)),
    "and": _bitwise,
    "or": _bitwise,
    "xor": _bitwise,
    "floordiv": _floordiv,
    "mod": _mod,
    "mulmod": lambda x, y, addend, modulus: _mod(product_plus(x, y, addend), modulus),
}
