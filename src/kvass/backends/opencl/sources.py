"""Builds hand-written OpenCL C, and asks the compiler what its kernels take."""

import re
import warnings
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
import pyopencl as cl

from kvass.backends.opencl.device import OpenCLDevice

NUMBERS: dict[str, type[np.number]] = {
    "char": np.int8,
    "uchar": np.uint8,
    "short": np.int16,
    "ushort": np.uint16,
    "int": np.int32,
    "uint": np.uint32,
    "long": np.int64,
    "ulong": np.uint64,
    "float": np.float32,
    "double": np.float64,
}
_WIDTHS = ("", "2", "3", "4", "8", "16")
_DIAGNOSTIC = re.compile(
    r"(?:error: )?(.*?):(\d+):(\d+)(?: <Spelling=.*?>)?:"
    r"(?: fatal)?(?: error:)? (?!warning|note)(.*)"
)


class Diagnostic(NamedTuple):
    file: str
    """For the text itself, this is whatever the driver calls it."""
    line: int
    column: int
    message: str


class BuildFailure(Exception):
    """Its argument is the compiler's log."""

    def errors(self) -> list[Diagnostic]:
        found = (_DIAGNOSTIC.match(line) for line in str(self).splitlines() if "error" in line)
        return [Diagnostic(each[1], int(each[2]), int(each[3]), each[4]) for each in found if each]


class Parameter(NamedTuple):
    name: str
    type: str
    """Without its star. A typedef of a number or a vector is seen through."""
    kind: Literal["value", "global", "local", "image"]
    is_const: bool

    def __str__(self) -> str:
        if self.kind in ("value", "image"):
            return f"{self.type} {self.name}"
        return f"__{self.kind} {'const ' * self.is_const}{self.type} *{self.name}"


@lru_cache(maxsize=256)
def build(text: str, device: OpenCLDevice, options: tuple[str, ...] = ()) -> cl.Program:
    """Never from PyOpenCL's cache, since a reloaded binary has forgotten its parameters."""
    with device.driver() as queue, warnings.catch_warnings():
        warnings.simplefilter("ignore", cl.CompilerWarning)
        program = cl.Program(queue.context, text)
        try:
            every = ["-cl-kernel-arg-info", *device.build_options, *options]
            program.build(every, cache_dir=False)  # type: ignore[arg-type]
        except cl.RuntimeError as error:
            raise BuildFailure(str(error)) from None
    return program


def signatures(
    text: str, device: OpenCLDevice, options: tuple[str, ...] = ()
) -> dict[str, list[Parameter]]:
    program = build(text, device, options)
    with device.driver():
        kernels = {
            name: cl.Kernel(program, name) for name in program.kernel_names.split(";") if name
        }
        declared = {
            name: [_parameter(k, i) for i in range(k.num_args)] for name, k in kernels.items()
        }
    numbers = [name for name in NUMBERS if name != "double" or device.info.doubles]
    known = [name + width for name in numbers for width in _WIDTHS]
    named = {each.type for row in declared.values() for each in row if each.kind != "image"}
    unknown = sorted(
        name for name in named.difference(known, ["void", "half", "sampler_t"]) if " " not in name
    )
    meanings = _see_through(unknown, known, text, device, options) if unknown else {}
    return {
        name: [each._replace(type=meanings.get(each.type, each.type)) for each in row]
        for name, row in declared.items()
    }


def _parameter(kernel: cl.Kernel, index: int) -> Parameter:
    info, spaces = cl.kernel_arg_info, cl.kernel_arg_address_qualifier
    name, spelling, space, qualifiers = (
        kernel.get_arg_info(index, query)
        for query in (info.NAME, info.TYPE_NAME, info.ADDRESS_QUALIFIER, info.TYPE_QUALIFIER)
    )
    type = str(spelling).strip("\0 *").replace("unsigned ", "u")
    if re.fullmatch(r"image\dd\w*_t", type):
        return Parameter(str(name), type, "image", False)
    if space == spaces.PRIVATE:
        return Parameter(str(name), type, "value", False)
    is_const = space == spaces.CONSTANT or bool(qualifiers & cl.kernel_arg_type_qualifier.CONST)  # type: ignore[operator]
    return Parameter(str(name), type, "local" if space == spaces.LOCAL else "global", is_const)


def _see_through(
    names: Sequence[str],
    known: Sequence[str],
    text: str,
    device: OpenCLDevice,
    options: tuple[str, ...],
) -> dict[str, str]:
    """The compiler reports a typedef by its name, so it is asked which known type that is."""
    pairs = [(name, each) for name in names for each in known]
    answers = "".join(
        f"is_it[{index}] = __builtin_types_compatible_p({name}, {each});"
        for index, (name, each) in enumerate(pairs)
    )
    probe = f"{text}\n__kernel void _kvass_probe(__global char* is_it) {{ {answers} }}"
    try:
        program = build(probe, device, options)
    except BuildFailure:
        return {}
    results = np.zeros(len(pairs), np.int8)
    buffer = device.buffer(results.nbytes)
    with device.driver() as queue:
        cl.Kernel(program, "_kvass_probe")(queue, (1,), None, buffer)
    device.fetch(buffer, 0, results)
    return dict(pair for pair, is_it in zip(pairs, results, strict=True) if is_it)
