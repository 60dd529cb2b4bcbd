"""The built-in functions that work on any iterable."""

import math
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from kvass.library.intrinsics import (
    OMITTED,
    as_int,
    fail_like,
    is_exactly,
    message,
    refuse,
    same_or_equal,
)
from kvass.library.registry import inlined, replaces
from kvass.library.sequences import List, LongTuple

_SUM_COMPENSATES = sys.version_info >= (3, 12)
_SEQUENCES = (list, tuple, str, range, np.ndarray)


@replaces(list)
@inlined
def make_list(items: Any = (), /) -> Any:
    result = List(len(items) if isinstance(items, _SEQUENCES) else 0)
    result.push_all(items)
    return result


def long_tuple(items: Any) -> LongTuple:
    result = LongTuple(len(items) if isinstance(items, _SEQUENCES) else 0)
    result.push_all(items)
    return result


@inlined
def unpacked(iterable: Any, least: int, has_star: bool) -> Any:
    """A sequence of the items, which is long enough and not too long for an assignment."""
    items = (
        iterable
        if isinstance(iterable, _SEQUENCES)
        else _first(iterable, sys.maxsize if has_star else least + 1)
    )
    if len(items) < least:
        template = "not enough values to unpack (expected {}{}, got {})"
        raise ValueError(message(template, "at least " if has_star else "", least, len(items)))
    if len(items) > least and not has_star:
        raise ValueError(message("too many values to unpack (expected {})", least))
    return items


def _first(iterable: Any, most: int) -> list[Any]:
    items = []
    for item in iterable:
        items.append(item)
        if len(items) == most:
            break
    return items


def middle(items: Any, before: int, after: int) -> list[Any]:
    return [items[index] for index in range(before, len(items) - after)]


def occurs_in(iterable: Any, wanted: Any) -> bool:
    return any(same_or_equal(item, wanted) for item in iterable)


@replaces(iter)
def iterate(iterable: Any, /) -> Iterator[Any]:
    yield from iterable


@replaces(next)
def first_item(iterator: Any, default: Any = OMITTED, /) -> Any:
    if isinstance(iterator, _SEQUENCES):
        raise TypeError(message("'{}' object is not an iterator", type(iterator).__name__))
    for item in iterator:
        return item
    if default is OMITTED:
        raise StopIteration
    return default


@replaces(enumerate)
def numbered(iterable: Any, start: Any = 0) -> Iterator[tuple[int, Any]]:
    index = as_int(start)
    for item in iterable:
        yield index, item
        index += 1


@replaces(reversed)
@inlined
def in_reverse(sequence: Any, /) -> Any:
    if isinstance(sequence, (list, tuple, str, np.ndarray)) or not hasattr(
        sequence, "__reversed__"
    ):
        return _backwards(sequence, len(sequence))
    return sequence.__reversed__()


def _backwards(sequence: Any, index: int) -> Iterator[Any]:
    while 0 < index <= len(sequence):
        index -= 1
        yield sequence[index]


@replaces(zip)
@inlined
def zipped(*iterables: Any, strict: bool = False) -> Any:
    """A generator cannot be paused, so it leads and the sequences follow by index."""
    if not iterables:
        return iter(())
    leader = _leader(iterables)
    return _zip(iterables[:leader], iterables[leader], iterables[leader + 1 :], strict)


@inlined
def _leader(iterables: tuple[Any, ...]) -> int:
    if _are_sequences(iterables[1:]):
        return 0
    if not isinstance(iterables[0], _SEQUENCES):
        refuse(
            "zip() can follow only one iterable that is not a sequence",
            "Pass the others through list().",
        )
    return 1 + _leader(iterables[1:])


@inlined
def _are_sequences(values: tuple[Any, ...]) -> bool:
    return not values or (isinstance(values[0], _SEQUENCES) and _are_sequences(values[1:]))


