"""Sums, extremes and the like, of a whole array or along one axis."""

import operator
from typing import Any

import numpy as np

from kvass.library.arrays.making import array, as_array, common_shape, elementwise, row_of
from kvass.library.arrays.shaping import axis_of, flat, moved_axis, with_extent
from kvass.library.intrinsics import fail_like, is_constant, message, new_array, on_host, refuse
from kvass.library.iterators import each_of
from kvass.library.registry import inlined, methods_of, replaces


def _fill_from_rows(target: Any, rows: Any, function: Any, *rest: Any) -> None:
    for index in range(len(target)):
        if rows.ndim > 2:
            _fill_from_rows(target[index], rows[index], function, *rest)
        else:
            target[index] = function(rows[index], *rest)


@inlined
def reduced(function: Any, source: Any, axis: Any, keepdims: Any, *rest: Any) -> Any:
    """`function` takes one dimension."""
    if not is_constant(keepdims) or (keepdims and axis is None):
        refuse("compiled code needs a constant keepdims, with an axis", "Reshape the result.")
    if axis is None:
        return function(flat(source), *rest)
    rows = moved_axis(as_array(source), axis, -1)
    if rows.ndim == 1:
        return array((function(rows, *rest),)) if keepdims else function(rows, *rest)
    result = new_array(type(function(np.ones(1, rows.dtype), *rest)), rows.shape[:-1])
    _fill_from_rows(result, rows, function, *rest)
    return moved_axis(result[..., None], -1, axis) if keepdims else result


def along(function: Any, source: Any, axis: Any, *rest: Any) -> Any:
    """`function` makes one dimension into another, whose length follows from the first's."""
    if axis is None:
        return function(flat(source), *rest)
    rows = moved_axis(as_array(source), axis, -1)
    if rows.ndim == 1:
        return function(rows, *rest)
    model = function(np.arange(rows.shape[-1], dtype=rows.dtype), *rest)
    shape = with_extent(as_array(source).shape, axis_of(axis, rows.ndim), len(model))
    result = new_array(model.dtype, shape)
    _fill_from_rows(moved_axis(result, axis, -1), rows, function, *rest)
    return result


def _pairwise_sum(items: Any, start: int, count: int) -> Any:
    """In NumPy's order: halves, down to blocks that are summed in eight strands."""
    if count > 128:
        half = count // 16 * 8
        return _pairwise_sum(items, start, half) + _pairwise_sum(items, start + half, count - half)
    total, blocked = items.dtype.type(0), count // 8 * 8
    if blocked:
        a, b, c, d, e, f, g, h = each_of(_strand, (0, 1, 2, 3, 4, 5, 6, 7), items[start:], blocked)
        total = ((a + b) + (c + d)) + ((e + f) + (g + h))
    for index in range(start + blocked, start + count):
        total += items[index]
    return total


def _strand(first: int, items: Any, stop: int) -> Any:
    total = items[first]
    for index in range(first + 8, stop, 8):
        total += items[index]
    return total


def _sum_class(dtype: Any) -> type:
    return type(np.ones(1, dtype).sum())


def total_of(items: Any) -> Any:
    if isinstance(items.dtype.type(0), np.inexact):
        return _pairwise_sum(items, 0, len(items))
    return sum(items, on_host(_sum_class, items.dtype)(0))


def _product(items: Any) -> Any:
    product = on_host(_sum_class, items.dtype)(1)
    for item in items:
        product *= item
    return product


def mean_of(items: Any) -> Any:
    return total_of(items / 1) / len(items)


def _variance(items: Any, ddof: Any) -> Any:
    return total_of(abs(items - mean_of(items)) ** 2) / max(len(items) - ddof, 0)


def _deviation(items: Any, ddof: Any) -> Any:
    return np.sqrt(_variance(items, ddof))


def _position_of_best(items: Any, is_better: Any, original: Any) -> Any:
    if not len(items):
        fail_like(original, ())
    best = 0
    for index, item in enumerate(items):
        if items[best] == items[best] and (item != item or is_better(item, items[best])):
            best = index
    return np.int64(best)


def _largest(items: Any) -> Any:
    return items[_position_of_best(items, operator.gt, np.max)]


def _smallest(items: Any) -> Any:
    return items[_position_of_best(items, operator.lt, np.min)]


def _present(items: Any) -> Any:
    return items[items == items]


