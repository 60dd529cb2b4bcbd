"""CUDA devices. Each uses its GPU's primary context, as PyTorch, CuPy and JAX do."""

import ctypes
import struct
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from cuda.bindings import driver as cu
from cuda.core.utils import StridedMemoryView

from kvass.backends.accelerator import Accelerator, Buffer, Module
from kvass.backends.arrays import BUFFER_ALIGNMENT, DeviceArray, packed_strides
from kvass.backends.base import DeviceInfo, Discovery
from kvass.backends.cuda import compiler
from kvass.backends.cuda.dialect import CUDA
from kvass.errors import DeviceError
from kvass.ir.grid import Extents

_OLDEST_DRIVER = 13000
_COPY_STREAM = cu.CUstream(cu.CU_STREAM_PER_THREAD)
"""Each host thread has its own, so copies overlap with each other and with kernels."""


def _checked(status: Any, result: Any = None, *, culprit: object = "CUDA, as it started") -> Any:
    if status:
        text = cu.cuGetErrorString(status)[1] or b"unknown error"
        raise DeviceError(f"{culprit}, failed: {text.decode()} ({status.name})")
    return result


def discover() -> Discovery:
    """In CUDA's order, so that "cuda:1" is the GPU that PyTorch calls so."""
    try:
        _checked(*cu.cuInit(0))
    except (DeviceError, RuntimeError) as error:  # the latter, if there is no library to load
        return Discovery([], f"CUDA needs an NVIDIA GPU and its driver, and here: {error}")
    if _checked(*cu.cuDriverGetVersion()) < _OLDEST_DRIVER:
        return Discovery([], "CUDA needs NVIDIA's driver 580 or later. OpenCL works with this one.")
    return Discovery([CudaDevice(index) for index in range(_checked(*cu.cuDeviceGetCount()))])


