"""Wraps the function for one item in the loop that a worker runs."""

from kvass.ir import I32, I64, REF, Function, Launch, Worker, define, reachable, walk
from kvass.ir.runtime import SERIAL_UNIT


def drive(item: Function) -> Function:
    """`run(launch, worker, first, stop, step)`, from `item(arguments, index)`."""
    codes = {op.code for function in reachable([item]) for op in walk(function.body)}
    run, b = define("run", (REF, I64, I64, I64, I64), ())
    launch, worker, first, stop, step = run.params
    arguments, size = b.load(Launch.arguments, launch), b.load(Launch.arena_size, launch)
    arena = b.add(b.load(Launch.arenas, launch), b.mul(worker, size))
    first_serial = b.load(Launch.first_serial, launch)
    b.set(Worker.launch, launch)
    b.set(Worker.arena_end, b.add(arena, size))
    b.set(Worker.lasting_top, 0)
    b.set(Worker.lasting_end, 0)
    # No two runs start at the same item, and the step is twice the number of items.
    b.set(Worker.serial, b.add(first_serial, b.add(b.mul(first, 2), 1)))
    with b.block() as done, b.loop(first) as again:
        (index,) = again.params
        b.jump_if(b.le(stop, index), done)
        b.set(Worker.item, b.convert(index, I32))
        b.set(Worker.arena_top, arena)
        b.call(item, arguments, index)
        if "alloc" in codes:
            b.emit("fence", (), ())
        b.repeat(again, b.add(index, step))
    if "serial" in codes:
        units = b.shr(b.sub(b.get(Worker.serial), first_serial), SERIAL_UNIT.bit_length() - 1)
        b.emit("atomic_min", (I32,), (launch, b.not_(b.convert(units, I32))), Launch.serials_used)
    b.jump(run.exit)
    return run
