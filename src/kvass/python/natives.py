"""The built-ins that depend on types, and so cannot be written in the library."""

from __future__ import annotations

import abc
import collections
import functools
import importlib
import inspect
import operator
from collections.abc import Callable, Sequence
from functools import cache, partial
from types import FunctionType
from typing import TYPE_CHECKING, Any

import numpy as np

from kvass.library import builtins as library
from kvass.library import functions, parsing, randomness
from kvass.library.arrays import making
from kvass.live import host
from kvass.python import (
    attributes,
    calls,
    construction,
    intrinsics,
    local_classes,
    names,
    numbers,
    operators,
    raising,
    reflection,
    texts,
    values,
)
from kvass.python import types as t
from kvass.python.refusal import DO_IT_OUTSIDE, Restart, WrongArguments
from kvass.python.values import Value

if TYPE_CHECKING:
    from kvass.python.context import Context

Native = Callable[..., Value]

_UFUNCS = {
    name: name for name in "sqrt floor ceil trunc rint exp exp2 expm1 log log2 log10 log1p".split()
}
_UFUNCS |= {name: name for name in "sin cos tan sinh cosh tanh cbrt".split()}
_UFUNCS |= {f"arc{name}": f"a{name}" for name in "sin cos tan tan2 sinh cosh tanh".split()}


def register(live: Callable[..., Any], native: Native) -> None:
    """For the primitives of another front end."""
    _table()[id(live)] = native


def find(live: Any) -> Native | None:
    if isinstance(live, type) and issubclass(live, np.generic) and t.is_number_class(live):
        return lambda cx, value: to_numpy(cx, live, value)
    if construction.only_stores_arguments(t.Single(live)) and not isinstance(live, type):
        return construction.store_arguments
    if getattr(live, "__self__", None) is host.SHARED_RANDOM:
        return partial(_random, live.__name__)
    if isinstance(live, functools._lru_cache_wrapper):
        return partial(_cached, live)
    if isinstance(live, FunctionType) and (home := vars(live).get("__kvass_lowering__")):
        importlib.import_module(home)  # which registers it
    return _table().get(id(live))


def _random(name: str, cx: Context, /, *args: Value, **kwargs: Value) -> Value:
    stream = intrinsics.per_item(
        cx, "random", lambda: calls.call_library(cx, randomness.item_stream)
    )
    return calls.call(cx, attributes.load(cx, stream, name), args, kwargs)


def _cached(live: Any, cx: Context, /, *args: Value, **kwargs: Value) -> Value:
    """Each item has a cache of its own, which keeps everything."""
    function = cx.world.captures.read(
        cx, (id(live), "wrapped"), partial(getattr, live, "__wrapped__")
    )
    if kwargs or live.cache_parameters()["maxsize"] == 0:
        return calls.call(cx, function, args, kwargs)
    cache = intrinsics.per_item(
        cx, f"cache{id(live)}", lambda: calls.call(cx, values.single(dict), [])
    )
    return calls.call_library(cx, functions.remembered, cache, function, values.pack(args))


def call(
    cx: Context, live: Any, native: Native, args: Sequence[Value], kwargs: calls.Keywords
) -> Value:
    try:
        inspect.signature(native).bind(cx, *args, **kwargs)
    except TypeError:
        problem = f"{live.__name__}() does not take these arguments in compiled code"
        raise WrongArguments(problem) from None
    return native(cx, *args, **kwargs)