def _describe(index: int, handle: Any) -> DeviceInfo:
    def ask(name: str) -> int:
        attribute = getattr(cu.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return _checked(*cu.cuDeviceGetAttribute(attribute, handle))

    memory, driver = _checked(*cu.cuDeviceTotalMem(handle)), _checked(*cu.cuDriverGetVersion())
    max_scratch = min(memory // 8, 4 << 30)
    return DeviceInfo(
        name=f"cuda:{index}",
        kind="gpu",
        model=_checked(*cu.cuDeviceGetName(256, handle)).partition(b"\0")[0].decode().strip(),
        compute_units=ask("MULTIPROCESSOR_COUNT"),
        doubles=True,
        max_heap=memory * 7 // 8 - max_scratch,
        max_scratch=max_scratch,
        vendor="NVIDIA Corporation",
        version=f"{ask('COMPUTE_CAPABILITY_MAJOR')}.{ask('COMPUTE_CAPABILITY_MINOR')}",
        driver_version=f"CUDA {driver // 1000}.{driver % 1000 // 10}",
        memory=memory,
        clock_mhz=ask("CLOCK_RATE") // 1000 or None,
        local_memory=ask("MAX_SHARED_MEMORY_PER_BLOCK"),
        max_group_size=ask("MAX_THREADS_PER_BLOCK"),
        max_group_shape=tuple(ask(f"MAX_BLOCK_DIM_{axis}") for axis in "XYZ"),
        warp_size=ask("WARP_SIZE"),
        watchdog=bool(ask("KERNEL_EXEC_TIMEOUT")),
    )


class _Allocation(int):
    """A buffer is its address. This kind frees the memory when it goes."""

    keeper: object


class CudaDevice(Accelerator):
    title, dialect = "CUDA", CUDA

    def __init__(self, index: int) -> None:
        self.index, self._handle = index, _checked(*cu.cuDeviceGet(index))
        super().__init__(_describe(index, self._handle))
        self.compiler_version = compiler.version()

    @cached_property
    def _context(self) -> Any:
        return _checked(*cu.cuDevicePrimaryCtxRetain(self._handle), culprit=self.info)

    @cached_property
    def stream(self) -> Any:
        """Kernels run here."""
        made = self.call(cu.cuStreamCreate, int(cu.CUstream_flags.CU_STREAM_NON_BLOCKING))
        return vars(self).setdefault("stream", made)  # two threads must not each get one

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        """Every call into the driver goes through here. The thread's own context is put back."""
        self.require_own_process()
        cu.cuCtxPushCurrent(self._context)
        try:
            outcome = function(*args)
        finally:
            cu.cuCtxPopCurrent()
        return _checked(*outcome, culprit=self.info) if outcome[0] else outcome[-1]

    def free_with(self, owner: object, function: Callable[..., Any], handle: Any) -> None:
        def free() -> None:
            with suppress(DeviceError):  # a lost device, or a parent process's
                self.call(function, handle)

        weakref.finalize(owner, free).atexit = False

    def compile(self, source: str, parameters: str) -> Module:
        capability = int(str(self.info.version).replace(".", ""))
        return self.load(compiler.compile_for(source, capability), parameters)

    def load(self, binary: bytes, parameters: str) -> Module:
        return _Module(self, binary, parameters)

    def adopt(self, live: Any) -> DeviceArray:
        view = self.call(lambda: (0, StridedMemoryView.from_dlpack(live, int(self.stream))))
        shape, dtype = tuple(view.shape), np.dtype(view.dtype)
        strides = packed_strides(shape, dtype.itemsize)
        if view.strides is not None:
            strides = tuple(stride * dtype.itemsize for stride in view.strides)
        offset = view.ptr % BUFFER_ALIGNMENT
        return DeviceArray(
            self, view.ptr - offset, offset, shape, strides, dtype, not view.readonly, view
        )

    def buffer(self, size: int) -> Buffer:
        allocation = _Allocation(int(self.call(cu.cuMemAlloc, size)))
        allocation.keeper = set()  # an int cannot be weakly referenced
        self.free_with(allocation.keeper, cu.cuMemFree, int(allocation))
        return allocation

    def pinned(self, size: int) -> np.ndarray:
        flags = cu.CU_MEMHOSTALLOC_PORTABLE | cu.CU_MEMHOSTALLOC_DEVICEMAP
        pointer = self.call(cu.cuMemHostAlloc, size, flags)
        block = (ctypes.c_uint8 * size).from_address(int(pointer))
        self.free_with(block, cu.cuMemFreeHost, pointer)
        return np.frombuffer(memoryview(block), np.uint8)

    def copy_in(self, buffer: Buffer, offset: int, data: np.ndarray) -> None:
        self._copy(cu.cuMemcpyHtoDAsync, buffer + offset, data.ctypes.data, data.nbytes)

    def copy_out(self, buffer: Buffer, offset: int, data: np.ndarray) -> None:
        self._copy(cu.cuMemcpyDtoHAsync, data.ctypes.data, buffer + offset, data.nbytes)

    def copy(self, target: Buffer, to: int, source: Buffer, at: int, size: int) -> None:
        """In the kernels' stream, which is the one that waits for an adopted array."""
        self._copy(cu.cuMemcpyDtoDAsync, target + to, source + at, size, self.stream)

    def _copy(
        self, function: Callable[..., Any], to: int, at: int, size: int, stream: Any = _COPY_STREAM
    ) -> None:
        self.call(function, to, at, size, stream)
        self.call(cu.cuStreamSynchronize, stream)

    def mailbox(self, words: int) -> tuple[Buffer, Callable[[], np.ndarray]]:
        """A kernel reaches pinned memory at its host address, so there is nothing to copy."""
        shared = self.pinned(8 * words).view(np.int64)
        shared[:] = 0
        return shared.ctypes.data, lambda: shared


class _Module(Module):
    def __init__(self, device: CudaDevice, binary: bytes, parameters: str) -> None:
        self.device, self._binary = device, binary
        module = device.call(cu.cuModuleLoadData, binary + b"\0")
        device.free_with(self, cu.cuModuleUnload, module)
        self._function = device.call(cu.cuModuleGetFunction, module, b"entry")
        # The driver takes a list of pointers to the arguments, and reads them while it launches.
        self._pack = struct.Struct(parameters).pack_into
        self._values = ctypes.create_string_buffer(struct.calcsize(parameters))
        first = ctypes.addressof(self._values)
        self._pointers = (ctypes.c_void_p * len(parameters))(
            *(first + struct.calcsize(f"{parameters[:i]}0{c}") for i, c in enumerate(parameters))
        )
        self._stream = device.stream
        self._rest = 0, device.stream, ctypes.addressof(self._pointers), 0
        self._lock = threading.Lock()

    def run(self, groups: Extents, group: Extents, arguments: Sequence[Any]) -> None:
        self.device.call(self._run, groups, group, arguments)

    def _run(self, groups: Extents, group: Extents, arguments: Sequence[Any]) -> Any:
        with self._lock:
            self._pack(self._values, 0, *arguments)
            outcome = cu.cuLaunchKernel(self._function, *groups, *group, *self._rest)
        return outcome if outcome[0] else cu.cuStreamSynchronize(self._stream)

    def binary(self) -> bytes:
        return self._binary
