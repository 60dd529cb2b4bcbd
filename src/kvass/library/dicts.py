"""dict, and its subclasses in `collections`."""

import collections
from collections.abc import Iterator, Mapping
from typing import Any

from kvass.library.intrinsics import (
    OMITTED,
    by_cases,
    is_exactly,
    keyword_pairs,
    modify,
    same_or_equal,
)
from kvass.library.registry import inlined, replaces
from kvass.library.sets import SetOperators
from kvass.library.tables import ABSENT, Table


@inlined
def _pairs(source: Any) -> Any:
    if isinstance(source, dict):
        return source.items()
    return [(key, source[key]) for key in source.keys()] if hasattr(source, "keys") else source


class Dict(Table):
    STANDS_FOR: type = dict
    CONTENTS = ("stored_keys", "stored_values")

    @inlined
    def empty(self) -> "Dict":
        return Dict(0)

    def missing(self, key: Any) -> Any:
        raise KeyError(key)

    def __getitem__(self, key: Any) -> Any:
        entry = self.find(key)
        return self.missing(key) if entry == ABSENT else self.stored_values[entry]

    def get(self, key: Any, default: Any = None, /) -> Any:
        entry = self.find(key)
        return default if entry == ABSENT else self.stored_values[entry]

    def __setitem__(self, key: Any, value: Any) -> None:
        modify(self)
        self.put(key, value)

    def __delitem__(self, key: Any) -> None:
        self.pop(key)

    def pop(self, key: Any, default: Any = OMITTED, /) -> Any:
        entry = self.find(key)
        if entry == ABSENT:
            if default is OMITTED:
                raise KeyError(key)
            return default
        modify(self)
        self.drop(entry)
        return self.stored_values[entry]

    def popitem(self, last: bool = True) -> tuple[Any, Any]:
        if not self:
            raise KeyError(self.EMPTY)
        modify(self)
        entry = self.end - 1 if last else self.first
        self.drop(entry)
        return self.stored_keys[entry], self.stored_values[entry]

    EMPTY = "popitem(): dictionary is empty"

    def setdefault(self, key: Any, default: Any = None, /) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    def update(self, other: Any = (), /, **named: Any) -> None:
        for key, value in by_cases(_pairs, other):
            self[key] = value
        for key, value in keyword_pairs(named):
            self[key] = value

    @inlined
    def copy(self) -> Any:
        result = self.empty()
        Dict.update(result, self)
        return result

    @staticmethod
    @inlined
    def fromkeys(keys: Any, value: Any = None, /) -> "Dict":
        result = Dict(0)
        for key in keys:
            result.put(key, value)
        return result

    def __or__(self, other: Any) -> Any:
        if not isinstance(other, dict):
            return NotImplemented
        result = self.copy()
        result.update(other)
        return result

    def __ior__(self, other: Any) -> Any:
        self.update(other)
        return self

    def __eq__(self, other: Any) -> Any:
        if not isinstance(other, dict):
            return NotImplemented
        return len(self) == len(other) and all(
            key in other and same_or_equal(value, other[key]) for key, value in self.items()
        )

    def __reversed__(self) -> Any:
        return reversed(list(self))

    def keys(self) -> "Keys":
        return Keys(self)

    def values(self) -> "Values":
        return Values(self)

    def items(self) -> "Items":
        return Items(self)


class View:
    def __init__(self, source: Dict) -> None:
        self.source = source

    def __len__(self) -> int:
        return len(self.source)

    def __reversed__(self: Any) -> Any:
        return reversed(list(self))


class Keys(View, SetOperators):
    STANDS_FOR: type = type({}.keys())

    def __iter__(self) -> Iterator[Any]:
        yield from self.source

    def __contains__(self, key: Any) -> bool:
        return key in self.source


class Values(View):
    STANDS_FOR: type = type({}.values())

    def __iter__(self) -> Iterator[Any]:
        for entry in self.source.entries():
            yield self.source.stored_values[entry]


class Items(View):
    STANDS_FOR: type = type({}.items())

    def __iter__(self) -> Iterator[Any]:
        for entry in self.source.entries():
            yield self.source.stored_keys[entry], self.source.stored_values[entry]


class DefaultDict(Dict):
    STANDS_FOR = collections.defaultdict

    def __init__(self, count: int, default_factory: Any) -> None:
        Dict.__init__(self, count)
        self.default_factory = default_factory

    @inlined
    def empty(self) -> Dict:
        return DefaultDict(0, self.default_factory)

    def missing(self, key: Any) -> Any:
        if self.default_factory is None:
            raise KeyError(key)
        value = self[key] = self.default_factory()
        return value


