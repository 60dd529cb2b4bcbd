"""The `resident` block that a call is in, and the device that the call runs on."""

import concurrent.futures
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TypeVar

from kvass import backends
from kvass.backends import arrays
from kvass.backends.base import Device, DeviceInfo
from kvass.launch import futures
from kvass.launch.session import Session

if TYPE_CHECKING:
    from kvass.backends.accelerator import Accelerator
    from kvass.launch.mirrors import Mirrors

T = TypeVar("T")
DeviceName = str | DeviceInfo | None


class Resident:
    """The handle of a `resident` block."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.session = Session(device)
        self.mirrors: Mirrors | None = None
        """Maps keep their data in the session's heap, and kernels here. Only one holds any."""
        self.pending: list[futures.Future[Any]] = []

    def sync(self) -> None:
        """Write the device's changes back. Until the next call, the host may change anything."""
        self._put_mirrors_away()
        self.session.sync()

    def _wait(self) -> None:
        if self.pending and not futures.in_background.get():
            concurrent.futures.wait(self.pending)
            self.pending = []

    def _put_mirrors_away(self) -> None:
        self._wait()
        if self.mirrors:
            self.mirrors.write_back()
            self.mirrors = None

    def session_for(self, device: Device | None) -> Session | None:
        self._put_mirrors_away()
        if device is self.device:
            return self.session
        self.sync()
        return None

    def mirrors_for(self, device: "Accelerator") -> "Mirrors":
        from kvass.launch.mirrors import Mirrors

        self._wait()
        if not self.mirrors or self.mirrors.device is not device:
            self.sync()
            self.mirrors = Mirrors(device, self.session.anchors.values())
        return self.mirrors


_block: ContextVar[Resident | None] = ContextVar("kvass_block", default=None)
current = _block.get


@contextmanager
def resident(*roots: object, device: DeviceName = None) -> Iterator[Resident]:
    """Keep what `roots` reach on the device between calls, and write it back at the end."""
    outer, target = current(), choose_device(device, roots)
    block = outer if outer and outer.session_for(target) else Resident(target)
    block.session.add_roots(roots)
    token = _block.set(block)
    try:
        yield block
    finally:
        _block.reset(token)
        block.sync()


def choose_device(device: DeviceName, arguments: Iterable[Any]) -> Device:
    if device is None:
        if block := current():
            return block.device
        device = os.environ.get("KVASS_DEVICE") or home_of(arguments)
    elif type(device).__module__.startswith("distributed."):
        from kvass.cluster.device import cluster_of

        return cluster_of(device)
    return backends.resolve(device)


def home_of(arguments: Iterable[Any]) -> str | None:
    """The device that the first of them to live on one lives on."""
    return next(filter(None, map(arrays.home_of, filter(arrays.is_foreign, arguments))), None)


def submit(device: Device, call: Callable[[], T]) -> futures.Future[T]:
    """The calls of a block share its data, so they wait for each other whatever their devices."""
    block = current()
    if block is None:
        return futures.submit(device, call, [])
    block.pending = [each for each in block.pending if not each.done()]
    block.pending.append(future := futures.submit(device, call, block.pending[-1:]))
    return future
