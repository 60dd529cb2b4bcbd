"""The copier calls these to make objects that the C API has no function for.

Saved modules refer to them by name.
"""

import collections
import ctypes
import types
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds

from kvass.errors import Error


class Postponed(NamedTuple):
    """A call that waits until the new objects among its arguments have their contents."""

    function: Callable[..., Any]
    args: tuple[Any, ...]

    def __call__(self) -> Any:
        return self.function(*(arg() if isinstance(arg, Postponed) else arg for arg in self.args))


def method(function: Any, receiver: Any) -> Any:
    return function.__get__(receiver)


def array_at(
    dtype: np.dtype[Any], known: np.ndarray | None, place: int, size: int, *shape: int
) -> np.ndarray:
    """`known` is the copy that there is already. Without a shape, any array over it will do."""
    if known is None:
        known = np.empty(shape or size, dtype if shape else np.uint8)
        ctypes.memmove(known.ctypes.data, place, size)
    fits = not shape or (known.dtype, known.shape) == (dtype, shape)
    return known if fits else known.view(dtype).reshape(shape)


def view_of(dtype: np.dtype[Any], base: np.ndarray, offset: int, *axes: int) -> np.ndarray:
    """The offset is from the lowest byte of `base`. The axes are a shape and then strides."""
    shape, strides = axes[: len(axes) // 2], axes[len(axes) // 2 :]
    if 0 in shape:
        return np.empty(shape, dtype)
    low, high = byte_bounds(base)
    if not 0 <= offset < high - low:
        raise Error("a view of another library's array cannot be returned; return its copy()")
    interface = np.empty(0, dtype).__array_interface__ | {
        "data": (low + offset, not base.flags.writeable),
        "shape": shape,
        "strides": strides,
    }
    view = np.asarray(types.SimpleNamespace(__array_interface__=interface, base=base)).view(dtype)
    is_whole = (view.ctypes.data, shape, strides) == (base.ctypes.data, base.shape, base.strides)
    return base if is_whole and dtype == base.dtype else view


def instantiate(cls: type, names: tuple[str, ...], *parts: Any) -> Any:
    return cls(*parts[len(names) :], **dict(zip(names, parts, strict=False)))


def container(cls: type, *extras: Any) -> Any:
    return cls((), *extras) if cls is collections.deque else cls(*extras)


def pair(first: Any, second: Any) -> tuple[Any, Any]:
    return first, second


def named_tuple(cls: Any, items: tuple[Any, ...]) -> Any:
    return tuple.__new__(cls, items)


def blank(cls: Any) -> Any:
    return cls.__new__(cls)


def message(conversions: Sequence[str], *parts: Any) -> str:
    converters: dict[str, Any] = {
        "r": repr,
        "s": str,
        "a": ascii,
        "i": int,
        "": lambda value: value,
    }
    rows = zip(conversions, parts[::2], parts[1::2], strict=True)
    return "".join(format(converters[conversion](value), spec) for conversion, value, spec in rows)
