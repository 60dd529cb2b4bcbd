"""The parts of `functools` and `operator` that make or wrap functions, and `copy.copy`."""

import copy
import functools
import operator
from typing import Any

from kvass.library.intrinsics import OMITTED, fail_like, refuse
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


@replaces(copy.copy)
@inlined
def shallow_copy(value: Any, /) -> Any:
    if value is None or isinstance(value, (int, float, complex, str, tuple, frozenset)):
        return value
    if hasattr(value, "__copy__") and not hasattr(value, "copy"):
        return value.__copy__()
    if not isinstance(value, (list, dict, set)):
        refuse(
            "compiled code copies containers, and objects with __copy__", "Call the class instead."
        )
    return value.copy()
