"""list, and tuples whose length is not known while compiling."""

from collections.abc import Iterator
from typing import Any

from kvass.library.intrinsics import (
    Buffer,
    as_int,
    buffer,
    buffer_like,
    fail_like,
    message,
    modify,
    position,
    same_or_equal,
    size,
)
from kvass.library.ranges import Slice, slice_bounds
from kvass.library.registry import cold, inlined, methods_of

_NOT_A_COUNT = "can't multiply sequence by non-int of type '{}'"
_FIRST_GROWTH = 8


@cold
def grown(old: Buffer[Any], length: int, capacity: int) -> Buffer[Any]:
    new = buffer_like(old, capacity)
    index = 0
    while index < length:
        new[index] = old[index]
        index += 1
    return new


@inlined
def _kind(sequence: Any) -> Any:
    return list if isinstance(sequence, list) else tuple


@inlined
def _empty_like(sequence: Any, capacity: int) -> Any:
    return List(capacity) if isinstance(sequence, list) else LongTuple(capacity)


def _first_difference(x: Any, y: Any) -> int:
    index = 0
    while index < len(x) and index < len(y) and same_or_equal(x[index], y[index]):
        index += 1
    return index


def _deciding_pair(x: Any, y: Any) -> tuple[bool, int]:
    index = _first_difference(x, y)
    return index < len(x) and index < len(y), index


@methods_of(tuple)
class Sequence:
    """What lists and tuples of both forms have in common."""

    def __contains__(self: Any, wanted: Any) -> bool:
        return any(same_or_equal(item, wanted) for item in self)

    def count(self: Any, wanted: Any, /) -> int:
        return sum(1 for item in self if same_or_equal(item, wanted))

    def index(self: Any, wanted: Any, start: int = 0, stop: Any = None, /) -> int:
        first, _, count = slice_bounds(Slice(start, stop, None), len(self))
        for index in range(first, first + count):
            if same_or_equal(self[index], wanted):
                return index
        if isinstance(self, list):
            raise ValueError(message("{!r} is not in list", wanted))
        fail_like(tuple.index, (), 0)

    def __eq__(self: Any, other: Any) -> Any:
        if not isinstance(other, _kind(self)):
            return NotImplemented
        return len(self) == len(other) and _first_difference(self, other) == len(self)

    def __lt__(self: Any, other: Any) -> Any:
        if not isinstance(other, _kind(self)):
            return NotImplemented
        differs, index = _deciding_pair(self, other)
        return self[index] < other[index] if differs else len(self) < len(other)

    def __le__(self: Any, other: Any) -> Any:
        if not isinstance(other, _kind(self)):
            return NotImplemented
        differs, index = _deciding_pair(self, other)
        return self[index] <= other[index] if differs else len(self) <= len(other)

    def __gt__(self: Any, other: Any) -> Any:
        return Sequence.__lt__(other, self) if isinstance(other, _kind(self)) else NotImplemented

    def __ge__(self: Any, other: Any) -> Any:
        return Sequence.__le__(other, self) if isinstance(other, _kind(self)) else NotImplemented

    @inlined
    def __add__(self: Any, other: Any) -> Any:
        if not isinstance(other, _kind(self)):
            return NotImplemented
        result = _empty_like(self, len(self) + len(other))
        result.push_all(self)
        result.push_all(other)
        return result

    @inlined
    def __mul__(self: Any, times: Any) -> Any:
        count = max(as_int(times, _NOT_A_COUNT), 0) if len(self) else 0
        result = _empty_like(self, len(self) * count)
        result.push_repeatedly(self, count)
        return result

    __rmul__ = __mul__


class Row:
    """Items side by side, with room to grow."""

    CONTENTS = ("elements",)

    length: int
    capacity: int
    elements: Buffer[Any]

    def __init__(self, capacity: int) -> None:
        self.length = 0
        self.capacity = capacity
        self.elements = buffer(capacity)

    @inlined
    def __len__(self) -> int:
        return size(self.length)

    def __iter__(self) -> Iterator[Any]:
        index = 0
        while index < len(self):
            yield self.elements[index]
            index += 1

    def push(self, item: Any) -> None:
        """`append`, for a sequence that is still being made or has been through `modify`."""
        length = len(self)
        if length == self.capacity:
            self.capacity = size(2 * length + _FIRST_GROWTH)
            self.elements = grown(self.elements, length, self.capacity)
        self.elements[length] = item
        self.length = length + 1

    def push_all(self, items: Any) -> None:
        for item in items:
            self.push(item)

    def push_repeatedly(self, items: Any, times: int) -> None:
        for _ in range(times):
            for index in range(len(items)):
                self.push(items[index])


