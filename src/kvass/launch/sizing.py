"""How much memory a call gets. It starts small, and a call that runs out is run again with more."""

from dataclasses import dataclass

from kvass.backends.base import Device, Memory

_SLACK = 1 << 20
_FIRST_BYTES_PER_ITEM = 256


@dataclass
class Sizing:
    device: Device
    arena_size: int = 0
    heap_floor: int = _SLACK

    def acquire(self, count: int) -> Memory:
        """Untouched pages are free, so a generous guess costs little."""
        wanted = max(self.heap_floor, _SLACK + count * _FIRST_BYTES_PER_ITEM)
        self.arena_size = self.arena_size or self.device.first_arena_size
        capacity = min(wanted, max(self.heap_floor, 1 << 30), self.device.info.max_heap)
        return self.device.acquire(capacity // 64 * 64, self.arena_size)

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
