"""The methods of numbers, and the built-ins that round them."""

import math
from typing import Any, NoReturn

import numpy as np

from kvass.errors import Error
from kvass.library.intrinsics import as_int, cast, fail_like, is_exactly, machine, reinterpret
from kvass.library.registry import inlined, methods_of, replaces

HIDDEN_BIT = 1 << 52
_EXACT_POWERS_OF_TEN = 22
_SPLITTER = 2.0**27 + 1


def _significance(length: int, byteorder: str) -> range:
    if byteorder != "big" and byteorder != "little":
        fail_like(int.to_bytes, 0, 1, "")
    return range(length - 1, -1, -1) if byteorder == "big" else range(length)


@methods_of(int)
class IntMethods:
    def bit_length(self: Any) -> int:
        # A double holds either half exactly, and its exponent is the answer.
        is_long = abs(self) >> 32 != 0
        half = float((abs(self) >> 32 if is_long else abs(self)) & 0xFFFFFFFF)
        return max(int(reinterpret(np.int64, half) >> 52) - 1022, 0) + 32 * is_long

    def bit_count(self: Any) -> int:
        rest, count = cast(np.uint64, abs(self)), 0
        while rest:
            rest, count = rest & (rest - 1), count + 1
        return count

    def conjugate(self: Any) -> int:
        return int(self)

    def as_integer_ratio(self: Any) -> tuple[int, int]:
        return int(self), 1

    def to_bytes(
        self: Any, length: int = 1, byteorder: str = "big", *, signed: bool = False
    ) -> bytes:
        if length < 0:
            fail_like(int.to_bytes, 0, -1)
        if self < 0 and not signed:
            fail_like(int.to_bytes, -1)
        if self and (not length or self >> min(8 * length - bool(signed), 65) not in (0, -1)):
            fail_like(int.to_bytes, 256)
        return bytes([self >> min(8 * at, 65) & 0xFF for at in _significance(length, byteorder)])

    @staticmethod
    def from_bytes(data: Any, byteorder: str = "big", *, signed: bool = False) -> int:
        codes = list(bytes(data))
        if _significance(2, byteorder)[0] == 0:
            codes.reverse()
        number = -1 if signed and codes and codes[0] >= 0x80 else 0
        for code in codes:
            number = number * 256 + code
        return number

    @property
    def numerator(self: Any) -> int:
        return int(self)

    @property
    def denominator(self: Any) -> int:
        return 1


@methods_of(float)
class FloatMethods:
    def is_integer(self: Any) -> bool:
        return bool(abs(self) < math.inf and self == machine("floor", self))

    def conjugate(self: Any) -> Any:
        return self

    def as_integer_ratio(self: Any) -> tuple[int, int]:
        if not abs(self) < math.inf:
            fail_without_ratio(float(self))
        whole, exponent = odd_parts(float(self))
        return whole << max(exponent, 0), 1 << max(-exponent, 0)


def fail_without_ratio(number: float) -> NoReturn:
    if number != number:
        fail_like(float.as_integer_ratio, math.nan)
    fail_like(float.as_integer_ratio, math.inf)


@methods_of(complex)
class ComplexMethods:
    def conjugate(self: Any) -> Any:
        return cast(type(self), self.real, -self.imag)


@methods_of(np.generic)
class NumpyMethods:
    def item(self: Any) -> Any:
        if isinstance(self, np.bool_):
            return bool(self)
        if isinstance(self, np.integer):
            return int(self)
        return float(self) if isinstance(self, np.floating) else complex(self)

    def conjugate(self: Any) -> Any:
        return ComplexMethods.conjugate(self) if isinstance(self, np.complexfloating) else self

    def is_integer(self: Any) -> bool:
        return FloatMethods.is_integer(float(self))


def is_same_int(x: int, y: int) -> bool:
    """CPython has one object for each small int."""
    if x == y and not -5 <= x <= 256:
        raise Error("compiled code cannot tell whether two equal ints are one object; use ==")
    return x == y


@replaces(divmod)
@inlined
def divide_with_remainder(x: Any, y: Any, /) -> Any:
    if not isinstance(x, (int, float, np.number)):
        return x.__divmod__(y)
    if not isinstance(y, (int, float, np.number, np.ndarray)) and hasattr(y, "__rdivmod__"):
        return y.__rdivmod__(x)
    if is_exactly(x + y, float) and y == 0:
        fail_like(divmod, 1.0, 0.0)
    return x // y, x % y


@replaces(pow)
@inlined
def power(base: Any, exp: Any, mod: Any = None) -> Any:
    if mod is None:
        return base**exp
    if not (isinstance(base, int) and isinstance(exp, int) and isinstance(mod, int)):
        fail_like(pow, 1.0, 1, 1)
    return _modular_power(int(base), int(exp), int(mod))


