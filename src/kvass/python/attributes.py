"""Reads and assigns attributes, by Python's rules for instances, classes and descriptors."""

from __future__ import annotations

import dataclasses
import enum
import functools
import sys
import types
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from kvass import ir
from kvass.library import functions, registry
from kvass.library.containers import IMPLEMENTATIONS
from kvass.live import host
from kvass.live.host import MISSING
from kvass.python import arrays, calls, numbers, raising, records, texts, tuples, values
from kvass.python import types as t
from kvass.python.refusal import DO_IT_OUTSIDE
from kvass.python.values import Value

if TYPE_CHECKING:
    from kvass.python.context import Context

_NATIVE = (
    types.BuiltinFunctionType,
    types.ClassMethodDescriptorType,
    types.GetSetDescriptorType,
    types.MethodDescriptorType,
    types.WrapperDescriptorType,
)


def _has(descriptor: Any, method: str) -> bool:
    return hasattr(type(descriptor), method)


def implementation(type: t.Type) -> type:
    """The class whose methods compiled code calls."""
    match type:
        case t.Struct() | t.Draft():
            return type.cls
        case t.Ref():
            return type.shape.cls
        case t.Keywords():
            return functions.KeywordMethods
    return type.python_class


def _class_attribute(cx: Context, type: t.Type, name: str) -> Any:
    """Where CPython's is written in C, this is the library's version, or MISSING."""
    cls = implementation(type)
    found = cx.world.classes.lookup(cls, name)
    if isinstance(type, t.Struct) and issubclass(type.python_class, enum.Flag):
        own = host.find_attribute(type.python_class.__mro__, name)
        if not isinstance(own, enum.property):
            cx.world.classes.lookup(type.python_class, name)  # which guards it
        code = own.fget if isinstance(own, property) else own
        if host.is_method_like(code) and code.__module__ != "enum":
            return own
    if isinstance(type, t.Tuple) and getattr(found, "__module__", None) == "collections":
        return vars(functions.NamedTupleMethods).get(name, found)
    if found is MISSING or isinstance(found, _NATIVE):
        for base in cls.__mro__:
            if methods := registry.METHODS.get(base):
                return host.find_attribute(methods.__mro__[:-1], name)
        return MISSING
    return found


def _bound(cx: Context, found: Any, name: str, receiver: Value | None, cls: type) -> Value:
    """A class attribute as it is seen through an instance, or through the class itself."""
    match found:
        case types.FunctionType() | functools._lru_cache_wrapper() if receiver:
            return values.pack([values.single(found), receiver], t.Method)
        case classmethod():
            return values.pack([values.single(found.__func__), values.single(cls)], t.Method)
        case staticmethod():
            return values.single(found.__func__)
        case functools.cached_property() if receiver:
            result = calls.call(cx, values.single(found.func), [receiver])
            store_field(cx, receiver, name, result)
            return result
        case property() if receiver:
            return calls.call(cx, values.single(found.fget), [receiver])
        case types.FunctionType() | functools._lru_cache_wrapper():
            return values.single(found)
    if _has(found, "__get__"):
        problem = (
            f"{cls.__name__}.{name} is a {type(found).__name__}, which compiled code cannot use"
        )
        cx.refuse(problem, "Use a plain attribute, a method or a property.")
    mro = next(
        cls.__mro__[i:]
        for i, base in enumerate(cls.__mro__)
        if vars(base).get(name, MISSING) is found
    )
    if mro != cls.__mro__:  # a nearer class could come to define it
        nearer = cls.__mro__[: -len(mro)]
        cx.world.captures.guard((nearer, name), partial(host.find_attribute, nearer, name))
    return cx.world.captures.read(cx, (mro, name), partial(host.find_attribute, mro, name))


def special(cx: Context, value: Value, name: str) -> Value | None:
    """A method such as `__add__`, which comes from the class alone. None if CPython has none."""
    real = value.type.python_class
    found = _class_attribute(cx, value.type, name)
    if found is not MISSING and found is not None:
        return _bound(cx, found, name, value, implementation(value.type))
    native = host.find_attribute(real.__mro__, name)
    if native not in (MISSING, None, vars(object).get(name)) and real is not types.NoneType:
        cx.refuse(f"{real.__name__}.{name} is not available in compiled code", DO_IT_OUTSIDE)
    return None


def load(cx: Context, value: Value, name: str, default: Value | None = None) -> Value:
    """`default` takes the place of an AttributeError."""
    return cx.dispatch(value, lambda one: _load(cx, one, name, default))


