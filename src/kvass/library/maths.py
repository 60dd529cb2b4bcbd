"""The `math` module."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from kvass.library import arithmetic
from kvass.library.intrinsics import as_int, fail_like, machine, reinterpret
from kvass.library.registry import inlined, replaces


@inlined
def _real(x: Any) -> float:
    if isinstance(x, str):
        fail_like(math.sqrt, "")
    if x is None:
        fail_like(math.sqrt, None)
    return float(x)


def _wrap(name: str, outside_domain: Callable[[float], bool], can_overflow: bool) -> None:
    c_name = "tgamma" if name == "gamma" else name

    @replaces(getattr(math, name))
    def function(number: Any, /) -> float:
        x = _real(number)
        if outside_domain(x):
            fail_like(math.sqrt, -1.0)
        result = machine(c_name, x)
        if can_overflow and abs(result) == math.inf and abs(x) != math.inf:
            fail_like(math.exp, 1e4)
        return result


@inlined
def _never(x: float) -> bool:
    return False


def _is_pole(x: float) -> bool:
    return x <= 0 and x == machine("floor", x)


_DOMAINS: dict[str, Callable[[float], bool]] = {
    "atan asinh tanh erf erfc cbrt exp exp2 expm1 sinh cosh": _never,
    "sqrt": lambda x: x < 0,
    "log1p": lambda x: x <= -1,
    "sin cos tan": lambda x: abs(x) == math.inf,
    "asin acos": lambda x: abs(x) > 1,
    "acosh": lambda x: x < 1,
    "atanh": lambda x: abs(x) >= 1,
    "gamma": _is_pole,
    "lgamma": lambda x: _is_pole(x) and x != -math.inf,
}
_CAN_OVERFLOW = "exp exp2 expm1 sinh cosh gamma lgamma".split()

for _names, _outside_domain in _DOMAINS.items():
    for _name in _names.split():
        _wrap(_name, _outside_domain, _name in _CAN_OVERFLOW)


@replaces(math.log)
def log(number: Any, base: Any = None, /) -> float:
    x = _real(number)
    if x <= 0:
        fail_like(math.sqrt, -1.0)
    return machine("log", x) if base is None else machine("log", x) / log(base)


@inlined
def _logarithm(name: str, base: float, number: Any) -> float:
    """Exact at the powers of the base, whatever the device's last bit says."""
    x = _real(number)
    if x <= 0:
        fail_like(math.sqrt, -1.0)
    result = machine(name, x)
    whole = machine("rint", result)
    is_near = result != whole and abs(result - whole) < 1e-12
    return whole if is_near and arithmetic.real_power(base, whole) == x else result


@replaces(math.log2)
def log2(number: Any, /) -> float:
    return _logarithm("log2", 2.0, number)


@replaces(math.log10)
def log10(number: Any, /) -> float:
    return _logarithm("log10", 10.0, number)


@replaces(math.pow)
@inlined
def power(base: Any, exponent: Any, /) -> float:
    x, y = _real(base), _real(exponent)
    result: float = arithmetic.real_power(x, y)
    if not isfinite(result) and isfinite(x) and isfinite(y):
        if result != result or x == 0:
            fail_like(math.sqrt, -1.0)
        fail_like(math.exp, 1e4)
    return result


@replaces(math.atan2)
def atan2(y: Any, x: Any, /) -> float:
    return machine("atan2", _real(y), _real(x))


@replaces(math.fmod)
def fmod(x: Any, y: Any, /) -> float:
    result = machine("fmod", _real(x), _real(y))
    if result != result and x == x and y == y:
        fail_like(math.sqrt, -1.0)
    return result


@replaces(math.hypot)
def hypot(*coordinates: Any) -> float:
    if len(coordinates) == 2:
        return arithmetic.hypot(_real(coordinates[0]), _real(coordinates[1]))
    return _norm(coordinates, (0.0,) * len(coordinates))


@replaces(math.dist)
def dist(p: Any, q: Any, /) -> float:
    if len(p) != len(q):
        fail_like(math.dist, (0,), ())
    return _norm(p, q)


def _norm(p: Any, q: Any) -> float:
    squares = 0.0
    for x, y in zip(p, q, strict=False):
        squares += (_real(x) - _real(y)) * (_real(x) - _real(y))
    if 1e-280 < squares < math.inf:
        return machine("sqrt", squares)
    length = 0.0
    for x, y in zip(p, q, strict=False):
        length = arithmetic.hypot(length, _real(x) - _real(y))
    return length


@replaces(math.floor)
def floor(x: Any, /) -> Any:
    if isinstance(x, int):
        return int(x)
    return x.__floor__() if _defines(x, "__floor__") else int(machine("floor", _real(x)))


@replaces(math.ceil)
def ceil(x: Any, /) -> Any:
    if isinstance(x, int):
        return int(x)
    return x.__ceil__() if _defines(x, "__ceil__") else int(machine("ceil", _real(x)))


@replaces(math.trunc)
def trunc(x: Any, /) -> Any:
    return int(x) if isinstance(x, (int, float)) else x.__trunc__()


@inlined
def _defines(x: Any, method: str) -> bool:
    return not isinstance(x, (float, np.generic)) and hasattr(x, method)


@replaces(math.fabs)
def fabs(x: Any, /) -> float:
    return abs(_real(x))


@replaces(math.copysign)
def copysign(x: Any, y: Any, /) -> float:
    return machine("copysign", _real(x), _real(y))


@replaces(math.isnan)
def isnan(x: Any, /) -> bool:
    return _real(x) != _real(x)


