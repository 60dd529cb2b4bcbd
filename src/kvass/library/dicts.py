"""dict: entries in the order of insertion, found through a table of their positions."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kvass.library.intrinsics import (
    OMITTED,
    Buffer,
    buffer,
    buffer_like,
    code_at,
    identity_of,
    modify,
    reinterpret,
    same_or_equal,
    size,
)
from kvass.library.registry import cold, inlined, replaces
from kvass.library.sequences import grown

_EMPTY = -1
_MIXER = 0x4F1BBCDD
_LOW_BITS = 0xFFFFFFFF


def _hash(key: Any) -> int:
    """32 bits, equal for equal keys. Nothing shows the order of the table, so it is our own."""
    mixed = 0
    if isinstance(key, str):
        for index in range(len(key)):
            mixed = (mixed * 31 + code_at(key, index)) & _LOW_BITS
    elif isinstance(key, tuple):
        for item in key:
            mixed = (mixed * 1_000_003 + _hash(item)) & _LOW_BITS
    elif isinstance(key, (int, float, complex, np.number, np.bool_)):
        # Through a double, so that 1, 1.0 and True agree. Adding zero folds -0.0 in.
        mixed = _folded(int(reinterpret(np.uint64, complex(key).real + 0.0)))
    else:
        mixed = _folded(identity_of(key))
    return mixed


@inlined
def _folded(word: int) -> int:
    mixed = ((word ^ (word >> 32)) & _LOW_BITS) * 0x45D9F3B
    return (mixed ^ (mixed >> 29)) & _LOW_BITS


class Dict:
    STANDS_FOR = dict
    CONTENTS = ("stored_keys", "stored_values")

    length: int
    capacity: int
    stored_keys: Buffer[Any]
    stored_values: Buffer[Any]
    slots: Buffer[int]
    """Twice as many as `capacity`, which is a power of two."""

    def __init__(self, count: int) -> None:
        capacity = _capacity_for(count)
        self.length = 0
        self.capacity = capacity
        self.stored_keys = buffer(capacity)
        self.stored_values = buffer(capacity)
        self.slots = _cleared(buffer(2 * capacity), 2 * capacity)

    def slot_for(self, key: Any) -> int:
        """The slot that holds the key's position, or else the empty one where that would go."""
        mask = size(2 * size(self.capacity) - 1)
        slot = ((_hash(key) * _MIXER) >> 24) & mask
        while self.slots[slot] != _EMPTY and not same_or_equal(
            self.stored_keys[self.slots[slot]], key
        ):
            slot = (slot + 1) & mask
        return slot

    def put(self, key: Any, value: Any) -> None:
        """`self[key] = value`, for a dict that is still being made or has been through `modify`."""
        slot = self.slot_for(key)
        if self.slots[slot] == _EMPTY:
            self.slots[slot] = len(self)
            self.stored_keys[len(self)] = key
            self.length = len(self) + 1
        self.stored_values[self.slots[slot]] = value
        if len(self) == self.capacity:
            self.grow()

    @cold
    def grow(self) -> None:
        capacity = self.capacity = size(2 * len(self))
        self.stored_keys = grown(self.stored_keys, len(self), capacity)
        self.stored_values = grown(self.stored_values, len(self), capacity)
        self.slots = _cleared(buffer_like(self.slots, 2 * capacity), 2 * capacity)
        for entry in range(len(self)):
            self.slots[self.slot_for(self.stored_keys[entry])] = entry

    @inlined
    def __len__(self) -> int:
        return size(self.length)

    def __contains__(self, key: Any) -> bool:
        return self.slots[self.slot_for(key)] != _EMPTY

    def __getitem__(self, key: Any) -> Any:
        entry = self.slots[self.slot_for(key)]
        if entry == _EMPTY:
            raise KeyError(key)
        return self.stored_values[entry]

    def get(self, key: Any, default: Any = None, /) -> Any:
        entry = self.slots[self.slot_for(key)]
        return default if entry == _EMPTY else self.stored_values[entry]

    def __setitem__(self, key: Any, value: Any) -> None:
        modify(self)
        self.put(key, value)

    def setdefault(self, key: Any, default: Any = None, /) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    def update(self, other: Any, /) -> None:
        for key, value in other.items() if isinstance(other, dict) else other:
            self[key] = value

    def clear(self) -> None:
        modify(self)
        self.length = 0
        _cleared(self.slots, 2 * self.capacity)

    def copy(self) -> Any:
        return make_dict(self)

    def __eq__(self, other: Any) -> Any:
        if not isinstance(other, dict):
            return NotImplemented
        return len(self) == len(other) and all(
            key in other and same_or_equal(value, other[key]) for key, value in self.items()
        )

    def entries(self) -> Iterator[int]:
        count = len(self)
        for entry in range(count):
            yield entry
            if len(self) != count:
                raise RuntimeError("dictionary changed size during iteration")

    def __iter__(self) -> Iterator[Any]:
        for entry in self.entries():
            yield self.stored_keys[entry]

    def keys(self) -> "Keys":
        return Keys(self)

    def values(self) -> "Values":
        return Values(self)

    def items(self) -> "Items":
        return Items(self)


def _capacity_for(count: int) -> int:
    capacity = 4
    while capacity <= count:
        capacity = size(2 * capacity)
    return capacity


def _cleared(slots: Buffer[int], count: int) -> Buffer[int]:
    for slot in range(count):
        slots[slot] = _EMPTY
    return slots


class View:
    def __init__(self, source: Dict) -> None:
        self.source = source

    def __len__(self) -> int:
        return len(self.source)


class Keys(View):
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


@replaces(dict)
@inlined
def make_dict(source: Any = OMITTED, /) -> Dict:
    result = Dict(0)
    if source is not OMITTED:
        result.update(source)
    return result
