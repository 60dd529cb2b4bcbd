"""Calls with `*items` of unknown length, or with `**mapping` of unknown keys."""

from __future__ import annotations

import inspect
import types
from functools import partial
from typing import TYPE_CHECKING

from kvass.errors import Error
from kvass.library import functions, registry
from kvass.live import host
from kvass.python import calls, operators, raising, texts, values
from kvass.python import types as t
from kvass.python.refusal import WrongArguments
from kvass.python.values import Value

if TYPE_CHECKING:
    from kvass.python.context import Context

_MOST_SPREAD = 8
ABSENT = t.Single(functions.Absent)


def _template(cx: Context, callee: Value) -> Value | None:
    match callee.type:
        case t.Method(items=[t.Single(object=str.format), t.Str()]):
            return values.unpack(cx, callee)[1]
    return None


def call_with_items(cx: Context, callee: Value, items: Value, kwargs: calls.Keywords) -> Value:
    """`callee(*items)`, for a list. Each likely length gets a call of its own."""
    if isinstance(callee.type, t.Single) and callee.type.object in registry.SPREADING:
        replacement = values.single(registry.SPREADING[callee.type.object])
        return calls.call(cx, replacement, [items], kwargs)
    if template := _template(cx, callee):
        return texts.formatted(cx, template, items, texts.keywords(kwargs))
    length = operators.length(cx, items).leaf

    def with_length(count: int) -> Value:
        args = [operators.get_item(cx, items, values.integer(index)) for index in range(count)]
        try:
            return calls.call(cx, callee, args, kwargs)
        except WrongArguments as wrong:
            raising.throw(cx, TypeError, wrong.problem)

    with cx.join() as done:
        for count in range(_MOST_SPREAD + 1):
            done.arrive_if(cx.b.eq(length, count), partial(with_length, count))
        raising.throw(cx, Error, f"compiled code spreads at most {_MOST_SPREAD} arguments with *")
    return done.value


def _parameters(cx: Context, callee: t.Type, given: int) -> dict[str, bool] | None:
    """Those that are left for keywords, and whether each has a default."""
    match callee:
        case t.Single(object=live) if replacement := registry.replacement_for(live):
            return _parameters(cx, t.Single(replacement), given)
        case t.Method(items=[function, _]):
            return _parameters(cx, function, given + 1)
        case t.Single(object=type() as cls) if host.is_named_tuple(cls):
            return dict.fromkeys(cls._fields[given:], False)  # type: ignore[attr-defined]
        case t.Single(object=type() as cls) if not host.why_unsupported(cls):
            return _parameters(cx, t.Single(cx.world.classes.lookup(cls, "__init__")), given + 1)
    if isinstance(callee, t.Union) or callee.python_class is not types.FunctionType:
        return None
    every = list(inspect.signature(calls.resolve(cx, callee)[0].bind).parameters.values())
    if any(each.kind is each.VAR_KEYWORD for each in every):
        return None
    return {
        each.name: each.default is not each.empty
        for at, each in enumerate(every)
        if each.kind is each.KEYWORD_ONLY
        or (each.kind is each.POSITIONAL_OR_KEYWORD and at >= given)
    }


def call_with_mapping(
    cx: Context, callee: Value, args: list[Value], kwargs: calls.Keywords, mapping: Value
) -> Value:
    """`callee(*args, **kwargs, **mapping)`. Each parameter that is left looks for itself."""
    if (template := _template(cx, callee)) and not kwargs:
        return texts.formatted(cx, template, values.pack(args), mapping)
    if (parameters := _parameters(cx, callee.type, len(args))) is None:
        cx.refuse("compiled code cannot spread a dict into this call", "Name each argument.")
    wanted = {name: is_optional for name, is_optional in parameters.items() if name not in kwargs}
    calls.call_library(cx, functions.check_keywords, mapping, texts.literal(" ".join(wanted)))
    found = {
        name: calls.call_library(
            cx, functions.keyword_in, mapping, texts.literal(name), values.boolean(is_optional)
        )
        for name, is_optional in wanted.items()
    }
    return calls.call(cx, callee, args, {**kwargs, **found})
