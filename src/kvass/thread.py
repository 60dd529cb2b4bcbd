"""What the threads of a `@kvass.kernel` can ask and do. `kvass.grid.primitives` lowers these.

A position or a size is an int if the grid was given as an int, and otherwise a tuple like it.
"""

from types import TracebackType
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from kvass.errors import Error

Index = int | np.integer[Any] | tuple[int | np.integer[Any], ...]


def _outside() -> NoReturn:
    raise Error("the functions of kvass.thread only work inside a @kvass.kernel")


def index() -> Any:
    """This thread's position in the grid."""
    _outside()


def local_index() -> Any:
    """This thread's position in its group."""
    _outside()


def group_index() -> Any:
    """The position of this thread's group among the groups."""
    _outside()


def grid_size() -> Any:
    """The threads of the grid."""
    _outside()


def group_size() -> Any:
    """The threads of a group. It is a constant, so it can size a local array."""
    _outside()


def group_count() -> Any:
    """The groups of the grid."""
    _outside()


def local_array(shape: int | tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """An array that the group shares. Its shape is constant, and it holds nothing yet."""
    _outside()


def private_array(shape: int | tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Like `local_array`, but this thread's own."""
    _outside()


def barrier() -> None:
    """Wait for the whole group, and then see all that it has written."""
    _outside()


def fence() -> None:
    """Every thread of the grid sees this one's earlier writes before its later ones."""
    _outside()


def fma(x: Any, y: Any, z: Any) -> Any:
    """`x * y + z` for floats, rounded once. Kvass never fuses the two on its own."""
    _outside()


def atomic_add(array: np.ndarray, index: Index, value: Any) -> Any:
    """`array[index] += value`, in one step. Like every atomic, it gives the old element."""
    _outside()


def atomic_min(array: np.ndarray, index: Index, value: Any) -> Any:
    """`array[index] = min(array[index], value)`."""
    _outside()


def atomic_max(array: np.ndarray, index: Index, value: Any) -> Any:
    """`array[index] = max(array[index], value)`."""
    _outside()


def atomic_and(array: np.ndarray, index: Index, value: Any) -> Any:
    """`array[index] &= value`."""
    _outside()


def atomic_or(array: np.ndarray, index: Index, value: Any) -> Any:
    """`array[index] |= value`."""
    _outside()


def atomic_xor(array: np.ndarray, index: Index, value: Any) -> Any:
    """`array[index] ^= value`."""
    _outside()


def atomic_exchange(array: np.ndarray, index: Index, value: Any) -> Any:
    """`array[index] = value`."""
    _outside()


def atomic_compare_exchange(array: np.ndarray, index: Index, expected: Any, value: Any) -> Any:
    """`array[index] = value`, if the element has the same bits as `expected`."""
    _outside()


class Lock:
    """One thread at a time runs a `with` on it, and sees what the earlier ones wrote there."""

    def __enter__(self) -> None:
        _outside()

    def __exit__(self, cls: type | None, error: object, traceback: TracebackType | None) -> None:
        _outside()


def lock(array: np.ndarray, index: Index = 0) -> Lock:
    """The lock that an element of an int32 array stands for. Zero means that it is free."""
    _outside()