def _modular_power(base: int, exponent: int, modulus: int) -> int:
    if modulus == 0:
        fail_like(pow, 1, 1, 0)
    if exponent < 0:
        base, exponent = _modular_inverse(base, abs(modulus)), -exponent
    result = 1 % modulus
    while exponent:
        if exponent & 1:
            result = result * base % modulus
        base, exponent = base * base % modulus, exponent >> 1
    return result


def _modular_inverse(x: int, modulus: int) -> int:
    previous, current, inverse, following = x % modulus, modulus, 1, 0
    while current:
        quotient = previous // current
        previous, current = current, previous % current
        inverse, following = following, (quotient * (-following % modulus) + inverse) % modulus
    if previous != 1:
        fail_like(pow, 2, -1, 2)
    return inverse


@replaces(round)
def rounded(number: Any, ndigits: Any = None) -> Any:
    if isinstance(number, (float, np.floating)):
        if ndigits is None:
            return int(machine("rint", number))
        digits = as_int(ndigits)
        if isinstance(number, np.floating):
            scale = cast(type(number), _power_of_ten(abs(digits)))
            if digits < 0:
                return machine("rint", number / scale) * scale
            return machine("rint", number * scale) / scale
        return _round_to_places(number, digits)
    if isinstance(number, (int, np.integer)):
        if ndigits is None:
            return int(number)
        whole = int(number) if ndigits >= 0 else _round_int(int(number), int(-ndigits))
        return cast(type(number), whole) if isinstance(number, np.integer) else whole
    if number is None or isinstance(number, complex):
        fail_like(round, None)
    return number.__round__() if ndigits is None else number.__round__(ndigits)


def _power_of_ten(exponent: int) -> float:
    if exponent > _EXACT_POWERS_OF_TEN:
        raise Error("compiled code rounds floats to at most 22 digits")
    result = 1.0
    for _ in range(exponent):
        result *= 10.0
    return result


def _round_int(number: int, zeros: int) -> int:
    unit = 1
    for _ in range(zeros):
        if unit > abs(number):
            return 0
        unit *= 10
    return nearest_ratio(number, unit) * unit


def nearest_ratio(top: int, bottom: int) -> int:
    """Ties go to the even number, here and in the next two."""
    quotient, left = top // bottom, abs(top % bottom)
    rest = abs(bottom) - left
    return quotient + (left > rest or (left == rest and quotient & 1 == 1))


def nearest_product(x: float, y: float) -> float:
    return _nearest(x * y, _product_error(x, y))


def nearest_quotient(x: float, y: float) -> float:
    quotient = x / y
    return _nearest(quotient, ((x - quotient * y) - _product_error(quotient, y)) / y)


def _nearest(rounded: float, excess: float) -> float:
    """The whole number for `rounded + excess`, so that a near tie is not taken for a tie."""
    nearest = machine("rint", rounded)
    if abs(rounded - nearest) == 0.5 and excess != 0:
        return machine("copysign", rounded + machine("copysign", 0.5, excess), rounded)
    return nearest


def _round_to_places(number: float, digits: int) -> float:
    """Rounds the exact decimal value, as CPython does."""
    scale = _power_of_ten(abs(digits))
    if not abs(number * scale if digits >= 0 else number / scale) < 2.0**53:
        return number
    if digits >= 0:
        return nearest_product(number, scale) / scale
    return nearest_quotient(number, scale) * scale


def binary_parts(x: float) -> tuple[int, int]:
    """A finite `abs(x)` as its significand, a whole number, and a power of two."""
    bits = int(reinterpret(np.int64, abs(x)))
    fraction, exponent = bits & (HIDDEN_BIT - 1), bits >> 52
    return (fraction | HIDDEN_BIT, exponent - 1075) if exponent else (fraction, -1074)


def odd_parts(x: float) -> tuple[int, int]:
    """A finite float as an odd number or zero, and a power of two."""
    whole, exponent = binary_parts(x)
    zeros = max((whole & -whole).bit_length() - 1, 0)
    return (-whole if x < 0 else whole) >> zeros, exponent + zeros if whole else 0


def _product_error(x: float, y: float) -> float:
    """What rounding took from `x * y`. Halves of 26 bits multiply exactly."""
    x_high, y_high = x * _SPLITTER - (x * _SPLITTER - x), y * _SPLITTER - (y * _SPLITTER - y)
    x_low, y_low = x - x_high, y - y_high
    return ((x_high * y_high - x * y) + x_high * y_low + x_low * y_high) + x_low * y_low
