"""The `itertools` module, and `heapq.merge`."""

import heapq
import itertools
from collections.abc import Iterator
from typing import Any

from kvass.library.intrinsics import OMITTED, fail_like, is_constant, poll, pull
from kvass.library.iterators import EXHAUSTED, advance, each_of, each_of_any
from kvass.library.registry import inlined, methods_of, replaces, spreading

_LONGEST_FIXED_ROW = 8


@spreading(itertools.chain)
def flattened(iterables: Any, /) -> Iterator[Any]:
    for iterable in iterables:
        yield from iterable


@replaces(itertools.chain)
@inlined
def chain(*iterables: Any) -> Any:
    return flattened(iterables)


@methods_of(itertools.chain)
class ChainMethods:
    from_iterable = staticmethod(flattened)


@replaces(itertools.count)
def count(start: Any = 0, step: Any = 1) -> Iterator[Any]:
    while True:
        poll()
        yield start
        start += step


@replaces(itertools.repeat)
def repeat(object: Any, times: Any = OMITTED) -> Iterator[Any]:
    for _ in range(2**62 if times is OMITTED else times):
        yield object


@replaces(itertools.cycle)
def cycle(iterable: Any, /) -> Iterator[Any]:
    seen = []
    for item in iterable:
        seen.append(item)
        yield item
    while seen:
        poll()
        yield from seen


@replaces(itertools.islice)
def islice(iterable: Any, first: Any, second: Any = OMITTED, step: Any = None, /) -> Iterator[Any]:
    start, stop = (0, first) if second is OMITTED else (first or 0, second)
    if start < 0 or (stop is not None and stop < 0) or (step is not None and step < 1):
        fail_like(itertools.islice, (), -1)
    if stop is not None and max(start, stop) == 0:
        return
    for index, item in enumerate(iterable):
        if index >= start and (stop is None or index < stop) and (index - start) % (step or 1) == 0:
            yield item
        if stop is not None and index + 1 >= max(start, stop):
            return


@replaces(itertools.accumulate)
def accumulate(iterable: Any, func: Any = None, *, initial: Any = None) -> Iterator[Any]:
    total = OMITTED if initial is None else initial
    if total is not OMITTED:
        yield total
    for item in iterable:
        total = item if total is OMITTED else total + item if func is None else func(total, item)
        yield total


@replaces(itertools.pairwise)
def pairwise(iterable: Any, /) -> Iterator[Any]:
    previous = OMITTED
    for item in iterable:
        if previous is not OMITTED:
            yield previous, item
        previous = item


@replaces(itertools.takewhile)
def takewhile(test: Any, iterable: Any, /) -> Iterator[Any]:
    for item in iterable:
        if not test(item):
            return
        yield item


@replaces(itertools.dropwhile)
def dropwhile(test: Any, iterable: Any, /) -> Iterator[Any]:
    is_dropping = True
    for item in iterable:
        if not (is_dropping := is_dropping and bool(test(item))):
            yield item


@replaces(itertools.filterfalse)
def filterfalse(test: Any, iterable: Any, /) -> Iterator[Any]:
    for item in iterable:
        if not (item if test is None else test(item)):
            yield item


@replaces(itertools.compress)
def compress(data: Any, selectors: Any) -> Iterator[Any]:
    for item, is_wanted in zip(data, selectors, strict=False):
        if is_wanted:
            yield item


@replaces(itertools.starmap)
def starmap(function: Any, iterable: Any, /) -> Iterator[Any]:
    for args in iterable:
        yield function(*args)


@inlined
def _or_else(item: Any, default: Any) -> Any:
    return default if item is EXHAUSTED else item


@replaces(itertools.zip_longest)
def zip_longest(*iterables: Any, fillvalue: Any = None) -> Iterator[Any]:
    iterators = each_of(pull, iterables)
    while True:
        poll()
        row = each_of(advance, iterators)
        if all(item is EXHAUSTED for item in row):
            return
        yield each_of(_or_else, row, fillvalue)


class _Runs:
    """The item that `groupby` has looked ahead to, and the number of the current group."""

    CONTENTS = ()

    def __init__(self, iterator: Any, key: Any) -> None:
        self.iterator, self.key, self.group = iterator, key, 0
        self.item = self.label = OMITTED

    def look_ahead(self) -> bool:
        if self.item is OMITTED:
            if (item := advance(self.iterator)) is EXHAUSTED:
                return False
            self.item, self.label = item, item if self.key is None else self.key(item)
        return True

    def take(self, label: Any, group: int) -> Iterator[Any]:
        while self.group == group and self.look_ahead() and self.label == label:
            item, self.item = self.item, OMITTED
            if item is not OMITTED:
                yield item


@replaces(itertools.groupby)
def groupby(iterable: Any, key: Any = None) -> Iterator[Any]:
    runs, label = _Runs(pull(iterable), key), OMITTED
    while runs.look_ahead():
        poll()
        if label is not OMITTED and runs.label == label:
            runs.item = OMITTED
        elif (label := runs.label) is not OMITTED:
            runs.group += 1
            yield label, runs.take(label, runs.group)


