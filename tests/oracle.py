"""Compares `kvass.map` with the plain loop."""

import cmath
import collections
import copy
import enum
import math
import traceback
import types
import warnings
from pathlib import Path

import numpy as np
import pytest

import kvass

LANES = 4


def assert_same(found, expected, rtol=0.0, pairs=None):
    """Equal in value and type, and with the same sharing among mutable objects."""
    pairs = {} if pairs is None else pairs
    if isinstance(expected, np.generic) and not isinstance(found, np.generic):
        expected = expected.item()
    assert type(found) is type(expected), f"{found!r} is not {expected!r}"
    if isinstance(expected, float | complex | np.inexact):
        assert _close(complex(found), complex(expected), rtol), f"{found!r} is not {expected!r}"
    elif isinstance(expected, np.ndarray):
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        np.testing.assert_allclose(found, expected, rtol=rtol)
    elif isinstance(expected, enum.Enum | type | types.FunctionType):
        assert found is expected
    elif (parts := _parts(expected)) is None:
        assert found == expected
    elif isinstance(expected, tuple) or _pair_up(found, expected, pairs):
        assert len(_parts(found)) == len(parts), f"{found!r} is not {expected!r}"
        for ours, theirs in zip(_parts(found), parts, strict=True):
            assert_same(ours, theirs, rtol, pairs)


def _close(x, y, rtol):
    return repr(x) == repr(y) or (rtol and cmath.isclose(x, y, rel_tol=rtol, abs_tol=rtol * 1e-3))


def _parts(value):
    if isinstance(value, list | tuple | collections.deque):
        return list(value)
    if isinstance(value, dict):
        return list(value.items())
    slots = [name for cls in type(value).__mro__ for name in getattr(cls, "__slots__", ())]
    if not slots and not hasattr(value, "__dict__"):
        return None
    held = {name: getattr(value, name) for name in slots if hasattr(value, name)}
    return sorted((held | getattr(value, "__dict__", {})).items())


def _pair_up(found, expected, pairs):
    """Returns whether the two are met for the first time."""
    is_new = ("theirs", id(expected)) not in pairs
    assert pairs.setdefault(("theirs", id(expected)), found) is found, "one object became two"
    assert pairs.setdefault(("ours", id(found)), expected) is expected, "two objects became one"
    return is_new


def padded(iterable):
    """Enough items to fill the lanes, with each of the given ones in a full group."""
    if isinstance(iterable, np.ndarray) or len(iterable) % LANES == 0:
        return iterable
    items = list(iterable)
    return items + [copy.deepcopy(items[0]) for _ in range(-len(items) % LANES)]


def plain(fn, *iterables):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return list(map(fn, *iterables))


def check(fn, *iterables, rtol=0.0):
    """The results and the changes to the items must be CPython's."""
    ours = [padded(iterable) for iterable in iterables]
    theirs = copy.deepcopy(ours)
    expected = plain(fn, *theirs)
    found = kvass.map(fn, *ours)
    assert_same((found, ours), (expected, theirs), rtol)
    return found


def lines(error):
    """The frames of the code under test."""
    frames = traceback.extract_tb(error.__traceback__)
    return [(f.name, f.lineno) for f in frames if Path(f.filename).name.startswith("test_")]


def check_raises(fn, *iterables, with_lines=True):
    """The exception and its lines must be CPython's, and the items must be left alone."""
    ours = [padded(iterable) for iterable in iterables]
    before = copy.deepcopy(ours)
    with pytest.raises(Exception) as expected:
        plain(fn, *copy.deepcopy(ours))
    with pytest.raises(expected.type) as found:
        kvass.map(fn, *ours)
    assert (found.type, str(found.value)) == (expected.type, str(expected.value))
    assert not with_lines or lines(found.value) == lines(expected.value)
    assert_same(ours, before)
    return found.value


def check_each(fn, rows, rtol=0.0):
    """For rows of arguments of which some raise. One row of each kind of error is tried."""
    good, bad = [], {}
    for row in rows:
        try:
            result = plain(fn, *([argument] for argument in row))[0]
        except Exception as error:
            bad.setdefault((type(error), "".join(filter(str.isalpha, str(error)))), row)
        else:
            if _in_range(result):
                good.append(row)
    check(fn, *map(list, zip(*good, strict=True)), rtol=rtol)
    for row in bad.values():
        check_raises(fn, *map(list, zip(*good, row, strict=True)))


def _in_range(result):
    if isinstance(result, tuple | list):
        return all(map(_in_range, result))
    return not isinstance(result, int) or -(2**63) <= result < 2**64


FLOATS = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    -2.5,
    3.0,
    1e-310,
    1e200,
    -1e308,
    7.25,
    math.inf,
    -math.inf,
    math.nan,
]
SMALL_INTS = [0, 1, -1, 2, -2, 3, 7, -7, 10, 63, 64, 65, 100, -128, 255]
INTS = [
    *SMALL_INTS,
    2**31,
    -(2**31),
    2**32 + 5,
    2**53 + 1,
    -(2**53) - 1,
    2**62,
    2**63 - 1,
    -(2**63),
]
HUGE_INTS = [*INTS, 2**63, 2**63 + 12345, 2**64 - 1]
