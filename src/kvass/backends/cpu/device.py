"""The CPU as a device. Its heap is the host's own copy, so nothing is transferred."""

import llvmlite.binding as llvm
import numpy as np

from kvass.backends.base import Device, DeviceInfo, Kernel, Memory
from kvass.backends.code import Code
from kvass.backends.cpu import threads
from kvass.backends.cpu.kernel import CpuKernel

_MAX_SCRATCH = 4 << 30


class CpuMemory(Memory):
    def __init__(self, capacity: int, arena_size: int) -> None:
        workers = max(1, min(threads.COUNT, _MAX_SCRATCH // arena_size))
        super().__init__(capacity, arena_size, workers, mirrored_arenas=workers)
        self._shadow = np.empty(0, np.uint8)
        self._saved = self.host[:0]

    def upload(self, start: int, end: int) -> None:
        pass

    def download(self, start: int, end: int) -> None:
        pass

    def move(self, target: int, source: int, size: int) -> None:
        self.bytes(target, target + size)[:] = self.bytes(source, source + size)

    def checkpoint(self, start: int, end: int) -> None:
        self._saved = self.bytes(start, end)
        if len(self._shadow) < len(self._saved):
            self._shadow = np.empty(self.capacity, np.uint8)
        self._shadow[: len(self._saved)] = self._saved

    def roll_back(self) -> None:
        self._saved[:] = self._shadow[: len(self._saved)]


class CpuDevice(Device):
    shares_host_memory = True
    first_arena_size = 8 << 20

    def __init__(self) -> None:
        super().__init__()
        self.info = DeviceInfo(
            name="cpu",
            kind="cpu",
            model=llvm.get_host_cpu_name(),
            compute_units=threads.COUNT,
            doubles=True,
            max_heap=64 << 30,
            max_scratch=_MAX_SCRATCH,
            driver_version="LLVM " + ".".join(map(str, llvm.llvm_version_info)),
        )

    def build(self, code: Code) -> Kernel:
        return CpuKernel(code)

    def _allocate(self, capacity: int, arena_size: int) -> Memory:
        return CpuMemory(capacity, arena_size)
