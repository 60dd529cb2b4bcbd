"""What the compiler knows about each class: where its attributes come from, and how it is held."""

from __future__ import annotations

import abc
import types
import typing
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

from kvass import ir
from kvass.python import generated
from kvass.python.captures import MISSING
from kvass.python.refusal import Refusal, Restart
from kvass.python.shapes import Fact, Shape
from kvass.python.source import Source

if TYPE_CHECKING:
    from kvass.python.world import World

_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8
_EMPTY_BASES = (object, abc.ABC, typing.Generic, typing.Protocol)


def find_attribute(mro: tuple[type, ...], name: str) -> Any:
    for cls in mro:
        if name in vars(cls):
            return vars(cls)[name]
    return MISSING


def _is_written_in_python(cls: type) -> bool:
    return cls.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) == _HEAP_TYPE


def why_unsupported(cls: type) -> str | None:
    """None if its instances are just their attributes."""
    if cls is object or cls is types.SimpleNamespace:
        return None
    native = [
        base for base in cls.__mro__ if base not in _EMPTY_BASES and not _is_written_in_python(base)
    ]
    name = (
        cls.__qualname__ if cls.__module__ == "builtins" else f"{cls.__module__}.{cls.__qualname__}"
    )
    if native:
        return f"a {name}" + ("" if native[0] is cls else f", a subclass of {native[0].__name__}")
    if find_attribute(cls.__mro__, "__getattribute__") is not vars(object)["__getattribute__"]:
        return f"a {name}, which defines __getattribute__"
    return None


def is_library(cls: type) -> bool:
    return cls.__module__.startswith("kvass.library.")


def slot_names(cls: type) -> list[str]:
    members = (item for base in reversed(cls.__mro__) for item in vars(base).items())
    slots = [name for name, value in members if isinstance(value, types.MemberDescriptorType)]
    return [name for name in slots if name != "__dict__"]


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
        self._shapes: dict[Any, Shape] = {}
        self._layouts: dict[type, ir.Layout] = {}
        self._orders: dict[type, dict[str, int]] = defaultdict(dict)

    def lookup(self, cls: type, name: str, beyond: type | None = None) -> Any:
        """The class attribute, unbound, or MISSING. It is guarded unless it is plain data."""
        mro = cls.__mro__[cls.__mro__.index(beyond) + 1 :] if beyond else cls.__mro__
        found = find_attribute(mro, name)
        is_data = found is not MISSING and not hasattr(type(found), "__get__")
        if not is_data and _is_written_in_python(cls) and not is_library(cls):
            self.world.captures.guard((mro, name), partial(find_attribute, mro, name))
        if isinstance(found, types.FunctionType) and found not in self.generated:
            owner = next(base for base in mro if name in vars(base))
            if generated.is_generated(owner, found):
                self.generated[found] = generated.dataclass_method(owner, name)
        return found

    def shape(self, cls: type) -> Shape:
        """A class shares its layout with its relatives, so an inherited field keeps its place."""
        if cls not in self._shapes:
            family = next((base for base in cls.__mro__[::-1] if base not in _EMPTY_BASES), cls)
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

    def allocate_first(self, cls: type) -> NoReturn:
        self.world.lessons.records.add(cls)
        self.world.lessons.allocated_first.add(cls)
        raise Restart
