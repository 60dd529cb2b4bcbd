"""Learns types from live values, a whole column of them at a time.

Attributes are only looked at once the program reads them, so the rest may hold anything.
"""

from __future__ import annotations

import functools
import random
import types
import typing
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from kvass.ir.types import INT_MAX, INT_MIN
from kvass.library import registry
from kvass.library.containers import IMPLEMENTATIONS
from kvass.library.functions import Partial
from kvass.library.intrinsics import Buffer
from kvass.library.ranges import Range
from kvass.live import host, immutables
from kvass.live.containers import CONTAINERS
from kvass.live.host import MISSING
from kvass.python import captures
from kvass.python import types as t
from kvass.python.shapes import Cell, Shape, observe_into

if TYPE_CHECKING:
    from kvass.python.world import World

_LARGEST_SAMPLE = 10_000
_MOST_INLINE_FIELDS = 6
_MOST_TUPLE_LENGTHS = 4
_DEEPEST_TUPLE = 6
_INT_LOWS = (0, -(1 << 31), INT_MIN)
_INT_HIGHS = (0, (1 << 31) - 1, (1 << 32) - 1, (1 << 63) - 1, INT_MAX)


def _grouped(objects: Sequence[Any], key: Callable[[Any], Any]) -> dict[Any, Sequence[Any]]:
    keys = list(map(key, objects))
    groups: dict[Any, Any] = {each: [] for each in dict.fromkeys(keys)}
    if len(groups) == 1:
        return dict.fromkeys(groups, objects)
    for each, live in zip(keys, objects, strict=True):
        groups[each].append(live)
    return groups


def array_type(array: np.ndarray[Any, Any], is_exact: bool) -> t.Type:
    if not _is_supported(array.dtype):
        return t.Opaque(f"an array of {array.dtype}")
    if array.ndim == 0:
        return t.Opaque("an array with no dimensions")
    return t.Array(
        array.dtype,
        array.ndim,
        is_exact and array.strides[-1] == array.itemsize,
        array.flags.aligned,
    )


def _is_supported(dtype: np.dtype[Any]) -> bool:
    return dtype.names is not None or t.is_number_class(dtype.type)


