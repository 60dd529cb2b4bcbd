import math
import traceback
from dataclasses import dataclass

import numpy as np
import pytest

import kvass
from kvass import backends, thread
from kvass.grid import program

RNG = np.random.default_rng(0)
WEIGHTS = np.array([1.0, 2.0, 4.0])


def lines_of(error):
    return [frame.line for frame in traceback.extract_tb(error.__traceback__)]


@dataclass
class Brush:
    canvas: np.ndarray
    gain: float

    def paint(self, x, y, z, mode):
        shade = math.sqrt(self.gain) * WEIGHTS[z % 3] if mode == "shaded" else 0.0
        self.canvas[z, y, x] = shade + 100 * x + 10 * y


def test_threads_cover_the_grid_and_take_objects_views_and_globals(accelerator, monkeypatch):
    @kvass.kernel
    def paint(brush, places, mode):
        x, y, z = thread.index()
        brush.paint(x, y, z, mode)
        places[z, y, x] = thread.group_index()[2] * 10 + thread.local_index()[0]

    monkeypatch.setattr(backends.resolve(None), "slices", lambda n, *_: [range(1), range(1, n)])
    whole, places = np.full((5, 4, 14), -1.0), np.zeros((5, 4, 7), np.int16)
    paint(Brush(whole[:, ::-1, ::2], 9.0), places, "shaded", grid=(7, 4, 5), group=(4, 2, 2))
    z, y, x = np.indices(places.shape)
    assert (whole[:, ::-1, ::2] == 3 * WEIGHTS[z % 3] + 100 * x + 10 * y).all()
    assert (whole[:, :, 1::2] == -1).all()
    assert (places == z // 2 * 10 + x % 4).all()

    monkeypatch.setitem(globals(), "WEIGHTS", np.zeros(3))
    paint(Brush(whole[:, ::-1, ::2], 9.0), places, "shaded", grid=(7, 4, 5), group=(4, 2, 2))
    assert (whole[:, ::-1, ::2] == 100 * x + 10 * y).all()


def scan_group(value):
    me, size = thread.local_index(), thread.group_size()
    this, that = thread.local_array(size, np.int64), thread.local_array(size, np.int64)
    this[me], step = value, 1
    while step < size:
        thread.barrier()
        that[me] = this[me] + this[me - step] if me >= step else this[me]
        this, that, step = that, this, 2 * step
    return this[me]


@kvass.kernel
def scan(values, order, sums):
    i = thread.index()
    sums[i] = scan_group(values[order[i]])


def test_a_group_shares_arrays_and_stops_together_when_one_thread_fails(accelerator):
    values, order = RNG.integers(-99, 99, 256), RNG.permutation(256)
    sums = np.zeros(256, np.int64)
    scan(values, order, sums, grid=256, group=32)
    expected = values[order].reshape(-1, 32).cumsum(axis=1).ravel()
    assert (sums == expected).all()

    broken = np.where(np.arange(256) == 77, 300, order[::-1])
    with pytest.raises(IndexError, match=r"index 300 is out of bounds .* size 256") as caught:
        scan(values, broken, sums, grid=256, group=32)
    assert lines_of(caught.value)[-1] == "sums[i] = scan_group(values[order[i]])"
    assert caught.value.__notes__ == ["in thread 77"]
    assert (sums == expected).all()

    scan(values, order[::-1].copy(), sums, grid=256, group=32)
    assert (sums[:32] == values[order[::-1]][:32].cumsum()).all()
    with pytest.raises(ValueError, match="whole groups"):
        scan(values, order, sums, grid=250, group=32)


def test_a_thread_may_fail_while_its_group_is_apart(accelerator):
    def rotate(shared, divisors, rounds):
        me = thread.local_index()
        if rounds > 0:
            thread.barrier()
            if me % 2:
                return 1
        return 12 // int(divisors[me])

    @kvass.kernel
    def mix(divisors, out, rounds):
        shared, me = thread.local_array(8, np.int64), thread.local_index()
        for _ in range(rounds):
            shared[me] = rotate(shared, divisors, rounds)
            thread.barrier()
            out[me] += shared[7 - me]

    out = np.zeros(8, np.int64)
    mix(np.array([1, 0, 2, 0, 3, 0, 4, 0]), out, 2, grid=8, group=8)
    assert out.tolist() == [2, 6, 2, 8, 2, 12, 2, 24]
    with pytest.raises(ZeroDivisionError) as caught:
        mix(np.array([1, 0, 2, 0, 0, 0, 4, 0]), out, 2, grid=8, group=8)
    assert lines_of(caught.value)[-1] == "return 12 // int(divisors[me])"


def test_a_loop_may_wait_in_only_some_rounds(accelerator):
    @kvass.kernel
    def pass_round(rounds, values):
        me, shared = thread.local_index(), thread.local_array(4, np.int64)
        for passes in rounds:
            for _ in range(passes):
                shared[me] = values[me]
                thread.barrier()
                values[me] = shared[me - 1]
                thread.barrier()

    values = np.arange(4)
    pass_round(np.array([0, 2, 0, 0, 1]), values, grid=4, group=4)
    assert values.tolist() == [1, 2, 3, 0]


def test_atomics_of_every_type(accelerator):
    def update(cells, tickets, value):
        tickets[thread.index()] = thread.atomic_add(cells, 0, 1)
        thread.atomic_min(cells, 1, value)
        thread.atomic_max(cells, 2, value)
        thread.atomic_exchange(cells, 3, 7)
        if thread.atomic_compare_exchange(cells, 4, 50, 0) == 50:
            cells[5] = 1

    def combine(cells, value):
        thread.atomic_and(cells, 6, value | 32)
        thread.atomic_or(cells, 7, value)
        thread.atomic_xor(cells, -1, value)

    @kvass.kernel
    def race(values, tickets, integers, floats):
        value = values[thread.index()]
        for row, cells in enumerate(integers + floats):
            update(cells, tickets[row], value)
        for cells in integers:
            combine(cells, value)

    values, tickets = RNG.integers(1, 99, 600), np.zeros((6, 600))
    arrays = [np.full(9, 50, code) for code in "iIqQfd"]
    race(values, tickets, tuple(arrays[:4]), tuple(arrays[4:]), grid=600)
    bits = [32, 50 | np.bitwise_or.reduce(values), 50 ^ np.bitwise_xor.reduce(values)]
    for cells in arrays:
        assert cells[:6].tolist() == [650, values.min(), values.max(), 7, 0, 1]
        assert cells[6:].tolist() == ([50] * 3 if cells.dtype.kind == "f" else bits)
    assert (np.sort(tickets) == np.arange(50, 650)).all()


def test_locks_keep_updates_whole_and_a_failure_frees_the_waiters(accelerator):
    @kvass.kernel
    def deposit(accounts, locks, owners, bad):
        i = thread.index()
        with thread.lock(locks, owners[i]):
            if i == bad:
                raise ValueError(f"thread {i} has {i / 8:.2f}")
            account = accounts[owners[i]]
            account[0], account[1] = account[0] + 1, account[1] + i

    owners, accounts = RNG.integers(0, 3, 2000), np.zeros((3, 2), np.int64)
    locks = np.zeros(3, np.int32)
    deposit(accounts, locks, owners, -1, grid=2000)
    assert (accounts[:, 0] == np.bincount(owners)).all()
    assert (accounts[:, 1] == np.bincount(owners, np.arange(2000))).all()
    with pytest.raises(ValueError, match=r"thread 900 has 112\.50"):
        deposit(accounts, locks, owners, 900, grid=2000)
    assert not locks.any()


def test_resident_arrays_stay_and_steady_sizes_are_compiled_in(accelerator, monkeypatch):
    @kvass.kernel
    def step(state, rate, count):
        i, powers = thread.index(), thread.private_array(2, np.float32)
        powers[0], powers[1] = state[i], rate[0]
        state[i] = thread.fma(powers[0], powers[1], count)

    monkeypatch.setattr(program, "_WORTH_SHARPENING", 0)
    state, rate = np.ones(100, np.float32), np.ones(1, np.float32)
    with kvass.resident(state, rate) as block:
        general = step.source(state, rate, 0, grid=100)
        for count in range(6):
            step(state, rate, count, grid=100)
        assert "p1 +" in general
        assert "p1 +" not in step.source(state, rate, 9, grid=100)  # no check is left to report
        rate[0] = 2
        step(state[50:], rate, 1, grid=50)
        assert (state == 1).all()
        with pytest.raises(IndexError):
            step(state[:0], rate, 0, grid=100)
        block.sync()
        assert state.tolist() == [16] * 50 + [33] * 50
        step(state, rate, 0, grid=100)
        step(state, rate, 2**40, grid=1)
        step(state, rate, 0, grid=1)
        step(state, rate, -(2**42), grid=1)  # like the last, but its int needs another kind
        assert kvass.map(float, state)[::99] == [0, 66]

    with pytest.raises(kvass.Error, match="changed on the host"), kvass.resident(state, rate):
        step(state, rate, 0, grid=100)
        state[0] = -1
    assert state[-1] == 66


def test_a_method_is_launched_again_for_wider_integers(accelerator):
    class Job:
        out = np.zeros(2, np.uint64)

        @kvass.kernel
        def double(self, number):
            self.out[0] += 1
            self.out[1] = number * 2

    Job().double(number=2**62 + 5, grid=1)
    assert Job.out.tolist() == [1, 2**63 + 10]
    assert Job().double.submit(4, grid=1).result() is None and Job.out.tolist() == [2, 8]


def in_a_branch(a):
    if thread.local_index() < 3:
        thread.barrier()  # here


def after_a_return(a):
    if thread.index() >= len(a):
        return
    thread.barrier()  # here


def in_an_uneven_loop(a):
    for _ in range(a[thread.index()]):
        thread.barrier()  # here


def before_a_break(a):
    while True:
        thread.barrier()  # here
        if thread.atomic_add(a, 0, 1) > 9:
            break


def too_much_local_memory(a):
    thread.local_array(8, np.int32)[0] = 1
    thread.local_array((4096, 4096), np.float64)[0, 0] = 1  # here


def of_unknown_size(a):
    thread.local_array(len(a), np.int32)  # here


def with_a_list(a):
    a[0] = sorted(a)[0]  # here


def printing(a):
    print(a[0])  # here


def recursive(a):
    if a[0]:
        recursive(a[1:])  # here


def leaving_a_lock(a):
    with thread.lock(a):
        return  # here


def from_two_spaces(a):
    (a if a[0] else thread.local_array(4, np.int32))[1] = 2  # here


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (in_a_branch, "only some threads"),
        (after_a_return, "only some threads"),
        (in_an_uneven_loop, "only some threads"),
        (before_a_break, "only some threads"),
        (too_much_local_memory, "134,217,760 bytes of local memory"),
        (of_unknown_size, "known while compiling"),
        (with_a_list, "memory that a kernel's thread does not have"),
        (printing, "or it prints"),
        (recursive, "cannot recurse"),
        (leaving_a_lock, "leaves a lock's block early"),
        (from_two_spaces, "in global or in local memory"),
    ],
)
def test_a_refusal_names_its_line(function, words, accelerator):
    with pytest.raises(kvass.CompileError, match=words) as caught:
        kvass.kernel(function)(np.zeros(64, np.int32), grid=64, group=32)
    assert str(caught.value).splitlines()[-2].endswith("# here")


def test_bad_launches(accelerator):
    values = np.zeros(4, np.int64)
    for error, words, args, sizes in [
        (TypeError, "missing", (values,), {"grid": 4}),
        (kvass.CompileError, "cannot take a list", ([1], values, values), {"grid": 4}),
        (ValueError, "one to three sizes", (), {"grid": (1, 1, 1, 1)}),
        (ValueError, "each axis", (), {"grid": (4, 4), "group": 4}),
        (kvass.DeviceError, "too large", (), {"grid": 1 << 20, "group": 1 << 20}),
        (kvass.DeviceError, "runs on OpenCL or CUDA", (), {"grid": 4, "device": "cpu"}),
    ]:
        with pytest.raises(error, match=words):
            scan(*args, **sizes)
    with pytest.raises(ValueError, match="read-only") as caught:
        scan(values, values, np.broadcast_to(np.int64(0), 4), grid=4, group=4)
    assert lines_of(caught.value)[-1].startswith("sums[i] =")
    with pytest.raises(kvass.CompileError, match="only works inside"):
        kvass.map(lambda i: thread.index(), range(3), device="cpu")
