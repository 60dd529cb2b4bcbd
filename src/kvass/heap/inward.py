"""Generates the code that copies host objects into the heap.

It is also the guard on the program's types: any value that inference did not see is a mismatch.
"""

from __future__ import annotations

import types
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from kvass import ir
from kvass.heap import cpython as py
from kvass.heap import ledger
from kvass.heap.ledger import NOBODY, SHARED, Entry, State
from kvass.live import containers, host, immutables
from kvass.live.containers import CONTAINERS
from kvass.live.host import MISSING
from kvass.live.protocol import MISMATCH, Descriptor
from kvass.python import arrays, calls, intrinsics, records, values
from kvass.python import types as t
from kvass.python.context import Context, Join
from kvass.python.shapes import Cell, Shape
from kvass.python.values import Value

if TYPE_CHECKING:
    from kvass.heap.copier import Copier

# From NumPy's PyArrayObject, whose layout is part of its binary interface.
_DATA, _NDIM, _SHAPE, _STRIDES, _, _DTYPE, _FLAGS = range(py.HEADER, py.HEADER + 56, 8)
_ALIGNED, _WRITEABLE = 0x100, 0x400
_EQUAL = ir.constant(ir.I32, 2)

ALL_OWN, NOBODY_OWNS = ir.constant(ir.I64, SHARED), ir.constant(ir.I64, NOBODY)
YES, NO = ir.constant(ir.BOOL, True), ir.constant(ir.BOOL, False)


class Way(NamedTuple):
    """How the copier got to an object."""

    owner: ir.Value
    is_only_way: ir.Value
    """Whatever holds the object is copied once, so if that is its one reference, it is unique."""
    int_bounds: tuple[int, int] = (0, 0)


