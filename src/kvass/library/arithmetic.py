"""The operators on numbers that take more than one instruction.

Operands arrive with one type. Python's division by zero has been checked for already.
"""

import math
from operator import pow as power
from typing import Any

import numpy as np

from kvass.library.intrinsics import cast, fail_like, is_constant, machine, rarely
from kvass.library.registry import cold, inlined

_EXACT = 1 << 53
_LARGEST_MULTIPLIED_POWER = 5
_LARGEST_SQUARED_POWER = 100


@inlined
def divide_ints(x: int, y: int) -> float:
    if is_constant(y) and y > 0 and y & (y - 1) == 0:
        return float(x) / float(y)  # scaling by a power of two does not round again
    if -_EXACT <= x <= _EXACT and -_EXACT <= y <= _EXACT:
        return machine("divide", float(x), float(y))
    quotient = _divide_large(cast(np.uint64, abs(x)), cast(np.uint64, abs(y)))
    return -quotient if (x < 0) != (y < 0) else quotient


@cold
def _divide_large(x: np.uint64, y: np.uint64) -> float:
    """Long division to 56 bits or more, with a last bit for what is left, rounds only once."""
    quotient, left, scale = machine("quotient", x, y), machine("remainder", x, y), 1.0
    while left and quotient < 1 << 56:
        carries = left >= y - left
        left = left - (y - left) if carries else left + left
        quotient = quotient + quotient + carries
        scale *= 0.5
    return float(quotient | (left != 0)) * scale


@inlined
def int_power(base: int, exponent: int) -> int | float:
    if exponent < 0:
        if not is_constant(exponent):
            rarely()
        if base == 0:
            fail_like(power, 0, -1)
        return real_power(float(base), float(exponent))
    if is_constant(base) and base == 2:
        return 1 << exponent
    return _raised(base, exponent, 1)


@inlined
def _raised(base: Any, exponent: int, one: Any) -> Any:
    """By repeated squaring, in CPython's order for complex numbers."""
    if is_constant(exponent) and 1 <= exponent <= _LARGEST_MULTIPLIED_POWER:
        if exponent == 1:
            return one * base
        return _raised(base * base, exponent >> 1, one * base if exponent & 1 else one)
    return _raised_in_a_loop(base, exponent, one)


def _raised_in_a_loop(base: Any, exponent: int, result: Any) -> Any:
    while exponent:
        if exponent & 1:
            result *= base
        exponent >>= 1
        if exponent:
            base *= base
    return result


@inlined
def real_power(base: Any, exponent: Any) -> Any:
    """C's pow."""
    if is_constant(exponent):
        wanted = cast(float, exponent)
        if 1 <= wanted <= _LARGEST_MULTIPLIED_POWER and wanted == int(wanted):
            return _raised(base, int(wanted), cast(type(base), 1.0))
        if wanted == 0.5 or wanted == 0.25:
            root = machine("sqrt", abs(base) if base == -math.inf else base + 0)  # never -0.0
            return root if wanted == 0.5 else machine("sqrt", root)
    result = machine("pow", base, exponent)
    # No device's last bit may turn 10.0 ** 3 into 999.9999999999999.
    are_whole = base == machine("floor", base) and exponent == machine("floor", exponent)
    return machine("rint", result) if are_whole and exponent >= 0 else result


@inlined
def float_power(base: float, exponent: float) -> float | complex:
    if exponent < 0 and base == 0 and exponent != -math.inf:
        fail_like(power, 0.0, -1.0)
    if exponent != machine("floor", exponent) and exponent == exponent and -math.inf < base < 0:
        rarely()
        return complex_power(complex(base), complex(exponent))
    result: float = real_power(base, exponent)
    if is_constant(exponent) and 0 <= exponent <= 1:
        return result
    if abs(result) == math.inf and abs(base) != math.inf and abs(exponent) != math.inf:
        fail_like(power, 1e300, 2.0)
    return result


def modulo(x: Any, y: Any) -> Any:
    left = machine("fmod", x, y)
    if left == 0:
        return machine("copysign", left, y)
    return left + y if (y < 0) != (left < 0) else left


def floor_divide(x: Any, y: Any) -> Any:
    left = machine("fmod", x, y)
    quotient = machine("divide", x - left, y)
    if left != 0 and (y < 0) != (left < 0):
        quotient -= 1
    if quotient == 0:
        return machine("copysign", quotient, machine("divide", x, y))
    whole = machine("floor", quotient)
    return whole + 1 if quotient - whole > 0.5 else whole


def numpy_floor_divide(x: Any, y: Any) -> Any:
    return x / y if y == 0 else floor_divide(x, y)


