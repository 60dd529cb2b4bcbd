"""Programs of hand-written kernels, built for each device when it first runs one."""

import os
import threading
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import pyopencl as cl

from kvass.backends.opencl import sources
from kvass.backends.opencl.device import OpenCLDevice
from kvass.backends.opencl.sources import Parameter
from kvass.backends.sizes import Size, extents_of, group_for
from kvass.errors import DeviceError
from kvass.launch.blocks import DeviceName
from kvass.opencl import archives, queues
from kvass.opencl.arguments import Arguments
from kvass.opencl.texts import Source


class _Built(NamedTuple):
    program: cl.Program
    signatures: dict[str, list[Parameter]]


class Program:
    """Its kernels are its attributes, and also the values of `kernels`."""

    def __init__(self, origin: Source | dict[str, archives.Binary], device: DeviceName) -> None:
        self._origin, self._device = origin, queues.resolve(device)
        self._built: dict[OpenCLDevice, _Built] = {}
        self.kernels = {name: Kernel(self, name) for name in self._on(self._device).signatures}

    def __getattr__(self, name: str) -> "Kernel":
        kernels = vars(self).get("kernels", {})
        if name not in kernels:
            raise AttributeError(f"the program has no kernel {name!r}, only {', '.join(kernels)}")
        return kernels[name]

    def _on(self, device: OpenCLDevice) -> _Built:
        if device not in self._built:
            origin = self._origin
            built = _build(origin, device) if isinstance(origin, Source) else _load(origin, device)
            self._built[device] = built
        return self._built[device]

    def export(self, *devices: DeviceName) -> bytes:
        """Binaries for those devices, or else for the program's own, which `load` takes."""
        binaries = {}
        for device in [queues.resolve(each) for each in devices] or [self._device]:
            program, signatures = self._on(device)
            with device.driver():
                binaries[device.fingerprint] = archives.Binary(program.binaries[0], signatures)
        return archives.pack(binaries)


def _build(source: Source, device: OpenCLDevice) -> _Built:
    try:
        recipe = source.text, device, source.options
        return _Built(sources.build(*recipe), sources.signatures(*recipe))
    except sources.BuildFailure as failure:
        raise source.error(failure) from None


def _load(binaries: dict[str, archives.Binary], device: OpenCLDevice) -> _Built:
    if device.fingerprint not in binaries:
        raise DeviceError(
            f"this program has no binary for {device.fingerprint}, only for "
            f"{' and '.join(binaries)}. Build it from its source on this device."
        )
    code, signatures = binaries[device.fingerprint]
    with device.driver() as queue, warnings.catch_warnings():
        warnings.simplefilter("ignore", cl.CompilerWarning)
        return _Built(cl.Program(queue.context, [device.handle], [code]).build(), signatures)


class Kernel:
    def __init__(self, program: Program, name: str) -> None:
        self.name, self._program = name, program
        self._handles: dict[OpenCLDevice, cl.Kernel] = {}
        self._lock = threading.Lock()  # a handle holds its arguments

    @property
    def parameters(self) -> list[Parameter]:
        return self._program._on(self._program._device).signatures[self.name]

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.parameters))})"

    def __call__(
        self, *args: Any, grid: Size, group: Size | None = None, device: DeviceName = None
    ) -> cl.Event:
        """Queue `grid` threads. If any argument is a NumPy array, wait and copy it back too."""
        target = self._program._device if device is None else queues.resolve(device)
        built, queue = self._program._on(target), queues.queue_of(target)
        parameters = built.signatures[self.name]
        if len(args) != len(parameters):
            raise TypeError(f"{self!r} takes {len(parameters)} arguments, not {len(args)}")
        sizes = _sizes(grid, group)
        with target.driver():
            arguments = Arguments(self.name, target, queue)
            for parameter, given in zip(parameters, args, strict=True):
                arguments.add(parameter, given)
            if 0 in sizes[0]:
                return cl.enqueue_marker(queue)
            arguments.copy_in()
            earlier = [event for array in arguments.on_device for event in array.events]
            with self._lock:
                if target not in self._handles:
                    self._handles[target] = cl.Kernel(built.program, self.name)
                self._handles[target].set_args(*arguments.values)
                self._require_local_memory(target)
                done = cl.enqueue_nd_range_kernel(
                    queue, self._handles[target], *sizes, wait_for=earlier
                )
            for array in arguments.on_device:
                array.add_event(done)
            if arguments.guests or queues.is_synchronous():
                done.wait()
                arguments.copy_out()
        return done

    def _require_local_memory(self, device: OpenCLDevice) -> None:
        query = cl.kernel_work_group_info.LOCAL_MEM_SIZE
        needed: Any = self._handles[device].get_work_group_info(query, device.handle)
        if needed > (most := device.info.local_memory or 0):
            raise DeviceError(
                f"{self.name}() needs {needed:,} bytes of local memory, and {device.info}, "
                f"has {most:,}"
            )


def _sizes(grid: Size, group: Size | None) -> tuple[tuple[int, ...], tuple[int, ...] | None]:
    threads = extents_of("grid", grid)
    if group is None:
        return threads, None
    sizes = group_for(threads, group)
    if any(extent % size for extent, size in zip(threads, sizes, strict=True)):
        raise ValueError(f"grid={grid} is no multiple of group={group}")
    return threads, sizes


def build(
    source: str | os.PathLike[str],
    *,
    includes: Iterable[str | os.PathLike[str]] = (),
    options: str | Iterable[str] = (),
    device: DeviceName = None,
) -> Program:
    """Compile OpenCL C, given as text or as a path. `includes` are folders of headers."""
    return Program(Source(source, includes, options), device)


def load(exported: bytes | str | os.PathLike[str], *, device: DeviceName = None) -> Program:
    """A program from what `Program.export` gave, or from a file of that. It holds native code."""
    data = exported if isinstance(exported, bytes) else Path(exported).read_bytes()
    return Program(archives.unpack(data), device)
