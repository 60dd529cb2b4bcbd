"""Calls: finds what is being called, matches its arguments, and specialises or inlines it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import FunctionType, MethodDescriptorType
from typing import TYPE_CHECKING, Any

from kvass import ir
from kvass.library import registry
from kvass.python import (
    attributes,
    construction,
    handlers,
    iteration,
    names,
    natives,
    raising,
    records,
    spreading,
    statements,
    texts,
    values,
)
from kvass.python import types as t
from kvass.python.context import Frame
from kvass.python.refusal import DO_IT_OUTSIDE, WrongArguments
from kvass.python.source import Source, source_of
from kvass.python.values import Value

if TYPE_CHECKING:
    from kvass.python.context import Context
    from kvass.python.world import Specialisation

Keywords = Mapping[str, Value]

_DEEPEST_INLINING = 30


def call(
    cx: Context, callee: Value, args: Sequence[Value], kwargs: Keywords | None = None
) -> Value:
    return cx.dispatch(callee, lambda one: _call_one(cx, one, args, kwargs or {}))


def call_library(cx: Context, function: Callable[..., Any], *args: Value) -> Value:
    return _call_function(cx, values.single(function), args, {})


def _call_one(cx: Context, callee: Value, args: Sequence[Value], kwargs: Keywords) -> Value:
    match callee.type:
        case t.Single(object=live):
            if native := natives.find(live):
                return natives.call(cx, live, native, args, kwargs)
            if replacement := registry.replacement_for(live):
                return _call_function(cx, values.single(replacement), args, kwargs)
            if isinstance(live, MethodDescriptorType) and args:  # such as str.lower
                if all(each.python_class is live.__objclass__ for each in args[0].type.members):
                    return call(cx, attributes.load(cx, args[0], live.__name__), args[1:], kwargs)
            if isinstance(owner := getattr(live, "__self__", None), type):  # such as dict.fromkeys
                ours = attributes.load(cx, values.single(owner), live.__name__)
                if not (isinstance(ours.type, t.Single) and ours.type.object == live):
                    return call(cx, ours, args, kwargs)
            if isinstance(live, type):
                return construction.construct(cx, live, args, kwargs)
            if callable(live) and not isinstance(live, FunctionType):
                module = getattr(live, "__module__", None)
                name = getattr(live, "__qualname__", None) or getattr(live, "__name__", live)
                name = name if module in (None, "builtins") else f"{module}.{name}"
                cx.refuse(f"{name}() is not available in compiled code", DO_IT_OUTSIDE)
        case t.Method():
            function, receiver = values.unpack(cx, callee)
            folded = not kwargs and texts.folded(cx, function, receiver, args)
            return folded or call(cx, function, [receiver, *args], kwargs)
    if callee.type.python_class is FunctionType:
        return _call_function(cx, callee, args, kwargs)
    if method := attributes.special(cx, callee, "__call__"):
        return call(cx, method, args, kwargs)
    raising.throw(cx, TypeError, f"'{callee.type.python_class.__name__}' object is not callable")


def resolve(cx: Context, function: t.Type) -> tuple[Source, dict[str, Any]]:
    """The source of a function, and its globals."""
    match function:
        case t.Closure():
            return function.source, function.namespace.object
        case t.Ref(shape=shape) if shape.code:
            return source_of(shape.code, shape.namespace), shape.namespace
        case t.Single(object=live):
            if generated := cx.world.classes.generated.get(live):
                return generated
            source = source_of(live.__code__, live.__globals__)
            if not source.is_library:
                cx.world.captures.guard((id(live), "__code__"), partial(getattr, live, "__code__"))
            return source, live.__globals__
    raise AssertionError(f"{function} is not a function")


def where_defined(function: t.Type) -> ir.Trace:
    """The line to blame for something wrong with what the mapped function returns."""
    if isinstance(function, t.Method | t.Tuple):
        return where_defined(function.items[0])
    if isinstance(function, t.Ref) and (code := function.shape.code):
        return (ir.Location(code.co_filename, code.co_name, code.co_firstlineno),)
    return ()


def _bind(
    cx: Context, function: Value, source: Source, args: Sequence[Value], kwargs: Keywords
) -> list[Value]:
    try:
        given = source.bind(*args, **kwargs)
    except TypeError as error:
        if source.is_library and source.file != "<generated>":
            raise WrongArguments(f"these arguments are not supported: {error}") from None
        raising.throw(cx, TypeError, *error.args)

    def argument(name: str, found: Any) -> Value:
        if isinstance(found, tuple):
            return values.pack(found)
        if isinstance(found, dict):
            return values.pack(list(found.values()), t.Keywords, names=tuple(found))
        if found is ...:
            return names.default_of(cx, function, name)
        if spreading.ABSENT not in found.type.members:
            return found
        return cx.dispatch(
            found, lambda one: argument(name, ... if one.type == spreading.ABSENT else one)
        )

    return list(map(argument, source.scope.parameters, given))


def _call_function(cx: Context, function: Value, args: Sequence[Value], kwargs: Keywords) -> Value:
    source, _ = resolve(cx, function.type)
    for at, arg in enumerate(args if source.is_library else ()):
        if sum(isinstance(member, t.Array) for member in arg.type.members) > 1:
            # The library's code for arrays needs to know their dimensions.
            return cx.dispatch(
                arg,
                lambda one, at=at: _call_function(  # type: ignore[misc]
                    cx, function, [*args[:at], one, *args[at + 1 :]], kwargs
                ),
            )
    bound = _bind(cx, function, source, args, kwargs)
    if source.scope.is_generator:
        return iteration.make_generator(cx, source, function, bound)
    live = function.type.object if isinstance(function.type, t.Single) else None
    if live in registry.INLINED or any(isinstance(arg.type, t.Draft) for arg in bound):
        return inline(cx, function, bound)
    return call_specialised(cx, function, source, bound, is_cold=live in registry.COLD)


def call_specialised(
    cx: Context, function: Value, source: Source, bound: Sequence[Value], *, is_cold: bool = False
) -> Value:
    passed = [cx.item_state, function]
    passed += (_generalised(cx, arg, function.type, source) for arg in bound)
    for arg in passed:
        records.forbid_drafts(cx, arg.type)
        cx.check_size(arg.type)
    _tie_to_outer_calls(cx.spec, source, passed)
    params, catchable = [t.transformed(arg.type, _current) for arg in passed], raising.catchable(cx)

    def build(cx: Context, item_state: Value, function: Value, *args: Value) -> Value:
        cx.item_state = item_state
        body = partial(inline, cx, function, args, source=source)
        return (
            handlers.catching(cx, catchable, body, lambda raised: raised) if catchable else body()
        )

    spec = cx.world.specialise((source, frozenset(catchable)), source.qualname, params, build)
    spec.source, spec.function.cold = source, is_cold
    return raising.unless_raised(cx, cx.world.call(cx, spec, passed))


def _generalised(cx: Context, arg: Value, function: t.Type, callee: Source) -> Value:
    """A function is not compiled again for each string literal, unless it needs to know them."""
    if callee.is_library:
        is_kept = isinstance(function, t.Single) and function.object in registry.PER_LITERAL
    else:
        is_kept = cx.world.lessons.keeps_literals
    return values.convert(cx, arg, t.STR) if isinstance(arg.type, t.Str) and not is_kept else arg


def _current(part: t.Type) -> t.Type:
    return t.Ref(part.shape.root, part.own) if isinstance(part, t.Ref) else part


def _tie_to_outer_calls(caller: Specialisation | None, source: Source, passed: list[Value]) -> None:
    """The containers that the levels of a recursion make share a shape, so inference ends."""
    while caller and not source.is_library:
        if caller.source is source:
            t.join(t.Tuple(tuple(caller.params)), t.Tuple(tuple(arg.type for arg in passed)))
        caller = caller.first_caller if caller.first_caller is not caller else None


def inline(
    cx: Context,
    function: Value,
    bound: Sequence[Value],
    consumer: Callable[[Value], None] | None = None,
    source: Source | None = None,
) -> Value:
    """Lower the function's body here. A generator hands each value to `consumer`."""
    written, namespace = resolve(cx, function.type)
    source, caller = source or written, cx.frames
    _forbid_endless_inlining(cx, source, bound)
    frame = Frame(
        source, namespace, function, caller, cx.b.trace, source.definition, consumer=consumer
    )
    with cx.join() as frame.returns:
        cx.locate(frame, source.definition)
        names.enter(cx, list(bound))
        statements.run(cx, source.definition.body)
    cx.env = {variable: value for variable, value in cx.env.items() if variable[0] is not frame}
    return frame.returns.value


def _forbid_endless_inlining(cx: Context, source: Source, bound: Sequence[Value]) -> None:
    outer, frame = [], cx.frames
    while frame:
        outer.append(frame.source)
        frame = frame.caller
    if source in outer and not source.is_library:
        for arg in bound:
            records.forbid_drafts(cx, arg.type)
    is_recursive = source in outer and not source.is_library
    if source.scope.is_generator and (is_recursive or len(outer) > _DEEPEST_INLINING):
        iteration.learn_resumable(cx, source)
    if len(outer) > 2 * _DEEPEST_INLINING:
        cx.refuse("calls are nested too deeply here", "Use a loop.")
