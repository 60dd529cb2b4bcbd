"""Facts about whole functions, through their calls."""

from collections import defaultdict
from collections.abc import Iterable

from kvass.ir import Field, Function, Op, callees, walk
from kvass.ir.opcodes import STORES
from kvass.passes.prune import closure


def callers_of(targets: Iterable[Function], functions: list[Function]) -> set[Function]:
    """The targets, and every function that can lead to one."""
    callers = defaultdict(list)
    for function in functions:
        for callee in callees(function):
            callers[callee].append(function)
    return closure(targets, callers)


def recursion_heads(callees_first: list[Function]) -> set[Function]:
    """Some functions such that every cycle of calls passes through one of them."""
    position = {function: index for index, function in enumerate(callees_first)}
    return {
        callee
        for function in callees_first
        for callee in callees(function)
        if position[callee] >= position[function]
    }


class Writes:
    """The fields that each function may store to."""

    def __init__(self, callees_first: list[Function]) -> None:
        self.of: dict[Function, set[Field]] = {function: set() for function in callees_first}
        pending = callees_first
        cyclic = callers_of(recursion_heads(callees_first), callees_first)
        while pending:
            before = sum(len(self.of[function]) for function in cyclic)
            for function in pending:
                self.of[function] = self.within(function.body)
            grew = sum(len(self.of[function]) for function in cyclic) > before
            pending = [function for function in pending if grew and function in cyclic]

    def within(self, body: list[Op]) -> set[Field]:
        fields = set()
        for op in walk(body):
            if op.code in STORES:
                fields.add(op.attr)
            elif op.code == "call":
                fields |= self.of[op.attr]
        return fields
