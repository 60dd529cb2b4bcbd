"""The copier's list of the objects that it has met, and the table that finds one by its address.

The list is also the queue of work, so a chain of a million links needs no recursion.
"""

from kvass import ir
from kvass.heap import cpython as py
from kvass.ir import BOOL, I64, REF, U64, Builder, Function, Value, define
from kvass.ir.runtime import fixed_field
from kvass.live.protocol import MISMATCH, STALE

SHARED = -1
"""As an owner: more than one item reaches the object. Otherwise the owner is the item's index."""
NOBODY = -2
"""As an owner: no kernel that cares about owners reaches the object this way."""

TEXT, ARRAY, MADE_VALUE, FIRST_SHAPE = range(4)
"""Kinds of entry. A new object that is waiting for its contents has its shape's kind, negated."""

STATE_OFFSET = 1024
"""The copier's state follows its launch record, at this distance."""

BYTES = ir.Layout("bytes", size=1)
_MIXER = 0x9E3779B97F4A7C15


class State:
    """What the copier keeps between calls. The host sets it up."""

    layout = ir.Layout("copier")
    constants = fixed_field(layout, "constants", I64)
    objects = fixed_field(layout, "objects", I64)
    """A list that keeps every object alive."""
    log = fixed_field(layout, "log", I64)
    table = fixed_field(layout, "table", I64)
    """Two bytearrays. The next fields say where their contents are."""
    entries = fixed_field(layout, "entries", REF)
    slots = fixed_field(layout, "slots", REF)
    length = fixed_field(layout, "length", I64)
    capacity = fixed_field(layout, "capacity", I64)
    mask = fixed_field(layout, "mask", I64)
    indexed = fixed_field(layout, "indexed", I64)
    cursor = fixed_field(layout, "cursor", I64)
    """The entries before this one have been dealt with."""
    settled = fixed_field(layout, "settled", I64)
    """The records of the entries before this one are on the device, and may have changed there."""
    top = fixed_field(layout, "top", REF)
    end = fixed_field(layout, "end", REF)
    is_remote = fixed_field(layout, "is_remote", I64)
    """Whether the device cannot see the host's memory, so that every array has to be copied."""
    result = fixed_field(layout, "result", I64)
    result_size = fixed_field(layout, "result_size", I64)
    repeats = fixed_field(layout, "repeats", I64)
    """Not zero once an object has been met a second time."""
    scratch = fixed_field(layout, "scratch", I64, volatile=True)
    """It has room for a few words."""
    layout.size = (layout.size or 0) + 24

    current = ir.Variable("copier", REF, per_worker=True)


class Entry:
    layout = ir.Layout("entry")
    key = fixed_field(layout, "key", I64)
    """The object's address, or the serial number of an immutable value that the device made."""
    record = fixed_field(layout, "record", REF)
    """For such a value, this is its object instead."""
    owner = fixed_field(layout, "owner", I64)
    kind = ir.Field(layout, "kind", ir.I32, offset=24, external=True)
    is_indexed = ir.Field(layout, "is_indexed", BOOL, offset=28, external=True)
    layout.size = 32


def read(b: Builder, field: ir.Field) -> Value:
    return b.load(field, b.get(State.current))


def write(b: Builder, field: ir.Field, value: ir.Operand) -> None:
    b.store(field, b.get(State.current), value)


def entry_at(b: Builder, index: Value) -> Value:
    """Adding an entry may move them all."""
    return b.element(Entry.layout, read(b, State.entries), index)


def keep_alive(b: Builder, object: Value) -> None:
    py.checked(b, "PyList_Append", read(b, State.objects), object)


def _resized(b: Builder, bytearray: ir.Field, size: Value) -> Value:
    py.checked(b, "PyByteArray_Resize", read(b, bytearray), size)
    return py.call(b, "PyByteArray_AsString", read(b, bytearray))


