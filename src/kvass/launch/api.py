"""`kvass.map`, `kvass.reduce` and `kvass.resident`."""

import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar, overload

import numpy as np

from kvass import backends
from kvass.backends.base import Device, DeviceInfo
from kvass.launch import request
from kvass.launch.attempts import PlainCall
from kvass.launch.session import Session
from kvass.launch.tracebacks import hide_own_frames

T = TypeVar("T")
Array = TypeVar("Array", bound=np.ndarray)
DeviceName = str | DeviceInfo | None

_session: ContextVar[Session | None] = ContextVar("kvass_session", default=None)


@overload
def map(
    fn: Callable[..., T], *iterables: Iterable[Any], out: None = None, device: DeviceName = None
) -> list[T]: ...
@overload
def map(
    fn: Callable[..., Any], *iterables: Iterable[Any], out: Array, device: DeviceName = None
) -> Array: ...
def map(
    fn: Callable[..., Any], *iterables: Iterable[Any], out: Any = None, device: DeviceName = None
) -> Any:
    """`list(map(fn, *iterables))`, compiled and run in parallel.

    With `out`, a NumPy array that has one row for each item, the results go there and it is
    returned. `device` is "cpu", "gpu", "opencl", "opencl:N" or one of `kvass.devices()`. It
    defaults to that of the enclosing `resident` block, then to `KVASS_DEVICE`, then to "cpu".
    """
    return _call(_target(device), request.prepare(fn, iterables, out))


def reduce(
    op: Callable[[Any, Any], Any],
    fn: Callable[..., Any],
    *iterables: Iterable[Any],
    initial: Any,
    device: DeviceName = None,
) -> Any:
    """`functools.reduce(op, map(fn, *iterables), initial)`, for an associative `op`.

    Blocks of items are folded in parallel, and then their totals, in order.
    """
    totals = _call(_target(device), request.prepare(fn, iterables, None).folded_by(op))
    last_step = request.prepare(functools.reduce, [[op], [totals], [initial]], None)
    return _call(backends.resolve("cpu"), last_step, alone=True)[0] if totals else initial


def _target(device: DeviceName) -> Device:
    session = _session.get()
    target = session.device if session and device is None else backends.resolve(device)
    if session and session.device is not target:
        session.sync()
    return target


def _call(target: Device, prepared: request.Request, *, alone: bool = False) -> Any:
    if prepared.count == 0:
        return [] if prepared.out is None else prepared.out
    session = None if alone else _session.get()
    caller = session if session and session.device is target else PlainCall(target, prepared)
    try:
        return caller.call(prepared)
    except Exception as error:
        hide_own_frames(error)
        raise


class Resident:
    """The handle of a `resident` block."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def sync(self) -> None:
        """Write the device's changes back. Until the next call, the host may change anything."""
        self._session.sync()


@contextmanager
def resident(*roots: object, device: DeviceName = None) -> Iterator[Resident]:
    """Keep what `roots` reach on the device between calls, and write it back at the end."""
    outer, target = _session.get(), _target(device)
    session = outer if outer and outer.device is target else Session(target)
    session.add_roots(roots)
    token = _session.set(session)
    try:
        yield Resident(session)
    finally:
        _session.reset(token)
        session.sync()
