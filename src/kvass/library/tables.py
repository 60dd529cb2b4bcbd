"""The hash table of dicts and sets: entries in order of insertion, and slots that find them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kvass.library.intrinsics import (
    Buffer,
    buffer,
    buffer_like,
    code_at,
    custom_hash,
    is_defining_hash,
    modify,
    refuse,
    reinterpret,
    same_or_equal,
    size,
)
from kvass.library.registry import cold, inlined, replaces

ABSENT = -1
_MIXER = 0x4F1BBCDD
_LOW_BITS = 0xFFFFFFFF
_WORD, _EXACT = 2**64 - 1, 2**53
_SMALL_TABLE = 1 << 16
_HASH_MODULUS = 2**61 - 1


def _hash(key: Any) -> int:
    """32 bits, equal for equal keys. Nothing shows the order of the slots, so it is our own."""
    mixed = 0
    if isinstance(key, str):
        for index in range(len(key)):
            mixed = (mixed * 31 + code_at(key, index)) & _LOW_BITS
    elif isinstance(key, (tuple, bytes)):
        for item in key:
            mixed = (mixed * 1_000_003 + _hash(item)) & _LOW_BITS
    elif isinstance(key, frozenset):
        for item in key:
            mixed = (mixed + (_hash(item) * _MIXER >> 16)) & _LOW_BITS
    elif isinstance(key, int) and -_EXACT < key < _EXACT:
        mixed = _folded(key & _WORD)
    elif isinstance(key, (int, float, complex, np.number, np.bool_)):
        mixed = _folded(number_hash(complex(key).real))
    else:
        mixed = _folded(custom_hash(key))
    return mixed


@inlined
def number_hash(number: float) -> int:
    """A whole number is its own hash, so that 1, 1.0 and True agree."""
    if -_EXACT < number < _EXACT and number == int(number):
        return int(number) & _WORD
    return int(reinterpret(np.uint64, number))


@inlined
def _folded(word: int) -> int:
    return (word ^ (word >> 32)) & _LOW_BITS


@replaces(hash)
@inlined
def hash_of(value: Any, /) -> int:
    if is_defining_hash():
        return _hash(value)
    if not isinstance(value, int):
        refuse("outside __hash__, compiled code only has hash() of an int", "Compute your own.")
    result = abs(value) % _HASH_MODULUS * (-1 if value < 0 else 1)
    return -2 if result == -1 else result


class Table:
    RESIZED = "dictionary changed size during iteration"

    length: int
    first: int
    end: int
    """Every live entry is between these two."""
    used: int
    capacity: int
    stored_keys: Buffer[Any]
    stored_values: Buffer[Any]
    is_live: Buffer[bool]
    slots: Buffer[int]
    """Twice as many as `capacity`, which is a power of two."""

    def __init__(self, count: int) -> None:
        capacity = _capacity_for(count)
        self.length = self.first = self.end = self.used = 0
        self.capacity = capacity
        self.stored_keys = buffer(capacity)
        self.stored_values = buffer(capacity)
        self.is_live = buffer(capacity)
        self.slots = _cleared(buffer(2 * capacity), 2 * capacity)

    def slot_for(self, key: Any) -> int:
        """The slot that holds the key's entry, or else the empty one where that would go."""
        mask = size(2 * size(self.capacity) - 1)
        slot = ((_hash(key) * _MIXER) >> 24) & mask
        while (entry := self.slots[slot]) != ABSENT:
            if self.is_live[entry] and same_or_equal(self.stored_keys[entry], key):
                break
            slot = (slot + 1) & mask
        return slot

    @inlined
    def find(self, key: Any) -> int:
        return self.slots[self.slot_for(key)]

    def put(self, key: Any, value: Any = None) -> None:
        """For a table that is still being made, or has been through `modify`."""
        slot = self.slot_for(key)
        if (entry := self.slots[slot]) != ABSENT:
            self.stored_values[entry] = value
            return
        entry = self.slots[slot] = size(self.used)
        self.stored_keys[entry], self.stored_values[entry], self.is_live[entry] = key, value, True
        self.length = len(self) + 1
        self.end = self.used = entry + 1
        if self.used == self.capacity:
            spare = len(self) if len(self) < _SMALL_TABLE else len(self) // 2
            self.rebuild(_capacity_for(len(self) + spare))

    def drop(self, entry: int) -> None:
        self.is_live[entry], self.length = False, size(len(self) - 1)
        while self.first < self.end and not self.is_live[self.first]:
            self.first = size(self.first + 1)
        while self.first < self.end and not self.is_live[self.end - 1]:
            self.end = size(self.end - 1)

    @cold
    def rebuild(self, capacity: int) -> None:
        keys, values, is_live = self.stored_keys, self.stored_values, self.is_live
        self.stored_keys, self.stored_values = (
            buffer_like(keys, capacity),
            buffer_like(values, capacity),
        )
        self.is_live, self.capacity = buffer_like(is_live, capacity), capacity
        self.slots = _cleared(buffer_like(self.slots, 2 * capacity), 2 * capacity)
        entry = 0
        for old in range(self.first, self.end):
            if is_live[old]:
                self.slots[self.slot_for(keys[old])] = entry
                self.stored_keys[entry], self.stored_values[entry] = keys[old], values[old]
                self.is_live[entry] = True
                entry = size(entry + 1)
        self.first, self.end, self.used = 0, entry, entry

    def compact(self) -> None:
        """Close the gaps that deleting has left, for the copier. The slots are of no use after."""
        if self.used == len(self):
            return
        entry = 0
        for old in range(self.first, self.end):
            if self.is_live[old]:
                self.stored_keys[entry] = self.stored_keys[old]
                self.stored_values[entry] = self.stored_values[old]
                entry = size(entry + 1)
        self.used = entry

    @inlined
    def __len__(self) -> int:
        return size(self.length)

    def __contains__(self, key: Any) -> bool:
        return self.find(key) != ABSENT

    def clear(self) -> None:
        modify(self)
        self.length = self.first = self.end = self.used = 0
        _cleared(self.slots, 2 * self.capacity)

    def entries(self) -> Iterator[int]:
        count, entry = len(self), size(self.first)
        while entry < size(self.end):
            if self.is_live[entry]:
                yield entry
                if len(self) != count:
                    raise RuntimeError(self.RESIZED)
            entry += 1

    def __iter__(self) -> Iterator[Any]:
        for entry in self.entries():
            yield self.stored_keys[entry]


def _capacity_for(count: int) -> int:
    capacity = 8
    while capacity <= count:
        capacity = size(2 * capacity)
    return capacity


def _cleared(slots: Buffer[int], count: int) -> Buffer[int]:
    slot = 0
    while slot < count:
        slots[slot] = ABSENT
        slot += 1
    return slots
