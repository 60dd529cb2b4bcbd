"""Iterators that are advanced one item at a time, and the built-ins that make iterators."""

import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from kvass.errors import Error
from kvass.library.intrinsics import (
    OMITTED,
    as_int,
    is_constant,
    is_fleeting,
    message,
    poll,
    pull,
    unfinished_blocks,
)
from kvass.library.registry import inlined, methods_of, replaces, spreading

SEQUENCES = (list, tuple, str, range, np.ndarray)


class _Exhausted:
    """This class is what `advance` gives at the end."""


EXHAUSTED: Any = _Exhausted


@methods_of(types.GeneratorType)
class GeneratorMethods:
    """Each makes the compiler use the next form."""

    def __next__(self) -> Any:
        return first_item(self)

    def send(self, value: Any, /) -> Any:
        if (item := pull(self).step(value)) is EXHAUSTED:
            raise StopIteration
        return item

    def close(self) -> None:
        pull(self).step(EXHAUSTED)


def check_sent(value: Any, is_starting: bool) -> None:
    """For a generator that is not paused at a yield of its own."""
    if value is not None:
        if is_starting:
            raise TypeError("can't send non-None value to a just-started generator")
        raise Error("compiled code cannot send a value through 'yield from'")


class Closing(BaseException):
    """Unwinds a generator that is being closed."""


def no_blocks() -> list[None]:
    return []


def enter_block() -> None:
    """A loop may leave a generator inside `try`. The item checks at its end that none did."""
    unfinished_blocks().append(None)


def leave_block() -> None:
    unfinished_blocks().pop()


def check_finished(unfinished: list[None]) -> None:
    if unfinished:
        raise Error(
            "a generator was left inside try/finally or with, and compiled code cannot tell when "
            "Python would close it; take all of its items"
        )


class Resumable(GeneratorMethods):
    """A generator in the form that `kvass.python.resumable` makes."""

    STANDS_FOR = types.GeneratorType

    def __init__(self, step: Any) -> None:
        self.step = step

    @inlined
    def __iter__(self) -> Any:
        return self


def advance(iterator: Any) -> Any:
    if isinstance(iterator, types.GeneratorType):
        resumable: Any = iterator
        return resumable.step(None)
    try:
        return iterator.__next__()
    except StopIteration:
        return EXHAUSTED


def remaining(iterator: Any) -> Iterator[Any]:
    while (item := advance(iterator)) is not EXHAUSTED:
        poll()
        yield item


def by_index(sequence: Any) -> Iterator[Any]:
    """For a class that has `__getitem__` and no `__iter__`."""
    for index in range(2**62):
        try:
            item = sequence[index]
        except IndexError:
            return
        yield item


@replaces(iter)
def iterate(source: Any, sentinel: Any = OMITTED, /) -> Iterator[Any]:
    if sentinel is OMITTED:
        yield from source
    else:
        while (item := source()) != sentinel:
            poll()
            yield item


@replaces(next)
def first_item(iterator: Any, default: Any = OMITTED, /) -> Any:
    if is_fleeting(iterator):
        for item in iterator:
            return item
    elif not isinstance(iterator, Iterator):
        raise TypeError(message("'{}' object is not an iterator", type(iterator).__name__))
    elif (item := advance(pull(iterator))) is not EXHAUSTED:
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


@inlined
def each_of(function: Any, items: tuple[Any, ...], *rest: Any) -> tuple[Any, ...]:
    """`tuple(function(item, *rest) for item in items)`, with the length known while compiling."""
    return (function(items[0], *rest), *each_of(function, items[1:], *rest)) if items else ()


@inlined
def each_of_any(function: Any, items: tuple[Any, ...], *rest: Any) -> tuple[Any, ...]:
    """The same, for a tuple whose length may or may not be known."""
    if is_constant(len(items)):
        return each_of(function, items, *rest)
    return tuple([function(item, *rest) for item in items])


@inlined
def _follower(iterable: Any) -> Any:
    return iterable if isinstance(iterable, SEQUENCES) else pull(iterable)


@inlined
def _item_at(follower: Any, index: int) -> Any:
    if isinstance(follower, SEQUENCES):
        return follower[index] if index < len(follower) else EXHAUSTED
    return advance(follower)


@inlined
def _row(followers: tuple[Any, ...], index: int, number: int) -> Any:
    """An item from each, or else the number of the first argument that has none."""
    if not followers:
        return ()
    if (item := _item_at(followers[0], index)) is EXHAUSTED:
        return number
    rest = _row(followers[1:], index, number + 1)
    return (item, *rest) if isinstance(rest, tuple) else rest


@replaces(zip)
def zipped(*iterables: Any, strict: bool = False) -> Iterator[Any]:
    """The first iterable leads the loop. Sequences follow by index, and others are advanced."""
    if not iterables:
        return
    followers, index = each_of(_follower, iterables[1:]), 0
    for item in iterables[0]:
        row = _row(followers, index, 2)
        if not isinstance(row, tuple):
            if strict:
                _unequal_lengths(row, "shorter")
            return
        yield (item, *row)
        index += 1
    if strict:
        for number, follower in enumerate(followers, 2):
            if _item_at(follower, index) is not EXHAUSTED:
                _unequal_lengths(number, "longer")


def _unequal_lengths(number: int, comparison: str) -> None:
    if number == 2:
        raise ValueError(message("zip() argument 2 is {} than argument 1", comparison))
    template = "zip() argument {} is {} than arguments 1-{}"
    raise ValueError(message(template, number, comparison, number - 1))


@spreading(zip)
def transposed(iterables: Any, strict: bool = False) -> Iterator[Any]:
    rows = [each if isinstance(each, SEQUENCES) else list(each) for each in iterables]
    for index in range(min([len(row) for row in rows], default=0)):
        yield tuple([row[index] for row in rows])
    for number, row in enumerate(rows if strict else rows[:0], 1):
        if len(row) != len(rows[0]):
            _unequal_lengths(number, "shorter" if len(row) < len(rows[0]) else "longer")


@replaces(map)
def mapped(function: Any, *iterables: Any) -> Iterator[Any]:
    for items in zip(*iterables, strict=False):
        yield function(*items)


@replaces(filter)
def filtered(test: Any, iterable: Any, /) -> Iterator[Any]:
    for item in iterable:
        if item if test is None else test(item):
            yield item
