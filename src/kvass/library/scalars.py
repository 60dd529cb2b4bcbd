"""The methods of numbers, and the built-ins that round them."""

import math
from typing import Any

import numpy as np

from kvass.errors import Error
from kvass.library.intrinsics import as_int, cast, fail_like, is_exactly, machine, reinterpret
from kvass.library.registry import inlined, methods_of, replaces

_EXACT_POWERS_OF_TEN = 22
_SPLITTER = 2.0**27 + 1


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


@methods_of(float)
class FloatMethods:
    def is_integer(self: Any) -> bool:
        return bool(abs(self) < math.inf and self == machine("floor", self))

    def conjugate(self: Any) -> Any:
        return self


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
    quotient, left = number // unit, number % unit
    rounds_up = left > unit - left or (left == unit - left and quotient & 1)
    return (quotient + 1 if rounds_up else quotient) * unit


def _round_to_places(number: float, digits: int) -> float:
    """Rounds the exact decimal value, as CPython does, so a near tie is not taken for a tie."""
    scale = _power_of_ten(abs(digits))
    scaled = number * scale if digits >= 0 else number / scale
    if not abs(scaled) < 2.0**53:
        return number
    nearest = machine("rint", scaled)
    if abs(scaled - nearest) == 0.5:
        if digits >= 0:
            excess = _product_error(number, scale)
        else:
            excess = (number - scaled * scale) - _product_error(scaled, scale)
        if excess != 0:
            nearest = machine("copysign", scaled + machine("copysign", 0.5, excess), number)
    return nearest / scale if digits >= 0 else nearest * scale


def _product_error(x: float, y: float) -> float:
    """What rounding took from `x * y`. Halves of 26 bits multiply exactly."""
    x_high, y_high = x * _SPLITTER - (x * _SPLITTER - x), y * _SPLITTER - (y * _SPLITTER - y)
    x_low, y_low = x - x_high, y - y_high
    return ((x_high * y_high - x * y) + x_high * y_low + x_low * y_high) + x_low * y_low
