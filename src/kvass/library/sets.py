"""set and frozenset. They keep the order of insertion, which CPython's do not."""

from collections.abc import Set as AbstractSet
from typing import Any

from kvass.library.intrinsics import modify
from kvass.library.registry import inlined, replaces
from kvass.library.tables import ABSENT, Table


@inlined
def _like(model: Any, items: Any) -> Any:
    return make_frozen_set(items) if isinstance(model, frozenset) else make_set(items)


@inlined
def _as_set(items: Any) -> Any:
    return items if isinstance(items, AbstractSet) else set(items)


class SetOperators:
    def isdisjoint(self: Any, other: Any, /) -> bool:
        return not any(item in self for item in other)

    def __or__(self: Any, other: Any) -> Any:
        return _like(self, [*self, *other]) if isinstance(other, AbstractSet) else NotImplemented

    def __and__(self: Any, other: Any) -> Any:
        if not isinstance(other, AbstractSet):
            return NotImplemented
        if len(other) > len(self):  # of two equal items, CPython keeps the smaller set's
            return _like(self, (item for item in self if item in other))
        return _like(self, (item for item in other if item in self))

    def __sub__(self: Any, other: Any) -> Any:
        if not isinstance(other, AbstractSet):
            return NotImplemented
        return _like(self, (item for item in self if item not in other))

    def __xor__(self: Any, other: Any) -> Any:
        return (self - other) | (other - self) if isinstance(other, AbstractSet) else NotImplemented

    def __le__(self: Any, other: Any) -> Any:
        if not isinstance(other, AbstractSet):
            return NotImplemented
        return len(self) <= len(other) and all(item in other for item in self)

    def __lt__(self: Any, other: Any) -> Any:
        return (
            len(self) < len(other) and self <= other
            if isinstance(other, AbstractSet)
            else NotImplemented
        )

    def __ge__(self: Any, other: Any) -> Any:
        return other <= self if isinstance(other, AbstractSet) else NotImplemented

    def __gt__(self: Any, other: Any) -> Any:
        return other < self if isinstance(other, AbstractSet) else NotImplemented

    def __eq__(self: Any, other: Any) -> Any:
        return (
            len(self) == len(other) and self <= other
            if isinstance(other, AbstractSet)
            else NotImplemented
        )


class FrozenSet(Table, SetOperators):
    STANDS_FOR: type = frozenset
    CONTENTS = ("stored_keys",)
    RESIZED = "Set changed size during iteration"

    @inlined
    def copy(self) -> Any:
        return _like(self, self)

    def union(self, *others: Any) -> Any:
        return _like(self, [*self, *(item for other in others for item in other)])

    def intersection(self, *others: Any) -> Any:
        result = self.copy()
        for other in others:
            result = result & _as_set(other)
        return result

    def difference(self, *others: Any) -> Any:
        result = self.copy()
        for other in others:
            result = result - _as_set(other)
        return result

    def symmetric_difference(self, other: Any, /) -> Any:
        return self ^ _as_set(other)

    def issubset(self, other: Any, /) -> Any:
        return self <= _as_set(other)

    def issuperset(self, other: Any, /) -> bool:
        return all(item in self for item in other)


class Set(FrozenSet):
    STANDS_FOR = set

    def add(self, item: Any, /) -> None:
        modify(self)
        self.put(item)

    def discard(self, item: Any, /) -> None:
        if (entry := self.find(item)) != ABSENT:
            modify(self)
            self.drop(entry)

    def remove(self, item: Any, /) -> None:
        if item not in self:
            raise KeyError(item)
        self.discard(item)

    def pop(self) -> Any:
        if not self:
            raise KeyError("pop from an empty set")
        item = self.stored_keys[self.first]
        modify(self)
        self.drop(self.first)
        return item

    def update(self, *others: Any) -> None:
        for other in others:
            for item in other:
                self.add(item)

    def difference_update(self, *others: Any) -> None:
        for other in others:
            for item in list(other):
                self.discard(item)

    def become(self, result: Any) -> Any:
        if result is NotImplemented:
            return result
        self.clear()
        self.update(result)
        return self

    def intersection_update(self, *others: Any) -> None:
        self.become(self.intersection(*others))

    def __ior__(self, other: Any) -> Any:
        if not isinstance(other, AbstractSet):
            return NotImplemented
        self.update(other)
        return self

    def __isub__(self, other: Any) -> Any:
        if not isinstance(other, AbstractSet):
            return NotImplemented
        self.difference_update(other)
        return self

    def __iand__(self, other: Any) -> Any:
        return self.become(self & other)

    def __ixor__(self, other: Any) -> Any:
        return self.become(self ^ other)


@inlined
def _filled(table: Any, items: Any) -> Any:
    for item in items:
        table.put(item)
    return table


@replaces(set)
@inlined
def make_set(items: Any = (), /) -> Any:
    return _filled(Set(0), items)


@replaces(frozenset)
@inlined
def make_frozen_set(items: Any = (), /) -> Any:
    return _filled(FrozenSet(0), items)
