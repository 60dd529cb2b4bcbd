"""Raises exceptions from compiled code. The host makes the object once the item has failed."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from kvass import ir
from kvass.python import records, values
from kvass.python import types as t
from kvass.python.values import Value

if TYPE_CHECKING:
    from kvass.python.context import Context

POWER_CHANGED_TYPE = ir.Reason.FIRST_FREE
"""Not an error: the host compiles again without assuming that powers keep their type."""
MISMATCH = POWER_CHANGED_TYPE + 1
"""The copier met a value that the program was not compiled for."""
STALE = MISMATCH + 1
"""The copier would have to revisit an object that the device may have changed."""
HOST_ERROR = STALE + 1
"""A call into CPython has set an exception."""


class Failure(NamedTuple):
    """Makes the exception, or else names the slot of the roots that holds its parts."""

    name: str
    make: Callable[[], BaseException] | None
    slot: str = ""


def _reason(cx: Context, key: Any, failure: Failure) -> int:
    failures = cx.world.failures
    return failures.setdefault(key, (HOST_ERROR + 1 + len(failures), failure))[0]


def throw(cx: Context, cls: Callable[..., BaseException], *args: Any) -> NoReturn:
    cx.stop(_reason(cx, (cls, repr(args)), Failure(cls.__name__, partial(cls, *args))))


def throw_if(cx: Context, test: ir.Value, cls: type[BaseException], *args: Any) -> None:
    cx.when(test, lambda: throw(cx, cls, *args))


def throw_like(cx: Context, function: Callable[..., Any], *args: Any) -> NoReturn:
    """Raise what this call raises. Messages differ between releases, so CPython is asked."""
    error = error_of(function, *args)
    assert error, f"{function}{args} raises nothing"
    throw(cx, type(error), *error.args)


def error_of(function: Callable[..., Any], *args: Any) -> Exception | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            function(*args)
    except Exception as error:
        return error
    return None


def deferred(make: Callable[..., Any], cls: type, *parts: Value) -> Value:
    return values.pack(parts, t.Deferred, make=make, cls=cls)


def formatted(cls: type[BaseException], template: str, *parts: Value) -> Value:
    """An exception whose message is `template.format(*parts)`."""
    return deferred(cls, cls, deferred(str.format, str, Value(t.Str(template)), *parts))


def throw_value(cx: Context, exception: Value) -> NoReturn:
    assert isinstance(exception.type, t.Deferred)
    parts = values.unpack(cx, exception)
    if all(isinstance(part.type, t.Str) and part.type.text is not None for part in parts):
        throw(cx, exception.type.make, *(values.known(cx, part) for part in parts))
    key = cx.site(), exception.type.key
    reason = _reason(
        cx, key, Failure(exception.type.cls.__name__, None, f"exception{len(cx.world.failures)}")
    )
    records.store(cx, cx.world.captures.record(cx), cx.world.failures[key][1].slot, exception)
    cx.stop(reason)
