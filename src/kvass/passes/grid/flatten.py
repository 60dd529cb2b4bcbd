"""Copies every callee into one function, and makes constants of the arguments that are known.

Barriers and address spaces can then be followed without summaries of calls.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from kvass.ir import Field, Function, Op, Rewriter, Value, constant
from kvass.ir.grid import Parameter
from kvass.passes.grid.faults import Unfit

_MOST_OPERATIONS = 500_000


def flatten(entry: Function, known: Mapping[Parameter, int]) -> Function:
    flattener = _Flattener(known)
    flat = Function(entry.name)
    flattener.labels[entry.exit] = flat.exit
    flattener.body(entry.body)
    flat.body = flattener.b.body
    return flat


class _Flattener(Rewriter):
    def __init__(self, known: Mapping[Parameter, int]) -> None:
        super().__init__()
        self.known = known
        self.open: list[Function] = []
        self.size = 0
        self.own_field = cache(_own_field)

    def rewrite(self, op: Op) -> Sequence[Value]:
        self.size += 1
        if op.code == "argument" and op.attr in self.known:
            return (constant(op.attr.type, self.known[op.attr]),)
        if op.code == "call":
            return self.call(op)
        if isinstance(op.attr, Field) and op.attr.external:
            types = [result.type for result in op.results]
            return self.b.emit(op.code, types, self.new(op.args), self.own_field(op.attr))
        return super().rewrite(op)

    def call(self, op: Op) -> Sequence[Value]:
        callee, outer = op.attr, self.caller
        if callee in self.open:
            problem = "a kernel cannot recurse, as this does or the library does for it"
            raise Unfit(problem, "Use a loop, or kvass.map.", self.b.trace)
        if self.size > _MOST_OPERATIONS:
            problem = "this kernel is too large once its calls are expanded"
            raise Unfit(problem, "Make repeated calls in a loop.", self.b.trace)
        self.bind(callee.params, self.new(op.args))
        self.open.append(callee)
        self.caller += op.trace
        results = self.block(callee.exit, callee.body)
        self.caller = outer
        self.open.pop()
        return results


def _own_field(field: Field) -> Field:
    """Other threads write the elements of arrays, so no pass may share two loads of one."""
    return replace(field, volatile=True)