def _load(cx: Context, value: Value, name: str, default: Value | None) -> Value:
    real = value.type.python_class
    if name == "__class__":
        return values.single(real)
    match value.type:
        case t.Single(object=types.ModuleType() | type() | np.dtype() as owner):
            return _load_static(cx, owner, name, default)
        case t.Single(object=sys.float_info):
            return _load_static(cx, sys.float_info, name, default)
        case t.Super():
            return _load_beyond(cx, value, name)
        case t.Member(cls=cls) if name in ("name", "value") or name in vars(next(iter(cls))):
            return _load_of_member(cx, value, cls, name)
        case t.Member(cls=cls) if issubclass(cls, str) and name in vars(str) and name[0] != "_":
            return load(cx, load(cx, value, "value"), name)
        case t.Tuple(cls=cls) if name in getattr(cls, "_fields", ()):
            return values.unpack(cx, value)[cls._fields.index(name)]  # type: ignore[attr-defined]
        case t.Thrown(items=[_, _, t.Keywords(names=known)]) if name in known:
            held = values.unpack(cx, values.unpack(cx, value)[2])
            return texts.forced(cx, held[known.index(name)])
        case t.Single(object=live) if name in ("__name__", "__qualname__") and callable(live):
            return _load_static(cx, live, name, default)
        case t.Scalar() if name in ("real", "imag"):
            return numbers.part(cx, value, name)
        case t.Array() if built_in := arrays.attribute(cx, value, name):
            return built_in
    is_hidden = real is not implementation(value.type) and not cx.frame.source.is_library
    if is_hidden and host.find_attribute(real.__mro__, name) is MISSING:
        return _missing(cx, value, name, default)
    if real is str and name == "format":
        return values.pack([values.single(str.format), value], t.Method)
    found = _class_attribute(cx, value.type, name)
    if isinstance(found, types.MemberDescriptorType) and not host.why_unsupported(real):
        found = MISSING
    if _has(found, "__set__"):
        return _bound(cx, found, name, value, real)

    def from_class() -> Value:
        if found is MISSING:
            return _missing(cx, value, name, default)
        return _bound(cx, found, name, value, implementation(value.type))

    own = _load_field(cx, value, name, found)
    if t.UNSET not in own.type.members:
        return own
    others = [member for member in own.type.members if member != t.UNSET]
    is_unset = values.boolean(values.is_among(cx, own, [t.UNSET]))
    return cx.branch(is_unset, from_class, lambda: values.narrow(cx, own, others))


def _load_field(cx: Context, value: Value, name: str, inherited: Any) -> Value:
    """What the instance itself holds, which may be UNSET."""
    match type := value.type:
        case t.Draft():
            return cx.env.get((type, name), values.UNSET)
        case t.Struct() if name in type.names:
            return values.unpack(cx, value)[1 + type.names.index(name)]
        case t.Struct() if not host.is_library(type.cls):
            cx.world.observer.assume_absent(type.cls, name)
        case t.Ref(shape=shape) if host.is_library(shape.cls):
            records.note_access(cx, value, "contents", writes=False)
            if name in shape.root.cells:
                return records.load(cx, value, name)
        case t.Ref(shape=shape) if not shape.code and (
            shape.cls.__dictoffset__ or inherited is MISSING
        ):
            if not isinstance(host.find_attribute(shape.cls.__mro__, name), _NATIVE):
                if _has(inherited, "__get__") and host.is_plain_lookup(shape.cls, name):
                    # This refuses an unknown descriptor, before any object is asked for it.
                    _bound(cx, inherited, name, value, shape.cls)
                records.note_access(cx, value, name, writes=False)
                return records.load(cx, value, name)
    return values.UNSET


def _missing(cx: Context, value: Value, name: str, default: Value | None) -> Value:
    real = value.type.python_class
    inherited = host.find_attribute(real.__mro__, name)
    is_slot = isinstance(inherited, types.MemberDescriptorType) and not host.why_unsupported(real)
    has_own_dict = real is types.FunctionType
    if (inherited is not MISSING and not is_slot) or has_own_dict:
        cx.refuse(f"{real.__name__}.{name} is not available in compiled code", DO_IT_OUTSIDE)
    if fallback := special(cx, value, "__getattr__"):
        if default:
            cx.refuse(f"{real.__name__} has its own __getattr__", "Read the attribute directly.")
        return calls.call(cx, fallback, [Value(t.Str(name))])
    return default or raising.throw(
        cx, AttributeError, f"'{real.__name__}' object has no attribute '{name}'"
    )


