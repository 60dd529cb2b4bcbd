"""How much memory a call gets. It starts small, and a call that runs out is run again with more."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from kvass.backends.base import Device, Memory
from kvass.launch.request import Request

_SLACK = 1 << 20
_BYTES_PER_OBJECT = 256


@dataclass
class Sizing:
    device: Device
    arena_size: int = 0
    heap_floor: int = _SLACK

    def acquire(self, requests: Iterable[Request]) -> Memory:
        """Untouched pages are free, so a generous guess costs little."""
        wanted = max(self.heap_floor, _SLACK + sum(map(self._guess, requests)))
        self.arena_size = self.arena_size or self.device.first_arena_size
        capacity = min(wanted, self.device.info.max_heap)
        return self.device.acquire(capacity // 64 * 64, self.arena_size)

    def _guess(self, request: Request) -> int:
        arrays = [column for column in request.columns if isinstance(column, np.ndarray)]
        lists = sum(isinstance(column, list) for column in request.columns)
        results = request.out.nbytes if request.out is not None else 32 * request.result_count
        return (
            sum(array.nbytes for array in arrays)
            + lists * request.count * _BYTES_PER_OBJECT
            + results
        )

    def grow_heap(self, memory: Memory, at_least: int) -> None:
        most = self.device.info.max_heap // 64 * 64
        if memory.capacity >= most or at_least > most:
            raise self._exhausted("the objects and results of this call need", most)
        self.heap_floor = min(max(4 * memory.capacity, at_least + _SLACK), most)

    def grow_arena(self) -> None:
        most = self.device.info.max_scratch // 64 * 64
        if self.arena_size >= most:
            raise self._exhausted("one item allocates", most)
        self.arena_size = min(6 * self.arena_size, most)

    def _exhausted(self, who: str, most: int) -> MemoryError:
        error = MemoryError(
            f"{who} more than the {most:,} bytes that {self.device.info.name} allows"
        )
        error.__suppress_context__ = True
        return error
