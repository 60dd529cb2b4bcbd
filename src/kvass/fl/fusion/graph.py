"""Makes nodes, sharing repeated work and turning runs of operations on one byte into tables."""

import math
from collections.abc import Callable, Hashable, Sequence
from enum import IntEnum
from typing import Any

import numpy as np

from kvass import ir
from kvass.backends.base import Device
from kvass.fl.fusion import formulas, tables
from kvass.fl.fusion.formulas import Formula, Record
from kvass.fl.fusion.nodes import NOTHING, Edges, Fold, Node, Operation, Span, Taps
from kvass.fl.images import BYTE_OF_CHANNEL, Size
from kvass.fl.vocabulary import Array, Position, Sampler, unit

_LOOKUP_COST = 45
"""A run of formulas that costs more becomes a table."""
_MOST_REMEMBERED = 8192
_LONGEST_SHARED_ARRAY = 4096
_NO_SPAN: Span = (0, 1)

Argument = Node | tuple[Node, ...]


class Effort(IntEnum):
    """All give the same bytes."""

    UNFUSED = 0
    """Each instruction is computed by itself, just as it is written."""
    FUSED = 1
    """Kernels do not depend on a script's numbers, so a new number needs no compilation."""
    TAILORED = 2
    """Formulas are replaced by cheaper ones that agree for the numbers at hand."""


