"""The few operations that formulas need, and that the front end lowers directly."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np

from kvass import ir
from kvass.python import arrays, calls, natives, values
from kvass.python import types as t
from kvass.python.context import Context
from kvass.python.values import Value

LOWERING_FLOATS = ContextVar("lowering_floats", default=False)


def in_float() -> bool:
    """Whether this formula is for a script in float precision. It is known while compiling."""
    return LOWERING_FLOATS.get()


def mapped(function: Callable[[Any], Any], items: tuple[Any, ...]) -> tuple[Any, ...]:
    """Each result keeps its own type, which a loop or a recursion would merge with the others."""
    return tuple(map(function, items))


def float_at(place: np.int64) -> np.float32:
    """As `byte_at`."""
    return byte_at(place)


def byte_at(place: np.int64) -> Any:
    """The np.uint8 at a place that the kernel does not write. There are no checks."""
    raise TypeError("textures and arrays can only be sampled inside an instruction")


def truncate32(number: np.float32) -> np.int32:
    """Truncated, or the least np.int32 if it does not fit."""
    return np.int32(number if abs(number) < 2.0**31 else -(2.0**31))


def _lower_mapped(cx: Context, function: Value, items: Value) -> Value:
    return values.pack([calls.call(cx, function, [item]) for item in values.unpack(cx, items)])


def _lower_byte_at(cx: Context, place: Value) -> Value:
    return arrays.load_number(cx.b, np.dtype(np.uint8), place.leaf)


def _lower_float_at(cx: Context, place: Value) -> Value:
    return arrays.load_number(cx.b, np.dtype(np.float32), place.leaf)


def _lower_truncate32(cx: Context, number: Value) -> Value:
    return Value(t.Scalar(np.int32), [cx.b.compute("truncate32", ir.I32, number.leaf)])


natives.register(in_float, lambda cx: values.boolean(in_float()))
natives.register(mapped, _lower_mapped)
natives.register(float_at, _lower_float_at)
natives.register(byte_at, _lower_byte_at)
natives.register(truncate32, _lower_truncate32)
