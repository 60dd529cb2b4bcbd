"""Prepares a call whose iterables or `out=` are other libraries' arrays, without copying them."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kvass import ir
from kvass.backends import arrays
from kvass.backends.arrays import DeviceArray
from kvass.backends.base import Device
from kvass.errors import DeviceError
from kvass.launch import request
from kvass.launch.request import Request
from kvass.library import foreign as library
from kvass.python import natives, values
from kvass.python import types as t
from kvass.python.context import Context
from kvass.python.values import Value


@dataclass
class Wrapped(Request):
    """Its function is the library's, around the user's."""

    inner: Hashable = None
    arrays: Sequence[Any] = ()
    """Kept alive until the call ends."""

    @property
    def key(self) -> Hashable:
        return self.inner, super().key


def prepare(
    function: Callable[..., Any],
    iterables: Sequence[Iterable[Any]],
    out: Any,
    devices: Sequence[Device],
) -> Request:
    columns: list[Any]
    *columns, target = (
        arrays.adopt(each, *devices) if arrays.is_foreign(each) else each
        for each in (*iterables, out)
    )
    held = [each for each in (*columns, target) if isinstance(each, DeviceArray)]
    if not held:
        return request.prepare(function, columns, target)
    for array in held:
        _require_usable(array)
    indexed = [range(len(each)) if isinstance(each, DeviceArray) else each for each in columns]
    plain = request.prepare(function, indexed, None if target is held[-1] else target)
    if isinstance(target, DeviceArray):
        columns = [_apart_from(target, each) for each in columns]
    views = tuple(_view(each) if isinstance(each, DeviceArray) else None for each in columns)
    wrapper, given, results = library.reading(function, views), plain.columns, plain.out
    if isinstance(target, DeviceArray):
        if not target.is_writeable:
            raise ValueError("out= is read-only")
        if len(target) != plain.count:
            raise ValueError(
                f"out= has the shape {target.shape}, but there are {plain.count} items"
            )
        wrapper = library.writing(wrapper, _view(target))
        given, results = [range(plain.count), *given], np.empty((plain.count, 0))
    prepared = request.prepare(wrapper, given, results)
    kinds = [each.kind if isinstance(each, DeviceArray) else None for each in (*columns, target)]
    return Wrapped(**vars(prepared), inner=(plain.key, *kinds), arrays=(*columns, target))


def _require_usable(array: DeviceArray) -> None:
    if array.device.info.api != "cuda":
        raise DeviceError("only a kernel can take a PyOpenCL array. Give a map its .get().")
    if not (array.shape and array.kind.is_aligned and t.is_number_class(array.dtype.type)):
        raise TypeError(
            "an array on a device needs one axis or more, and aligned numbers that NumPy has, "
            f"not the shape {array.shape} and {array.dtype}"
        )


def _bounds(array: DeviceArray) -> tuple[int, int]:
    reaches = [stride * (n - 1) for stride, n in zip(array.strides, array.shape, strict=True)]
    low, high = sum(min(each, 0) for each in reaches), sum(max(each, 0) for each in reaches)
    first = array.buffer + array.offset
    return first + low, first + high + array.dtype.itemsize


def _apart_from(target: DeviceArray, column: Any) -> Any:
    """Items may run twice, so an input that their results would overwrite is copied first."""
    if not isinstance(column, DeviceArray) or 0 in column.shape:
        return column
    (low, high), (start, end) = _bounds(column), _bounds(target)
    if high <= start or end <= low:
        return column
    device: Any = column.device
    copy = device.buffer(high - low)
    device.copy(copy, 0, low, 0, high - low)
    return replace(column, buffer=copy, offset=column.buffer + column.offset - low)


def _view(array: DeviceArray) -> library.View:
    model = np.zeros([1] * len(array.shape), array.dtype)
    model.flags.writeable = False
    return library.View(model, array.buffer + array.offset, array.shape, array.strides)


def _lower_array_at(cx: Context, view: Value, is_writeable: Value) -> Value:
    def relocate(model: Value, address: Value, shape: Value, strides: Value) -> Value:
        assert isinstance(model.type, t.Array)
        is_checked = not values.known(cx, is_writeable)
        type = replace(model.type, contiguous=False, is_view=True, may_be_hosts=is_checked)
        words = [
            cx.b.convert(each, ir.I64) for each in (address.leaf, *shape.leaves, *strides.leaves)
        ]
        return Value(
            type, [model.leaves[0], cx.b.compute("place_at", ir.REF, words[0]), *words[1:]]
        )

    return cx.dispatch_all(values.unpack(cx, view), relocate)


natives.register(library.array_at, _lower_array_at)