def add_reduction(function: Any, *originals: Any) -> None:
    @replaces(*originals)
    @inlined
    def reduction(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        return reduced(function, a, axis, keepdims)


def _add_spread(function: Any, original: Any) -> None:
    @replaces(original)
    @inlined
    def spread(a: Any, axis: Any = None, *, ddof: Any = 0, keepdims: bool = False) -> Any:
        return reduced(function, a, axis, keepdims, ddof)


add_reduction(total_of, np.sum)
add_reduction(_product, np.prod)
add_reduction(mean_of, np.mean)
add_reduction(_largest, np.max, np.amax)
add_reduction(_smallest, np.min, np.amin)
add_reduction(lambda items: _largest(items) - _smallest(items), np.ptp)
add_reduction(lambda items: _position_of_best(items, operator.gt, np.argmax), np.argmax)
add_reduction(lambda items: _position_of_best(items, operator.lt, np.argmin), np.argmin)
add_reduction(lambda items: np.bool_(any(items)), np.any)
add_reduction(lambda items: np.bool_(all(items)), np.all)
add_reduction(lambda items: total_of(items != 0), np.count_nonzero)
add_reduction(lambda items: total_of(np.where(items == items, items, 0)), np.nansum)
add_reduction(lambda items: np.nansum(items / 1) / len(_present(items)), np.nanmean)
_add_spread(_variance, np.var)
_add_spread(_deviation, np.std)


@replaces(np.average)
def average(a: Any, *, weights: Any = None) -> Any:
    if weights is None:
        return np.mean(a)
    x, w = as_array(a), as_array(weights)
    if x.shape != w.shape:
        raise TypeError("Axis must be specified when shapes of a and weights differ.")
    terms = x / 1 * w
    if (scale := np.sum(array(w, terms.dtype))) == 0:
        raise ZeroDivisionError("Weights sum to zero, can't be normalized")
    return np.sum(terms) / scale


@replaces(np.allclose)
def all_close(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> bool:
    return bool(np.all(np.isclose(a, b, rtol, atol)))


@replaces(np.array_equal)
def are_equal(a: Any, b: Any, /) -> bool:
    x, y = as_array(a), as_array(b)
    return x.shape == y.shape and bool(np.all(x == y))


def _running(items: Any, ufunc: Any) -> Any:
    is_widened = ufunc is np.add or ufunc is np.multiply
    result = array(items, on_host(_sum_class, items.dtype) if is_widened else items.dtype)
    for index in range(1, len(result)):
        result[index] = ufunc(result[index - 1], result[index])
    return result


@replaces(np.cumsum)
def running_sum(a: Any, axis: Any = None) -> Any:
    return along(_running, a, axis, np.add)


@replaces(np.cumprod)
def running_product(a: Any, axis: Any = None) -> Any:
    return along(_running, a, axis, np.multiply)


def _differences(items: Any, times: int) -> Any:
    for _ in range(times):
        items = items[1:] != items[:-1] if items.dtype.type is np.bool_ else items[1:] - items[:-1]
    return items


@replaces(np.diff)
def differences(a: Any, n: int = 1, axis: int = -1, prepend: Any = None) -> Any:
    if n < 0:
        raise ValueError(message("order must be non-negative but got {}", n))
    if prepend is not None and as_array(a).ndim > 1:
        refuse("compiled code's np.diff prepends to one dimension only", "Use np.concatenate.")
    return along(_differences, a if prepend is None else np.append(prepend, a), axis, n)


def _spread(source: Any, shape: tuple[int, ...]) -> Any:
    return flat(np.full(shape, source))


@methods_of(np.ufunc)
class UfuncMethods:
    def accumulate(self: Any, source: Any, axis: int = 0) -> Any:
        return along(_running, source, axis, self)

    def at(self: Any, target: Any, indexes: Any, values: Any, /) -> None:
        picks = each_of(as_array, indexes if isinstance(indexes, tuple) else (indexes,))
        shape = common_shape(picks)
        if len(picks) != target.ndim or picks[0].dtype.type is np.bool_:
            refuse("compiled code's ufunc.at needs an index array for each axis", "Use a loop.")
        columns = each_of(_spread, picks, shape)
        for index, value in enumerate(_spread(values, shape)):
            place = each_of(row_of, columns, 1, index)
            target[place] = self(target[place], value)

    def outer(self: Any, a: Any, b: Any, /) -> Any:
        x, y = as_array(a), as_array(b)
        if y.ndim > 1:
            refuse("compiled code's outer needs one dimension on its right", "Broadcast instead.")
        return elementwise(self, x[..., None], y)
