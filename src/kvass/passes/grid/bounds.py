"""Decides the comparisons of machine words that the ranges of the INTs behind them settle.

An index is checked as a word. Once extents are constants, this removes most of those checks.
"""

from collections.abc import Sequence

from kvass.ir import BOOL, INT, Constant, Function, Op, Rewriter, Value, constant
from kvass.passes.intervals import Interval
from kvass.passes.ranges import Ranges


def decide_comparisons(function: Function, *, wide: bool) -> None:
    _Decider(Ranges([function], wide)).run(function)


class _Decider(Rewriter):
    def __init__(self, ranges: Ranges) -> None:
        super().__init__()
        self.ranges = ranges

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.code == "le" and op.args[0].type.is_machine_integer:
            if (outcome := self.outcome(op)) is not None:
                return (constant(BOOL, outcome),)
        return super().rewrite(op)

    def outcome(self, op: Op | None) -> bool | None:
        if op is None or op.code not in ("lt", "le") or op.args[0].type.kind == "float":
            return None
        is_exact = op.args[0].type is INT
        both = self.ranges.at_use.get(op) if is_exact else [self.bounds(arg) for arg in op.args]
        if both is None:
            return None
        (left, right), strict = both, int(op.code == "lt")
        if left.high + strict <= right.low:
            return True
        return False if left.low + strict > right.high else None

    def bounds(self, word: Value) -> Interval:
        whole, op = Interval(*word.type.bounds), word.op
        if isinstance(word, Constant):
            return Interval(word.value, word.value)
        if op and op.code == "select" and (outcome := self.outcome(op.args[0].op)) is not None:
            return self.bounds(op.args[1 if outcome else 2])
        if op and op.code == "convert" and op.args[0].type.kind != "float":
            is_exact = op.args[0].type is INT
            (source,) = self.ranges.at_use.get(op, [whole]) if is_exact else [self.bounds(*op.args)]
            return source if source.within(whole) else whole
        return whole