class Observer:
    def __init__(self, world: World) -> None:
        self.world = world
        self.has_sampled = False
        self._pending: dict[tuple[Shape | Cell, str], list[Any]] = defaultdict(list)
        self._shape_of: dict[int, Shape] = {}
        self._inline: dict[type, tuple[str, ...] | None] = {}
        self._inlined: dict[type, list[Any]] = {}
        self._int_bounds = (0, 0)

    def observe(self, cell: Cell, objects: Sequence[Any]) -> None:
        """Widen `cell` to hold the objects, and the cells of what they reach likewise."""
        self._pending[cell, ""] = list(objects)
        while self._pending:
            holder, name = key = next(iter(self._pending))
            self._int_bounds = (0, 0)
            type = self._type_of(self._sample(self._pending.pop(key)), 0)
            cell = holder if isinstance(holder, Cell) else holder.root.cells[name]
            observe_into(cell, type, self._int_bounds)

    def _sample(self, objects: list[Any]) -> list[Any]:
        if len(objects) <= _LARGEST_SAMPLE or self.world.lessons.scans_everything:
            return objects
        self.has_sampled = True
        return [*random.Random(0).sample(objects, _LARGEST_SAMPLE), objects[0], objects[-1]]

    def note_read(self, shape: Shape, name: str) -> None:
        cell = shape.cell(name)
        if not cell.is_read:
            cell.is_read = True
            if shape.live:
                cell.changed()
                self.observe(cell, host.attribute_column(shape.live, name))

    def inline_classes(self) -> dict[type, tuple[str, ...]]:
        return {cls: names for cls, names in self._inline.items() if names}

    def assume_absent(self, cls: type, name: str) -> None:
        """Rely on no instance that is held as an immutable value having this attribute."""
        absences = self.world.classes.absences[cls]
        if name not in absences.names and (cls.__dictoffset__ or name in host.slot_names(cls)):
            absences.names[name] = None
            absences.changed()
            self._check_absent(cls, self._inlined.get(cls, ()), name)

    def _check_absent(self, cls: type, objects: Sequence[Any], name: str) -> None:
        inherited = host.find_attribute(cls.__mro__, name)
        if objects and name not in (self._inline.get(cls) or ()):
            if any(
                found is not MISSING and found is not inherited
                for found in host.attribute_column(objects, name)
            ):
                self.world.classes.make_record(cls)

    def _type_of(self, objects: Sequence[Any], depth: int) -> t.Type:
        return t.join(
            *(self._type_of_class(*group, depth) for group in _grouped(objects, type).items())
        )

    def _type_of_class(self, cls: type, objects: Sequence[Any], depth: int) -> t.Type:
        if cls is int:
            self._note_ints(min(objects), max(objects))
        if t.is_number_class(cls):
            return t.Scalar(cls)
        if cls is str:
            return t.STR
        if host.is_plain_enum(cls):
            return t.Member(cls)
        if cls is np.ndarray or issubclass(cls, host.ShownArray):
            is_exact = not self.world.lessons.takes_any_size
            return t.join(*dict.fromkeys(array_type(each, is_exact) for each in objects))
        if cls is tuple or host.is_named_tuple(cls):
            return self._tuples(cls, objects, depth)
        if cls in CONTAINERS:
            return self._containers(cls, objects)
        if issubclass(cls, types.BuiltinFunctionType):
            return self._built_in_functions(cls, objects, depth)
        if immutables.find(cls) and (held_as := registry.immutable_for(cls)):
            return self._immutables(held_as, objects, depth)
        if cls is range:
            return self._struct(Range, ("start", "stop", "step"), objects)
        if cls is functools.partial and not any(each.keywords for each in objects):
            return self._struct(Partial, ("func", "args"), objects)
        if cls is types.MethodType and not all(map(host.is_singleton, objects)):
            parts = (list(map(attrgetter(part), objects)) for part in ("__func__", "__self__"))
            return t.Method(tuple(self._type_of(part, depth + 1) for part in parts))
        if cls is types.FunctionType:
            groups = _grouped(objects, self.world.classes.function_shape)
            return t.join(*(self._records(*group) for group in groups.items()))
        if host.is_singleton(objects[0]):
            return _singletons(objects)
        if reason := host.why_unsupported(cls):
            return t.Opaque(reason)
        if names := self._inline_names(cls, objects):
            return self._struct(cls, names, objects)
        return self._records(self.world.classes.shape(cls), objects)

    def _built_in_functions(self, cls: type, objects: Sequence[Any], depth: int) -> t.Type:
        groups = _grouped(objects, host.is_singleton)
        methods = groups.get(False)
        bound = (
            self._immutables(registry.immutable_for(cls), methods, depth) if methods else t.NEVER
        )
        return t.join(_singletons(groups.get(True, ())), bound)

    def _immutables(self, cls: Any, objects: Sequence[Any], depth: int) -> t.Type:
        rows = list(map(immutables.parts_or_reason, objects))
        if reason := next((row for row in rows if isinstance(row, str)), None):
            return t.Opaque(reason)
        items = (self._type_of(column, depth) for column in zip(*rows, strict=True))
        return t.Struct((t.WORD, *items), cls, cls.PARTS)

    def _note_ints(self, low: int, high: int) -> None:
        if low < INT_MIN or high > INT_MAX:
            raise OverflowError(
                f"an int of {max(-low, high).bit_length()} bits reaches the function, and Kvass's "
                "integers run from -2**63 to 2**64 - 1"
            )
        if self.world.lessons.takes_any_size:
            low, high = INT_MIN, INT_MAX
        low, high = min(low, self._int_bounds[0]), max(high, self._int_bounds[1])
        self._int_bounds = (
            next(n for n in _INT_LOWS if n <= low),
            next(n for n in _INT_HIGHS if n >= high),
        )

    def _tuples(self, cls: type, objects: Sequence[Any], depth: int) -> t.Type:
        by_length = _grouped(objects, len)
        is_long = (
            len(by_length) > _MOST_TUPLE_LENGTHS or max(by_length) > captures.LONGEST_FIXED_TUPLE
        )
        if cls is tuple and (is_long or depth >= _DEEPEST_TUPLE):
            return self._containers(tuple, objects)
        if depth > 2 * _DEEPEST_TUPLE:
            return t.Opaque(f"{cls.__name__} tuples nested deeply in each other")
        return t.join(
            *(
                t.Tuple(
                    tuple(
                        self._type_of([row[i] for row in rows], depth + 1) for i in range(length)
                    ),
                    cls,
                )
                for length, rows in by_length.items()
            )
        )

    def _unseen(self, objects: Sequence[Any]) -> tuple[list[Any], set[Shape]]:
        """The distinct objects that are new, and the shapes of the others."""
        by_id = dict(zip(map(id, objects), objects, strict=True))
        shapes = {self._shape_of[seen] for seen in by_id.keys() & self._shape_of.keys()}
        if shapes:
            return [live for key, live in by_id.items() if key not in self._shape_of], shapes
        return list(by_id.values()), shapes

    def _records(self, shape: Shape, objects: Sequence[Any]) -> t.Type:
        shape.hosted.raise_()
        if unseen := self._unseen(objects)[0]:
            self._shape_of |= dict.fromkeys(map(id, unseen), shape)
            shape.live += unseen
            for name, cell in shape.cells.items():
                if cell.is_read:
                    self._pending[shape, name] += host.attribute_column(unseen, name)
        return t.Ref(shape)

    def _containers(self, cls: type, objects: Sequence[Any]) -> t.Type:
        """One object has one shape, by whichever way it is reached."""
        container = CONTAINERS[cls]
        unseen, shapes = self._unseen(objects)
        shape = functools.reduce(Shape.merge, shapes, _host_container(cls))
        self._shape_of |= dict.fromkeys(map(id, unseen), shape)
        for name, read in zip(shape.contents, container.readers, strict=True):
            buffer = shape.cells[name].type
            assert isinstance(buffer, t.Ref)
            if contents := list(chain.from_iterable(map(read, unseen))):
                self._pending[buffer.shape.root, "item"] += contents
        for name in container.extras:
            self._pending[shape, name] += map(attrgetter(name), unseen)
        return t.Ref(shape)

    def _inline_names(self, cls: type, objects: Sequence[Any]) -> tuple[str, ...] | None:
        """Small immutable objects of numbers, such as vectors, are copied into what holds them."""
        if cls not in self._inline:
            held = (*host.slot_names(cls), *getattr(objects[0], "__dict__", ()))
            names = self.world.classes.ordered(cls, held)
            fits = cls not in self.world.lessons.records and len(names) <= _MOST_INLINE_FIELDS
            self._inline[cls] = names if fits and _are_numbers(objects[:1], names) else None
        if (inline := self._inline[cls]) and not _are_numbers(objects, inline):
            self.world.classes.make_record(cls)
        return inline

    def _struct(self, cls: type, names: tuple[str, ...], objects: Sequence[Any]) -> t.Type:
        self._inlined.setdefault(cls, []).extend(objects)
        for name in self.world.classes.absences[cls].names:
            self._check_absent(cls, objects, name)
        items = (self._type_of(host.attribute_column(objects, name), 1) for name in names)
        return t.Struct((t.WORD, *items), cls, names)


def _singletons(objects: Sequence[Any]) -> t.Type:
    return t.join(*map(t.Single, dict(zip(map(id, objects), objects, strict=True)).values()))


def _are_numbers(objects: Sequence[Any], names: Iterable[str]) -> bool:
    columns = (host.attribute_column(objects, name) for name in names)
    return all(t.is_number_class(cls) for column in columns for cls in set(map(type, column)))


def _host_container(cls: type) -> Shape:
    """The library class's annotations give the types that do not depend on the contents."""
    shape = Shape(IMPLEMENTATIONS[cls])
    shape.hosted.raise_()
    for name, annotation in typing.get_type_hints(IMPLEMENTATIONS[cls]).items():
        if annotation is int:
            shape.cell(name).widen(t.INT)
        elif typing.get_origin(annotation) is Buffer:
            (item,) = typing.get_args(annotation)
            shape.cell(name).widen(t.Ref(buffer := Shape(Buffer)))
            buffer.cell("item").widen(t.NEVER if item is Any else t.Scalar(item))
    for name in CONTAINERS[cls].extras:
        shape.cell(name)
    return shape
