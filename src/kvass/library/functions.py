"""The parts of `functools` and `operator` that wrap functions, and `dataclasses.replace`."""

import copy
import dataclasses
import functools
import operator
import os
import re
import types
from typing import Any

from kvass.library.intrinsics import (
    OMITTED,
    by_cases,
    fail_like,
    is_constant,
    is_exactly,
    keyword_pairs,
    keywords_from,
    message,
    on_host,
    refuse,
)
from kvass.library.iterators import each_of, each_of_any
from kvass.library.ordering import Ordered
from kvass.library.registry import immutable, inlined, replaces


class Partial:
    """A `functools.partial` of the host's, without keywords."""

    STANDS_FOR = functools.partial
    func: Any
    args: Any

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.func(*self.args, *args, **kwargs)


@immutable
class BuiltInMethod:
    """One of the host's, such as `table.get`."""

    STANDS_FOR: type = types.BuiltinMethodType

    def __init__(self, function: Any, receiver: Any) -> None:
        self.function, self.receiver = function, receiver

    @inlined
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(self.receiver, *args, **kwargs)


@immutable
class _PatternMethod(BuiltInMethod):
    STANDS_FOR = type(re.compile("").match)
    __init__ = BuiltInMethod.__init__


class _Key(Ordered):
    def __init__(self, compare: Any, obj: Any) -> None:
        self.compare, self.obj = compare, obj

    def order(self, other: Any) -> Any:
        return self.compare(self.obj, other.obj)


@replaces(functools.cmp_to_key)
@inlined
def key_from(mycmp: Any) -> Any:
    return lambda obj: _Key(mycmp, obj)


def replacement_at(items: list[Any], index: int) -> Any:
    if index >= len(items):
        template = "Replacement index {} out of range for positional args tuple"
        raise IndexError(message(template, index))
    return items[index]


def check_keywords(mapping: Any, names: str) -> None:
    for key in mapping.keys():
        if key not in names.split(" ") or not key:
            raise TypeError(message("got an unexpected or a repeated keyword argument {!r}", key))


class Absent:
    """This class stands for an argument that a mapping lacks, so that the default counts."""


@inlined
def keyword_in(mapping: Any, name: str, is_optional: bool) -> Any:
    if name in mapping:
        return mapping[name]
    if not is_optional:
        raise TypeError(message("missing a required argument: {!r}", name))
    return Absent


@replaces(functools.partial)
@inlined
def partial(function: Any, /, *first: Any, **fixed: Any) -> Any:
    return lambda *args, **kwargs: function(*first, *args, **fixed, **kwargs)


@replaces(functools.reduce)
def reduce(function: Any, iterable: Any, total: Any = OMITTED, /) -> Any:
    for item in iterable:
        total = item if total is OMITTED else function(total, item)
    if total is OMITTED:
        fail_like(functools.reduce, max, ())
    return total


def remembered(cache: dict[Any, Any], function: Any, args: tuple[Any, ...]) -> Any:
    if (result := cache.get(args, OMITTED)) is OMITTED:
        result = cache[args] = function(*args)
    return result


@replaces(functools.cache)
@inlined
def cached(function: Any, /) -> Any:
    cache: dict[Any, Any] = {}
    return lambda *args: remembered(cache, function, args)


@replaces(functools.lru_cache)
@inlined
def lru_cached(maxsize: Any = 128) -> Any:
    return cached(maxsize) if callable(maxsize) else cached


@replaces(functools.wraps)
@inlined
def wraps(wrapped: Any) -> Any:
    return lambda wrapper: wrapper


@replaces(operator.itemgetter)
@inlined
def item_getter(*keys: Any) -> Any:
    if len(keys) == 1:
        key = keys[0]
        return lambda value: value[key]
    return lambda value: each_of(_item, keys, value)


@inlined
def _item(key: Any, value: Any) -> Any:
    return value[key]


@replaces(operator.attrgetter)
@inlined
def attribute_getter(name: str, /, *more: str) -> Any:
    if more:
        return lambda value: each_of(_along_path, (name, *more), value)
    return lambda value: _along_path(name, value)


@inlined
def _along_path(path: str, value: Any) -> Any:
    if not is_constant(path):
        return getattr(value, path)
    name, _, rest = on_host(str.partition, path, ".")
    return _along_path(rest, getattr(value, name)) if rest else getattr(value, name)


@replaces(operator.methodcaller)
@inlined
def method_caller(name: str, /, *args: Any, **kwargs: Any) -> Any:
    return lambda value: getattr(value, name)(*args, **kwargs)


@replaces(os.fspath)
def path_text(path: Any, /) -> Any:
    if not isinstance(path, (str, bytes)):
        refuse("compiled code takes paths as text only", "Convert them with str() beforehand.")
    return path


