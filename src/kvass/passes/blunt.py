"""Makes every failure the same, for code that only has to say that an item failed."""

from collections.abc import Sequence

from kvass.ir import Function, Op, Reason, reachable, walk
from kvass.passes.uniformity import is_dead_end


def blunt_failures(entries: Sequence[Function]) -> None:
    for function in reachable(entries):
        for op in walk(function.body):
            op.trace = ()
            if op.code == "when" and is_dead_end(op.body):
                op.body = [Op("fail", (), Reason.CANCELLED)]
