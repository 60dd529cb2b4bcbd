"""What a program takes from outside its arguments: globals, class attributes and defaults.

Constants are baked into the code, and guarded on every call. The rest is copied in on every call.
"""

from __future__ import annotations

import enum
import types
from collections.abc import Callable, Hashable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from kvass import ir
from kvass.library import registry
from kvass.live import getters, host
from kvass.live.getters import Guard
from kvass.live.protocol import Arguments
from kvass.python import attributes, records, values
from kvass.python import types as t
from kvass.python.shapes import Shape
from kvass.python.values import Value

if TYPE_CHECKING:
    from kvass.python.context import Context
    from kvass.python.world import World

LONGEST_FIXED_TUPLE = 16


def constant(live: Any) -> Value | None:
    """`live` as a value that needs no memory, if it cannot change."""
    cls = type(live)
    if t.is_number_class(cls):
        return values.number(live)
    if cls is str:
        return Value(t.Str(live))
    if host.is_plain_enum(cls):
        return Value(t.Member(cls), [ir.constant(ir.I32, list(live.__class__).index(live))])
    if isinstance(live, enum.Flag):
        return flag(cls, values.integer(live.value))
    if host.is_singleton(live) or cls is types.FunctionType:
        return values.single(live)
    if (cls is tuple and len(live) <= LONGEST_FIXED_TUPLE) or host.is_named_tuple(cls):
        items = [item for item in map(constant, live) if item]
        return values.pack(items, cls=cls) if len(items) == len(live) else None
    return None


def flag(cls: type, value: Value) -> Value:
    parts = [values.word(ir.constant(ir.I64, 0)), value]
    return values.pack(parts, t.Struct, cls=registry.immutable_for(cls), names=("value",))


class Captures:
    def __init__(self, world: World) -> None:
        self.world = world
        self.roots = Shape(Captures)
        """The record that holds the function and everything captured."""
        self.getters: dict[str, Callable[[], Any]] = {}
        self.guards: dict[Hashable, Guard] = {}
        self._slots: dict[Hashable, str] = {}

    def guard(self, key: Hashable, get: Callable[[], Any]) -> Any:
        """Rely on `get` always giving what it gives now."""
        if key not in self.guards:
            self.guards[key] = Guard(key, get, get())
        return self.guards[key].expected

    def read(self, cx: Context, key: Hashable, get: Callable[[], Any]) -> Value:
        """The value that `get` gives at the time of each call."""
        live = get()
        is_data = key in self.world.lessons.changing and not host.is_singleton(live)
        if not is_data and (value := constant(live)):
            self.guard(key, get)
            return value
        return self.copied(cx, key, get)

    def copied(self, cx: Context, key: Hashable, get: Callable[[], Any]) -> Value:
        cx.spec.needs_launch_at = cx.b.trace
        return self._load(cx, self._slot(key, get))

    def literal(self, cx: Context, key: Hashable, live: str | np.ndarray) -> Value:
        """Data that is part of the program. The copier's own calls can have that too."""
        slot = self._slot(("literal", key), partial(getters.literal, live))
        cx.spec.literals.add(slot)
        return self._load(cx, slot)

    def _slot(self, key: Hashable, get: Callable[[], Any]) -> str:
        if key not in self._slots:
            slot = self._slots[key] = f"capture{len(self._slots)}"
            self.getters[slot] = get
            self.world.observer.observe(self.roots.cell(slot), [get()])
        return self._slots[key]

    def _load(self, cx: Context, slot: str) -> Value:
        roots = self.record(cx)
        records.note_access(cx, roots, slot, writes=False)
        return records.load(cx, roots, slot)

    def keep_exception(self, cx: Context, slot: str, raised: Value) -> None:
        """Leave it where the host will look, once the item has failed."""
        cx.spec.literals.add(slot)
        records.store(cx, self.record(cx), slot, raised)

    def text_of_member(self, cx: Context, member: Value) -> Value:
        """For an enumeration of strings."""
        return values.convert(cx, attributes.load(cx, member, "value"), t.STR)

    def record(self, cx: Context) -> Value:
        arguments = cx.b.load(ir.Launch.arguments, cx.b.get(ir.Worker.launch))
        return Value(t.Ref(self.roots), [cx.b.load(Arguments.roots, arguments)])
