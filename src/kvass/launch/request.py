"""Checks the arguments of a call, and brings them into the forms that a kernel takes."""

import itertools
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from kvass.errors import Error
from kvass.ir.runtime import NO_FAILURE
from kvass.live import host
from kvass.live.protocol import ColumnKind, Signature

Column = list[Any] | range | np.ndarray

_SMALLEST_BLOCK, _MOST_BLOCKS = 4, 1 << 14
_KINDS: dict[type, ColumnKind] = {list: "objects", range: "range", np.ndarray: "array"}


@dataclass
class Request:
    function: Any
    iterables: Sequence[Any]
    """As the caller gave them."""
    columns: list[Column]
    count: int
    out: np.ndarray | None
    signature: Signature

    @property
    def block_size(self) -> int:
        """It follows from the count alone, so a float sum is the same on every device."""
        return max(_SMALLEST_BLOCK, -(-self.count // _MOST_BLOCKS)) if self.signature.folds else 1

    @property
    def result_count(self) -> int:
        return -(-self.count // self.block_size)

    def folded_by(self, op: Callable[[Any, Any], Any]) -> "Request":
        return replace(
            self, function=(op, self.function), signature=self.signature._replace(folds=True)
        )

    @property
    def key(self) -> Hashable:
        """Calls with equal keys are likely to fit the same program."""
        return _identity(self.function), self.signature


def _identity(function: Any) -> Any:
    if type(function) is tuple:
        return tuple(map(_identity, function))
    if type(function) is MethodType:
        return _identity(function.__func__), type(function.__self__)
    if type(function) is FunctionType:
        return function.__code__, function.__code__.co_filename
    return (
        id(function)
        if isinstance(function, type) or type(function).__module__ == "builtins"
        else type(function)
    )


def prepare(function: Callable[..., Any], iterables: Sequence[Iterable[Any]], out: Any) -> Request:
    if not callable(function):
        raise TypeError(f"the first argument must be a function, not {type(function).__name__}")
    if not iterables:
        raise TypeError("give at least one iterable after the function")
    columns = _columns(iterables)
    count = min(map(len, columns))
    if count >= NO_FAILURE:
        raise Error(f"one call takes fewer than {NO_FAILURE:,} items, and this one has {count:,}")
    columns = [column if len(column) == count else column[:count] for column in columns]
    row = None if out is None else _row_type(out, count)
    return Request(
        function,
        iterables,
        columns,
        count,
        out,
        Signature(tuple(_KINDS[type(c)] for c in columns), row),
    )


def _columns(iterables: Sequence[Iterable[Any]]) -> list[Column]:
    """Iterators are read side by side, as `map` does, since some may never end."""
    direct = list(map(_direct, iterables))
    lazy = [iterable for iterable, column in zip(iterables, direct, strict=True) if column is None]
    most = min((len(column) for column in direct if column is not None), default=None)
    if len(lazy) == 1:
        read = iter([list(itertools.islice(lazy[0], most))])
    else:
        read = map(list, zip(*itertools.islice(zip(*lazy, strict=False), most), strict=True))
    return [next(read, []) if column is None else column for column in direct]


def _direct(iterable: Any) -> Column | None:
    if host.class_of(iterable) in (np.ndarray, np.memmap) and iterable.ndim:
        return np.asarray(iterable) if iterable.dtype.kind not in "OUT" else iterable.tolist()
    if hasattr(type(iterable), "to_pylist"):  # Arrow's own iterators give boxes, not values
        return iterable.to_pylist()
    return iterable if type(iterable) in (list, range) else None


def _row_type(out: Any, count: int) -> np.dtype[Any]:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out= must be a NumPy array, not {type(out).__name__}")
    if not out.flags.writeable:
        raise ValueError("out= is read-only")
    if out.ndim == 0 or len(out) != count:
        raise ValueError(f"out= has the shape {out.shape}, but there are {count} items")
    if out.dtype.hasobject or (out.dtype.names is None and out.dtype.kind not in "biufc"):
        raise TypeError(f"out= must hold numbers, not {out.dtype}")
    return np.dtype((out.dtype, out.shape[1:])) if out.ndim > 1 else out.dtype
