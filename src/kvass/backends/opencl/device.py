"""OpenCL devices. The heap and the arenas share one buffer."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np
import pyopencl as cl

from kvass import passes
from kvass.backends.base import Device, DeviceInfo, Kernel, LaunchRecord, Memory
from kvass.backends.cfamily import print_kernel, types_used
from kvass.backends.opencl.dialect import OPENCL
from kvass.errors import DeviceError
from kvass.ir import F64, Function, Worker, reachable_ops

_GROUP_SIZE = 64
_THREADS_PER_UNIT = {"gpu": 1024, "cpu": 4 * _GROUP_SIZE}


def discover() -> Iterator["OpenCLDevice"]:
    """GPUs first, and the larger ones before the smaller."""
    try:
        platforms = cl.get_platforms()
    except cl.Error:
        return  # the loader reports an error when no driver is installed
    handles: list[cl.Device] = []
    for platform in platforms:
        try:
            handles += platform.get_devices()
        except cl.Error:
            continue  # a driver whose hardware is absent
    handles.sort(key=lambda h: (not h.type & cl.device_type.GPU, -h.max_compute_units))
    for index, handle in enumerate(handles):
        yield OpenCLDevice(f"opencl:{index}", handle)


class OpenCLDevice(Device):
    shares_host_memory = False
    first_arena_size = 2048 + 128  # not a power of two, or all arenas would share cache sets

    def __init__(self, name: str, handle: cl.Device) -> None:
        super().__init__()
        self.handle = handle
        self.process = os.getpid()
        exact = cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT & handle.single_fp_config
        self.build_options = ["-w", *["-cl-fp32-correctly-rounded-divide-sqrt"] * bool(exact)]
        max_scratch = min(handle.max_mem_alloc_size // 4, 4 << 30)
        self.info = DeviceInfo(
            name=name,
            kind="gpu" if handle.type & cl.device_type.GPU else "cpu",
            model=f"{handle.name.strip()} ({handle.platform.name.strip()})",
            compute_units=handle.max_compute_units,
            doubles="cl_khr_fp64" in handle.extensions,
            max_heap=handle.max_mem_alloc_size - max_scratch,
            max_scratch=max_scratch,
        )

    @cached_property
    def queue(self) -> cl.CommandQueue:
        return cl.CommandQueue(cl.Context([self.handle]))

    @contextmanager
    def driver(self) -> Iterator[cl.CommandQueue]:
        """Every call into the driver goes through here."""
        if os.getpid() != self.process:
            raise DeviceError(
                f"{self.info.name} was opened before this process forked, and OpenCL does not "
                "survive that. Start processes with multiprocessing's 'spawn' method."
            )
        try:
            yield self.queue
        except cl.Error as error:
            raise DeviceError(f"{self.info.name}, {self.info.model}, failed: {error}") from error

    def build(self, item: Function) -> Kernel:
        return OpenCLKernel(self, item)

    def _allocate(self, capacity: int, arena_size: int) -> Memory:
        return OpenCLMemory(self, capacity, arena_size)


class OpenCLMemory(Memory):
    def __init__(self, device: OpenCLDevice, capacity: int, arena_size: int) -> None:
        info = device.info
        most = info.compute_units * _THREADS_PER_UNIT[info.kind]
        workers = max(1, min(most, info.max_scratch // arena_size))
        super().__init__(capacity, arena_size, workers, mirrored_arenas=1)
        self.device = device
        self.buffer = self._new_buffer(capacity + workers * arena_size)
        self._shadow: cl.Buffer | None = None
        self._saved = (0, 0)

    def _new_buffer(self, size: int) -> cl.Buffer:
        with self.device.driver() as queue:
            return cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, size)

    def upload(self, start: int, end: int) -> None:
        self.write(start, self.bytes(start, end))

    def download(self, start: int, end: int) -> None:
        self.read(start, self.bytes(start, end))

    def write(self, place: int, array: np.ndarray) -> None:
        with self.device.driver() as queue:
            if array.size:
                cl.enqueue_copy(queue, self.buffer, array, dst_offset=place - self.start)

    def read(self, place: int, array: np.ndarray) -> None:
        with self.device.driver() as queue:
            if array.size:
                cl.enqueue_copy(queue, array, self.buffer, src_offset=place - self.start)

    def move(self, target: int, source: int, size: int) -> None:
        self._copy(self.buffer, target, self.buffer, source, size)

    def checkpoint(self, start: int, end: int) -> None:
        self._shadow = self._shadow or self._new_buffer(self.capacity)
        self._saved = start, end
        self._copy(self._shadow, start, self.buffer, start, end - start)

    def roll_back(self) -> None:
        if self._shadow:
            start, end = self._saved
            self._copy(self.buffer, start, self._shadow, start, end - start)

    def _copy(self, target: cl.Buffer, to: int, source: cl.Buffer, at: int, size: int) -> None:
        to, at = to - self.start, at - self.start
        with self.device.driver() as queue:
            if size:
                cl.enqueue_copy(
                    queue, target, source, byte_count=size, dst_offset=to, src_offset=at
                ).wait()


class OpenCLKernel(Kernel):
    def __init__(self, device: OpenCLDevice, item: Function) -> None:
        self.device = device
        (entry,), self.sites = passes.lower_kernel(
            item, lanes=1, explains=True, has_stack=False, chunks_at_once=1
        )
        if F64 in types_used(entry) and not device.info.doubles:
            raise DeviceError(
                f"{device.info.name}, {device.info.model}, has no doubles, which Python's floats "
                "are. Use np.float32 throughout, or another device."
            )
        ops = reachable_ops([entry])
        self.uses_arena = any(op.code == "get" and op.attr is Worker.arena_end for op in ops)
        self.text = print_kernel(entry, OPENCL)
        self.lock = threading.Lock()  # a kernel object holds its arguments
        with device.driver() as queue, warnings.catch_warnings():
            warnings.simplefilter("ignore", cl.CompilerWarning)
            program = cl.Program(queue.context, self.text).build(device.build_options)
            self.kernel = cl.Kernel(program, "map")

    def run(self, memory: Memory, launch: LaunchRecord, count: int) -> None:
        one_each = self.device.info.kind == "gpu" and not self.uses_arena
        self._launch(
            memory, launch, range(count), count if one_each else min(count, memory.workers)
        )

    def run_alone(self, memory: Memory, launch: LaunchRecord, first: int, stop: int) -> None:
        self._launch(memory, launch, range(first, stop), 1)

    def _launch(self, memory: Memory, launch: LaunchRecord, items: range, workers: int) -> None:
        assert isinstance(memory, OpenCLMemory)
        numbers = np.array([memory.start, launch.place, items.start, items.stop, workers], np.int64)
        memory.upload(launch.place, launch.place + launch.SIZE)
        with self.device.driver() as queue, self.lock:
            self.kernel.set_args(memory.buffer, *numbers)
            grid = workers + -workers % _GROUP_SIZE
            cl.enqueue_nd_range_kernel(queue, self.kernel, (grid,), (_GROUP_SIZE,))
        memory.download(launch.place, launch.place + launch.SIZE)

    def strategy(self) -> str:
        if self.uses_arena:
            return "Each OpenCL thread runs items one after another, in an arena of its own."
        return "Items run as OpenCL threads, with no arena."

    def source(self) -> str:
        return self.text
