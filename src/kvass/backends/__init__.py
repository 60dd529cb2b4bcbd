"""Finds devices by name. A device knows the IR, and nothing of Python."""

import os
from functools import cache

from kvass.backends.base import Device, DeviceInfo
from kvass.errors import DeviceError

_HOW_TO_GET_OPENCL = (
    "Install your GPU vendor's driver, or PoCL to run OpenCL on the CPU "
    "(on Debian and Ubuntu: apt install pocl-opencl-icd)."
)


@cache
def _cpu() -> Device:
    from kvass.backends.cpu.device import CpuDevice

    return CpuDevice()


@cache
def _opencl() -> list[Device]:
    from kvass.backends.opencl.device import discover

    return list(discover())


def devices() -> list[DeviceInfo]:
    """Every device on this machine, best first."""
    found = [_cpu().info, *(device.info for device in _opencl())]
    return sorted(found, key=lambda info: info.kind != "gpu")


def resolve(device: str | DeviceInfo | None) -> Device:
    name = device.name if isinstance(device, DeviceInfo) else device
    if name is None:
        name = os.environ.get("KVASS_DEVICE") or "cpu"
    if name == "cpu":
        return _cpu()
    family, colon, index = str(name).partition(":")
    if name != "gpu" and (family != "opencl" or (colon and not index.isdecimal())):
        raise DeviceError(f"unknown device {name!r}: use 'cpu', 'gpu', 'opencl' or 'opencl:N'")
    found = [each for each in _opencl() if name != "gpu" or each.info.kind == "gpu"]
    if int(index or 0) >= len(found):
        present = ", ".join(info.name for info in devices())
        raise DeviceError(f"there is no device {name!r}, only {present}. {_HOW_TO_GET_OPENCL}")
    return found[int(index or 0)]
