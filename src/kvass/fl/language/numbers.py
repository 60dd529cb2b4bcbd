"""A script's numbers: decimals with a coefficient of 96 bits and at most 28 places."""

import decimal
import re
from collections.abc import Callable
from decimal import Decimal

from kvass.fl.errors import Mistake

PLAIN = re.compile(r"\d+(?:\.\d*)?|\.\d+", re.ASCII)
SIGNED = re.compile(rf"[-+]?({PLAIN.pattern})([eE][-+]?\d+)?", re.ASCII)
"""A name that a script defines takes precedence over these forms."""

ZERO, ONE = Decimal(0), Decimal(1)

_MOST_PLACES = 28
_TOO_LARGE = 1 << 96
_WIDE = decimal.Context(prec=100, rounding=decimal.ROUND_HALF_EVEN, traps=[])
_EXACT = decimal.Context(prec=28, Emin=-1, Emax=27, traps=[decimal.Rounded, decimal.Overflow])
"""Whatever this context need not round fits as it is, and that is nearly every result."""


def parse(text: str) -> Decimal:
    return _fitted(_WIDE.create_decimal(text))


def arithmetic(name: str) -> Callable[[Decimal, Decimal], Decimal]:
    """The method of `decimal.Context` with that name, for these numbers."""
    exact, wide = getattr(_EXACT, name), getattr(_WIDE, name)

    def operate(x: Decimal, y: Decimal) -> Decimal:
        if name == "divide" and not y:
            raise Mistake("division by zero")
        try:
            return exact(x, y)
        except decimal.DecimalException:
            return _fitted(wide(x, y))

    return operate


def _fitted(number: Decimal) -> Decimal:
    exponent = number.as_tuple().exponent
    if isinstance(exponent, int) and number.copy_abs() < _TOO_LARGE:
        for places in range(min(max(-exponent, 0), _MOST_PLACES), -1, -1):
            rounded = _WIDE.quantize(number, _WIDE.scaleb(ONE, -places))
            if _WIDE.scaleb(rounded, places).copy_abs() < _TOO_LARGE:
                return rounded
    raise Mistake("this number is too large: the limit is 7.9e28")


def whole(number: Decimal, low: int, high: int, what: str) -> int:
    """Rounded half to even."""
    if not low <= (rounded := round(number)) <= high:
        raise Mistake(f"{what} must be from {low:,} to {high:,}, not {show(number)}")
    return rounded


def show(number: Decimal) -> str:
    return f"{number if number else number.copy_abs():f}"
