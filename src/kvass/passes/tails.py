"""Turns a function's calls of itself into a loop, where it only returns what they give."""

from collections.abc import Sequence

from kvass.ir import Function, Label, Op, Rewriter, Value, reachable


def loop_tail_calls(entry: Function) -> None:
    for function in reachable([entry]):
        if calls := set(_tail_calls(function, function.body, {function.exit})):
            looper = _Looper(calls)
            b, types = looper.b, [param.type for param in function.params]
            with b.loop(*function.params) as again:
                looper.bind(function.params, again.params)
                with b.block(*types) as looper.next_round:
                    looper.body(function.body)
                b.repeat(again, *looper.next_round.params)
            function.body = b.body


def _tail_calls(function: Function, body: list[Op], ways_out: set[Label]) -> list[Op]:
    """A jump to one of `ways_out` returns its operands, and does nothing else."""
    found, last = [], body[-1]
    for index, op in enumerate(body):
        is_returned = (
            index == len(body) - 2
            and last.code == "jump"
            and last.attr in ways_out
            and list(last.args) == list(op.results)
        )
        if op.code == "call" and op.attr is function and is_returned:
            found.append(op)
        elif op.body:
            is_way_out = op.code == "block" and is_returned
            found += _tail_calls(
                function, op.body, ways_out | {op.attr} if is_way_out else ways_out
            )
    return found


class _Looper(Rewriter):
    next_round: Label

    def __init__(self, calls: set[Op]) -> None:
        super().__init__()
        self.calls = calls

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op not in self.calls:
            return super().rewrite(op)
        self.b.jump(self.next_round, *self.new(op.args))
        return ()
