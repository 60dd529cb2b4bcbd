"""Fails an item that touches a place in the heap which another item writes, before it does so.

Each place has a stamp, which only ever falls: from free, to read by one item, to read by several,
to written. An atomic minimum therefore both makes a claim and tells of any rival's.
"""

from collections.abc import Sequence, Set

from kvass.ir import (
    BOOL,
    I32,
    I64,
    REF,
    U64,
    Builder,
    Field,
    Function,
    Launch,
    Op,
    Reason,
    Rewriter,
    Value,
    Worker,
    clone,
    constant,
    define,
    reachable,
    reachable_ops,
)
from kvass.ir.runtime import Stamp

STAMP = Stamp.field


def stored_fields(entry: Function) -> set[Field]:
    return {op.attr for op in reachable_ops([entry]) if op.code == "store"}


def watch(entry: Function, fields: Set[Field], *, grain: int, is_contested: bool) -> Function:
    """A copy of `entry` that stamps its uses of `fields`, with a stamp for each `grain` bytes.

    Unless the fields are written by items that run at the same time, it needs no atomics.
    """
    (entry,) = clone(entry)
    claim = _define_claim() if is_contested else None
    for function in reachable([entry]):
        _Watcher(fields, grain, claim).run(function)
    return entry


class _Watcher(Rewriter):
    def __init__(self, fields: Set[Field], grain: int, claim: Function | None) -> None:
        super().__init__()
        self.fields, self.shift, self.claim = fields, grain.bit_length() - 1, claim

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.code in ("load", "store") and op.attr in self.fields:
            place = self.b.add(self.new(op.args)[0], op.attr.offset)
            self.stamp(place, writes=op.code == "store")
        return super().rewrite(op)

    def stamp(self, place: Value, *, writes: bool) -> None:
        b, launch = self.b, self.b.get(Worker.launch)
        offset = b.sub(place, b.load(Launch.watched, launch))
        size = b.load(Launch.watched_size, launch)
        with b.block() as done:
            # What lies outside is new, and so the item's own, or else is never written.
            b.jump_if(b.le(b.convert(size, U64), b.convert(offset, U64)), done)
            slot = b.element(STAMP.layout, b.load(Launch.stamps, launch), b.shr(offset, self.shift))
            read = b.sub(
                constant(I32, -1), b.add(b.get(Worker.item), b.load(Launch.first_item, launch))
            )
            written, found = b.add(read, Stamp.SEVERAL_READERS), b.load(STAMP, slot)
            mine = written if writes else read
            b.jump_if(b.or_(b.eq(found, written), b.eq(found, mine)), done)
            if not writes:
                b.jump_if(b.eq(found, Stamp.SEVERAL_READERS), done)
            if self.claim:
                b.call(self.claim, slot, read, constant(BOOL, writes))
            else:
                is_new = b.eq(found, 0)
                clashes = (
                    b.not_(b.or_(is_new, b.eq(found, read))) if writes else _is_write(b, found)
                )
                _fail_if(b, clashes, slot, mine)
                b.store(
                    STAMP, slot, mine if writes else b.select(is_new, mine, Stamp.SEVERAL_READERS)
                )
            b.jump(done)


def _is_write(b: Builder, stamp: Value) -> Value:
    return b.lt(stamp, Stamp.SEVERAL_READERS)


def _fail_if(b: Builder, clashes: Value, slot: Value, claimed: Value) -> None:
    with b.when(clashes, rare=True):
        b.store(Launch.clash, b.get(Worker.launch), slot)
        b.store(Launch.clashing_stamp, b.get(Worker.launch), b.convert(claimed, I64))
        b.fail(Reason.RACE)


def _define_claim() -> Function:
    """`claim(slot, stamp of a read, writes)`, for a place that this item has not written."""
    function, b = define("claim", (REF, I32, BOOL), ())
    function.cold = True
    slot, read, writes = function.params
    mine = b.select(writes, b.add(read, Stamp.SEVERAL_READERS), read)
    (found,) = b.emit("atomic_min", (I32,), (slot, mine), STAMP)
    b.jump_if(b.or_(b.eq(found, 0), b.eq(found, read)), function.exit)
    _fail_if(b, b.or_(writes, _is_write(b, found)), slot, mine)
    (found,) = b.emit("atomic_min", (I32,), (slot, constant(I32, Stamp.SEVERAL_READERS)), STAMP)
    _fail_if(b, _is_write(b, found), slot, mine)
    b.jump(function.exit)
    return function
