"""What the code that comes from Python and the host that runs it agree on.

Saved modules hold these offsets and numbers, so they are part of that format.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from kvass import ir
from kvass.ir.runtime import fixed_field

ColumnKind = Literal["objects", "range", "array"]

TYPE_VARIED = ir.Reason.FIRST_FREE
GENERATOR_RESUMED = TYPE_VARIED + 1
SHARED_WRITE = GENERATOR_RESUMED + 1
CANNOT_WAIT = SHARED_WRITE + 1
"""These four are no errors: the host compiles again, without assuming that they cannot happen."""
MISMATCH = CANNOT_WAIT + 1
"""The copier met a value that the program was not compiled for."""
STALE = MISMATCH + 1
"""The copier would have to revisit an object that the device may have changed."""
HOST_ERROR = STALE + 1
"""A call into CPython has set an exception."""
FIRST_EXCEPTION = 64


class Failure(NamedTuple):
    """Makes the exception, or else names the slot of the roots that holds it as `Raised`."""

    name: str
    make: Callable[[], BaseException] | None
    slot: str = ""


class Signature(NamedTuple):
    columns: tuple[ColumnKind, ...]
    """A column of objects holds each item. The others hold one range or array to index."""
    out: np.dtype[Any] | None
    """The type of one row of `out=`."""
    out_is_column: bool = False
    """The `out=` array stays on the device, as a last column that the function is not given."""
    folds: bool = False
    """The function is a pair, `(op, fn)`, and each result is the fold of a block of items."""


class Arguments:
    """The record through which a kernel finds its data. The place of each iterable follows it."""

    layout = ir.Layout("arguments")
    roots = fixed_field(layout, "roots", ir.REF)
    results = fixed_field(layout, "results", ir.REF)
    printed = fixed_field(layout, "printed", ir.REF)
    count = fixed_field(layout, "count", ir.I64)
    block_size = fixed_field(layout, "block_size", ir.I64)
    heads = fixed_field(layout, "heads", ir.REF)
    wave_size = fixed_field(layout, "wave_size", ir.I64)
    """These two give the logs of the updates that are waiting."""
    column = fixed_field(ir.Layout("column"), "column", ir.REF)

    @classmethod
    def offset(cls, column: int) -> int:
        return (cls.layout.size or 0) + 8 * column


class Descriptor:
    """The record that the views of one host array share."""

    layout = ir.Layout("array")
    host = fixed_field(layout, "host", ir.I64)
    low = fixed_field(layout, "low", ir.I64)
    size = fixed_field(layout, "size", ir.I64)
    """With `low`, the span of the host's memory that holds the elements."""
    place = fixed_field(layout, "place", ir.REF)
    """Where the kernel finds that span: a copy in the heap, or the span itself."""
    shared = fixed_field(layout, "shared", ir.I64)
    """Zero, one if several items reach the array, or OVERLAPPING."""
    OVERLAPPING = 2
    read_only = fixed_field(layout, "read_only", ir.I64)
    dirty = fixed_field(layout, "dirty", ir.I64)
