"""What cannot be compiled gets a CompileError that says where, why and what to do."""

import os
import threading
import time
from decimal import Decimal

import numpy as np
import pytest

import kvass

TOTAL = 0
LOCK = threading.Lock()


class Counter:
    made = 0


class Stack(list):
    pass


SALTS = [1, 2]


class Label:
    def __init__(self, text):
        self.text = text

    def __hash__(self):
        return SALTS[len(self.text)]


LABELS = {Label("a"): 1}


def assigns_a_global(n):
    global TOTAL
    TOTAL += n


def assigns_a_class_attribute(n):
    Counter.made += 1


def defines_a_class(n):
    class Local:
        size = n


def grows_a_tuple(n):
    items = ()
    for i in range(n):
        items = (items, i)
    return items


@pytest.mark.parametrize(
    ("fn", "cause"),
    [
        (assigns_a_global, "all items share"),
        (assigns_a_class_attribute, "all items share"),
        (defines_a_class, "not a constant"),
        (grows_a_tuple, "nested here without a limit"),
        (lambda n: open("x"), r"open\(\) is not available"),
        (lambda n: time.time(), r"time.time\(\) is not available"),
        (lambda n: os.environ["HOME"], "."),
        (lambda n: LOCK.locked(), "_thread.lock"),
        (lambda n: len(LABELS), "uses other objects"),
        (lambda n: memoryview(b"x"), "memoryview"),
        (lambda n: Stack(), "a subclass of list"),
        (lambda n: np.linalg.inv(n), "."),
        (lambda n: lambda: n, "cannot leave compiled code"),
        (lambda n: n / 2 is n / 2, "same object"),
    ],
)
def test_the_error_names_the_cause_and_the_line(fn, cause):
    with pytest.raises(kvass.CompileError, match=cause) as caught:
        kvass.map(fn, range(4))
    assert f'File "{__file__}", line' in str(caught.value)
    assert len(caught.traceback) <= 2


def test_the_error_shows_the_chain_of_calls_and_a_way_out():
    def inner(n):
        return eval("n")

    def outer(n):
        return 1 + inner(n)

    with pytest.raises(kvass.CompileError) as caught:
        kvass.map(outer, [1])
    line = inner.__code__.co_firstlineno
    assert str(caught.value).splitlines() == [
        "eval() is not available in compiled code",
        f'  File "{__file__}", line {line + 4}, in outer',
        "    return 1 + inner(n)",
        f'  File "{__file__}", line {line + 1}, in inner',
        '    return eval("n")',
        "Do that before or after kvass.map, and pass the outcome in or return what it needs.",
    ]


def test_code_that_the_types_cannot_reach_is_not_refused():
    assert kvass.map(lambda n: open(n) if isinstance(n, str) else n, [1, 2]) == [1, 2]


def test_a_function_without_source():
    with pytest.raises(kvass.CompileError, match="no source code"):
        kvass.map(eval("lambda n: n"), [1])


def test_items_that_cannot_be_used():
    with pytest.raises(kvass.CompileError, match="Decimal that is not finite"):
        kvass.map(lambda n: n, [Decimal("NaN")])
    with pytest.raises(kvass.CompileError, match="datetime64"):
        kvass.map(lambda n: n, np.zeros(2, "M8[s]"))
