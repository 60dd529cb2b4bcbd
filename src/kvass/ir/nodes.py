"""The data structures of the IR: values in SSA form, inside structured control flow."""

import ctypes
import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from kvass.ir.opcodes import OPCODES, Effect
from kvass.ir.types import F32, INT, Type

_ages = itertools.count(1)


class Value:
    """The result of an operation, or a parameter if `op` is None."""

    __slots__ = ("age", "op", "type")

    def __init__(self, type: Type, op: "Op | None" = None) -> None:
        self.type = type
        self.op = op
        self.age = next(_ages)


class Constant(Value):
    """A number, the same in every lane. Make one with `constant`."""

    __slots__ = ("value",)

    def __init__(self, type: Type, value: Any) -> None:
        self.type, self.op, self.age, self.value = type, None, 0, value


@lru_cache(maxsize=1 << 16)
def _intern(type: Type, value: Any, negative_zero: bool) -> Constant:
    return Constant(type, value)


def constant(type: Type, value: Any) -> Constant:
    """`value`, wrapped or rounded to `type`."""
    if type.kind == "float":
        value = ctypes.c_float(value).value if type.scalar is F32 else float(value)
        return _intern(type, value, value == 0 and math.copysign(1, value) < 0)
    if type.kind == "bool":
        return _intern(type, bool(value), False)
    if type is not INT:
        low, high = type.bounds
        value = (int(value) - low) % (high - low + 1) + low
    return _intern(type, int(value), False)


class Location(NamedTuple):
    """A place in the user's source, as a traceback shows it."""

    file: str
    function: str
    line: int


Trace = tuple[Location, ...]
"""The inlined calls that lead to an operation, outermost first, and then its own place."""


class Label:
    """Where a jump lands. Its parameters receive the jump's operands."""

    __slots__ = ("age", "params")

    def __init__(self, types: Iterable[Type] = ()) -> None:
        self.age = next(_ages)
        self.params = [Value(type) for type in types]


class Op:
    """One operation. Three of them have a body, which always ends in a terminator.

    `block` runs its body; a `jump` to its label continues after it.
    `loop` runs its body with its label's parameters set to its operands; `repeat`, which can only
    be the last operation of that body, runs it again. The way out is a jump to an outer block.
    `when` runs its body if its operand is true, and otherwise goes on. Its attribute may say that
    this happens rarely.

    A value is visible from its definition to the end of the body that holds it.
    """

    __slots__ = ("args", "attr", "body", "code", "results", "trace")

    def __init__(
        self, code: str, args: Sequence[Value] = (), attr: Any = None, trace: Trace = ()
    ) -> None:
        self.code = code
        self.args = args
        self.attr = attr
        self.trace = trace
        self.results: Sequence[Value] = ()
        self.body: list[Op] = _NO_BODY

    @property
    def effect(self) -> Effect:
        if self.code == "extern" and self.attr.droppable:
            return Effect.FRESH
        effect = OPCODES[self.code].effect
        if effect is Effect.PURE and self.results[0].type is INT and self._may_overflow():
            return Effect.GUARDED
        return effect

    def _may_overflow(self) -> bool:
        if self.code == "convert":
            return self.args[0].type.kind == "float"
        return self.code not in ("select", "extract")


_NO_BODY: list[Op] = []


@dataclass(eq=False)
class Function:
    """It returns by jumping to `exit`."""

    name: str
    params: list[Value] = field(default_factory=list)
    exit: Label = field(default_factory=Label)
    body: list[Op] = field(default_factory=list)
    cold: bool = False
    """Rarely called, so never inlined."""


@dataclass(eq=False)
class Layout:
    """A kind of record. The `layout` pass places the fields that are still in use."""

    name: str
    size: int | None = None
    lasting: bool = False
    """Whether new records may outlive the item that made them."""


@dataclass(eq=False)
class Field:
    """A slot of a record. Accesses to different fields never alias."""

    layout: Layout
    name: str
    type: Type
    offset: int | None = None
    external: bool = False
    """Someone outside the program reads or writes it, so it has a fixed offset and stays."""
    volatile: bool = False
    """It may change between two loads, and may alias any other volatile field."""


@dataclass(eq=False)
class Variable:
    """A mutable scalar, local to one call of a function unless it is `per_worker`."""

    name: str
    type: Type
    per_worker: bool = False
    is_spilled: bool = False
    """It is seldom touched, and should not compete for registers."""


class Extern(NamedTuple):
    name: str
    droppable: bool = False


def walk(body: list[Op]) -> list[Op]:
    """Every operation of `body`, at any depth, in order."""
    found: list[Op] = []
    _gather(body, found)
    return found


def _gather(body: list[Op], found: list[Op]) -> None:
    for op in body:
        found.append(op)
        if op.body:
            _gather(op.body, found)


def callees(function: Function) -> list[Function]:
    """One entry for each call."""
    return [op.attr for op in walk(function.body) if op.code == "call"]


def reachable(entries: Iterable[Function]) -> list[Function]:
    """The entries and all that they call, callees first except around a cycle."""
    seen: set[Function] = set()
    order: list[Function] = []

    def visit(function: Function) -> None:
        if function not in seen:
            seen.add(function)
            for callee in callees(function):
                visit(callee)
            order.append(function)

    for entry in entries:
        visit(entry)
    return order


def reachable_ops(entries: Iterable[Function]) -> list[Op]:
    return [op for function in reachable(entries) for op in walk(function.body)]
