"""Views with another shape, and arrays that are put together from others."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from kvass.errors import Error
from kvass.library.arrays.making import (
    ARRAY_LIKE,
    array,
    as_array,
    class_of,
    extents_of,
    zeros,
)
from kvass.library.intrinsics import (
    as_int,
    is_constant,
    message,
    new_array,
    new_view,
    refuse,
    strides_of,
)
from kvass.library.iterators import each_of
from kvass.library.registry import inlined, replaces


def axis_of(axis: Any, ndim: int) -> int:
    if not -ndim <= as_int(axis) < ndim:
        raise Error(message("axis {} is out of bounds for array of dimension {}", axis, ndim))
    return as_int(axis) % ndim


@inlined
def _counting(count: int) -> tuple[int, ...]:
    return (*_counting(count - 1), count - 1) if count else ()


@inlined
def _item_at(position: int, items: tuple[int, ...]) -> int:
    return items[position]


def _permuted(source: Any, order: tuple[int, ...]) -> Any:
    shape, strides = source.shape, strides_of(source)
    return new_view(source, each_of(_item_at, order, shape), each_of(_item_at, order, strides))


@inlined
def _source_axis(position: int, moved: int, to: int) -> int:
    others_before = position - (position > to)
    return moved if position == to else others_before + (others_before >= moved)


@replaces(np.moveaxis)
def moved_axis(a: Any, source: Any, destination: Any) -> Any:
    moved, to = axis_of(source, a.ndim), axis_of(destination, a.ndim)
    return _permuted(a, each_of(_source_axis, _counting(a.ndim), moved, to))


@replaces(np.transpose)
def transposed(source: Any, axes: Any = None) -> Any:
    whole = as_array(source)
    if axes is None:
        return whole.T
    order = each_of(axis_of, axes, whole.ndim)
    if len(order) != whole.ndim or len(set(order)) != len(order):
        raise ValueError("axes don't match array")
    return _permuted(whole, order)


def elements(source: Any) -> Iterator[Any]:
    for row in source:
        if isinstance(row, np.ndarray):
            yield from elements(row)
        else:
            yield row


def _even_stride(source: Any) -> int | None:
    """From each element to the next, if that is always the same."""
    stride, span = source.dtype.itemsize, None
    for extent, step in zip(source.shape[::-1], strides_of(source)[::-1], strict=False):
        if extent > 1:
            if span is not None and step != span:
                return None
            stride, span = step if span is None else stride, step * extent
    return stride


def flattened(source: Any) -> Any:
    result = new_array(source.dtype, (source.size,))
    for index, element in enumerate(elements(source)):
        result[index] = element
    return result


@inlined
def flat(source: Any) -> Any:
    """For reading only, since it may or may not be a copy."""
    if not isinstance(source, ARRAY_LIKE):
        return array((source,))
    whole = as_array(source)
    return whole if whole.ndim == 1 else flattened(whole)


@replaces(np.ravel)
def ravel(source: Any, /) -> Any:
    whole = as_array(source)
    is_packed = _even_stride(whole) == whole.dtype.itemsize
    return reshaped(whole, -1) if is_packed else flattened(whole)


@inlined
def _packed_strides(shape: tuple[int, ...], stride: int) -> tuple[int, ...]:
    return (*_packed_strides(shape[:-1], stride * shape[-1]), stride) if shape else ()


@inlined
def _or_inferred(extent: int, inferred: int) -> int:
    return inferred if extent < 0 else extent


@replaces(np.reshape)
def reshaped(source: Any, shape: Any, /) -> Any:
    whole, wanted = as_array(source), extents_of(shape)
    if sum(extent < 0 for extent in wanted) > 1:
        raise ValueError("can only specify one unknown dimension")
    known = math.prod(each_of(_or_inferred, wanted, 1))
    extents = each_of(_or_inferred, wanted, whole.size // max(known, 1))
    if math.prod(extents) != whole.size or (known == 0 and min(wanted) < 0):
        raise ValueError(message("cannot reshape array of size {} into {}", whole.size, wanted))
    if (stride := _even_stride(whole)) is None:
        if sum(extent > 1 for extent in extents) > 1:
            raise Error("compiled code cannot tell if this reshape copies; reshape a copy()")
        whole, stride = flattened(whole), whole.dtype.itemsize
        return new_view(whole, extents, _packed_strides(extents, stride))
    return new_view(whole, extents, _packed_strides(extents, stride))


@replaces(np.flip)
def flipped(source: Any, axis: Any = None) -> Any:
    whole = as_array(source)
    if axis is not None:
        return moved_axis(moved_axis(whole, axis, 0)[::-1], 0, axis)
    for each in range(whole.ndim):
        whole = flipped(whole, each)
    return whole


@replaces(np.flipud)
def flipped_vertically(source: Any) -> Any:
    return flipped(source, 0)


@replaces(np.fliplr)
def flipped_horizontally(source: Any) -> Any:
    return flipped(source, 1)


@inlined
def _resized(position: int, shape: tuple[int, ...], axis: int, extent: int) -> int:
    return extent if position == axis else shape[position]


@inlined
def with_extent(shape: tuple[int, ...], axis: int, extent: int) -> tuple[int, ...]:
    return each_of(_resized, _counting(len(shape)), shape, axis, extent)


@inlined
def _each(function: Any, sources: Any, *rest: Any) -> Any:
    if isinstance(sources, tuple) and is_constant(len(sources)):
        return each_of(function, sources, *rest)
    return [function(source, *rest) for source in sources]


@replaces(np.concatenate)
def concatenated(sources: Any, axis: Any = 0) -> Any:
    if axis is None:
        return concatenated(_each(flat, sources))
    parts = _each(as_array, sources)
    if not parts:
        raise ValueError("need at least one array to concatenate")
    along, end = axis_of(axis, parts[0].ndim), 0
    shape = with_extent(parts[0].shape, along, sum([part.shape[along] for part in parts]))
    result = new_array(class_of(parts), shape)
    for part in parts:
        if with_extent(part.shape, along, shape[along]) != shape:
            raise ValueError("the arrays must have the same shape, but for the axis that is joined")
        start, end = end, end + part.shape[along]
        moved_axis(result, along, 0)[start:end] = moved_axis(part, along, 0)
    return result


@replaces(np.stack)
def stacked(sources: Any, axis: int = 0) -> Any:
    whole = array(_each(as_array, sources))
    return array(moved_axis(whole, 0, axis))


@inlined
def _as_rows(source: Any) -> Any:
    whole = as_array(source)
    return whole[None] if whole.ndim == 1 else whole


@inlined
def _as_columns(source: Any) -> Any:
    whole = as_array(source)
    return whole[:, None] if whole.ndim == 1 else whole


@inlined
def _at_least_a_row(source: Any) -> Any:
    return as_array(source) if isinstance(source, ARRAY_LIKE) else flat(source)


@replaces(np.vstack)
def stacked_vertically(sources: Any, /) -> Any:
    return concatenated(_each(_as_rows, sources))


@replaces(np.column_stack)
def stacked_as_columns(sources: Any, /) -> Any:
    return concatenated(_each(_as_columns, sources), 1)


@replaces(np.hstack)
def stacked_horizontally(sources: Any, /) -> Any:
    parts = _each(_at_least_a_row, sources)
    return concatenated(parts, min(parts[0].ndim - 1, 1))


@replaces(np.append)
def appended(source: Any, values: Any, axis: Any = None) -> Any:
    return concatenated((source, values), axis)


@replaces(np.roll)
def rolled(source: Any, shift: int, axis: Any = None) -> Any:
    whole = as_array(source)
    if axis is None:
        return array(reshaped(rolled(flat(whole), shift, 0), whole.shape))
    rows = moved_axis(whole, axis, 0)
    cut = -as_int(shift) % max(len(rows), 1)
    return array(moved_axis(concatenated((rows[cut:], rows[:cut])), 0, axis))


@replaces(np.tile)
def tiled(source: Any, reps: int) -> Any:
    whole = _at_least_a_row(source)
    if whole.ndim > 1:
        refuse("compiled code's np.tile takes one dimension", "Use np.concatenate.")
    return array(list(whole) * as_int(reps), whole.dtype)


@replaces(np.repeat)
def repeated(source: Any, repeats: Any) -> Any:
    items = flat(source)
    counts = np.full(len(items), repeats)
    if any(count < 0 for count in counts):
        raise ValueError("repeats may not contain negative values.")
    pairs = zip(items, counts, strict=False)
    return array([item for item, count in pairs for _ in range(count)], items.dtype)


@replaces(np.eye, np.identity)
def identity(count: int, /, *, dtype: Any = None) -> Any:
    result = zeros((count, count), dtype)
    for index in range(count):
        result[index, index] = 1
    return result


@replaces(np.diag)
def diagonal(source: Any, /) -> Any:
    whole = as_array(source)
    if whole.ndim == 1:
        result = zeros((len(whole), len(whole)), whole.dtype)
        diagonal(result)[:] = whole
        return result
    rows, columns = strides_of(whole)
    return new_view(whole, (min(whole.shape),), (rows + columns,))


@inlined
def _widened(extent: int, before: int, after: int) -> int:
    return before + extent + after


@inlined
def _inside(extent: int, before: int) -> Any:
    return slice(before, before + extent)


@replaces(np.pad)
def padded(source: Any, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Any:
    whole = as_array(source)
    before, after = pad_width if isinstance(pad_width, tuple) else (pad_width, pad_width)
    if not isinstance(before, int) or isinstance(constant_values, ARRAY_LIKE):
        refuse("compiled code's np.pad treats every axis alike", "Assign into a larger array.")
    if mode != "constant" or min(before, after) < 0:
        raise Error("compiled code's np.pad has the constant mode only, and no negative width")
    result = np.full(each_of(_widened, whole.shape, before, after), constant_values, whole.dtype)
    result[each_of(_inside, whole.shape, before)] = whole
    return result


@replaces(np.meshgrid)
def mesh(first: Any, second: Any, /, *, indexing: str = "xy") -> tuple[Any, Any]:
    if indexing != "xy" and indexing != "ij":
        raise ValueError("Valid values for `indexing` are 'xy' and 'ij'.")
    x, y = flat(first), flat(second)
    across, down = np.full((len(y), len(x)), x), np.full((len(y), len(x)), y[:, None])
    return (across, down) if indexing == "xy" else (array(across.T), array(down.T))
