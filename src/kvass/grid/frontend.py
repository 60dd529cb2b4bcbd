"""Lowers a kernel's Python to IR. What the function captures becomes further parameters."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from kvass import ir
from kvass.grid import exceptions
from kvass.grid.geometry import Form
from kvass.grid.parameters import Loader, Parameters, read
from kvass.live.lessons import Lessons
from kvass.passes.grid.faults import needs_heap
from kvass.passes.grid.reports import CLAIM, REPORT
from kvass.python import calls, tuples, values
from kvass.python import types as t
from kvass.python.captures import Captures
from kvass.python.context import Context
from kvass.python.refusal import Restart
from kvass.python.values import Value
from kvass.python.world import World, reachable

FIRST_GROUP = 2
"""The position of the word that says where a launch starts, along the last axis."""

Describer = Callable[[Any], list[Hashable]]


class Grid(Captures):
    """What a kernel takes from outside: its place in the grid, and what its function captures."""

    def __init__(self, world: World, form: Form, describe: Describer) -> None:
        super().__init__(world)
        self.form, self.describe = form, describe
        self.parameters = Parameters([CLAIM, REPORT])
        self.first_group = self.parameters.new("first_group", is_size=True)
        self.extents = [self.parameters.new("grid", is_size=True) for _ in range(form.rank)]
        self.kinds: list[Hashable] = []
        self.has_barrier = False
        self._loaders: dict[Hashable, Loader] = {}

    def copied(self, cx: Context, key: Hashable, get: Callable[[], Any]) -> Value:
        if key not in self._loaders:
            kinds = self.describe(get())
            self._loaders[key] = self.parameters.bind(iter(kinds))
            self.getters[f"capture{len(self.getters)}"] = get
            self.kinds += kinds
        return self._loaders[key](cx)

    def literal(self, cx: Context, key: Hashable, live: str | np.ndarray) -> Value:
        data = np.array([*map(ord, live)], np.uint32) if isinstance(live, str) else live
        array = self.copied(cx, ("literal", key), lambda: data)
        return Value(t.STR, array.leaves[1:3]) if isinstance(live, str) else array

    def keep_exception(self, cx: Context, slot: str, raised: Value) -> None:
        exceptions.note(cx, raised)

    # Each of these gives an INT.

    def grid_size(self, cx: Context, axis: int) -> ir.Value:
        return tuples.as_size(cx, read(cx, self.extents[axis])).leaf

    def group_size(self, cx: Context, axis: int) -> ir.Value:
        return ir.constant(ir.INT, self.form.group[axis])

    def group_count(self, cx: Context, axis: int) -> ir.Value:
        b, size = cx.b, self.group_size(cx, axis)
        return b.compute("floordiv", ir.INT, b.add(self.grid_size(cx, axis), b.sub(size, 1)), size)

    def local_index(self, cx: Context, axis: int) -> ir.Value:
        b, size = cx.b, self.form.group[axis]
        index = b.convert(b.compute("thread_index", ir.U32, attr=axis), ir.INT)
        return (
            b.compute("assume", ir.INT, index, attr=(0, size - 1))
            if size > 1
            else ir.constant(ir.INT, 0)
        )

    def group_index(self, cx: Context, axis: int) -> ir.Value:
        index = cx.b.convert(cx.b.compute("group_index", ir.U32, attr=axis), ir.I64)
        if axis == self.form.rank - 1:
            index = cx.b.add(index, read(cx, self.first_group))
        return tuples.as_size(cx, index).leaf

    def index(self, cx: Context, axis: int) -> ir.Value:
        first = cx.b.mul(self.group_index(cx, axis), self.group_size(cx, axis))
        return cx.b.add(first, self.local_index(cx, axis))


def lower(
    function: Any, kinds: Sequence[Hashable], form: Form, lessons: Lessons, describe: Describer
) -> tuple[Grid, ir.Function]:
    while True:
        world = World(lessons)
        grid = world.captures = Grid(world, form, describe)
        try:
            return grid, _lower(function, kinds, grid)
        except Restart:
            continue


def _lower(function: Any, kinds: Sequence[Hashable], grid: Grid) -> ir.Function:
    pending, loaders = list(kinds), []
    while pending:
        rest = iter(pending)
        loaders.append(grid.parameters.bind(rest))
        pending = list(rest)

    def body(cx: Context) -> Value:
        code = function.__code__
        with cx.join() as done:
            for axis in range(grid.form.rank):
                # The first test never holds, but it tells range analysis how far indexes go.
                beyond = cx.b.le(grid.group_count(cx, axis), grid.group_index(cx, axis))
                done.arrive_if(beyond)
                if not grid.has_barrier:
                    done.arrive_if(cx.b.le(grid.grid_size(cx, axis), grid.index(cx, axis)))
            cx.b.trace = (ir.Location(code.co_filename, code.co_name, code.co_firstlineno),)
            arguments = [load(cx) for load in loaders]
            cx.b.trace, defined_at = (), cx.b.trace
            if calls.call(cx, values.single(function), arguments).type != t.NONE:
                cx.b.trace = defined_at
                cx.refuse("a kernel cannot return a value", "Store it in an array.")
        return values.NONE

    world = grid.world
    spec = world.specialise(None, "kernel", [], body)
    world.settle([spec])
    if grid.has_barrier:
        spec.stale = True
        world.settle([spec])
    for each, callers in reachable([spec]):
        if each.needs_launch_at is not None:  # printing, random numbers or a cache
            raise needs_heap(callers + each.needs_launch_at)
    return world.finish([spec])[0]
