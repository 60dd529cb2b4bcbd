"""Generates the code that makes Python objects of results, and writes changed fields back."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from kvass import ir
from kvass.heap import cpython as py
from kvass.heap import ledger
from kvass.heap.ledger import Entry, State
from kvass.library.ranges import Range, Slice
from kvass.library.tables import Table
from kvass.live import host, immutables, makers
from kvass.live.containers import CONTAINERS
from kvass.live.protocol import Descriptor
from kvass.python import calls, numbers, records, values
from kvass.python import types as t
from kvass.python.context import Context
from kvass.python.shapes import Shape
from kvass.python.values import Value

if TYPE_CHECKING:
    from kvass.heap.copier import Copier

_UCS4 = ir.constant(ir.I32, 4)
_RETURN_DATA = "Return numbers, strings, tuples, lists, dicts or instances of your own classes."


class Writer:
    def __init__(
        self, cx: Context, copier: Copier, *, keeps_numpy: bool, raising: bool = False
    ) -> None:
        """With `keeps_numpy`, a float32 field stays a float32, and so computes as one next time."""
        self.cx, self.b, self.copier = cx, cx.b, copier
        self.keeps_numpy, self.raising = keeps_numpy, raising
        self.constant = partial(copier.constants.get, cx.b)

    def write(self, value: Value) -> ir.Value:
        """A new reference to the object for `value`."""
        return self.cx.dispatch(value, lambda one: values.word(self._write(one))).leaf

    def _write(self, value: Value) -> ir.Value:
        b, cx = self.b, self.cx
        match type := value.type:
            case t.Single():
                return py.incref(b, self.constant(type.object))
            case t.Str(text=str(text)):
                return py.incref(b, self.constant(text))
            case t.Str():
                return py.new(b, "PyUnicode_FromKindAndData", _UCS4, *value.leaves)
            case t.Scalar():
                number = self._number(numbers.item(cx, value))
                is_distinct = type.is_numpy and type.cls not in (np.float64, np.complex128)
                return self._apply(type.cls, number) if is_distinct and self.keeps_numpy else number
            case t.Member():
                members = py.tuple_items(b, self.constant(tuple(type.cls)))
                return py.incref(b, py.peek(b, py.slot(b, members, b.convert(value.leaf, ir.I64))))
            case t.Tuple():
                items = self._tuple(values.unpack(cx, value))
                return (
                    items
                    if type.cls is tuple
                    else self._apply(partial(makers.named_tuple, type.cls), items)
                )
            case t.Method():
                return self._apply(
                    makers.method, self._tuple(values.unpack(cx, value)), spread=True
                )
            case t.Deferred():
                return self._later(
                    partial(makers.message, type.conversions), values.unpack(cx, value)
                )
            case t.Thrown():
                args, kwargs, _ = values.unpack(cx, value)
                names = kwargs.type.names if isinstance(kwargs.type, t.Keywords) else ()
                parts = [*values.unpack(cx, kwargs), *values.unpack(cx, args)]
                return self._later(partial(makers.instantiate, type.cls, names), parts)
            case t.Raised():
                return self._later(makers.pair, values.unpack(cx, value))
            case t.Struct() if type.cls in (Range, Slice):
                return self._apply(
                    type.python_class, self._tuple(values.unpack(cx, value)[1:]), spread=True
                )
            case t.Struct() if hasattr(type.cls, "PARTS"):
                make = partial(immutables.make, type.python_class)
                return self._apply(make, self._tuple(values.unpack(cx, value)[1:]), spread=True)
            case t.Struct() if not host.is_library(type.cls):
                return self._struct(value, type)
            case t.Array() if type.ndim:
                return self._array(value, type)
            case t.Ref():
                shape = type.shape.root
                spec = cx.world.specialise(
                    self.copier, "make", [t.Ref(shape)], partial(_object_for, self.copier)
                )
                return cx.world.call(cx, spec, [value]).leaf
        what = f"a {type if isinstance(type, t.Opaque) else type.python_class.__name__}"
        what = "a row of a structured array" if isinstance(type, t.Array) else what
        cx.refuse(f"{what} cannot leave compiled code", _RETURN_DATA)

    def _number(self, value: Value) -> ir.Value:
        b = self.b
        if value.type == t.BOOL:
            return py.incref(b, b.select(value.leaf, self.constant(True), self.constant(False)))
        if value.type != t.INT:
            return py.new(
                b,
                "PyFloat_FromDouble" if value.type == t.FLOAT else "PyComplex_FromDoubles",
                *value.leaves,
            )
        with b.block(ir.I64) as done:
            with b.when(b.lt(ir.I64.bounds[1], value.leaf)):
                b.jump(
                    done, py.new(b, "PyLong_FromUnsignedLongLong", b.convert(value.leaf, ir.U64))
                )
            b.jump(done, py.new(b, "PyLong_FromLongLong", b.convert(value.leaf, ir.I64)))
        return done.params[0]

    def _apply(self, function: Any, argument: ir.Value, *, spread: bool = False) -> ir.Value:
        call = "PyObject_CallObject" if spread else "PyObject_CallOneArg"
        result = py.new(self.b, call, self.constant(function), argument)
        py.decref(self.b, argument)
        return result

    def _array(self, value: Value, type: t.Array) -> ir.Value:
        """A new array's elements are copied out once, and its views share that copy."""
        b, (descriptor, data, *axes) = self.b, value.leaves
        base, place = b.load(Descriptor.host, descriptor), b.load(Descriptor.place, descriptor)

        def make(function: Any, first: ir.Value, *words: ir.Value) -> ir.Value:
            parts = [values.integer(b.convert(word, ir.INT)) for word in words]
            arguments = self._tuple(parts, py.incref(b, first))
            return self._apply(partial(function, type.dtype), arguments, spread=True)

        if type.may_be_new:
            known = b.select(b.eq(base, 0), self.constant(None), base)
            shape = [] if type.is_view else axes[: type.ndim]
            base = make(makers.array_at, known, place, b.load(Descriptor.size, descriptor), *shape)
            ledger.keep_alive(b, base)
            py.decref(b, base)
            b.store(Descriptor.host, descriptor, base)
        if type.is_view:
            return make(makers.view_of, base, b.sub(data, place), *axes)
        return py.incref(b, base)

    def _later(self, function: Callable[..., Any], args: list[Value]) -> ir.Value:
        if self.raising:
            return self._apply(partial(makers.Postponed, function), self._tuple(args))
        objects = self._tuple(args)
        self.copier.drain_out(self.cx)
        return self._apply(function, objects, spread=True)

    def _tuple(self, items: list[Value], *first: ir.Value) -> ir.Value:
        objects = [*first, *map(self.write, items)]
        result = py.new(self.b, "PyTuple_New", len(objects))
        for index, object in enumerate(objects):
            py.poke(self.b, result, object, py.TUPLE_ITEMS + 8 * index)
        return result

    def blank(self, cls: Any) -> ir.Value:
        """An instance with no attributes yet."""
        is_plain = cls.__new__ is object.__new__
        make = self.constant(object.__new__ if is_plain else makers.blank)
        return py.new(self.b, "PyObject_CallOneArg", make, self.constant(cls))

    def _set_attribute(self, object: ir.Value, name: str, value: Value) -> None:
        def set(one: Value) -> Value:
            if one.type != t.UNSET and not isinstance(
                one.type, t.Opaque
            ):  # those were never assigned
                attribute = Writer(self.cx, self.copier, keeps_numpy=True)._write(one)
                py.checked(
                    self.b, "PyObject_GenericSetAttr", object, self.constant(name), attribute
                )
                py.decref(self.b, attribute)
            return values.NONE

        self.cx.dispatch(value, set)

    def _struct(self, value: Value, type: t.Struct) -> ir.Value:
        b, cx, (identity, *fields) = self.b, self.cx, values.unpack(self.cx, value)
        with cx.join() as done:
            done.arrive_if(
                b.eq(b.and_(identity.leaf, 1), 0), lambda: values.word(py.incref(b, identity.leaf))
            )
            _, index = b.call(self.copier.ledger.find, identity.leaf)
            done.arrive_if(
                b.le(0, index),
                lambda: values.word(py.incref(b, b.load(Entry.record, ledger.entry_at(b, index)))),
            )
            object = self.blank(type.cls)
            for name, field in zip(type.names, fields, strict=True):
                self._set_attribute(object, name, field)
            self.remember(
                identity.leaf,
                object,
                object,
                ledger.MADE_VALUE,
                b.call(self.copier.ledger.find, identity.leaf)[0],
            )
            done.arrive(values.word(object))
        return done.value.leaf

    def remember(
        self, key: ir.Value, object: ir.Value, record: ir.Value, kind: int, slot: ir.Value
    ) -> None:
        ledger.keep_alive(self.b, object)
        self.b.call(
            self.copier.ledger.add,
            key,
            record,
            ir.constant(ir.I32, kind),
            ir.constant(ir.I64, ledger.SHARED),
            slot,
        )

    def elements(self, container: Value, name: str, constructor: str) -> ir.Value:
        """A new list or tuple of what one of the container's buffers holds."""
        count = self.b.convert(records.load(self.cx, container, "length").leaf, ir.I64)
        result = py.new(self.b, constructor, count)
        items = (py.list_items if constructor == "PyList_New" else py.tuple_items)(self.b, result)
        self.fill_items(items, records.load(self.cx, container, name), count)
        return result

    def fill_items(self, items: ir.Value, buffer: Value, count: ir.Value) -> None:
        def put(index: ir.Value) -> None:
            item = records.load(self.cx, records.element(self.cx, buffer, index), "item")
            py.poke(self.b, py.slot(self.b, items, index), self.write(item))

        self.cx.count(None, count, put)

    def publish(self, shape: Shape, entry: ir.Value, *, is_new: bool) -> None:
        """Give an entry's object all of its record's contents if it is new, or what changed."""
        b, cx = self.b, self.cx
        object, record = (
            b.load(Entry.key, entry),
            Value(t.Ref(shape), [b.load(Entry.record, entry)]),
        )
        everything = ["contents"] if host.is_library(shape.cls) else list(cx.read(shape).cells)
        for name in cx.world.classes.ordered(
            shape.cls, everything if is_new else sorted(cx.read(shape).written)
        ):
            with cx.join() as done:
                if not is_new:
                    done.arrive_if(
                        b.not_(b.load(records.dirty_field(cx, shape, name), record.leaf))
                    )
                if host.is_library(shape.cls):
                    self._refill(object, record)
                else:
                    self._set_attribute(object, name, records.load_as_stored(cx, record, name))

    def columns(self, container: Value, constructor: str = "PyList_New") -> list[ir.Value]:
        """A new list or tuple for each of the container's buffers."""
        shape = records.shape_of(container)
        if hasattr(shape.cls, "compact"):
            calls.call_library(self.cx, shape.cls.compact, container)
        columns = [self.elements(container, name, constructor) for name in shape.contents]
        if issubclass(shape.cls, Table):
            self.copier.drain_out(self.cx)  # a key needs its contents before it is hashed
        return columns

    def _refill(self, object: ir.Value, container: Value) -> None:
        b, cls, columns = self.b, container.type.python_class, self.columns(container)
        if cls is list:
            py.checked(b, "PyList_SetSlice", object, 0, py.length(b, object), *columns)
        else:
            refill = self.constant(CONTAINERS[cls].refill)
            py.decref(
                b,
                py.new(
                    b,
                    "PyObject_Vectorcall",
                    refill,
                    self._row([object, *columns]),
                    1 + len(columns),
                    0,
                ),
            )
        for column in columns:
            py.decref(b, column)

    def _row(self, objects: list[ir.Value]) -> ir.Value:
        place = self.b.add(self.b.get(State.current), State.scratch.offset or 0)
        for index, object in enumerate(objects):
            py.poke(self.b, place, object, 8 * index)
        return place

    def make(self, record: Value) -> ir.Value:
        """A new record gets an empty object now and its contents later, which allows cycles."""
        b, cx, shape = self.b, self.cx, records.shape_of(record)
        cls = shape.python_class
        if cls is tuple:
            return self.columns(record, "PyTuple_New")[0]
        if cls in (frozenset, bytes):
            return self._apply(cls, *self.columns(record))
        if cls in CONTAINERS:
            extras = [records.load(cx, record, name) for name in CONTAINERS[cls].extras]
            maker = partial(makers.container, cls) if extras else cls
            object = self._apply(maker, self._tuple(extras), spread=True)
        elif host.is_library(shape.cls):
            cx.refuse(f"a {cls.__name__} cannot leave compiled code", _RETURN_DATA)
        else:
            object = self.blank(cls)
        b.store(records.host_field(cx, shape), record.leaf, object)
        kind = self.copier.kind(shape, is_new=True)
        self.remember(object, object, record.leaf, -kind, ir.constant(ir.REF, 0))
        return object


def _object_for(copier: Copier, cx: Context, record: Value) -> Value:
    b, shape = cx.b, cx.read(records.shape_of(record))
    original = b.load(records.host_field(cx, shape), record.leaf)
    if shape.always_set is None:
        return values.word(py.incref(b, original))
    with cx.join() as done:
        done.arrive_if(b.ne(original, 0), lambda: values.word(py.incref(b, original)))
        done.arrive(values.word(Writer(cx, copier, keeps_numpy=True).make(record)))
    return done.value
