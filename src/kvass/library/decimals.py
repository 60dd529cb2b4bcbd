"""Exact conversions between doubles and decimal digits.

A decimal is a list of digits with no zeros at either end, and the position of its point: the
number is 0.DIGITS times ten to that power.
"""

import math

import numpy as np

from kvass.library.intrinsics import machine, reinterpret
from kvass.library.scalars import HIDDEN_BIT, binary_parts

Decimal = tuple[list[int], int]

_LIMB = 10**9
_KEPT_DIGITS = 18


def _expansion(whole: int, exponent: int) -> Decimal:
    """Of `whole * 2**exponent`. Halving is multiplying by five and moving the point."""
    limbs, left = [whole % _LIMB, whole // _LIMB], abs(exponent)
    while left:
        steps, carry = min(left, 13), 0
        factor = (2 if exponent > 0 else 5) ** steps
        for at in range(len(limbs)):
            carry, limbs[at] = divmod(limbs[at] * factor + carry, _LIMB)
        while carry:
            limbs.append(carry % _LIMB)
            carry //= _LIMB
        left -= steps
    digits = []
    for limb in limbs:
        for _ in range(9):
            digits.append(limb % 10)
            limb //= 10
    digits.reverse()
    return trimmed(digits, len(digits) + min(exponent, 0))


def trimmed(digits: list[int], point: int) -> Decimal:
    first, end = 0, len(digits)
    while end and digits[end - 1] == 0:
        end -= 1
    while first < end and digits[first] == 0:
        first += 1
    return digits[first:end], point - first if end else 1


def exact(x: float) -> Decimal:
    return _expansion(*binary_parts(x))


def rounded(decimal: Decimal, count: int) -> Decimal:
    """To `count` digits, with ties to even."""
    digits, point = decimal
    if count >= len(digits):
        return decimal
    if count < 0:
        return digits[:0], 1
    kept = [0, *digits[:count]]
    if digits[count] > 5 or (digits[count] == 5 and (len(digits) > count + 1 or kept[-1] & 1)):
        at = count
        while kept[at] == 9:
            kept[at], at = 0, at - 1
        kept[at] += 1
    return trimmed(kept, point + 1)


def _leading(decimal: Decimal, point: int) -> tuple[int, bool]:
    """Its first places when its point is put at `point`, and whether that is all of it."""
    digits, whole = decimal[0], 0
    count = _KEPT_DIGITS - (point - decimal[1])
    for at in range(count):
        whole = whole * 10 + (digits[at] if at < len(digits) else 0)
    return whole, len(digits) <= count


def _midpoints(x: float) -> tuple[Decimal, Decimal, bool]:
    """Halfway to the doubles on either side, and whether those two points round to `x`."""
    whole, exponent = binary_parts(x)
    below = 1 if whole == HIDDEN_BIT and exponent > -1074 else 2
    lower = _expansion(max(4 * whole - below, 0), exponent - 2)
    return lower, _expansion(4 * whole + 2, exponent - 2), whole & 1 == 0


def shortest(x: float) -> Decimal:
    """The fewest digits that read back as `x`, and the nearest of those."""
    lower, upper, takes_ties = _midpoints(x)
    point = upper[1]
    (low, low_is_exact), (high, high_is_exact) = _leading(lower, point), _leading(upper, point)
    middle, is_exact = _leading(exact(x), point)
    unit = 10**_KEPT_DIGITS
    while x:
        down = middle - middle % unit
        down_fits = down > low or (down == low and low_is_exact and takes_ties)
        up_fits = down + unit < high or (down + unit == high and (takes_ties or not high_is_exact))
        if down_fits or up_fits or unit == 1:
            twice = 2 * (middle - down)
            up_is_nearer = twice > unit or (
                twice == unit and (not is_exact or down // unit & 1 == 1)
            )
            digits, place = _expansion(
                down + unit if up_fits and (up_is_nearer or not down_fits) else down, 0
            )
            return digits, place + point - _KEPT_DIGITS
        unit //= 10
    return exact(0.0)


def _order(x: Decimal, y: Decimal) -> int:
    if not x[0] or not y[0]:
        return len(x[0]) - len(y[0])
    return x[1] - y[1] if x[1] != y[1] else (x[0] > y[0]) - (x[0] < y[0])


def to_float(decimal: Decimal) -> float:
    """A guess, moved a double at a time until the decimal lies between its midpoints."""
    digits, point = decimal
    if not digits or not -330 < point < 312:
        return math.inf if digits and point > 0 else 0.0
    whole, count = 0, min(len(digits), _KEPT_DIGITS)
    for digit in digits[:count]:
        whole = whole * 10 + digit
    scale = point - count
    if count <= 15 and abs(scale) <= 22:  # both are exact, so this rounds once
        power = 1.0
        for _ in range(abs(scale)):
            power *= 10
        return whole * power if scale >= 0 else whole / power
    guess = (
        whole
        * machine("pow", 10.0, float(scale // 2))
        * machine("pow", 10.0, float(scale - scale // 2))
    )
    bits = reinterpret(np.int64, min(guess, 1.7976931348623157e308))
    while (guess := reinterpret(float, bits)) < math.inf:
        lower, upper, takes_ties = _midpoints(guess)
        if _order(decimal, upper) >= takes_ties:
            bits += 1
        elif _order(decimal, lower) < (not takes_ties):
            bits -= 1
        else:
            break
    return guess
