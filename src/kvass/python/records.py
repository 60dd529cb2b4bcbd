"""Loads, stores and allocation, and the checks that keep an item's writes to itself."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from kvass import ir
from kvass.library.intrinsics import Buffer
from kvass.live.protocol import SHARED_WRITE
from kvass.python import types as t
from kvass.python import values
from kvass.python.refusal import DO_IT_OUTSIDE
from kvass.python.shapes import Access, Shape, disowned
from kvass.python.values import Value

if TYPE_CHECKING:
    from kvass.python.context import Context

KEEP_IT_ELSEWHERE = (
    "Keep it in an attribute of an object, or return it and combine the results afterwards."
)


def shape_of(record: Value) -> Shape:
    assert isinstance(record.type, t.Ref)
    return record.type.shape.root


def _fields(cx: Context, record: Value, name: str, type: t.Type) -> list[ir.Field]:
    layout = shape_of(record).layout
    return [cx.world.field(layout, name, leaf, i) for i, leaf in enumerate(cx.held.leaves(type))]


def host_field(cx: Context, shape: Shape) -> ir.Field:
    """The host object that a record stands for, or zero."""
    return cx.world.field(shape.layout, "<host>", ir.I64)


def shared_field(cx: Context, shape: Shape) -> ir.Field:
    """Whether more than one item can reach the record."""
    return cx.world.field(shape.layout, "<shared>", ir.BOOL)


def is_bookkeeping(field: ir.Field) -> bool:
    """Whether it is one of the fields around this function, and holds nothing of the user's."""
    return field.name.startswith("<")


def dirty_field(cx: Context, shape: Shape, name: str) -> ir.Field:
    return cx.world.field(shape.layout, f"<dirty {name}>", ir.BOOL)


def load(cx: Context, record: Value, name: str) -> Value:
    """The result may be UNSET."""
    cx.world.observer.note_read(shape_of(record), name)
    value = load_as_stored(cx, record, name)
    for part in t.parts_of(value.type):
        if isinstance(part, t.Opaque):
            cx.refuse(f"this reaches {part.what}, which compiled code cannot use", DO_IT_OUTSIDE)
    return value


def load_as_stored(cx: Context, record: Value, name: str) -> Value:
    """For an attribute that compiled code is known to have assigned."""
    type = cx.read(shape_of(record).cell(name)).type
    if type == t.NEVER:
        cx.stop()
    return Value(type, [cx.b.load(field, record.leaf) for field in _fields(cx, record, name, type)])


def store(cx: Context, record: Value, name: str, value: Value) -> None:
    forbid_drafts(cx, value.type)
    cell = shape_of(record).cell(name)
    before = cell.type
    cell.widen(disowned(value.type))
    type = cx.read(shape_of(record).cell(name)).type
    if type is not before:
        cx.check_size(type)
    leaves = values.convert(cx, value, type).leaves
    for field, leaf in zip(_fields(cx, record, name, type), leaves, strict=True):
        cx.b.store(field, record.leaf, leaf)


def forbid_drafts(cx: Context, type: t.Type) -> None:
    for part in t.parts_of(type):
        if isinstance(part, t.Draft):
            cx.world.classes.allocate_first(part.cls)


def allocate(
    cx: Context, shape: Shape, attributes: Mapping[str, Value], *, is_set: bool = True
) -> Value:
    """A new record. With `is_set` false, the caller promises to store to it before any load."""
    record = Value(t.Ref(shape), [cx.b.alloc(shape.layout)])
    if shape.always_set is None:
        shape.changed()
    shape.always_set = set(attributes) & (
        set(attributes) if shape.always_set is None else shape.always_set
    )
    for name, value in attributes.items():
        store(cx, record, name, value)
    shape = cx.read(shape.root)
    for name in [name for name in shape.cells if is_set and name not in attributes]:
        store(cx, record, name, values.UNSET)
    cx.b.store(host_field(cx, shape), record.leaf, 0)
    cx.b.store(shared_field(cx, shape), record.leaf, False)
    return record


def new_buffer(cx: Context, shape: Shape, count: ir.Value) -> Value:
    """A run of `count` elements that hold nothing yet."""
    cx.read(shape.cell("item"))
    return Value(t.Ref(shape), [cx.b.alloc(shape.layout, cx.b.convert(count, ir.I64))])


def is_buffer(type: t.Type) -> bool:
    return isinstance(type, t.Ref) and type.shape.cls is Buffer


def element(cx: Context, buffer: Value, index: ir.Value) -> Value:
    """The record whose "item" is that element. The index is not checked."""
    return Value(buffer.type, [cx.b.element(shape_of(buffer).layout, buffer.leaf, index)])


def note_access(cx: Context, record: Value, name: str, *, writes: bool) -> None:
    assert isinstance(record.type, t.Ref)
    cx.spec.accesses.append(Access(record.type.shape, name, record.type.own, writes))


def prepare_write(cx: Context, record: Value, name: str) -> None:
    """Before changing what may be a host object: check that it is the item's, and mark it."""
    shape = shape_of(record)
    if not cx.read(shape.hosted):
        return
    assert isinstance(record.type, t.Ref)
    shape.note_write(name)
    note_access(cx, record, name, writes=True)
    if not record.type.own:
        require_unshared(cx, cx.b.load(shared_field(cx, shape), record.leaf))
    cx.b.store(dirty_field(cx, shape, name), record.leaf, True)


def require_unshared(cx: Context, shared: ir.Value) -> None:
    """Otherwise the program is compiled again, in a form that is watched for races."""
    cx.world.tracks_owners.raise_()
    if not cx.world.lessons.sharing:
        cx.when(shared, lambda: cx.stop(SHARED_WRITE))
