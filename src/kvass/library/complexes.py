"""The commonest functions of the `cmath` module."""

import cmath
import math
from typing import Any

from kvass.errors import Error
from kvass.library.registry import replaces


def _finite(number: Any) -> complex:
    z = complex(number)
    if not is_finite(z):
        raise Error("compiled code's cmath functions take finite numbers only")
    return z


@replaces(cmath.isfinite)
def is_finite(number: Any, /) -> bool:
    return math.isfinite(complex(number).real) and math.isfinite(complex(number).imag)


@replaces(cmath.phase)
def phase(number: Any, /) -> float:
    return math.atan2(complex(number).imag, complex(number).real)


@replaces(cmath.polar)
def polar(number: Any, /) -> tuple[float, float]:
    return abs(complex(number)), phase(number)


@replaces(cmath.rect)
def rect(length: float, angle: float, /) -> complex:
    return complex(length * math.cos(angle), length * math.sin(angle))


@replaces(cmath.exp)
def exp(number: Any, /) -> complex:
    z = _finite(number)
    return rect(math.exp(z.real), z.imag)


@replaces(cmath.log)
def log(number: Any, /) -> complex:
    z = _finite(number)
    long, short = max(abs(z.real), abs(z.imag)), min(abs(z.real), abs(z.imag))
    if 0.7 < abs(z) < 1.7:  # where the logarithm is small, and would lose its digits
        return complex(math.log1p((long - 1) * (long + 1) + short * short) / 2, phase(z))
    return complex(math.log(abs(z)), phase(z))


@replaces(cmath.sqrt)
def sqrt(number: Any, /) -> complex:
    z = _finite(number)
    if z == 0:
        return complex(0.0, z.imag)
    long = math.sqrt(abs(z.real) / 2 + abs(z) / 2)
    short = abs(z.imag) / (2 * long)
    real, imag = (long, short) if z.real >= 0 else (short, long)
    return complex(real, math.copysign(imag, z.imag))


@replaces(cmath.sin)
def sin(number: Any, /) -> complex:
    z = _finite(number)
    return complex(math.sin(z.real) * math.cosh(z.imag), math.cos(z.real) * math.sinh(z.imag))


@replaces(cmath.cos)
def cos(number: Any, /) -> complex:
    z = _finite(number)
    return complex(math.cos(z.real) * math.cosh(z.imag), -math.sin(z.real) * math.sinh(z.imag))
