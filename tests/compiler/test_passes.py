"""What the passes are meant to remove. Results are checked elsewhere."""

import re

import numpy as np
import pytest

import kvass
from kvass import ir, passes
from kvass.ir.verifier import InvalidIR


def operations(fn, *iterables, **options):
    text = kvass.explain(fn, *iterables, **options).ir
    return re.findall(r"^ *(?:%.* = )?(\w+)", text, re.MULTILINE)


class Vec:
    def __init__(self, x, y):
        self.x, self.y = x, y

    def __add__(self, other):
        return Vec(self.x + other.x, self.y + other.y)


class Counter:
    def __init__(self):
        self.total = 0.0

    def add(self, amount):
        self.total += amount


def test_objects_that_do_not_escape_are_not_allocated():
    def walk(x):
        position, counter = Vec(0.0, 0.0), Counter()
        for _ in range(10):
            position += Vec(x, 1.0)
            counter.add(position.x)
        return counter.total

    assert {"alloc", "serial", "call"}.isdisjoint(operations(walk, [1.0]))


def test_a_tag_that_nothing_observes_costs_nothing():
    assert {"when", "select"}.isdisjoint(operations(lambda x: x * 0.5, [1, 2.5]))


def test_the_items_own_fields_stay_in_registers():
    def integrate(counter):
        for _ in range(10):
            counter.add(1.5)

    found = operations(integrate, [Counter()])
    assert "load" not in found[found.index("loop") :]


def test_ranges_remove_overflow_checks():
    def mix(n):
        return (n * 1664525 + 1013904223) % 1000 * n

    assert kvass.explain(mix, range(100)).checks == []
    assert "overflow" in kvass.explain(mix, [2**60]).checks[0]


def test_lanes_load_neighbouring_elements_together(monkeypatch):
    monkeypatch.setenv("KVASS_LANES", "8")
    code = kvass.explain(lambda x: x + 1, np.ones(8), out=np.empty(8)).code
    assert "load <8 x double>" in code
    assert "gather" not in code


def test_a_small_branch_becomes_a_select():
    function, b = ir.define("larger", [ir.F64, ir.F64], [ir.F64])
    x, y = function.params
    with b.block(ir.F64) as done:
        b.jump_if(b.lt(x, y), done, y)
        b.mul(x, x)
        b.jump(done, x)
    b.jump(function.exit, *done.params)
    passes.optimise([function], wide=False)
    assert ir.show(function).splitlines() == [
        "function larger(%0: f64, %1: f64) -> (f64)",
        "  %2: bool = lt %0, %1",
        "  %3: f64 = select %2, %1, %0",
        "  jump exit %3",
    ]


def test_the_verifier_rejects_a_value_that_is_out_of_sight():
    function, b = ir.define("leak", [ir.BOOL, ir.F64], [ir.F64])
    with b.when(function.params[0]):
        inner = b.add(function.params[1], 1)
        b.jump(function.exit, inner)
    b.jump(function.exit, inner)
    with pytest.raises(InvalidIR, match="operands are visible"):
        ir.verify(function)
