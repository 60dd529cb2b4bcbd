"""Lowers the Python of an instruction to the IR. Only this part of FL needs the front end."""

from collections.abc import Callable, Sequence
from contextvars import copy_context
from typing import Any

import numpy as np

from kvass import ir, passes
from kvass.errors import CompileError
from kvass.fl import primitives
from kvass.fl.fusion.formulas import Lowered, Parameters, Record
from kvass.fl.primitives import LOWERING_FLOATS
from kvass.interpreter import compiling
from kvass.library import registry
from kvass.library.intrinsics import PRIMITIVES
from kvass.live.lessons import Lessons
from kvass.passes.prune import prune
from kvass.passes.summaries import recursion_heads
from kvass.passes.uniformity import is_dead_end
from kvass.python import arrays, calls, intrinsics, natives, values
from kvass.python import types as t
from kvass.python.context import Context
from kvass.python.refusal import Restart
from kvass.python.values import Value
from kvass.python.world import World

_SCALARS = {ir.U8: np.int32, ir.I32: np.int32, ir.I64: np.int64, ir.F32: np.float32}


def lower(function: Callable[..., Any], parameters: Parameters, is_float: bool) -> Lowered:
    context = copy_context()
    context.run(LOWERING_FLOATS.set, is_float)
    with compiling():
        world, lowered = context.run(_lower, function, parameters)
    ops = ir.reachable_ops([lowered])
    if recursion_heads(ir.reachable([lowered])) or any(op.code in ("alloc", "get") for op in ops):
        raise CompileError(
            f"the instruction {function.__name__} is recursive, makes a list or an object, or uses "
            "one from outside.\nWork on numbers and tuples, and take tables as kvass.fl.Array."
        )
    exceptions = dict(world.failures.values())
    failures = {
        (op.attr, op.trace): exceptions[op.attr].name if op.attr in exceptions else "an error"
        for op in ops
        if op.code == "fail"
    }
    return Lowered(lowered, list(world.captures.guards.values()), failures)


def _python_type(type: ir.Type | Record) -> t.Type:
    if isinstance(type, Record):
        return t.Tuple(tuple(map(_python_type, type.members)), type.cls)
    return t.Scalar(_SCALARS[type])


def _lower(function: Callable[..., Any], parameters: Parameters) -> tuple[World, ir.Function]:
    def body(cx: Context, *arguments: Value) -> Value:
        result = calls.call(cx, values.single(function), arguments)
        is_float = result.type == t.Scalar(np.float32)
        if LOWERING_FLOATS.get():
            classes = (each.python_class for each in result.type.members)
            is_float = any(issubclass(each, float | np.floating) for each in classes)
        return natives.to_numpy(cx, np.float32 if is_float else np.int32, result)

    lessons = Lessons()
    while True:
        world = World(lessons)
        spec = world.specialise(None, "formula", list(map(_python_type, parameters)), body)
        try:
            world.settle([spec])
        except Restart:
            continue
        entries = world.finish([spec])
        if not spec.function.exit.params:
            raise CompileError(f"the instruction {function.__name__} never returns a number")
        passes.optimise(entries, wide=False)
        _drop_messages(entries)
        return world, spec.function


def _drop_messages(entries: Sequence[ir.Function]) -> None:
    """The parts of an exception's message would need a heap. Its class and line are enough."""
    for function in ir.reachable(entries):
        for op in ir.walk(function.body):
            if op.code == "when" and op.body[-1].code == "fail" and is_dead_end(op.body):
                op.body = op.body[-1:]
    prune(entries)


def _lower_mapped(cx: Context, function: Value, items: Value) -> Value:
    return values.pack([calls.call(cx, function, [item]) for item in values.unpack(cx, items)])


def _lower_byte_at(cx: Context, place: Value) -> Value:
    return arrays.load_number(cx.b, np.dtype(np.uint8), place.leaf)


def _lower_float_at(cx: Context, place: Value) -> Value:
    return arrays.load_number(cx.b, np.dtype(np.float32), place.leaf)


def _lower_truncate32(cx: Context, number: Value) -> Value:
    return Value(t.Scalar(np.int32), [cx.b.compute("truncate32", ir.I32, number.leaf)])


natives.register(primitives.in_float, lambda cx: values.boolean(primitives.in_float()))
natives.register(primitives.mapped, _lower_mapped)
natives.register(primitives.float_at, _lower_float_at)
natives.register(primitives.byte_at, _lower_byte_at)
natives.register(primitives.truncate32, _lower_truncate32)
for _each in (primitives.machine, primitives.cast, primitives.reinterpret):
    natives.register(_each, intrinsics.table()[PRIMITIVES[_each.__name__]])
registry.INLINED.update(primitives.INLINED)