class Stored(Row, Sequence):
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            first, step, count = slice_bounds(index, len(self))
            result = _empty_like(self, count)
            for _ in range(count):
                result.push(self.elements[first])
                first += step
            return result
        if isinstance(self, list):
            offset = as_int(index, "list indices must be integers or slices, not {}")
            return self.elements[position(offset, len(self), "list index out of range")]
        offset = as_int(index, "tuple indices must be integers or slices, not {}")
        return self.elements[position(offset, len(self), "tuple index out of range")]


class LongTuple(Stored):
    STANDS_FOR = tuple


class List(Stored):
    STANDS_FOR = list

    def __setitem__(self, index: Any, value: Any) -> None:
        modify(self)
        if isinstance(index, slice):
            self.assign_slice(index, list(value))
        else:
            offset = as_int(index, "list indices must be integers or slices, not {}")
            self.elements[position(offset, len(self), "list assignment index out of range")] = value

    def assign_slice(self, part: Any, items: list[Any]) -> None:
        first, step, count = slice_bounds(part, len(self))
        if step == 1:
            items += self[first + count :]
            self.length = first
            self.push_all(items)
            return
        if count != len(items):
            template = "attempt to assign sequence of size {} to extended slice of size {}"
            raise ValueError(message(template, len(items), count))
        for offset, item in enumerate(items):
            self.elements[first + offset * step] = item

    def __delitem__(self, index: Any) -> None:
        modify(self)
        if isinstance(index, slice):
            first, step, count = slice_bounds(index, len(self))
            self.close_gaps(first if step > 0 else first + (count - 1) * step, abs(step), count)
        else:
            offset = as_int(index, "list indices must be integers or slices, not {}")
            self.close_gaps(position(offset, len(self), "list assignment index out of range"), 1, 1)

    def close_gaps(self, first: int, step: int, count: int) -> None:
        removed = 0
        for index in range(first if count else len(self), len(self)):
            if removed < count and index == first + removed * step:
                removed += 1
            else:
                self.elements[index - removed] = self.elements[index]
        self.length = size(len(self) - count)

    def append(self, item: Any, /) -> None:
        modify(self)
        self.push(item)

    def extend(self, items: Any, /) -> None:
        modify(self)
        if isinstance(items, list):
            self.push_repeatedly(items, 1)  # which stops in time if it is this very list
        else:
            self.push_all(items)

    def __iadd__(self, items: Any) -> "List":
        self.extend(items)
        return self

    def __imul__(self, times: Any) -> "List":
        self[:] = self * times
        return self

    def insert(self, index: Any, item: Any, /) -> None:
        modify(self)
        offset, _, _ = slice_bounds(Slice(as_int(index), None, None), len(self))
        self.push(item)
        for later in range(len(self) - 1, offset, -1):
            self.elements[later] = self.elements[later - 1]
        self.elements[offset] = item

    def pop(self, index: Any = None, /) -> Any:
        modify(self)
        if not self:
            raise IndexError("pop from empty list")
        if index is None:
            self.length = size(len(self) - 1)
            return self.elements[len(self)]
        offset = position(as_int(index), len(self), "pop index out of range")
        item = self.elements[offset]
        self.close_gaps(offset, 1, 1)
        return item

    def remove(self, wanted: Any, /) -> None:
        for index, item in enumerate(self):
            if same_or_equal(item, wanted):
                del self[index]
                return
        raise ValueError("list.remove(x): x not in list")

    def clear(self) -> None:
        modify(self)
        self.length = 0

    def copy(self) -> Any:
        return self[:]

    def reverse(self) -> None:
        modify(self)
        elements, last = self.elements, len(self) - 1
        for index in range(len(self) // 2):
            elements[index], elements[last - index] = elements[last - index], elements[index]

    def sort(self, *, key: Any = None, reverse: bool = False) -> None:
        modify(self)
        items = self[:]
        keys = items if key is None else [key(item) for item in items]
        for place, source in enumerate(sorted_order(keys, bool(reverse))):
            self.elements[place] = items.elements[source]


def sorted_order(keys: Any, reverse: bool) -> list[int]:
    """A stable merge sort of the positions."""
    count, width = len(keys), 1
    order = list(range(count))
    merged = order[:]
    while width < count:
        for start in range(0, count, 2 * width):
            left, middle, stop = start, min(start + width, count), min(start + 2 * width, count)
            right = middle
            for place in range(start, stop):
                takes_right = left == middle
                if left < middle and right < stop:
                    earlier, later = keys[order[left]], keys[order[right]]
                    takes_right = bool(earlier < later if reverse else later < earlier)
                merged[place] = order[right if takes_right else left]
                left, right = (left, right + 1) if takes_right else (left + 1, right)
        order, merged, width = merged, order, 2 * width
    return order
