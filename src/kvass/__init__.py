"""Runs ordinary Python on every core and vector lane of a CPU, and on GPUs.

The compiler is only imported when one of these names is first used.
"""

import importlib
from typing import TYPE_CHECKING, Any

from kvass.errors import CompileError, DeviceError, Error, FormatError, RaceError

if TYPE_CHECKING:
    from kvass import fl
    from kvass.backends import devices
    from kvass.launch.api import map, reduce, resident
    from kvass.launch.explanation import explain

__all__ = [
    "CompileError",
    "DeviceError",
    "Error",
    "FormatError",
    "RaceError",
    "devices",
    "explain",
    "fl",
    "map",
    "reduce",
    "resident",
]

_HOMES = {
    "devices": "backends",
    "map": "launch.api",
    "reduce": "launch.api",
    "resident": "launch.api",
    "explain": "launch.explanation",
}


def __getattr__(name: str) -> Any:
    if name == "fl":
        return importlib.import_module("kvass.fl")
    if name not in _HOMES:
        raise AttributeError(f"module 'kvass' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"kvass.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
