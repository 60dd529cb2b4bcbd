"""The copies of a `resident` block's arrays that its kernels work on."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from kvass.backends.accelerator import Accelerator
from kvass.backends.arrays import DeviceArray
from kvass.backends.spans import Span, spans_of
from kvass.errors import Error
from kvass.launch.watch import changed_on_host, is_large


class Mirror:
    def __init__(self, device: Accelerator, span: Span) -> None:
        self.device, self.span = device, span
        self.buffer = device.buffer(span.room)
        self.is_small = not any(map(is_large, span.arrays))
        self.is_changed = False
        self._host = span.bytes
        self._send()

    def _send(self) -> None:
        self._sent = self._host.copy()
        self.device.send(self.buffer, self.span.padding, self._sent)

    def is_out_of_date(self) -> bool:
        return not np.array_equal(self._host, self._sent)

    def catch_up(self) -> None:
        if not self.is_changed and self._host.tobytes() != self._sent.tobytes():
            self._send()

    def view(self, array: np.ndarray) -> DeviceArray:
        layout = self.span.offset_of(array), array.shape, array.strides, array.dtype
        return DeviceArray(self.device, self.buffer, *layout, array.flags.writeable, array)


class Mirrors:
    """Each is made when a kernel first needs it."""

    def __init__(self, device: Accelerator, anchors: Iterable[Any]) -> None:
        self.device = device
        arrays = {id(live): live for live in anchors if isinstance(live, np.ndarray)}
        self._anchored, self._spans = arrays.keys(), spans_of(arrays.values())
        self._made: dict[Span, Mirror] = {}
        self._known: dict[int, tuple[Mirror, DeviceArray]] = {}
        self.launches: dict[Hashable, Any] = {}
        """Launches on these mirrors that are ready to be repeated."""

    def find(self, array: np.ndarray) -> tuple[Mirror, DeviceArray] | None:
        if id(array) in self._known:
            return self._known[id(array)]
        low, high = byte_bounds(array)
        span = next((each for each in self._spans if low < each.high and each.low < high), None)
        if span is None or not array.size:
            return None
        if low < span.low or span.high < high:
            raise Error(
                "this array reaches beyond a resident one that it overlaps, so one of the two "
                "would be out of date. Name the whole array in kvass.resident."
            )
        mirror = self._made.get(span) or self._made.setdefault(span, Mirror(self.device, span))
        found = mirror, mirror.view(array)
        if id(array) in self._anchored:
            self._known[id(array)] = found
        return found

    def write_back(self) -> None:
        for mirror in self._made.values():
            if (mirror.is_changed or not mirror.is_small) and mirror.is_out_of_date():
                raise changed_on_host(mirror.span.arrays[0], "contents")
        for span, mirror in self._made.items():
            if mirror.is_changed:
                self.device.fetch(mirror.buffer, span.padding, span.bytes)
        self.launches.clear()  # they refer back to this, and would keep the device's memory
