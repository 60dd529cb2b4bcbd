"""The built-in functions that work on any iterable."""

import functools
import math
import sys
from typing import Any

from kvass.errors import Error
from kvass.library.intrinsics import (
    OMITTED,
    fail_like,
    is_exactly,
    message,
    on_host,
    same_or_equal,
)
from kvass.library.iterators import SEQUENCES
from kvass.library.registry import inlined, replaces, spreading
from kvass.library.sequences import List, LongTuple

_SUM_COMPENSATES = sys.version_info >= (3, 12)


_LIKELY_LENGTH = 8


@replaces(list)
@inlined
def make_list(items: Any = (), /) -> Any:
    result = List(len(items) if isinstance(items, SEQUENCES) else _LIKELY_LENGTH)
    result.push_all(items)
    return result


def long_tuple(items: Any) -> LongTuple:
    result = LongTuple(len(items) if isinstance(items, SEQUENCES) else 0)
    result.push_all(items)
    return result


@inlined
def unpacked(iterable: Any, least: int, has_star: bool) -> Any:
    """A sequence of the items, which is long enough and not too long for an assignment."""
    items = (
        iterable
        if isinstance(iterable, SEQUENCES)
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


@functools.lru_cache(maxsize=64)
def _member_names(cls: Any) -> tuple[tuple[str, Any], ...]:
    return tuple(cls.__members__.items())


def member_named(cls: Any, wanted: Any) -> Any:
    for name, member in on_host(_member_names, cls):
        if name == wanted:
            return member
    raise KeyError(wanted)


def occurs_in(iterable: Any, wanted: Any) -> bool:
    return any(same_or_equal(item, wanted) for item in iterable)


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

    @spreading(builtin)
    def extreme_of_list(candidates: Any, key: Any = None) -> Any:
        if len(candidates) < 2:
            raise Error("compiled code needs two values or more to spread into min() or max()")
        return extreme(candidates, key=key)


_extreme(min, True)
_extreme(max, False)
