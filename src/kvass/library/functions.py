"""The parts of `functools` and `operator` that wrap functions, and `dataclasses.replace`."""

import dataclasses
import functools
import operator
from typing import Any

from kvass.library.intrinsics import (
    OMITTED,
    by_cases,
    fail_like,
    keyword_pairs,
    keywords_from,
    on_host,
)
from kvass.library.iterators import each_of
from kvass.library.registry import inlined, replaces


class Partial:
    """A `functools.partial` of the host's, without keywords."""

    STANDS_FOR = functools.partial
    func: Any
    args: Any

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.func(*self.args, *args, **kwargs)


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
def attribute_getter(name: str, /) -> Any:
    return lambda value: getattr(value, name)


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


class NamedTupleMethods:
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