def _field_names(cls: Any) -> tuple[str, ...]:
    return tuple(field.name for field in dataclasses.fields(cls))


class _Field:
    STANDS_FOR: type = dataclasses.Field

    def __init__(self, name: str) -> None:
        self.name = name


def _class_of(value: Any) -> Any:
    return value if isinstance(value, type) else type(value)


@replaces(dataclasses.fields)
@inlined
def fields_of(value: Any, /) -> tuple[_Field, ...]:
    return each_of_any(_Field, on_host(_field_names, by_cases(_class_of, value)))


def _is_dataclass(cls: type) -> bool:
    return dataclasses.is_dataclass(cls)


def _as_plain(value: Any, has_names: Any) -> Any:
    """`has_names` is None for tuples."""
    if on_host(_is_dataclass, type(value)):
        pairs = each_of(_named_value, on_host(_field_names, type(value)), value)
        if has_names is None:
            return each_of(_second_as_plain, pairs)
        return {name: by_cases(_as_plain, item, has_names) for name, item in pairs}
    if is_exactly(value, list) or is_exactly(value, tuple):
        items = [by_cases(_as_plain, item, has_names) for item in value]
        return items if is_exactly(value, list) else tuple(items)
    if is_exactly(value, dict):
        return {
            by_cases(_as_plain, key, has_names): by_cases(_as_plain, item, has_names)
            for key, item in value.items()
        }
    if isinstance(value, (tuple, dict)):
        refuse("compiled code cannot take this field apart", "Build the dict yourself.")
    return copy.deepcopy(value)


def _second_as_plain(pair: tuple[str, Any]) -> Any:
    return by_cases(_as_plain, pair[1], None)


def _add_conversion(original: Any, has_names: Any) -> None:
    @replaces(original)
    def converted(obj: Any, /) -> Any:
        if not on_host(_is_dataclass, type(obj)):
            fail_like(original, 0)
        return by_cases(_as_plain, obj, has_names)


_add_conversion(dataclasses.asdict, True)
_add_conversion(dataclasses.astuple, None)


@replaces(dataclasses.replace)
@inlined
def replaced(instance: Any, /, **changes: Any) -> Any:
    return by_cases(_replaced, instance, changes)


def _init_fields(cls: Any) -> tuple[str, ...]:
    return tuple(field.name for field in dataclasses.fields(cls) if field.init)


@inlined
def _replaced(instance: Any, changes: Any) -> Any:
    return _remade(instance, on_host(_init_fields, type(instance)), changes)


@inlined
def _remade(instance: Any, names: tuple[str, ...], changes: Any) -> Any:
    kept = each_of(_named_value, names, instance)
    return type(instance)(**keywords_from(kept + keyword_pairs(changes)))


@inlined
def _named_value(name: str, instance: Any) -> tuple[str, Any]:
    return name, getattr(instance, name)


@inlined
def _value_for(pairs: tuple[Any, ...], name: str) -> Any:
    if not pairs:
        return OMITTED
    return pairs[0][1] if pairs[0][0] == name else _value_for(pairs[1:], name)


@inlined
def _first_items(items: Any, model: tuple[Any, ...]) -> tuple[Any, ...]:
    return (*_first_items(items, model[:-1]), items[len(model) - 1]) if model else ()


class NamedTupleMethods:
    @classmethod
    def _make(cls: Any, iterable: Any) -> Any:
        items = tuple(iterable)
        if len(items) != len(cls._fields):
            template = "Expected {} arguments, got {}"
            raise TypeError(message(template, len(cls._fields), len(items)))
        return cls(*_first_items(items, cls._fields))

    @inlined
    def _asdict(self: Any) -> dict[str, Any]:
        return dict(each_of(_named_value, self._fields, self))

    @inlined
    def _replace(self: Any, /, **changes: Any) -> Any:
        return _remade(self, self._fields, changes)


class KeywordMethods:
    """What can be done with a `**` parameter, besides passing it on."""

    @inlined
    def get(self: Any, name: str, default: Any = None, /) -> Any:
        value = _value_for(keyword_pairs(self), name)
        return default if value is OMITTED else value

    @inlined
    def __getitem__(self: Any, name: str) -> Any:
        if name not in self:
            raise KeyError(name)
        return self.get(name)

    @inlined
    def __contains__(self: Any, name: str) -> bool:
        return self.get(name, OMITTED) is not OMITTED

    @inlined
    def __len__(self: Any) -> int:
        return len(keyword_pairs(self))

    @inlined
    def items(self: Any) -> Any:
        return dict(keyword_pairs(self)).items()

    @inlined
    def keys(self: Any) -> Any:
        return dict(keyword_pairs(self)).keys()

    @inlined
    def values(self: Any) -> Any:
        return dict(keyword_pairs(self)).values()

    def __iter__(self: Any) -> Any:
        yield from self.keys()
