"""Questions about live objects and their classes. Asking them runs none of the user's code."""

import abc
import dataclasses
import enum
import functools
import random
import sys
import types
import typing
from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter, eq
from typing import Any

import numpy as np


class _Missing:
    def __str__(self) -> str:
        return "unset"


MISSING: Any = _Missing()
"""What a getter gives for a name that is not there."""

SHARED_RANDOM = random.seed.__self__  # type: ignore[attr-defined]
"""The instance behind the functions of the `random` module."""

_SINGLETONS = (
    *(type, types.ModuleType, types.NoneType, types.NotImplementedType, types.EllipsisType),
    *(types.WrapperDescriptorType, types.MethodDescriptorType, np.ufunc, type(np.sum), np.dtype),
    *(
        functools._lru_cache_wrapper,
        types.UnionType,
        types.GenericAlias,
        type(typing.AnyStr | None),
    ),
)


def is_singleton(live: Any) -> bool:
    """Whether compiled code needs nothing of the object but which one it is."""
    if (
        isinstance(live, types.BuiltinFunctionType | types.MethodType)
        and live.__self__ is SHARED_RANDOM
    ):
        return live is getattr(random, live.__name__, None)
    if isinstance(live, types.BuiltinFunctionType):
        return isinstance(live.__self__, types.ModuleType | types.NoneType | type)
    return (
        isinstance(live, _SINGLETONS)
        or live is sys.float_info
        or live is OMITTED
        or live is MISSING
    )


def is_plain_enum(cls: type) -> bool:
    return issubclass(cls, enum.Enum) and not issubclass(cls, enum.Flag | float)


def is_named_tuple(cls: type) -> bool:
    return issubclass(cls, tuple) and hasattr(cls, "_fields") and hasattr(cls, "_make")


_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8

EMPTY_BASES = (object, abc.ABC, typing.Generic, typing.Protocol)


def find_attribute(mro: tuple[type, ...], name: str) -> Any:
    for cls in mro:
        if name in vars(cls):
            return vars(cls)[name]
    return MISSING


def is_written_in_python(cls: type) -> bool:
    return cls.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) == _HEAP_TYPE


class ShownArray(np.ndarray[Any, Any]):
    """The base of arrays that differ from NumPy's only in how they are shown, as FL's do."""


def is_shown_array(kind: object) -> bool:
    return isinstance(kind, type) and issubclass(kind, ShownArray)


def class_of(live: Any) -> type:
    return np.ndarray if issubclass(type(live), ShownArray) else type(live)


def why_unsupported(cls: type) -> str | None:
    """None if its instances are just their attributes."""
    if cls is object or cls is types.SimpleNamespace:
        return None
    native = [
        base for base in cls.__mro__ if base not in EMPTY_BASES and not is_written_in_python(base)
    ]
    name = (
        cls.__qualname__ if cls.__module__ == "builtins" else f"{cls.__module__}.{cls.__qualname__}"
    )
    if native:
        return f"a {name}" + ("" if native[0] is cls else f", a subclass of {native[0].__name__}")
    if find_attribute(cls.__mro__, "__getattribute__") is not vars(object)["__getattribute__"]:
        return f"a {name}, which defines __getattribute__"
    return None


def is_library(cls: type) -> bool:
    return cls.__module__.startswith("kvass.library.")


def slot_names(cls: type) -> list[str]:
    members = (item for base in reversed(cls.__mro__) for item in vars(base).items())
    slots = [name for name, value in members if isinstance(value, types.MemberDescriptorType)]
    return [name for name in slots if name != "__dict__"]


def function_part(name: str, function: types.FunctionType) -> Any:
    """A variable of a closure, or with "=" before its name, a parameter's default."""
    code = function.__code__
    if not name.startswith("="):
        try:
            return (function.__closure__ or ())[code.co_freevars.index(name)].cell_contents
        except ValueError:
            return MISSING
    positional = reversed(code.co_varnames[: code.co_argcount])
    defaults = dict(zip(positional, reversed(function.__defaults__ or ()), strict=False))
    return (defaults | (function.__kwdefaults__ or {})).get(name[1:], MISSING)


NAMES = "<names>"
"""A made-up attribute that says which attributes an instance has, so that it can be copied."""


@functools.cache
def listing(names: tuple[str, ...]) -> type:
    return type("Listing", (), {"names": names})  # a class, since those are known by identity


def is_plain_lookup(cls: type, name: str) -> bool:
    """Whether `object.__getattribute__` can fetch what the instance holds without running code."""
    return name != NAMES and not isinstance(
        find_attribute(cls.__mro__, name), functools.cached_property
    )


def own_attribute(name: str, instance: Any) -> Any:
    """What the instance holds under `name`. A method of its class does not count."""
    inherited = find_attribute(type(instance).__mro__, name)
    if name == NAMES:
        return listing((*slot_names(type(instance)), *getattr(instance, "__dict__", ())))
    if isinstance(inherited, functools.cached_property):
        return vars(instance).get(name, MISSING)
    try:
        found = object.__getattribute__(instance, name)
    except AttributeError:
        return MISSING
    if is_method_like(inherited) and name not in vars(instance):
        return MISSING
    return found


def is_method_like(class_attribute: Any) -> bool:
    return isinstance(
        class_attribute,
        types.FunctionType | classmethod | staticmethod | functools._lru_cache_wrapper,
    )


def attribute_column(instances: Sequence[Any], name: str) -> list[Any]:
    """The instances are of one class. If none has the attribute, one MISSING may stand for all."""
    cls = type(instances[0])
    if cls is types.FunctionType:
        return [function_part(name, function) for function in instances]
    inherited = find_attribute(cls.__mro__, name)
    if is_plain_lookup(cls, name) and not hasattr(cls, "__getattr__"):
        found = map(attrgetter(name), instances)
        if isinstance(inherited, types.FunctionType):
            if all(map(eq, found, map(functools.partial(types.MethodType, inherited), instances))):
                return [MISSING]
        elif not is_method_like(inherited):
            with suppress(AttributeError):
                return list(found)
    return [own_attribute(name, instance) for instance in instances]


def _find_omitted() -> object:
    @dataclasses.dataclass
    class Probe:
        field: int = dataclasses.field(default_factory=int)

    return (Probe.__init__.__defaults__ or ())[0]


OMITTED = _find_omitted()
"""The default of a parameter whose field has a `default_factory`."""
