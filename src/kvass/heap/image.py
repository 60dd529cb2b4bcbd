"""One heap as the host builds and reads it, by calling the generated copier."""

import ctypes
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol
from weakref import WeakKeyDictionary

import numpy as np

from kvass import ir
from kvass.backends.base import Device, LaunchRecord, Memory, Record
from kvass.heap import cpython, ledger
from kvass.heap.ledger import STATE_OFFSET, Entry, State
from kvass.ir.runtime import NO_FAILURE, Site
from kvass.live.protocol import MISMATCH, STALE, Descriptor

_FIRST_TABLE_SLOTS = 64
_LENGTH, _CURSOR, _TOP, _INDEXED = (
    (field.offset or 0) // 8 for field in (State.length, State.cursor, State.top, State.indexed)
)


class Mismatch(Exception):
    """A value does not have a type that the program was compiled for."""


class Stale(Exception):
    """What the heap says about which items reach which objects does not hold for this call."""


class HeapFull(Exception):
    def __init__(self, at_least: int = 0) -> None:
        self.at_least = at_least


class TooWide(Exception):
    """An int is too large to be held as a double, where ints and floats mix."""


_SETBACKS: dict[int, type[Exception]] = {
    MISMATCH: Mismatch,
    STALE: Stale,
    ir.Reason.ARENA_FULL: HeapFull,
    ir.Reason.OVERFLOW: TooWide,
}

CopierEntry = tuple[Callable[..., None], list[Site]]


class CopierCode(Protocol):
    constants: tuple[Any, ...]
    copied: int
    device: Device

    def entry(self, name: str) -> CopierEntry: ...


class Mark(NamedTuple):
    top: int
    entries: int
    objects: int


def _dtype(layout: ir.Layout, *fields: ir.Field) -> np.dtype[Any]:
    names, offsets = [field.name for field in fields], [field.offset for field in fields]
    formats = [f"i{field.type.size}" for field in fields]
    return np.dtype(
        {"names": names, "formats": formats, "offsets": offsets, "itemsize": layout.size}
    )  # type: ignore[call-overload]


_ENTRY = _dtype(Entry.layout, Entry.record, Entry.kind)


_logs: WeakKeyDictionary[Memory, bytearray] = WeakKeyDictionary()
"""Fresh pages cost as much as the copying, so a log is used again along with its memory."""


class Spans(NamedTuple):
    """The host's arrays that are in the heap, one row for each."""

    descriptor: np.ndarray
    host: np.ndarray
    low: np.ndarray
    high: np.ndarray
    place: np.ndarray

    def overlapping(self, array: np.ndarray) -> np.ndarray:
        low, high = np.lib.array_utils.byte_bounds(array)
        return (self.low < high) & (low < self.high)

    def tangled(self) -> np.ndarray:
        """The rows whose spans overlap another's."""
        order = np.argsort(self.low, kind="stable")
        order = order[self.low[order] < self.high[order]]
        low, high = self.low[order], self.high[order]
        overlaps = np.zeros(len(order), bool)
        overlaps[1:] = low[1:] < np.maximum.accumulate(high)[:-1]
        overlaps[:-1] |= high[:-1] > low[1:]
        return order[overlaps]


