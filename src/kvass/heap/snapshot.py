"""Remembers what host objects hold, to notice a change or to undo one."""

import operator
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from kvass.live import host
from kvass.live.containers import CONTAINERS, columns
from kvass.live.host import MISSING

Names = Mapping[Any, Collection[str]]
"""The attributes of interest for each class, or for functions, each code object.

For containers and arrays the one name is "contents".
"""

_CONTAINERS = {*CONTAINERS, np.ndarray}


def kind_of(live: Any) -> Any:
    return live.__code__ if type(live) is FunctionType else host.class_of(live)


def _read(objects: list[Any], name: str) -> list[Any]:
    if (cls := host.class_of(objects[0])) in _CONTAINERS:
        return list(map(np.copy if cls is np.ndarray else columns, objects))
    column = host.attribute_column(objects, name)
    return column if len(column) == len(objects) else column * len(objects)


def _same(x: Any, y: Any) -> bool:
    """Whether an attribute's value is as it was. Assigning an equal number is no change."""
    return x is y or (type(x) is type(y) and type(x) in (int, float, str) and repr(x) == repr(y))


def _same_contents(live: Any, saved: Any) -> bool:
    if isinstance(live, np.ndarray):
        return bool(live.shape == saved.shape and live.tobytes() == saved.tobytes())
    return all(
        len(now) == len(then) and (all(map(operator.is_, now, then)) or all(map(_same, now, then)))
        for now, then in zip(columns(live), saved, strict=True)
    )


class Setting(NamedTuple):
    object: Any
    name: str
    value: Any

    def apply(self) -> None:
        live = self.object
        if isinstance(live, np.ndarray):
            live[:] = self.value
        elif (container := CONTAINERS.get(type(live))) and container.refill:
            container.refill(live, *self.value)
        elif self.value is MISSING:
            object.__delattr__(live, self.name)
        elif type(live) is not FunctionType:
            object.__setattr__(live, self.name, self.value)


class Snapshot:
    def __init__(self, objects: Iterable[Any], names: Names) -> None:
        groups = defaultdict(list)
        for live in objects:
            groups[type(live) if type(live) is not FunctionType else live.__code__].append(live)
        for cls in [each for each in groups if host.is_shown_array(each)]:
            groups[np.ndarray] += groups.pop(cls)
        self._columns = [
            (members, name, _read(members, name))
            for kind, members in groups.items()
            for name in names.get(kind, ())
        ]

    def outdated(self) -> Iterator[Setting]:
        """What was remembered, wherever it no longer holds."""
        for members, name, saved in self._columns:
            is_container = host.class_of(members[0]) in _CONTAINERS
            current = members if is_container else _read(members, name)
            if is_container or not all(map(operator.is_, current, saved)):
                same = _same_contents if is_container else _same
                for live, now, then in zip(members, current, saved, strict=True):
                    if not same(now, then):
                        yield Setting(live, name, then)

    def changes(self) -> list[Setting]:
        """What holds now, wherever that differs."""
        return [old._replace(value=_read([old.object], old.name)[0]) for old in self.outdated()]

    def restore(self) -> None:
        for setting in self.outdated():
            setting.apply()
