"""Calling a class.

`__init__` runs on a draft, whose attributes are local variables. The finished instance is an
immutable value until something assigns to one of its class's attributes; then it is a record.
"""

from __future__ import annotations

import abc
import enum
import itertools
import types
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from kvass import ir
from kvass.library import registry
from kvass.live import getters, host
from kvass.python import attributes, calls, captures, operators, raising, records, values
from kvass.python import types as t
from kvass.python.refusal import DO_IT_OUTSIDE
from kvass.python.values import Value

if TYPE_CHECKING:
    from kvass.python.context import Context

_drafts = itertools.count()


def construct(
    cx: Context, cls: type, args: Sequence[Value], kwargs: calls.Keywords | None = None
) -> Value:
    kwargs = kwargs or {}
    if issubclass(cls, BaseException):
        return _exception(cx, cls, args, kwargs)
    if issubclass(cls, enum.Enum) and host.is_plain_enum(cls) and len(args) == 1:
        return _member_by_value(cx, cls, args[0])
    if issubclass(cls, enum.Flag) and len(args) == 1 and "_missing_" not in vars(cls):
        return calls.call_library(cx, registry.immutable_for(cls).make, values.single(cls), *args)
    if host.is_named_tuple(cls):
        return _named_tuple(cx, cls, args, kwargs)
    _require_ordinary(cx, cls)
    if cls in cx.world.lessons.allocated_first:
        instance = records.allocate(cx, cx.world.classes.shape(cls), {})
        _initialise(cx, instance, args, kwargs)
        return instance
    return _finish(cx, cls, _attributes_after_init(cx, cls, args, kwargs))


def _attributes_after_init(
    cx: Context, cls: type, args: Sequence[Value], kwargs: calls.Keywords
) -> dict[str, Value]:
    draft = t.Draft(cls, next(_drafts))
    cx.env[draft, ""] = values.NONE
    _initialise(cx, Value(draft), args, kwargs)
    found = {name: cx.env.pop((owner, name)) for owner, name in list(cx.env) if owner == draft}
    del found[""]
    return {name: found[name] for name in cx.world.classes.ordered(cls, found)}


def _is_exception_init(live: object) -> bool:
    owner = getattr(live, "__objclass__", object)
    return issubclass(owner, BaseException) and live is vars(owner).get("__init__")


def only_stores_arguments(callee: t.Type) -> bool:
    """Whether this is a built-in exception's `__init__`, or a class that has inherited one."""
    callee = callee.items[0] if isinstance(callee, t.Method) else callee
    live = callee.object if isinstance(callee, t.Single) else None
    return _is_exception_init(live.__init__ if isinstance(live, type) else live)  # type: ignore[misc]


def store_arguments(cx: Context, draft: Value, *args: Value) -> Value:
    cx.env[draft.type, "args"] = values.pack(args)
    return values.NONE


def _exception(cx: Context, cls: type, args: Sequence[Value], kwargs: calls.Keywords) -> Value:
    """The host makes the real one, from the same arguments, if it ever gets that far."""
    if only_stores_arguments(t.Single(cls)):
        return raising.exception(cls, args, kwargs)
    if cls in cx.world.lessons.allocated_first:
        cx.refuse(
            f"{cls.__name__}.__init__ passes self on, or sets an attribute only sometimes",
            "Set each attribute plainly.",
        )
    return raising.exception(cls, args, kwargs, _attributes_after_init(cx, cls, args, kwargs))


def _require_ordinary(cx: Context, cls: type) -> None:
    if reason := host.why_unsupported(cls):
        cx.refuse(f"this makes {reason}, which compiled code cannot do", DO_IT_OUTSIDE)
    has_own_new = isinstance(cx.world.classes.lookup(cls, "__new__"), staticmethod)
    if has_own_new or type(cls).__call__ is not type.__call__ or hasattr(cls, "__del__"):
        problem = f"{cls.__name__} has its own __new__, __del__ or metaclass __call__"
        cx.refuse(problem, "Make such objects before kvass.map, or move that work into __init__.")
    if isinstance(cls, abc.ABCMeta) and cls.__abstractmethods__:
        raising.throw_like(cx, object.__new__, cls)


def _initialise(
    cx: Context, instance: Value, args: Sequence[Value], kwargs: calls.Keywords
) -> None:
    cls = attributes.implementation(instance.type)
    if cls is types.SimpleNamespace and not args:
        for name, value in kwargs.items():
            attributes.store_field(cx, instance, name, value)
    elif cx.world.classes.lookup(cls, "__init__") is not object.__init__:
        calls.call(cx, attributes.special(cx, instance, "__init__") or values.NONE, args, kwargs)
    elif args or kwargs:
        raising.throw(cx, TypeError, f"{cls.__name__}() takes no arguments")


def _finish(cx: Context, cls: type, found: dict[str, Value]) -> Value:
    if host.is_library(cls) and (hasattr(cls, "CONTENTS") or cls in cx.world.lessons.records):
        return records.allocate(cx, cx.world.site_shape(cx.site(), cls), found)
    if cls in cx.world.lessons.records:
        return records.allocate(cx, cx.world.classes.shape(cls), found)
    (identity,) = cx.b.emit("serial", (ir.I64,), ())
    instance = values.pack(
        [values.word(identity), *found.values()], t.Struct, cls=cls, names=tuple(found)
    )
    records.forbid_drafts(cx, instance.type)
    cx.check_size(instance.type)
    return instance


def enum_members(cls: type[enum.Enum]) -> list[Value]:
    return [member for member in map(captures.constant, cls) if member]


def _member_by_value(cx: Context, cls: type[enum.Enum], wanted: Value) -> Value:
    if "_missing_" in vars(cls):
        cx.refuse(f"{cls.__name__} has its own _missing_", DO_IT_OUTSIDE)
    with cx.join() as done:
        for member in enum_members(cls):
            for candidate in (attributes.load(cx, member, "value"), member):
                found = operators.truth(cx, operators.compare(cx, "eq", candidate, wanted))
                done.arrive_if(found.leaf, member)
        message = f"{{!r}} is not a valid {cls.__qualname__}"
        raising.throw_value(cx, raising.formatted(ValueError, message, wanted))
    return done.value


def _named_tuple(cx: Context, cls: type, args: Sequence[Value], kwargs: calls.Keywords) -> Value:
    overrides = [
        base
        for base in filter(host.is_written_in_python, cls.__mro__)
        if "_fields" not in vars(base)
    ]
    if any("__new__" in vars(base) or "__init__" in vars(base) for base in overrides):
        cx.refuse(
            f"{cls.__name__} has its own __new__ or __init__", "Use a plain function instead."
        )
    try:
        given = cls(*args, **kwargs)  # the generated __new__ only gathers its arguments
    except TypeError as error:
        raising.throw(cx, TypeError, *error.args)
    items = [
        item
        if isinstance(item, Value)
        else cx.world.captures.read(cx, (cls, index), partial(getters.field_default, cls, index))
        for index, item in enumerate(tuple.__iter__(given))
    ]
    return values.pack(items, cls=cls)
