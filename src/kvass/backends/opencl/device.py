"""OpenCL devices."""

import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import pyopencl as cl

from kvass.backends.accelerator import Accelerator, Buffer, Module
from kvass.backends.arrays import DeviceArray
from kvass.backends.base import DeviceInfo, Discovery
from kvass.backends.opencl.dialect import OPENCL
from kvass.errors import DeviceError
from kvass.ir import Function, reachable_ops
from kvass.ir.grid import Extents
from kvass.ir.opcodes import ATOMICS

_INSTALL_A_DRIVER = (
    "Install your GPU vendor's driver, or PoCL to run OpenCL on the CPU "
    "(on Debian and Ubuntu: apt install pocl-opencl-icd)."
)
_LONG_ATOMICS = "cl_khr_int64_base_atomics"

_owners: dict[cl.Context, "OpenCLDevice"] = {}


def owner_of(context: cl.Context) -> "OpenCLDevice":
    if context not in _owners:
        raise DeviceError(
            "this PyOpenCL object belongs to a context that is not Kvass's. "
            "Make it with the queue that kvass.opencl.queue() gives."
        )
    return _owners[context]


def discover() -> Discovery:
    """GPUs first, and the larger ones before the smaller."""
    try:
        platforms = cl.get_platforms()
    except cl.Error:  # the loader reports an error when no driver is installed
        return Discovery([], f"No OpenCL driver is installed. {_INSTALL_A_DRIVER}")
    handles: list[cl.Device] = []
    broken = []
    for platform in platforms:
        try:
            handles += platform.get_devices()
        except cl.Error as error:
            broken.append(f"The OpenCL driver {platform.name!r} is installed, but {error}.")
    handles.sort(key=lambda h: (not h.type & cl.device_type.GPU, -h.max_compute_units))
    advice = " ".join([*broken, _INSTALL_A_DRIVER]) if broken or not handles else None
    return Discovery([OpenCLDevice(f"opencl:{i}", each) for i, each in enumerate(handles)], advice)


