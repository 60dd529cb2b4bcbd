"""How each of the host's containers corresponds to a class of the library."""

import collections
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from kvass.library import binary, dicts, queues, sequences, sets


class Container(NamedTuple):
    """The library class has a buffer for each reader, and takes `(count, *extras)`."""

    library_class: Any
    readers: tuple[Callable[[Any], Iterable[Any]], ...]
    refill: Callable[..., Any] | None
    """Given the container and a list for each buffer. None if it is made whole, being immutable."""
    extras: tuple[str, ...] = ()
    """Attributes that are fixed when it is made."""

    def columns(self, live: Any) -> tuple[list[Any], ...]:
        return tuple(list(read(live)) for read in self.readers)

    def make(self, *extras: Any) -> Any:
        cls = self.library_class.STANDS_FOR
        return cls((), *extras) if cls is collections.deque else cls(*extras)


def _refill_mapping(live: Any, keys: list[Any], values: list[Any]) -> None:
    live.clear()
    update = (
        collections.OrderedDict.update if type(live) is collections.OrderedDict else dict.update
    )
    update(live, zip(keys, values, strict=True))


def _refill_list(live: Any, items: list[Any]) -> None:
    live[:] = items


def _refill(add_all: Callable[[Any, Any], None]) -> Callable[[Any, list[Any]], None]:
    def refill(live: Any, items: list[Any]) -> None:
        live.clear()
        add_all(live, items)

    return refill


def _mapping(library_class: type, *extras: str) -> Container:
    return Container(library_class, (iter, lambda live: live.values()), _refill_mapping, extras)


CONTAINERS: dict[type, Container] = {
    each.library_class.STANDS_FOR: each
    for each in (
        Container(sequences.List, (iter,), _refill_list),
        Container(sequences.LongTuple, (iter,), None),
        Container(binary.Bytes, (iter,), None),
        Container(binary.ByteArray, (iter,), _refill_list),
        Container(sets.Set, (iter,), _refill(set.update)),
        Container(sets.FrozenSet, (iter,), None),
        Container(queues.Deque, (iter,), _refill(collections.deque.extend), ("maxlen",)),
        _mapping(dicts.Dict),
        _mapping(dicts.OrderedDict),
        _mapping(dicts.Counter),
        _mapping(dicts.DefaultDict, "default_factory"),
    )
}
