"""Raises exceptions from compiled code.

One that a `try` may catch is an ordinary value: it jumps to the handler, or is returned to a caller
that has one. Any other fails the item, and only then does the host make the object.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from kvass import ir
from kvass.errors import Error
from kvass.live.protocol import FIRST_EXCEPTION, Failure
from kvass.python import texts, values
from kvass.python import types as t
from kvass.python.values import Value

if TYPE_CHECKING:
    from kvass.python.context import Context, Join

Classes = tuple[type, ...]


class Handler(NamedTuple):
    """A `try` that is open. What arrives at the join is `Raised`."""

    classes: Classes
    join: Join


def catchable(cx: Context) -> Classes:
    """What a function that is called from here must return, rather than fail with."""
    return tuple(dict.fromkeys(cls for handler in cx.handlers for cls in handler.classes))


def _handler_for(cx: Context, cls: type) -> Handler | None:
    if issubclass(cls, Error):
        return None  # CPython would not have raised it
    return next((each for each in reversed(cx.handlers) if issubclass(cls, each.classes)), None)


def _reason(cx: Context, key: Any, failure: Failure) -> int:
    failures = cx.world.failures
    return failures.setdefault(key, (FIRST_EXCEPTION + len(failures), failure))[0]


def exception(
    cls: type,
    args: Sequence[Value],
    kwargs: Mapping[str, Value] | None = None,
    attributes: Mapping[str, Value] | None = None,
) -> Value:
    named = (kwargs or {}, {"args": values.pack(args), **(attributes or {})})
    groups = [values.pack(list(each.values()), t.Keywords, names=tuple(each)) for each in named]
    return values.pack([values.pack(args), *groups], t.Thrown, cls=cls)


def formatted(cls: type, template: str, *parts: Value) -> Value:
    """An exception whose message is `template.format(*parts)`."""
    return exception(cls, [texts.deferred(texts.parse_format(template, parts, {}))])


def throw(cx: Context, cls: type[BaseException], *args: Any) -> NoReturn:
    if _handler_for(cx, cls):
        throw_value(cx, exception(cls, [texts.literal(arg) for arg in args]))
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


def throw_value(cx: Context, thrown: Value) -> NoReturn:
    cls, (args, kwargs, _) = thrown.type.python_class, values.unpack(cx, thrown)
    parts = [part.type for part in values.unpack(cx, args)]
    texts_ = [part.text for part in parts if isinstance(part, t.Str) and part.text is not None]
    if len(texts_) == len(parts) and not values.unpack(cx, kwargs) and not _handler_for(cx, cls):
        throw(cx, cls, *texts_)
    pass_on(cx, values.pack([thrown, _here(cx)], t.Raised))


def _here(cx: Context) -> Value:
    """The number of this line, or zero inside the library."""
    origins = cx.world.origins
    return values.integer(origins.setdefault(cx.b.trace[-1:], len(origins)))


def pass_on(cx: Context, raised: Value) -> NoReturn:
    """Send an exception, with the place where it began, to whatever takes it from here."""
    thrown, origin = values.unpack(cx, raised)

    def route(one: Value) -> Value:
        cls, raised = one.type.python_class, values.pack([one, origin], t.Raised)
        if handler := _handler_for(cx, cls):
            handler.join.arrive(raised)
        key, slot = one.type, f"exception{len(cx.world.failures)}"
        reason = _reason(cx, key, Failure(cls.__name__, None, slot))
        slot = cx.world.failures[key][1].slot
        cx.world.captures.keep_exception(cx, slot, raised)
        cx.stop(reason)

    cx.dispatch(thrown, route)
    raise AssertionError("an exception went nowhere")


def unless_raised(cx: Context, outcome: Value) -> Value:
    """The result of a call that may have returned an exception."""
    raised = [member for member in outcome.type.members if isinstance(member, t.Raised)]
    if not raised:
        return outcome
    test = values.is_among(cx, outcome, raised)

    def unwind() -> NoReturn:
        thrown, origin = values.unpack(cx, values.narrow(cx, outcome, raised))
        origin = values.select(cx, cx.b.eq(origin.leaf, 0), _here(cx), origin)
        pass_on(cx, values.pack([thrown, origin], t.Raised))

    cx.when(test, unwind)
    result = values.narrow(
        cx, outcome, [each for each in outcome.type.members if each not in raised]
    )
    return Value(result.type, result.leaves)
