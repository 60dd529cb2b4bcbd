"""Gives an offset to each field that is still in use, and a size to each kind of record."""

from collections import defaultdict
from collections.abc import Sequence

from kvass.ir import I64, Field, Function, Layout, Op, Value, constant, reachable, walk
from kvass.passes.simplify import Simplifier
from kvass.passes.summaries import Writes


def lay_out(entries: Sequence[Function]) -> None:
    functions = reachable(entries)
    fields: dict[Layout, dict[Field, None]] = defaultdict(dict)
    for function in functions:
        for op in walk(function.body):
            if isinstance(op.attr, Field):
                fields[op.attr.layout][op.attr] = None
            elif isinstance(op.attr, Layout):
                fields.setdefault(op.attr, {})
    for layout, members in fields.items():
        if layout.size is None:
            _place(layout, sorted(members, key=lambda field: -field.type.size))
    writes = Writes(functions)
    for function in functions:
        _Sizer(writes).run(function)


def _place(layout: Layout, largest_first: list[Field]) -> None:
    offset = 0
    for field in largest_first:
        field.offset = offset
        offset += field.type.size
    alignment = largest_first[0].type.size if largest_first else 1
    layout.size = max(offset + -offset % alignment, 1)


class _Sizer(Simplifier):
    def rewrite(self, op: Op) -> Sequence[Value]:
        return (constant(I64, op.attr.size),) if op.code == "sizeof" else super().rewrite(op)
