"""Tells the front end what each part of the library stands for."""

import builtins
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


def cold(function: F) -> F:
    """A rare path, kept out of its callers."""
    COLD.add(function)
    return function
