"""The methods of NumPy arrays that walk over their elements."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kvass.library.intrinsics import message, refuse
from kvass.library.registry import inlined, methods_of


@methods_of(np.ndarray)
class ArrayMethods:
    @inlined
    def __len__(self: Any) -> int:
        return self.shape[0]

    def __iter__(self: Any) -> Iterator[Any]:
        index = 0
        while index < len(self):
            yield self[index]
            index += 1

    @property
    def size(self: Any) -> int:
        count = 1
        for extent in self.shape:
            count *= extent
        return count

    def tolist(self: Any) -> list[Any]:
        return [row.tolist() if isinstance(row, np.ndarray) else row.item() for row in self]


def assign_all(view: Any, source: Any) -> None:
    """`view[...] = source`, for a number or a sequence."""
    if not isinstance(source, (list, tuple, range, np.ndarray)):
        for index in range(len(view)):
            view[index] = source
        return
    if view.ndim > 1:
        refuse("compiled code assigns sequences to one row at a time", "Use a loop over the rows.")
    items = list(source)  # it may overlap the view
    if len(items) not in (1, len(view)):
        template = "could not broadcast input array from shape ({},) into shape ({},)"
        raise ValueError(message(template, len(items), len(view)))
    for index in range(len(view)):
        view[index] = items[index if len(items) > 1 else 0]
