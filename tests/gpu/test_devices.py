import dataclasses
import json
import operator
import random
import threading

import numpy as np
import pytest
from typer.testing import CliRunner

import kvass
from kvass import backends, ir
from kvass.backends import accelerator as accelerators
from kvass.backends.base import LaunchRecord, Record
from kvass.backends.code import Code
from kvass.cli.main import app
from kvass.ir.runtime import NO_FAILURE, fixed_field
from kvass.launch import splitting
from kvass.store import cache


def test_a_kernel_comes_back_from_its_binary_and_adds_atomically(
    accelerator, monkeypatch, tmp_path
):
    totals = ir.Layout("totals")
    narrow, wide = fixed_field(totals, "narrow", ir.I32), fixed_field(totals, "wide", ir.I64)
    item, b = ir.define("item", (ir.I64, ir.I64), ())
    arguments, index = item.params
    b.emit("atomic_add", (ir.I32,), (arguments, b.convert(index, ir.I32)), narrow)
    b.emit("atomic_add", (ir.I64,), (arguments, b.mul(index, -1 << 32)), wide)
    b.jump(item.exit)
    device = backends.resolve(None)
    monkeypatch.setenv("KVASS_CACHE", str(tmp_path))
    monkeypatch.delenv("KVASS_CACHE_SIZE")
    device.build(Code(lambda: [item], cache.shelf("atomics")))
    kernel = device.build(Code(pytest.fail, cache.shelf("atomics")))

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


def collatz(n):
    steps = 0
    while n != 1:
        if n < 1:
            raise ValueError(f"{n} never gets to one")
        n, steps = 3 * n + 1 if n % 2 else n // 2, steps + 1
    return steps


def test_records_can_be_filtered_and_printed(accelerator):
    info, (cpu,) = backends.resolve(None).info, kvass.devices(api="cpu")
    assert info.local_memory > 0 and info.max_group_size > 0 and info.version
    assert cpu.local_memory is cpu.warp_size is None
    wanted = {"kind": info.kind, "doubles": info.doubles, "extensions": info.extensions}
    assert info in kvass.devices(api=info.api, min_memory=info.memory, **wanted)
    assert info not in kvass.devices(min_memory=info.memory + 1)
    assert kvass.devices(extensions=["cl_nobody_has_this"]) == []
    kinds = [each.kind for each in kvass.devices()]
    assert kinds == sorted(kinds, reverse=True)

    printed = json.loads(CliRunner().invoke(app, ["devices", "--json", "--bandwidth"]).stdout)
    assert [each["name"] for each in printed] == [each.name for each in kvass.devices()]
    record = next(each for each in printed if each["name"] == info.name)
    assert record["max_group_shape"] == list(info.max_group_shape)
    assert min(record["bandwidth"].values()) > 0


def test_a_missing_driver_comes_with_advice(no_opencl_driver):
    result = CliRunner().invoke(app, ["devices"])
    assert result.exit_code == 0 and "pocl-opencl-icd" in result.output
    with pytest.raises(kvass.DeviceError, match=r"no device 'cuda:99'"):
        kvass.map(abs, [1], device="cuda:99")


def test_running_out_of_memory_is_a_device_error(accelerator):
    device = backends.resolve(None)
    with pytest.raises(kvass.DeviceError, match=device.info.name):
        device.send(device.buffer(1 << 46), 0, np.zeros(1))
    assert kvass.map(collatz, range(1, 4)) == [0, 1, 7]


def test_a_crowded_device_runs_fewer_threads(accelerator, monkeypatch):
    device = backends.resolve(None)
    allocate = device.buffer

    def crowded(size):
        if size > 40 << 20:
            raise kvass.DeviceError("out of memory")
        return allocate(size)

    monkeypatch.setattr(device, "buffer", crowded)
    monkeypatch.setattr(device, "first_arena_size", 1 << 20)
    assert kvass.map(lambda n: sum(list(range(n))), range(100)) == [
        n * (n - 1) // 2 for n in range(100)
    ]


