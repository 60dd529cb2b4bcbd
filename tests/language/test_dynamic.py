"""Names, arguments and control that are only decided at run time."""

import contextlib
import dataclasses
import enum
import functools
import heapq
import itertools
import logging
import re
from collections import ChainMap

import pytest
from depth import everywhere_if_thorough, thorough
from oracle import check, check_each

import kvass

LIMIT = 2
LOG = logging.getLogger(__name__)


@dataclasses.dataclass
class Order:
    count: int
    price: float = 1.5

    def double(self):
        return 2 * self.count


@everywhere_if_thorough
def test_attributes_and_keywords_by_name():
    def use(fields, name):
        order = Order(**fields)
        if name in fields:
            setattr(order, name, getattr(order, name) + 1)
        found = getattr(order, name, None)
        return dataclasses.asdict(order), found() if callable(found) else found

    fields = [{"count": 1}, {"price": 0.5, "count": 2}] * 2
    check(use, fields, ["count", "price", "double", "colour"])


@thorough
def test_spreading_into_a_template():
    def show(items, fields):
        return "{1}-{0:{2}}".format(*items), "{a[0]}/{b.real}".format(**fields)

    fields = {"a": "xy", "b": 2}
    check_each(show, [([1, 2, 3], fields), ([1], fields), ([1, 2, 3], {"b": 1})])


def running_mean(log):
    total = count = 0
    while count < 3:
        value = yield total / max(count, 1)
        total, count = total + value, count + 1
    log.append("done")


def guarded(count, log):
    try:
        yield from range(count)
    finally:
        log.append("closed")


def test_generators_take_values_and_clean_up():
    def drive(count):
        global LIMIT
        means = running_mean(log := [])
        next(means)
        sent = [means.send(value) for value in guarded(count, log)]
        means.close()
        return sent, log, next(means, LIMIT)

    check(drive, [0, 2])
    with pytest.raises(kvass.Error, match="left inside try/finally"):
        kvass.map(lambda count: any(guarded(count, [])), [3])


@contextlib.contextmanager
def section(log, title):
    log.append(title)
    try:
        yield len(log)
    finally:
        log.append("end")


def test_generators_manage_contexts_and_quiet_loggers_do_nothing():
    def divide(n):
        log = []
        LOG.debug("dividing by %d", n)
        with contextlib.suppress(ZeroDivisionError), section(log, "start") as depth:
            return log, depth // n
        return log, None

    check(divide, [0, 1])
    with pytest.raises(kvass.Error, match="cannot log"):
        kvass.map(lambda n: LOG.error("no"), [1])


def test_classes_that_a_function_defines():
    def chain(n):
        from collections import namedtuple

        Pair = namedtuple("Pair", ["left", "right"])

        class Side(enum.Enum):
            ODD = 1

        @dataclasses.dataclass
        class Link:
            n: int = LIMIT
            rest: "Link | None" = None

            def longer(self, n):
                return Link(n, self)

        return repr(Link().longer(n)), Pair(n, Side(1)).right.name

    def remembers(n):
        class Box:
            items = []  # noqa: RUF012

        Box.items.append(n)

    check(chain, [1, 2])
    with pytest.raises(kvass.CompileError, match="each call would make anew"):
        kvass.map(remembers, [1])


def test_any_mapping_makes_a_dict():
    check(lambda given: dict(ChainMap(given, {"ab": 1})), [{"cd": 2}])


@thorough
def test_merging_and_comparing():
    def arrange(words, find):
        by_length = functools.cmp_to_key(lambda x, y: len(x) - len(y))
        ranked = sorted(words, key=by_length)
        first, second = itertools.tee(heapq.merge(ranked, ["zz"], key=len))
        return list(first), next(second), next(filter(find, words), None)

    check(arrange, [["ccc", "a", "bb"], ["b"]] * 2, [re.compile("b").match, {"a": 1}.get] * 2)


def test_what_cannot_compile_for_one_type_fails_only_if_it_runs():
    def drop(items):
        return items.pop("key", None)

    assert kvass.map(lambda pair: drop(pair[pair[2]]), [[{"key": 1}, [1], 0]]) == [1]
    with pytest.raises(kvass.CompileError, match="not supported"):
        kvass.map(drop, [{}, []])
