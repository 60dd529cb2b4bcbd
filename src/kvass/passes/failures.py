"""Lowers `fail` to returns. Each function on the way out adds its site to the launch's trace."""

from collections.abc import Sequence

from kvass.ir import (
    BOOL,
    I32,
    I64,
    Builder,
    Function,
    Label,
    Launch,
    Op,
    Rewriter,
    Trace,
    Value,
    Worker,
    constant,
    define,
    reachable,
    walk,
)
from kvass.ir.runtime import TRACE_LENGTH, WORD, Site
from kvass.ir.types import REF, U32
from kvass.passes.summaries import callers_of


def lower_failures(entries: Sequence[Function]) -> list[Site]:
    """Returns the sites that the numbers in a launch's trace stand for."""
    functions = reachable(entries)
    failing = [f for f in functions if any(op.code == "fail" for op in walk(f.body))]
    fallible = callers_of(failing, functions)
    for function in fallible.difference(entries):
        function.exit.params.append(Value(BOOL))
    sites: dict[Site, int] = {}
    report = _define_report()
    for function in functions:
        if function in fallible:
            flag = [] if function in entries else [BOOL]
            lowering = _Lowering(function, fallible, sites, [constant(t, False) for t in flag])
            b = lowering.b
            with b.block(I32) as lowering.failed:
                lowering.body(function.body)
            b.call(report, b.get(Worker.launch), b.get(Worker.item), *lowering.failed.params)
            results = function.exit.params
            b.jump(
                function.exit, *(constant(result.type, result is results[-1]) for result in results)
            )
            function.body = b.body
    return list(sites)


class _Lowering(Rewriter):
    failed: Label

    def __init__(
        self, function: Function, fallible: set[Function], sites: dict[Site, int], ok: list[Value]
    ) -> None:
        super().__init__()
        self.exit, self.fallible, self.sites, self.ok = function.exit, fallible, sites, ok

    def site(self, reason: int | None, trace: Trace) -> Value:
        return constant(I32, self.sites.setdefault(Site(reason, trace), len(self.sites)))

    def rewrite(self, op: Op) -> Sequence[Value]:
        b = self.b
        if op.code == "fail":
            b.jump(self.failed, self.site(op.attr, op.trace))
        elif op.code == "jump" and op.attr is self.exit:
            b.jump(self.exit, *self.new(op.args), *self.ok)
        elif op.code == "call" and op.attr in self.fallible:
            *results, failed = b.call(op.attr, *self.new(op.args))
            b.jump_if(failed, self.failed, self.site(None, op.trace))
            return results
        else:
            return super().rewrite(op)
        return ()


def trace_place(b: Builder, launch: Value, position: Value) -> Value:
    return b.element(WORD.layout, b.add(launch, b.sizeof(Launch.layout)), position)


def _define_report() -> Function:
    """Workers race to write the trace, so the host only reads it after running one item alone."""
    function, b = define("report", (REF, I32, I32), ())
    function.cold = True
    launch, item, site = function.params
    b.emit("atomic_min", (I32,), (launch, item), Launch.lowest_failure)
    length = b.load(Launch.trace_length, launch)
    with b.if_(b.lt(b.convert(length, U32), TRACE_LENGTH)):
        b.store(WORD, trace_place(b, launch, length), b.convert(site, I64))
        b.store(Launch.trace_length, launch, b.add(length, 1))
    b.jump(function.exit)
    return function
