"""Checks the `grid=` and `group=` of a launch."""

import operator
from typing import Any

Size = int | tuple[int, ...]

_LONGEST_AXIS = 1 << 40


def extents_of(name: str, given: Any) -> tuple[int, ...]:
    try:
        extents = tuple(map(operator.index, given if isinstance(given, tuple) else (given,)))
    except TypeError:
        raise TypeError(f"{name}= must be an int or a tuple of ints, not {given!r}") from None
    if not 1 <= len(extents) <= 3 or not all(0 <= each <= _LONGEST_AXIS for each in extents):
        raise ValueError(f"{name}= must have one to three sizes, from 0 to 2**40, not {given!r}")
    return extents


def group_for(grid: tuple[int, ...], group: Any) -> tuple[int, ...]:
    sizes = extents_of("group", group)
    if len(sizes) != len(grid) or 0 in sizes:
        raise ValueError(f"group={group} must have a size above 0 for each axis of the grid {grid}")
    return sizes
