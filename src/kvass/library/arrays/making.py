"""Makes arrays, and applies a function to their elements with broadcasting."""

import math
from typing import Any

import numpy as np

from kvass.library.intrinsics import (
    OMITTED,
    as_int,
    by_cases,
    message,
    new_array,
    on_host,
    refuse,
    usually,
)
from kvass.library.iterators import each_of
from kvass.library.registry import inlined, replaces

ARRAY_LIKE = (list, tuple, range, np.ndarray)


def scalar_class(*kinds: Any) -> type:
    return np.result_type(*kinds).type


@inlined
def _class_for(dtype: Any, source: Any) -> Any:
    return class_of(source) if dtype is None else on_host(scalar_class, dtype)


def _width(cls: Any) -> tuple[int, int]:
    return (
        (-1, 0) if cls is OMITTED else ("buifc".index(np.dtype(cls).kind), np.dtype(cls).itemsize)
    )


def _found_class(source: Any) -> Any:
    """OMITTED if it has no elements."""
    if not isinstance(source, (list, tuple, range)):
        return class_of(source)
    found = OMITTED
    for item in source:
        cls = by_cases(_found_class, item)
        found = (
            cls
            if found is OMITTED
            else found
            if cls is OMITTED
            else on_host(scalar_class, found, cls)
        )
    return found


@inlined
def class_of(source: Any) -> Any:
    """The class of the elements that NumPy would give it."""
    if isinstance(source, np.ndarray):
        return source.dtype.type
    if not isinstance(source, ARRAY_LIKE):
        return on_host(scalar_class, type(source))
    found = usually(_found_class(source), _width)
    return np.float64 if found is OMITTED else found


@inlined
def shape_of(source: Any) -> Any:
    if isinstance(source, np.ndarray):
        return source.shape
    if not isinstance(source, ARRAY_LIKE):
        return ()
    for first in source:
        return (len(source), *by_cases(shape_of, first))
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
    if not isinstance(source, ARRAY_LIKE):
        refuse("compiled code makes arrays of lists, tuples, ranges and arrays", "Use list().")
    shape = source.shape if isinstance(source, np.ndarray) else usually(shape_of(source), len)
    return by_cases(_made_from, shape, _class_for(dtype, source), source)


@replaces(np.asarray)
@inlined
def as_array(source: Any, dtype: Any = None) -> Any:
    is_ready = isinstance(source, np.ndarray) and (
        dtype is None or on_host(scalar_class, dtype) is source.dtype.type
    )
    return source if is_ready else array(source, dtype)


@replaces(np.fromiter)
@inlined
def from_iterable(iterable: Any, dtype: Any) -> Any:
    return array(list(iterable), dtype)


@inlined
def extents_of(shape: Any) -> tuple[int, ...]:
    return each_of(as_int, shape if isinstance(shape, tuple) else (shape,))


@replaces(np.full)
@inlined
def full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    extents = extents_of(shape)
    if min(extents) < 0:
        raise ValueError("negative dimensions are not allowed")
    result = new_array(_class_for(dtype, fill_value), extents)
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


@replaces(np.full_like)
@inlined
def full_like(model: Any, fill_value: Any, dtype: Any = None) -> Any:
    return full(shape_of(model), fill_value, _class_for(dtype, model))


@replaces(np.zeros_like, np.empty_like)
@inlined
def zeros_like(model: Any, dtype: Any = None) -> Any:
    return full_like(model, 0, dtype)


@replaces(np.ones_like)
@inlined
def ones_like(model: Any, dtype: Any = None) -> Any:
    return full_like(model, 1, dtype)


@replaces(np.arange)
@inlined
def arange(first: Any, second: Any = None, step: Any = 1, /, dtype: Any = None) -> Any:
    start, stop = (0, first) if second is None else (first, second)
    if isinstance(start + stop + step, (int, np.int64)):
        return array(range(start, stop, step), np.int64 if dtype is None else dtype)
    is_double = dtype is None or on_host(scalar_class, dtype) is np.float64
    if not (isinstance(start + stop + step, float) and is_double):
        refuse("compiled code's np.arange takes Python's ints, or makes doubles", "Use astype().")
    result = zeros(max(math.ceil(float(stop - start) / float(step)), 0))
    for index in range(len(result)):  # NumPy's step is the gap between the first two
        result[index] = start + step if index == 1 else start + index * (start + step - start)
    return result


@replaces(np.linspace)
def linspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True) -> Any:
    if not isinstance(start + stop + 0.0, float):
        refuse("compiled code's np.linspace makes doubles only", "Convert the ends with float().")
    if num < 0:
        raise ValueError(message("Number of samples, {}, must be non-negative.", num))
    result, gaps, span = zeros(num), max(num - bool(endpoint), 1), float(stop) - float(start)
    for index in range(num):
        result[index] = (index * (span / gaps) if span / gaps else index / gaps * span) + start
    if endpoint and num > 1:
        result[-1] = stop
    return result


@inlined
def _broadcast(x: tuple[int, ...], y: tuple[int, ...]) -> tuple[int, ...]:
    if not x or not y:
        return x or y
    if x[-1] != y[-1] and x[-1] != 1 and y[-1] != 1:
        raise ValueError("operands could not be broadcast together")
    return (*_broadcast(x[:-1], y[:-1]), y[-1] if x[-1] == 1 else x[-1])


@inlined
def operand_of(value: Any) -> Any:
    return array(value) if isinstance(value, (list, tuple, range)) else value


@inlined
def row_of(operand: Any, ndim: int, index: int) -> Any:
    spans = isinstance(operand, np.ndarray) and operand.ndim == ndim
    return operand[index if len(operand) > 1 else 0] if spans else operand


@inlined
def example_of(operand: Any) -> Any:
    return operand.dtype.type(1) if isinstance(operand, np.ndarray) else type(operand)(1)


def _fill(target: Any, function: Any, *operands: Any) -> None:
    for index in range(len(target)):
        rows = each_of(row_of, operands, target.ndim, index)
        if target.ndim > 1:
            _fill(target[index], function, *rows)
        else:
            target[index] = function(*rows)


@inlined
def common_shape(operands: tuple[Any, ...]) -> tuple[int, ...]:
    return _broadcast(shape_of(operands[0]), common_shape(operands[1:])) if operands else ()


def elementwise(function: Any, *given: Any) -> Any:
    operands = each_of(operand_of, given)
    result = new_array(type(function(*each_of(example_of, operands))), common_shape(operands))
    _fill(result, function, *operands)
    return result


@inlined
def _itself(value: Any) -> Any:
    return value


def assign_all(view: Any, source: Any) -> None:
    """`view[...] = source`."""
    copied = array(source) if isinstance(source, ARRAY_LIKE) else source  # it may overlap the view
    shape = shape_of(copied)
    if _broadcast(shape, view.shape) != view.shape:
        raise ValueError(
            message(
                "could not broadcast input array from shape {} into shape {}", shape, view.shape
            )
        )
    _fill(view, _itself, copied)
