"""The instructions. Importing a module of this package enters its own in the table."""

from kvass.fl.instructions import blurs, control, noise, pointwise, sampling, shapes
from kvass.fl.table import INSTRUCTIONS, Instruction

__all__ = ["blurs", "control", "noise", "pointwise", "sampling", "shapes", "table"]


def table() -> dict[str, Instruction]:
    return dict(INSTRUCTIONS)
