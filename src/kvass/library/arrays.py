"""Small NumPy arrays inside an item: making them, and whole-array arithmetic."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from kvass.library.intrinsics import OMITTED, as_int, by_cases, message, new_array, on_host, refuse
from kvass.library.iterators import each_of
from kvass.library.registry import inlined, methods_of, replaces

_ARRAY_LIKE = (list, tuple, range, np.ndarray)


def _scalar_class(*kinds: Any) -> type:
    return np.result_type(*kinds).type


@inlined
def _class_for(dtype: Any, default: Any) -> Any:
    return default if dtype is None else on_host(_scalar_class, dtype)


def _class_of(source: Any) -> Any:
    """The class of the elements that NumPy would give it."""
    if isinstance(source, np.ndarray):
        return source.dtype.type
    if not isinstance(source, _ARRAY_LIKE):
        return on_host(_scalar_class, type(source))
    found = OMITTED
    for item in source:
        cls = by_cases(_class_of, item)
        found = cls if found is OMITTED else on_host(_scalar_class, found, cls)
    return np.float64 if found is OMITTED else found


@inlined
def _shape_of(source: Any) -> Any:
    if isinstance(source, np.ndarray):
        return source.shape
    if not isinstance(source, _ARRAY_LIKE):
        return ()
    for first in source:
        return (len(source), *by_cases(_shape_of, first))
    return (0,)


def _copy_rows(target: Any, source: Any) -> None:
    if len(source) != len(target):
        raise ValueError("setting an array element with a sequence. Its shape is inhomogeneous.")
    for index, item in enumerate(source):
        if target.ndim > 1:
            _copy_rows(target[index], item)
        else:
            target[index] = item


def _made_from(shape: Any, cls: Any, source: Any) -> Any:
    result = new_array(cls, shape)
    _copy_rows(result, source)
    return result


@replaces(np.array, np.copy)
@inlined
def array(source: Any, dtype: Any = None) -> Any:
    if not isinstance(source, _ARRAY_LIKE):
        refuse("compiled code makes arrays of lists, tuples, ranges and arrays", "Use list().")
    return by_cases(_made_from, _shape_of(source), _class_for(dtype, _class_of(source)), source)


@replaces(np.asarray)
@inlined
def as_array(source: Any) -> Any:
    return source if isinstance(source, np.ndarray) else array(source)


@replaces(np.full)
@inlined
def full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    extents = each_of(as_int, shape if isinstance(shape, tuple) else (shape,))
    if min(extents) < 0:
        raise ValueError("negative dimensions are not allowed")
    result = new_array(_class_for(dtype, _class_of(fill_value)), extents)
    assign_all(result, fill_value)
    return result


@replaces(np.zeros, np.empty)
@inlined
def zeros(shape: Any, dtype: Any = None) -> Any:
    return full(shape, 0.0, dtype)


@replaces(np.ones)
@inlined
def ones(shape: Any, dtype: Any = None) -> Any:
    return full(shape, 1.0, dtype)


@replaces(np.zeros_like, np.empty_like)
@inlined
def zeros_like(model: Any, dtype: Any = None) -> Any:
    return zeros(model.shape, model.dtype if dtype is None else dtype)


@replaces(np.arange)
@inlined
def arange(*bounds: int) -> Any:
    return array(range(*bounds), np.int64)


@inlined
def _broadcast(x: tuple[int, ...], y: tuple[int, ...]) -> tuple[int, ...]:
    if not x or not y:
        return x or y
    if x[-1] != y[-1] and x[-1] != 1 and y[-1] != 1:
        raise ValueError("operands could not be broadcast together")
    return (*_broadcast(x[:-1], y[:-1]), y[-1] if x[-1] == 1 else x[-1])


@inlined
def _operand(value: Any) -> Any:
    return array(value) if isinstance(value, (list, tuple)) else value


@inlined
def _row(operand: Any, ndim: int, index: int) -> Any:
    spans = isinstance(operand, np.ndarray) and operand.ndim == ndim
    return operand[index if len(operand) > 1 else 0] if spans else operand


@inlined
def _example(operand: Any) -> Any:
    return operand.dtype.type(1) if isinstance(operand, np.ndarray) else type(operand)(1)


def _fill(target: Any, function: Any, *operands: Any) -> None:
    for index in range(len(target)):
        rows = each_of(_row, operands, target.ndim, index)
        if target.ndim > 1:
            _fill(target[index], function, *rows)
        else:
            target[index] = function(*rows)


@inlined
def _common_shape(operands: tuple[Any, ...]) -> tuple[int, ...]:
    return _broadcast(_shape_of(operands[0]), _common_shape(operands[1:])) if operands else ()


def elementwise(function: Any, *given: Any) -> Any:
    operands = each_of(_operand, given)
    result = new_array(type(function(*each_of(_example, operands))), _common_shape(operands))
    _fill(result, function, *operands)
    return result


@inlined
def _itself(value: Any) -> Any:
    return value


def assign_all(view: Any, source: Any) -> None:
    """`view[...] = source`."""
    copied = array(source) if isinstance(source, _ARRAY_LIKE) else source  # it may overlap the view
    shape = _shape_of(copied)
    if _broadcast(shape, view.shape) != view.shape:
        raise ValueError(
            message(
                "could not broadcast input array from shape {} into shape {}", shape, view.shape
            )
        )
    _fill(view, _itself, copied)


@replaces(np.where)
@inlined
def where(condition: Any, x: Any, y: Any, /) -> Any:
    return elementwise(_chosen, condition, x, y)


def _chosen(condition: Any, x: Any, y: Any) -> Any:
    cls = on_host(_scalar_class, type(x + y))
    return cls(x) if condition else cls(y)


@replaces(np.maximum)
@inlined
def maximum(x: Any, y: Any, /) -> Any:
    is_whole = isinstance(x, np.ndarray) or isinstance(y, np.ndarray)
    return elementwise(maximum, x, y) if is_whole else _chosen(x >= y or x != x, x, y)


@replaces(np.minimum)
@inlined
def minimum(x: Any, y: Any, /) -> Any:
    is_whole = isinstance(x, np.ndarray) or isinstance(y, np.ndarray)
    return elementwise(minimum, x, y) if is_whole else _chosen(x <= y or x != x, x, y)


@replaces(np.clip)
@inlined
def clip(x: Any, low: Any, high: Any, /) -> Any:
    return minimum(maximum(x, low), high)


def _elements(source: Any) -> Iterator[Any]:
    for row in source:
        if isinstance(row, np.ndarray):
            yield from _elements(row)
        else:
            yield row


@inlined
def _flat(source: Any) -> Any:
    whole = as_array(source)
    return whole if whole.ndim == 1 else array(list(_elements(whole)), whole.dtype)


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


@replaces(np.sum)
def total_of(source: Any, /) -> Any:
    items = _flat(source)
    if isinstance(items.dtype.type(0), np.inexact):
        return _pairwise_sum(items, 0, len(items))
    return sum(items, on_host(_sum_class, items.dtype)(0))


@replaces(np.mean)
def mean(source: Any, /) -> Any:
    items = _flat(source)
    return total_of(items / 1) / len(items)


@replaces(np.std)
def deviation(source: Any, /) -> Any:
    return np.sqrt(mean(abs(as_array(source) - mean(source)) ** 2))


def _position_of(name: str, is_better: Callable[[Any, Any], Any]) -> Any:
    def position(source: Any, /) -> Any:
        items, best = _flat(source), 0
        if not len(items):
            raise ValueError(message("attempt to get arg{} of an empty sequence", name))
        for index, item in enumerate(items):
            if items[best] == items[best] and (item != item or is_better(item, items[best])):
                best = index
        return np.int64(best)

    return position


argmax = replaces(np.argmax)(_position_of("max", operator.gt))
argmin = replaces(np.argmin)(_position_of("min", operator.lt))


@replaces(np.max)
def largest(source: Any, /) -> Any:
    return _flat(source)[argmax(source)]


@replaces(np.min)
def smallest(source: Any, /) -> Any:
    return _flat(source)[argmin(source)]


@replaces(np.any)
def any_true(source: Any, /) -> Any:
    return np.bool_(any(_flat(source)))


@replaces(np.all)
def all_true(source: Any, /) -> Any:
    return np.bool_(all(_flat(source)))


@replaces(np.dot, np.matmul)
def dot(left: Any, right: Any, /) -> Any:
    x, y = as_array(left), as_array(right)
    if x.ndim > 2 or y.ndim > 2:
        refuse("compiled code multiplies vectors and matrices only", "Use a loop over the rest.")
    if x.shape[-1] != len(y):
        raise ValueError(message("shapes {} and {} are not aligned", x.shape, y.shape))
    cls = type(_example(x) * _example(y))
    if x.ndim == 1 and y.ndim == 1:
        return sum((p * q for p, q in zip(x, y, strict=False)), cls(0))
    result = new_array(cls, x.shape[:-1] + y.shape[1:])
    for index in range(len(result)):
        result[index] = dot(x[index], y) if x.ndim == 2 else dot(x, y[:, index])
    return result


@replaces(np.linalg.norm)
def norm(source: Any, /) -> Any:
    sizes = abs(_flat(source) / 1)
    return np.sqrt(dot(sizes, sizes))


@replaces(np.cross)
def cross(x: Any, y: Any, /) -> Any:
    (a, b, c), (d, e, f) = as_array(x), as_array(y)
    return array((b * f - c * e, c * d - a * f, a * e - b * d))


@methods_of(np.ndarray)
class ArrayMethods:
    sum, mean, std, max, min, argmax, argmin = (
        total_of,
        mean,
        deviation,
        largest,
        smallest,
        argmax,
        argmin,
    )
    any, all, dot, __matmul__, copy, astype, clip = any_true, all_true, dot, dot, array, array, clip
    fill = assign_all

    @inlined
    def __len__(self: Any) -> int:
        return self.shape[0]

    def __iter__(self: Any) -> Iterator[Any]:
        index = 0
        while index < len(self):
            yield self[index]
            index += 1

    def __bool__(self: Any) -> bool:
        if self.size != 1:
            raise ValueError("The truth value of an array with more than one element is ambiguous.")
        return bool(_flat(self)[0])

    @property
    def size(self: Any) -> int:
        count = 1
        for extent in self.shape:
            count *= extent
        return count

    def tolist(self: Any) -> list[Any]:
        return [row.tolist() if isinstance(row, np.ndarray) else row.item() for row in self]


def _add_operator(name: str, function: Any) -> None:
    def forward(*operands: Any) -> Any:
        return elementwise(function, *operands)

    def reflected(self: Any, other: Any) -> Any:
        return elementwise(function, other, self)

    def in_place(self: Any, other: Any) -> Any:
        result = elementwise(function, self, other)
        if not on_host(np.can_cast, result.dtype, self.dtype, "same_kind"):
            raise TypeError(
                message("Cannot cast the output from {} to {}", result.dtype, self.dtype)
            )
        assign_all(self, result)
        return self

    setattr(ArrayMethods, f"__{name}__", forward)
    if hasattr(np.ndarray, f"__i{name}__"):
        setattr(ArrayMethods, f"__r{name}__", reflected)
        setattr(ArrayMethods, f"__i{name}__", in_place)


for _name in """add sub mul truediv floordiv mod pow lshift rshift and or xor
eq ne lt le gt ge neg pos abs invert""".split():
    _add_operator(_name, getattr(operator, f"__{_name}__"))
