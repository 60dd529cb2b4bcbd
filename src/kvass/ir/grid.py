"""What the IR of an explicit grid has in place of a heap: parameters, and regions of memory."""

from dataclasses import dataclass
from typing import Literal

from kvass.ir.nodes import Layout
from kvass.ir.types import I64, Type

Extents = tuple[int, int, int]
Space = Literal["global", "local", "private"]


@dataclass(eq=False)
class Parameter:
    """An `argument` operation reads it, in any function. A buffer gives its place."""

    name: str
    type: Type = I64
    is_buffer: bool = False


@dataclass(eq=False)
class Region(Layout):
    """Memory whose places count from its own start. Global memory with no `buffer` is all of it."""

    space: Space = "global"
    buffer: Parameter | None = None
