"""Writes objects down as terms that JSON can hold, with their sharing and cycles.

None, a bool, an int, a float and a str stand for themselves. Any other term is a list that starts
with its kind. Classes and functions of the user's are left to a subclass.
"""

import ast
import enum
import functools
import io
import re
import types
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from kvass.live import host, makers
from kvass.live.containers import CONTAINERS, columns
from kvass.store import names

Term = Any


class Unwritable(Exception):
    """The object has no term."""


class Writer(ABC):
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        """The objects that can change. A term refers to one by its position."""
        self.arrays: list[bytes] = []
        self._numbers: dict[int, int] = {}
        self._met: list[Any] = []
        self._filled = 0

    @abstractmethod
    def foreign(self, live: Any) -> Term | None:
        """Has the first say on anything but plain data."""

    def unwritable(self, live: Any) -> Term:
        raise Unwritable(f"{live!r:.100}")

    def instance(self, live: Any) -> tuple[Any, dict[str, Any]]:
        """For one that `foreign` has made a node of: what to make it from, and its attributes."""
        raise NotImplementedError

    def term(self, live: Any) -> Term:
        cls = type(live)
        if live is None or cls in (bool, int, float, str):
            return live
        if cls is tuple:
            return ["tuple", *map(self.term, live)]
        if cls is bytes:
            return ["bytes", live.hex()]
        if found := self.foreign(live):
            return found
        if name := names.name_of(live):
            return ["name", name]
        if recipe := _recipe(live):
            return ["call", *map(self.term, recipe)]
        is_array = host.class_of(live) is np.ndarray and not live.dtype.hasobject
        return self.node(live) if is_array or cls in CONTAINERS else self.unwritable(live)

    def node(self, live: Any) -> Term:
        if id(live) not in self._numbers:
            self._met.append(live)
            self._numbers[id(live)] = len(self._met) - 1
        return ["node", self._numbers[id(live)]]

    def finish(self) -> None:
        """Write down what the nodes hold. A queue, since a chain may have a million links."""
        while self._filled < len(self._met):
            self.nodes.append(self._node(self._met[self._filled]))
            self._filled += 1

    def _node(self, live: Any) -> list[Any]:
        cls = host.class_of(live)
        if cls is np.ndarray:
            np.save(stream := io.BytesIO(), np.ascontiguousarray(live), allow_pickle=False)
            self.arrays.append(stream.getvalue())
            return ["array", len(self.arrays) - 1, live.flags.writeable]
        if cls in CONTAINERS:
            extras = tuple(getattr(live, name) for name in CONTAINERS[cls].extras)
            contents = [list(map(self.term, column)) for column in columns(live)]
            return ["container", self.term(cls), self.term(extras), contents]
        kind, held = self.instance(live)
        return ["instance", self.term(kind), {name: self.term(each) for name, each in held.items()}]


def _recipe(live: Any) -> Sequence[Any] | None:
    """For an object that cannot change: a function that makes it, and its arguments."""
    cls = type(live)
    if cls is functools.partial and not live.keywords:
        return cls, live.func, *live.args
    if cls is types.MethodType:
        return cls, live.__func__, live.__self__
    if cls is frozenset:
        return cls, tuple(live)
    if cls is complex:
        return cls, live.real, live.imag
    if isinstance(live, np.number | np.bool_):
        return cls, live.item()
    if isinstance(live, np.dtype):
        return dtype_from, repr(np.lib.format.dtype_to_descr(live))
    if isinstance(live, enum.Enum):
        return (getattr, cls, live.name) if live.name in cls.__members__ else (cls, live.value)
    if host.is_named_tuple(cls):
        return makers.named_tuple, cls, tuple(live)
    if cls is type and live.__module__ == host.__name__:
        return host.listing, live.names
    if cls is re.Pattern:
        return pattern_from, live.pattern, live.flags
    has_own_hash = host.find_attribute(cls.__mro__[:-1], "__hash__") not in (None, host.MISSING)
    if has_own_hash and names.is_standard(cls):
        # Values such as ranges, dates and fractions say how they are made.
        try:
            parts = live.__reduce__()
        except TypeError:
            return None
        return (parts[0], *parts[1]) if isinstance(parts, tuple) and len(parts) == 2 else None
    return None


def dtype_from(description: str) -> Any:
    return np.lib.format.descr_to_dtype(ast.literal_eval(description))


def pattern_from(text: str, flags: int) -> re.Pattern[str]:
    return re.compile(text, flags)


class Reader(ABC):
    def __init__(self, nodes: Sequence[Any], arrays: Sequence[bytes]) -> None:
        self._nodes, self._arrays = nodes, arrays
        self._made: dict[int, Any] = {}
        self._empty: list[int] = []

    @abstractmethod
    def foreign(self, term: Term) -> Any: ...

    def blank(self, kind: Any) -> Any:
        """An instance of a class, or a function with that code, that holds nothing yet."""
        return makers.blank(kind)

    def set(self, instance: Any, name: str, value: Any) -> None:
        object.__setattr__(instance, name, value)

    def value(self, term: Term) -> Any:
        """Nodes are empty until `finish`."""
        match term:
            case ["tuple", *items]:
                return tuple(map(self.value, items))
            case ["bytes", digits]:
                return bytes.fromhex(digits)
            case ["name", name]:
                return names.find(name)
            case ["call", function, *args]:
                return self.value(function)(*map(self.value, args))
            case ["node", number]:
                if number not in self._made:
                    self._made[number] = self._declare(self._nodes[number])
                    self._empty.append(number)
                return self._made[number]
            case list():
                return self.foreign(term)
        return term

    def _declare(self, node: list[Any]) -> Any:
        match node:
            case ["array", index, is_writeable]:
                array = np.load(io.BytesIO(self._arrays[index]), allow_pickle=False)
                array.flags.writeable = is_writeable
                return array
            case ["container", cls, extras, _]:
                return makers.container(self.value(cls), *self.value(extras))
        return self.blank(self.value(node[1]))

    def finish(self) -> None:
        """Containers come last, since a key needs its contents before it is hashed."""
        containers: list[tuple[Any, Iterable[list[Any]]]] = []
        while self._empty:
            number = self._empty.pop()
            live, node = self._made[number], self._nodes[number]
            if node[0] == "container":
                containers.append((live, [list(map(self.value, column)) for column in node[3]]))
            elif node[0] == "instance":
                for name, term in node[2].items():
                    self.set(live, name, self.value(term))
        for live, contents in sorted(containers, key=lambda pair: isinstance(pair[0], dict | set)):
            CONTAINERS[type(live)].refill(live, *contents)  # type: ignore[misc]
