"""Finds the region of memory that each access touches, from where its place came from.

OpenCL C needs the address space of every pointer, and the host copies back only what is written.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from kvass.ir import I64, Field, Function, Op, Rewriter, Trace, Value, constant, walk
from kvass.ir.grid import Parameter, Region, Space
from kvass.passes.grid.faults import Unfit, needs_heap
from kvass.passes.prune import Node, closure, flows

_ALIGNMENT = 16


@dataclass
class Usage:
    touched: set[Parameter] = field(default_factory=set)
    written: dict[Parameter, Trace] = field(default_factory=dict)
    """The buffers that the kernel may change, each with a line that does."""
    storage: list[tuple[Space, int, Trace]] = field(default_factory=list)
    """Each local or private array, with the bytes of its space that are in use once it is made."""

    def size_of(self, space: Space) -> int:
        return max((end for each, end, _ in self.storage if each == space), default=0)


def find_regions(function: Function) -> Usage:
    ops = list(walk(function.body))
    if heaped := next((op for op in ops if op.code in ("alloc", "serial", "get")), None):
        raise needs_heap(heaped.trace)
    locator = _Locator(ops)
    locator.run(function)
    return locator.usage


def _is_source(op: Op) -> bool:
    return op.code == "storage" or (op.code == "argument" and op.attr.is_buffer)


def _sources(ops: list[Op]) -> dict[Node, list[Op]]:
    """For each word, the arrays that it may be a place in."""
    feeds: dict[Node, list[Node]] = defaultdict(list)
    for op in ops:
        if op.code in ("add", "select"):
            for arg in op.args:
                feeds[arg].append(op.results[0])
        elif op.code in ("jump", "repeat", "loop"):
            for target, source in flows(op):
                feeds[source].append(target)
    sources = defaultdict(list)
    for op in filter(_is_source, ops):
        for word in closure(op.results, feeds):
            sources[word].append(op)
    return sources


class _Locator(Rewriter):
    def __init__(self, ops: list[Op]) -> None:
        super().__init__()
        self.sources, self.usage = _sources(ops), Usage()
        self.mixed: set[Parameter] = set()
        """Buffers that an access cannot tell apart. Their places are whole addresses."""
        for op in ops:
            if isinstance(op.attr, Field) and len(buffers := self.buffers(op)) > 1:
                self.mixed |= buffers

    def buffers(self, access: Op) -> set[Parameter]:
        return {op.attr for op in self.sources[access.args[0]] if op.code == "argument"}

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.code == "storage":
            start = self.usage.size_of(op.attr.space)
            end = start + op.attr.size + -op.attr.size % _ALIGNMENT
            self.usage.storage.append((op.attr.space, end, op.trace))
            return (constant(I64, start),)
        if _is_source(op) and op.attr not in self.mixed:
            return (constant(I64, 0),)
        if not isinstance(op.attr, Field):
            return super().rewrite(op)
        located = replace(op.attr, layout=self.region(op))
        return self.b.emit(op.code, [each.type for each in op.results], self.new(op.args), located)

    def region(self, access: Op) -> Region:
        sources, buffers = self.sources[access.args[0]], self.buffers(access)
        spaces: set[Any] = {getattr(op.attr, "space", "global") for op in sources}
        if not spaces:
            raise needs_heap(access.trace)
        if len(spaces) > 1:
            problem = f"this array may be in {' or in '.join(sorted(spaces))} memory"
            raise Unfit(problem, "Keep each kind of array in a variable of its own.", access.trace)
        (space,) = spaces
        if space == "private" and access.code not in ("load", "store"):
            problem = "no other thread can reach a private array, so it has no atomics or locks"
            raise Unfit(problem, "Use thread.local_array, or an argument.", access.trace)
        self.usage.touched |= buffers
        if access.code != "load":
            self.usage.written = dict.fromkeys(buffers, access.trace) | self.usage.written
        return Region(space, space=space, buffer=next(iter(buffers - self.mixed), None))
