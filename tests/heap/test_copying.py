import gc
import sys
import threading
import weakref
from dataclasses import dataclass

import numpy as np
import pytest
from oracle import assert_same, check, check_raises

import kvass


@dataclass
class Vec:
    x: float
    y: float


class Body:
    def __init__(self, position, friend=None):
        self.position, self.friend, self.log = position, friend, []
        self.lock = threading.Lock  # nothing reads it


def test_identity_sharing_and_cycles_are_kept(everywhere):
    def inspect(body):
        made = Vec(1, 2)
        loop = [made, made]
        loop.append(loop)
        return (
            body,
            body.friend.friend is body,
            body.position is body.friend.position,
            body.position,
            loop,
        )

    shared = Vec(0.5, 1.0)
    bodies = [Body(shared if n < 3 else Vec(n, n)) for n in range(8)]
    for index, body in enumerate(bodies):
        body.friend = bodies[index ^ 1]
    check(inspect, bodies)


def test_changes_go_to_the_same_objects(everywhere):
    def move(body):
        body.position.x += 1
        if body.position.y > 1:
            body.friend = Body(Vec(0, 0), body)
            body.extra = "new"
        body.log.append(body.position.x)

    bodies = [Body(Vec(n, n / 2)) for n in range(8)]
    parts = [(body.position, body.log, body.position.y) for body in bodies]
    check(move, bodies)
    assert all(
        b.position is p and b.log is log and p.y is y
        for b, (p, log, y) in zip(bodies, parts, strict=True)
    )


def test_a_failed_call_changes_nothing(everywhere):
    def move(body, row):
        body.position.x = row[0] = 99
        body.log.append(1)
        return 1 / body.position.y

    check_raises(move, [Body(Vec(n, n - 5)) for n in range(8)], np.zeros((8, 2)))


def test_attributes_that_are_not_read_may_hold_anything():
    body = Body(Vec(1, 2))
    body.friend, body.log = threading.Lock(), {1, 2}

    def shift(body):
        body.friend = None
        return body.position.x

    assert kvass.map(shift, [body]) == [1]
    assert (body.friend, body.log) == (None, {1, 2})


def test_a_long_chain_needs_no_recursion(each_device):
    def extend(body):
        length = 0
        while body.friend:
            body, length = body.friend, length + 1
        for _ in range(length):
            body = Body(None, body)
        return body

    chain = None
    for _ in range(30_000):
        chain = Body(None, chain)
    (result,) = kvass.map(extend, [chain])
    length = 0
    while result:
        result, length = result.friend, length + 1
    assert length == 30_000


def test_new_types_are_noticed_at_the_next_call():
    def double(vec):
        return vec.x * 2

    for x in (1, 2.5, 2**40, -1, True, "ab", [1], np.float32(0.1), 1):
        check(double, [Vec(x, 0)])


def test_one_odd_item_among_very_many_is_noticed():
    items = [1.0] * 50_000
    items[12_345] = 3
    assert_same(kvass.map(lambda x: x * 2, items), [x * 2 for x in items])


def test_a_float32_field_stays_one():
    def scale(vec):
        vec.x *= 0.1

    vecs = [Vec(np.float32(3), 0)]
    kvass.map(scale, vecs)
    assert repr(vecs[0].x) == repr(np.float32(3) * 0.1)


def test_arenas_and_the_heap_grow(each_device):
    check(
        lambda n: sum([i * 0.5 for i in range(n)][::7]),
        [10, 3_000_000 if each_device == "scalar" else 50_000],
    )
    found = kvass.map(lambda n: list(range(n)), [200_000, 3])
    assert found == [list(range(200_000)), [0, 1, 2]]


def test_an_impossible_allocation_is_a_memory_error(each_device):
    with pytest.raises(MemoryError):
        kvass.map(lambda n: ([0.5] * n)[n // 2], [5, 10**11])


def test_nothing_leaks():
    def touch(body):
        body.log = [Vec(1, 2), "text", body.position]
        return body.position, {1: (body,)}

    position = Vec(1.5, 2.5)
    bodies = [Body(position) for _ in range(4)]
    kvass.map(touch, bodies)
    gc.collect()
    counts = [sys.getrefcount(each) for each in (position, position.x, bodies[0], Vec)]
    for _ in range(20):
        kvass.map(touch, bodies)
    gc.collect()
    assert [sys.getrefcount(each) for each in (position, position.x, bodies[0], Vec)] == counts
    watcher = weakref.ref(position)
    del position, bodies
    gc.collect()
    assert watcher() is None
