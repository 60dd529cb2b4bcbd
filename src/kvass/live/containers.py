"""How the host's containers are read, and filled again."""

import array
import collections
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple


class Container(NamedTuple):
    """Its class in the library has a buffer for each reader, and takes `(count, *extras)`."""

    readers: tuple[Callable[[Any], Iterable[Any]], ...]
    refill: Callable[..., Any] | None
    """Given the container and a list for each buffer. None if it is made whole, being immutable."""
    extras: tuple[str, ...] = ()
    """Attributes that are fixed when it is made."""


def columns(live: Any) -> tuple[list[Any], ...]:
    return tuple(list(read(live)) for read in CONTAINERS[type(live)].readers)


def refill_mapping(live: Any, keys: list[Any], values: list[Any]) -> None:
    live.clear()
    update = (
        collections.OrderedDict.update if type(live) is collections.OrderedDict else dict.update
    )
    update(live, zip(keys, values, strict=True))


def refill_list(live: Any, items: list[Any]) -> None:
    live[:] = items


def refill_with(add_all: Callable[[Any, Any], None], live: Any, items: list[Any]) -> None:
    live.clear()
    add_all(live, items)


def refill_array(live: Any, items: list[Any]) -> None:
    live[:] = array.array(live.typecode, items)


def _mapping(*extras: str) -> Container:
    return Container((iter, lambda live: live.values()), refill_mapping, extras)


CONTAINERS: dict[type, Container] = {
    list: Container((iter,), refill_list),
    tuple: Container((iter,), None),
    bytes: Container((iter,), None),
    bytearray: Container((iter,), refill_list),
    array.array: Container((iter,), refill_array, ("typecode",)),
    set: Container((iter,), partial(refill_with, set.update)),
    frozenset: Container((iter,), None),
    collections.deque: Container(
        (iter,), partial(refill_with, collections.deque.extend), ("maxlen",)
    ),
    dict: _mapping(),
    collections.OrderedDict: _mapping(),
    collections.Counter: _mapping(),
    collections.defaultdict: _mapping("default_factory"),
}
