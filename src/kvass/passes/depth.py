"""Makes recursion fail at the launch's limit, by passing down how much depth is left."""

from collections.abc import Sequence

from kvass.ir import I64, Function, Launch, Op, Reason, Rewriter, Value, Worker, reachable
from kvass.passes.summaries import callers_of, recursion_heads


def limit_depth(entry: Function) -> None:
    functions = reachable([entry])
    heads = recursion_heads(functions)
    counted = callers_of(heads, functions)
    for function in counted:
        counter = _Counter(counted)
        b = counter.b
        if function is entry:
            counter.left = b.load(Launch.recursion_limit, b.get(Worker.launch))
        else:
            function.params.append(counter.left)
        if function in heads:
            counter.left = b.sub(counter.left, 1)
            b.fail_if(b.lt(counter.left, 0), Reason.RECURSION)
            b.emit("poll", (), ())
        counter.body(function.body)
        function.body = b.body


class _Counter(Rewriter):
    def __init__(self, counted: set[Function]) -> None:
        super().__init__()
        self.counted = counted
        self.left = Value(I64)

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.code == "call" and op.attr in self.counted:
            return self.b.call(op.attr, *self.new(op.args), self.left)
        return super().rewrite(op)
