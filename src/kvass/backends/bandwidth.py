"""Times a device's copies, along the paths that calls take."""

import timeit
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kvass.backends.base import Device

_SIZES = {"gpu": 256 << 20, "cpu": 64 << 20}


class Bandwidth(NamedTuple):
    """Bytes copied in a second. A device that shares the host's memory has no transfers."""

    to_device: float | None
    from_device: float | None
    within: float


def measure(device: Device) -> Bandwidth:
    size = min(_SIZES[device.info.kind], device.info.max_heap // 4)
    array, memory = np.ones(size, np.uint8), device.acquire(2 * size, device.first_arena_size)

    def rate(copy: Callable[[], None]) -> float:
        return size / min(timeit.repeat(copy, number=1, repeat=4))

    try:
        memory.write(memory.start, array)
        within = rate(lambda: memory.move(memory.start + size, memory.start, size))
        if device.shares_host_memory:
            return Bandwidth(None, None, within)
        sent = rate(lambda: memory.write(memory.start, array))
        return Bandwidth(sent, rate(lambda: memory.read(memory.start, array)), within)
    finally:
        device.release(memory)
