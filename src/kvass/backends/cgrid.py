"""Prints the one function of an explicit grid as a kernel, in a dialect of C."""

from collections.abc import Sequence

from kvass.backends.cfamily import Dialect, Printer, prelude
from kvass.ir import Field, Op, walk
from kvass.ir.grid import Extents, Parameter, Region, Space
from kvass.passes.grid import LoweredGrid
from kvass.passes.grid.reports import CLAIM


def print_grid(
    lowered: LoweredGrid, parameters: Sequence[Parameter], group: Extents, dialect: Dialect
) -> str:
    printer = _GridPrinter(lowered, parameters, dialect)
    declared = ", ".join(map(printer.parameter, parameters))
    storage = [
        "  " + template.format(name=f"{space}_memory", size=size)
        for space, template in dialect.storage.items()
        if (size := lowered.usage.size_of(space))
    ]
    if "vote" in printer.codes and (preparation := dialect.operations["prepare_votes"]):
        storage.append(f"  {preparation};")
    head = f"{dialect.grid.format(*group)}({declared}) {{"
    lines = [*prelude(lowered.function, dialect), head, *storage, *printer.statements(), "}", ""]
    return "\n".join(lines)


class _GridPrinter(Printer):
    def __init__(
        self, lowered: LoweredGrid, parameters: Sequence[Parameter], dialect: Dialect
    ) -> None:
        super().__init__(dialect, {lowered.function: "entry"}, lowered.function)
        self.parameters = {each: f"p{index}" for index, each in enumerate(parameters)}
        self.codes = {op.code for op in walk(lowered.function.body)}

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
        is_shared = "device_fence" in self.codes and space != "private"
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
                self.line(f"volatile {self.declaration(op.results[0])};")
                self.assign(op.results, args)
            case _:
                super().statement(op, args)

    def expression(self, op: Op, args: Sequence[str]) -> str:
        if op.code == "argument":
            return f"({self.spell(op.results[0].type)}){self.parameters[op.attr]}"
        if op.code in ("thread_index", "group_index"):
            return self.dialect.operations[op.code].format(axis=op.attr, letter="xyz"[op.attr])
        return super().expression(op, args)
