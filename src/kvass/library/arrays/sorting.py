"""Sorting, searching, counting and order statistics."""

import bisect
import math
from typing import Any

import numpy as np

from kvass.errors import Error
from kvass.library.arrays.making import ARRAY_LIKE, array, as_array, elementwise, zeros
from kvass.library.arrays.reductions import add_reduction, along, mean_of, reduced
from kvass.library.arrays.shaping import flat
from kvass.library.intrinsics import fail_like, refuse
from kvass.library.registry import inlined, replaces
from kvass.library.sequences import sorted_order


def _order(items: Any) -> list[int]:
    """Stable, with each NaN last."""
    return sorted_order([(item != item, item) for item in items], False)


def _in_order(items: Any) -> Any:
    return array([items[index] for index in _order(items)], items.dtype)


@replaces(np.sort)
def in_order(a: Any, axis: Any = -1, kind: Any = None) -> Any:
    return along(_in_order, a, axis)


def _positions(items: Any, is_stable: bool) -> Any:
    order = _order(items)
    for at in range(1, 0 if is_stable else len(order)):
        earlier = items[order[at - 1]]
        if earlier == items[order[at]] or earlier != earlier:
            raise Error("NumPy's order of equal items varies; give argsort kind='stable'")
    return array(order, np.int64)


@replaces(np.argsort)
def positions_in_order(a: Any, axis: Any = -1, kind: Any = None) -> Any:
    return along(_positions, a, axis, kind == "stable" or kind == "mergesort")


def _median(items: Any) -> Any:
    ranked = _in_order(items)
    has_nan = len(ranked) and ranked[-1] != ranked[-1]
    return mean_of(
        ranked[-1:] if has_nan else ranked[(len(ranked) - 1) // 2 : len(ranked) // 2 + 1]
    )


add_reduction(_median, np.median)


def _between(share: Any, ranked: Any) -> Any:
    if not isinstance(ranked[0] * 1.0 + share, np.float64) or isinstance(ranked[0], np.float32):
        refuse("compiled code has quantiles of ints and doubles only", "Use astype(float).")
    place = (len(ranked) - 1) * share
    low, weight = ranked[math.floor(place)], place - math.floor(place)
    high = ranked[min(math.floor(place) + 1, len(ranked) - 1)]
    result = high - (high - low) * (1 - weight) if weight >= 0.5 else low + (high - low) * weight
    return np.float64(math.nan) if ranked[-1] != ranked[-1] else result


def _quantile(items: Any, share: Any) -> Any:
    ranked = _in_order(items)
    if isinstance(share, np.ndarray):
        return array([_between(each, ranked) for each in share], np.float64)
    return _between(share, ranked)


def _add_quantile(original: Any, whole: int) -> None:
    @replaces(original)
    def quantile(a: Any, q: Any, axis: Any = None) -> Any:
        share = np.divide(q, whole)
        if not np.all((share >= 0) & (share <= 1)):
            fail_like(original, (0,), -1)
        if isinstance(share, np.ndarray) and (axis is not None or share.ndim > 1):
            refuse("compiled code finds one quantile at a time along an axis", "Use a loop.")
        return reduced(_quantile, a, axis, False, share)


_add_quantile(np.quantile, 1)
_add_quantile(np.percentile, 100)


@replaces(np.unique)
@inlined
def unique(source: Any, /, *, return_counts: bool = False) -> Any:
    items, counts = _runs(_in_order(flat(source)))
    return (items, counts) if return_counts else items


def _runs(ranked: Any) -> tuple[Any, Any]:
    starts = [
        at
        for at, item in enumerate(ranked)
        if at == 0 or (item != ranked[at - 1] and ranked[at - 1] == ranked[at - 1])
    ]
    items = array([ranked[at] for at in starts], ranked.dtype)
    return items, np.diff(array([*starts, len(ranked)], np.int64))


def _rank(number: Any) -> tuple[Any, Any]:
    return (True, 0) if number != number else (False, number)


@replaces(np.searchsorted)
def search_sorted(a: Any, v: Any, side: str = "left") -> Any:
    if side != "left" and side != "right":
        fail_like(np.searchsorted, (), 0, "")
    items = as_array(a)

    def place(number: Any) -> Any:
        find = bisect.bisect_left if side == "left" else bisect.bisect_right
        return np.int64(find(items, _rank(number), key=_rank))

    return elementwise(place, v) if isinstance(v, ARRAY_LIKE) else place(v)


@replaces(np.isin)
def is_in(source: Any, wanted: Any, /) -> Any:
    if not isinstance(wanted, ARRAY_LIKE):
        refuse("compiled code's np.isin looks in a list or an array", "Use list().")
    candidates = flat(wanted)
    return elementwise(lambda item: np.bool_(any(item == each for each in candidates)), source)


@replaces(np.bincount)
def count_each(source: Any, /, weights: Any = None, minlength: int = 0) -> Any:
    bins = as_array(source)
    if min(bins, default=0) < 0:
        fail_like(np.bincount, (-1,))
    if weights is not None and len(weights) != len(bins):
        fail_like(np.bincount, (0,), ())
    counts = zeros(
        max(int(max(bins, default=-1)) + 1, minlength), int if weights is None else float
    )
    for at, each in enumerate(bins):
        counts[each] += 1 if weights is None else weights[at]
    return counts


@replaces(np.interp)
def interpolated(x: Any, xp: Any, fp: Any) -> Any:
    knots, heights = array(xp, np.float64), array(fp, np.float64)
    if not 0 < len(knots) == len(heights):
        raise ValueError("fp and xp are not of the same length.")
    if not np.all(np.isfinite(knots + heights)) or np.any(np.diff(knots) < 0):
        raise Error("compiled code's np.interp needs finite points, in rising order")

    def height(number: Any) -> Any:
        at = bisect.bisect_right(knots, number) - 1
        if number != number and len(knots) > 1:
            return np.float64(number)
        if at < 0 or at == len(knots) - 1 or knots[at] == number:
            return heights[max(at, 0)]
        slope = (heights[at + 1] - heights[at]) / (knots[at + 1] - knots[at])
        return slope * (number - knots[at]) + heights[at]

    return elementwise(height, x) if isinstance(x, ARRAY_LIKE) else height(x)


@replaces(np.histogram)
def histogram(a: Any, bins: Any = 10, range: Any = None) -> tuple[Any, Any]:
    items = flat(a)
    if isinstance(bins, ARRAY_LIKE):
        edges = array(bins)
    else:
        low, high = range or ((items.min(), items.max()) if len(items) else (0, 1))
        if not isinstance(items.dtype.type(0) * 1.0, np.float64):
            refuse("compiled code makes bins for ints and doubles only", "Use astype(float).")
        if not (bins > 0 and -math.inf < low <= high < math.inf):
            raise ValueError("np.histogram needs at least one bin, and a finite range")
        margin = 0.5 * (low == high)
        edges = np.linspace(float(low) - margin, float(high) + margin, bins + 1)
    if np.any(edges[:-1] > edges[1:]):
        fail_like(np.histogram, (), (1, 0))
    counts = zeros(len(edges) - 1, np.int64)
    for item in items:
        if edges[0] <= item <= edges[-1]:
            counts[min(bisect.bisect_right(edges, item), len(counts)) - 1] += 1
    return counts, edges
