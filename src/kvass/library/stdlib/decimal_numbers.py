"""Finite values of `decimal.Decimal`, with the precision and the rounding of the host's context."""

import decimal
import math
import numbers
from typing import Any

from kvass.errors import Error
from kvass.library.formatting import Spec, number_text
from kvass.library.intrinsics import at_each_call, message, refuse
from kvass.library.ordering import Ordered
from kvass.library.parsing import decimal_parts, parse_float, split_sign
from kvass.library.registry import immutable, inlined, per_literal, replaces
from kvass.library.scalars import odd_parts
from kvass.library.stdlib import naturals
from kvass.library.stdlib.naturals import BASE, Natural
from kvass.library.tables import number_hash
from kvass.live import immutables
from kvass.live.immutables import FARTHEST_EXPONENT, LONGEST_DECIMAL

_BLOCK = BASE * BASE


def _context() -> tuple[int, str]:
    precision = at_each_call(immutables.decimal_precision)
    if not precision:
        raise Error("compiled code needs decimal's usual traps and limits, and 54 digits or fewer")
    return precision, at_each_call(immutables.decimal_rounding)


@immutable
class Decimal(Ordered):
    """Its coefficient is three blocks of 18 digits."""

    STANDS_FOR = decimal.Decimal

    def __init__(self, is_negative: bool, high: int, middle: int, low: int, exponent: int) -> None:
        self.is_negative = is_negative
        self.high, self.middle, self.low, self.exponent = high, middle, low, exponent

    def coefficient(self) -> Natural:
        limbs = naturals.zero()
        for at, block in enumerate([self.low, self.middle, self.high]):
            naturals.add_to(limbs, naturals.of(block), 1, 2 * at)
        return limbs

    def signed(self, is_negative: bool) -> "Decimal":
        return Decimal(is_negative, self.high, self.middle, self.low, self.exponent)

    def __bool__(self) -> bool:
        return bool(self.high or self.middle or self.low)

    def order(self, other: Any) -> Any:
        if not isinstance(other, (int, float, decimal.Decimal)):
            if isinstance(other, numbers.Number):
                refuse("compiled code cannot compare these numbers", "Convert one of them.")
            return NotImplemented
        if isinstance(other, float):
            if abs(other) == math.inf or (other == other and float(self) != other):
                return -other if abs(other) == math.inf else float(self) - float(other)
        gap = _exact_sum(self, make_decimal(other), True)
        return (-1 if gap[0] else 1) if gap[1] else 0

    def __hash__(self) -> int:
        return number_hash(float(self))

    def __float__(self) -> float:
        return parse_float(str(self))

    def whole(self, rounding: str) -> int:
        size = naturals.to_int(_rescaled(self, 0, rounding))
        return -size if self.is_negative else size

    def __int__(self) -> int:
        return self.whole(decimal.ROUND_DOWN)

    __trunc__ = __int__

    def __floor__(self) -> int:
        return self.whole(decimal.ROUND_FLOOR)

    def __ceil__(self) -> int:
        return self.whole(decimal.ROUND_CEILING)

    def __round__(self, ndigits: Any = None) -> Any:
        if ndigits is None:
            return self.whole(decimal.ROUND_HALF_EVEN)
        return self.quantize(Decimal(False, 0, 0, 1, -ndigits))

    def quantize(self, exp: Any, rounding: Any = None) -> "Decimal":
        (precision, usual), exponent = _context(), _operand(exp).exponent
        limbs = _rescaled(self, exponent, rounding or usual)
        if naturals.digit_count(limbs) > precision:
            raise decimal.InvalidOperation([decimal.InvalidOperation])
        return _made(self.is_negative, limbs, exponent)

    def to_integral_value(self, rounding: Any = None) -> "Decimal":
        exponent = max(self.exponent, 0)
        limbs = _rescaled(self, exponent, rounding or _context()[1])
        return _made(self.is_negative, limbs, exponent)

    def normalize(self) -> "Decimal":
        fitted = _fitted(self.is_negative, self.coefficient(), self.exponent)
        return _made(self.is_negative, *_stripped(fitted.coefficient(), fitted.exponent, None))

    def __pos__(self) -> "Decimal":
        keeps_sign = bool(self) or _context()[1] == decimal.ROUND_FLOOR
        return _fitted(self.is_negative and keeps_sign, self.coefficient(), self.exponent)

    def __neg__(self) -> "Decimal":
        return +self.signed(not self.is_negative)

    def __abs__(self) -> "Decimal":
        return +self.signed(False)

    def __pow__(self, exponent: Any) -> "Decimal":
        """CPython multiplies at a few more digits, and so does this."""
        times = int(exponent)
        if times != exponent or isinstance(exponent, float) or not self or abs(times) > 10**6:
            raise Error("compiled code raises a Decimal that is not zero to a whole power only")
        if times == 0:
            return Decimal(False, 0, 0, 1, 0)
        if self.signed(False) == 1:  # it keeps as many zeros as fit
            places = min(max(-self.exponent * times, 0), _context()[0] - 1)
            limbs = naturals.times_power_of_ten(naturals.of(1), places)
            return _made(self.is_negative and times % 2 == 1, limbs, -places)
        digits = _context()[0] + len(str(abs(times))) + 2 + (times < 0)
        base = self.coefficient(), self.exponent
        if times < 0:
            base = _shortened(*_ratio(naturals.of(1), 0, *base, digits), digits)
        result = base
        for bit in range(abs(times).bit_length() - 2, -1, -1):
            result = _shortened(naturals.times(result[0], result[0]), 2 * result[1], digits)
            if abs(times) >> bit & 1:
                result = _shortened(naturals.times(result[0], base[0]), result[1] + base[1], digits)
        return _fitted(self.is_negative and times % 2 == 1, *result)

    def __divmod__(self: Any, other: Any) -> Any:
        return self // other, self % other

    def __str__(self) -> str:
        digits = naturals.text_of(self.coefficient())
        sign, point = "-" * self.is_negative, len(digits) + self.exponent
        if self.exponent <= 0 and point > -6:
            return sign + _pointed(digits, -self.exponent)
        return f"{sign}{_pointed(digits, len(digits) - 1)}E{'+' * (point > 0)}{point - 1}"

    def __repr__(self) -> str:
        return f"Decimal('{self!s}')"

    @per_literal
    def __format__(self, text: str) -> str:
        spec = Spec(text, True)
        if not spec.kind and spec.precision < 0:
            return number_text(self.is_negative, "", str(self.signed(False)), spec)
        if spec.kind not in ("f", "%") or spec.alternate or spec.grouping == "_":
            raise Error(message("compiled code cannot apply the format {!r} to a Decimal", text))
        scaled = _made(self.is_negative, self.coefficient(), self.exponent + 2 * (spec.kind == "%"))
        places = max(-scaled.exponent, 0) if spec.precision < 0 else spec.precision
        body = _pointed(naturals.text_of(_rescaled(scaled, -places, _context()[1])), places)
        return number_text(self.is_negative, "", body + "%" * (spec.kind == "%"), spec)