class Reader:
    def __init__(self, cx: Context, copier: Copier) -> None:
        self.cx, self.b, self.copier = cx, cx.b, copier
        self.constant = partial(copier.constants.get, cx.b)

    def copy_into(self, record: Value, name: str, object: ir.Value, way: Way) -> None:
        cell = self.cx.read(records.shape_of(record).cells[name])
        if not _is_unread(cell):
            records.store(
                self.cx,
                record,
                name,
                self.read(object, cell.observed, way._replace(int_bounds=cell.int_bounds)),
            )

    def read(self, object: ir.Value, type: t.Type, way: Way) -> Value:
        with self.cx.join() as done:
            for member in type.members:
                with self.cx.join() as is_other:
                    done.arrive(self._read_member(object, member, way, is_other))
            self.cx.stop(MISMATCH)
        return done.value

    def _require(self, found: ir.Value, expected: ir.Operand, otherwise: Join) -> None:
        otherwise.arrive_if(self.b.ne(found, expected))

    def _read_member(self, object: ir.Value, type: t.Type, way: Way, is_other: Join) -> Value:
        b, cx = self.b, self.cx
        if isinstance(type, t.Single):
            self._require(object, self.constant(type.object), is_other)
            return Value(type)
        cls = py.type_of(b, object)
        if isinstance(type, t.Array):
            is_shown = py.call(
                b, "PyType_IsSubtype", cls, self.constant(host.ShownArray), returns=ir.I32
            )
            cls = b.select(b.eq(is_shown, 0), cls, self.constant(type.python_class))
        self._require(cls, self.constant(type.python_class), is_other)
        is_unique = (
            NO if self.copier.resident else b.and_(way.is_only_way, py.has_one_reference(b, object))
        )
        inner = way._replace(is_only_way=is_unique)
        match type:
            case t.Scalar():
                return self._number(object, type, way.int_bounds)
            case t.Member():
                with cx.join() as found:
                    for index, member in enumerate(type.cls):
                        position = Value(type, [ir.constant(ir.I32, index)])
                        found.arrive_if(b.eq(object, self.constant(member)), position)
                    cx.stop(MISMATCH)
                return found.value
            case t.Str():
                return self._text(object, is_unique)
            case t.Tuple():
                self._require(py.length(b, object), len(type.items), is_other)
                items = (
                    py.peek(b, object, py.TUPLE_ITEMS + 8 * index)
                    for index in range(len(type.items))
                )
                return values.pack(
                    [self.read(*pair, inner) for pair in zip(items, type.items, strict=True)],
                    cls=type.cls,
                )
            case t.Method():
                parts = (py.call(b, f"PyMethod_{part}", object) for part in ("Function", "Self"))
                return values.pack(
                    [self.read(*pair, inner) for pair in zip(parts, type.items, strict=True)],
                    t.Method,
                )
            case t.Struct() if hasattr(type.cls, "PARTS"):
                return self._immutable(object, type, way, is_other)
            case t.Struct():
                return self._struct(object, type, inner)
            case t.Array():
                return self._array(object, type, inner, is_other)
        assert isinstance(type, t.Ref)
        shape = cx.read(type.shape.root)
        if shape.code:
            self._require(
                py.call(b, "PyFunction_GetCode", object), self.constant(shape.code), is_other
            )
            self._require(
                py.call(b, "PyFunction_GetGlobals", object),
                self.constant(shape.namespace),
                is_other,
            )
        return Value(
            type, self._claim(object, self.copier.kind(shape), b.sizeof(shape.layout), inner)[:1]
        )

    def _claim(self, object: ir.Value, kind: int, size: ir.Value, way: Way) -> list[ir.Value]:
        owner = way.owner if self.cx.read(self.cx.world.tracks_owners) else ALL_OWN
        return list(
            self.b.call(
                self.copier.ledger.claim,
                object,
                ir.constant(ir.I32, kind),
                size,
                owner,
                way.is_only_way,
            )
        )

    def _number(self, object: ir.Value, type: t.Scalar, bounds: tuple[int, int]) -> Value:
        b = self.b
        if type == t.BOOL:
            return values.boolean(b.eq(object, self.constant(True)))
        if type != t.INT:  # floats, complex numbers and NumPy's scalars hold their value first
            return Value(
                type, arrays.load_number(b, np.dtype(type.cls), b.add(object, py.HEADER)).leaves
            )
        flag = b.add(b.get(State.current), State.scratch.offset or 0)
        signed = py.call(b, "PyLong_AsLongLongAndOverflow", object, flag)
        overflow = py.peek(b, flag, 0, ir.I32)
        with b.block(ir.INT) as done:
            b.jump_if(b.eq(overflow, 0), done, b.convert(signed, ir.INT))
            if bounds[1] > ir.I64.bounds[1]:
                unsigned = py.call(b, "PyLong_AsUnsignedLongLong", object, returns=ir.U64)
                b.jump_if(b.eq(py.call(b, "PyErr_Occurred"), 0), done, b.convert(unsigned, ir.INT))
                py.do(b, "PyErr_Clear")
            b.fail(MISMATCH)
        (whole,) = done.params
        b.fail_if(b.or_(b.lt(whole, bounds[0]), b.lt(bounds[1], whole)), MISMATCH)
        return values.integer(b.compute("assume", ir.INT, whole, attr=bounds))

    def _text(self, object: ir.Value, is_unique: ir.Value) -> Value:
        b, length = self.b, py.call(self.b, "PyUnicode_GetLength", object)
        size = b.mul(length, intrinsics.code_field(self.cx).type.size)
        place, is_new = self._claim(object, ledger.TEXT, size, Way(ALL_OWN, is_unique))
        with b.if_(is_new):
            py.new(b, "PyUnicode_AsUCS4", object, place, length, ir.constant(ir.I32, 0))
        return Value(t.STR, [place, length])

    def _immutable(self, object: ir.Value, type: t.Struct, way: Way, is_other: Join) -> Value:
        b = self.b
        row = py.new(b, "PyObject_CallOneArg", self.constant(immutables.parts_or_reason), object)
        is_other.arrive_if(
            b.ne(py.type_of(b, row), self.constant(tuple)), lambda: py.decref(b, row)
        )
        parts = self.read(row, t.Tuple(type.items[1:]), way._replace(is_only_way=NO))
        py.decref(b, row)
        fields = [values.word(ir.constant(ir.I64, 0)), *values.unpack(self.cx, parts)]
        return values.pack(fields, t.Struct, cls=type.cls, names=type.names)

    def _struct(self, object: ir.Value, type: t.Struct, way: Way) -> Value:
        b, cls = self.b, type.python_class
        if cls is partial:
            b.fail_if(
                b.ne(py.call(b, "PyDict_Size", self._attribute(object, cls, "keywords")), 0),
                MISMATCH,
            )
        for name in self.cx.read(self.cx.world.classes.absences[type.cls]).names:
            if name not in type.names:
                inherited = host.find_attribute(cls.__mro__, name)
                expected = self.constant(MISSING)
                if inherited is not MISSING and not hasattr(inherited, "__get__"):
                    expected = py.new(
                        b, "PyObject_GetAttr", self.constant(cls), self.constant(name)
                    )
                    py.decref(b, expected)
                b.fail_if(b.ne(self._attribute(object, cls, name), expected), MISMATCH)
        fields = [
            self.read(self._attribute(object, cls, name), item, way)
            for name, item in zip(type.names, type.items[1:], strict=True)
        ]
        # The status, zero, goes into the identity, so the call stays only if that is used.
        keep = ir.Extern("PyList_Append", droppable=not self.copier.resident)
        (status,) = b.emit("extern", [ir.I32], [ledger.read(b, State.objects), object], keep)
        identity = values.word(b.add(object, b.convert(status, ir.I64)))
        return values.pack([identity, *fields], t.Struct, cls=type.cls, names=type.names)

    def _attribute(self, holder: ir.Value, cls: type, name: str) -> ir.Value:
        """A borrowed reference to what the instance holds, or MISSING."""
        b, missing = self.b, self.constant(MISSING)
        inherited = host.find_attribute(cls.__mro__, name)
        if not host.is_plain_lookup(cls, name):
            return self._borrowed(partial(host.own_attribute, name), holder)
        with b.block(ir.I64) as done:
            found = py.call(b, "PyObject_GenericGetAttr", holder, self.constant(name))
            with b.when(b.eq(found, 0)):
                py.do(b, "PyErr_Clear")
                b.jump(done, missing)
            result = found
            if host.is_method_like(inherited):
                with b.block(ir.I64) as function:
                    b.jump_if(
                        b.ne(py.type_of(b, found), self.constant(types.MethodType)), function, found
                    )
                    receiver = py.call(b, "PyMethod_Self", found)
                    is_foreign = b.and_(b.ne(receiver, holder), b.ne(receiver, self.constant(cls)))
                    b.jump(
                        function,
                        b.select(is_foreign, found, py.call(b, "PyMethod_Function", found)),
                    )
                is_inherited = b.eq(
                    function.params[0], self.constant(getattr(inherited, "__func__", inherited))
                )
                result = b.select(is_inherited, missing, found)
            py.decref(b, found)
            b.jump(done, result)
        return done.params[0]

    def _array(self, object: ir.Value, type: t.Array, way: Way, is_other: Join) -> Value:
        b, dtype = self.b, py.peek(self.b, object, _DTYPE)
        self._require(py.peek(b, object, _NDIM, ir.I32), type.ndim, is_other)
        same = py.call(
            b, "PyObject_RichCompareBool", dtype, self.constant(type.dtype), _EQUAL, returns=ir.I32
        )
        self._require(same, 1, is_other)
        shape, strides = (
            [py.peek(b, py.peek(b, object, at), 8 * axis) for axis in range(type.ndim)]
            for at in (_SHAPE, _STRIDES)
        )
        flags, data = py.peek(b, object, _FLAGS, ir.I32), py.peek(b, object, _DATA)
        if type.contiguous:
            b.fail_if(b.ne(strides[-1], type.dtype.itemsize), MISMATCH)
        if type.aligned:
            b.fail_if(b.eq(b.and_(flags, _ALIGNED), 0), MISMATCH)
        descriptor, is_new = self._claim(object, ledger.ARRAY, b.sizeof(Descriptor.layout), way)
        with b.if_(is_new):
            low, size = _span(b, data, shape, strides, type.dtype.itemsize)
            read_only = b.convert(b.eq(b.and_(flags, _WRITEABLE), 0), ir.I64)
            fields = (
                Descriptor.host,
                Descriptor.low,
                Descriptor.size,
                Descriptor.place,
                Descriptor.read_only,
                Descriptor.dirty,
            )
            initial: list[ir.Operand] = [object, low, size, low, read_only, 0]
            for field, value in zip(fields, initial, strict=True):
                b.store(field, descriptor, value)
            with b.if_(self._needs_copy(way)):
                place = b.add(
                    b.alloc(ledger.BYTES, b.add(size, 8)), b.and_(low, 7)
                )  # as aligned as before
                py.call(b, "memcpy", place, low, size)
                b.store(Descriptor.place, descriptor, place)
        moved = b.sub(b.load(Descriptor.place, descriptor), b.load(Descriptor.low, descriptor))
        return Value(type, [descriptor, b.add(data, moved), *shape, *strides])

    def _needs_copy(self, way: Way) -> ir.Value:
        """An array that an item may write is copied, so that a failed call leaves it alone."""
        is_remote = self.b.ne(ledger.read(self.b, State.is_remote), 0)
        if not self.cx.read(self.cx.world.writes_arrays):
            return is_remote
        may_be_written = self.copier.resident or self.cx.world.lessons.sharing
        return YES if may_be_written else self.b.or_(is_remote, self.b.ne(way.owner, SHARED))

    def fill(self, shape: Shape, entry: ir.Value) -> None:
        """Copy the contents of the object that an entry names into its record."""
        b, cx = self.b, self.cx
        object, owner = b.load(Entry.key, entry), b.load(Entry.owner, entry)
        record = Value(t.Ref(shape), [b.load(Entry.record, entry)])
        b.store(records.host_field(cx, shape), record.leaf, object)
        b.store(records.shared_field(cx, shape), record.leaf, b.lt(owner, 0))
        for name in sorted(cx.read(shape).written):
            b.store(records.dirty_field(cx, shape, name), record.leaf, False)
        if shape.python_class in (list, tuple):
            self._fill_sequence(record, object, owner)
        elif host.is_library(shape.cls):
            self._fill_container(record, object, owner)
        else:
            for name, cell in list(shape.cells.items()):
                if not cx.read(cell).is_read or _is_unread(cell):
                    continue
                if shape.code:
                    part = self._function_part(object, shape.code, name)
                    self.copy_into(record, name, part, Way(owner, NO))
                    continue
                inherited = host.find_attribute(shape.cls.__mro__, name)
                is_own = inherited is MISSING or isinstance(inherited, types.MemberDescriptorType)
                is_followed = self.copier.is_followed(cx, self.copier.kernels, shape, name)
                way = Way(owner if is_followed else NOBODY_OWNS, YES if is_own else NO)
                self.copy_into(record, name, self._attribute(object, shape.cls, name), way)

    def _function_part(self, function: ir.Value, code: types.CodeType, name: str) -> ir.Value:
        b = self.b
        if name in code.co_freevars:
            closure = py.call(b, "PyFunction_GetClosure", function)
            contents = py.peek(
                b, py.peek(b, closure, py.TUPLE_ITEMS + 8 * code.co_freevars.index(name)), py.HEADER
            )
            return b.select(b.eq(contents, 0), self.constant(MISSING), contents)
        return self._borrowed(partial(host.function_part, name), function)

    def _borrowed(self, fetch: Callable[[Any], Any], holder: ir.Value) -> ir.Value:
        """What a Python function finds in an object, which keeps it alive."""
        found = py.new(self.b, "PyObject_CallOneArg", self.constant(fetch), holder)
        py.decref(self.b, found)
        return found

    def _start(self, container: Value, count: ir.Value, *extras: Value) -> Value:
        length = values.integer(
            self.b.compute("assume", ir.INT, self.b.convert(count, ir.INT), attr=(0, 1 << 40))
        )
        initialise = host.find_attribute(records.shape_of(container).cls.__mro__, "__init__")
        calls.call_library(self.cx, initialise, container, length, *extras)
        return length

    def _fill_sequence(self, sequence: Value, object: ir.Value, owner: ir.Value) -> None:
        b, cx = self.b, self.cx
        count = py.length(b, object)
        records.store(cx, sequence, "length", self._start(sequence, count))
        items = (py.list_items if sequence.type.python_class is list else py.tuple_items)(b, object)
        elements = records.load(cx, sequence, "elements")
        way = Way(owner, self.copier.is_only_way(cx, records.shape_of(elements)))
        self.fill_buffer(elements, items, count, lambda index: way)

    def fill_buffer(
        self, buffer: Value, items: ir.Value, count: ir.Value, way: Any, after_each: Any = None
    ) -> None:
        def copy_one(index: ir.Value) -> None:
            item = py.peek(self.b, py.slot(self.b, items, index))
            self.copy_into(records.element(self.cx, buffer, index), "item", item, way(index))
            if after_each:
                after_each()

        self.cx.count(None, count, copy_one)

    def _fill_container(self, record: Value, object: ir.Value, owner: ir.Value) -> None:
        """One that hashes or arranges its items, which the library's own code does."""
        b, cx, shape = self.b, self.cx, records.shape_of(record)
        container = CONTAINERS[shape.python_class]
        lists = py.new(b, "PyObject_CallOneArg", self.constant(containers.columns), object)
        ledger.keep_alive(b, lists)
        py.decref(b, lists)
        columns = [py.peek(b, lists, py.TUPLE_ITEMS + 8 * i) for i in range(len(shape.contents))]
        count = py.length(b, columns[0])

        def read(item: ir.Value, cell: Cell) -> Value:
            if _is_unread(cx.read(cell)):
                return values.NONE
            return self.read(item, cell.observed, Way(owner, NO, cell.int_bounds))

        extras = (
            read(self._attribute(object, shape.python_class, name), shape.cells[name])
            for name in container.extras
        )
        self._start(record, count, *extras)
        cells = [
            records.shape_of(records.load(cx, record, name)).cell("item") for name in shape.contents
        ]

        def put(index: ir.Value) -> None:
            items = (py.peek(b, py.slot(b, py.list_items(b, column), index)) for column in columns)
            row = list(map(read, items, cells))
            has_contents = any(isinstance(part, t.Ref) for part in t.parts_of(row[0].type))
            self.copier.drain_in(cx, only_if=has_contents)  # a key needs them before it is hashed
            calls.call_library(cx, host.find_attribute(shape.cls.__mro__, "put"), record, *row)

        cx.count(None, count, put)


def _is_unread(cell: Cell) -> bool:
    """Reading a cell that holds something opaque is refused, so no program reads this one."""
    return any(isinstance(part, t.Opaque) for part in t.parts_of(cell.observed))


def _span(
    b: ir.Builder, data: ir.Value, shape: list[ir.Value], strides: list[ir.Value], itemsize: int
) -> tuple[ir.Value, ir.Value]:
    low, high = data, b.add(data, itemsize)
    for extent, stride in zip(shape, strides, strict=True):
        reach = b.mul(b.sub(extent, 1), stride)
        low, high = (
            b.add(low, b.select(b.lt(reach, 0), reach, 0)),
            b.add(high, b.select(b.lt(reach, 0), 0, reach)),
        )
    is_empty = b.any_of(b.eq(extent, 0) for extent in shape)
    return low, b.select(is_empty, 0, b.sub(high, low))
