"""The skeleton of a pass: copy a body through a builder, changing some operations on the way."""

from collections.abc import Iterable, Sequence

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
            if results:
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


class _Cloner(Rewriter):
    def __init__(self, copies: dict[Function, Function]) -> None:
        super().__init__()
        self.copies = copies

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.code == "call":
            return self.b.call(self.copies[op.attr], *self.new(op.args))
        return super().rewrite(op)


def clone(*entries: Function) -> list[Function]:
    """A copy of the entries and of all that they call, for a pass to change freely."""
    copies = {
        old: Function(
            old.name,
            [Value(param.type) for param in old.params],
            Label(param.type for param in old.exit.params),
            old.body,
            old.cold,
        )
        for old in reachable(entries)
    }
    for old, copy in copies.items():
        cloner = _Cloner(copies)
        cloner.bind(old.params, copy.params)
        cloner.labels[old.exit] = copy.exit
        cloner.run(copy)
    return [copies[entry] for entry in entries]
