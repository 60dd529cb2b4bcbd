"""The structure of one kernel, which is what it is cached by, and the layout of its arguments."""

from enum import IntEnum
from functools import cache
from typing import Any, NamedTuple

from kvass import ir
from kvass.fl.fusion.nodes import Edges


class Word(IntEnum):
    """A kernel's arguments are 64-bit words: these, and then those of its terms and targets."""

    COLUMNS = 0
    ROWS = 1
    """Of all slices together."""
    ROWS_PER_SLICE = 2
    ROWS_PER_BAND = 3
    EXTENTS = 4
    """The picture's width, height and depth."""
    OCTAVES = 7
    """For each axis, the logarithm of the distance between the pixels that are computed."""
    FIRST_FREE = 10


class Term(NamedTuple):
    """A node without its run-time data, which starts at the argument `word`.

    "load" has the word (place), "lookup" its table, "corner" (place, octave, columns, rows per
    slice), "window" (place, scratch, left, right, above, below), "taps" (place, taps) and "filter"
    (place, scratch, taps along x, taps along y), where taps are (first, count, place of weights).
    The `attr` of the last three starts with a `Source`.
    """

    op: str
    type: ir.Type
    inputs: tuple[int, ...]
    attr: Any
    word: int


class Source(NamedTuple):
    """How a channel lies in memory."""

    type: ir.Type
    shift: int | None = None
    """The bit at which it starts, if it is part of a packed pixel."""


class Target(NamedTuple):
    """An array that has one element of `type` for each pixel and term."""

    terms: tuple[int, ...]
    type: ir.Type


class Recipe(NamedTuple):
    """Computes its terms at each pixel. The places of its targets are its last arguments."""

    terms: tuple[Term, ...]
    targets: tuple[Target, ...]
    first_place: int
    is_coarse: tuple[bool, ...]
    """For each axis, whether only the pixels of a lattice are computed."""


class Slide(NamedTuple):
    """Sums a span along each line of pixels. Its arguments, after `Word.FIRST_FREE`, are
    (source, target, length, distance between pixels, before, after).
    """

    source: Source
    type: ir.Type
    edges: Edges


_MEMORY = ir.Layout("pixels", size=1)


@cache
def field(role: str, type: ir.Type) -> ir.Field:
    """Accesses in different roles never alias, and no kernel writes its "input"."""
    return ir.Field(_MEMORY, role, type, offset=0, external=True)


def in_register(type: ir.Type) -> ir.Type:
    return ir.I32 if type is ir.U8 else type


def argument(b: ir.Builder, arguments: ir.Value, word: int, type: ir.Type = ir.I64) -> ir.Value:
    key = "argument", word, type
    if key not in b.known:
        b.known[key] = b.load(field("input", type), b.add(arguments, 8 * word))
    return b.known[key]
