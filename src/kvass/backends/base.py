"""What every device provides: memory, and kernels built from the IR."""

import ctypes
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from kvass.backends.arrays import DeviceArray
from kvass.backends.code import Code
from kvass.ir import I32, Field, Launch
from kvass.ir.runtime import TRACE_LENGTH, WORD, Site

_INTS, _WORDS = ctypes.c_int32 * 256, ctypes.c_int64 * 128


@dataclass(frozen=True)
class DeviceInfo:
    """One place where Kvass can run. Pass it, or its `name`, as `device=`."""

    name: str
    kind: Literal["cpu", "gpu"]
    model: str
    compute_units: int
    doubles: bool
    max_heap: int
    """The most bytes of objects and results that one call may hold there."""
    max_scratch: int
    """The most bytes that the items which are running at one time may allocate."""
    # A device that cannot answer one of the rest gives None.
    vendor: str | None = None
    version: str | None = None
    """Of OpenCL, or CUDA's compute capability."""
    driver_version: str | None = None
    memory: int | None = None
    clock_mhz: int | None = None
    local_memory: int | None = None
    """The most bytes that the threads of one group may share."""
    max_group_size: int | None = None
    max_group_shape: tuple[int, ...] | None = None
    warp_size: int | None = None
    watchdog: bool | None = None
    """Whether the system stops a kernel that keeps a display waiting."""
    max_subdevices: int | None = None
    extensions: tuple[str, ...] = ()

    @property
    def api(self) -> str:
        """Which of "cpu", "cuda" and "opencl" reaches it."""
        return self.name.partition(":")[0]

    def partition(self, compute_units: int) -> list["DeviceInfo"]:
        """Sub-devices with that many of this device's compute units each."""
        from kvass.backends import partition

        return partition(self, compute_units)

    def __str__(self) -> str:
        return f"{self.name}, {self.model}"


class Record:
    """The host's view of a record whose fields are fixed words."""

    def __init__(self, place: int) -> None:
        self.place = place
        self.ints, self.words = _INTS.from_address(place), _WORDS.from_address(place)

    def __getitem__(self, field: Field) -> int:
        offset = field.offset or 0
        return self.ints[offset >> 2] if field.type is I32 else self.words[offset >> 3]

    def __setitem__(self, field: Field, value: int) -> None:
        offset = field.offset or 0
        if field.type is I32:
            self.ints[offset >> 2] = value
        else:
            self.words[offset >> 3] = value


class LaunchRecord(Record):
    SIZE = (Launch.layout.size or 0) + 8 * TRACE_LENGTH

    def failure(self, sites: list[Site]) -> list[Site]:
        """The site that failed and then the calls around it, or nothing if all went well."""
        trace = self.place + (Launch.layout.size or 0)
        return [sites[Record(trace + 8 * i)[WORD]] for i in range(self[Launch.trace_length])]


class Memory(ABC):
    """A heap, and an arena for each worker.

    The host builds the heap in an array of its own, and a place in the heap is its address there. A
    device with separate memory subtracts `start`.
    """

    def __init__(self, capacity: int, arena_size: int, workers: int, mirrored_arenas: int) -> None:
        self.capacity, self.arena_size, self.workers = capacity, arena_size, workers
        self.host = np.empty(capacity + arena_size * mirrored_arenas, np.uint8)
        self.start: int = self.host.ctypes.data
        self.end = self.start + capacity
        """The arenas begin here."""

    def bytes(self, start: int, end: int) -> np.ndarray:
        return self.host[start - self.start : end - self.start]

    @abstractmethod
    def upload(self, start: int, end: int) -> None: ...

    @abstractmethod
    def download(self, start: int, end: int) -> None: ...

    def write(self, place: int, array: np.ndarray) -> None:
        """Copy a contiguous array into the device's heap. The host's view may be passed over."""
        self.bytes(place, place + array.nbytes)[:] = array.reshape(-1).view(np.uint8)
        self.upload(place, place + array.nbytes)

    def read(self, place: int, array: np.ndarray) -> None:
        """The reverse of `write`."""
        self.download(place, place + array.nbytes)
        array.reshape(-1).view(np.uint8)[:] = self.bytes(place, place + array.nbytes)

    @abstractmethod
    def move(self, target: int, source: int, size: int) -> None:
        """Copy within the device's heap."""

    @abstractmethod
    def checkpoint(self, start: int, end: int) -> None:
        """Remember this part of the device's heap."""

    @abstractmethod
    def roll_back(self) -> None:
        """Restore the last checkpoint."""


class Stalled(Exception):
    """A launch was cancelled. Run again, its kernel will go about it in another way."""


class Kernel(ABC):
    sites: list[Site]
    """For a trace that `run_alone` left."""

    @abstractmethod
    def run(self, memory: Memory, launch: LaunchRecord, count: int) -> None:
        """Run the items. If some fail, the first is at or just after `Launch.lowest_failure`."""

    @abstractmethod
    def run_alone(self, memory: Memory, launch: LaunchRecord, first: int, stop: int) -> None:
        """Run some items in order, in the first arena, until one fails."""

    @abstractmethod
    def strategy(self) -> str:
        """A sentence on how the items are spread over the hardware."""

    @abstractmethod
    def source(self) -> str:
        """The generated code."""

    def build_everything(self) -> None:  # noqa: B027
        """Build now what would otherwise wait until there is enough work."""


class Device(ABC):
    info: DeviceInfo
    shares_host_memory: bool
    has_a_bus = False
    """Whether copying to it can overlap with its work."""
    first_arena_size: int

    _LARGEST_SPARE = 1 << 29

    def __init__(self) -> None:
        self._spare: list[Memory] = []

    @abstractmethod
    def build(self, code: Code) -> Kernel:
        """A kernel from `item(arguments, index)`, which has been through `passes.optimise`."""

    @abstractmethod
    def _allocate(self, capacity: int, arena_size: int) -> Memory: ...

    def adopt(self, live: Any) -> DeviceArray:
        """Only for another library's array that is on this device."""
        raise NotImplementedError

    def partition(self, compute_units: int) -> Sequence["Device"]:
        """Only for a device whose record has `max_subdevices`."""
        raise NotImplementedError

    def acquire(self, capacity: int, arena_size: int) -> Memory:
        """Fresh pages cost more than most calls, so the last call's memory is used again."""
        try:
            spare = self._spare.pop()  # atomic, so no two threads get it
        except IndexError:
            return self._allocate(capacity, arena_size)
        if spare.capacity >= capacity and spare.arena_size == arena_size:
            return spare
        del spare
        return self._allocate(capacity, arena_size)

    def release(self, memory: Memory) -> None:
        # On the CPU, only the pages that an item has touched are really taken.
        scratch = memory.arena_size * (memory.workers if self.has_a_bus else 16)
        if max(memory.capacity, scratch) <= self._LARGEST_SPARE:
            # The pieces of a job run side by side, so a few small ones are kept.
            is_small = self.has_a_bus and memory.capacity <= self._LARGEST_SPARE >> 3
            self._spare[: -3 if is_small else None] = []
            self._spare.append(memory)


class Discovery(NamedTuple):
    """What one API reaches and, if its driver is missing or broken, what to do about that."""

    devices: Sequence[Device]
    advice: str | None = None
