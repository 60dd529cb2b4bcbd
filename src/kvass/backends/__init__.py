"""Finds devices by name. A device knows the IR, and nothing of Python."""

import os
import threading
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Literal

from kvass.backends.base import Device, DeviceInfo, Discovery
from kvass.errors import DeviceError

_GPU_APIS = ("cuda", "opencl")
"""Of two ways to one GPU, the first is the better."""

_lock = threading.RLock()
_named: dict[str, Device] = {}
_partitions: dict[tuple[Device, int], Sequence[Device]] = {}


@cache
def _discover(api: str) -> Discovery:
    if api == "cpu":
        from kvass.backends.cpu.device import CpuDevice

        return Discovery([CpuDevice()])
    if api == "opencl":
        from kvass.backends.opencl import device as opencl

        return opencl.discover()
    try:
        from kvass.backends.cuda import device as cuda
    except ImportError as error:
        return Discovery([], f"CUDA needs the extra 'cuda' ({error}): pip install 'kvass[cuda]'.")
    return cuda.discover()


def _reached_by(*apis: str) -> list[Device]:
    with _lock:  # two threads must not each open a device
        return [device for api in apis for device in _discover(api).devices]


def advice(*apis: str) -> list[str]:
    """How to mend each API that is missing or broken."""
    return [text for api in apis or _GPU_APIS if (text := _discover(api).advice)]


def devices(
    *,
    kind: Literal["cpu", "gpu"] | None = None,
    api: Literal["cpu", "cuda", "opencl"] | None = None,
    doubles: bool | None = None,
    min_memory: int = 0,
    extensions: Iterable[str] = (),
) -> list[DeviceInfo]:
    """The devices on this machine that meet every condition given, best first.

    GPUs rank by their compute units and clock. Then comes the CPU, and then other ways to it.
    """
    if kind not in (None, "cpu", "gpu") or api not in (None, "cpu", *_GPU_APIS):
        raise ValueError("kind= is 'cpu' or 'gpu', and api= is 'cpu', 'cuda' or 'opencl'")
    wanted = {extensions} if isinstance(extensions, str) else set(extensions)
    found = [
        info
        for info in (each.info for each in _reached_by(*([api] if api else ["cpu", *_GPU_APIS])))
        if kind in (None, info.kind)
        and doubles in (None, info.doubles)
        and (info.memory or info.max_heap) >= min_memory
        and wanted.issubset(info.extensions)
    ]
    return sorted(found, key=_rank)


def _rank(info: DeviceInfo) -> tuple[int, ...]:
    return (0, -info.compute_units, -(info.clock_mhz or 0)) if info.kind == "gpu" else (1,)


def partition(info: DeviceInfo, compute_units: int) -> list[DeviceInfo]:
    whole = resolve(info)
    if (whole.info.max_subdevices or 0) < 2:
        raise DeviceError(f"{whole.info}, has no sub-devices. OpenCL's CPU drivers offer them.")
    if not 0 < compute_units <= whole.info.compute_units:
        raise ValueError(f"{info.name} has parts of 1 to {whole.info.compute_units} compute units")
    with _lock:
        if (whole, compute_units) not in _partitions:
            parts = _partitions[whole, compute_units] = whole.partition(compute_units)
            _named.update((part.info.name, part) for part in parts)
    return [part.info for part in _partitions[whole, compute_units]]


def resolve(device: str | DeviceInfo | None) -> Device:
    name = device.name if isinstance(device, DeviceInfo) else device
    if name is None:
        name = os.environ.get("KVASS_DEVICE") or "cpu"
    if type(name) is not str or name not in _named:
        found = _find(str(name))
        _named[name := str(name)] = found
    return _named[name]


def _find(name: str) -> Device:
    api, colon, index = name.partition(":")
    if name == "cpu":
        return _reached_by("cpu")[0]
    if name == "gpu":
        found = [resolve(info) for info in devices(kind="gpu")]
    elif api in _GPU_APIS and (index.isdecimal() or not colon):
        found = _reached_by(api)
    else:
        raise DeviceError(f"unknown device {name!r}: use 'cpu', 'gpu', 'cuda[:N]' or 'opencl[:N]'")
    if int(index or 0) >= len(found):
        present = ", ".join(info.name for info in devices())
        remedies = advice(api) if name != "gpu" else ["Install your GPU's driver.", *advice()]
        raise DeviceError(" ".join([f"there is no device {name!r}, only {present}.", *remedies]))
    return found[int(index or 0)]