def _describe(name: str, handle: cl.Device) -> DeviceInfo:
    def ask(*queries: str) -> Any:
        for query in queries:
            try:
                return getattr(handle, query)
            except (cl.Error, AttributeError):
                continue
        return None

    max_scratch = min(handle.max_mem_alloc_size // 4, 4 << 30)
    watchdog = ask("kernel_exec_timeout_nv")
    return DeviceInfo(
        name=name,
        kind="gpu" if handle.type & cl.device_type.GPU else "cpu",
        model=f"{handle.name.strip()} ({handle.platform.name.strip()})",
        compute_units=handle.max_compute_units,
        doubles="cl_khr_fp64" in handle.extensions,
        max_heap=handle.max_mem_alloc_size - max_scratch,
        max_scratch=max_scratch,
        vendor=handle.vendor.strip(),
        version=handle.version.strip(),
        driver_version=handle.driver_version.strip(),
        memory=handle.global_mem_size,
        clock_mhz=handle.max_clock_frequency or None,
        local_memory=handle.local_mem_size,
        max_group_size=handle.max_work_group_size,
        max_group_shape=tuple(handle.max_work_item_sizes),
        warp_size=ask("warp_size_nv", "wavefront_width_amd"),
        watchdog=None if watchdog is None else bool(watchdog),
        max_subdevices=ask("partition_max_sub_devices"),
        extensions=tuple(sorted(handle.extensions.split())),
    )


class OpenCLDevice(Accelerator):
    title, dialect = "OpenCL", OPENCL

    def __init__(self, name: str, handle: cl.Device) -> None:
        super().__init__(_describe(name, handle))
        self.handle, self.compiler_version = handle, handle.platform.version.strip()
        self.needs_one_barrier = "Portable Computing Language" in handle.platform.name
        exact = cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT & handle.single_fp_config
        self.build_options = ["-w", *["-cl-fp32-correctly-rounded-divide-sqrt"] * bool(exact)]

    @cached_property
    def queue(self) -> cl.CommandQueue:
        made = cl.CommandQueue(cl.Context([self.handle]))
        queue = vars(self).setdefault("queue", made)  # two threads must not each get a context
        _owners[queue.context] = self
        return queue

    @contextmanager
    def driver(self) -> Iterator[cl.CommandQueue]:
        """Every call into the driver goes through here."""
        self.require_own_process()
        try:
            yield self.queue
        except cl.Error as error:
            raise DeviceError(f"{self.info}, failed: {error}") from error

    def partition(self, compute_units: int) -> Sequence["OpenCLDevice"]:
        with self.driver():
            rule: Any = [cl.device_partition_property.EQUALLY, compute_units]
            parts = self.handle.create_sub_devices(rule)
        prefix = f"{self.info.name}/{compute_units}"
        return [OpenCLDevice(f"{prefix}.{index}", part) for index, part in enumerate(parts)]

    def require_features(self, entry: Function) -> None:
        super().require_features(entry)
        atomics = (op for op in reachable_ops([entry]) if op.code in ATOMICS)
        if _LONG_ATOMICS not in self.info.extensions and any(
            op.results[0].type.bits == 64 for op in atomics
        ):
            raise DeviceError(
                f"{self.info}, lacks the extension {_LONG_ATOMICS}, for atomic updates of 64 bits. "
                "Use arrays of 32-bit numbers, or another device."
            )

    def compile(self, source: str, parameters: str) -> Module:
        with self.driver() as queue:
            return _Module(self, cl.Program(queue.context, source), parameters)

    def load(self, binary: bytes, parameters: str) -> Module:
        with self.driver() as queue:
            return _Module(self, cl.Program(queue.context, [self.handle], [binary]), parameters)

    def adopt(self, live: Any) -> DeviceArray:
        with self.driver():
            live.finish()
            if live.queue:
                live.queue.finish()
        buffer = live.base_data or self.buffer(1)
        return DeviceArray(self, buffer, live.offset, live.shape, live.strides, live.dtype, True)

    def buffer(self, size: int) -> Buffer:
        with self.driver() as queue:
            return cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, size)

    def pinned(self, size: int) -> np.ndarray:
        with self.driver() as queue:
            buffer = cl.Buffer(queue.context, cl.mem_flags.ALLOC_HOST_PTR, size)
            access: Any = cl.map_flags.READ | cl.map_flags.WRITE
            return cl.enqueue_map_buffer(queue, buffer, access, 0, (size,), np.dtype(np.uint8))[0]

    def copy_in(self, buffer: Buffer, offset: int, data: np.ndarray) -> None:
        with self.driver() as queue:
            cl.enqueue_copy(queue, buffer, data, dst_offset=offset)

    def copy_out(self, buffer: Buffer, offset: int, data: np.ndarray) -> None:
        with self.driver() as queue:
            cl.enqueue_copy(queue, data, buffer, src_offset=offset)

    def copy(self, target: Buffer, to: int, source: Buffer, at: int, size: int) -> None:
        with self.driver() as queue:
            cl.enqueue_copy(
                queue, target, source, byte_count=size, dst_offset=to, src_offset=at
            ).wait()

    def mailbox(self, words: int) -> tuple[Buffer, Callable[[], np.ndarray]]:
        buffer, copy = self.buffer(8 * words), np.zeros(words, np.int64)
        self.copy_in(buffer, 0, copy)

        def read() -> np.ndarray:
            self.copy_out(buffer, 0, copy)
            return copy

        return buffer, read


class _Module(Module):
    def __init__(self, device: OpenCLDevice, program: cl.Program, parameters: str) -> None:
        self.device = device
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", cl.CompilerWarning)
            self.program = program.build(device.build_options)
        self.kernel = cl.Kernel(self.program, "entry")
        self.kernel.set_scalar_arg_dtypes([None if c == "P" else np.dtype(c) for c in parameters])
        self.lock = threading.Lock()  # a kernel object holds its arguments

    def run(self, groups: Extents, group: Extents, arguments: Sequence[Any]) -> None:
        with self.device.driver() as queue:
            with self.lock:
                done = self.kernel(queue, groups, group, *arguments, g_times_l=True)
            done.wait()

    def binary(self) -> bytes:
        with self.device.driver():
            return bytes(self.program.binaries[0])
