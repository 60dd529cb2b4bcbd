import json

import numpy as np

from kvass import backends, ir, passes
from kvass.backends.base import LaunchRecord, Record
from kvass.ir.runtime import NO_FAILURE, fixed_field


def test_a_kernel_comes_back_from_its_binary_and_adds_atomically(accelerator, monkeypatch):
    totals = ir.Layout("totals")
    narrow, wide = fixed_field(totals, "narrow", ir.I32), fixed_field(totals, "wide", ir.I64)
    item, b = ir.define("item", (ir.I64, ir.I64), ())
    arguments, index = item.params
    b.emit("atomic_add", (ir.I32,), (arguments, b.convert(index, ir.I32)), narrow)
    b.emit("atomic_add", (ir.I64,), (arguments, b.mul(index, -1 << 32)), wide)
    b.jump(item.exit)
    device = backends.resolve(None)
    built = device.build(item)
    binary, facts = built.export()
    monkeypatch.delattr(passes, "lower_kernel")
    kernel = device.restore(binary, json.loads(json.dumps(facts)), built.sites)

    memory = device.acquire(1 << 20, device.first_arena_size)
    memory.host[:] = 0
    launch, record = LaunchRecord(memory.start + 64), Record(memory.start)
    launch[ir.Launch.arguments], launch[ir.Launch.lowest_failure] = record.place, NO_FAILURE
    memory.upload(memory.start, launch.place)
    kernel.run(memory, launch, 1000)
    memory.download(memory.start, launch.place)
    total = np.arange(1000).sum()
    assert (record[narrow], record[wide]) == (total, -total << 32)
    assert device.info.driver_version in device.fingerprint