class OrderedDict(Dict):
    STANDS_FOR = collections.OrderedDict
    RESIZED = "OrderedDict mutated during iteration"
    EMPTY = "dictionary is empty"

    @inlined
    def empty(self) -> Dict:
        return OrderedDict(0)

    @inlined
    def move_to_end(self, key: Any, last: bool = True) -> None:
        self.move_last(key)
        if not last:
            for other in list(self)[:-1]:
                self.move_last(other)

    def move_last(self, key: Any) -> None:
        entry = self.find(key)
        self.pop(key)
        self.put(self.stored_keys[entry], self.stored_values[entry])

    def __eq__(self, other: Any) -> Any:
        if is_exactly(other, collections.OrderedDict):
            return list(self.items()) == list(other.items())
        return Dict.__eq__(self, other)


class Counter(Dict):
    STANDS_FOR = collections.Counter

    @inlined
    def empty(self) -> Dict:
        return Counter(0)

    def missing(self, key: Any) -> Any:
        return 0

    def __delitem__(self, key: Any) -> None:
        self.pop(key, None)

    def count_in(self, items: Any, sign: int) -> None:
        if isinstance(items, Mapping):
            for key, count in items.items():
                self[key] += sign * count
        else:
            for key in items:
                self[key] += sign

    def update(self, items: Any = (), /) -> None:  # type: ignore[override]
        self.count_in(items, 1)

    def subtract(self, items: Any = (), /) -> None:
        self.count_in(items, -1)

    def total(self) -> Any:
        return sum(self.values())

    def most_common(self, n: Any = None) -> list[Any]:
        ranked = sorted(self.items(), key=lambda pair: pair[1], reverse=True)
        return ranked if n is None else ranked[: max(n, 0)]

    def elements(self) -> Iterator[Any]:
        for key, count in self.items():
            for _ in range(count):
                yield key

    def combined(self, other: Any, combine: Any) -> Any:
        """Only the positive counts are kept."""
        if not isinstance(other, collections.Counter):
            return NotImplemented
        result = Counter(0)
        for key in [*self, *other]:
            if (count := combine(self[key], other[key])) > 0:
                result.put(key, count)
        return result

    def __add__(self, other: Any) -> Any:
        return self.combined(other, lambda x, y: x + y)

    def __sub__(self, other: Any) -> Any:
        return self.combined(other, lambda x, y: x - y)

    def __pos__(self) -> Any:
        return self + Counter(0)

    def __and__(self, other: Any) -> Any:
        return self.combined(other, lambda x, y: x if x < y else y)

    def __or__(self, other: Any) -> Any:
        return self.combined(other, lambda x, y: y if x < y else x)

    def become(self, result: Any) -> Any:
        self.clear()
        Dict.update(self, result)
        return self

    def __ior__(self, other: Any) -> Any:
        return self.become(self | other)

    def __iand__(self, other: Any) -> Any:
        return self.become(self & other)

    def __iadd__(self, other: Any) -> Any:
        self.count_in(dict(other.items()), 1)
        return self.become(+self)

    def __isub__(self, other: Any) -> Any:
        self.count_in(dict(other.items()), -1)
        return self.become(+self)

    def __le__(self, other: Any) -> Any:
        if not isinstance(other, collections.Counter):
            return NotImplemented
        return all(self[key] <= other[key] for key in [*self, *other])

    def __ge__(self, other: Any) -> Any:
        return other <= self if isinstance(other, collections.Counter) else NotImplemented

    def __eq__(self, other: Any) -> Any:
        if not isinstance(other, collections.Counter):
            return Dict.__eq__(self, other)
        return all(self[key] == other[key] for key in [*self, *other])


@replaces(dict)
@inlined
def make_dict(source: Any = (), /, **named: Any) -> Dict:
    result = Dict(0)
    result.update(source, **named)
    return result


@replaces(collections.OrderedDict)
@inlined
def make_ordered_dict(source: Any = (), /) -> Dict:
    result = OrderedDict(0)
    result.update(source)
    return result


@replaces(collections.defaultdict)
@inlined
def make_default_dict(default_factory: Any = None, source: Any = (), /) -> Dict:
    result = DefaultDict(0, default_factory)
    result.update(source)
    return result


@replaces(collections.Counter)
@inlined
def make_counter(items: Any = (), /, **named: Any) -> Dict:
    result = Counter(0)
    result.update(items)
    for key, count in keyword_pairs(named):
        result[key] += count
    return result
