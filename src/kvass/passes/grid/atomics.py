"""Builds each atomic operation that a dialect lacks from a compare-and-exchange of its bits."""

from collections.abc import Container, Sequence
from dataclasses import replace

from kvass.ir import Function, Op, Rewriter, Type, Value, types
from kvass.ir.opcodes import ATOMICS


def expand_atomics(function: Function, native: Container[tuple[str, Type]]) -> None:
    _Expander(native).run(function)


class _Expander(Rewriter):
    def __init__(self, native: Container[tuple[str, Type]]) -> None:
        super().__init__()
        self.native = native

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.code not in ATOMICS or (op.code, op.attr.type) in self.native:
            return super().rewrite(op)
        b, type, (place, *operands) = self.b, op.attr.type, self.new(op.args)
        field = replace(op.attr, type=types.get("unsigned", type.bits, 1))

        def swap(expected: Value, new: Value) -> Value:
            args = place, b.bitcast(expected, field.type), b.bitcast(new, field.type)
            return b.emit("atomic_compare_exchange", (field.type,), args, field)[0]

        if op.code == "atomic_compare_exchange":
            return (b.bitcast(swap(*operands), type),)
        with b.block(type) as done, b.loop(b.load(field, place)) as again:
            (guess,) = again.params
            old = b.bitcast(guess, type)
            found = swap(guess, self.updated(op.code.removeprefix("atomic_"), old, *operands))
            b.jump_if(b.eq(found, guess), done, old)
            b.repeat(again, found)
        return done.params

    def updated(self, name: str, old: Value, operand: Value) -> Value:
        b = self.b
        if name in ("min", "max"):
            return b.select(
                b.lt(operand, old) if name == "min" else b.lt(old, operand), operand, old
            )
        return operand if name == "exchange" else b.compute(name, old.type, old, operand)
