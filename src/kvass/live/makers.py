"""The copier calls these to make objects that the C API has no function for.

Saved modules refer to them by name.
"""

import collections
import ctypes
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np


class Postponed(NamedTuple):
    """A call that waits until the new objects among its arguments have their contents."""

    function: Callable[..., Any]
    args: tuple[Any, ...]

    def __call__(self) -> Any:
        return self.function(*(arg() if isinstance(arg, Postponed) else arg for arg in self.args))


def method(function: Any, receiver: Any) -> Any:
    return function.__get__(receiver)


def array_at(dtype: np.dtype[Any], place: int, *shape: int) -> np.ndarray:
    array = np.empty(shape, dtype)
    ctypes.memmove(array.ctypes.data, place, array.nbytes)
    return array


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