@cache
def _table() -> dict[int, Native]:
    table: dict[Any, Native] = {
        len: operators.length,
        isinstance: _isinstance,
        issubclass: lambda cx, cls, info: cx.dispatch(
            cls, lambda one: values.boolean(issubclass(constant(cx, one), constant(cx, info)))
        ),
        type: lambda cx, value: cx.dispatch(
            value, lambda one: values.single(one.type.python_class)
        ),
        callable: lambda cx, value: _where(
            cx, value, lambda cls: any("__call__" in vars(c) for c in cls.__mro__)
        ),
        super: _super,
        collections.namedtuple: local_classes.named_tuple,
        getattr: reflection.get_attribute,
        hasattr: reflection.has_attribute,
        setattr: reflection.set_attribute,
        bool: lambda cx, value=values.NONE: operators.truth(cx, value),
        int: _int,
        float: to_float,
        complex: _to_complex,
        tuple: _to_tuple,
        abs: lambda cx, value: operators.unary(cx, "abs", value),
        str.format: texts.format_method,
        object.__init__: lambda cx, instance: values.NONE,
        object.__setattr__: lambda cx, target, name, value: cx.dispatch(
            target, lambda one: attributes.store_field(cx, one, constant(cx, name), value)
        ),
        operator.index: numbers.as_index,
        operator.not_: operators.negation,
        operator.getitem: operators.get_item,
        np.abs: lambda cx, value: operators.unary(cx, "abs", _as_numpy(cx, value)),
    }
    kinds = (operators.BINARY, operators.binary), (operators.COMPARISONS, operators.compare)
    for group, apply in (*kinds, (operators.UNARY, operators.unary)):
        table |= {operators.function(name): partial(_operator, apply, name) for name in group}
    table |= {getattr(np, name): partial(_ufunc, name) for name in _UFUNCS}
    return {id(live): native for live, native in (table | intrinsics.table()).items()}


def _operator(apply: Native, name: str, cx: Context, *operands: Value) -> Value:
    if len(operands) != (1 if name in operators.UNARY else 2):
        raise WrongArguments(f"operator.{name}() is given {len(operands)} arguments")
    return apply(cx, name, *operands)


def insist_on_literals(cx: Context, value: Value) -> None:
    """It may have been a literal, until it was passed to one of the user's functions."""
    if value.type == t.STR and not cx.world.lessons.keeps_literals:
        cx.world.lessons.keeps_literals = True
        raise Restart


def constant(cx: Context, value: Value) -> Any:
    try:
        return values.known(cx, value)
    except values.Varies:
        insist_on_literals(cx, value)
        cx.refuse(
            "this argument must be known while compiling", "Write it as a literal or a constant."
        )


def _where(cx: Context, value: Value, test: Callable[[type], bool]) -> Value:
    return operators.is_one_of(
        cx, value, [member for member in value.type.members if test(member.python_class)]
    )


def instances_among(cx: Context, value: Value, classinfo: Value) -> list[t.Type]:
    info = constant(cx, classinfo)
    for cls in info if isinstance(info, tuple) else [info]:
        check = type(cls).__instancecheck__ if isinstance(cls, type) else type.__instancecheck__
        if check not in (type.__instancecheck__, abc.ABCMeta.__instancecheck__):
            cx.refuse(
                f"{cls.__name__} has its own test for instances", "Use hasattr, or a base class."
            )
    if raising.error_of(isinstance, None, info):
        raising.throw_like(cx, isinstance, None, info)
    return [
        member
        for member in value.type.members
        if member != t.UNSET and issubclass(member.python_class, info)
    ]


def _isinstance(cx: Context, value: Value, classinfo: Value) -> Value:
    if isinstance(classinfo.type, t.Union):
        return cx.dispatch(classinfo, partial(_isinstance, cx, value))
    return operators.is_one_of(cx, value, instances_among(cx, value, classinfo))


def _super(cx: Context, cls: Value | None = None, receiver: Value | None = None) -> Value:
    if not (cls and receiver):
        cls, receiver = (
            names.load(cx, "__class__"),
            names.load(cx, cx.frame.source.scope.parameters[0]),
        )
    return values.pack([values.single(constant(cx, cls)), receiver], t.Super)


def _converted(cx: Context, value: Value, cls: type, of_number: Callable[[Value], Value]) -> Value:
    def convert(one: Value) -> Value:
        match one.type:
            case t.Scalar(kind=kind) if kind != "c" or cls is complex:
                return of_number(one)
            case t.Scalar(is_numpy=True):
                return of_number(numbers.part(cx, one, "real"))
            case t.Scalar() | t.Single(object=None):
                raising.throw_like(cx, cls, one.type.python_class())
            case t.Member() if issubclass(one.type.cls, int):
                return of_number(numbers.as_index(cx, one))
            case t.Str(text=str(text)):
                return (
                    raising.throw_like(cx, cls, text)
                    if raising.error_of(cls, text)
                    else values.number(cls(text))
                )
        if one.type.python_class in (bytes, bytearray):
            one = calls.call(cx, attributes.load(cx, one, "decode"), [texts.literal("ascii")])
        if one.type == t.STR and cls is complex:
            cx.refuse("complex() of a str is not supported in compiled code", DO_IT_OUTSIDE)
        if one.type == t.STR:
            return calls.call_library(
                cx, parsing.parse_int if cls is int else parsing.parse_float, one
            )
        for name in dict.fromkeys(
            [f"__{cls.__name__}__", *["__float__"] * (cls is complex), "__index__"]
        ):
            if method := attributes.special(cx, one, name):
                return cx.dispatch(calls.call(cx, method, []), convert)
        raising.throw_like(cx, cls, type(one.type.python_class.__name__, (), {})())

    return cx.dispatch(value, convert)


