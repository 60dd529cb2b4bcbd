"""What OpenCL and CUDA have in common: memory of their own, and kernels compiled from C."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cached_property
from time import perf_counter
from typing import Any

import numpy as np

from kvass.backends.base import Device, DeviceInfo, Kernel, LaunchRecord, Memory
from kvass.backends.cfamily import Dialect, print_kernel, types_used
from kvass.backends.code import Binary, Code
from kvass.errors import DeviceError
from kvass.interpreter import compiling
from kvass.ir import F64, Function, Launch, Worker, reachable_ops
from kvass.ir.grid import Extents
from kvass.ir.runtime import NO_FAILURE, Site

Buffer = Any
"""The driver's handle on some device memory, which is freed with its last reference."""

_GROUP_SIZE = 64
_THREADS_PER_UNIT = {"gpu": 1024, "cpu": 4 * _GROUP_SIZE}
_WORTH_STAGING, _STAGE_SIZE, _STAGING_THREADS = 8 << 20, 2 << 20, 8
_LEAST_SCRATCH = 16 << 20
_SLICE_SECONDS = 0.1
"""Windows gives a kernel two seconds before it resets the GPU."""


class Module(ABC):
    """One compiled kernel, named `entry`."""

    @abstractmethod
    def run(self, groups: Extents, group: Extents, arguments: Sequence[Any]) -> None:
        """Launch it behind the device's other kernels, and wait."""

    @abstractmethod
    def binary(self) -> bytes: ...


