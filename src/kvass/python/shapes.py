"""What inference knows about the heap. Knowledge only grows, and wakes whoever relied on it."""

from __future__ import annotations

import itertools
from collections.abc import Hashable
from types import CodeType, FunctionType
from typing import Any, NamedTuple, Protocol

from kvass import ir
from kvass.python.types import NEVER, UNSET, Ref, Type, join, stands_for, transformed

_ages = itertools.count()


class Reader(Protocol):
    stale: bool


class Fact:
    def __init__(self) -> None:
        self.readers: set[Reader] = set()

    def changed(self) -> None:
        for reader in self.readers:
            reader.stale = True
        self.readers.clear()


class Flag(Fact):
    """False until it is raised."""

    value = False

    def __bool__(self) -> bool:
        return self.value

    def raise_(self) -> None:
        if not self.value:
            self.value = True
            self.changed()


class Cell(Fact):
    """The type of everything that an attribute, an element or a result can hold."""

    def __init__(self, type: Type = NEVER) -> None:
        super().__init__()
        self.type = type
        self.observed: Type = NEVER
        """The part of the type that live values have shown. Copying checks for these."""
        self.is_read = False
        """An attribute that is only assigned is never copied in."""
        self.int_bounds = (0, 0)
        """Bounds on the live ints, which copying checks too."""

    def widen(self, type: Type) -> None:
        # Joining may merge shapes and so widen this very cell, hence the second look.
        while (joined := join(before := self.type, type)) != self.type:
            if self.type is before:
                self.type = joined
                self.changed()


def disowned(type: Type) -> Type:
    """A reference that has been through the heap is no longer known to be the item."""
    return transformed(type, lambda part: Ref(part.shape.root) if isinstance(part, Ref) else part)


class Shape(Fact):
    """A kind of record: the instances of one class, or the containers made at one place.

    Reading the shape itself means relying on which cells it has and which of them are written.
    """

    def __init__(self, cls: type, key: Hashable = None, layout: ir.Layout | None = None) -> None:
        super().__init__()
        self.cls, self.key = cls, key or cls
        self.layout = layout or ir.Layout(cls.__name__)
        self.cells: dict[str, Cell] = {}
        self.written: set[str] = set()
        """The attributes of host objects that items may assign."""
        self.hosted = Flag()
        """Whether the host has such objects."""
        self.always_set: set[str] | None = None
        """The attributes that every new record starts with, or None if there are no new ones."""
        self.live: list[Any] = []
        """The host's objects, while compiling."""
        self.code: CodeType | None = None
        self.namespace: dict[str, Any] = {}
        """With `code`, these identify a shape of host functions."""
        self._age = next(_ages)
        self._merged_into: Shape | None = None
        self._describing = False

    @property
    def root(self) -> Shape:
        shape = self
        while shape._merged_into:
            shape = shape._merged_into
        return shape

    @property
    def python_class(self) -> type:
        return FunctionType if self.code else stands_for(self.cls)

    @property
    def contents(self) -> tuple[str, ...]:
        """For one of the library's containers, the attributes that are buffers of its items."""
        return getattr(self.cls, "CONTENTS", ())

    def cell(self, name: str) -> Cell:
        if name not in self.cells:
            missing = self.always_set is not None and name not in self.always_set
            self.cells[name] = Cell(UNSET if missing else NEVER)
            self.changed()
        return self.cells[name]

    def note_write(self, name: str) -> None:
        if name not in self.written:
            self.written.add(name)
            self.changed()

    def merge(self, other: Shape) -> Shape:
        """The older shape survives, so that merging the same ones again changes nothing."""
        kept, gone = sorted((self.root, other.root), key=lambda shape: shape._age)
        if kept is gone:
            return kept
        gone._merged_into = kept
        for fact in (gone, gone.hosted, *gone.cells.values()):
            fact.changed()
        if gone.hosted:
            kept.hosted.raise_()
        for name in gone.written:
            kept.note_write(name)
        if kept.always_set is None and gone.always_set is not None:
            kept.always_set = gone.always_set
            kept.changed()
        for name, cell in gone.cells.items():
            survivor = self.root.cell(name)
            survivor.widen(cell.type)
            observe_into(survivor, cell.observed, cell.int_bounds)
        return kept.root

    def describe(self) -> str:
        if self.code:
            return self.code.co_qualname
        name = self.python_class.__name__
        if self._describing or self.cls is self.python_class:
            return name
        self._describing = True
        buffers = [self.cells[part].type for part in self.contents if part in self.cells]
        items = [b.shape.root.cells["item"].type for b in buffers if isinstance(b, Ref)]
        text = f"{name}[{', '.join(map(str, items))}]"
        self._describing = False
        return text


class Access(NamedTuple):
    """A read or a write of an attribute, for deciding whether items interfere."""

    shape: Shape
    name: str
    through_item: bool
    writes: bool


def observe_into(cell: Cell, type: Type, int_bounds: tuple[int, int]) -> None:
    bounds = min(cell.int_bounds[0], int_bounds[0]), max(cell.int_bounds[1], int_bounds[1])
    observed = join(cell.observed, type)
    if (observed, bounds) != (cell.observed, cell.int_bounds):
        cell.observed, cell.int_bounds = observed, bounds
        cell.changed()
    cell.widen(type)
