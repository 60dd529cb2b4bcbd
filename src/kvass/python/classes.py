"""What the compiler knows about each class: where its attributes come from, and how it is held."""

from __future__ import annotations

import types
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

from kvass import ir
from kvass.live import host
from kvass.live.host import MISSING
from kvass.python import generated
from kvass.python.refusal import Refusal, Restart
from kvass.python.shapes import Fact, Shape
from kvass.python.source import Source

if TYPE_CHECKING:
    from kvass.python.world import World

_FEW_CLASSES = 2


class Absences(Fact):
    """Names that the program assumes the host's instances of an immutable class not to have."""

    def __init__(self) -> None:
        super().__init__()
        self.names: dict[str, None] = {}


class Classes:
    def __init__(self, world: World) -> None:
        self.world = world
        self.absences: dict[type, Absences] = defaultdict(Absences)
        self.generated: dict[types.FunctionType, tuple[Source, dict[str, Any]] | None] = {}
        self._assigned: set[type] = set()
        self._shapes: dict[Any, Shape] = {}
        self._layouts: dict[type, ir.Layout] = {}
        self._orders: dict[type, dict[str, int]] = defaultdict(dict)

    def lookup(self, cls: type, name: str, beyond: type | None = None) -> Any:
        """The class attribute, unbound, or MISSING. It is guarded unless it is plain data."""
        mro = cls.__mro__[cls.__mro__.index(beyond) + 1 :] if beyond else cls.__mro__
        found = host.find_attribute(mro, name)
        is_data = found is not MISSING and not hasattr(type(found), "__get__")
        if not is_data and host.is_written_in_python(cls) and not host.is_library(cls):
            self.world.captures.guard((mro, name), partial(host.find_attribute, mro, name))
        if isinstance(found, types.FunctionType) and found not in self.generated:
            owner = next(base for base in mro if name in vars(base))
            if generated.is_generated(owner, found):
                self.generated[found] = generated.dataclass_method(owner, name)
        return found

    def shape(self, cls: type) -> Shape:
        """A class shares its layout with its relatives, so an inherited field keeps its place."""
        if cls not in self._shapes:
            family = next((base for base in cls.__mro__[::-1] if base not in host.EMPTY_BASES), cls)
            layout = self._layouts.setdefault(family, ir.Layout(family.__name__))
            self._shapes[cls] = Shape(cls, layout=layout)
        return self._shapes[cls]

    def function_shape(self, function: types.FunctionType) -> Shape:
        """Closures of one definition share a shape. Its cells are their variables and defaults."""
        key = id(function.__code__), id(function.__globals__)
        if key not in self._shapes:
            shape = self._shapes[key] = Shape(types.FunctionType, key, ir.Layout("closure"))
            shape.code, shape.namespace = function.__code__, function.__globals__
        return self._shapes[key]

    def ordered(self, cls: type, names: Iterable[str]) -> tuple[str, ...]:
        """Attribute names, in the order in which this class was first seen to set them."""
        order = self._orders[cls]
        return tuple(sorted(names, key=lambda name: order.setdefault(name, len(order))))

    def make_record(self, cls: type) -> NoReturn:
        if cls in self.world.lessons.records:
            raise Refusal(f"{cls.__name__} objects nest too deeply here", "Use a list instead.")
        self.world.lessons.records.add(cls)
        raise Restart

    def note_assignment(self, cls: type) -> None:
        """To an instance that is held as a value. Starting again for each of many classes would
        take quadratic time, so after the first few, lowering goes on to find the rest."""
        if len(self.world.lessons.records) < _FEW_CLASSES or cls in self.world.lessons.records:
            self.make_record(cls)
        self._assigned.add(cls)

    def require_unassigned(self) -> None:
        if self._assigned:
            self.world.lessons.records |= self._assigned
            raise Restart

    def allocate_first(self, cls: type) -> NoReturn:
        self.world.lessons.records.add(cls)
        self.world.lessons.allocated_first.add(cls)
        raise Restart
