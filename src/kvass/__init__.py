"""Runs ordinary Python on every core and vector lane of a CPU, and on GPUs.

The compiler is only imported when one of these names is first used.
"""

import importlib
from typing import TYPE_CHECKING, Any

from kvass.errors import CompileError, DeviceError, Error, FormatError, RaceError

if TYPE_CHECKING:
    from kvass import fl, opencl, thread
    from kvass.backends import devices
    from kvass.grid.api import kernel
    from kvass.launch.api import map, reduce, submit
    from kvass.launch.blocks import resident
    from kvass.launch.explanation import explain
    from kvass.modules.building import compile
    from kvass.modules.module import load

__all__ = [
    "CompileError",
    "DeviceError",
    "Error",
    "FormatError",
    "RaceError",
    "compile",
    "devices",
    "explain",
    "fl",
    "kernel",
    "load",
    "map",
    "opencl",
    "reduce",
    "resident",
    "submit",
    "thread",
]

_HOMES = {
    "devices": "backends",
    "map": "launch.api",
    "reduce": "launch.api",
    "submit": "launch.api",
    "resident": "launch.blocks",
    "kernel": "grid.api",
    "compile": "modules.building",
    "load": "modules.module",
    "explain": "launch.explanation",
}


def __getattr__(name: str) -> Any:
    if name in ("fl", "opencl", "thread"):
        return importlib.import_module(f"kvass.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'kvass' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"kvass.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
