"""The life of a call: its arguments, its source, what it assumes, and its threads."""

import gc
import importlib
import itertools
import linecache
import multiprocessing
import os
import runpy
import signal
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from oracle import check

import kvass
from kvass.backends.cpu.jit import load_module

SCALE = 2
TABLE = [1, 2, 3]


def helper(n, offset=1):
    return n + offset


class Config:
    gain = 10

    def apply(self, n):
        return n * self.gain


def scaled(n):
    return helper(n) * SCALE + TABLE[-1] + Config().apply(n)


def test_any_iterables_are_read_as_map_reads_them():
    def combine(a, b, c, d):
        return a + b + c + d

    assert kvass.map(combine, (1, 2, 3), itertools.count(), iter([5, 6]), np.ones(9, int)) == [
        7,
        10,
    ]
    assert kvass.map(len, {"ab": 1, "c": 2}) == [2, 1]
    assert kvass.map(abs, range(2**63 + 5, 2**63, -3)) == [2**63 + 5, 2**63 + 2]
    assert kvass.map(abs, []) == kvass.map(combine, iter([]), iter([1])) == []


def test_bad_arguments():
    with pytest.raises(TypeError, match="must be a function"):
        kvass.map([1], abs)
    with pytest.raises(TypeError, match="at least one iterable"):
        kvass.map(abs)
    with pytest.raises(TypeError, match="not iterable"):
        kvass.map(abs, 5)
    with pytest.raises(kvass.Error, match="fewer than"):
        kvass.map(abs, range(2**40))


@pytest.mark.parametrize("name", ["tpu", "opencl:x", "opencl:99"])
def test_a_missing_device_is_named(name):
    with pytest.raises(kvass.DeviceError, match=name):
        kvass.map(abs, [1], device=name)


def test_devices_can_be_passed_as_they_are_listed():
    assert "cpu" in [device.name for device in kvass.devices()]
    assert all(kvass.map(abs, [-1], device=device) == [1] for device in kvass.devices())


def test_nothing_that_is_baked_in_goes_stale(monkeypatch):
    module = sys.modules[__name__]
    changes = [
        (module, "SCALE", 3),
        (module, "SCALE", 0.5),
        (module, "TABLE", [7.5]),
        (helper, "__defaults__", (5,)),
        (helper, "__code__", (lambda n, offset=1: n - offset).__code__),
        (module, "helper", lambda n: -n),
        (Config, "gain", 11),
        (Config, "apply", lambda self, n: 0),
    ]
    assert kvass.map(scaled, range(3)) == list(map(scaled, range(3)))
    for change in changes:
        monkeypatch.setattr(*change)
        assert kvass.map(scaled, range(3)) == list(map(scaled, range(3)))


def test_a_changing_global_is_compiled_for_only_twice(monkeypatch):
    def times(n):
        return n * SCALE

    texts = set()
    for scale in range(5, 10):
        monkeypatch.setattr(sys.modules[__name__], "SCALE", scale)
        assert kvass.map(times, [1]) == [scale]
        texts.add(kvass.explain(times, [1]).ir)
    assert len(texts) == 2


def test_machine_code_can_be_freed_as_part_of_a_cycle():
    for _ in range(5):
        cycle = [load_module("define i64 @one() { ret i64 1 }", level=0)]
        cycle.append(cycle)
        engine = weakref.ref(cycle[0])
        del cycle
        gc.collect()
        assert engine() is None


def test_lambdas_on_one_line_are_told_apart():
    functions = [lambda n: n + 1, lambda n: n + 2, (lambda k: lambda n: n * k)(7), lambda n: None]
    assert [kvass.map(function, [1]) for function in functions] == [[2], [3], [7], [None]]


