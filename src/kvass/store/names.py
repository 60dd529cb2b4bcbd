"""Names for the objects that any process can import, as "module:qualified.name"."""

import functools
import importlib
import sys
from typing import Any

from kvass.live import host

_IRREGULAR = {
    id(host.MISSING): "kvass.live.host:MISSING",
    id(host.OMITTED): "kvass.live.host:OMITTED",
    id(NotImplemented): "builtins:NotImplemented",
    id(...): "builtins:Ellipsis",
    id(sys.float_info): "sys:float_info",
} | {
    id(cls): f"types:{name}"
    for name, cls in vars(importlib.import_module("types")).items()
    if isinstance(cls, type) and cls.__module__ == "builtins"
}


def find(name: str) -> Any:
    module, _, path = name.partition(":")
    start = sys.modules.get(module) or importlib.import_module(module)
    return functools.reduce(getattr, path.split(".") if path else (), start)


def name_of(live: Any) -> str | None:
    if id(live) in _IRREGULAR:
        return _IRREGULAR[id(live)]
    if isinstance(live, type(sys)):
        return f"{live.__name__}:" if sys.modules.get(live.__name__) is live else None
    if not callable(live):
        return None
    homes = getattr(live, "__objclass__", None), live
    modules = [
        *(getattr(home, "__module__", None) for home in homes),
        "builtins",
        "numpy",
        "random",
    ]
    for path in (getattr(live, each, None) for each in ("__qualname__", "__name__")):
        for module in modules:
            found: Any = sys.modules.get(module or "")
            for part in str(path).split("."):
                found = getattr(found, part, None)
            if found is live:
                return f"{module}:{path}"
    return None


def is_standard(live: Any) -> bool:
    """Whether it comes with Python, NumPy or Kvass, and so is the same wherever those are."""
    name = live.__name__ if isinstance(live, type(sys)) else getattr(live, "__module__", None)
    package = (name or "builtins").partition(".")[0]
    return package in sys.stdlib_module_names or package in ("numpy", "kvass")
