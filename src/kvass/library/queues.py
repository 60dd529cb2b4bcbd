"""collections.deque, as a ring."""

import collections
from collections.abc import Iterator
from typing import Any

from kvass.library.intrinsics import (
    Buffer,
    as_int,
    buffer,
    buffer_like,
    message,
    modify,
    position,
    same_or_equal,
    size,
)
from kvass.library.registry import cold, inlined, replaces


class Deque:
    STANDS_FOR = collections.deque
    CONTENTS = ("elements",)

    length: int
    start: int
    capacity: int
    changes: int
    elements: Buffer[Any]

    def __init__(self, count: int, maxlen: Any) -> None:
        self.length = self.start = self.changes = 0
        self.capacity = count + 8
        self.elements = buffer(count + 8)
        self.maxlen = maxlen

    @inlined
    def __len__(self) -> int:
        return size(self.length)

    def place(self, offset: int) -> int:
        place = size(self.start) + offset
        return size(place - self.capacity if place >= self.capacity else place)

    def __getitem__(self, index: Any) -> Any:
        return self.elements[
            self.place(position(as_int(index), len(self), "deque index out of range"))
        ]

    def __setitem__(self, index: Any, item: Any) -> None:
        modify(self)
        self.elements[
            self.place(position(as_int(index), len(self), "deque index out of range"))
        ] = item

    def __iter__(self) -> Iterator[Any]:
        changes = self.changes
        for offset in range(len(self)):
            yield self.elements[self.place(offset)]
            if self.changes != changes:
                raise RuntimeError("deque mutated during iteration")

    def __reversed__(self) -> Any:
        return reversed(list(self))

    def __contains__(self, wanted: Any) -> bool:
        return any(same_or_equal(item, wanted) for item in self)

    def __eq__(self, other: Any) -> Any:
        return list(self) == list(other) if isinstance(other, collections.deque) else NotImplemented

    def resize(self, length: int) -> None:
        self.length, self.changes = size(length), (self.changes + 1) & 0xFFFFFFF

    @cold
    def grow(self) -> None:
        elements = buffer_like(self.elements, 2 * len(self))
        for offset in range(len(self)):
            elements[offset] = self.elements[self.place(offset)]
        self.elements, self.start, self.capacity = elements, 0, size(2 * len(self))

    def compact(self) -> None:
        """Bring the first item to the front, for the copier. Three reversals rotate in place."""
        for low, high in ((0, self.start), (self.start, self.capacity), (0, self.capacity)):
            for step in range((high - low) // 2 if self.start and self.length else 0):
                x, y = low + step, high - 1 - step
                self.elements[x], self.elements[y] = self.elements[y], self.elements[x]
        self.start = 0

    def put(self, item: Any) -> None:
        if len(self) == self.capacity:
            self.grow()
        self.elements[self.place(len(self))] = item
        self.resize(len(self) + 1)

    def append(self, item: Any, /) -> None:
        modify(self)
        self.put(item)
        if self.maxlen is not None and len(self) > self.maxlen:
            self.popleft()

    def appendleft(self, item: Any, /) -> None:
        modify(self)
        if len(self) == self.capacity:
            self.grow()
        self.start = self.place(self.capacity - 1)
        self.elements[self.start] = item
        self.resize(len(self) + 1)
        if self.maxlen is not None and len(self) > self.maxlen:
            self.pop()

    def pop(self) -> Any:
        if not self:
            raise IndexError("pop from an empty deque")
        modify(self)
        self.resize(len(self) - 1)
        return self.elements[self.place(len(self))]

    def popleft(self) -> Any:
        if not self:
            raise IndexError("pop from an empty deque")
        modify(self)
        item, self.start = self.elements[self.start], self.place(1)
        self.resize(len(self) - 1)
        return item

    def extend(self, items: Any, /) -> None:
        for item in list(items) if isinstance(items, collections.deque) else items:
            self.append(item)

    def extendleft(self, items: Any, /) -> None:
        for item in list(items):
            self.appendleft(item)

    def rotate(self, steps: Any = 1, /) -> None:
        if self:
            right = as_int(steps) % len(self)
            for _ in range(right if 2 * right <= len(self) else 0):
                self.appendleft(self.pop())
            for _ in range(0 if 2 * right <= len(self) else len(self) - right):
                self.append(self.popleft())

    def clear(self) -> None:
        modify(self)
        self.resize(0)

    def count(self, wanted: Any, /) -> int:
        return list(self).count(wanted)

    def index(self, wanted: Any, /) -> int:
        for offset, item in enumerate(self):
            if same_or_equal(item, wanted):
                return offset
        raise ValueError(message("{!r} is not in deque", wanted))

    def become(self, items: list[Any]) -> None:
        self.clear()
        self.extend(items)

    def __delitem__(self, index: Any) -> None:
        items = list(self)
        del items[position(as_int(index), len(self), "deque index out of range")]
        self.become(items)

    def remove(self, wanted: Any, /) -> None:
        del self[self.index(wanted)]

    def insert(self, index: int, item: Any, /) -> None:
        if len(self) == self.maxlen:
            raise IndexError("deque already at its maximum size")
        items = list(self)
        items.insert(index, item)
        self.become(items)

    def reverse(self) -> None:
        self.become(list(self)[::-1])

    def __iadd__(self, items: Any) -> "Deque":
        self.extend(items)
        return self

    @inlined
    def copy(self) -> Any:
        return make_deque(self, self.maxlen)


@replaces(collections.deque)
@inlined
def make_deque(iterable: Any = (), maxlen: Any = None) -> Deque:
    if maxlen is not None and maxlen < 0:
        raise ValueError("maxlen must be non-negative")
    result = Deque(0, maxlen)
    result.extend(iterable)
    return result
