import math
import random
import statistics
from decimal import ROUND_DOWN, ROUND_HALF_UP, Decimal, localcontext
from fractions import Fraction

import pytest
from depth import everywhere_if_thorough, thorough
from oracle import check, check_each

import kvass

FRACTIONS = [Fraction(1, 3), Fraction(-7, 2), Fraction(0), Fraction(355, 113), Fraction(4)]


@everywhere_if_thorough
def test_fractions_and_statistics():
    def summarise(x, data):
        return {x + 1: x * x - Fraction(1, 6)}, x < 0.5, statistics.stdev(data)

    check(summarise, FRACTIONS[:4], [[1.5, 2.25], [0.1, 0.2, 0.4], [1e9, -3.0], [2.0, 2.0]])


@thorough
def test_fraction_arithmetic():
    def operate(x, y):
        rounded = round(x), round(x, 1), math.floor(x), int(x), x.limit_denominator(10)
        return x + y, y - x, x / y, divmod(x, y), x**2, x <= y, y == x, rounded, str(x), y in {x}

    check_each(operate, [(x, y) for x in FRACTIONS for y in [*FRACTIONS[:3], 4, -3.5]])
    check_each(Fraction, [("3/4",), (" -1.25e1 ",), (".5",), (0.375,), (7,), ("1/0",), ("half",)])
    with pytest.raises(OverflowError):
        kvass.map(lambda n: sum(Fraction(1, k) for k in range(1, n)), [100])


@thorough
def test_statistics_round_once():
    def summarise(data):
        spreads = statistics.variance(data), statistics.pstdev(data), statistics.pvariance(data, 1)
        return statistics.mean(data), spreads

    rng = random.Random(1)
    scales = [1, 1e-160, 1e140, 1e-3] * 20
    samples = [[rng.gauss(0, scale) for _ in range(rng.randint(2, 9))] for scale in scales]
    samples += [[1, 2, 3], [1, 2], [2**30, -5, 0.1], [True, 3], [1e100, 1.0, -1e100], [7]]
    check_each(summarise, [(sample,) for sample in samples])


DECIMALS = (
    "19.99 -0.005 0 -0.00 1E+3 7 1.000 0.3333333333333333333333333333 -12345678901234.5".split()
)


@thorough
def test_decimal_arithmetic():
    def operate(text, y):
        x = Decimal(text)
        cents = (x * y).quantize(Decimal("0.01"), rounding=ROUND_HALF_UP)
        shown = f"{x:,.2f} {x}", repr(x.normalize()), int(x), float(x), x < y, x == 7
        return [str(each) for each in (x + y, y - x, cents, -x, y**3, x / y, x % y)], shown, cents

    operands = [Decimal(text) for text in ("3", "-0.07", "1.25E+2", "0", "1.0000000001234567")]
    rows = [(text, y) for text in DECIMALS for y in operands if y]
    check_each(operate, [*rows, ("seven", operands[0])])


def test_decimals_follow_the_context():
    def third(x):
        return x / 3

    check(third, [Decimal(2)])
    with localcontext(prec=5, rounding=ROUND_DOWN):
        check(third, [Decimal(2)])
