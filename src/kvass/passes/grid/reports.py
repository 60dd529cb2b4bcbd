"""Makes the first thread that fails tell the host why, and lets waiting threads hear of it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from kvass.ir import (
    I32,
    I64,
    U32,
    Function,
    Layout,
    Op,
    Reason,
    Rewriter,
    Trace,
    Value,
    constant,
    walk,
)
from kvass.ir.grid import Parameter
from kvass.ir.opcodes import ATOMICS
from kvass.ir.runtime import WORD, fixed_field

CLAIM = Parameter("claim", is_buffer=True)
"""Holds zero until a thread fails."""
REPORT = Parameter("report", is_buffer=True)
"""Words: one more than the site's number, the thread's place in the grid, and the site's note."""
NOTE_AT, LONGEST_NOTE = 7, 25

_CLAIMED = fixed_field(Layout("claim"), "claimed", I32, volatile=True)


class Site(NamedTuple):
    reason: int
    trace: Trace
    note: Any
    """The attribute of its `note`, if it has one."""


def report_failures(function: Function) -> list[Site]:
    reporter = _Reporter({arg for op in walk(function.body) for arg in op.args})
    reporter.run(function)
    return reporter.sites


class _Reporter(Rewriter):
    def __init__(self, used: set[Value]) -> None:
        super().__init__()
        self.used = used
        self.sites: list[Site] = []
        self.note: Op | None = None
        self.may_wait = False
        """Whether the innermost loop may be waiting for another thread, which may have failed."""

    def buffer(self, parameter: Parameter) -> Value:
        return self.b.compute("argument", I64, attr=parameter)

    def rewrite(self, op: Op) -> Sequence[Value]:
        b = self.b
        match op.code:
            case "note":
                self.note = op
            case "fail":
                self.report(op.attr)
                b.fail(op.attr)
            case "poll" if self.may_wait:
                b.fail_if(b.ne(b.load(_CLAIMED, self.buffer(CLAIM)), 0), Reason.CANCELLED)
            case "poll":
                pass
            case "loop":
                outer, self.may_wait = self.may_wait, any(map(self.listens, walk(op.body)))
                super().rewrite(op)
                self.may_wait = outer
            case _:
                return super().rewrite(op)
        return ()

    def listens(self, op: Op) -> bool:
        return op.code == "device_fence" or (op.code in ATOMICS and op.results[0] in self.used)

    def report(self, reason: int) -> None:
        b, note, self.note = self.b, self.note, None
        self.sites.append(Site(reason, b.trace, note and note.attr))
        one = constant(I32, 1)
        (earlier,) = b.emit("atomic_exchange", (I32,), (self.buffer(CLAIM), one), _CLAIMED)
        with b.if_(b.eq(earlier, 0)):
            words: list[Value] = [constant(I64, len(self.sites))]
            for code in ("group_index", "thread_index"):
                words += [b.convert(b.compute(code, U32, attr=axis), I64) for axis in range(3)]
            for index, word in enumerate([*words, *self.new(note.args if note else ())]):
                b.store(WORD, b.add(self.buffer(REPORT), 8 * index), word)