@pytest.mark.parametrize("saved_as", ["\ufeff{}", "# coding: latin-1\r\n{}", "\f\n{}"])
def test_an_edited_file_is_noticed(tmp_path, monkeypatch, saved_as):
    name = f"edited_{abs(hash(saved_as))}"
    path = tmp_path / f"{name}.py"
    text = saved_as.format("def f(n):\r\n\treturn n + 1\r\ndef g(n):\r\n\treturn n + 1")
    path.write_text(text, newline="")
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module(name)
    assert kvass.map(module.f, [1]) == [2]
    path.write_text(text.replace("+ 1", "- 100"), newline="")
    linecache.checkcache()
    with pytest.raises(kvass.CompileError, match="has changed since it was imported"):
        kvass.map(module.g, [1])
    assert kvass.map(importlib.reload(module).f, [1]) == [-99]


def test_a_long_chain_of_elif(tmp_path, everywhere):
    branches = "".join(f"    elif n == {n}:\n        total += n * {n}\n" for n in range(1, 270))
    path = tmp_path / "chain.py"
    path.write_text(f"def f(n):\n    total = 1\n    if n < 1: pass\n{branches}    return total")
    check(runpy.run_path(str(path))["f"], range(0, 300, 7))


def test_a_notebook_cell(monkeypatch):
    cell = "import math\ndef f(n):\n    return math.sqrt(n)\n"
    monkeypatch.setitem(
        linecache.cache, "<cell-1>", (len(cell), None, cell.splitlines(True), "<cell-1>")
    )
    namespace = {}
    exec("import math", namespace)
    exec(compile(cell.removeprefix("import math"), "<cell-1>", "exec"), namespace)
    assert kvass.map(namespace["f"], [4]) == [2.0]


def spin(n):
    while n != 1:
        n = n * 2 % 1000
    return n


def test_a_failure_cancels_later_items_that_would_never_end():
    with pytest.raises(ZeroDivisionError):
        kvass.map(lambda n: spin(n) if n else 1 // n, [1, 0, 2, 2])


def test_ctrl_c_stops_an_endless_loop():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    assert kvass.map(spin, [1]) == [1]
    threading.Timer(
        0.2,
        signal.raise_signal if os.name == "nt" else lambda s: os.kill(os.getpid(), s),
        [signal.SIGINT],
    ).start()
    with pytest.raises(KeyboardInterrupt):
        kvass.map(spin, [2, 2])
    assert kvass.map(spin, [1]) == [1]


def triangle(n):
    return sum(range(n))


def test_calls_from_several_threads(each_device):
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda n: kvass.map(triangle, range(n)), range(500, 512)))
    assert found == [list(map(triangle, range(n))) for n in range(500, 512)]


def in_child(n):
    return kvass.map(triangle, range(n))[-1]


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.skipif(not hasattr(os, "fork"), reason="this platform cannot fork")
def test_calls_after_a_fork():
    expected = in_child(2000)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(in_child, [2000]).get(timeout=60) == expected


def test_long_work_moves_to_optimised_code_without_changing_a_result():
    def iterate(x):
        for _ in range(300):
            x = 3.7 * x * (1 - x)
        return x

    values = np.linspace(0, 1, 300_001)
    found = kvass.map(iterate, values, out=np.empty_like(values))
    np.testing.assert_array_equal(found, iterate(values))


def test_explain_reports_types_checks_and_code(everywhere):
    def ratio(a, b):
        return None if a < 0 else a / b

    report = kvass.explain(ratio, [1.5], [2])
    assert (report.item_types, report.result_type) == (["float", "int"], "None | float")
    assert report.checks == [
        f"{__file__}:{ratio.__code__.co_firstlineno + 1} in ratio: ZeroDivisionError"
    ]
    marks = {"scalar": "fdiv double", "lanes": "fdiv <4 x double>", "opencl": "__kernel"}
    assert marks.get(everywhere, "__global__") in report.code
    assert report.strategy in str(report)


def test_an_endless_item_in_lanes_does_not_hide_an_earlier_exception(monkeypatch):
    def halve(n):
        while n != 1:
            n //= 2
        return 1 // (n - 1)

    monkeypatch.setenv("KVASS_LANES", "4")
    monkeypatch.setattr("kvass.backends.cpu.kernel._PATIENCE", 0.1)
    with pytest.raises(ZeroDivisionError):
        kvass.map(halve, [4, 0, 0, 0])
