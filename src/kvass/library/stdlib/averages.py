"""The functions of `statistics` that compute exactly, and round once at the end."""

import math
import statistics
from typing import Any

import numpy as np

from kvass.errors import Error
from kvass.library.intrinsics import fail_like, refuse
from kvass.library.registry import replaces
from kvass.library.scalars import odd_parts
from kvass.library.stdlib import naturals
from kvass.library.stdlib.naturals import Natural


class _Sums:
    """Of the numbers, as a multiple of `2**exponent`, and of their squares likewise."""

    def __init__(self, numbers: list[Any], *, with_squares: bool) -> None:
        terms = [_term(number) for number in numbers]
        lowest = min(0, min([exponent for _, exponent in terms]))
        gains, losses, squares = naturals.of(0), naturals.of(0), naturals.of(0)
        for whole, exponent in terms:
            size = naturals.times_power_of_two(naturals.of(abs(whole)), exponent - lowest)
            naturals.add_to(losses if whole < 0 else gains, size, 1, 0)
            if with_squares:
                naturals.add_to(squares, naturals.times(size, size), 1, 0)
        self.is_negative, self.total = naturals.difference(gains, losses)
        self.squares, self.exponent = squares, lowest


def _term(number: Any) -> tuple[int, int]:
    if isinstance(number, int):
        return int(number), 0
    if not isinstance(number, float):
        refuse("compiled code has this statistic for ints and floats only", "Convert the data.")
    if not math.isfinite(number):
        raise Error("compiled code has this statistic for finite numbers only")
    return odd_parts(float(number))


def _converted(numbers: Any, top: Natural, bottom: Natural, exponent: int, sign: int) -> Any:
    """To the widest class among the numbers. A ratio of ints is an int if it can be."""
    whole, inexact = True, None
    for number in numbers:
        if isinstance(number, float):
            whole = False
        if isinstance(number, np.float64):
            inexact = np.float64
    if whole and any(isinstance(number, int) for number in numbers):
        quotient, left = naturals.divided(top, bottom)
        if not left:
            return sign * naturals.to_int(quotient)
    result = sign * naturals.nearest_float(top, bottom, exponent, root=False)
    return result if inexact is None else inexact(result)


def _mean(numbers: list[Any], count: int) -> Any:
    sums = _Sums(numbers, with_squares=False)
    sign = -1 if sums.is_negative else 1
    return _converted(numbers, sums.total, naturals.of(count), sums.exponent, sign)


@replaces(statistics.mean)
def mean(data: Any) -> Any:
    numbers = list(data)
    if not numbers:
        fail_like(statistics.mean, ())
    for number in numbers:
        if isinstance(number, float) and not math.isfinite(number):
            return sum([each for each in numbers if not math.isfinite(each)], 0.0)
    return _mean(numbers, len(numbers))


def _add_spread(function: Any, lost: int, is_root: bool) -> None:
    """`lost` is the number of degrees of freedom that the mean takes."""

    def spread(data: Any, centre: Any) -> Any:
        numbers = list(data)
        if len(numbers) <= lost:
            fail_like(function, ())
        bottom = naturals.of(len(numbers) - lost)
        if centre is None:
            sums, count = _Sums(numbers, with_squares=True), naturals.of(len(numbers))
            _, top = naturals.difference(
                naturals.times(sums.squares, count), naturals.times(sums.total, sums.total)
            )
            bottom, exponent = naturals.times(bottom, count), 2 * sums.exponent
        else:
            numbers = [(number - centre) * (number - centre) for number in numbers]
            sums = _Sums(numbers, with_squares=False)
            top, exponent = sums.total, sums.exponent
        if is_root:
            return naturals.nearest_float(top, bottom, exponent, root=True)
        return _converted(numbers, top, bottom, exponent, 1)

    def of_sample(data: Any, xbar: Any = None) -> Any:
        return spread(data, xbar)

    def of_population(data: Any, mu: Any = None) -> Any:
        return spread(data, mu)

    replaces(function)(of_sample if lost else of_population)


_add_spread(statistics.variance, 1, False)
_add_spread(statistics.pvariance, 0, False)
_add_spread(statistics.stdev, 1, True)
_add_spread(statistics.pstdev, 0, True)
