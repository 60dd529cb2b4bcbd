"""`kvass.map`, `kvass.submit` and `kvass.reduce`."""

import functools
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar, overload

from kvass import backends
from kvass.backends import arrays
from kvass.backends.base import Device, DeviceInfo
from kvass.launch import blocks, express, request, splitting
from kvass.launch.attempts import PlainCall
from kvass.launch.blocks import DeviceName
from kvass.launch.futures import Future
from kvass.launch.tracebacks import hide_own_frames

T = TypeVar("T")
Array = TypeVar("Array")
Devices = DeviceName | Sequence[str | DeviceInfo]


@overload
def map(
    fn: Callable[..., T], *iterables: Iterable[Any], out: None = None, device: Devices = None
) -> list[T]: ...
@overload
def map(
    fn: Callable[..., Any], *iterables: Iterable[Any], out: Array, device: Devices = None
) -> Array: ...
def map(
    fn: Callable[..., Any], *iterables: Iterable[Any], out: Any = None, device: Devices = None
) -> Any:
    """`list(map(fn, *iterables))`, compiled and run in parallel.

    With `out`, an array that has one row for each item, the results go there and it is returned.
    `device` is "cpu", "gpu", "cuda[:N]", "opencl[:N]", one of `kvass.devices()`, or a list of those
    to share the items. It defaults to that of the enclosing `resident` block, then to
    `KVASS_DEVICE`, then to the one that the arrays are on, and then to "cpu".
    """
    is_cpu = device == "cpu" if device else device is None and not os.environ.get("KVASS_DEVICE")
    if is_cpu and not blocks.current():
        if (results := express.attempt(fn, iterables, out)) is not None:
            return results
    targets = _targets(device, (*iterables, out))
    prepared = _prepare(fn, iterables, out, targets)
    try:
        return _map(targets, prepared, out)
    except Exception as error:
        hide_own_frames(error)
        raise


def submit(
    fn: Callable[..., Any], *iterables: Iterable[Any], out: Any = None, device: Devices = None
) -> Future[Any]:
    """`kvass.map` in the background. Leave its arguments alone until the future is done."""
    targets = _targets(device, (*iterables, out))
    prepared = _prepare(fn, iterables, out, targets)
    return blocks.submit(targets[0], functools.partial(_map, targets, prepared, out))


def reduce(
    op: Callable[[Any, Any], Any],
    fn: Callable[..., Any],
    *iterables: Iterable[Any],
    initial: Any,
    device: Devices = None,
) -> Any:
    """`functools.reduce(op, map(fn, *iterables), initial)`, for an associative `op`.

    Blocks of items are folded in parallel, and then their totals, in order.
    """
    targets = _targets(device, iterables)
    prepared = _prepare(fn, iterables, None, targets).folded_by(op)
    try:
        totals = _map(targets, prepared, None)
        last = request.prepare(functools.reduce, [[op], [totals], [initial]], None)
        return PlainCall(backends.resolve("cpu"), last).call(last)[0] if totals else initial
    except Exception as error:
        hide_own_frames(error)
        raise


def _targets(device: Devices, arguments: Iterable[Any]) -> list[Device]:
    if not isinstance(device, list | tuple):
        return [blocks.choose_device(device, arguments)]  # type: ignore[arg-type]
    if not device:
        raise ValueError("the list of devices is empty")
    return list(dict.fromkeys(backends.resolve(each) for each in device))


def _prepare(
    fn: Callable[..., Any], iterables: Sequence[Iterable[Any]], out: Any, targets: list[Device]
) -> request.Request:
    if not any(arrays.is_foreign(each) for each in (*iterables, out)):
        return request.prepare(fn, iterables, out)
    from kvass.launch import foreign

    return foreign.prepare(fn, iterables, out, targets)


def _map(targets: list[Device], prepared: request.Request, out: Any) -> Any:
    block = blocks.current()
    session = block and block.session_for(targets[0] if len(targets) == 1 else None)
    if prepared.count == 0:
        return [] if out is None else out
    results = session.call(prepared) if session else splitting.call(targets, prepared)
    return results if out is None else out
