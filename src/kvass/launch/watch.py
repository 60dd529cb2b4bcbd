"""Keeps the host's objects and a resident heap from silently disagreeing."""

from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import contextmanager
from types import MethodType
from typing import Any

import numpy as np

from kvass.errors import Error
from kvass.heap.snapshot import Names, Setting, Snapshot, kind_of
from kvass.live import host
from kvass.live.containers import CONTAINERS, columns

_MOST_SMALL_OBJECTS = 200
_LONGEST_SMALL_CONTAINER = 64


def is_large(live: Any) -> bool:
    if isinstance(live, np.ndarray):
        return live.size > _LONGEST_SMALL_CONTAINER
    return type(live) in CONTAINERS and len(live) > _LONGEST_SMALL_CONTAINER


def nearby(
    starts: Iterable[Any], names: Callable[[Any], Iterable[str]], skip: Set[int] = frozenset()
) -> dict[int, Any]:
    """The first objects that `starts` reach, by id. Large containers are not entered."""
    found: dict[int, Any] = {}
    queue = list(starts)
    for live in queue:
        if (
            id(live) in found
            or id(live) in skip
            or isinstance(live, int | float | complex | str | type | None)
        ):
            continue
        found[id(live)] = live
        if len(found) >= _MOST_SMALL_OBJECTS:
            break
        if is_large(live) or isinstance(live, np.ndarray):
            continue
        if type(live) is MethodType:
            queue += live.__func__, live.__self__
        elif isinstance(live, tuple):
            queue += live
        elif type(live) in CONTAINERS:
            queue += columns(live)[-1]
        else:
            queue += (host.attribute_column([live], name)[0] for name in names(live))
    return found


class Watch:
    """Small objects are compared at each call. The rest are compared before any writing back."""

    def __init__(self, names: Names) -> None:
        self.names = names
        self._copied: list[Snapshot] = []
        self._small: dict[int, tuple[Any, Snapshot]] = {}
        self._exempt: set[int] = set()
        """Small objects whose every change has been noticed in time."""

    def note_copied(self, objects: list[Any]) -> None:
        if objects:
            self._copied.append(Snapshot(objects, self.names))
            if unproven := self._small.keys() - self._exempt:
                self._exempt |= unproven.intersection(map(id, objects))

    def small_changes(self, small: dict[int, Any]) -> list[Setting]:
        """What has changed in these since they were last asked about."""
        changes = []
        for key, live in small.items():
            if kind_of(live) not in self.names:
                continue
            found = self._small[key][1].changes() if key in self._small else None
            if found is None or found:
                self._small[key] = live, Snapshot([live], self.names)
            if found:
                self._exempt.add(key)
                changes += found
        return changes

    def allowed_changes(self) -> list[Setting]:
        """All that the host has changed since copying, if that is only small objects."""
        changes = [change for snapshot in self._copied for change in snapshot.changes()]
        for change in changes:
            if id(change.object) not in self._exempt:
                raise changed_on_host(change.object, change.name)
        return changes


def changed_on_host(live: Any, name: str) -> Error:
    what = f"a {type(live).__name__}" if name == "contents" else f"{type(live).__name__}.{name}"
    return Error(
        f"{what} was changed on the host while it was resident, so nothing has been written back. "
        "Call sync() on the block's handle before changing resident data."
    )


class Withheld:
    """Changes that have had to leave the device early, when its heap was built anew.

    The host is promised its old values until the block ends, so they wait here.
    """

    def __init__(self) -> None:
        self.objects: dict[int, Any] = {}
        self._names: dict[Any, set[str]] = {}
        self._latest = Snapshot((), {})

    def release(self) -> None:
        self._latest.restore()

    @contextmanager
    def shown(self, objects: Iterable[Any], written: Names) -> Iterator[None]:
        """The body may bring `objects` up to date. Afterwards the host sees what it saw before."""
        for kind, names in written.items():
            self._names.setdefault(kind, set()).update(names)
        self.objects |= {id(live): live for live in objects if kind_of(live) in self._names}
        before = Snapshot(self.objects.values(), self._names)
        self.release()
        try:
            yield
        finally:
            self._latest = Snapshot(self.objects.values(), self._names)
            before.restore()