@inlined
def _row(pool: Any, indexes: list[int], length: int) -> Any:
    if is_constant(length) and length <= _LONGEST_FIXED_ROW:
        return (*_row(pool, indexes, length - 1), pool[indexes[length - 1]]) if length > 0 else ()
    return tuple([pool[indexes[at]] for at in range(length)])


def _step(indexes: list[int], sizes: list[int]) -> bool:
    """Count up, with the last index fastest. False once they have all come round."""
    for at in reversed(range(len(indexes))):
        indexes[at] = (indexes[at] + 1) % sizes[at]
        if indexes[at]:
            return True
    return False


@inlined
def _picks(pools: tuple[Any, ...], indexes: list[int], at: int) -> tuple[Any, ...]:
    return (pools[0][indexes[at]], *_picks(pools[1:], indexes, at + 1)) if pools else ()


@replaces(itertools.product)
def product(*iterables: Any, repeat: int = 1) -> Iterator[Any]:
    pools = each_of(list, iterables) * repeat
    sizes = [len(pool) for pool in pools]
    indexes, has_more = [0] * len(pools), all(sizes)
    while has_more:
        poll()
        if is_constant(len(pools)):
            yield _picks(pools, indexes, 0)
        else:
            yield tuple([pools[at][indexes[at]] for at in range(len(pools))])
        has_more = _step(indexes, sizes)


def _choices(iterable: Any, length: int, gap: int) -> Iterator[Any]:
    """Rising indexes that are at least `gap` apart."""
    if length < 0:
        fail_like(itertools.combinations, (), -1)
    pool, indexes = list(iterable), [at * gap for at in range(length)]
    if length and indexes[-1] >= len(pool):
        return
    while True:
        poll()
        yield _row(pool, indexes, length)
        at = length - 1
        while at >= 0 and indexes[at] == len(pool) - 1 - (length - 1 - at) * gap:
            at -= 1
        if at < 0:
            return
        indexes[at] += 1
        for later in range(at + 1, length):
            indexes[later] = indexes[later - 1] + gap


@replaces(itertools.combinations)
@inlined
def combinations(iterable: Any, r: int) -> Any:
    return _choices(iterable, r, 1)


@replaces(itertools.combinations_with_replacement)
@inlined
def combinations_with_replacement(iterable: Any, r: int) -> Any:
    return _choices(iterable, r, 0)


@replaces(itertools.permutations)
def permutations(iterable: Any, r: Any = None) -> Iterator[Any]:
    pool = list(iterable)
    indexes, length = list(range(len(pool))), len(pool) if r is None else r
    if length < 0:
        fail_like(itertools.permutations, (), -1)
    while length <= len(pool):
        poll()
        yield _row(pool, indexes, length)
        _reverse_from(indexes, length)  # skips the orders of what is not shown
        at = len(pool) - 2
        while at >= 0 and indexes[at] > indexes[at + 1]:
            at -= 1
        if at < 0:
            return
        larger = len(pool) - 1
        while indexes[larger] < indexes[at]:
            larger -= 1
        indexes[at], indexes[larger] = indexes[larger], indexes[at]
        _reverse_from(indexes, at + 1)


def _reverse_from(indexes: list[int], low: int) -> None:
    high = len(indexes) - 1
    while low < high:
        indexes[low], indexes[high] = indexes[high], indexes[low]
        low, high = low + 1, high - 1


@replaces(itertools.tee)
@inlined
def tee(iterable: Any, n: int = 2, /) -> tuple[Any, ...]:
    source, seen = pull(iterable), []  # type: ignore[var-annotated]
    return each_of_any(_replayed, (None,) * n, source, seen)


def _replayed(_: None, source: Any, seen: list[Any]) -> Iterator[Any]:
    for index in range(2**62):
        if index == len(seen):
            if (item := advance(source)) is EXHAUSTED:
                return
            seen.append(item)
        yield seen[index]


@replaces(getattr(itertools, "batched", OMITTED))
def batched(iterable: Any, n: int) -> Iterator[Any]:
    if n < 1:
        raise ValueError("n must be at least one")
    batch = []
    for item in iterable:
        batch.append(item)
        if len(batch) == n:
            yield tuple(batch)
            batch.clear()
    if batch:
        yield tuple(batch)


@spreading(heapq.merge)
def merged(iterables: Any, key: Any = None, reverse: bool = False) -> Iterator[Any]:
    """Of equal items, the one from the earliest source comes first."""
    heads = []
    for source in [pull(iterable) for iterable in iterables]:
        if (item := advance(source)) is not EXHAUSTED:
            heads.append((item if key is None else key(item), item, source))
    while heads:
        poll()
        best = 0
        for at in range(1, len(heads)):
            if heads[best][0] < heads[at][0] if reverse else heads[at][0] < heads[best][0]:
                best = at
        _, item, source = heads[best]
        yield item
        if (item := advance(source)) is EXHAUSTED:
            del heads[best]
        else:
            heads[best] = item if key is None else key(item), item, source


@replaces(heapq.merge)
@inlined
def merge(*iterables: Any, key: Any = None, reverse: bool = False) -> Any:
    return merged(iterables, key, reverse)