@replaces(math.isinf)
def isinf(x: Any, /) -> bool:
    return abs(_real(x)) == math.inf


@replaces(math.isfinite)
def isfinite(x: Any, /) -> bool:
    return abs(_real(x)) < math.inf


@replaces(math.isclose)
def isclose(a: Any, b: Any, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    x, y = _real(a), _real(b)
    if rel_tol < 0 or abs_tol < 0:
        raise ValueError("tolerances must be non-negative")
    if x == y or isinf(x) or isinf(y):
        return x == y
    gap = abs(y - x)
    return bool(gap <= abs(rel_tol * y) or gap <= abs(rel_tol * x) or gap <= abs_tol)


@replaces(math.degrees)
def degrees(x: Any, /) -> float:
    return _real(x) * (180 / math.pi)


@replaces(math.radians)
def radians(x: Any, /) -> float:
    return _real(x) * (math.pi / 180)


@replaces(math.modf)
def modf(number: Any, /) -> tuple[float, float]:
    x = _real(number)
    whole = machine("trunc", x)
    return machine("copysign", 0.0 if isinf(x) else x - whole, x), whole


@replaces(math.frexp)
def frexp(number: Any, /) -> tuple[float, int]:
    x = _real(number)
    if x == 0 or not isfinite(x):
        return x, 0
    boost = 64 if abs(x) < 2.0**-1022 else 0
    bits = int(reinterpret(np.int64, abs(x) * (2.0**64 if boost else 1.0)))
    fraction = reinterpret(float, np.int64(bits & (2**52 - 1) | 1022 << 52))
    return machine("copysign", fraction, x), (bits >> 52) - 1022 - boost


@replaces(math.ldexp)
def ldexp(number: Any, exponent: Any, /) -> float:
    fraction, power = frexp(number)
    power += max(-4000, min(as_int(exponent, "Expected an int as second argument to ldexp."), 4000))
    if fraction == 0 or not isfinite(fraction):
        return fraction
    if power > 1024:
        fail_like(math.exp, 1e4)
    half = max(power, -2000) // 2  # two steps stay in range, and only the second can round
    return fraction * _power_of_two(half) * _power_of_two(max(power, -2000) - half)


def _power_of_two(exponent: int) -> float:
    return reinterpret(float, np.int64(exponent + 1023 << 52))


@replaces(math.fsum)
def fsum(numbers: Any, /) -> float:
    """Keeps the sum exactly, as doubles that do not overlap, and rounds once."""
    partials: list[float] = []
    special = infinities = 0.0
    for number in numbers:
        x = _real(number)
        if not isfinite(x):
            special += x
            infinities += x if isinf(x) else 0.0
            partials.clear()
            continue
        kept = 0
        for partial in partials:
            x, error = _exact_sum(x, partial)
            if error != 0:
                partials[kept] = error
                kept += 1
        if not isfinite(x):
            fail_like(math.fsum, (1.7e308, 1.7e308))
        del partials[kept:]
        if x != 0:
            partials.append(x)
    if infinities != infinities:
        fail_like(math.fsum, (math.inf, -math.inf))
    return special if special != 0 else _rounded_total(partials)


def _exact_sum(x: float, y: float) -> tuple[float, float]:
    total = x + y
    return total, (y - (total - x) if abs(x) >= abs(y) else x - (total - y))


def _rounded_total(partials: list[float]) -> float:
    total = error = 0.0
    while partials and error == 0:
        total, error = _exact_sum(total, partials.pop())
    # What looks like a tie is not one if something smaller pulls the same way.
    if partials and (error < 0) == (partials[-1] < 0) and (total + 2 * error) - total == 2 * error:
        return total + 2 * error
    return total


@replaces(math.prod)
def prod(numbers: Any, /, *, start: Any = 1) -> Any:
    for number in numbers:
        start = start * number
    return start


@replaces(math.gcd)
def gcd(*integers: Any) -> int:
    result = 0
    for integer in integers:
        other = abs(as_int(integer))
        while other:
            result, other = other, result % other
    return result


@replaces(math.lcm)
def lcm(*integers: Any) -> int:
    result = 1
    for integer in integers:
        other = abs(as_int(integer))
        result = result and other and result // gcd(result, other) * other
    return result


@replaces(math.isqrt)
def isqrt(integer: Any, /) -> int:
    n = as_int(integer)
    if n < 0:
        fail_like(math.isqrt, -1)
    root = int(machine("sqrt", float(n)))  # rounding can only make it one too large
    return root - 1 if root and root > n // root else root


@replaces(math.factorial)
def factorial(n: Any, /) -> int:
    if as_int(n) < 0:
        fail_like(math.factorial, -1)
    return perm(n, n)


@inlined
def _counts(n: Any, k: Any) -> tuple[int, int]:
    total, chosen = as_int(n), as_int(k)
    if total < 0:
        fail_like(math.comb, -1, 0)
    if chosen < 0:
        fail_like(math.comb, 0, -1)
    return total, chosen


@replaces(math.perm)
def perm(n: Any, k: Any = None, /) -> int:
    if k is None:
        return factorial(n)
    total, chosen = _counts(n, k)
    return prod(range(total - chosen + 1, total + 1)) if chosen <= total else 0


@replaces(math.comb)
def comb(n: Any, k: Any, /) -> int:
    total, chosen = _counts(n, k)
    result = int(chosen <= total)
    for step in range(min(chosen, total - chosen)):
        common = gcd(result, step + 1)  # dividing first keeps every step within the result's size
        result = result // common * ((total - step) // ((step + 1) // common))
    return result
