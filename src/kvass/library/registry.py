"""Tells the front end what each part of the library stands for."""

import builtins
import enum
import importlib.abc
import importlib.util
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])
C = TypeVar("C", bound=type)

REPLACEMENTS: dict[int, Callable[..., Any]] = {}
"""By the `id` of the function or class that is replaced."""
SPREADING: dict[Any, Callable[..., Any]] = {}
"""For `function(*items)`: a replacement that takes the list of the items."""
METHODS: dict[type, type] = {}
INLINED: set[Callable[..., Any]] = set()
COLD: set[Callable[..., Any]] = set()
PER_LITERAL: set[Callable[..., Any]] = set()
_IMMUTABLES: dict[type, type] = {}

_ON_DEMAND = {
    "re": "patterns",
    "datetime": "dates",
    "fractions": "rationals",
    "statistics": "averages",
    "decimal": "decimal_numbers",
    "contextlib": "managers",
    "logging": "loggers",
    "json": "documents",
    "_struct": "packing",
    "unicodedata": "normal_forms",
    **dict.fromkeys(("csv", "_csv", "io", "_io"), "streams"),
    **dict.fromkeys(("_hashlib", "_md5", "_sha1", "_sha2", "_sha256"), "digests"),
    **dict.fromkeys(("base64", "binascii", "zlib"), "transport"),
}
"""The module of `stdlib` that stands for each of the standard library's."""


def _on_demand(name: str) -> Any:
    return importlib.import_module(f"{__package__}.stdlib.{name}")


def _load_module_of(live: Any) -> None:
    if name := _ON_DEMAND.get(str(getattr(live, "__module__", "")).partition(".")[0]):
        _on_demand(name)


def immutable(cls: C) -> C:
    """For one of `live.immutables`. Its `__init__` stores its parameters, the parts, in order."""
    code = vars(cls)["__init__"].__code__
    cls.PARTS = code.co_varnames[1 : code.co_argcount]  # type: ignore[attr-defined]
    _IMMUTABLES[vars(cls)["STANDS_FOR"]] = cls
    return cls


def immutable_for(cls: type) -> Any:
    """The library's class for one of those, or None."""
    if issubclass(cls, enum.Flag):
        return _on_demand("flags").class_for(cls)
    _load_module_of(cls)
    return _IMMUTABLES.get(cls)


def replaces(*originals: object) -> Callable[[F], F]:
    def register(function: F) -> F:
        REPLACEMENTS.update(dict.fromkeys(map(id, originals), function))
        return function

    return register


def spreading(original: object) -> Callable[[F], F]:
    def register(function: F) -> F:
        SPREADING[original] = function
        return function

    return register


def replacement_for(live: Any) -> Callable[..., Any] | None:
    module = getattr(live, "__module__", None)
    if module in ("_heapq", "_bisect"):
        return _without_accelerator(module)[live.__name__]
    _load_module_of(live)
    return REPLACEMENTS.get(id(live))


@cache
def _without_accelerator(accelerator: str) -> dict[str, Any]:
    """These modules define each function in Python, before they import the C one in its place."""

    def import_unless_accelerator(name: str, *args: Any) -> Any:
        if name == accelerator:
            raise ImportError(name)
        return __import__(name, *args)

    spec = importlib.util.find_spec(accelerator[1:])
    assert spec and isinstance(spec.loader, importlib.abc.InspectLoader)
    hooks = vars(builtins) | {"__import__": import_unless_accelerator}
    namespace = {"__name__": f"{__package__}.{accelerator}", "__builtins__": hooks}
    exec(spec.loader.get_code(spec.name) or "", namespace)
    return namespace


def methods_of(*classes: type) -> Callable[[C], C]:
    """The functions in the decorated class take a value of one of `classes` as `self`."""

    def register(methods: C) -> C:
        METHODS.update(dict.fromkeys(classes, methods))
        return methods

    return register


def inlined(function: F) -> F:
    """Lowered afresh at each call, so that constant arguments decide its branches and its type."""
    INLINED.add(function)
    return function


def per_literal(function: F) -> F:
    """Compiled apart for each string literal that it is given, which decides its branches."""
    PER_LITERAL.add(function)
    return function


def cold(function: F) -> F:
    """A rare path, kept out of its callers."""
    COLD.add(function)
    return function