def numpy_floor_divide_ints(x: Any, y: Any) -> Any:
    return y if y == 0 else cast(type(x), int(x) // int(y))


def numpy_modulo_ints(x: Any, y: Any) -> Any:
    return y if y == 0 else cast(type(x), int(x) % int(y))


@inlined
def numpy_int_power(base: Any, exponent: Any) -> Any:
    if exponent < 0:
        fail_like(power, np.int64(1), -1)
    return _raised(base, int(exponent), cast(type(base), 1))


def numpy_shift_left(x: Any, count: Any) -> Any:
    return cast(
        type(x),
        machine("shl", cast(np.uint64, x), cast(np.uint64, count))
        if 0 <= count < 64
        else np.uint64(0),
    )


def numpy_shift_right(x: Any, count: Any) -> Any:
    return cast(type(x), int(x) >> (int(count) if 0 <= count < 64 else 64))


@inlined
def hypot(x: float, y: float) -> float:
    return machine("hypot", x, y)


def modulus(z: complex) -> float:
    x, y = z.real, z.imag
    if x * x + y * y == math.inf and hypot(x / 2, y / 2) * 2 == math.inf:
        if abs(x) != math.inf and abs(y) != math.inf:
            fail_like(abs, 1.7e308 + 1.7e308j)
    return hypot(x, y)


def numpy_modulus(z: Any) -> float:
    return hypot(float(z.real), float(z.imag))


def divide_complex(x: complex, y: complex) -> complex:
    if abs(y.real) >= abs(y.imag):
        ratio = machine("divide", y.imag, y.real)
        scale = y.real + y.imag * ratio
        real, imag = x.real + x.imag * ratio, x.imag - x.real * ratio
    else:
        ratio = machine("divide", y.real, y.imag)
        scale = y.real * ratio + y.imag
        real, imag = x.real * ratio + x.imag, x.imag * ratio - x.real
    return complex(machine("divide", real, scale), machine("divide", imag, scale))


def numpy_divide_complex(x: Any, y: Any) -> Any:
    if y == 0:
        return cast(type(x), x.real / abs(y.real), x.imag / abs(y.imag))
    if abs(y.real) >= abs(y.imag):
        ratio = y.imag / y.real
        scale = 1 / (y.real + y.imag * ratio)
        return cast(type(x), (x.real + x.imag * ratio) * scale, (x.imag - x.real * ratio) * scale)
    ratio = y.real / y.imag
    scale = 1 / (y.imag + y.real * ratio)
    return cast(type(x), (x.real * ratio + x.imag) * scale, (x.imag * ratio - x.real) * scale)


@inlined
def _is_small_integer(z: Any) -> Any:
    return (
        z.imag == 0 and abs(z.real) <= _LARGEST_SQUARED_POWER and z.real == machine("floor", z.real)
    )


@inlined
def complex_power(base: complex, exponent: complex) -> complex:
    if (exponent.imag != 0 or exponent.real < 0) and base == 0:
        fail_like(power, 0j, -1)
    if _is_small_integer(exponent):
        result: complex = _raised(base, int(abs(exponent.real)), 1 + 0j)
        if exponent.real < 0:
            if result == 0:
                fail_like(power, 0j, -1)
            result = divide_complex(1 + 0j, result)
    else:
        result = _polar_power(base, exponent)
    if abs(result.real) == math.inf or abs(result.imag) == math.inf:
        fail_like(power, 1e300 + 0j, 2)
    return result


def _polar_power(base: complex, exponent: complex) -> complex:
    if base == 0:
        return 0j
    size, angle = hypot(base.real, base.imag), machine("atan2", base.imag, base.real)
    length, phase = machine("pow", size, exponent.real), angle * exponent.real
    if exponent.imag != 0:
        length = machine("divide", length, machine("exp", angle * exponent.imag))
        phase += exponent.imag * machine("log", size)
    return complex(length * machine("cos", phase), length * machine("sin", phase))


@inlined
def numpy_complex_power(base: Any, exponent: Any) -> Any:
    one = cast(type(base), 1.0, 0.0)
    if exponent == 0:
        return one
    if base == 0:
        return one - one if exponent.real > 0 else cast(type(base), math.nan, math.nan)
    if exponent == 2:
        return base * base
    if _is_small_integer(exponent):
        result = _raised(base, int(abs(exponent.real)), one)
        return one / result if exponent.real < 0 else result
    result = _polar_power(complex(base), complex(exponent))
    return cast(type(base), result.real, result.imag)


@inlined
def compare_exactly(name: str, x: Any, y: Any) -> bool:
    """An int with a float or a complex, without rounding the int. `name` is eq, ne, lt or le."""
    whole, other = (x, y) if isinstance(x, int) else (y, x)
    rounded = float(whole)
    excess = 0.0
    if not -_EXACT <= whole <= _EXACT and rounded == other:
        excess = _rounding_error(whole)
    if name == "eq" or name == "ne":
        return (rounded == other and excess == 0) == (name == "eq")
    left, right = (rounded, other) if excess == 0 else (excess, 0.0)
    if not isinstance(x, int):
        left, right = right, left
    return left < right if name == "lt" else left <= right


@cold
def _rounding_error(whole: int) -> float:
    """`whole - float(whole)`, exactly: each part fits a double."""
    return (float(whole >> 32) * 2.0**32 - float(whole)) + float(whole & 0xFFFFFFFF)
