"""Reads and assigns variables: locals, captured variables, globals and built-ins."""

from __future__ import annotations

import ast
from functools import partial
from types import FunctionType
from typing import TYPE_CHECKING

from kvass.live import getters
from kvass.live.host import function_part
from kvass.python import captures, expressions, raising, records, values
from kvass.python import types as t
from kvass.python.refusal import Rebind
from kvass.python.shapes import Shape
from kvass.python.values import Value

if TYPE_CHECKING:
    from kvass.python.context import Context


class Box:
    """The record for a variable that a closure shares with the function that made it."""


def _is_box(value: Value | None) -> bool:
    return value is not None and isinstance(value.type, t.Ref) and value.type.shape.cls is Box


def enter(cx: Context, arguments: list[Value]) -> None:
    """Bind the variables with which the current frame starts."""
    frame, scope = cx.frame, cx.frame.source.scope
    initial = {
        name: values.UNSET
        for name in sorted(scope.locals)
        if (frame.source, name) in cx.spec.maybe_unbound
    }
    if isinstance(frame.function.type, t.Closure):
        initial |= zip(
            frame.function.type.captured, values.unpack(cx, frame.function), strict=False
        )
        if scope.own_name in scope.outer:
            initial[scope.own_name] = frame.function
    initial |= zip(scope.parameters, arguments, strict=True)
    for name in sorted(scope.boxed):
        contents = {"value": initial.get(name, values.UNSET)}
        if name in scope.bound_before_use and name not in scope.parameters:
            contents = {}
        shape = cx.world.site_shape((cx.site(), name), Box)
        initial[name] = records.allocate(cx, shape, contents, is_set=False)
    cx.env.update(((frame, name), value) for name, value in initial.items())


def _raw(cx: Context, name: str) -> Value | None:
    """A local or captured variable as it is held, or None for a global."""
    frame = cx.frame
    if (frame, name) in cx.env:
        return cx.env[frame, name]
    if name in frame.source.scope.locals:
        # Paths that lack a variable drop it where they meet, which is nearly always harmless.
        cx.spec.maybe_unbound.add((frame.source, name))
        raise Rebind
    match frame.function.type:
        case t.Single(object=FunctionType(__code__=code)) | t.Ref(shape=Shape(code=code)):
            if code and name in code.co_freevars:
                return part_of_host_function(cx, frame.function, name)
    return None


def is_variable(cx: Context, name: str) -> bool:
    """As opposed to a global."""
    return name in cx.frame.source.scope.locals or _raw(cx, name) is not None


def part_of_host_function(cx: Context, function: Value, name: str) -> Value:
    if isinstance(function.type, t.Single):
        live = function.type.object
        get = partial(function_part, name, live)
        is_fixed = str(live.__globals__.get("__name__")).startswith("kvass.library.")
        return (is_fixed and captures.constant(get())) or cx.world.captures.read(
            cx, (id(live), name), get
        )
    return records.load(cx, function, name)


def load(cx: Context, name: str) -> Value:
    frame, held = cx.frame, _raw(cx, name)
    if held is None:
        get = partial(getters.global_value, frame.namespace, name)
        value = frame.source.is_library and captures.constant(get())
        value = value or cx.world.captures.read(cx, (id(frame.namespace), name), get)
        return require_set(cx, value, NameError, f"name '{name}' is not defined")
    value = records.load(cx, held, "value") if _is_box(held) else held
    if name in frame.source.scope.locals:
        message = f"cannot access local variable '{name}' where it is not associated with a value"
        value = require_set(cx, value, UnboundLocalError, message)
    else:
        message = f"cannot access free variable '{name}' where it is not associated with a value"
        value = require_set(cx, value, NameError, f"{message} in enclosing scope")
    if (frame, name) in cx.env and not _is_box(held):
        cx.env[frame, name] = value
    return value


def require_set(cx: Context, value: Value, error: type[Exception], message: str) -> Value:
    if t.UNSET not in value.type.members:
        return value
    raising.throw_if(cx, values.is_among(cx, value, [t.UNSET]), error, message)
    return values.narrow(cx, value, [member for member in value.type.members if member != t.UNSET])


def store(cx: Context, name: str, value: Value) -> None:
    held = cx.env.get((cx.frame, name))
    if held and _is_box(held):
        records.store(cx, held, "value", value)
    elif name in cx.frame.source.scope.locals:
        cx.env[cx.frame, name] = value
    else:
        cx.refuse(f"this assigns to '{name}', which all items share", records.KEEP_IT_ELSEWHERE)


def make_closure(cx: Context, definition: ast.FunctionDef) -> Value:
    frame, args = cx.frame, definition.args
    source = frame.source.child(definition)
    defaults = [
        expressions.evaluate(cx, node) for node in (*args.defaults, *args.kw_defaults) if node
    ]
    wanted = (name for name in source.scope.outer if name != source.scope.own_name)
    captured = {name: value for name in wanted if (value := _raw(cx, name))}
    details = {
        "source": source,
        "namespace": t.Single(frame.namespace),
        "captured": tuple(captured),
    }
    closure = values.pack([*captured.values(), *defaults], t.Closure, **details)
    cx.check_size(closure.type)
    return closure


def default_of(cx: Context, function: Value, name: str) -> Value:
    if not isinstance(function.type, t.Closure):
        return part_of_host_function(cx, function, f"={name}")
    args = function.type.source.definition.args
    positional = [*args.posonlyargs, *args.args]
    optional = positional[len(positional) - len(args.defaults) :]
    optional += [
        arg for arg, default in zip(args.kwonlyargs, args.kw_defaults, strict=True) if default
    ]
    position = [arg.arg for arg in optional].index(name)
    return values.unpack(cx, function)[len(function.type.captured) + position]
