"""Lets a function run on a copy of the heap at another address, and on a later run of items.

The places in the heap and in registers stay those of the original, so the copy can be merged back.
"""

from collections.abc import Sequence

from kvass.ir import (
    I64,
    REF,
    Function,
    Launch,
    Op,
    Rewriter,
    Value,
    Worker,
    clone,
    define,
    reachable,
)
from kvass.ir.opcodes import LOADS, STORES


def relocate(item: Function) -> Function:
    (item,) = clone(item)
    for function in reachable([item]):
        _Shifter().run(function)
    entry, b = define(item.name, (REF, I64), ())
    arguments, index = entry.params
    offset = b.load(Launch.item_offset, b.get(Worker.launch))
    copier = Rewriter()
    copier.b, copier.labels[item.exit] = b, entry.exit
    copier.bind(item.params, [arguments, b.add(index, offset)])
    copier.body(item.body)
    return entry


class _Shifter(Rewriter):
    def rewrite(self, op: Op) -> Sequence[Value]:
        b = self.b
        is_access = (op.code in LOADS or op.code in STORES) and op.attr.layout is not Launch.layout
        if not is_access and op.code != "alloc":
            return super().rewrite(op)
        shift = b.load(Launch.shift, b.get(Worker.launch))
        if op.code == "alloc":
            return (b.sub(super().rewrite(op)[0], shift),)
        record, *rest = self.new(op.args)
        types = [result.type for result in op.results]
        return b.emit(op.code, types, [b.add(record, shift), *rest], op.attr)
