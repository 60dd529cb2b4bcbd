"""Splits a graph into passes. All that a pixel can compute for itself is one pass.

A node that reads other pixels needs its input in memory, so that input ends a pass. If it reads
only the points of a lattice, only those are computed. What is costly, and needed by several passes,
is kept in memory too.
"""

import ctypes
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from kvass import ir
from kvass.backends.base import Device
from kvass.fl.fusion import filters, windows
from kvass.fl.fusion.kernels import kernels_for
from kvass.fl.fusion.launches import Block, Pass, Result, Schedule
from kvass.fl.fusion.nodes import READS_MEMORY, Node, Taps
from kvass.fl.fusion.recipe import Recipe, Slide, Source, Target, Term, Word
from kvass.fl.images import Size

Grid = tuple[int | None, ...]
"""For each axis, the logarithm of the lattice's pitch, or None for every pixel."""

_DENSE: Grid = (None, None, None)
_WORTH_KEEPING = 100
"""What costs more to compute again is stored and loaded."""
_TYPES = {"uint8": ir.U8, "uint16": ir.U16, "float32": ir.F32}


class Output(NamedTuple):
    """An array with one channel, or with the four of a pixel."""

    channels: Sequence[Node]
    dtype: str = "uint8"


def schedule(outputs: Sequence[Output], size: Size, device: Device) -> Schedule:
    planner, wanted = _Planner(size, device), [node for each in outputs for node in each.channels]
    for node in wanted:
        planner.visit(node, _DENSE)
    last_level = max(node.level for node in wanted)
    planner.keep_shared_work(wanted, last_level)
    stages: dict[tuple[int, Grid], list[Node]] = defaultdict(list)
    for node, grid in planner.blocks:
        stages[node.level, grid].append(node)
    passes = []
    for (level, grid), nodes in sorted(stages.items(), key=lambda stage: stage[0][0]):
        passes += [planner.slide(node) for node in nodes if node.op == "slide"]
        targets = [([n], n.type, planner.blocks[n, grid]) for n in nodes if n.op != "slide"]
        if targets:
            passes.append(_Stage(planner, level, grid).finish(targets))
    results, targets = [], []
    for channels, dtype in outputs:
        shape = (*size[::-1], len(channels))
        results.append(Result(Block(math.prod(shape) * _TYPES[dtype].size), shape, np.dtype(dtype)))
        targets.append((list(channels), _TYPES[dtype], results[-1].block))
    passes.append(_Stage(planner, last_level, _DENSE).finish(targets))
    return Schedule(passes, results, device)


def _bits(number: float) -> int:
    """Of the nearest float32, which may be an infinity."""
    return ctypes.c_int32.from_buffer(ctypes.c_float(number)).value


def _words_of(taps: Taps) -> tuple[int, int, Block]:
    with np.errstate(over="ignore"):
        weights = np.array(taps.weights, np.float32)
    return taps.first, len(weights), Block(weights.nbytes, weights)


def _is_stored(node: Node) -> bool:
    return node.op in ("stored", "channel")


def _source_grid(node: Node, grid: Grid) -> Grid:
    if node.op != "corner":
        return _DENSE
    return tuple(node.data if axis == node.attr[0] else each for axis, each in enumerate(grid))


class _Planner:
    def __init__(self, size: Size, device: Device) -> None:
        self.size, self.device = size, device
        self.blocks: dict[tuple[Node, Grid], Block] = {}
        """What the passes before the last one write."""
        self._stored: dict[Node, Block] = {}
        self._visited: set[tuple[Node, Grid]] = set()
        self._costs: dict[Node, int] = {}
        """Of computing each node at every pixel, from memory. A node comes after its inputs."""

    def sides(self, grid: Grid) -> list[int]:
        """A lattice has one point more than it has cells."""
        pairs = zip(self.size, grid, strict=True)
        return [side if octave is None else (side - 1 >> octave) + 2 for side, octave in pairs]

    def visit(self, node: Node, grid: Grid) -> None:
        if (node, grid) in self._visited:
            return
        self._visited.add((node, grid))
        is_dense = grid == _DENSE
        if node.op in READS_MEMORY:
            (source,), grid = node.inputs, _source_grid(node, grid)
            if (source, grid) not in self.blocks and not (grid == _DENSE and _is_stored(source)):
                self.blocks[source, grid] = Block(math.prod(self.sides(grid)) * source.type.size)
        for each in node.inputs:
            self.visit(each, grid)
        if is_dense:
            self._costs[node] = self._cost(node)

    def _cost(self, node: Node) -> int:
        if node.op in READS_MEMORY:
            return _WORTH_KEEPING + 1 if node.op in ("window", "filter", "taps") else 0
        own = node.attr.cost if node.op == "apply" else 0
        return own + sum([self._costs[each] for each in node.inputs])

    def keep_shared_work(self, wanted: Sequence[Node], last_level: int) -> None:
        passes: dict[Node, set[int]] = defaultdict(set, {node: {last_level} for node in wanted})
        """The levels of those that need each node."""
        for node, cost in reversed(self._costs.items()):
            if len(passes[node]) > 1 and cost > _WORTH_KEEPING:
                self.blocks.setdefault((node, _DENSE), Block(math.prod(self.size) * node.type.size))
            if node.op not in READS_MEMORY:
                for each in node.inputs:
                    passes[each] |= {node.level} if (node, _DENSE) in self.blocks else passes[node]

    def locate(self, node: Node) -> tuple[Block, Source]:
        """Where all of its pixels are."""
        if node.op == "channel":
            return self.locate(node.inputs[0])[0], Source(ir.U32, node.attr)
        if node.op == "stored":
            block = self._stored.setdefault(node, Block(node.data.nbytes, node.data))
            return block, Source(node.type)
        return self.blocks[node, _DENSE], Source(node.type)

    def slide(self, node: Node) -> Pass:
        (source, layout), target = self.locate(node.inputs[0]), self.blocks[node, _DENSE]
        axis, edges = node.attr
        length, step = self.size[axis], math.prod(self.size[:axis])
        words: list[int | Block] = [0] * Word.FIRST_FREE
        words += [source, target, length, step, *node.data]
        lines = math.prod(self.size) // length
        return Pass(kernels_for(Slide(layout, node.type, edges), self.device), words, [], lines, 1)


