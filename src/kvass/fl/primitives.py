"""The few operations that formulas need. `fusion.lowering` gives them to the front end."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

LOWERING_FLOATS = ContextVar("lowering_floats", default=False)
INLINED: list[Callable[..., Any]] = []


def _primitive(function: F) -> F:
    """Tells the front end where to look, if it meets one in a function that is no formula."""
    vars(function)["__kvass_lowering__"] = "kvass.fl.fusion.lowering"
    return function


def inlined(function: F) -> F:
    """As the library's. This and the next three spare a cached run from importing that."""
    INLINED.append(function)
    return function


@_primitive
def machine(name: str, *operands: T) -> T:
    """The IR operation or C maths function of that name, with no checks."""
    raise TypeError("this only runs inside an instruction")


@_primitive
def cast(cls: type[T], number: Any) -> T:
    """A number of that class, as C would convert it."""
    raise TypeError("this only runs inside an instruction")


@_primitive
def reinterpret(cls: type[T], number: Any) -> T:
    """The number of that class with the same bits."""
    raise TypeError("this only runs inside an instruction")


@_primitive
def in_float() -> bool:
    """Whether this formula is for a script in float precision. It is known while compiling."""
    return LOWERING_FLOATS.get()


@_primitive
def mapped(function: Callable[[Any], Any], items: tuple[Any, ...]) -> tuple[Any, ...]:
    """Each result keeps its own type, which a loop or a recursion would merge with the others."""
    return tuple(map(function, items))


@_primitive
def float_at(place: np.int64) -> np.float32:
    """As `byte_at`."""
    return byte_at(place)


@_primitive
def byte_at(place: np.int64) -> Any:
    """The np.uint8 at a place that the kernel does not write. There are no checks."""
    raise TypeError("textures and arrays can only be sampled inside an instruction")


@_primitive
def truncate32(number: np.float32) -> np.int32:
    """Truncated, or the least np.int32 if it does not fit."""
    return np.int32(number if abs(number) < 2.0**31 else -(2.0**31))
