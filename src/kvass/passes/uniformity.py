"""Finds which values differ between lanes, and where lanes must wait for each other."""

from kvass.ir import Function, Label, Op, Value, reachable, walk
from kvass.passes.prune import flows

_DIVERGENCE = Label()
"""Stands in a list of enclosing labels for a branch that only some lanes take."""


def is_dead_end(body: list[Op]) -> bool:
    """Whether the only way out is to fail."""
    if body[-1].code == "jump":
        return False
    inside = {op.attr for op in walk(body) if op.code == "block"}
    return all(op.attr in inside for op in walk(body) if op.code == "jump")


class Uniformity:
    def __init__(self, entry: Function, *varying: Value) -> None:
        self.varying = set(varying)
        self.meetings: set[Label] = set()
        """Labels that lanes may reach at different times. Early ones wait there, masked off."""
        self.leaky: set[Label] = set()
        """Blocks and loops that some lanes may leave, for a meeting further out."""
        self.loop_exits: set[Op] = set()
        """Each `when` that ends by leaving a loop."""
        self.after_loops: set[Label] = set()
        """Where those go."""
        self._loops: set[Label] = set()
        self.functions = reachable([entry])[::-1]
        size = -1
        while size < (size := len(self.varying) + len(self.meetings) + len(self.leaky)):
            for function in self.functions:
                self._visit(function.body, [function.exit])

    def _visit(self, body: list[Op], enclosing: list[Label]) -> None:
        varying = self.varying
        for op in body:
            if op.code in ("jump", "repeat", "loop", "call"):
                varying.update(to for to, source in flows(op) if source in varying)  # type: ignore[misc]
            elif op.code in ("alloc", "serial") or not varying.isdisjoint(op.args):
                varying.update(op.results)
            if op.code == "jump":
                self._jump(op.attr, enclosing[enclosing.index(op.attr) + 1 :])
            elif op.code != "when" and op.body:
                if op.code == "loop":
                    self._loops.add(op.attr)
                self._visit(op.body, [*enclosing, op.attr])
            elif op.body and not is_dead_end(op.body):
                target = op.body[-1].attr
                if target in enclosing and self._loops.intersection(
                    enclosing[enclosing.index(target) :]
                ):
                    self.loop_exits.add(op)
                self._visit(
                    op.body, [*enclosing, _DIVERGENCE] if op.args[0] in varying else enclosing
                )

    def _jump(self, target: Label, crossed: list[Label]) -> None:
        if _DIVERGENCE in crossed or not self.meetings.isdisjoint(crossed):
            self.meetings.add(target)
            self.varying.update(target.params)
        if self._loops.intersection(crossed):
            self.after_loops.add(target)
        if target in self.meetings:
            self.leaky.update(crossed)
