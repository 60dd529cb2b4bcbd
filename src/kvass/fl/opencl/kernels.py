"""Makes instructions of the kernels in a folder. Each is a barrier to fusion."""

from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl

from kvass import backends
from kvass.backends.base import Device, DeviceInfo
from kvass.backends.opencl import sources as compiler
from kvass.backends.opencl.device import OpenCLDevice
from kvass.errors import DeviceError, Error
from kvass.fl.canvas import Texture
from kvass.fl.errors import Mistake, Place, Report
from kvass.fl.files import reading
from kvass.fl.images import BYTE_OF_CHANNEL
from kvass.fl.instructions.forms import canvas_of, to_float
from kvass.fl.language import numbers
from kvass.fl.machine import Machine
from kvass.fl.opencl import sources
from kvass.fl.table import Instruction, Kind, Parameter

GROUP = "OpenCL kernels"

_FIXED = ("pointer", "int3", "int", "float", "pointer")
_FIXED_TEXT = "__global uchar* image, int3 size, int channels, float top, __global uchar* active"
_NUMBERS = {name: cls for name, cls in compiler.NUMBERS.items() if name != "double"}


def load_folders(
    folders: Iterable[Path],
    device: str | DeviceInfo | None,
    table: Mapping[str, Instruction],
    report: Report,
) -> dict[str, Instruction]:
    """`table`, with the kernels. They may take the names that Kvass has added to FL."""
    target = _opencl_device(backends.resolve(device))
    extended = {name: each for name, each in table.items() if each.is_original}
    for folder in folders:
        reading.note(folder)
        if not folder.is_dir():
            raise Error(f"there is no folder of kernels at {folder}")
        for path in sorted(folder.rglob("*.cl")):
            for instruction, place in _load(path, folder, target, report):
                if extended.setdefault(instruction.name, instruction) is not instruction:
                    report.warn(place, f"there is already an instruction {instruction.name}")
    report.finish()  # or each use of a broken kernel would be an error too
    return {**table, **extended}


def _opencl_device(device: Device) -> OpenCLDevice:
    try:
        found = device if isinstance(device, OpenCLDevice) else backends.resolve("opencl")
    except DeviceError as error:
        raise DeviceError(f"kernels in .cl files need an OpenCL device, and {error}") from None
    assert isinstance(found, OpenCLDevice)
    return found


def _load(
    path: Path, folder: Path, device: OpenCLDevice, report: Report
) -> Iterator[tuple[Instruction, Place]]:
    top = Place(str(path), 1, "")
    try:
        lines = sources.preprocess(path, folder, report)
        text = sources.text_of(lines)
        signatures = compiler.signatures(text, device)
    except Mistake as mistake:
        report.note(mistake, top)
        return
    except compiler.BuildFailure as failure:
        sources.report_failure(failure, lines, top, report)
        return
    for name, signature in signatures.items():
        if not name.startswith("_"):
            place = next((line for line in lines if f" {name}(" in line.text), top)
            try:
                parameters = _parameters(signature)
            except Mistake as mistake:
                report.warn(place, f"{name} is not an instruction: {mistake.message}")
                continue
            run, help = _Launcher(name, text, device), f"A kernel of {path.name}."
            yield Instruction(name, parameters, run, help, GROUP, is_opaque=True), place


def _parameters(signature: list[compiler.Parameter]) -> tuple[Parameter, ...]:
    spelled = {"global": "pointer", "local": "__local pointer"}
    declared = [(each.name, spelled.get(each.kind, each.type)) for each in signature]
    if tuple(type.replace("uint", "int") for _, type in declared[: len(_FIXED)]) != _FIXED:
        raise Mistake(f"its parameters must start with ({_FIXED_TEXT})")
    return tuple(_parameter(*each) for each in declared[len(_FIXED) :])


def _parameter(name: str, type: str) -> Parameter:
    if type == "pointer":
        return Parameter(name, Kind.ARRAY if name.startswith("array") else Kind.PICTURE)
    if type not in _NUMBERS:
        raise Mistake(f"a script cannot pass the {type} '{name}'; use float or an integer type")
    cls: Any = _NUMBERS[type]

    def convert(number: Decimal) -> Any:
        if cls is np.float32:
            return cls(to_float(number))
        return cls(numbers.whole(number, np.iinfo(cls).min, np.iinfo(cls).max, f"'{name}'"))

    return Parameter(name, Kind.NUMBER, convert=convert)


class _Launcher:
    def __init__(self, name: str, text: str, device: OpenCLDevice) -> None:
        self.name, self.text, self.device = name, text, device

    def __call__(self, machine: Machine, *given: Any) -> None:
        canvas = canvas_of(machine)
        device = canvas.device if isinstance(canvas.device, OpenCLDevice) else self.device
        # Each argument gets a copy, so the kernel reads even the active texture as it was before.
        subjects: list[Any] = [machine.active, *given]
        arrays = {
            index: np.frombuffer(each, np.uint8)
            if isinstance(each, bytearray)
            else canvas.pixels(each).take(BYTE_OF_CHANNEL, axis=-1)
            for index, each in enumerate(subjects)
            if isinstance(each, Texture | bytearray)
        }
        mask = np.array([channel in machine.mask for channel in range(4)], np.uint8)
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        try:
            program = compiler.build(self.text, device)
        except compiler.BuildFailure as failure:
            raise Mistake(f"{device.info.name} cannot compile {self.name}: {failure}") from None
        with device.driver() as queue:
            buffers = {i: cl.Buffer(queue.context, flags, hostbuf=a) for i, a in arrays.items()}
            image, *rest = (buffers.get(index, each) for index, each in enumerate(subjects))
            fixed = np.array([*canvas.size, 0], np.int32), np.int32(4), np.float32(255)
            active = cl.Buffer(queue.context, flags, hostbuf=mask)
            kernel = cl.Kernel(program, self.name)
            kernel.set_args(image, *fixed, active, *rest)
            cl.enqueue_nd_range_kernel(queue, kernel, (arrays[0].size,), None)
            for index in reversed(arrays):
                written = np.empty_like(arrays[index])
                cl.enqueue_copy(queue, written, buffers[index])
                if np.array_equal(written, arrays[index]):
                    continue
                if isinstance(subject := subjects[index], bytearray):
                    subject[:] = written.tobytes()
                else:
                    new = canvas.load(written.take(BYTE_OF_CHANNEL, axis=-1)).channels
                    # In float precision, a channel that the kernel left alone keeps its fractions.
                    changed = (written != arrays[index]).any(axis=(0, 1, 2))
                    subject.channels = [
                        new[c] if changed[c] else old for c, old in enumerate(subject.channels)
                    ]
        canvas.graph.forget()
