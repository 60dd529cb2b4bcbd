"""The `copy` module."""

import collections
import copy
import enum
import types
from typing import Any

import numpy as np

from kvass.library.intrinsics import (
    at_place,
    by_cases,
    clone,
    is_constant,
    is_exactly,
    map_attributes,
    on_host,
    place_of,
    refuse,
)
from kvass.library.iterators import each_of
from kvass.library.registry import inlined, replaces
from kvass.library.sequences import grown
from kvass.live import immutables

_ATOMS = (
    int,
    float,
    complex,
    str,
    bytes,
    range,
    type,
    enum.Enum,
    np.generic,
    types.FunctionType,
    types.BuiltinFunctionType,
    types.NoneType,
)


def _is_atom(cls: type) -> bool:
    return issubclass(cls, _ATOMS) or immutables.find(cls) is not None


def _shallow(value: Any) -> Any:
    if isinstance(value, (tuple, frozenset)) or on_host(_is_atom, type(value)):
        return value
    if isinstance(value, (np.ndarray, collections.deque)):
        return value.copy()
    return (
        value.__copy__()
        if hasattr(value, "__copy__") and not isinstance(value, dict)
        else _twin(value)
    )


def _twin(value: Any) -> Any:
    """A new container or instance of the very same type, that holds the same things."""
    twin = clone(value)
    if isinstance(value, (list, bytearray)):
        twin.capacity, twin.elements = len(value), grown(twin.elements, len(value), len(value))
    elif isinstance(value, (dict, set)):
        twin.rebuild(twin.capacity)
    return twin


@replaces(copy.copy)
@inlined
def shallow_copy(value: Any, /) -> Any:
    return by_cases(_shallow, value)


def _deep(value: Any, memo: dict[int, int]) -> Any:
    return by_cases(_deep_one, value, memo)


def _deep_one(value: Any, memo: dict[int, int]) -> Any:
    if on_host(_is_atom, type(value)):
        return value
    if isinstance(value, np.ndarray):
        return value.copy()
    if isinstance(value, tuple):
        if is_constant(len(value)):
            items = each_of(_deep, value, memo)
            return items if is_exactly(value, tuple) else type(value)(*items)
        return tuple([_deep(item, memo) for item in value])
    if isinstance(value, (frozenset, collections.deque)) or hasattr(value, "__deepcopy__"):
        refuse("compiled code cannot make a deep copy of this", "Copy its parts yourself.")
    if place_of(value) in memo:
        return at_place(value, memo[place_of(value)])
    twin = _twin(value)
    memo[place_of(value)] = place_of(twin)
    if isinstance(value, list):
        for index, item in enumerate(value):
            twin.elements[index] = _deep(item, memo)
    elif isinstance(value, (dict, set)):
        for entry in range(len(twin)):
            twin.stored_keys[entry] = _deep(twin.stored_keys[entry], memo)
            twin.stored_values[entry] = _deep(twin.stored_values[entry], memo)
        twin.rebuild(twin.capacity)
    elif not isinstance(value, bytearray):
        map_attributes(twin, _deep, memo)
    return twin


@replaces(copy.deepcopy)
@inlined
def deep_copy(value: Any, /) -> Any:
    return _deep(value, {})
