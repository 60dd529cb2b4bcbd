"""Source for the methods that `dataclasses` generates, which have none of their own."""

import dataclasses
import inspect
from types import FunctionType
from typing import Any

from kvass.live.host import OMITTED
from kvass.python.source import Source, source_from_text

_COMPARISONS = {"__eq__": "==", "__lt__": "<", "__le__": "<=", "__gt__": ">", "__ge__": ">="}


def is_generated(owner: type, method: object) -> bool:
    return (
        "__dataclass_fields__" in vars(owner)
        and isinstance(method, FunctionType)
        and inspect.unwrap(method).__code__.co_filename == "<string>"
    )


def dataclass_method(cls: type, name: str) -> tuple[Source, dict[str, Any]] | None:
    """The method's source and its globals. Parameters keep the live method's defaults."""
    fields = dataclasses.fields(cls)
    namespace: dict[str, Any] = {"_set": object.__setattr__}
    if name == "__init__":
        lines = _initialiser(cls, namespace)
    elif name in _COMPARISONS:
        mine, theirs = (
            "".join(f"{side}.{field.name}, " for field in fields if field.compare)
            for side in ("self", "other")
        )
        lines = [
            f"def {name}(self, other):",
            "if type(other) is not type(self): return NotImplemented",
            f"return ({mine}) {_COMPARISONS[name]} ({theirs})",
        ]
    elif name == "__hash__":
        hashed = (
            field for field in fields if (field.compare if field.hash is None else field.hash)
        )
        lines = [
            "def __hash__(self):",
            f"return hash(({''.join(f'self.{f.name}, ' for f in hashed)}))",
        ]
    elif name == "__repr__":
        shown = ", ".join(f"{field.name}={{self.{field.name}!r}}" for field in fields if field.repr)
        lines = ["def __repr__(self):", f"return f'{{type(self).__qualname__}}({shown})'"]
    else:
        return None
    return source_from_text("\n ".join(lines), f"{cls.__qualname__}.{name}"), namespace


def _initialiser(cls: type, namespace: dict[str, Any]) -> list[str]:
    live = vars(cls)["__init__"]
    code = live.__code__
    self, *names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    defaults = dict(
        zip(
            reversed(names[: code.co_argcount - 1]), reversed(live.__defaults__ or ()), strict=False
        )
    )
    defaults |= live.__kwdefaults__ or {}
    header = [f"{name}=..." if name in defaults else name for name in names]
    if code.co_kwonlyargcount:
        header.insert(code.co_argcount - 1, "*")
    lines = [f"def __init__({', '.join([self, *header])}):", "pass"]
    fields = dataclasses.fields(cls)
    for field in fields:
        name = value = field.name
        if field.default_factory is not dataclasses.MISSING:
            namespace[f"_make_{name}"], namespace["_omitted"] = field.default_factory, OMITTED
            value = f"_make_{name}()" + (
                f" if {name} is _omitted else {name}" if field.init else ""
            )
        elif not field.init:
            if field.default is dataclasses.MISSING or "__slots__" not in vars(cls):
                continue
            value = f"_default_{name}"
            namespace[value] = field.default
        frozen = vars(cls)["__dataclass_params__"].frozen
        lines.append(f"_set({self}, {name!r}, {value})" if frozen else f"{self}.{name} = {value}")
    if hasattr(cls, "__post_init__"):
        stored = {field.name for field in fields}
        extras = [
            name
            for name in vars(cls)["__dataclass_fields__"]
            if name in names and name not in stored
        ]
        lines.append(f"{self}.__post_init__({', '.join(extras)})")
    return lines
