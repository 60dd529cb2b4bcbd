"""The skeleton of a pass: copy a body through a builder, changing some operations on the way."""

from collections.abc import Iterable, Sequence
from typing import Any

from kvass.ir.builder import Builder
from kvass.ir.nodes import Function, Label, Op, Trace, Value, reachable
from kvass.ir.opcodes import OPCODES, Effect

_COMPUTED = frozenset(code for code, opcode in OPCODES.items() if opcode.effect <= Effect.GUARDED)


class Rewriter:
    """Subclasses override `rewrite` for the operations that they care about."""

    def __init__(self) -> None:
        self.b = Builder()
        self.values: dict[Value, Value] = {}
        self.labels: dict[Label, Label] = {}
        self.caller: Trace = ()

    def run(self, function: Function) -> None:
        """Replace the body of `function` with its rewritten copy."""
        self.b = Builder()
        self.body(function.body)
        function.body = self.b.body

    def body(self, ops: list[Op]) -> None:
        b = self.b
        for op in ops:
            if b.closed:
                break
            b.trace = self.caller + op.trace
            results = self.rewrite(op)
            if len(results) == 1:  # nearly always
                self.values[op.results[0]] = results[0]
            elif results:
                self.bind(op.results, results)

    def bind(self, old: Sequence[Value], new: Sequence[Value]) -> None:
        self.values.update(zip(old, new, strict=True))

    def new(self, values: Iterable[Value]) -> list[Value]:
        """What old values have become."""
        mapping, known = self.values, self.b.known
        return [known.get(new := mapping.get(value, value), new) for value in values]

    def rewrite(self, op: Op) -> Sequence[Value]:
        """Emit the replacement for `op`, and return what stands for its results."""
        b, code, args = self.b, op.code, self.new(op.args)
        if code in _COMPUTED:
            return (b.compute(code, op.results[0].type, *args, attr=op.attr),)
        match code:
            case "when":
                with b.when(args[0], rare=bool(op.attr) or op.body[-1].code == "fail"):
                    self.body(op.body)
            case "block":
                return self.block(op.attr, op.body)
            case "loop":
                with b.loop(*args) as label:
                    self.labels[op.attr] = label
                    self.bind(op.attr.params, label.params)
                    self.body(op.body)
            case "jump":
                b.jump(self.labels.get(op.attr, op.attr), *args)
            case "repeat":
                b.repeat(self.labels[op.attr], *args)
            case _:
                return b.emit(code, [result.type for result in op.results], args, op.attr)
        return ()

    def block(self, old: Label, body: list[Op]) -> Sequence[Value]:
        with self.b.block(*(param.type for param in old.params)) as label:
            self.labels[old] = label
            self.body(body)
        return label.params


def clone(*entries: Function) -> list[Function]:
    """A copy of the entries and of all that they call, for a pass to change freely."""
    functions = reachable(entries)
    copies: dict[Any, Any] = {}
    for old in functions:
        exit = copies[old.exit] = Label(param.type for param in old.exit.params)
        copies[old] = Function(
            old.name, _copy_values(old.params, None, copies), exit, cold=old.cold
        )
    for old in functions:
        copies[old].body = _copy_body(old.body, copies)
    return [copies[entry] for entry in entries]


def _copy_values(values: Sequence[Value], op: Op | None, copies: dict[Any, Any]) -> list[Value]:
    made = [Value(value.type, op) for value in values]
    copies.update(zip(values, made, strict=True))
    return made


def _copy_body(body: list[Op], copies: dict[Any, Any]) -> list[Op]:
    """Several times quicker than a Rewriter, since it folds nothing."""
    copied = []
    for old in body:
        op = Op(old.code, [copies.get(arg, arg) for arg in old.args], old.attr, old.trace)
        if old.code in ("block", "loop"):
            op.attr = copies[old.attr] = Label()
            op.attr.params = _copy_values(old.attr.params, None, copies)
            op.results = op.attr.params if old.code == "block" else ()
        elif old.results:
            op.results = _copy_values(old.results, op, copies)
        if old.code in ("jump", "repeat", "call"):
            op.attr = copies[old.attr]
        elif old.body:
            op.body = _copy_body(old.body, copies)
        copied.append(op)
    return copied