class Image:
    def __init__(self, code: CopierCode, memory: Memory) -> None:
        self.code, self.memory = code, memory
        self.objects: list[Any] = []
        self.settled_top = memory.start
        self._settled_arrays = np.empty(0, np.int64)
        self._log = _logs.setdefault(memory, bytearray(_ENTRY.itemsize))
        self._table = bytearray(8 * _FIRST_TABLE_SLOTS)
        self._block = ctypes.create_string_buffer(STATE_OFFSET + (State.layout.size or 0))
        self.launch = LaunchRecord(ctypes.addressof(self._block))
        self.launch[ir.Launch.lowest_failure] = NO_FAILURE
        state = self.state = Record(self.launch.place + STATE_OFFSET)
        state[State.constants] = id(code.constants) + cpython.TUPLE_ITEMS
        state[State.objects], state[State.log], state[State.table] = map(
            id, (self.objects, self._log, self._table)
        )
        state[State.slots], state[State.entries] = (
            ctypes.addressof(ctypes.c_char.from_buffer(each)) for each in (self._table, self._log)
        )
        state[State.capacity] = len(self._log) // _ENTRY.itemsize
        state[State.is_remote] = not code.device.shares_host_memory
        state[State.mask] = _FIRST_TABLE_SLOTS - 1
        state[State.top], state[State.end] = memory.start + -memory.start % 64, memory.end

    def _call(self, name: str, *args: int) -> int:
        function, sites = self.code.entry(name)
        self.launch[ir.Launch.trace_length] = 0
        function(self.launch.place, *args)
        if failure := self.launch.failure(sites):
            self.launch[ir.Launch.lowest_failure] = NO_FAILURE
            raise _SETBACKS.get(failure[0].reason or 0, Mismatch)
        return self.state[State.result]

    @property
    def top(self) -> int:
        return self.state[State.top]

    @property
    def has_repeats(self) -> bool:
        """Whether some object has been met twice."""
        return bool(self.state[State.repeats])

    def mark(self) -> Mark:
        return Mark(self.top, self.state[State.length], len(self.objects))

    def reset(self, top: int) -> None:
        """Forget every object, for a heap in which nothing has settled."""
        state = self.state.words
        state[_LENGTH] = state[_CURSOR] = 0
        state[_TOP] = top
        if state[_INDEXED]:
            state[_INDEXED], self._table[:] = 0, bytes(len(self._table))
        self.objects.clear()

    def rewind(self, mark: Mark) -> None:
        """Forget the objects that have been copied since, and free their room."""
        self._call("forget", mark.entries)
        del self.objects[mark.objects :]
        self.state[State.top] = mark.top

    def reserve(self, size: int) -> int:
        """Room that starts on a cache line of its own."""
        place = self.top + -self.top % 64
        if place + size > self.memory.end:
            raise HeapFull(place + size - self.memory.start)
        self.state[State.top] = place + size + -size % 8
        return place

    def copy_roots(self, kernel: int, roots: tuple[Any, ...]) -> int:
        place = self._call(f"copy_roots_{kernel}", id(roots))
        self.code.copied += self.state[State.length] - self.state[State.settled] + 10
        return place

    def copy_column(
        self, kernel: int, position: int, objects: list[Any], count: int, owner: int
    ) -> int:
        self.code.copied += count
        return self._call(f"copy_column_{kernel}_{position}", id(objects), count, owner)

    def refresh(self, live: Any) -> bool:
        """Copy an object's attributes to the device again. False if it has no record of its own."""
        if record := self._call("refresh", id(live)):
            self.memory.upload(record, record + self.state[State.result_size])
        return bool(record)

    def settle(self, since: Mark) -> None:
        """Hand what has been copied over to the device, which may change it from now on."""
        self.memory.upload(since.top, self.top)
        self._settled_arrays = np.concatenate([self._settled_arrays, self._unsettled_arrays()])
        self.state[State.settled], self.settled_top = self.state[State.length], self.top

    def make_list(self, what: str, kernel: int, place: int, count: int) -> list[Any]:
        """The "results", or what was "printed". New objects are empty until `write_back`."""
        self.code.copied += count
        holder: list[list[Any]] = []
        self._call(f"make_{what}_{kernel}", place, count, id(holder))
        return holder[0]

    def write_back(self, first_entry: int) -> None:
        self._call("write_back", first_entry)

    def make_exception(self, roots: int, reason: int) -> tuple[BaseException, int]:
        """The exception, and the number of the place that first raised it."""
        self._call("make_exception", roots, reason)
        return self.objects.pop()()

    @property
    def has_arrays(self) -> bool:
        return bool(len(self._settled_arrays) or len(self._unsettled_arrays()))

    def spans(self) -> Spans:
        descriptors = np.unique(np.concatenate([self._settled_arrays, self._unsettled_arrays()]))
        host, low, size, place = (
            self.words(descriptors, field)
            for field in (Descriptor.host, Descriptor.low, Descriptor.size, Descriptor.place)
        )
        return Spans(descriptors, host, low, low + size, place)

    def _unsettled_arrays(self) -> np.ndarray:
        entries = np.frombuffer(self._log, _ENTRY, self.state[State.length])[
            self.state[State.settled] :
        ]
        return entries["record"][entries["kind"] == ledger.ARRAY]

    def words(self, records: np.ndarray, field: ir.Field) -> np.ndarray:
        return self._heap()[(records - self.memory.start + (field.offset or 0)) // 8]

    def _heap(self) -> np.ndarray:
        return self.memory.host[: self.memory.capacity // 8 * 8].view(np.int64)

    def share_overlapping_arrays(self) -> None:
        """Two arrays over the same memory have separate copies, so neither may be written."""
        spans = self.spans()
        overlapping = spans.descriptor[spans.tangled()]
        is_new = self.words(overlapping, Descriptor.shared) != Descriptor.OVERLAPPING
        for descriptor in overlapping[is_new].tolist():
            self.set_word(descriptor, Descriptor.shared, Descriptor.OVERLAPPING)

    def set_word(self, record: int, field: ir.Field, value: int) -> None:
        Record(record)[field] = value
        self.memory.upload(record + (field.offset or 0), record + (field.offset or 0) + 8)
