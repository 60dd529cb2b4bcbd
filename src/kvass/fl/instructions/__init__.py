"""The instructions. Importing a module of this package enters its own in the table."""

from kvass.fl.instructions import (
    blending,
    blurs,
    control,
    drawing,
    neighbours,
    noise,
    patterns,
    pointwise,
    sampling,
    shapes,
    tones,
    transforms,
)
from kvass.fl.instructions.control import OUTPUT
from kvass.fl.table import INSTRUCTIONS, Instruction

__all__ = [
    "OUTPUT",
    "blending",
    "blurs",
    "control",
    "drawing",
    "neighbours",
    "noise",
    "patterns",
    "pointwise",
    "sampling",
    "shapes",
    "table",
    "tones",
    "transforms",
]


def table() -> dict[str, Instruction]:
    return dict(INSTRUCTIONS)
