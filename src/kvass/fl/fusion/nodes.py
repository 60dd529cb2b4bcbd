"""The nodes of the graph. Each stands for one number at every pixel, and never changes."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from kvass import ir

Operation = Literal[
    "number",  # `data`, everywhere
    "coordinate",  # along the axis `attr`
    "extent",  # of the axis `attr`
    "stored",  # the elements of the array `data`
    "channel",  # the byte at bit `attr` of a packed pixel
    "apply",  # the formula `attr` of the inputs
    "lookup",  # the input's entry among the 256 in the bytes `data`
    # The rest read their one input from memory, where an earlier pass has put it.
    "copy",  # the input
    "place",  # the place of the input's first byte
    "step",  # the distance between the input's bytes
    "corner",  # the input at a lattice point: `attr` is (axis, 0 or 1), `data` the pitch's log
    "window",  # the input's sum over the spans `data` along x and y; `attr` is the edges
    "slide",  # the same along one axis, which only "copy" reads: `attr` is (axis, edges)
    "filter",  # the input under the taps `data` along x and y: `attr` is (fold, edges)
    "taps",  # the same along one axis: `attr` is (fold, edges, axis)
]

READS_MEMORY = frozenset({"copy", "place", "step", "corner", "window", "slide", "filter", "taps"})

_WEIGHT_OF_AN_ARRAY = 8

Span = tuple[int, int]
"""The offsets from -before up to, but not including, after."""

Edges = Literal["zero", "clamp", "wrap"]
"""What lies beyond the picture: nothing, its nearest pixel, or its other side."""

Fold = Literal["sum", "max"]


class Taps(NamedTuple):
    """The weights of neighbouring pixels along one axis, from the offset `first` on.

    Along x, they include that of the pixel itself.
    """

    first: int
    weights: tuple[float, ...]


class Node:
    """`attr` shapes the generated code, and `data` is passed to it at run time."""

    __slots__ = ("attr", "base", "cost", "data", "inputs", "level", "op", "type", "weight")

    def __init__(
        self,
        op: Operation,
        type: ir.Type,
        inputs: Sequence["Node"] = (),
        attr: Any = None,
        data: Any = None,
    ) -> None:
        self.op, self.type, self.inputs, self.attr, self.data = op, type, inputs, attr, data
        level = weight = 0
        for each in inputs:
            level, weight = max(level, each.level), weight + each.weight
            weight += _WEIGHT_OF_AN_ARRAY * (_picture_of(each) is not None)
        self.level: int = level + (op in READS_MEMORY)
        """How many passes must come before the one that computes it."""
        self.weight: int = weight + (bool(inputs) and op != "channel")
        """No less than its `burden`, and 0 if nothing is left to compute."""
        self.base: Node | None = None
        """If set, this node is a function of that one byte, or of no byte if it is `NOTHING`."""
        self.cost = 0
        """Of computing it from its base."""


def _picture_of(node: Node) -> Node | None:
    """The packed pixels, or the plane of floats, that it is read from."""
    if node.op == "channel":
        return node.inputs[0]
    return node if node.op == "stored" and node.type is ir.F32 else None


NOTHING = Node("number", ir.U8, data=0)


def burden(nodes: Iterable[Node]) -> int:
    """The operations that are still to be done, and a charge for the pictures that they hold."""
    pending = [node for node in set(nodes) if node.weight]
    seen = set(pending)
    for node in pending:
        fresh = {each for each in node.inputs if each.weight} - seen
        seen |= fresh
        pending += fresh
    arrays = {_picture_of(each) for node in pending for each in node.inputs} - {None}
    return len(pending) + _WEIGHT_OF_AN_ARRAY * len(arrays)