class Graph:
    def __init__(self, size: Size, device: Device, effort: Effort, *, is_float: bool) -> None:
        self.size, self.effort, self.is_float = size, effort, is_float
        """Whether a texture's channels are floats, with 1 for full scale, and not bytes."""
        self._rolls_windows = effort > Effort.UNFUSED and device.shares_host_memory
        self._known: dict[Hashable, Any] = {}
        self.zero = self._constant(ir.F32 if is_float else ir.U8, 0)
        self._extents = [Node("extent", ir.I32, attr=axis) for axis in range(3)]
        coordinates = [Node("coordinate", ir.I32, attr=axis) for axis in range(3)]
        self.position: Any = Position(*coordinates, *self._extents)  # type: ignore[arg-type]

    def forget(self) -> None:
        """Lets go of the nodes that no texture needs, and so of their memory."""
        self._known.clear()

    def _remember(self, key: Hashable, made: Any) -> Any:
        if len(self._known) > _MOST_REMEMBERED:
            self.forget()
        self._known[key] = made
        return made

    def _node(
        self, op: Operation, type: ir.Type, source: Node, attr: Any = None, data: Any = None
    ) -> Node:
        key = op, type, source, attr, data
        return self._known.get(key) or self._remember(key, Node(op, type, (source,), attr, data))

    @staticmethod
    def _constant(type: ir.Type, value: float) -> Node:
        node = Node("number", type, data=value)
        node.base = NOTHING
        return node

    def numbers(self, purpose: Hashable, *values: float) -> list[Node]:
        """Ints and floats. They share nodes with earlier ones only if all of them are equal.

        So a kernel's structure does not depend on numbers that happen to coincide.
        """
        key = "numbers", purpose, values
        return self._known.get(key) or self._remember(
            key, [self._constant(ir.I32 if type(each) is int else ir.F32, each) for each in values]
        )

    def channels(self, pixels: np.ndarray) -> list[Node]:
        """Of RGBA bytes."""
        stored = Node("stored", ir.U32, data=pixels)
        return [self.held(Node("channel", ir.U8, (stored,), 8 * byte)) for byte in BYTE_OF_CHANNEL]

    def plane(self, floats: np.ndarray) -> Node:
        return Node("stored", ir.F32, data=floats)

    def held(self, byte: Node) -> Node:
        """As a texture holds it."""
        return self.apply(unit, byte) if self.is_float else byte

    def sampler(self, source: Node) -> Argument:
        place, step = self._node("place", ir.I64, source), self._node("step", ir.I32, source)
        return Sampler(place, step, *self._extents)  # type: ignore[arg-type,return-value]

    def array(self, contents: bytes) -> Argument:
        if known := self._known.get(contents):
            return known
        stored = Node("stored", ir.U8, data=np.frombuffer(contents, np.uint8))
        parts: Any = Node("place", ir.I64, (stored,)), self._constant(ir.I32, len(contents))
        array: Any = Array(*parts)
        # A loop may change an array in each round, and a copy of each state would be kept.
        return self._remember(contents, array) if len(contents) < _LONGEST_SHARED_ARRAY else array

    def apply(self, function: Callable[..., Any], *arguments: Argument) -> Node:
        key = function, arguments
        return self._known.get(key) or self._remember(key, self._apply(function, arguments))

    def _apply(self, function: Callable[..., Any], arguments: Sequence[Argument]) -> Node:
        inputs: list[Node] = []
        parameters: list[ir.Type | Record] = []
        for each in arguments:
            if isinstance(each, Node):
                inputs.append(each)
                parameters.append(each.type)
            else:
                inputs += each
                parameters.append(Record(type(each), tuple([part.type for part in each])))
        formula = formulas.formula(function, tuple(parameters), self.is_float)
        # A table would try bytes that the picture may not have, and these could fail.
        if self.effort is Effort.UNFUSED or formula.failures or formula.type is not ir.U8:
            return Node("apply", formula.type, inputs, formula)
        if parameters == [ir.U8, ir.U8]:
            shortcut = tables.shortcut(formula)
            if shortcut.kept is not None:
                return inputs[shortcut.kept]
            if shortcut.is_neutral_on_zero and inputs[0] is self.zero:
                return inputs[1]
            formula = shortcut.formula
        return self._tabulated(formula, inputs)

    def _tabulated(self, formula: Formula, inputs: list[Node]) -> Node:
        node = Node("apply", ir.U8, inputs, formula)
        bases = {each.base or each for each in inputs} - {NOTHING} or {NOTHING}
        base = bases.pop()
        if bases or base.type is not ir.U8:
            return node
        node.base, node.cost = base, formula.cost + sum([each.cost for each in inputs])
        if self.effort is Effort.TAILORED and base is not NOTHING:
            if fitted := tables.integer_form(tables.table_of(node, base)):
                formula, operand = fitted
                node = Node("apply", ir.U8, (base, self._constant(ir.I32, operand)), formula)
                node.base, node.cost = base, formula.cost
        if node.cost <= _LOOKUP_COST:
            return node
        table = tables.table_of(node, base)
        if base is NOTHING:
            key = "byte", table[0], formula
            return self._known.get(key) or self._remember(key, self._constant(ir.U8, table[0]))
        lookup = self._node("lookup", ir.U8, base, data=table)
        lookup.base, lookup.cost = base, _LOOKUP_COST
        return lookup

    def shared_tables(self, channels: Sequence[Node]) -> list[Node]:
        """The bytes of a pixel. Those that are functions of one byte take one look-up together."""
        shared = list(channels)
        for base in {each.base for each in channels} - {None, NOTHING}:
            members = {each for each in channels if each.base is base}
            if len(members) > 1 and sum(each.cost for each in members) > _LOOKUP_COST:
                assert base
                columns = [
                    tables.table_of(each, base) if each in members else bytes(256)
                    for each in channels
                ]
                entries = np.frombuffer(b"".join(columns), np.uint8).reshape(4, 256).T.tobytes()
                pixel = Node("lookup", ir.U32, (base,), data=entries)
                for byte, each in enumerate(channels):
                    if each in members:
                        shared[byte] = Node("channel", ir.U8, (pixel,), 8 * byte)
        return shared

    def settled(self, source: Node) -> Node:
        """`source`, in a form that is cheap to compute at a few scattered pixels."""
        return self._node("copy", source.type, source) if source.level else source

    def corners(self, source: Node, axis: int, octave: int) -> tuple[Node, Node]:
        """`source` at the multiples of 2**octave before and after each pixel, which wrap around."""
        before, after = (
            self._node("corner", source.type, source, (axis, i), octave) for i in (0, 1)
        )
        return before, after

    def window_sum(self, source: Node, spans: Sequence[Span | None], edges: Edges) -> Node:
        """The sum within a span along each axis that has one. Floats lose their fractions first,
        so that running sums are exact.
        """
        reach = self.size if edges == "zero" else (math.inf,) * 3
        x, y, z = clipped = [
            (int(min(span[0], most)), int(min(span[1], most))) if span else _NO_SPAN
            for span, most in zip(spans, reach, strict=True)
        ]
        area = math.prod(min(sum(span), most) for span, most in zip(clipped, reach, strict=True))
        type = ir.I32 if 255 * area < 1 << 31 and source.type is ir.U8 else ir.I64
        if self._rolls_windows:
            if spans[2] and (self.size.depth > 1 or edges != "zero"):
                source = self._node("slide", type, source, (2, edges), z)
            elif z[1] == 0:
                y = (0, 0)  # even the one slice is left out
            is_short = self.effort is Effort.TAILORED and source.type is ir.U8 and area <= 257
            return self._node("window", type, source, (edges, is_short), (*x, *y))
        for axis in range(3):
            if spans[axis]:
                source = self._node("slide", type, source, (axis, edges), clipped[axis])
        return self._node("copy", type, source)

    def filtered(self, source: Node, across: Taps, down: Taps, fold: Fold, edges: Edges) -> Node:
        """A separable filter, as a float on the scale of `source`. Columns are folded first."""
        if self._rolls_windows:
            return self._node("filter", ir.F32, source, (fold, edges), (across, down))
        columns = self._node("taps", ir.F32, source, (fold, edges, 1), (down,))
        return self._node("taps", ir.F32, columns, (fold, edges, 0), (across,))
