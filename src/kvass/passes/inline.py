"""Copies callees into their callers, from the leaves of the call graph up."""

from collections import Counter
from collections.abc import Sequence

from kvass.ir import Function, Op, Value, callees, operands, reachable, walk
from kvass.passes.simplify import Simplifier
from kvass.passes.summaries import Writes, recursion_heads

_SMALL = 70
_WORTH_AN_ALLOCATION = 600
"""A larger callee is inlined if that may let a new record dissolve into registers."""
_LARGEST_CALLER = 4000
"""Keeps the time of later passes, and LLVM's, in proportion to the program."""
_MOST_COPIES = 8
"""Along a chain of calls, each inlining copies all that is below it once more."""


def inline(entries: Sequence[Function]) -> None:
    functions = reachable(entries)
    writes, heads = Writes(functions), recursion_heads(functions)
    calls = Counter(callee for function in functions for callee in callees(function))
    sizes: dict[Function, int] = {}
    work: dict[Function, int] = {}
    for function in functions:
        inliner = _Inliner(writes, sizes, calls)
        inliner.run(function)
        size = sum(1 for _ in walk(function.body))
        work[function] = sum(sizes[each] + work[each] for each in inliner.inlined)
        is_overworked = size > _WORTH_AN_ALLOCATION // 2 and work[function] > _MOST_COPIES * size
        if function not in heads and not function.cold and not is_overworked:
            sizes[function] = size


def _returns_new_record(function: Function) -> bool:
    exits = (op for op in walk(function.body) if op.attr is function.exit)
    return any(operands(result, "alloc") for op in exits for result in op.args)


class _Inliner(Simplifier):
    def __init__(self, writes: Writes, sizes: dict[Function, int], calls: Counter[Function]):
        super().__init__(writes)
        self.sizes, self.calls = sizes, calls
        self.growth = 0
        self.inlined: list[Function] = []
        self.is_copying = False

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.code != "call" or not self.is_worthwhile(op):
            return super().rewrite(op)
        callee = op.attr
        self.growth += self.sizes[callee]
        self.inlined.append(callee)
        self.bind(callee.params, self.new(op.args))
        outer = self.caller, self.is_copying
        self.caller, self.is_copying = self.caller + op.trace, True
        results = self.block(callee.exit, callee.body)
        self.caller, self.is_copying = outer
        return results

    def is_worthwhile(self, call: Op) -> bool:
        size = self.sizes.get(call.attr)
        if size is None:
            return False
        if size <= _SMALL:
            return True
        if self.growth + size > _LARGEST_CALLER:
            return False
        if self.calls[call.attr] == 1 and not self.is_copying:
            return True
        passes_record = any(operands(arg, "alloc") for arg in self.new(call.args))
        return size <= _WORTH_AN_ALLOCATION and (passes_record or _returns_new_record(call.attr))
