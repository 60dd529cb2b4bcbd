import functools
import math
import operator
from dataclasses import dataclass

import pytest

import kvass

pytestmark = pytest.mark.usefixtures("everywhere")


@pytest.mark.parametrize("count", [0, 1, 5, 70_001])
def test_sums_and_maxima(count):
    def square(n):
        return n * n % 1009

    assert kvass.reduce(operator.add, square, range(count), initial=7) == 7 + sum(
        map(square, range(count))
    )
    assert kvass.reduce(max, square, range(count), initial=-1) == max(
        map(square, range(count)), default=-1
    )


def test_the_order_of_the_items_is_kept():
    found = kvass.reduce(
        operator.add, lambda n, s: [s * n], range(50), "abcdefghij" * 5, initial=["start"]
    )
    assert found == ["start", *map(operator.mul, "abcdefghij" * 5, range(50))]


def test_a_float_sum_is_the_same_everywhere(monkeypatch):
    def total():
        return kvass.reduce(operator.add, lambda n: 1 / (n + 1), range(100_000), initial=0.0)

    found = total()
    monkeypatch.undo()
    assert (
        found == total() == pytest.approx(math.fsum(1 / (n + 1) for n in range(100_000)), rel=1e-13)
    )


@dataclass
class Tank:
    level: float

    def drain(self):
        self.level /= 2
        return 1 / self.level


def test_items_may_change_themselves_and_fail():
    tanks, expected = ([Tank(n + 1) for n in range(33)] for _ in range(2))
    with kvass.resident(tanks):
        found = kvass.reduce(min, Tank.drain, tanks, initial=math.inf)
    assert (found, tanks) == (functools.reduce(min, map(Tank.drain, expected)), expected)
    with pytest.raises(ZeroDivisionError):
        kvass.reduce(min, Tank.drain, [*tanks, Tank(0)], initial=math.inf)
    assert tanks == expected
