"""The stretches of host memory under some arrays. Views that overlap stay so on a device."""

import ctypes
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.lib.array_utils import byte_bounds

from kvass.backends.arrays import BUFFER_ALIGNMENT

_ALIGNMENT = 256


@dataclass(eq=False)
class Span:
    low: int
    high: int
    arrays: list[np.ndarray]

    @property
    def bytes(self) -> np.ndarray:
        block = (ctypes.c_char * (self.high - self.low)).from_address(self.low)
        return np.frombuffer(memoryview(block), np.uint8)

    @property
    def padding(self) -> int:
        """Before a copy that starts on a round address, so that its elements stay aligned."""
        return self.low % BUFFER_ALIGNMENT

    @property
    def room(self) -> int:
        size = self.padding + self.high - self.low
        return size + -size % _ALIGNMENT

    def offset_of(self, array: np.ndarray) -> int:
        """In a copy, with its padding."""
        return self.padding + array.ctypes.data - self.low


def spans_of(arrays: Iterable[np.ndarray]) -> list[Span]:
    spans: list[Span] = []
    bounded = [(byte_bounds(array), array) for array in arrays if array.size]
    for (low, high), array in sorted(bounded, key=lambda each: each[0]):
        if spans and low < spans[-1].high:
            spans[-1].high = max(high, spans[-1].high)
            spans[-1].arrays.append(array)
        else:
            spans.append(Span(low, high, [array]))
    return spans
