"""Lowers what a run-time library would provide: allocation, serial numbers and cancellation."""

from collections.abc import Sequence

from kvass.ir import (
    BOOL,
    I32,
    I64,
    REF,
    Builder,
    Function,
    Launch,
    Op,
    Reason,
    Rewriter,
    Value,
    Worker,
    define,
    reachable,
    walk,
)
from kvass.ir.runtime import LASTING_CHUNK

_SERVICES = frozenset({"alloc", "serial", "own", "poll"})
_CHUNK_SHIFT = LASTING_CHUNK.bit_length() - 1


def lower_services(entries: Sequence[Function], *, chunks_at_once: int | None) -> None:
    """With `chunks_at_once` None, lasting records come from the arena like the rest."""
    refill = _define_refill(chunks_at_once) if chunks_at_once else None
    for function in reachable(entries):
        if any(op.code in _SERVICES for op in walk(function.body)):
            _Lowering(refill).run(function)


def require_arena_room(b: Builder, top: Value, end: Value) -> None:
    with b.when(b.lt(end, top)):
        b.store(Launch.arena_full, b.get(Worker.launch), 1)
        b.fail(Reason.ARENA_FULL)


class _Lowering(Rewriter):
    def __init__(self, refill: Function | None) -> None:
        super().__init__()
        self.refill = refill

    def rewrite(self, op: Op) -> Sequence[Value]:
        b = self.b
        match op.code:
            case "alloc":
                size = b.and_(b.add(b.mul(self.new(op.args)[0], op.attr.size), 7), -8)
                if op.attr.lasting and self.refill:
                    with b.if_(
                        b.lt(b.get(Worker.lasting_end), b.add(b.get(Worker.lasting_top), size))
                    ):
                        b.call(self.refill, size)
                    place = b.get(Worker.lasting_top)
                    b.set(Worker.lasting_top, b.add(place, size))
                else:
                    place = b.get(Worker.arena_top)
                    require_arena_room(b, b.add(place, size), b.get(Worker.arena_end))
                    b.set(Worker.arena_top, b.add(place, size))
                return (place,)
            case "serial":
                serial = b.get(Worker.serial)
                step = b.load(Launch.serial_step, b.get(Worker.launch))
                b.set(Worker.serial, b.add(serial, step))
                return (serial,)
            case "own":
                return self.new(op.args)
            case "poll":
                place = b.add(b.get(Worker.launch), Launch.lowest_failure.offset or 0)
                (cancelled,) = b.emit("cancelled", (BOOL,), (place, b.get(Worker.item)))
                b.fail_if(cancelled, Reason.CANCELLED)
                return ()
        return super().rewrite(op)


def _define_refill(chunks_at_once: int) -> Function:
    """Gives this worker room for a lasting record of the size that it is passed."""
    function, b = define("refill", (REF,), ())
    function.cold = True
    launch = b.get(Worker.launch)
    wanted = b.add(b.shr(function.params[0], _CHUNK_SHIFT), chunks_at_once)
    available = b.convert(b.load(Launch.lasting_chunks, launch), I64)
    # Capping the request, and testing first, keeps the 32-bit counter from wrapping.
    b.fail_if(
        b.lt(available, b.convert(b.load(Launch.chunks_taken, launch), I64)), Reason.HEAP_FULL
    )
    asked = b.convert(b.select(b.lt(available, wanted), b.add(available, 1), wanted), I32)
    (taken,) = b.emit("atomic_add", (I32,), (launch, asked), Launch.chunks_taken)
    first = b.convert(taken, I64)
    b.fail_if(b.or_(b.lt(first, 0), b.lt(available, b.add(first, wanted))), Reason.HEAP_FULL)
    top = b.add(b.load(Launch.lasting, launch), b.shl(first, _CHUNK_SHIFT))
    b.set(Worker.lasting_top, top)
    b.set(Worker.lasting_end, b.add(top, b.shl(wanted, _CHUNK_SHIFT)))
    b.jump(function.exit)
    return function
