"""Lowers `fail` to a return, which the threads of a group make together if a barrier lies ahead.

A thread that left alone would keep the others waiting. So it skips to the end of the stretch of
code between two barriers, where the group votes on whether to go on.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby

from kvass.ir import BOOL, I32, Function, Label, Op, Rewriter, Value, Variable, constant, walk
from kvass.passes.grid.barriers import Meetings, has_barrier


def fail_together(function: Function, meetings: Meetings) -> None:
    _Voting(function, meetings).run(function)


def _uses(ops: list[Op]) -> Counter[Value]:
    return Counter(arg for op in walk(ops) for arg in op.args)


def _can_fail(ops: list[Op]) -> bool:
    return any(op.code == "fail" for op in walk(ops))


def _zeros(values: Iterable[Value]) -> list[Value]:
    return [constant(value.type, 0) for value in values]


class _Voting(Rewriter):
    def __init__(self, function: Function, meetings: Meetings) -> None:
        super().__init__()
        self.exit, self.meetings, self.uses = function.exit, meetings, _uses(function.body)
        self.failed = Variable("failed", BOOL)
        self.on_failure = function.exit
        self.is_before_barrier = False
        self.has_stragglers = False
        """Whether a thread that has failed may get here, on its way to a vote."""
        self.detours: list[Label] = []
        """The labels outside the current stretch. A jump to one must wait for the vote."""

    def body(self, ops: list[Op]) -> None:
        if not any(map(has_barrier, ops)):
            super().body(ops)
            return
        outer = self.is_before_barrier
        groups = [(waits, list(group)) for waits, group in groupby(ops, has_barrier)]
        for index, (waits, group) in enumerate(groups):
            later = outer or any(each for each, _ in groups[index + 1 :])
            if not waits:
                self.stretch(group, later)
            for op in group if waits else ():
                self.stretch([], True, op)
                self.is_before_barrier = later or op is not group[-1] or op.code == "loop"
                super().body([op])
        self.is_before_barrier = outer

    def rewrite(self, op: Op) -> Sequence[Value]:
        b = self.b
        if op.code == "fail":
            self.fail()
        elif op.code == "jump" and op.attr in self.detours:
            way = self.detours.index(op.attr) + 1
            carried = [
                self.new(op.args) if label is op.attr else _zeros(label.params)
                for label in self.detours
            ]
            row = [constant(I32, way), *(value for values in carried for value in values)]
            b.jump(self.on_failure, *row, *_zeros(self.on_failure.params[len(row) :]))
        elif op.code == "barrier" and self.has_just_voted():
            pass
        else:
            return super().rewrite(op)
        return ()

    def has_just_voted(self) -> bool:
        return [op.code for op in self.b.body[-2:]] == ["vote", "when"]

    def fail(self) -> None:
        if self.on_failure is not self.exit:
            self.b.set(self.failed, True)
        self.b.jump(self.on_failure, *_zeros(self.on_failure.params))

    def run_unless_failed(self, ops: list[Op], on_failure: Label) -> None:
        self.on_failure = on_failure
        if self.has_stragglers:
            with self.b.when(self.b.get(self.failed)):
                self.fail()
        super().body(ops)

    def stretch(self, ops: list[Op], is_before_barrier: bool, next_op: Op | None = None) -> None:
        """Operations with no barrier among them."""
        can_fail = self.has_stragglers or _can_fail(ops)
        meeting = self.meetings.get(ops[0] if ops else next_op)  # type: ignore[arg-type]
        if not (can_fail and is_before_barrier):
            self.run_unless_failed(ops, self.exit)
        elif meeting:  # the group is apart, so the vote must wait
            self.run_unless_failed(ops, self.labels.get(meeting, meeting))
            self.has_stragglers = True
        else:
            first = 0 if self.has_stragglers else self.safe_prefix(ops)
            stop = len(ops) - bool(ops and ops[-1].code in ("jump", "repeat"))
            super().body(ops[:first])
            self.vote_after(ops[first:stop])
            super().body(ops[stop:])

    def safe_prefix(self, ops: list[Op]) -> int:
        """How many of them cannot fail, and leave the group together. A loop's test is one."""
        return next(
            index
            for index, op in enumerate(ops)
            if _can_fail([op]) or ops[index + 1] in self.meetings
        )

    def vote_after(self, ops: list[Op]) -> None:
        b, inner_uses = self.b, _uses(ops)
        inner = {op.attr for op in walk(ops) if op.code == "block"}
        targets = (op.attr for op in walk(ops) if op.code == "jump" and op.attr not in inner)
        detours = self.detours = list(dict.fromkeys(targets))
        carried = [param for label in detours for param in label.params]
        kept = [v for op in ops for v in op.results if self.uses[v] > inner_uses[v]]
        with b.block(I32, *(value.type for value in (*carried, *kept))) as ballot:
            self.run_unless_failed(ops, ballot)
            b.jump(ballot, constant(I32, 0), *_zeros(carried), *self.new(kept))
        self.detours, self.has_stragglers = [], False
        way, *results = ballot.params
        b.jump_if(b.emit("vote", (BOOL,), (b.get(self.failed),))[0], self.exit)
        for number, label in enumerate(detours, 1):
            count = len(label.params)
            b.jump_if(b.eq(way, number), self.labels.get(label, label), *results[:count])
            del results[:count]
        self.bind(kept, results)
        if ops and ops[-1].code in ("loop", "fail"):  # no thread gets here
            b.jump(self.exit)
