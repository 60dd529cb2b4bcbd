"""NumPy's float16, which not every device has. A half is held as the equal F32."""

import math

from kvass.ir import F32, F64, U16, U32, U64, Builder, Value

_LARGEST = 65504.0
_SMALLEST_NORMAL = 2.0**-14
_BIAS_GAP = 2.0**112
_EXTRA_BITS = 13
_EXPONENT, _SIGN = 0x7C00, 0x8000


def rounded(b: Builder, x: Value) -> Value:
    """The half that is nearest to an F64."""
    size = b.unary("abs", x)
    binade = b.bitcast(b.and_(b.bitcast(size, U64), 0x7FF << 52), F64)
    spacing = b.mul(b.select(b.lt(binade, _SMALLEST_NORMAL), _SMALLEST_NORMAL, binade), 2.0**-10)
    nearest = b.mul(b.unary("rint", b.divide(size, spacing)), spacing)
    too_large = b.or_(b.lt(_LARGEST, nearest), b.eq(size, math.inf))
    return b.convert(b.compute("copysign", F64, b.select(too_large, math.inf, nearest), x), F32)


def decode(b: Builder, bits: Value) -> Value:
    wide = b.convert(bits, U32)
    size = b.shl(b.and_(wide, _SIGN - 1), _EXTRA_BITS)
    finite = b.bitcast(b.mul(b.bitcast(size, F32), _BIAS_GAP), U32)
    size = b.select(b.eq(b.and_(wide, _EXPONENT), _EXPONENT), b.or_(size, 0xFF << 23), finite)
    return b.bitcast(b.or_(size, b.shl(b.and_(wide, _SIGN), 16)), F32)


def encode(b: Builder, x: Value) -> Value:
    size = b.shr(b.bitcast(b.mul(b.unary("abs", x), 1 / _BIAS_GAP), U32), _EXTRA_BITS)
    sign = b.and_(b.shr(b.bitcast(x, U32), 16), _SIGN)
    return b.convert(b.or_(b.and_(size, _SIGN - 1), sign), U16)
