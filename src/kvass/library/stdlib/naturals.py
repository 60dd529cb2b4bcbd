"""Whole numbers of any size that are not negative, for the library's own exact arithmetic.

One is a list of limbs, least first, with no zero at the end. The base is a power of ten, so that
`decimal` can count and drop digits.
"""

import math

from kvass.library.intrinsics import size
from kvass.library.scalars import nearest_ratio

Natural = list[int]

DIGITS = 9
BASE = 10**DIGITS


def zero() -> Natural:
    """All of them start here, which gives them one type and one copy of the code."""
    return []


def copy(x: Natural) -> Natural:
    return add_to(zero(), x, 1, 0)


def of(number: int) -> Natural:
    limbs = zero()
    while number:
        limbs.append(size(number % BASE))
        number //= BASE
    return limbs


def to_int(x: Natural) -> int:
    number = 0
    for limb in reversed(x):
        number = number * BASE + limb
    return number


def _trimmed(limbs: Natural) -> Natural:
    while limbs and not limbs[-1]:
        limbs.pop()
    return limbs


def order(x: Natural, y: Natural) -> int:
    if len(x) != len(y):
        return len(x) - len(y)
    for at in range(len(x) - 1, -1, -1):
        if x[at] != y[at]:
            return x[at] - y[at]
    return 0


def add_to(total: Natural, y: Natural, factor: int, offset: int) -> Natural:
    """`total += y * factor * BASE**offset`, in place. `abs(factor)` is at most BASE."""
    at = carry = 0
    while at < len(y) or carry:
        while len(total) <= offset + at:
            total.append(0)
        carry += total[offset + at] + (y[at] * factor if at < len(y) else 0)
        total[offset + at], carry = size(carry % BASE), carry // BASE
        at += 1
    return _trimmed(total)


def plus(x: Natural, y: Natural) -> Natural:
    return add_to(copy(x), y, 1, 0)


def difference(x: Natural, y: Natural) -> tuple[bool, Natural]:
    """Whether `x - y` is negative, and its size."""
    is_negative = order(x, y) < 0
    larger, smaller = (y, x) if is_negative else (x, y)
    return is_negative, add_to(copy(larger), smaller, -1, 0)


def times(x: Natural, y: Natural) -> Natural:
    product = zero()
    for offset, limb in enumerate(y):
        add_to(product, x, limb, offset)
    return product


def times_power_of_two(x: Natural, exponent: int) -> Natural:
    for done in range(0, exponent, 29):
        x = add_to(zero(), x, 1 << min(exponent - done, 29), 0)
    return x


def times_power_of_ten(x: Natural, exponent: int) -> Natural:
    return add_to(zero(), x, 10 ** (exponent % DIGITS), exponent // DIGITS)


def _leading(x: Natural) -> float:
    """`x / BASE**len(x)`, to a few units in the last place."""
    fraction = 0.0
    for at in range(max(len(x) - 3, 0), len(x)):
        fraction = (fraction + x[at]) / BASE
    return fraction


def divided(x: Natural, y: Natural) -> tuple[Natural, Natural]:
    """`divmod`. Each step takes away a multiple that is a little too small, or just right."""
    quotient, left, one = zero(), copy(x), of(1)
    while order(left, y) >= 0:
        ratio, offset = _leading(left) / _leading(y) * (1 - 1e-12), len(left) - len(y)
        if ratio < 1 and offset:
            ratio, offset = ratio * BASE, offset - 1
        factor = min(max(int(ratio), 1), BASE)
        add_to(left, y, -factor, offset)
        add_to(quotient, one, factor, offset)
    return quotient, left


def digit_count(x: Natural) -> int:
    count, top = DIGITS * (len(x) - 1), x[-1] if x else 0
    while top:
        count, top = count + 1, top // 10
    return max(count, 0)


def text_of(x: Natural) -> str:
    return "".join([str(limb + BASE)[1:] for limb in reversed(x)]).lstrip("0") or "0"


def nearest_float(top: Natural, bottom: Natural, exponent: int, *, root: bool) -> float:
    """To `top / bottom * 2**exponent`, or to its square root."""
    if not top:
        return 0.0
    bits = math.log2(_leading(top) / _leading(bottom)) + (len(top) - len(bottom)) * math.log2(BASE)
    degree = 2 if root else 1
    scale = int((bits + exponent) / degree) - 58  # which leaves from 57 to 60 bits
    shift = exponent - degree * scale
    quotient, left = divided(times_power_of_two(top, shift), times_power_of_two(bottom, -shift))
    whole, is_inexact = _root(quotient) if root else (to_int(quotient), False)
    whole |= is_inexact or bool(left)
    if (lost := -1074 - scale) > whole.bit_length() - 53:  # a subnormal must round only once
        unit = 1 << min(lost, 62)
        whole = nearest_ratio(whole, unit) * unit
    return math.ldexp(float(whole), scale)


def _root(square: Natural) -> tuple[int, bool]:
    """Rounded down, and whether that lost anything. It has at most 60 bits."""
    root = int(math.sqrt(_leading(square) * float(BASE) ** len(square)) / 2**16) + 2 << 16
    while True:
        quotient, left = divided(square, of(root))
        if (other := to_int(quotient)) >= root:
            return root, other > root or bool(left)
        root = (root + other) // 2
