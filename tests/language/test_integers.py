import itertools
import math

import pytest
from oracle import FLOATS, HUGE_INTS, INTS, SMALL_INTS, check, check_each

import kvass

pytestmark = pytest.mark.usefixtures("everywhere")

MASK32, MASK64 = 2**32 - 1, 2**64 - 1

OPERATIONS = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "divmod": lambda a, b: (a // b, a % b, divmod(a, b)),
    "truediv": lambda a, b: a / b,
    "bitwise": lambda a, b: (a & b, a | b, a ^ b),
    "compare": lambda a, b: (a < b, a <= b, a == b, a != b, a > b, a >= b, min(a, b), max(a, b)),
    "unary": lambda a, b: (-a, abs(b), ~a, +b, bool(a), float(b), a.bit_length(), b.bit_count()),
    "wrapping": lambda a, b: ((a * b + a) & MASK64, (a - b) % 2**32, (a * a * b) % 2**64),
    "gcd": lambda a, b: (math.gcd(a, b), math.isqrt(abs(a))),
}


@pytest.mark.parametrize("name", OPERATIONS)
@pytest.mark.parametrize("values", [SMALL_INTS, INTS, HUGE_INTS], ids=["small", "signed", "huge"])
def test_operations_are_exact(name, values):
    check_each(OPERATIONS[name], itertools.product(values, values))


@pytest.mark.parametrize("values", [SMALL_INTS, HUGE_INTS], ids=["small", "huge"])
def test_shifts(values):
    rows = list(itertools.product(values, [-1, 0, 1, 5, 31, 62, 63, 64, 65, 200]))
    check_each(lambda a, n: a << n, rows)
    check_each(lambda a, n: (a >> n, (a << n) & MASK64), rows)


def test_products_modulo_anything_use_128_bits():
    values = [0, 1, -5, 10**9 + 7, 2**61 - 1, -(2**63), 2**63 + 9, 2**64 - 59]
    rows = itertools.product(values, values, values)
    check_each(lambda a, b, m: (a * b % m, (a * b + a) % m, pow(a, abs(b), m)), rows)


def test_modular_inverse():
    check_each(
        lambda a, m: pow(a, -1, m), itertools.product(range(-3, 9), [1, 7, 12, -9, 2**61 - 1])
    )


def test_powers():
    check_each(
        lambda a, b: (a**b, a**2, a**3, 2**b), itertools.product(range(-4, 5), range(-2, 30)), 1e-14
    )


def test_comparison_with_floats_is_exact():
    floats = [*FLOATS, 2.0**53, 2.0**63, 2.0**64, -(2.0**63)]
    rows = itertools.product(HUGE_INTS, floats)
    check_each(lambda n, x: (n < x, n <= x, n == x, n != x, x < n, x <= n), rows)


def test_truncation_of_floats():
    floats = [*FLOATS, 2.0**52 + 1, 2.0**63, 1.5e19, -(2.0**63), 2.5, 3.5]
    check_each(
        lambda x: (int(x), math.floor(x), math.ceil(x), round(x), math.trunc(x)), zip(floats)
    )


def test_a_hash_wraps_across_statements_and_calls():
    def mix(h, byte):
        h ^= byte
        h *= 0x100000001B3
        return h

    def fnv(n):
        h = 0xCBF29CE484222325
        for shift in range(0, 24, 8):
            h = mix(h, (n >> shift) & 0xFF)
        h &= MASK64
        return h, h - 2**64 if h >= 2**63 else h, h / 2**64

    check(fnv, range(0, 10**7, 99_991))


def test_a_mask_may_be_a_variable():
    def step(state, bits):
        mask = (1 << bits) - 1
        return (state * 6364136223846793005 + 1442695040888963407) & mask, mask & (state * state)

    check(step, [2**62 + 3, 5, 2**40, 77], [63, 48, 32, 1])


@pytest.mark.parametrize(
    "fn",
    [
        lambda n: n * n,
        lambda n: -n - n,
        lambda n: n << 40,
        lambda n: int(n * 1e30),
        lambda n: n + 10**30,
    ],
)
def test_overflow_is_an_error_with_its_line(fn):
    with pytest.raises(OverflowError) as caught:
        kvass.map(fn, [1, 2, 2**63 - 1, 3])
    assert caught.traceback[-1].lineno + 1 == fn.__code__.co_firstlineno


def test_an_argument_beyond_the_range_is_an_error():
    with pytest.raises(OverflowError, match="65 bits"):
        kvass.map(lambda n: n, [1, 2**64])


def test_an_untaken_branch_cannot_overflow():
    check(lambda n: n * n * n if n < 1000 else 0, [2, 2**62, 999, 2**40])


def test_bools_are_ints():
    rows = itertools.product([True, False], [True, False, 2])
    check_each(lambda a, b: (a + b, a & b, a | b, a ^ b, -a, a < b, a * 2.5, sum((a, b))), rows)


def test_ints_and_floats_keep_their_types_in_a_mix():
    values = [0, -0.0, 3, 2.5, -7, 2**53 + 1, 2**63, 1e300]
    check_each(
        lambda a, b: (a + b, -a, a * 1.0, a < b, max(a, b), abs(a)),
        itertools.product(values, values),
    )


def test_counting_functions():
    rows = itertools.product(range(-1, 22, 2), range(-1, 9))
    check_each(
        lambda n, k: (math.comb(n * 3, k), math.perm(n, k), math.lcm(n, k), math.factorial(k)), rows
    )


def test_rounding_ints():
    check_each(
        round, itertools.product([0, 5, 15, 25, -25, 149, 150, -151, 10**15 + 500], range(-4, 2))
    )