def to_int(cx: Context, value: Value | None = None, /) -> Value:
    return _converted(cx, value or values.integer(0), int, partial(numbers.truncated, cx))


def _int(cx: Context, value: Value | None = None, /, base: Value | None = None) -> Value:
    return (
        calls.call_library(cx, parsing.parse_int, value, base)
        if value and base
        else to_int(cx, value)
    )


def to_float(cx: Context, value: Value | None = None, /) -> Value:
    return _converted(
        cx, value or values.integer(0), float, lambda one: numbers.cast(cx, one, float)
    )


def _to_complex(cx: Context, real: Value | None = None, imag: Value | None = None) -> Value:
    if not imag:
        return _converted(
            cx, real or values.integer(0), complex, lambda one: numbers.cast(cx, one, complex)
        )
    if any(
        issubclass(member.python_class, complex)
        for part in (real or imag, imag)
        for member in part.type.members
    ):
        cx.refuse(
            "complex() of complex parts is not supported in compiled code", "Write a + b * 1j."
        )
    return Value(t.COMPLEX, [to_float(cx, real).leaf, to_float(cx, imag).leaf])


def to_numpy(cx: Context, cls: type, value: Value) -> Value:
    def convert(one: Value) -> Value:
        kind, is_numpy = np.dtype(cls).kind, isinstance(one.type, t.Scalar) and one.type.is_numpy
        if kind == "b":
            one = operators.truth(cx, one)
        elif kind in "iu" and not (is_numpy and numbers.scalar(one).kind in "biu"):
            one = to_int(cx, one)
        elif kind in "fc" and not is_numpy:
            one = to_float(cx, one) if kind == "f" else _to_complex(cx, one)
        return numbers.cast(cx, one, cls)

    return cx.dispatch(value, convert)


def _as_numpy(cx: Context, value: Value) -> Value:
    def convert(one: Value) -> Value:
        if issubclass(one.type.python_class, making.ARRAY_LIKE):
            return calls.call_library(cx, making.as_array, one)
        if not isinstance(one.type, t.Scalar):
            cx.refuse("compiled code's np.abs takes a number, a list or an array", "Use abs().")
        return numbers.cast(cx, one, np.dtype(one.type.cls).type)

    return cx.dispatch(value, convert)


def _ufunc(name: str, cx: Context, *operands: Value) -> Value:
    def apply(*scalars: Value) -> Value:
        if any(issubclass(each.type.python_class, making.ARRAY_LIKE) for each in scalars):
            return calls.call_library(
                cx, making.elementwise, values.single(getattr(np, name)), *scalars
            )
        if not all(isinstance(each.type, t.Scalar) and each.type.kind != "c" for each in scalars):
            cx.refuse(
                f"np.{name} takes real numbers and arrays only in compiled code", "Use a loop."
            )
        cls = numbers.result_class(cx, getattr(np, name), *scalars)
        if np.dtype(cls).kind != "f":
            return numbers.cast(cx, scalars[0], cls)  # rounding an integer
        doubles = (numbers.cast(cx, each, float) for each in scalars)
        return numbers.cast(cx, intrinsics.machine(cx, Value(t.Str(_UFUNCS[name])), *doubles), cls)

    return cx.dispatch_all(operands, apply)


def _to_tuple(cx: Context, iterable: Value | None = None, /) -> Value:
    def convert(one: Value) -> Value:
        if isinstance(one.type, t.Tuple):
            return values.pack(values.unpack(cx, one))
        return calls.call_library(cx, library.long_tuple, one)

    return cx.dispatch(iterable, convert) if iterable else values.pack([])
