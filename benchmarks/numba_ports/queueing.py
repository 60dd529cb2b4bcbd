"""A binary heap in two arrays, and a queue whose abandoned calls are marked rather than removed."""

import math
import runpy
from pathlib import Path

import numpy as np
from numba import get_num_threads, njit, prange

ORIGINAL = runpy.run_path(str(Path(__file__).parents[2] / "examples" / Path(__file__).name))
CLOSING_TIME, MODULUS = ORIGINAL["CLOSING_TIME"], ORIGINAL["Lehmer"].MODULUS
# A tag packs the serial number above the event. Events from HANG_UP on give a place in the queue.
ARRIVAL, FINISH, HANG_UP = range(3)
SHIFT = 24
GONE = -1.0
U = np.uint64
jit = njit(error_model="numpy", forceinline=True)


@jit
def exponential(state, mean):
    state = np.int64(U(state * 48271) % U(MODULUS))
    return state, -mean * math.log(state / MODULUS)


@jit
def before(time, tag, other_time, other_tag):
    return (time < other_time) | ((time == other_time) & (tag < other_tag))


@jit
def schedule(times, tags, size, serial, time, event):
    """Slots count from 1, and are unsigned to spare the test for a negative index."""
    at, tag = U(size + 1), serial << SHIFT | event
    while at > U(1):
        parent = at >> U(1)
        if not before(time, tag, times[parent], tags[parent]):
            break
        times[at], tags[at] = times[parent], tags[parent]
        at = parent
    times[at], tags[at] = time, tag
    return size + 1, serial + 1


@jit
def drop_first(times, tags, size):
    last, at, child = U(size), U(1), U(2)
    time, tag = times[last], tags[last]
    while child < last:
        right = child + U(1)
        child += U(before(times[right], tags[right], times[child], tags[child]))
        if not before(times[child], tags[child], time, tag):
            break
        times[at], tags[at] = times[child], tags[child]
        at, child = child, child + child
    times[at], tags[at] = time, tag
    return size - 1


@njit(error_model="numpy")
def simulate(agents, state, rate, mean_handling, mean_patience, times, tags, queue):
    size = serial = head = tail = waiting = answered = abandoned = longest = 0
    idle, total_wait, total_handling = agents, 0.0, 0.0
    state, gap = exponential(state, 1 / rate)
    if gap < CLOSING_TIME:
        size, serial = schedule(times, tags, size, serial, gap, ARRIVAL)
    while size:
        now, event = times[1], tags[1] & ((1 << SHIFT) - 1)
        size = drop_first(times, tags, size)
        if event >= HANG_UP:
            place = event - HANG_UP
            if place >= head:
                queue[place] = GONE
                waiting -= 1
                abandoned += 1
            continue
        if event == FINISH:
            idle += 1
            if not waiting:
                continue
            while queue[head] == GONE:
                head += 1
            total_wait += now - queue[head]
            head += 1
            waiting -= 1
        if idle:
            state, handling = exponential(state, mean_handling)
            idle -= 1
            answered += 1
            total_handling += handling
            size, serial = schedule(times, tags, size, serial, now + handling, FINISH)
        else:
            state, patience = exponential(state, mean_patience)
            size, serial = schedule(times, tags, size, serial, now + patience, HANG_UP + tail)
            queue[tail] = now
            tail += 1
            waiting += 1
            longest = max(longest, waiting)
        if event == ARRIVAL:
            state, gap = exponential(state, 1 / rate)
            if now + gap < CLOSING_TIME:
                size, serial = schedule(times, tags, size, serial, now + gap, ARRIVAL)
    utilisation = total_handling / (agents * CLOSING_TIME)
    return answered, abandoned, longest, total_wait / max(1, answered), utilisation


@njit(parallel=True)
def kernel(ints, reals, capacity, lanes):
    n = len(ints)
    counts, means = np.empty((n, 3), np.int64), np.empty((n, 2))
    for lane in prange(lanes):
        times, tags, queue = np.empty(capacity), np.empty(capacity, np.int64), np.empty(capacity)
        for i in range(lane * n // lanes, (lane + 1) * n // lanes):
            counts[i, 0], counts[i, 1], counts[i, 2], means[i, 0], means[i, 1] = simulate(
                ints[i, 0], ints[i, 1], reals[i, 0], reals[i, 1], reals[i, 2], times, tags, queue
            )
    return counts, means


def flatten(fn, items):
    ints = np.array([(s.agents, s.seed) for s in items])
    reals = np.array([(s.calls_per_minute, s.mean_handling, s.mean_patience) for s in items])
    # Twice the calls expected on the busiest day is dozens of standard deviations to spare.
    capacity = int(2 * reals[:, 0].max() * CLOSING_TIME) + 256
    return ints, reals, capacity, get_num_threads()


def unpack(raw):
    rows = zip(raw[0].tolist(), raw[1].tolist(), strict=True)
    return [(*counts, *means) for counts, means in rows]


def prepare(n, seed=0):
    args = flatten(*ORIGINAL["make"](n, seed))
    return lambda: kernel(*args)
