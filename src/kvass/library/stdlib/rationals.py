"""`fractions.Fraction`. Its parts have the range of any other int."""

import fractions
import math
import numbers
import operator
import sys
from typing import Any

import numpy as np

from kvass.errors import Error
from kvass.library.intrinsics import fail_like, message, refuse
from kvass.library.ordering import Ordered
from kvass.library.parsing import decimal_parts, split_sign
from kvass.library.registry import immutable, inlined, replaces
from kvass.library.scalars import nearest_ratio
from kvass.library.tables import number_hash

_DIVIDES_BY_INVERTING = sys.version_info >= (3, 12)
_RATIONAL = (int, np.integer, fractions.Fraction)


@inlined
def _parts(x: Any) -> tuple[int, int]:
    return (x.numerator, x.denominator) if isinstance(x, fractions.Fraction) else (int(x), 1)


def reduced(top: int, bottom: int) -> "Fraction":
    if bottom == 0:
        raise ZeroDivisionError(message("Fraction({}, 0)", top))
    common = math.gcd(top, bottom) * (-1 if bottom < 0 else 1)
    return Fraction(top // common, bottom // common)


def _sum(a: int, b: int, c: int, d: int) -> "Fraction":
    """Of a/b and c/d. Here and below, cancelling first keeps each step near the result's size."""
    common = math.gcd(b, d)
    top = a * (d // common) + c * (b // common)
    more = math.gcd(top, common)
    return Fraction(top // more, b // common * (d // more))


def _difference(a: int, b: int, c: int, d: int) -> "Fraction":
    return _sum(a, b, -c, d)


def _product(a: int, b: int, c: int, d: int) -> "Fraction":
    first, second = math.gcd(a, d), math.gcd(c, b)
    return Fraction(a // first * (c // second), b // second * (d // first))


def _quotient(a: int, b: int, c: int, d: int) -> "Fraction":
    if c == 0:
        shown = d if _DIVIDES_BY_INVERTING else (a > 0) - (a < 0)
        raise ZeroDivisionError(message("Fraction({}, 0)", shown))
    return _product(a, b, d if c > 0 else -d, abs(c))


def _floor_quotient(a: int, b: int, c: int, d: int) -> int:
    return a * d // (b * c)


def _remainder(a: int, b: int, c: int, d: int) -> "Fraction":
    return reduced(a * d % (c * b), b * d)


def _order(a: int, b: int, c: int, d: int) -> int:
    """By their continued fractions, which cannot overflow."""
    while a // b == c // d:
        a, c = a % b, c % d
        if a == 0 or c == 0:
            return (a > 0) - (c > 0)
        a, b, c, d = d, c, b, a
    return 1 if a // b > c // d else -1


@immutable
class Fraction(Ordered):
    STANDS_FOR = fractions.Fraction

    def __init__(self, numerator: int, denominator: int) -> None:
        self.numerator, self.denominator = numerator, denominator

    def order(self, other: Any) -> Any:
        if isinstance(other, _RATIONAL):
            return _order(*_parts(self), *_parts(other))
        if isinstance(other, float):
            if float(self) != other:
                return float(self) - float(other)
            return _order(*_parts(self), *float(other).as_integer_ratio())
        if isinstance(other, numbers.Number):
            refuse("compiled code compares a Fraction with ints and floats only", "Convert one.")
        return NotImplemented

    def __hash__(self) -> int:
        return number_hash(float(self))

    def __bool__(self) -> bool:
        return self.numerator != 0

    def __float__(self) -> float:
        return self.numerator / self.denominator

    def __complex__(self) -> complex:
        return complex(float(self))

    def __floor__(self) -> int:
        return self.numerator // self.denominator

    def __ceil__(self) -> int:
        return -(-self.numerator // self.denominator)

    def __trunc__(self) -> int:
        return self.__ceil__() if self.numerator < 0 else self.__floor__()

    __int__ = __trunc__

    def __round__(self, ndigits: Any = None) -> Any:
        if ndigits is None:
            return nearest_ratio(self.numerator, self.denominator)
        scale: Any = Fraction(10, 1) ** ndigits
        return round(self * scale) / scale

    def __neg__(self) -> "Fraction":
        return Fraction(-self.numerator, self.denominator)

    def __pos__(self) -> "Fraction":
        return self

    def __abs__(self) -> "Fraction":
        return Fraction(abs(self.numerator), self.denominator)

    def __pow__(self, exponent: Any) -> Any:
        if not isinstance(exponent, _RATIONAL):
            return float(self) ** exponent
        power, root = _parts(exponent)
        if root != 1:
            return float(self) ** float(exponent)
        top, bottom = self.numerator ** abs(power), self.denominator ** abs(power)
        return Fraction(top, bottom) if power >= 0 else reduced(bottom, top)

    def __rpow__(self, base: Any) -> Any:
        if self.denominator == 1 and self.numerator >= 0:
            return base**self.numerator
        if isinstance(base, _RATIONAL):
            return Fraction(*_parts(base)) ** self
        return base ** float(self)

    def __divmod__(self: Any, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self: Any, other: Any) -> Any:
        return other // self, other % self

    def as_integer_ratio(self) -> tuple[int, int]:
        return self.numerator, self.denominator

    def is_integer(self) -> bool:
        return self.denominator == 1

    def limit_denominator(self, max_denominator: int = 1_000_000) -> "Fraction":
        """The last convergent that fits, or the step towards the next one that comes nearest."""
        if max_denominator < 1:
            raise ValueError("max_denominator should be at least 1")
        if self.denominator <= max_denominator:
            return self
        before, last, top, bottom = (0, 1), (1, 0), self.numerator, self.denominator
        while not last[1] or top // bottom <= (max_denominator - before[1]) // last[1]:
            term = top // bottom
            before, last = last, (before[0] + term * last[0], before[1] + term * last[1])
            top, bottom = bottom, top % bottom
        steps = (max_denominator - before[1]) // last[1]
        between = Fraction(before[0] + steps * last[0], before[1] + steps * last[1])
        is_nearer = bottom <= self.denominator // (2 * between.denominator)
        return Fraction(*last) if is_nearer else between

    def __str__(self) -> str:
        return str(self.numerator) + (f"/{self.denominator}" if self.denominator != 1 else "")

    def __repr__(self) -> str:
        return f"Fraction({self.numerator}, {self.denominator})"


def _add_operator(name: str, exact: Any) -> None:
    inexact = getattr(operator, name)

    def forward(x: Any, y: Any) -> Any:
        if isinstance(y, _RATIONAL):
            return exact(*_parts(x), *_parts(y))
        return inexact(float(x), y) if isinstance(y, (float, complex)) else NotImplemented

    def reflected(y: Any, x: Any) -> Any:
        if isinstance(x, _RATIONAL):
            return exact(*_parts(x), *_parts(y))
        return inexact(x, float(y)) if isinstance(x, (float, complex)) else NotImplemented

    setattr(Fraction, f"__{name}__", forward)
    setattr(Fraction, f"__r{name}__", reflected)


_add_operator("add", _sum)
_add_operator("sub", _difference)
_add_operator("mul", _product)
_add_operator("truediv", _quotient)
_add_operator("floordiv", _floor_quotient)
_add_operator("mod", _remainder)


def _parsed(text: str) -> Fraction:
    if not text.isascii() or "_" in text or ("/" in text and len(text.split()) > 1):
        raise Error(message("compiled code cannot read the fraction {!r}", text))
    sign, rest = split_sign(text.strip())
    top, slash, bottom = rest.partition("/")
    if slash and top.isdigit() and bottom.isdigit():
        return reduced(-int(top) if sign else int(top), int(bottom))
    if not (found := decimal_parts(rest)):
        raise ValueError(message("Invalid literal for Fraction: {!r}", text))
    digits, exponent = found
    scale: Any = Fraction(10, 1) ** exponent
    return scale * (-int(digits) if sign else int(digits))


@replaces(fractions.Fraction)
def make_fraction(numerator: Any = 0, denominator: Any = None) -> Fraction:
    if denominator is not None:
        if not (isinstance(numerator, _RATIONAL) and isinstance(denominator, _RATIONAL)):
            fail_like(fractions.Fraction, 1.0, 1)
        (a, b), (c, d) = _parts(numerator), _parts(denominator)
        return reduced(a * d, b * c)
    if isinstance(numerator, _RATIONAL):
        return Fraction(*_parts(numerator))
    if isinstance(numerator, str):
        return _parsed(numerator)
    if not hasattr(numerator, "as_integer_ratio"):
        fail_like(fractions.Fraction, ())
    return Fraction(*numerator.as_integer_ratio())
