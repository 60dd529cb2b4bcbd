"""Tells the front end what each part of the library stands for."""

from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])
C = TypeVar("C", bound=type)

REPLACEMENTS: dict[int, Callable[..., Any]] = {}
"""By the `id` of the function or class that is replaced."""
METHODS: dict[type, type] = {}
INLINED: set[Callable[..., Any]] = set()
COLD: set[Callable[..., Any]] = set()


def replaces(*originals: object) -> Callable[[F], F]:
    def register(function: F) -> F:
        REPLACEMENTS.update(dict.fromkeys(map(id, originals), function))
        return function

    return register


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
