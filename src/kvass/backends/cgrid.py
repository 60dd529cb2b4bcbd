"""Prints the one function of an explicit grid as a kernel, in a dialect of C."""

from collections.abc import Sequence

from kvass.backends.accelerator import Accelerator
from kvass.backends.arrays import BUFFER_ALIGNMENT
from kvass.backends.cfamily import Dialect, Printer, prelude
from kvass.ir import Field, Op, Value, Variable, walk
from kvass.ir.grid import Extents, Parameter, Region, Space
from kvass.passes.grid import LoweredGrid
from kvass.passes.grid.reports import CLAIM


def print_grid(
    lowered: LoweredGrid, parameters: Sequence[Parameter], group: Extents, device: Accelerator
) -> str:
    dialect, codes = device.dialect, {op.code for op in walk(lowered.function.body)}
    is_folded = device.needs_one_barrier and _waits(lowered.function.body)
    printer = (_OneBarrierPrinter if is_folded else _GridPrinter)(lowered, parameters, dialect)
    declared = ", ".join(map(printer.parameter, parameters))
    setup = [
        "  " + template.format(name=f"{space}_memory", size=size)
        for space, template in dialect.storage.items()
        if (size := lowered.usage.size_of(space))
    ]
    if promise := dialect.operations["promise_alignment"]:
        names = (printer.parameters[each] for each in parameters if each in lowered.usage.touched)
        setup += [f"  {promise.format(name, BUFFER_ALIGNMENT)};" for name in names]
    if "vote" in codes and (preparation := dialect.operations["prepare_votes"]):
        setup.append(f"  {preparation};")
    head = f"{dialect.grid.format(*group)}({declared}) {{"
    lines = [*prelude(lowered.function, dialect), head, *setup, *printer.statements(), "}", ""]
    return "\n".join(lines)


def _waits(body: list[Op]) -> bool:
    return any(op.code in ("barrier", "vote") for op in walk(body))


class _GridPrinter(Printer):
    def __init__(
        self, lowered: LoweredGrid, parameters: Sequence[Parameter], dialect: Dialect
    ) -> None:
        super().__init__(dialect, {lowered.function: "entry"}, lowered.function)
        self.parameters = {each: f"p{index}" for index, each in enumerate(parameters)}
        self.has_fence = any(op.code == "device_fence" for op in walk(lowered.function.body))

    def parameter(self, parameter: Parameter) -> str:
        if parameter.is_buffer:
            return f"{self.dialect.spaces['global']}char *{self.parameters[parameter]}"
        return f"{self.spell(parameter.type)} {self.parameters[parameter]}"

    def locate(self, field: Field) -> tuple[Space, str]:
        region = field.layout
        assert isinstance(region, Region)
        if region.space != "global":
            return region.space, f"{region.space}_memory"
        return "global", self.parameters[region.buffer] if region.buffer else "0"

    def pointer(self, field: Field, record: str, qualifier: str = "") -> str:
        # Some GPUs keep caches that a fence does not empty, and only volatile accesses pass them.
        space, start = self.locate(field)
        is_shared = self.has_fence and space != "private"
        is_shared |= start == self.parameters[CLAIM]
        return super().pointer(field, record, "volatile " if is_shared else qualifier)

    def statement(self, op: Op, args: list[str]) -> None:
        match op.code:
            case "barrier" | "device_fence":
                self.line(f"{self.dialect.operations[op.code]};")
            case "vote":
                self.line(f"{self.declaration(op.results[0])};")
                vote = self.dialect.operations["vote"]
                self.line(f"{vote.format(*args, result=self.name(op.results[0]))};")
            case "opaque":
                self.line(f"{self.declaration(op.results[0])};")
                hidden = f"volatile {self.spell(op.results[0].type)} hidden = {args[0]};"
                self.line(f"{{ {hidden} {self.name(op.results[0])} = hidden; }}")
            case _:
                super().statement(op, args)

    def expression(self, op: Op, args: Sequence[str]) -> str:
        if op.code == "argument":
            return f"({self.spell(op.results[0].type)}){self.parameters[op.attr]}"
        if op.code in ("thread_index", "group_index"):
            return self.dialect.operations[op.code].format(axis=op.attr, letter="xyz"[op.attr])
        return super().expression(op, args)


class _OneBarrierPrinter(_GridPrinter):
    """Puts the kernel in a loop around its only barrier. Each round resumes where the last stopped.

    Where paths that have passed different barriers join, PoCL copies what follows, and then sends
    a whole group along the copy that its first thread took. Here no such paths exist.
    """

    def __init__(
        self, lowered: LoweredGrid, parameters: Sequence[Parameter], dialect: Dialect
    ) -> None:
        super().__init__(lowered, parameters, dialect)
        self.stops = 0
        self.declared: dict[Value | Variable, str] = {}

    def declaration(self, node: Value | Variable) -> str:
        """Every value must outlive the jump to the barrier and back."""
        self.declared[node] = super().declaration(node)
        return self.name(node)

    def statement(self, op: Op, args: list[str]) -> None:
        if op.code == "loop" and _waits(op.body):
            # Every round must pass the barrier. A loop with two ways in can crash PoCL.
            self.define(op.attr.params, args)
            self.braces("for (;;) ", [Op("barrier"), *op.body])
        else:
            super().statement(op, args)

    def line(self, text: str) -> None:
        first, *others = text.split(self.dialect.operations["barrier"])
        for rest in others:
            self.stops += 1
            first += f"stop = {self.stops}; goto wait; resume{self.stops}:{rest}"
        super().line("stop = -1; goto wait;" if text == "return;" else first)

    def statements(self) -> list[str]:
        self.body(self.function.body)
        for variable in [node for node in self.names if isinstance(node, Variable)]:
            self.declaration(variable)
        return [
            *(f"  {each} = 0;" for each in self.declared.values()),
            "  for (int stop = 0; stop >= 0;) {",
            *(f"  if (stop == {n}) goto resume{n};" for n in range(1, self.stops + 1)),
            *self.lines,
            f"  wait: {self.dialect.operations['barrier']};",
            "  }",
        ]
