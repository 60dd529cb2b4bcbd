import cmath
import itertools
import math
import random
import sys

import pytest
from oracle import FLOATS, check, check_each

import kvass

pytestmark = pytest.mark.usefixtures("everywhere")

FEW_ULP = 4e-15
PAIRS = list(itertools.product(FLOATS, FLOATS))
COMPLEXES = [0j, 1 + 0j, -2.5 + 1j, 0.3 - 4j, 1e-200j, 1e200 + 1e200j, complex(-0.0, 2)]


def test_arithmetic_matches_bit_for_bit():
    rng = random.Random(1)
    a, b, c = ([rng.uniform(-1e3, 1e3) for _ in range(400)] for _ in range(3))
    check(
        lambda a, b, c: (a * b + c, a * b - c * a, (a + b) + c, a / b, math.sqrt(abs(c))), a, b, c
    )


def test_special_values():
    check_each(
        lambda a, b: (a + b, a - b, a * b, -a, abs(a), a < b, a == b, min(a, b), max(a, b)), PAIRS
    )


@pytest.mark.parametrize(
    "fn", [lambda a, b: a / b, lambda a, b: a // b, lambda a, b: a % b, divmod]
)
def test_division(fn):
    check_each(fn, PAIRS)


def test_powers():
    check_each(lambda a, b: a**b, PAIRS, rtol=1e-13)
    check_each(lambda a: (a**2, a**3, a**0.5, a**-1, a**40), zip(FLOATS), rtol=1e-13)
    check_each(math.pow, PAIRS, rtol=1e-13)


@pytest.mark.parametrize(
    "names",
    [
        "sqrt log log2 log10 log1p",
        "exp exp2 expm1 sinh cosh tanh",
        "sin cos tan asin acos atan",
        "asinh acosh atanh erf erfc cbrt gamma lgamma",
        "fabs isnan isinf isfinite degrees radians modf frexp",
    ],
)
def test_functions_of_one_number(names):
    functions = [getattr(math, name) for name in names.split()]
    values = [*FLOATS, 0.75, 2, 20.5, 800.0]
    check_each(lambda function, x: function(x), itertools.product(functions, values), rtol=2e-14)


def test_functions_of_two_numbers():
    check_each(
        lambda a, b: (math.atan2(a, b), math.hypot(a, b), math.copysign(a, b if b == b else 1)),
        PAIRS,
        FEW_ULP,
    )
    check_each(lambda a, b: (math.isclose(a, b), math.fmod(a, b)), PAIRS)
    check_each(math.ldexp, itertools.product(FLOATS, [-3000, -1074, -5, 0, 9, 1023, 3000]))
    check_each(lambda a, b: math.dist((a, b, 1), (0, 2.0, a)), PAIRS, FEW_ULP)


def test_exact_cases_stay_exact():
    check(
        lambda n: (
            math.log2(2.0**n),
            math.log10(10 ** (n % 16)),
            math.exp(n - n),
            3.0 ** (n % 30),
            math.hypot(3 * n, 4 * n),
        ),
        range(60),
    )


def test_comparing_a_length_agrees_with_computing_it():
    def inside(x, y, limit):
        return math.hypot(x, y) < limit, limit <= math.hypot(y, x), abs(complex(x, y)) > 5

    check_each(
        inside,
        itertools.product(
            [*FLOATS, 4.0], [*FLOATS, 4.0], [5.0, 0.0, -1.0, 1e-200, 1e250, math.inf]
        ),
    )


def test_sum_is_that_of_the_running_python():
    rows = [[0.1] * 10, [1e16, 1.0, -1e16, 3], [], [1, 2], [math.inf, 1.0], [-0.0]]
    check(
        lambda xs: (sum(xs), sum(x for x in xs), sum(xs, 0.5), math.fsum(xs), math.prod(xs)), rows
    )


def test_fsum_rounds_once():
    check_each(
        math.fsum,
        zip([[1e100, 1.0, -1e100, 1e-100], [1.0, 2.0**-53, 2.0**-106], [math.inf, -math.inf]]),
    )


def test_round_follows_the_exact_decimal():
    values = [2.675, 0.125, 0.5, 1.5, -2.5, 1e22, 1234.5678, -0.0004, 25.0, 5e-324, math.nan, 1.005]
    check_each(round, itertools.product(values, range(-2, 18)))


def test_complex_arithmetic():
    pairs = list(itertools.product(COMPLEXES, [*COMPLEXES, 2, 0.5]))
    check_each(
        lambda a, b: (a + b, a - b, a * b, b * a, -a, a == b, a.conjugate(), a.real, b.imag), pairs
    )
    check_each(lambda a, b: a / b, pairs)
    check_each(
        lambda a, b: (abs(a), a**b, a**2),
        itertools.product(COMPLEXES[:4], [*COMPLEXES[:4], 3, -2]),
        1e-13,
    )


def test_float_info():
    check(lambda x: (x < sys.float_info.epsilon, sys.float_info.max), [0.0, 1.0])


def test_cmath():
    functions = [cmath.sqrt, cmath.exp, cmath.log, cmath.sin, cmath.cos, cmath.polar]
    check_each(
        lambda f, z: f(z), itertools.product(functions, [*COMPLEXES[:4], -4, 1 + 1e-9j]), 1e-14
    )


def test_a_result_does_not_depend_on_its_position():
    def wave(x):
        return math.exp(x) * math.sin(x * 1e3) + math.log(x) ** 2.7

    values = [0.1 + n / 37 for n in range(67)]
    assert kvass.map(wave, values) == [kvass.map(wave, [x])[0] for x in values]
