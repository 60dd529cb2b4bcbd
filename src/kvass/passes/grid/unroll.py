"""Unrolls short counted loops that still hold checks, which a constant counter may settle.

The driver's compiler unrolls too, but only after the checks have become votes, which it must keep.
"""

from collections.abc import Sequence

from kvass.ir import Constant, Effect, Function, Op, Rewriter, Value, number, walk

_MOST_ROUNDS = 16
_MOST_OPERATIONS = 4000


def unroll(function: Function) -> None:
    _Unroller().run(function)


class _Unroller(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self.budget = _MOST_OPERATIONS

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.code != "loop" or not self.is_worthwhile(op):
            return super().rewrite(op)
        carried = self.new(op.args)
        while not self.b.closed:
            self.bind(op.attr.params, carried)
            self.body(op.body[:-1])
            carried = self.new(op.body[-1].args)
        return ()

    def is_worthwhile(self, loop: Op) -> bool:
        codes = [op.code for op in walk(loop.body)]
        rounds = _count_rounds(loop, self.new(loop.args)) if "fail" in codes else None
        if rounds is None or rounds * len(codes) > self.budget:
            return False
        self.budget -= rounds * len(codes)
        return True


def _count_rounds(loop: Op, carried: Sequence[Value]) -> int | None:
    """Folds the loop's own arithmetic until its first test leaves it, if that is soon and sure."""
    test = next(op for op in loop.body if op.effect is Effect.CONTROL)
    if test.code != "when" or loop.body[-1].code != "repeat":
        return None
    arithmetic = [op for op in loop.body if op.effect <= Effect.GUARDED]
    for rounds in range(_MOST_ROUNDS + 1):
        folder = Rewriter()
        pairs = zip(loop.attr.params, carried, strict=True)
        folder.values = {param: value for param, value in pairs if isinstance(value, Constant)}
        folder.body(arithmetic)
        leaves = number(*folder.new(test.args))
        if leaves is not False:
            return rounds if leaves else None
        carried = folder.new(loop.body[-1].args)
    return None
