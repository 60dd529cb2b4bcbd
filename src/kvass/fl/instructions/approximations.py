"""Functions in single precision, as polynomials. They are several times as fast as the maths
library's doubles, good to about a millionth, and give the same bits on every device.
"""

import math

import numpy as np

from kvass.fl.primitives import machine, reinterpret, truncate32
from kvass.fl.vocabulary import greatest, least

Float = np.float32

_LN2 = math.log(2)
_MANTISSA = 23
_ROOT_OF_A_HALF = 0x3F3504F3


def _log2(x: Float) -> Float:
    """The series of atanh, for a mantissa between the roots of a half and of two."""
    bits = reinterpret(np.int32, x)
    exponent = bits - _ROOT_OF_A_HALF >> _MANTISSA
    mantissa = reinterpret(np.float32, bits - (exponent << _MANTISSA))
    s = (mantissa - 1) / (mantissa + 1)
    t = s * s
    return Float(exponent) + s * (2 / _LN2) * (1 + t * (1 / 3 + t * (1 / 5 + t * (1 / 7))))


def _exp2(x: Float) -> Float:
    """Taylor's series, around the nearest whole number."""
    x = least(greatest(x, Float(-126)), Float(127))
    whole = machine("rint", x)
    t = (x - whole) * _LN2
    tail = 1 / 6 + t * (1 / 24 + t * (1 / 120 + t * (1 / 720)))
    scale = reinterpret(np.float32, truncate32(whole) + 127 << _MANTISSA)
    return (1 + t * (1 + t * (1 / 2 + t * tail))) * scale


def power(base: Float, exponent: Float) -> Float:
    """0 for a base that is not above 0."""
    if exponent == 1:
        return greatest(base, Float(0))
    raised = _exp2(_log2(base) * exponent)
    return raised if base > 0 else Float(0)


def haversine(turns: Float) -> Float:
    """(1 - cos) / 2, by Taylor's series of the sine of the half angle."""
    x = (turns - machine("rint", turns)) * math.pi
    t = x * x
    tail = 1 / 5040 - t * (1 / 362_880 - t * (1 / 39_916_800))
    sine = x * (1 - t * (1 / 6 - t * (1 / 120 - t * tail)))
    return least(sine * sine, Float(1))
