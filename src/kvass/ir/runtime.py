"""What compiled code and the host that launches it agree on."""

from enum import IntEnum
from typing import NamedTuple

from kvass.ir.nodes import Field, Layout, Trace, Variable
from kvass.ir.types import I32, I64, REF, Type


class Reason(IntEnum):
    """Why an item failed. A front end numbers its own reasons from `FIRST_FREE`."""

    CANCELLED = 0
    OVERFLOW = 1
    RECURSION = 2
    ARENA_FULL = 3
    HEAP_FULL = 4
    RACE = 5
    FIRST_FREE = 16


class Site(NamedTuple):
    """A `fail`, or a call that passed one on, in which case there is no reason."""

    reason: int | None
    trace: Trace


def fixed_field(layout: Layout, name: str, type: Type, *, volatile: bool = False) -> Field:
    """Append a word to a record that the host reads or writes too."""
    offset = layout.size or 0
    layout.size = offset + 8
    return Field(layout, name, type, offset, external=True, volatile=volatile)


WORD = fixed_field(Layout("word"), "value", I64, volatile=True)

LASTING_CHUNK = 256
"""Workers take room for lasting records from the heap in multiples of this many bytes."""
SERIAL_UNIT = 1 << 32
TRACE_LENGTH = 64
"""How many of the innermost calls a failure reports."""
NO_FAILURE = (1 << 31) - 1
"""Item indexes stay below this, because every device has 32-bit atomics."""


class Stamp:
    """Says which items have used a place: zero, a read, several reads or a write, lowest last."""

    field = Field(Layout("stamp", size=4), "stamp", I32, offset=0, external=True, volatile=True)
    SEVERAL_READERS = -(1 << 30)
    """Item `i` reads with `-1 - i`, and writes with that plus this."""
    MOST_ITEMS = (1 << 30) - 2

    @classmethod
    def item(cls, stamp: int) -> int:
        return (-1 - stamp) % -cls.SEVERAL_READERS


class Launch:
    """The record that describes one run of a kernel. Its trace follows it in memory."""

    layout = Layout("launch")
    arguments = fixed_field(layout, "arguments", REF)
    arenas = fixed_field(layout, "arenas", REF)
    arena_size = fixed_field(layout, "arena_size", I64)
    lasting = fixed_field(layout, "lasting", REF)
    lasting_chunks = fixed_field(layout, "lasting_chunks", I32)
    first_serial = fixed_field(layout, "first_serial", I64)
    serial_step = fixed_field(layout, "serial_step", I64)
    recursion_limit = fixed_field(layout, "recursion_limit", I64)
    lowest_failure = fixed_field(layout, "lowest_failure", I32, volatile=True)
    chunks_taken = fixed_field(layout, "chunks_taken", I32, volatile=True)
    arena_full = fixed_field(layout, "arena_full", I32, volatile=True)
    serials_used = fixed_field(layout, "serials_used", I32, volatile=True)
    """Negated, in units of `SERIAL_UNIT`."""
    trace_length = fixed_field(layout, "trace_length", I32, volatile=True)
    shift = fixed_field(layout, "shift", I64)
    item_offset = fixed_field(layout, "item_offset", I64)
    """These two serve a kernel that `passes.relocate` has been over."""
    # The rest serve programs whose items write to objects that they share.
    first_item = fixed_field(layout, "first_item", I32)
    """Those run in waves, and within a wave the items are numbered from zero."""
    watched = fixed_field(layout, "watched", REF)
    watched_size = fixed_field(layout, "watched_size", I64)
    stamps = fixed_field(layout, "stamps", REF)
    clash = fixed_field(layout, "clash", REF, volatile=True)
    clashing_stamp = fixed_field(layout, "clashing_stamp", I64, volatile=True)


class Worker:
    """The state of one thread."""

    launch = Variable("launch", REF, per_worker=True)
    item = Variable("item", I32, per_worker=True)
    arena_top = Variable("arena_top", REF, per_worker=True)
    arena_end = Variable("arena_end", REF, per_worker=True)
    lasting_top = Variable("lasting_top", REF, per_worker=True)
    lasting_end = Variable("lasting_end", REF, per_worker=True)
    serial = Variable("serial", I64, per_worker=True)
