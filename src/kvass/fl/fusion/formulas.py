"""Lowers the Python of an instruction to the IR, once, for any number of kernels to copy."""

from collections.abc import Callable, Sequence
from contextvars import copy_context
from typing import Any, NamedTuple

import numpy as np

from kvass import ir, passes
from kvass.errors import CompileError
from kvass.fl.primitives import LOWERING_FLOATS
from kvass.interpreter import compiling
from kvass.live.lessons import Lessons
from kvass.passes.prune import prune
from kvass.passes.summaries import recursion_heads
from kvass.passes.uniformity import is_dead_end
from kvass.python import calls, natives, values
from kvass.python import types as t
from kvass.python.context import Context
from kvass.python.refusal import Restart
from kvass.python.values import Value
from kvass.python.world import World

_SCALARS = {ir.U8: np.int32, ir.I32: np.int32, ir.I64: np.int64, ir.F32: np.float32}
_ROUNDS_OF_A_LOOP = 4


class Record(NamedTuple):
    """The type of a parameter that is a named tuple."""

    cls: type
    members: tuple[ir.Type, ...]


Parameters = tuple[ir.Type | Record, ...]


class Formula:
    """A function from some numbers to a byte, or to a float that another formula will use."""

    def __init__(
        self, function: Callable[..., Any], parameters: Parameters, is_float: bool
    ) -> None:
        self.name, context = function.__name__, copy_context()
        context.run(LOWERING_FLOATS.set, is_float)
        with compiling():
            world, self.function = context.run(_lower, function, parameters)
        self.guards = list(world.captures.guards.values())
        self.type = ir.F32 if self.function.exit.params[0].type is ir.F32 else ir.U8
        functions = ir.reachable([self.function])
        ops = ir.reachable_ops([self.function])
        self.size = len(ops)
        self.cost = sum(ir.OPCODES[op.code].cost for op in ops)
        self.cost *= _ROUNDS_OF_A_LOOP if any(op.code == "loop" for op in ops) else 1
        exceptions = dict(world.failures.values())
        self.failures = {
            (op.attr, op.trace): exceptions[op.attr].name if op.attr in exceptions else "an error"
            for op in ops
            if op.code == "fail"
        }
        """The name of the exception, for each place that can raise one."""
        if recursion_heads(functions) or any(op.code in ("alloc", "get") for op in ops):
            raise CompileError(
                f"the instruction {self.name} is recursive, makes a list or an object, or uses one "
                "from outside.\nWork on numbers and tuples, and take tables as kvass.fl.Array."
            )


_formulas: dict[tuple[Callable[..., Any], Parameters, bool], Formula] = {}
_forgotten = 0


def formula(
    function: Callable[..., Any], parameters: Parameters, is_float: bool = False
) -> Formula:
    """`is_float` is the script's precision."""
    key = function, parameters, is_float
    return _formulas.get(key) or _formulas.setdefault(key, Formula(*key))


def forget_stale() -> int:
    """Drops the formulas whose globals have changed. Returns how often that has ever happened."""
    global _forgotten
    for key, each in list(_formulas.items()):
        if not all(guard.holds() for guard in each.guards):
            _formulas.pop(key, None)
            _forgotten += 1
    return _forgotten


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
