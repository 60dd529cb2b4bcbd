"""Lowers the functions of `kvass.thread`, which says what each of them means."""

import ast
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from kvass import ir, thread
from kvass.backends.arrays import packed_strides
from kvass.grid.frontend import Grid
from kvass.grid.parameters import array_type
from kvass.ir.grid import Region, Space
from kvass.ir.opcodes import ATOMICS
from kvass.python import arrays, handlers, natives, numbers, values
from kvass.python import types as t
from kvass.python.context import Context
from kvass.python.values import Value

_POSITIONS = "index local_index group_index grid_size group_size group_count".split()
_LOCK = t.Struct((t.WORD,), thread.Lock, ())
_LOCK_WORD = arrays.element_field(ir.U32)


def _grid(cx: Context) -> Grid:
    if not isinstance(cx.world.captures, Grid):
        cx.refuse("kvass.thread only works inside a @kvass.kernel", "Make this a kernel.")
    return cx.world.captures


def _position(name: str, cx: Context) -> Value:
    grid = _grid(cx)
    axes = [values.integer(getattr(grid, name)(cx, axis)) for axis in range(grid.form.rank)]
    return values.pack(axes) if grid.form.is_tuple else axes[0]


def _array(space: Space, cx: Context, shape: Value, dtype: Value) -> Value:
    _grid(cx)
    given, element = natives.constant(cx, shape), np.dtype(natives.constant(cx, dtype))
    extents = given if isinstance(given, tuple) else (given,)
    is_shape = extents and all(isinstance(n, int | np.integer) and n > 0 for n in extents)
    if not is_shape or not t.is_number_class(element.type):
        problem = f"a {space} array cannot have the shape {given} and the type {element}"
        cx.refuse(problem, "Give it sizes above zero, and a type of number.")
    extents = tuple(map(int, extents))
    region = Region(space, math.prod(extents) * element.itemsize, space=space)
    (first,) = cx.b.emit("storage", (ir.REF,), (), region)
    axes = [ir.constant(ir.I64, n) for n in (*extents, *packed_strides(extents, element.itemsize))]
    return Value(array_type(element, len(extents)), [ir.constant(ir.REF, 0), first, *axes])


def _barrier(cx: Context) -> Value:
    _grid(cx).has_barrier = True
    cx.b.emit("barrier", (), ())
    return values.NONE


def _fence(cx: Context) -> Value:
    _grid(cx)
    cx.b.emit("device_fence", (), ())
    return values.NONE


def _fma(cx: Context, x: Value, y: Value, z: Value) -> Value:
    def fuse(*operands: Value) -> Value:
        example: Any = sum(numbers.scalar(each).cls(0) for each in operands)
        if not isinstance(example, float | np.float32):
            cx.refuse("thread.fma takes floats of 32 or 64 bits", "Write x * y + z.")
        leaves = [numbers.cast(cx, each, type(example)).leaf for each in operands]
        return Value(t.Scalar(type(example)), [cx.b.compute("fma", leaves[0].type, *leaves)])

    _grid(cx)
    if not all(isinstance(m, t.Scalar) for each in (x, y, z) for m in each.type.members):
        cx.refuse("thread.fma takes numbers", "Work on one element at a time.")
    return cx.dispatch_all([x, y, z], fuse)


def _element(cx: Context, array: Value, index: Value, kinds: str) -> tuple[np.dtype[Any], ir.Value]:
    """The type and the place of an element that atomics can work on."""
    _grid(cx)
    type = array.type
    if not (
        isinstance(type, t.Array)
        and type.dtype.kind in kinds
        and type.dtype.itemsize in (4, 8)
        and type.dtype.isnative
        and type.aligned
    ):
        numbers = "integers or floats" if "f" in kinds else "integers"
        cx.refuse(f"this cannot work on a {type}", f"Use an array of {numbers} of 32 or 64 bits.")
    return type.dtype, arrays.place_of_element(cx, array, index)


def _atomic(code: str, cx: Context, array: Value, index: Value, *operands: Value) -> Value:
    def update(array: Value, index: Value) -> Value:
        is_bitwise = code.endswith(("_and", "_or", "_xor"))
        dtype, place = _element(cx, array, index, "iu" if is_bitwise else "iuf")
        leaves = [
            cx.dispatch(each, partial(arrays.as_element, cx, dtype)).leaf for each in operands
        ]
        field = arrays.element_field(leaves[0].type)
        return Value(t.Scalar(dtype.type), cx.b.emit(code, (field.type,), (place, *leaves), field))

    return cx.dispatch_all([array, index], update)


def _update(code: str, cx: Context, array: Value, index: Value, value: Value) -> Value:
    return _atomic(code, cx, array, index, value)


def _compare_exchange(
    cx: Context, array: Value, index: Value, expected: Value, value: Value
) -> Value:
    return _atomic("atomic_compare_exchange", cx, array, index, expected, value)


def _lock(cx: Context, array: Value, index: Value | None = None) -> Value:
    def find(array: Value, index: Value) -> Value:
        dtype, place = _element(cx, array, index, "iu")
        if dtype.itemsize != 4:
            cx.refuse(f"a lock cannot be an element of {dtype}", "Use an array of np.int32.")
        return Value(_LOCK, [place])

    return cx.dispatch_all([array, index or values.integer(0)], find)


def _hold(cx: Context, node: ast.With, lock: Value, body: Callable[[], None]) -> Value:
    """The threads of a warp may move in step, and then one that left a loop waits for the rest.

    So the winner does its work inside the loop, and an opaque test stops compilers moving it out.
    """
    b, frame = cx.b, cx.frame
    free, held = ir.constant(ir.U32, 0), ir.constant(ir.U32, 1)
    if cx.handlers or frame.consumer:
        cx.refuse("a lock cannot be held inside try, another with or a generator", "Move it out.")

    def leave_early() -> None:
        cx.refuse(
            "this leaves a lock's block early", "Set a variable, and test it after the block."
        )

    def work() -> Value:
        outer, frame.cleanups = frame.cleanups, (*frame.cleanups, leave_early)
        _fence(cx)
        try:
            body()
        finally:
            frame.cleanups = outer
        _fence(cx)
        b.emit("atomic_exchange", (ir.U32,), (lock.leaf, free), _LOCK_WORD)
        return values.NONE

    def attempt() -> None:
        b.emit("poll", (), ())
        (found,) = b.emit("atomic_compare_exchange", (ir.U32,), (lock.leaf, free, held), _LOCK_WORD)
        has_won = b.eq(found, free)
        cx.branch(values.boolean(has_won), work, lambda: values.NONE)
        done.arrive_if(b.emit("opaque", (ir.BOOL,), (has_won,))[0])

    with cx.join() as done:
        cx.loop(node, attempt)
    return values.NONE


_LOWERINGS: dict[str, Callable[..., Value]] = {
    **{name: partial(_position, name) for name in _POSITIONS},
    **{code: partial(_update, code) for code in ATOMICS},
    "atomic_compare_exchange": _compare_exchange,
    "local_array": partial(_array, "local"),
    "private_array": partial(_array, "private"),
    "barrier": _barrier,
    "fence": _fence,
    "fma": _fma,
    "lock": _lock,
}


def register() -> None:
    for name, lowering in _LOWERINGS.items():
        natives.register(getattr(thread, name), lowering)
    handlers.MANAGERS[thread.Lock] = _hold