class _Stage:
    """Gathers the terms and the arguments of one kernel."""

    def __init__(self, planner: _Planner, level: int, grid: Grid) -> None:
        self.planner, self.level, self.grid = planner, level, grid
        columns, rows, slices = planner.sides(grid)
        self.words: list[int | Block] = [columns, rows * slices, rows, 0, *planner.size]
        self.words += [octave or 0 for octave in grid]
        self.columns, self.rows = columns, rows * slices
        self.offsets: list[tuple[int, int]] = []
        self.terms: list[Term] = []
        self.numbered: dict[Node, int] = {}
        self.scratch = self.window_height = 0

    def finish(self, targets: Sequence[tuple[list[Node], ir.Type, Block]]) -> Pass:
        stored = tuple(Target(tuple(map(self.term, nodes)), type) for nodes, type, _ in targets)
        recipe = Recipe(
            tuple(self.terms),
            stored,
            first_place=len(self.words),
            is_coarse=tuple(octave is not None for octave in self.grid),
        )
        return Pass(
            kernels_for(recipe, self.planner.device),
            [*self.words, *(block for *_, block in targets)],
            self.offsets,
            self.columns,
            self.rows,
            self.scratch,
            self.window_height,
        )

    def term(self, node: Node) -> int:
        if node not in self.numbered:
            self.numbered[node] = self.new_term(node)
        return self.numbered[node]

    def add(
        self,
        node: Node,
        op: str,
        words: Sequence[Any],
        attr: Any = None,
        inputs: Sequence[int] = (),
    ) -> int:
        self.terms.append(Term(op, node.type, tuple(inputs), attr, len(self.words)))
        self.words += words
        return len(self.terms) - 1

    def new_term(self, node: Node) -> int:
        planner = self.planner
        if node.op == "stored" or (node.level < self.level and (node, _DENSE) in planner.blocks):
            return self.add(node, "load", [planner.locate(node)[0]])
        if node.op in READS_MEMORY:
            return self.reader(node, node.inputs[0])
        words: Sequence[int] = ()
        if node.op == "number":
            words = [_bits(node.data) if node.type is ir.F32 else node.data]
        elif node.op == "lookup":
            entries = np.frombuffer(node.data, f"u{node.type.size}")
            words = (
                entries.astype(np.uint32).view(np.int64).tolist()
            )  # nothing narrower is gathered
        return self.add(node, node.op, words, node.attr, list(map(self.term, node.inputs)))

    def reserve(self, size: int) -> int:
        """The offset of that much of each worker's scratch memory."""
        offset, self.scratch = self.scratch, self.scratch + size + -size % 64
        return offset

    def reader(self, node: Node, source: Node) -> int:
        if node.op == "copy":
            return self.term(source)
        if node.op == "corner":
            grid = _source_grid(node, self.grid)
            words = [self.planner.blocks[source, grid], node.data, *self.planner.sides(grid)[:2]]
            return self.add(node, "corner", words, node.attr)
        block, layout = self.planner.locate(source)
        if node.op == "window":
            self.window_height = max(self.window_height, sum(node.data[2:]))
            scratch = self.reserve(windows.scratch_size(self.columns, *node.data[:2]))
            return self.add(node, "window", [block, scratch, *node.data], (layout, *node.attr))
        if node.op in ("filter", "taps"):
            words = [word for taps in node.data for word in _words_of(taps)]
            if node.op == "filter":
                size = filters.scratch_size(self.columns, len(node.data[0].weights))
                words.insert(0, self.reserve(size))
            return self.add(node, node.op, [block, *words], (layout, *node.attr))
        if node.op == "step":
            return self.add(node, "number", [layout.type.size])
        self.offsets.append((len(self.words), (layout.shift or 0) // 8))
        return self.add(node, "number", [block])
