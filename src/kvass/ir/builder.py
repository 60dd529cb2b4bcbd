"""Makes IR, folding constants and sharing repeated work as it goes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from kvass.ir.folding import fold, number, operands
from kvass.ir.nodes import (
    Constant,
    Field,
    Function,
    Label,
    Layout,
    Op,
    Trace,
    Value,
    Variable,
    constant,
)
from kvass.ir.opcodes import COMMUTATIVE, COMPARISONS, TERMINATORS
from kvass.ir.types import BOOL, I64, REF, Type

Operand = Value | int | float
"""A Python number takes the type of the value beside it."""


def _binary(code: str) -> Callable[["Builder", Operand, Operand], Value]:
    def build(b: "Builder", x: Operand, y: Operand) -> Value:
        x, y = _alike(x, y)
        return b.compute(code, BOOL.vector(x.type.lanes) if code in COMPARISONS else x.type, x, y)

    return build


def _typed(operand: Operand, type: Type) -> Value:
    return operand if isinstance(operand, Value) else constant(type, operand)


def _alike(x: Operand, y: Operand) -> tuple[Value, Value]:
    type = x.type if isinstance(x, Value) else y.type if isinstance(y, Value) else I64
    return _typed(x, type), _typed(y, type)


class Builder:
    """Appends to `body`. After a terminator it is `closed`, and drops whatever it is given."""

    def __init__(self) -> None:
        self.body: list[Op] = []
        self.closed = False
        self.trace: Trace = ()
        self.jumps: list[Op] = []
        self.known: dict[Any, Value] = {}
        """What is known at this point: the results of operations, and the values of values."""

    add, sub, mul, divide = map(_binary, ("add", "sub", "mul", "divide"))
    and_, or_, xor, shl, shr = map(_binary, ("and", "or", "xor", "shl", "shr"))
    eq, ne, lt, le = map(_binary, ("eq", "ne", "lt", "le"))

    def append(self, op: Op) -> None:
        if not self.closed:
            self.body.append(op)
            self.closed = op.code in TERMINATORS

    def emit(
        self, code: str, types: Iterable[Type], args: Sequence[Value], attr: Any = None
    ) -> Sequence[Value]:
        """Append an operation as it is."""
        op = Op(code, args, attr, self.trace)
        if types:
            op.results = [Value(type, op) for type in types]
        self.append(op)
        return op.results

    def compute(self, code: str, type: Type, *args: Value, attr: Any = None) -> Value:
        """The result of an operation that has no effects."""
        if code in COMMUTATIVE and args[0].age < args[1].age:
            args = args[::-1]
        key = (code, type, attr, args)
        result = self.known.get(key) or fold(self, code, type, args)
        if result is None:
            op = Op(code, args, attr, self.trace)
            result = self.known[key] = Value(type, op)
            op.results = (result,)
            self.append(op)
            return result
        return self.known.get(result, result)

    def unary(self, code: str, x: Value) -> Value:
        return self.compute(code, x.type, x)

    def not_(self, x: Value) -> Value:
        return self.xor(x, -1)

    def all_of(self, tests: Iterable[Value]) -> Value:
        result: Value = constant(BOOL, True)
        for test in tests:
            result = self.and_(result, test)
        return result

    def any_of(self, tests: Iterable[Value]) -> Value:
        result: Value = constant(BOOL, False)
        for test in tests:
            result = self.or_(result, test)
        return result

    def select(self, test: Value, x: Operand, y: Operand) -> Value:
        x, y = _alike(x, y)
        return self.compute("select", x.type, test, x, y)

    def convert(self, x: Value, type: Type) -> Value:
        return self.compute("convert", type, x)

    def bitcast(self, x: Value, type: Type) -> Value:
        return self.compute("bitcast", type, x)

    # Memory

    def load(self, field: Field, record: Value) -> Value:
        return self.emit("load", (field.type,), (record,), field)[0]

    def store(self, field: Field, record: Value, value: Operand) -> None:
        self.emit("store", (), (record, _typed(value, field.type)), field)

    def sizeof(self, layout: Layout) -> Value:
        if layout.size is not None:
            return constant(I64, layout.size)
        return self.compute("sizeof", I64, attr=layout)

    def element(self, layout: Layout, first: Value, index: Value) -> Value:
        """The place of a record in a run of them."""
        return self.add(first, self.mul(self.convert(index, I64), self.sizeof(layout)))

    def alloc(self, layout: Layout, count: Operand = 1) -> Value:
        return self.emit("alloc", (REF,), (_typed(count, I64),), layout)[0]

    def get(self, variable: Variable) -> Value:
        return self.emit("get", (variable.type,), (), variable)[0]

    def set(self, variable: Variable, value: Operand) -> None:
        self.emit("set", (), (_typed(value, variable.type),), variable)

    # Control

    def call(self, function: Function, *args: Value) -> Sequence[Value]:
        return self.emit("call", [param.type for param in function.exit.params], args, function)

    def jump(self, label: Label, *args: Value) -> None:
        if not self.closed:
            self.jumps.append(Op("jump", args, label))
            self.append(self.jumps[-1])

    def repeat(self, label: Label, *args: Value) -> None:
        self.append(Op("repeat", args, label))

    def fail(self, reason: int) -> None:
        self.append(Op("fail", (), int(reason), self.trace))

    def fail_if(self, test: Value, reason: int) -> None:
        self._leave_if(test, "rarely", Op("fail", (), int(reason), self.trace))

    def jump_if(self, test: Value, label: Label, *args: Value) -> None:
        if self._leave_if(test, None, jump := Op("jump", args, label)):
            self.jumps.append(jump)

    def _leave_if(self, test: Value, rarity: str | None, terminator: Op) -> bool:
        """Returns whether the terminator has been placed."""
        test = self.known.get(test, test)
        if self.closed or number(test) is False:
            return False
        if number(test):
            self.append(terminator)
        else:
            self._append_nest("when", (test,), rarity, [terminator])
            self.learn(test, False)
        return True

    def learn(self, test: Value, truth: bool) -> None:
        """Note the value that `test` has from here to the end of the body."""
        if isinstance(test, Constant) or test in self.known:
            return
        self.known[test] = constant(BOOL, truth)
        if (inner := operands(test, "xor")) and number(inner[1]):
            self.learn(inner[0], not truth)
        for part in operands(test, "and" if truth else "or"):
            self.learn(part, truth)

    def forget_since(self, size: int) -> None:
        while len(self.known) > size:
            self.known.popitem()

    @contextmanager
    def nested(self) -> Iterator[list[Op]]:
        """Build a separate body, which the caller then places."""
        outer, closed, size = self.body, self.closed, len(self.known)
        self.body = []
        try:
            yield self.body
        finally:
            self.body, self.closed = outer, closed
            self.forget_since(size)

    @contextmanager
    def when(self, test: Value, *, rare: bool = False) -> Iterator[None]:
        """The body runs if `test` holds, and must end in a terminator."""
        test = self.known.get(test, test)
        if number(test):
            yield
            return
        outer, closed, size = self.body, self.closed, len(self.known)
        body = self.body = []
        self.closed |= isinstance(test, Constant)
        self.learn(test, True)
        try:
            yield
        finally:
            self.body, self.closed = outer, closed
            self.forget_since(size)
        if body:
            self._append_nest("when", (test,), "rarely" if rare else None, body)
            self.learn(test, False)

    @contextmanager
    def if_(self, test: Value) -> Iterator[None]:
        """The body runs if `test` holds, and then control goes on."""
        with self.block() as done:
            self.jump_if(self.not_(test), done)
            yield
            self.jump(done)

    @contextmanager
    def block(self, *types: Type) -> Iterator[Label]:
        """Afterwards the label's `params` are the block's results."""
        label, first_jump = Label(types), len(self.jumps)
        outer, closed, size = self.body, self.closed, len(self.known)
        body = self.body = []
        try:
            yield label
        finally:
            self.body, self.closed = outer, closed
        jumps = [jump for jump in self.jumps[first_jump:] if jump.attr is label]
        if not jumps:
            self.extend(body)
        elif len(jumps) == 1 and body[-1] is jumps[0]:
            self.extend(body[:-1])
            label.params = list(jumps[0].args)
        else:
            self.forget_since(size)
            self._append_nest("block", (), label, body).results = label.params

    @contextmanager
    def loop(self, *initial: Value) -> Iterator[Label]:
        """The body ends in `repeat`; the label's `params` are the values that it carries."""
        label = Label(value.type for value in initial)
        with self.nested() as body:
            yield label
        if body:
            self._append_nest("loop", initial, label, body)

    @contextmanager
    def count(self, stop: Value, start: Operand = 0) -> Iterator[Value]:
        """Run the body for each index from `start` up to `stop`."""
        with self.block() as done, self.loop(_typed(start, stop.type)) as again:
            (index,) = again.params
            self.jump_if(self.le(stop, index), done)
            yield index
            self.repeat(again, self.add(index, 1))

    def extend(self, ops: Iterable[Op]) -> None:
        for op in ops:
            self.append(op)

    def _append_nest(self, code: str, args: Sequence[Value], attr: Any, body: list[Op]) -> Op:
        op = Op(code, args, attr)
        op.body = body
        self.append(op)
        return op


def define(name: str, params: Iterable[Type], results: Iterable[Type]) -> tuple[Function, Builder]:
    """A new function, and a builder for its body."""
    b = Builder()
    return Function(name, [Value(type) for type in params], Label(results), b.body), b
