"""Arrays that are already in a device's memory, and other libraries' arrays in the host's."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from kvass.errors import DeviceError

if TYPE_CHECKING:
    from kvass.backends.base import Device

BUFFER_ALIGNMENT = 16
"""Every buffer starts on a multiple of this, so a compiler may join loads of neighbours."""

_DLPACK_HOST = (1, 3)
_DLPACK_CUDA = (2, 13)
"""DLPack's kinds of device: plain and pinned memory; CUDA's plain and managed memory."""


class ArrayKind(NamedTuple):
    """What compiled code relies on."""

    dtype: np.dtype[Any]
    ndim: int
    is_contiguous: bool
    """Along its last axis."""
    is_aligned: bool
    is_writeable: bool


@dataclass(frozen=True, eq=False)
class DeviceArray:
    device: "Device"
    buffer: Any
    offset: int
    """Of the first element, in bytes."""
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[Any]
    is_writeable: bool
    owner: object = None
    """Keeps the memory alive."""

    def __len__(self) -> int:
        return self.shape[0]

    @cached_property
    def kind(self) -> ArrayKind:
        is_aligned = not any(each % self.dtype.alignment for each in (self.offset, *self.strides))
        is_contiguous = self.strides[-1:] == (self.dtype.itemsize,)
        return ArrayKind(self.dtype, len(self.shape), is_contiguous, is_aligned, self.is_writeable)

    @cached_property
    def words(self) -> tuple[Any, ...]:
        return self.buffer, self.offset, *self.shape, *self.strides


def packed_strides(shape: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    strides = [itemsize]
    for extent in shape[:0:-1]:
        strides.insert(0, strides[0] * extent)
    return tuple(strides[: len(shape)])


def is_foreign(live: Any) -> bool:
    """Whether it is an array of PyTorch, CuPy, JAX, PyOpenCL or the like."""
    cls = type(live)
    if hasattr(cls, "__dlpack_device__"):
        return not issubclass(cls, np.ndarray) and not hasattr(cls, "to_pylist")  # Arrow has nulls
    return cls.__module__ == "pyopencl.array" and cls.__name__ == "Array"


def home_of(live: Any) -> str | None:
    """The name of the device that holds a foreign array, or None if the host does."""
    if not hasattr(live, "__dlpack_device__"):
        from kvass.backends.opencl.device import owner_of

        return owner_of(live.context).info.name
    kind, index = live.__dlpack_device__()
    if kind not in (*_DLPACK_HOST, *_DLPACK_CUDA):
        raise DeviceError(
            f"this {type(live).__name__} is on a device that Kvass cannot share memory with "
            f"(DLPack's kind {int(kind)}). Copy it to the host first."
        )
    return f"cuda:{index}" if kind in _DLPACK_CUDA else None


def adopt(live: Any, *devices: "Device") -> np.ndarray | DeviceArray:
    """A foreign array's own memory. The device's next kernel waits for the work queued on it."""
    home = home_of(live)
    if home is None:
        return np.from_dlpack(live)
    if home != (target := " and ".join(each.info.name for each in devices)):
        raise DeviceError(
            f"this {type(live).__name__} is on {home}, and the call runs on {target}. "
            f"Pass device={home!r}, or copy it to the host."
        )
    return devices[0].adopt(live)