def _load_static(cx: Context, owner: Any, name: str, default: Value | None) -> Value:
    if isinstance(owner, type) and not hasattr(type(owner), name):
        found = cx.world.classes.lookup(owner, name)
        if name == "_make" and host.is_named_tuple(owner):
            if getattr(found, "__module__", None) == "collections":
                found = vars(functions.NamedTupleMethods)[name]
        is_member = issubclass(owner, enum.Enum) and name in owner.__members__
        if isinstance(found, types.ClassMethodDescriptorType):  # such as dict.fromkeys
            methods = IMPLEMENTATIONS.get(owner) or registry.METHODS.get(owner)
            methods = methods or registry.immutable_for(owner)
            found = host.find_attribute(methods.__mro__[:-1], name) if methods else MISSING
            if found is not MISSING:
                return _bound(cx, found, name, None, methods or owner)
        elif found is not MISSING and not is_member and not isinstance(found, _NATIVE):
            return _bound(cx, found, name, None, owner)
    get = partial(getattr, owner, name, MISSING)
    value = cx.world.captures.read(cx, (id(owner), name), get)
    if value.type == t.UNSET:
        return default or raising.throw_like(cx, getattr, owner, name)
    return value


def _load_beyond(cx: Context, proxy: Value, name: str) -> Value:
    start, receiver = values.unpack(cx, proxy)
    beyond = values.known(cx, start)

    def load_one(receiver: Value) -> Value:
        is_class = isinstance(receiver.type, t.Single)
        cls = values.known(cx, receiver) if is_class else implementation(receiver.type)
        found = cx.world.classes.lookup(cls, name, beyond)
        if found is MISSING:
            raising.throw(cx, AttributeError, f"'super' object has no attribute '{name}'")
        if isinstance(found, _NATIVE):
            return values.pack([values.single(found), receiver], t.Method)
        return _bound(cx, found, name, None if is_class else receiver, cls)

    return cx.dispatch(receiver, load_one)


def _load_of_member(cx: Context, member: Value, cls: type[enum.Enum], name: str) -> Value:
    def of(live: enum.Enum) -> Value:
        return cx.world.captures.read(cx, (id(live), name), partial(getattr, live, name))

    if (position := ir.number(member.leaf)) is not None:
        return of(list(cls)[position])
    return tuples.choose(cx, [of(live) for live in cls], member.leaf)


def store(cx: Context, target: Value, name: str, value: Value) -> None:
    cx.dispatch(target, lambda one: _store(cx, one, name, value))


def _store(cx: Context, target: Value, name: str, value: Value) -> Value:
    cls = implementation(target.type)
    if isinstance(target.type, t.Single) and target.type != t.NONE:
        cx.refuse(
            f"this assigns to {target.type}.{name}, which all items share",
            records.KEEP_IT_ELSEWHERE,
        )
    hook = cx.world.classes.lookup(cls, "__setattr__")
    if hook in cx.world.classes.generated:
        raising.throw(cx, dataclasses.FrozenInstanceError, f"cannot assign to field {name!r}")
    if isinstance(hook, types.FunctionType):
        return calls.call(cx, values.single(hook), [target, Value(t.Str(name)), value])
    return store_field(cx, target, name, value)


def store_field(cx: Context, target: Value, name: str, value: Value) -> Value:
    """As `object.__setattr__` does."""
    type, real, cls = target.type, target.type.python_class, implementation(target.type)
    found = cx.world.classes.lookup(cls, name)
    if isinstance(found, property) and found.fset:
        return calls.call(cx, values.single(found.fset), [target, value])
    if isinstance(found, property):
        raising.throw(
            cx, AttributeError, f"property '{name}' of '{real.__qualname__}' object has no setter"
        )
    is_slot = isinstance(found, types.MemberDescriptorType)
    in_library = host.is_library(cls) and cx.frame.source.is_library
    if not in_library and not (real.__dictoffset__ or name in host.slot_names(real)):
        raising.throw(cx, AttributeError, f"'{real.__name__}' object has no attribute '{name}'")
    is_plain = cls is real and not host.why_unsupported(real)
    is_ordinary = in_library or isinstance(type, t.Draft) or is_plain
    if not is_ordinary or (_has(found, "__set__") and not is_slot):
        cx.refuse(f"compiled code cannot assign to {real.__name__}.{name}", DO_IT_OUTSIDE)
    if isinstance(type, t.Draft):
        cx.world.classes.ordered(cls, [name])
        cx.env[type, name] = value
    elif isinstance(type, t.Struct):
        cx.world.classes.note_assignment(cls)
    else:
        if not in_library:
            records.prepare_write(cx, target, name)
        records.store(cx, target, name, value)
    return values.NONE