def _pointed(digits: str, places: int) -> str:
    digits = digits.rjust(places + 1, "0")
    return digits[:-places] + "." + digits[-places:] if places else digits


def _made(is_negative: bool, limbs: Natural, exponent: int) -> Decimal:
    if naturals.digit_count(limbs) > LONGEST_DECIMAL or abs(exponent) > FARTHEST_EXPONENT:
        raise Error("this Decimal has too many digits, or too large an exponent, for compiled code")
    blocks = [0, 0, 0]
    for at, limb in enumerate(limbs):
        blocks[at // 2] += limb * BASE if at % 2 else limb
    return Decimal(is_negative, blocks[2], blocks[1], blocks[0], exponent)


def _dropped(is_negative: bool, limbs: Natural, count: int, rounding: str) -> Natural:
    """Without its last `count` digits."""
    unit = naturals.times_power_of_ten(naturals.of(1), count)
    kept, left = naturals.divided(limbs, unit)
    beyond_half, last = naturals.order(naturals.plus(left, left), unit), kept[0] if kept else 0
    outcomes = [
        (decimal.ROUND_HALF_EVEN, beyond_half > 0 or (beyond_half == 0 and last % 2 == 1)),
        (decimal.ROUND_HALF_UP, beyond_half >= 0),
        (decimal.ROUND_HALF_DOWN, beyond_half > 0),
        (decimal.ROUND_DOWN, False),
        (decimal.ROUND_UP, True),
        (decimal.ROUND_FLOOR, is_negative),
        (decimal.ROUND_CEILING, not is_negative),
        (decimal.ROUND_05UP, last % 5 == 0),
    ]
    for name, goes_up in outcomes:
        if name == rounding:
            return naturals.plus(kept, naturals.of(1)) if left and goes_up else kept
    raise TypeError(message("{!r} is not a way of rounding", rounding))


def _rescaled(x: Decimal, exponent: int, rounding: str) -> Natural:
    if exponent <= x.exponent:
        return naturals.times_power_of_ten(x.coefficient(), x.exponent - exponent)
    return _dropped(x.is_negative, x.coefficient(), exponent - x.exponent, rounding)


def _shortened(
    limbs: Natural,
    exponent: int,
    digits: int,
    is_negative: bool = False,
    rounding: str = decimal.ROUND_HALF_EVEN,
) -> tuple[Natural, int]:
    while (extra := naturals.digit_count(limbs) - digits) > 0:  # again, if rounding has carried
        limbs, exponent = _dropped(is_negative, limbs, extra, rounding), exponent + extra
    return limbs, exponent


def _fitted(is_negative: bool, limbs: Natural, exponent: int) -> Decimal:
    precision, rounding = _context()
    return _made(is_negative, *_shortened(limbs, exponent, precision, is_negative, rounding))


def _stripped(limbs: Natural, exponent: int, highest: Any) -> tuple[Natural, int]:
    """Without zeros at the end, but with an exponent no greater than `highest`."""
    if not limbs:
        return limbs, highest or 0
    while limbs[0] % 10 == 0 and (highest is None or exponent < highest):
        limbs, exponent = naturals.divided(limbs, naturals.of(10))[0], exponent + 1
    return limbs, exponent


def _aligned(x: Decimal, y: Decimal) -> tuple[Natural, Natural, int]:
    exponent = min(x.exponent, y.exponent)
    return _rescaled(x, exponent, ""), _rescaled(y, exponent, ""), exponent


def _exact_sum(x: Decimal, y: Decimal, subtracts: bool) -> tuple[bool, Natural, int]:
    first, second, exponent = _aligned(x, y)
    if x.is_negative == (y.is_negative != subtracts):
        return x.is_negative, naturals.plus(first, second), exponent
    is_smaller, size = naturals.difference(first, second)
    is_negative = x.is_negative != is_smaller if size else _context()[1] == decimal.ROUND_FLOOR
    return is_negative, size, exponent


def _ratio(top: Natural, up: int, bottom: Natural, down: int, digits: int) -> tuple[Natural, int]:
    """Exact, or else with more than `digits` digits, of which the last stands for the rest."""
    shift = max(digits + 1 + naturals.digit_count(bottom) - naturals.digit_count(top), 0)
    quotient, left = naturals.divided(naturals.times_power_of_ten(top, shift), bottom)
    if not left:
        return _stripped(quotient, up - down - shift, up - down)
    return naturals.add_to(naturals.of(1), quotient, 10, 0), up - down - shift - 1


def _check_divisor(x: Decimal, y: Decimal) -> None:
    if not y and not x:
        raise decimal.InvalidOperation([decimal.DivisionUndefined])
    if not y:
        raise decimal.DivisionByZero([decimal.DivisionByZero])


def _quotient(x: Decimal, y: Decimal) -> Decimal:
    _check_divisor(x, y)
    ratio = _ratio(x.coefficient(), x.exponent, y.coefficient(), y.exponent, _context()[0])
    return _fitted(x.is_negative != y.is_negative, *ratio)


def _divided(x: Decimal, y: Decimal) -> tuple[Decimal, Decimal]:
    """Towards zero."""
    _check_divisor(x, y)
    first, second, exponent = _aligned(x, y)
    quotient, left = naturals.divided(first, second)
    if naturals.digit_count(quotient) > _context()[0]:
        raise decimal.InvalidOperation([decimal.DivisionImpossible])
    return _made(x.is_negative != y.is_negative, quotient, 0), _fitted(
        x.is_negative, left, exponent
    )


def _remainder(x: Decimal, y: Decimal) -> Decimal:
    if x and not y:
        raise decimal.InvalidOperation([decimal.InvalidOperation])
    return _divided(x, y)[1]


def _product(x: Decimal, y: Decimal) -> Decimal:
    limbs = naturals.times(x.coefficient(), y.coefficient())
    return _fitted(x.is_negative != y.is_negative, limbs, x.exponent + y.exponent)


@inlined
def _operand(value: Any) -> Any:
    return make_decimal(value) if isinstance(value, (int, decimal.Decimal)) else NotImplemented


def _add_operator(name: str, compute: Any) -> None:
    def forward(x: Decimal, other: Any) -> Any:
        return y if (y := _operand(other)) is NotImplemented else compute(x, y)

    def reflected(y: Decimal, other: Any) -> Any:
        return x if (x := _operand(other)) is NotImplemented else compute(x, y)

    setattr(Decimal, f"__{name}__", forward)
    setattr(Decimal, f"__r{name}__", reflected)


_add_operator("add", lambda x, y: _fitted(*_exact_sum(x, y, False)))
_add_operator("sub", lambda x, y: _fitted(*_exact_sum(x, y, True)))
_add_operator("mul", _product)
_add_operator("truediv", _quotient)
_add_operator("floordiv", lambda x, y: _divided(x, y)[0])
_add_operator("mod", _remainder)


def _from_digits(digits: Any) -> Natural:
    limbs = naturals.zero()
    for digit in digits:
        limbs = naturals.add_to(naturals.of(digit), limbs, 10, 0)
    return limbs


def _is_special(text: str) -> bool:
    word = "".join([chr(ord(each) | 32) for each in text[:4]])
    return word.startswith(("inf", "nan", "snan"))


def _parsed(text: str) -> Decimal:
    is_negative, rest = split_sign(text.strip().replace("_", ""))
    if not text.isascii() or _is_special(rest):
        raise Error(message("compiled code has finite decimals in ASCII only, not {!r}", text))
    if not (found := decimal_parts(rest)):
        raise decimal.InvalidOperation([decimal.ConversionSyntax])
    return _made(is_negative, _from_digits([ord(each) - ord("0") for each in found[0]]), found[1])


@replaces(decimal.Decimal)
def make_decimal(value: Any = 0) -> Any:
    if isinstance(value, decimal.Decimal):
        return value
    if isinstance(value, int):
        return Decimal(value < 0, 0, abs(value) // _BLOCK, abs(value) % _BLOCK, 0)
    if isinstance(value, str):
        return _parsed(value)
    if isinstance(value, (tuple, list)):
        refuse("compiled code cannot make a Decimal of its parts", "Use a str.")
    if not isinstance(value, float):
        template = "conversion from {} to Decimal is not supported"
        raise TypeError(message(template, type(value).__name__))
    if not math.isfinite(value):
        raise Error("compiled code has finite decimals only")
    whole, power = odd_parts(float(value))
    limbs = naturals.times_power_of_two(naturals.of(abs(whole)), power)
    for _ in range(-power):
        limbs = naturals.add_to(naturals.zero(), limbs, 5, 0)
    return _made(math.copysign(1, value) < 0, limbs, min(power, 0))
