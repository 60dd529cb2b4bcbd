"""Refuses a barrier that only some threads of a group may reach."""

from kvass.ir import Function, Label, Op, walk
from kvass.ir.opcodes import ATOMICS
from kvass.passes.grid.faults import Unfit
from kvass.passes.uniformity import Uniformity

Meetings = dict[Op, Label]
"""For each operation that some threads may have jumped over: where all are together again."""


def has_barrier(op: Op) -> bool:
    return any(each.code == "barrier" for each in walk([op]))


def check_barriers(function: Function) -> Meetings:
    if not any(map(has_barrier, function.body)):
        return {}
    seeds = [op.results[0] for op in walk(function.body) if _differs_between_threads(op)]
    checker = _Checker(Uniformity(function, *seeds))
    checker.visit(function.body, [function.exit], None)
    return checker.meetings


def _differs_between_threads(op: Op) -> bool:
    is_private = op.code == "load" and op.attr.layout.space == "private"
    return is_private or op.code in ("thread_index", "opaque") or op.code in ATOMICS


class _Checker:
    def __init__(self, uniformity: Uniformity) -> None:
        self.varying = uniformity.varying
        self.meetings: Meetings = {}
        self.waiting: set[Label] = set()
        """Some threads may have gone ahead to these."""

    def visit(self, body: list[Op], enclosing: list[Label], branch: Op | None) -> None:
        """`branch` is an enclosing `when` that only some threads take."""
        for op in body:
            ahead = [label for label in enclosing if label in self.waiting]
            if ahead:
                self.meetings[op] = ahead[0]
            match op.code:
                case "barrier" if branch or ahead:
                    raise Unfit(
                        "only some threads of a group may reach this barrier, since the way to it "
                        "depends on the thread",
                        "Move it out of the branch or loop, and let no thread return before it.",
                        op.trace,
                    )
                case "jump" if branch or ahead:
                    self.waiting.add(op.attr)
                case "when":
                    self.visit(op.body, enclosing, op if op.args[0] in self.varying else branch)
                case "block":
                    self.visit(op.body, [*enclosing, op.attr], branch)
                    self.waiting.discard(op.attr)
                case "loop":
                    before = set(self.waiting)
                    self.visit(op.body, enclosing, branch)
                    if self.waiting != before:  # some threads miss the next round
                        self.visit(op.body, enclosing, branch)
