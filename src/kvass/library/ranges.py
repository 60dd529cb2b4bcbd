"""range and slice."""

from collections.abc import Iterator
from typing import Any

from kvass.library.intrinsics import OMITTED, as_int, is_constant, poll, position, size
from kvass.library.registry import inlined, replaces

_BAD_SLICE = "slice indices must be integers or None or have an __index__ method"
_LONGEST_UNPOLLED = 1024


class Range:
    STANDS_FOR = range

    def __init__(self, start: int, stop: int, step: int) -> None:
        self.start, self.stop, self.step = start, stop, step

    def __iter__(self) -> Iterator[int]:
        value, stop, step = self.start, self.stop, self.step
        is_short = (
            is_constant(value) and is_constant(stop) and abs(stop - value) <= _LONGEST_UNPOLLED
        )
        while (value < stop) if step > 0 else (value > stop):
            if not is_short:
                poll()
            yield value
            value += step

    @inlined
    def __len__(self) -> int:
        return _count(self.start, self.stop, self.step)

    @inlined
    def __bool__(self) -> bool:
        return len(self) > 0

    @inlined
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            first, step, count = slice_bounds(index, len(self))
            start = self.start + first * self.step
            return Range(start, start + count * step * self.step, step * self.step)
        offset = as_int(index, "range indices must be integers or slices, not {}")
        return (
            self.start + position(offset, len(self), "range object index out of range") * self.step
        )

    @inlined
    def __reversed__(self) -> Any:
        return iter(
            Range(self.start + (len(self) - 1) * self.step, self.start - self.step, -self.step)
        )

    def __contains__(self, item: Any) -> bool:
        if not isinstance(item, int):
            return any(item == each for each in self)
        inside = self.start <= item < self.stop if self.step > 0 else self.stop < item <= self.start
        return inside and (item - self.start) % self.step == 0


@inlined
def _count(start: int, stop: int, step: int) -> int:
    span = stop - start if step > 0 else start - stop
    return (span - 1) // abs(step) + 1 if span > 0 else 0


@replaces(range)
@inlined
def make_range(first: Any, second: Any = None, step: Any = 1, /) -> Range:
    start, stop = (0, first) if second is None else (first, second)
    made = Range(as_int(start), as_int(stop), as_int(step))
    if made.step == 0:
        raise ValueError("range() arg 3 must not be zero")
    return made


class Slice:
    STANDS_FOR = slice

    def __init__(self, start: Any, stop: Any, step: Any) -> None:
        self.start, self.stop, self.step = start, stop, step


@replaces(slice)
@inlined
def make_slice(first: Any, second: Any = OMITTED, step: Any = None, /) -> Slice:
    return Slice(None, first, None) if second is OMITTED else Slice(first, second, step)


@inlined
def slice_bounds(part: Any, length: int) -> tuple[int, int, int]:
    """The first offset, the step and the number of items."""
    step = 1 if part.step is None else as_int(part.step, _BAD_SLICE)
    if step == 0:
        raise ValueError("slice step cannot be zero")
    lowest, highest = (0, length) if step > 0 else (-1, length - 1)
    start = (
        (lowest if step > 0 else highest)
        if part.start is None
        else _clamped(part.start, length, lowest)
    )
    stop = (
        (highest if step > 0 else lowest)
        if part.stop is None
        else _clamped(part.stop, length, lowest)
    )
    return start, step, size(_count(start, stop, step))


def _clamped(bound: Any, length: int, lowest: int) -> int:
    offset = as_int(bound, _BAD_SLICE)
    return max(offset + length, lowest) if offset < 0 else min(offset, length + lowest)
