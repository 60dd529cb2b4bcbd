"""Checks the arguments of a hand-written kernel against its signature, and converts them."""

import numbers
import re
from typing import Any

import numpy as np
import pyopencl as cl
import pyopencl.array

from kvass.backends.opencl.device import OpenCLDevice
from kvass.backends.opencl.sources import NUMBERS, Parameter
from kvass.errors import DeviceError

_VECTOR = re.compile(r"([a-z]+)(\d*)")


def _element(parameter: Parameter) -> tuple[np.dtype[Any] | None, int]:
    """The type of number, if it is one, and how many make a vector."""
    found = _VECTOR.fullmatch(parameter.type)
    cls = found and (NUMBERS | {"half": np.float16}).get(found[1])
    return (np.dtype(cls), int(found[2] or 1)) if found and cls else (None, 1)


class Arguments:
    def __init__(self, kernel: str, device: OpenCLDevice, queue: cl.CommandQueue) -> None:
        self.kernel, self.device, self.queue = kernel, device, queue
        self.values: list[Any] = []
        self.on_device: list[cl.array.Array] = []
        self.guests: dict[int, tuple[np.ndarray, cl.Buffer]] = {}
        """The NumPy arrays, by id, each with its copy."""
        self.changing: set[int] = set()

    def add(self, parameter: Parameter, given: Any) -> None:
        self.parameter = parameter
        convert = getattr(self, f"_as_{parameter.kind}")
        self.values.append(convert(given))

    def _wrong(self, wanted: str, given: object, cls: type[Exception] = TypeError) -> Exception:
        return cls(f"{self.kernel}() takes {wanted} for `{self.parameter}`, not {given}")

    def _require(self, given: Any, cls: type, wanted: str) -> Any:
        if not isinstance(given, cls):
            raise self._wrong(wanted, type(given).__name__)
        if getattr(given, "context", self.queue.context) != self.queue.context:
            raise DeviceError(
                f"the argument for `{self.parameter}` was not made for {self.device.info.name}. "
                f"Make it with kvass.opencl.queue({self.device.info.name!r})."
            )
        return given

    def _as_local(self, given: Any) -> Any:
        return self._require(given, cl.LocalMemory, "a pyopencl.LocalMemory")

    def _as_image(self, given: Any) -> Any:
        return self._require(given, cl.Image, "a pyopencl.Image")

    def _as_value(self, given: Any) -> Any:
        dtype, width = _element(self.parameter)
        if self.parameter.type == "sampler_t":
            return self._require(given, cl.Sampler, "a pyopencl.Sampler")
        if dtype is None:
            return self._require(given, np.void, "a row of a structured array").tobytes()
        if width == 1:
            return self._number(dtype, given)
        if not hasattr(given, "__len__") or len(given) != width:
            raise self._wrong(f"{width} numbers", repr(given))
        padding = [0] * (width == 3)
        return np.array([*(self._number(dtype, each) for each in given), *padding], dtype).tobytes()

    def _number(self, dtype: np.dtype[Any], given: Any) -> Any:
        if dtype.kind == "f":
            return dtype.type(self._require(given, numbers.Real, "a number"))
        whole, limits = int(self._require(given, numbers.Integral, "an integer")), np.iinfo(dtype)
        if not limits.min <= whole <= limits.max:
            raise self._wrong(f"{limits.min} to {limits.max}", whole, OverflowError)
        return dtype.type(whole)

    def _as_global(self, given: Any) -> Any:
        if not isinstance(given, np.ndarray | cl.array.Array):
            return self._require(given, cl.Buffer, "an array or a pyopencl.Buffer")
        dtype, held = _element(self.parameter)[0], given.dtype
        if held.names:  # PyOpenCL's vectors are structures
            held = held[0] if all(held[name] == held[0] for name in held.names) else held
        if given.dtype.hasobject or (dtype is not None and held != dtype):
            raise self._wrong(f"an array of {dtype or 'plain data'}", f"one of {given.dtype}")
        if isinstance(given, np.ndarray):
            return self._guest(given)
        if given.offset or not given.flags.c_contiguous:
            raise self._wrong("a whole, contiguous array", "a view", ValueError)
        self.on_device.append(self._require(given, cl.array.Array, "an array"))
        return given.base_data

    def _guest(self, array: np.ndarray) -> cl.Buffer:
        key = id(array)
        if not self.parameter.is_const:
            if not array.flags.writeable:
                raise self._wrong("an array that it may change", "a read-only one", ValueError)
            self.changing.add(key)
        for other, (earlier, _) in self.guests.items():
            if other != key and self.changing & {key, other} and np.shares_memory(array, earlier):
                raise self._wrong("an array of its own", "one that overlaps another", ValueError)
        if key not in self.guests:
            self.guests[key] = array, self.device.buffer(max(1, array.nbytes))
        return self.guests[key][1]

    def copy_in(self) -> None:
        for array, buffer in self.guests.values():
            if array.size:
                cl.enqueue_copy(self.queue, buffer, np.ascontiguousarray(array))

    def copy_out(self) -> None:
        for array, buffer in (self.guests[key] for key in self.changing):
            packed = np.ascontiguousarray(array)
            self.device.fetch(buffer, 0, packed)
            if not array.flags.c_contiguous:
                array[...] = packed
