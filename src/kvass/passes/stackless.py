"""Turns recursion into a loop with an explicit stack, for devices that have no call stack.

Each group of mutually recursive functions is cut into pieces at its recursive calls. One loop runs
whichever piece is next, so on a GPU the threads of a warp meet again after every piece. The stack
grows down from the end of the worker's arena.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

from kvass.ir import (
    I32,
    Builder,
    Constant,
    Field,
    Function,
    Label,
    Layout,
    Op,
    Rewriter,
    Type,
    Value,
    Variable,
    Worker,
    callees,
    constant,
    reachable,
    walk,
)
from kvass.passes.services import require_arena_room
from kvass.passes.summaries import callers_of, recursion_heads

_SLOT = Layout("stack", size=8)


def remove_recursion(entry: Function) -> None:
    while heads := recursion_heads(functions := reachable([entry])):
        head = next(function for function in functions if function in heads)
        group = callers_of([head], reachable([head]))
        outside = (function for function in functions if function not in group)
        called = dict.fromkeys(f for caller in outside for f in callees(caller) if f in group)
        bodies = {function: _Machine(group).build(function) for function in called}
        for function, body in bodies.items():
            function.body = body


@cache
def _slot(type: Type) -> Field:
    return Field(_SLOT, repr(type), type, offset=0, volatile=True)


@dataclass(eq=False)
class _Piece:
    number: int
    source: list[Op]
    params: Sequence[Value]
    function: Function
    body: list[Op] = field(default_factory=list)
    defines: set[Value] = field(default_factory=set)
    needs: set[Value] = field(default_factory=set)
    """Values of earlier pieces that this one or a later one reads."""
    leads_to: list["_Piece"] = field(default_factory=list)
    returned: Sequence[Value] = ()
    """After a call, where the callee left its results."""


class _Machine(Rewriter):
    def __init__(self, group: set[Function]) -> None:
        super().__init__()
        self.group = group
        self.state = Variable("state", I32)
        self.next = Label()
        self.variables: dict[Value, Variable] = {}
        self.pieces: list[_Piece] = []
        self.landings: dict[Label | Function, _Piece] = {}
        self.suspensions: list[tuple[list[Op], Op, _Piece]] = []
        """Where a call's frame is to be pushed: in this body, in place of this marker."""

    def build(self, function: Function) -> list[Op]:
        self.start_of(function)
        for piece in self.pieces:  # the list grows meanwhile
            self.piece, self.b, self.values = piece, Builder(), {}
            self.piece.defines.update(self.piece.params)
            self.body(self.piece.source)
            self.piece.body = self.b.body
        self.propagate_needs()
        self.drop_unread_assignments()
        for body, before, resumed in self.suspensions:
            self.save_frame(body, before, resumed)
        return self.assemble(function)

    def variable(self, value: Value) -> Variable:
        return self.variables.setdefault(value, Variable("kept", value.type))

    def add_piece(self, source: list[Op], params: Sequence[Value], function: Function) -> _Piece:
        self.pieces.append(_Piece(len(self.pieces), source, params, function))
        return self.pieces[-1]

    def start_of(self, function: Function) -> _Piece:
        if function not in self.landings:
            self.landings[function] = self.add_piece(function.body, function.params, function)
        return self.landings[function]

    def new(self, values: Iterable[Value]) -> list[Value]:
        return [self.fetch(value) for value in values]

    def fetch(self, value: Value) -> Value:
        if isinstance(value, Constant) or value in self.values:
            return self.values.get(value, value)
        self.piece.needs.add(value)
        return self.b.get(self.variable(value))

    def assign(self, targets: Sequence[Value], values: Sequence[Value]) -> None:
        for target, value in zip(targets, values, strict=True):
            self.b.set(self.variable(target), value)

    def go(self, state: Value) -> None:
        self.b.set(self.state, state)
        self.b.jump(self.next)

    def enter(self, piece: _Piece, args: Sequence[Value]) -> None:
        self.assign(piece.params, args)
        self.go(constant(I32, piece.number))

    def recurses(self, op: Op) -> bool:
        return any(inner.code == "call" and inner.attr in self.group for inner in walk([op]))

    def body(self, ops: list[Op]) -> None:
        for index, op in enumerate(ops):
            if op.code == "when" or not self.recurses(op):
                super().body([op])
                if not self.b.closed:
                    self.piece.defines.update(op.results)
                    self.assign(op.results, self.new(op.results))
                continue
            function = self.piece.function
            if op.code == "loop":
                self.landings[op.attr] = self.add_piece(op.body, op.attr.params, function)
                self.leave(op)
                return
            rest = self.add_piece(ops[index + 1 :], op.results, function)
            if op.code == "block":
                self.landings[op.attr] = rest
                self.body(op.body)
            else:
                self.suspend(op, rest)
            return

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.code in ("jump", "repeat") and op.attr in self.landings:
            self.leave(op)
        elif op.code == "jump" and op.attr is self.piece.function.exit:
            self.assign(op.attr.params, self.new(op.args))
            self.go(self.b.load(_slot(I32), self.b.get(Worker.arena_end)))
        else:
            return super().rewrite(op)
        return ()

    def leave(self, op: Op) -> None:
        self.piece.leads_to.append(self.landings[op.attr])
        self.enter(self.landings[op.attr], self.new(op.args))

    def suspend(self, call: Op, rest: _Piece) -> None:
        if self.b.closed:
            return
        args, marker = self.new(call.args), Op("fence")
        self.b.append(marker)
        self.suspensions.append((self.b.body, marker, rest))
        self.piece.leads_to.append(rest)
        self.enter(self.start_of(call.attr), args)
        rest.returned = call.attr.exit.params

    def propagate_needs(self) -> None:
        total = -1
        while total < (total := sum(len(piece.needs) for piece in self.pieces)):
            for piece in reversed(self.pieces):
                for later in piece.leads_to:
                    piece.needs |= later.needs.difference(later.params, piece.defines)

    def drop_unread_assignments(self) -> None:
        wanted = {value for piece in self.pieces for value in piece.needs}
        unread = {variable for value, variable in self.variables.items() if value not in wanted}
        unread -= {self.variable(value) for f in self.group for value in f.exit.params}
        for piece in self.pieces:
            for body in [piece.body, *(op.body for op in walk(piece.body) if op.body)]:
                body[:] = [op for op in body if op.code != "set" or op.attr not in unread]

    def save_frame(self, body: list[Op], marker: Op, resumed: _Piece) -> None:
        live = sorted(resumed.needs.difference(resumed.params), key=lambda value: value.age)
        saved = [self.variable(value) for value in live]
        b = Builder()
        self.push(b, resumed.number, saved)
        at = body.index(marker)
        body[at : at + 1] = b.body
        b = Builder()
        frame = b.get(Worker.arena_end)
        for index, variable in enumerate(saved, start=1):
            b.set(variable, b.load(_slot(variable.type), b.add(frame, 8 * index)))
        b.set(Worker.arena_end, b.add(frame, 8 * (len(saved) + 1)))
        for result, source in zip(resumed.params, resumed.returned, strict=True):
            b.set(self.variable(result), b.get(self.variable(source)))
        resumed.body[:0] = b.body

    def push(self, b: Builder, state: int, saved: list[Variable]) -> None:
        frame = b.sub(b.get(Worker.arena_end), 8 * (len(saved) + 1))
        require_arena_room(b, b.get(Worker.arena_top), frame)
        b.set(Worker.arena_end, frame)
        b.store(_slot(I32), frame, state)
        for index, variable in enumerate(saved, start=1):
            b.store(_slot(variable.type), b.add(frame, 8 * index), b.get(variable))

    def assemble(self, function: Function) -> list[Op]:
        b = self.b = Builder()
        self.push(b, len(self.pieces), [])  # no piece has this number, so it ends the loop
        self.assign(function.params, function.params)
        b.set(self.state, 0)
        with b.loop() as again:
            step = Op("block", (), self.next)
            with b.nested() as step.body:
                state = b.get(self.state)
                for piece in self.pieces:
                    with b.when(b.eq(state, piece.number)):
                        b.extend(piece.body)
                b.set(Worker.arena_end, b.add(b.get(Worker.arena_end), 8))
                b.jump(function.exit, *(b.get(self.variable(v)) for v in function.exit.params))
            b.append(step)
            b.repeat(again)
        return b.body