class Ledger:
    """Its IR functions. A slot of the table holds an entry's index plus one, or zero."""

    def __init__(self) -> None:
        self.find = self._define_find()
        self._reindex = self._define_reindex()
        self.add = self._define_add()
        self.claim = self._define_claim()

    def _define_find(self) -> Function:
        """`find(key)` gives the key's slot, or the empty one where it belongs, and its index."""
        function, b = define("find", [I64], [REF, I64])
        (key,), mask = function.params, read(b, State.mask)
        # Objects that lie together get slots that lie together, which spares the cache.
        page = b.convert(b.shr(b.mul(b.convert(b.shr(key, 12), U64), _MIXER), 32), I64)
        is_serial = b.ne(b.and_(key, 1), 0)
        scattered = b.convert(b.shr(b.mul(b.convert(key, U64), _MIXER), 32), I64)
        with b.loop(b.select(is_serial, scattered, b.add(page, b.shr(key, 4)))) as again:
            slot = py.slot(b, read(b, State.slots), b.and_(again.params[0], mask))
            index = b.sub(py.peek(b, slot), 1)
            b.jump_if(b.lt(index, 0), function.exit, slot, index)
            b.jump_if(b.eq(b.load(Entry.key, entry_at(b, index)), key), function.exit, slot, index)
            b.repeat(again, b.add(again.params[0], 1))
        return function

    def _index(self, b: Builder, index: Value, value: ir.Operand) -> None:
        slot, _ = b.call(self.find, b.load(Entry.key, entry_at(b, index)))
        py.poke(b, slot, value)

    def _define_reindex(self) -> Function:
        function, b = define("reindex", [], [])
        function.cold = True
        count = b.mul(b.add(read(b, State.mask), 1), 4)
        slots = _resized(b, State.table, b.mul(count, 8))
        py.call(b, "memset", slots, ir.constant(ir.I32, 0), b.mul(count, 8))
        write(b, State.slots, slots)
        write(b, State.mask, b.sub(count, 1))
        with (
            b.count(read(b, State.length)) as index,
            b.if_(b.load(Entry.is_indexed, entry_at(b, index))),
        ):
            self._index(b, index, b.add(index, 1))
        b.jump(function.exit)
        return function

    def _define_add(self) -> Function:
        """`add(key, record, kind, owner, slot)`. With a slot of zero, the table is left alone."""
        function, b = define("add", [I64, REF, ir.I32, I64, REF], [])
        function.cold = True
        key, record, kind, owner, slot = function.params
        index = read(b, State.length)
        with b.if_(b.eq(index, read(b, State.capacity))):
            capacity = b.add(b.mul(index, 2), 64)
            write(b, State.entries, _resized(b, State.log, b.mul(capacity, b.sizeof(Entry.layout))))
            write(b, State.capacity, capacity)
        entry = entry_at(b, index)
        fields = (Entry.key, Entry.record, Entry.kind, Entry.owner, Entry.is_indexed)
        for field, value in zip(fields, (key, record, kind, owner, b.ne(slot, 0)), strict=True):
            b.store(field, entry, value)
        write(b, State.length, b.add(index, 1))
        b.jump_if(b.eq(slot, 0), function.exit)
        py.poke(b, slot, b.add(index, 1))
        write(b, State.indexed, indexed := b.add(read(b, State.indexed), 1))
        with b.if_(b.lt(read(b, State.mask), b.mul(indexed, 3))):
            b.call(self._reindex)
        b.jump(function.exit)
        return function

    def _define_claim(self) -> Function:
        """`claim(object, kind, size, owner, is_unique)` gives the record, and whether it is new.

        A unique object can be reached in no other way, so it skips the table. One that turns out to
        be shared is queued again, which marks all that it reaches as shared too.
        """
        function, b = define("claim", [I64, ir.I32, I64, I64, BOOL], [REF, BOOL])
        object, kind, size, owner, is_unique = function.params
        with b.block(REF) as unseen:
            b.jump_if(is_unique, unseen, ir.constant(REF, 0))
            slot, index = b.call(self.find, object)
            b.jump_if(b.lt(index, 0), unseen, slot)
            entry = entry_at(b, index)
            write(b, State.repeats, 1)
            b.fail_if(b.ne(b.load(Entry.kind, entry), kind), MISMATCH)
            record, earlier = b.load(Entry.record, entry), b.load(Entry.owner, entry)
            with b.if_(
                b.all_of([b.ne(earlier, owner), b.ne(earlier, SHARED), b.ne(owner, NOBODY)])
            ):
                b.fail_if(b.lt(index, read(b, State.settled)), STALE)
                now = b.select(b.eq(earlier, NOBODY), owner, SHARED)
                b.store(Entry.owner, entry, now)
                b.call(self.add, object, record, kind, now, ir.constant(REF, 0))
            b.jump(function.exit, record, ir.constant(BOOL, False))
        record = b.alloc(BYTES, size)
        keep_alive(b, object)
        b.call(self.add, object, record, kind, owner, unseen.params[0])
        b.jump(function.exit, record, ir.constant(BOOL, True))
        return function

    def forget(self, b: Builder, kept: Value) -> None:
        """Drop the later entries, last first, which leaves the table as it once was."""
        length = read(b, State.length)
        with b.count(length, kept) as step:
            index = b.sub(b.add(length, kept), b.add(step, 1))
            with b.if_(b.load(Entry.is_indexed, entry_at(b, index))):
                self._index(b, index, 0)
                write(b, State.indexed, b.sub(read(b, State.indexed), 1))
        write(b, State.length, kept)
        write(b, State.cursor, kept)