class Accelerator(Device):
    """A subclass supplies the driver's calls. Copies have finished when they return."""

    shares_host_memory, has_a_bus = False, True
    first_arena_size = 2048 + 128  # not a power of two, or all arenas would share cache sets

    title: str
    dialect: Dialect
    compiler_version: str
    needs_one_barrier = False
    """Its compiler mistranslates some kernels that have several."""

    def __init__(self, info: DeviceInfo) -> None:
        super().__init__()
        self.info, self._process = info, os.getpid()
        self.is_watched = info.kind == "gpu" and info.watchdog is not False
        self._stages = threading.local()

    @property
    def fingerprint(self) -> str:
        """A binary that one device built runs on any other with the same fingerprint."""
        info = self.info
        return f"{info.model}; {info.version}; {info.driver_version}; {self.compiler_version}"

    @abstractmethod
    def compile(self, source: str, parameters: str) -> Module:
        """`parameters` has a `struct` code for each of the kernel's, with P for a buffer."""

    @abstractmethod
    def load(self, binary: bytes, parameters: str) -> Module: ...

    @abstractmethod
    def buffer(self, size: int) -> Buffer: ...

    @abstractmethod
    def pinned(self, size: int) -> np.ndarray:
        """Host memory that the device copies at the full speed of its bus."""

    @abstractmethod
    def copy_in(self, buffer: Buffer, offset: int, data: np.ndarray) -> None: ...

    @abstractmethod
    def copy_out(self, buffer: Buffer, offset: int, data: np.ndarray) -> None: ...

    @abstractmethod
    def copy(self, target: Buffer, to: int, source: Buffer, at: int, size: int) -> None: ...

    @abstractmethod
    def mailbox(self, words: int) -> tuple[Buffer, Callable[[], np.ndarray]]:
        """Zeroed words that a kernel seldom writes, and the quickest way to read them after it."""

    def require_own_process(self) -> None:
        if os.getpid() != self._process:
            raise DeviceError(
                f"{self.info.name} was opened before this process forked, and {self.title} does "
                "not survive that. Start processes with multiprocessing's 'spawn' method."
            )

    def require_features(self, entry: Function) -> None:
        if F64 in types_used(entry) and not self.info.doubles:
            raise DeviceError(
                f"{self.info}, has no doubles, which Python's floats are. "
                "Use np.float32 throughout, or another device."
            )

    def send(self, buffer: Buffer, offset: int, array: np.ndarray) -> None:
        """Copy a contiguous array to the device."""

        def through(stage: np.ndarray, at: int, part: np.ndarray) -> None:
            stage[:] = part
            self.copy_in(buffer, offset + at, stage)

        self._transfer(array, through, lambda data: self.copy_in(buffer, offset, data))

    def fetch(self, buffer: Buffer, offset: int, array: np.ndarray) -> None:
        """The reverse of `send`."""

        def through(stage: np.ndarray, at: int, part: np.ndarray) -> None:
            self.copy_out(buffer, offset + at, stage)
            part[:] = stage

        self._transfer(array, through, lambda data: self.copy_out(buffer, offset, data))

    def _transfer(
        self,
        array: np.ndarray,
        staged: Callable[[np.ndarray, int, np.ndarray], None],
        direct: Callable[[np.ndarray], None],
    ) -> None:
        """One core copies far slower than the bus, so several fill pinned stages at once."""
        data = array.reshape(-1).view(np.uint8)
        if data.size < _WORTH_STAGING or self.info.kind != "gpu":
            if data.size:
                direct(data)
            return

        def stripe(first: int) -> None:
            if not hasattr(self._stages, "own"):
                self._stages.own = self.pinned(_STAGE_SIZE)
            for at in range(first * _STAGE_SIZE, data.size, _STAGING_THREADS * _STAGE_SIZE):
                part = data[at : at + _STAGE_SIZE]
                staged(self._stages.own[: part.size], at, part)

        self.require_own_process()
        stripes = [self._stagers.submit(stripe, first) for first in range(_STAGING_THREADS)]
        wait(stripes)
        for each in stripes:
            each.result()

    @cached_property
    def _stagers(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(_STAGING_THREADS, "kvass-staging")

    def slices(self, count: int, least: int, most: int = NO_FAILURE) -> Iterable[range]:
        """Cuts a job into launches that no watchdog minds. Each must end before the next."""
        if self.is_watched:
            return self._timed_slices(count, min(least, most), most)
        return [range(first, min(count, first + most)) for first in range(0, count, most)]

    def _timed_slices(self, count: int, least: int, most: int) -> Iterator[range]:
        first, size = 0, least
        while first < count:
            began = perf_counter()
            yield range(first, min(count, first + size))
            first += size
            growth = min(16, _SLICE_SECONDS / (perf_counter() - began + 1e-9))
            size = min(most, max(least, int(size * growth)))

    def build(self, code: Code) -> "CompiledKernel":
        if found := code.shelf.get(self.fingerprint):
            with suppress(DeviceError):  # a driver may change more often than its version
                module = self.load(found.code, CompiledKernel.PARAMETERS)
                return CompiledKernel(self, module, found.sites, **found.facts)
        with compiling():
            built = self._compile_item(code.entries[0])
        if code.shelf.keeps:  # some drivers compile again to give a binary
            facts = {"text": built.text, "uses_arena": built.uses_arena}
            code.shelf.put(self.fingerprint, Binary(built.module.binary(), facts, built.sites))
        return built

    def _compile_item(self, item: Function) -> "CompiledKernel":
        from kvass import passes  # which a kernel from the shelf does without

        (entry,), sites = passes.lower_kernel(
            item, lanes=1, explains=True, has_stack=False, chunks_at_once=1
        )
        self.require_features(entry)
        ops, text = reachable_ops([entry]), print_kernel(entry, self.dialect)
        uses_arena = any(op.code == "get" and op.attr is Worker.arena_end for op in ops)
        module = self.compile(text, CompiledKernel.PARAMETERS)
        return CompiledKernel(self, module, sites, text=text, uses_arena=uses_arena)

    def _allocate(self, capacity: int, arena_size: int) -> Memory:
        return DeviceMemory(self, capacity, arena_size)


class DeviceMemory(Memory):
    """The heap and the arenas share one buffer."""

    def __init__(self, device: Accelerator, capacity: int, arena_size: int) -> None:
        info = device.info
        most = info.compute_units * _THREADS_PER_UNIT[info.kind]
        workers = max(1, min(most, info.max_scratch // arena_size))
        self.device = device
        while True:
            try:
                self.buffer = device.buffer(capacity + workers * arena_size)
                break
            except DeviceError:  # other programs may hold most of it, and fewer threads will do
                if workers * arena_size <= _LEAST_SCRATCH or workers == 1:
                    raise
                workers = -(-workers // 4)
        super().__init__(capacity, arena_size, workers, mirrored_arenas=1)
        self._shadow: Buffer | None = None
        self._saved = (0, 0)

    def upload(self, start: int, end: int) -> None:
        self.write(start, self.bytes(start, end))

    def download(self, start: int, end: int) -> None:
        self.read(start, self.bytes(start, end))

    def write(self, place: int, array: np.ndarray) -> None:
        self.device.send(self.buffer, place - self.start, array)

    def read(self, place: int, array: np.ndarray) -> None:
        self.device.fetch(self.buffer, place - self.start, array)

    def move(self, target: int, source: int, size: int) -> None:
        self._copy(self.buffer, target, self.buffer, source, size)

    def checkpoint(self, start: int, end: int) -> None:
        self._shadow = self._shadow or self.device.buffer(self.capacity)
        self._saved = start, end
        self._copy(self._shadow, start, self.buffer, start, end - start)

    def roll_back(self) -> None:
        if self._shadow:
            start, end = self._saved
            self._copy(self.buffer, start, self._shadow, start, end - start)

    def _copy(self, target: Buffer, to: int, source: Buffer, at: int, size: int) -> None:
        if size:
            self.device.copy(target, to - self.start, source, at - self.start, size)


class CompiledKernel(Kernel):
    PARAMETERS = "Pqqqqq"

    def __init__(
        self, device: Accelerator, module: Module, sites: list[Site], *, text: str, uses_arena: bool
    ) -> None:
        self.device, self.module, self.sites = device, module, sites
        self.text, self.uses_arena = text, uses_arena

    def run(self, memory: Memory, launch: LaunchRecord, count: int) -> None:
        one_each = self.device.info.kind == "gpu" and not self.uses_arena
        for items in self.device.slices(count, memory.workers):
            workers = len(items) if one_each else min(len(items), memory.workers)
            self._launch(memory, launch, items, workers)
            if launch[Launch.lowest_failure] != NO_FAILURE:
                break

    def run_alone(self, memory: Memory, launch: LaunchRecord, first: int, stop: int) -> None:
        self._launch(memory, launch, range(first, stop), 1)

    def _launch(self, memory: Memory, launch: LaunchRecord, items: range, workers: int) -> None:
        assert isinstance(memory, DeviceMemory)
        arguments = memory.buffer, memory.start, launch.place, items.start, items.stop, workers
        memory.upload(launch.place, launch.place + launch.SIZE)
        self.module.run((-(-workers // _GROUP_SIZE), 1, 1), (_GROUP_SIZE, 1, 1), arguments)
        memory.download(launch.place, launch.place + launch.SIZE)

    def strategy(self) -> str:
        api = self.device.title
        if self.uses_arena:
            return f"Each {api} thread runs items one after another, in an arena of its own."
        return f"Items run as {api} threads, with no arena."

    def source(self) -> str:
        return self.text
