"""`getattr`, `hasattr` and `setattr`. A name that varies is compared with each one there is."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from kvass.errors import Error
from kvass.live import getters, host
from kvass.python import attributes, calls, intrinsics, natives, operators, raising, texts, values
from kvass.python import types as t
from kvass.python.values import Value

if TYPE_CHECKING:
    from kvass.python.context import Context


def _by_name(
    cx: Context,
    owner: Value,
    name: Value,
    use: Callable[[Value, str], Value],
    otherwise: Callable[[Value], Value] | None,
) -> Value:
    """`otherwise` is for a name that is sure to be absent. Without it, methods do not count."""

    def search(one: Value, name: Value) -> Value:
        cls = one.type.python_class
        is_instance = isinstance(one.type, t.Ref | t.Struct) and host.is_written_in_python(cls)
        is_instance = is_instance and cls is attributes.implementation(one.type)
        if name.type != t.STR or not (
            is_instance or host.is_named_tuple(cls) or one.type == t.NONE
        ):
            return use(one, natives.constant(cx, name))
        known = intrinsics.attribute_names(cx, one) if is_instance else []
        inherited = cx.world.captures.guard((cls, "<dir>"), partial(getters.class_names, cls))
        known += [each for each in inherited.split() if otherwise and each not in known]
        with cx.join() as done:
            for text in known:
                is_method = host.is_method_like(host.find_attribute(cls.__mro__, text))
                if not text.startswith("__") and (otherwise or not is_method):
                    is_it = operators.compare(cx, "eq", name, texts.literal(text))
                    done.arrive_if(is_it.leaf, partial(use, one, text))
            if otherwise and is_instance and not hasattr(cls, "__getattr__"):
                starts = attributes.load(cx, name, "startswith")
                is_special = calls.call(cx, starts, [texts.literal("__")])
                done.arrive_if(cx.b.not_(is_special.leaf), partial(otherwise, one))
            problem = f"compiled code cannot use {{!r}} of a {cls.__name__} by a name that varies"
            raising.throw_value(cx, raising.formatted(Error, problem, name))
        return done.value

    return cx.dispatch_all([owner, name], search)


def get_attribute(cx: Context, owner: Value, name: Value, default: Value | None = None) -> Value:
    def missing(one: Value) -> Value:
        template = f"'{one.type.python_class.__name__}' object has no attribute '{{}}'"
        return default or raising.throw_value(cx, raising.formatted(AttributeError, template, name))

    return _by_name(cx, owner, name, partial(attributes.load, cx, default=default), missing)


def has_attribute(cx: Context, owner: Value, name: Value) -> Value:
    def test(one: Value, text: str) -> Value:
        cls = one.type.python_class
        if cls is not attributes.implementation(one.type) or isinstance(
            one.type, t.Scalar | t.Str | t.Tuple | t.Array
        ):
            return values.boolean(hasattr(cls, text))
        found = attributes.load(cx, one, text, default=values.UNSET)
        return operators.negation(cx, operators.identical(cx, found, values.UNSET))

    return _by_name(cx, owner, name, test, lambda one: values.boolean(False))


def set_attribute(cx: Context, owner: Value, name: Value, value: Value) -> Value:
    def store(one: Value, text: str) -> Value:
        attributes.store(cx, one, text, value)
        return values.NONE

    return _by_name(cx, owner, name, store, None)