@inlined
def _items_at(sequences: tuple[Any, ...], index: int) -> tuple[Any, ...]:
    return (sequences[0][index], *_items_at(sequences[1:], index)) if sequences else ()


@inlined
def _all_reach(sequences: tuple[Any, ...], index: int) -> bool:
    return not sequences or (index < len(sequences[0]) and _all_reach(sequences[1:], index))


def _zip(
    before: tuple[Any, ...], leader: Any, after: tuple[Any, ...], strict: bool
) -> Iterator[Any]:
    index, leader_has_more = 0, False
    if _all_reach(before, 0):
        for item in leader:
            if not _all_reach(after, index):
                leader_has_more = True
                break
            yield (*_items_at(before, index), item, *_items_at(after, index))
            index += 1
            if not _all_reach(before, index):
                break
    if strict:
        if before:
            refuse("zip(strict=True) needs its generator first", "Pass it through list().")
        for number, other in enumerate(after, 2):
            if (index < len(other)) != leader_has_more:
                _unequal_lengths(number, leader_has_more)


def _unequal_lengths(number: int, is_shorter: bool) -> None:
    comparison = "shorter" if is_shorter else "longer"
    if number == 2:
        raise ValueError(message("zip() argument 2 is {} than argument 1", comparison))
    raise ValueError(
        message("zip() argument {} is {} than arguments 1-{}", number, comparison, number - 1)
    )


@replaces(map)
def mapped(function: Any, *iterables: Any) -> Iterator[Any]:
    for items in zip(*iterables):  # noqa: B905
        yield function(*items)


@replaces(filter)
def filtered(test: Any, iterable: Any, /) -> Iterator[Any]:
    for item in iterable:
        if item if test is None else test(item):
            yield item


@replaces(any)
def any_true(iterable: Any, /) -> bool:
    for item in iterable:
        if item:
            return True
    return False


@replaces(all)
def all_true(iterable: Any, /) -> bool:
    for item in iterable:
        if not item:
            return False
    return True


@replaces(sorted)
@inlined
def in_order(iterable: Any, /, *, key: Any = None, reverse: bool = False) -> list[Any]:
    items = list(iterable)
    items.sort(key=key, reverse=reverse)
    return items


@replaces(sum)
def total_of(iterable: Any, /, start: Any = 0) -> Any:
    if isinstance(start, str):
        fail_like(sum, (), "")
    if _SUM_COMPENSATES:
        return _compensated_sum(iterable, start)
    for item in iterable:
        start = start + item
    return start


def _compensated_sum(iterable: Any, total: Any) -> Any:
    """CPython tracks the rounding error while it meets plain floats and ints, and never again."""
    error, is_plain = 0.0, is_exactly(total, int) or is_exactly(total, float)
    for item in iterable:
        if is_exactly(total, float) and is_exactly(item, float):
            added = total + item
            if is_plain:
                error += (
                    (total - added) + item if abs(total) >= abs(item) else (item - added) + total
                )
            total = added
        elif isinstance(item, int) or is_exactly(item, float):
            total = total + item
        else:
            total, error, is_plain = _corrected(total, error) + item, 0.0, False
    return _corrected(total, error)


@inlined
def _corrected(total: Any, error: float) -> Any:
    return total + error if is_exactly(total, float) and 0 < abs(error) < math.inf else total


def _extreme(builtin: Any, wants_least: bool) -> None:
    @replaces(builtin)
    def extreme(*candidates: Any, key: Any = None, default: Any = OMITTED) -> Any:
        best = best_rank = OMITTED
        for item in candidates[0] if len(candidates) == 1 else candidates:
            rank = item if key is None else key(item)
            if best_rank is OMITTED or (rank < best_rank if wants_least else rank > best_rank):
                best, best_rank = item, rank
        if best is not OMITTED:
            return best
        if default is OMITTED:
            fail_like(builtin, ())
        return default


_extreme(min, True)
_extreme(max, False)
