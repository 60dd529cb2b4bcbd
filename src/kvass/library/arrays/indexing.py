"""Index arrays and boolean masks."""

from typing import Any

import numpy as np

from kvass.library.arrays.making import (
    ARRAY_LIKE,
    array,
    as_array,
    common_shape,
    elementwise,
    full,
    row_of,
)
from kvass.library.arrays.shaping import flat
from kvass.library.arrays.ufuncs import choose
from kvass.library.intrinsics import OMITTED, message, new_array, refuse
from kvass.library.iterators import each_of
from kvass.library.registry import inlined, replaces


@replaces(np.flatnonzero)
def flat_nonzero(source: Any, /) -> Any:
    return array([index for index, item in enumerate(flat(source)) if item], np.int64)


@inlined
def _unravelled(offsets: Any, shape: tuple[int, ...]) -> tuple[Any, ...]:
    if len(shape) == 1:
        return (offsets,)
    return *_unravelled(offsets // shape[-1], shape[:-1]), offsets % shape[-1]


@replaces(np.nonzero)
def nonzero(source: Any, /) -> tuple[Any, ...]:
    whole = as_array(source)
    return _unravelled(flat_nonzero(whole), whole.shape)


@replaces(np.unravel_index)
def unravel_index(offset: Any, shape: tuple[int, ...]) -> tuple[Any, ...]:
    if not 0 <= offset < np.prod(shape):
        raise ValueError(message("index {} is out of bounds for array with that size", offset))
    return _unravelled(np.int64(offset), shape)


@replaces(np.argwhere)
def positions_of(source: Any, /) -> Any:
    return np.column_stack(nonzero(source))


@replaces(np.where)
@inlined
def where(condition: Any, x: Any = OMITTED, y: Any = OMITTED, /) -> Any:
    if x is OMITTED:
        return nonzero(condition)
    if not (isinstance(condition, ARRAY_LIKE) or isinstance(x, ARRAY_LIKE)):
        refuse("np.where of single numbers makes an array with no dimensions", "Use if and else.")
    return elementwise(choose, condition, x, y)


@inlined
def _expanded(indexes: tuple[Any, ...], shape: tuple[int, ...]) -> tuple[Any, ...]:
    """With arrays for lists, and the positions for each mask."""
    if not indexes:
        return ()
    first = indexes[0]
    if isinstance(first, (list, tuple, range)):
        first = array(first) if first else array(first, np.int64)
    if not (isinstance(first, np.ndarray) and first.dtype.type is np.bool_):
        return first, *_expanded(indexes[1:], shape[1:])
    for axis, extent in enumerate(first.shape):
        if axis < len(shape) and extent != shape[axis]:
            raise IndexError(message(_WRONG_MASK, axis, shape[axis], extent))
    return *nonzero(first), *_expanded(indexes[1:], shape[first.ndim :])


_WRONG_MASK = (
    "boolean index did not match indexed array along axis {}; "
    "size of axis is {} but size of corresponding boolean axis is {}"
)


@inlined
def _leading(indexes: tuple[Any, ...], are_slices: bool) -> tuple[Any, ...]:
    if indexes and (indexes[0] is None or indexes[0] is ...):
        refuse("compiled code cannot mix None or ... with an index array", "Index in two steps.")
    if indexes and isinstance(indexes[0], slice) == are_slices:
        return indexes[0], *_leading(indexes[1:], are_slices)
    return ()


@inlined
def _everything(pick: Any) -> Any:
    return slice(None)


@inlined
def _plan(source: Any, given: tuple[Any, ...]) -> tuple[Any, ...]:
    """The view that the slices leave, the axes before the picks, those, and the result's shape."""
    indexes = _expanded(given, source.shape)
    before = _leading(indexes, True)
    picks = _leading(indexes[len(before) :], False)
    after = _leading(indexes[len(before) + len(picks) :], True)
    if len(before) + len(picks) + len(after) < len(indexes):
        refuse("compiled code needs index arrays side by side", "Index in two steps.")
    view, span = source[(*before, *each_of(_everything, picks), *after)], common_shape(picks)
    shape = view.shape[: len(before)] + span + view.shape[len(before) + len(picks) :]
    return view, before, picks, span, shape


def _visit(dense: Any, view: Any, before: Any, picks: Any, span: Any, move: Any) -> None:
    for index in range(len(dense)):
        if before:
            _visit(dense[index], view[index], before[1:], picks, span, move)
        elif len(span) > 1:
            _visit(dense[index], view, (), each_of(row_of, picks, len(span), index), span[1:], move)
        else:
            move(dense, index, view, each_of(row_of, picks, 1, index))


def _fetch(dense: Any, index: int, view: Any, place: Any) -> None:
    dense[index] = view[place]


def _put(dense: Any, index: int, view: Any, place: Any) -> None:
    view[place] = dense[index]


def gather(source: Any, indexes: tuple[Any, ...]) -> Any:
    view, before, picks, span, shape = _plan(source, indexes)
    result = new_array(source.dtype, shape)
    _visit(result, view, before, picks, span, _fetch)
    return result


def scatter(target: Any, indexes: tuple[Any, ...], value: Any) -> None:
    view, before, picks, span, shape = _plan(target, indexes)
    _visit(full(shape, value, target.dtype), view, before, picks, span, _put)
