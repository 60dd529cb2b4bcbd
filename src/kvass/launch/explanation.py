"""`kvass.explain`."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from kvass import backends, ir
from kvass.errors import Error
from kvass.interpreter import compiling
from kvass.launch import request
from kvass.launch.attempts import PlainCall
from kvass.launch.blocks import DeviceName
from kvass.launch.program import Entry, Program
from kvass.launch.tracebacks import hide_own_frames

_BUILT_IN_CHECKS: dict[int, str] = {ir.Reason.OVERFLOW: "integer overflow"}


@dataclass(frozen=True, repr=False)
class Explanation:
    """What the compiler makes of a call. Printing it gives a report."""

    device: str
    item_types: list[str]
    result_type: str
    functions: list[str]
    """Each of the user's functions, once for each set of argument types."""
    strategy: str
    """Whether lanes are used, and why."""
    checks: list[str]
    """The lines that can still fail, and how."""
    ir: str
    code: str
    """LLVM assembly or OpenCL C."""

    def __repr__(self) -> str:
        sections = {"Functions": self.functions, "Checks left": self.checks or ["none"]}
        lines = [
            f"({', '.join(self.item_types)}) -> {self.result_type}, on {self.device}",
            self.strategy,
        ]
        for title, entries in sections.items():
            lines += ["", f"{title}:", *(f"  {entry}" for entry in entries)]
        size = len(self.code.splitlines())
        return "\n".join(
            [*lines, "", f"The generated code ({size} lines) is in .code, and the IR in .ir."]
        )


def explain(
    fn: Callable[..., Any], *iterables: Iterable[Any], out: Any = None, device: DeviceName = None
) -> Explanation:
    """Compile `kvass.map(fn, *iterables)` and describe the outcome. No item is run."""
    prepared, target = request.prepare(fn, iterables, out), backends.resolve(device)
    if prepared.count == 0:
        raise Error("types come from the items, so explain needs at least one")
    try:
        program = _Compilation(target, prepared).call(prepared)
    except Exception as error:
        hide_own_frames(error)
        raise
    (entry,) = program.entries
    with compiling():
        code = entry.kernel.source()
    return Explanation(
        target.info.name,
        entry.types.items,
        entry.types.result,
        entry.types.functions,
        entry.kernel.strategy(),
        _checks(program, entry),
        ir.show(entry.code.entries[0]),
        code,
    )


class _Compilation(PlainCall):
    def complete(self, *_: Any) -> Program:
        return self.program


def _checks(program: Program, entry: Entry) -> list[str]:
    kinds: dict[ir.Location, set[str]] = defaultdict(set)
    visited = set()

    def visit(function: ir.Function, caller: ir.Trace) -> None:
        for op in ir.walk(function.body):
            place = (caller + program.relocate(op.trace))[-1:]
            if op.code == "call" and (op.attr, place) not in visited:
                visited.add((op.attr, place))
                visit(op.attr, place)
            elif op.code == "fail" and place:
                failure = program.failures.get(op.attr)
                if kind := failure.name if failure else _BUILT_IN_CHECKS.get(op.attr):
                    kinds[place[0]].add(kind)

    visit(entry.code.entries[0], ())
    ordered = sorted(kinds.items(), key=lambda pair: (pair[0].file, pair[0].line))
    return [
        f"{at.file}:{at.line} in {at.function}: {', '.join(sorted(names))}" for at, names in ordered
    ]