def test_opencl_subdevices_share_a_map(opencl):
    whole = backends.resolve(None).info
    if (whole.max_subdevices or 0) < 2:
        with pytest.raises(kvass.DeviceError, match="no sub-devices"):
            whole.partition(1)
        return
    parts = whole.partition(whole.compute_units // 2)
    assert [part.compute_units for part in parts] == [whole.compute_units // 2] * 2
    assert kvass.map(collatz, range(1, 99), device=parts) == [collatz(n) for n in range(1, 99)]


def test_several_devices_give_the_plain_loops_answer(accelerator, monkeypatch):
    both, used, attempt = ["cpu", accelerator], set(), splitting._PieceCall.attempt
    meeting = threading.Barrier(2, timeout=60)

    def spy(self, *args):
        if self.family.device not in used:
            used.add(self.family.device)
            meeting.wait()
        return attempt(self, *args)

    monkeypatch.setattr(splitting._PieceCall, "attempt", spy)
    assert kvass.map(collatz, range(1, 999), device=both) == [collatz(n) for n in range(1, 999)]
    assert len(used) == 2
    with pytest.raises(ValueError, match=r"^0 never"):
        kvass.map(collatz, range(500, -500, -1), device=both)

    floats = np.random.default_rng(0).random(100_000)
    total = kvass.reduce(operator.add, abs, floats, initial=0.0)
    assert kvass.reduce(operator.add, abs, floats, initial=0.0, device=both) == total
    expected = floats[:-1] * 2
    kvass.map(lambda x: x * 2, floats[:-1], out=floats[1:], device=both)
    assert (floats[1:] == expected).all()


def test_items_that_change_things_or_draw_numbers_are_not_split(opencl):
    counts, both = [0] * 3, ["cpu", "opencl"]

    def count(n):
        counts[n % 3] += 1

    def draw(_):
        return random.random()

    kvass.map(count, range(100), device=both)
    assert counts == [34, 33, 33]
    random.seed(1)
    drawn = kvass.map(draw, range(100), device=both)
    random.seed(1)
    assert drawn == kvass.map(draw, range(100), device="cpu")


def test_a_job_too_large_or_too_long_is_cut_up_and_staged(accelerator, monkeypatch):
    device, launches = backends.resolve(None), []
    launch = accelerators.CompiledKernel._launch
    small = dataclasses.replace(device.info, max_heap=12 << 20, kind="gpu", compute_units=1)
    monkeypatch.setattr(device, "info", small)
    monkeypatch.setattr(device, "_spare", [])
    monkeypatch.setattr(device, "is_watched", True)
    monkeypatch.setattr(accelerators, "_WORTH_STAGING", 1 << 16)
    monkeypatch.setattr(
        accelerators.CompiledKernel, "_launch", lambda *a: (launches.append(a[3]), launch(*a))
    )
    numbers = np.arange(2_000_003)
    assert (kvass.map(lambda n: n * 3, numbers, out=np.empty_like(numbers)) == numbers * 3).all()
    assert range(1024) in launches

    data = np.random.default_rng(0).integers(0, 256, (19 << 20) + 5, np.uint8)
    buffer, back = device.buffer(data.size + 3), np.zeros_like(data)
    device.send(buffer, 3, data)
    device.fetch(buffer, 3, back)
    assert (back == data).all()


def test_futures_keep_their_order_call_back_and_time_each_phase(accelerator):
    @kvass.kernel
    def add(values, amount):
        values[kvass.thread.index()] += amount

    values, finished = np.zeros(8), []
    with kvass.resident(values):
        first = add.submit(values, 1.0, grid=8)
        first.add_done_callback(finished.append)
        doubled = kvass.submit(lambda x: 2 * x, values)
        failed = add.submit(values[:0], 1.0, grid=8)
        add(values, 10.0, grid=8)
    assert finished == [first] and doubled.result() == [2] * 8 and (values == 11).all()
    assert isinstance(failed.exception(), IndexError)
    assert min(vars(doubled.times).values()) > 0 and first.times.compile > 0 < first.times.run


def test_a_loop_may_test_its_counter_against_its_start(accelerator):
    def walk(low, high):
        up, down, seen = low, high - 1, 0
        while low <= up < high:
            up, seen = up + 1, (3 * seen + up) % 1009
        while low <= down < high:
            down, seen = down - 1, (5 * seen + down) % 1009
        return seen

    bounds = [-3, 0, 2**40], [4, 9, 2**40 + 5]
    assert kvass.map(walk, *bounds) == list(map(walk, *bounds))
