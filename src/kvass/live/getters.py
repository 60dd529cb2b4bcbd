"""Fetch what a program takes from outside its arguments, afresh for each call.

A getter is a `partial` of a function that has a name, so that the cache can write it down.
"""

import builtins
import random
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from kvass.live.host import EMPTY_BASES, MISSING, is_written_in_python


class Guard(NamedTuple):
    key: Hashable
    get: Callable[[], Any]
    expected: Any

    def holds(self) -> bool:
        found = self.get()
        if found is self.expected:
            return True
        is_data = type(found) in (int, float, complex, str)
        return is_data and type(found) is type(self.expected) and repr(found) == repr(self.expected)


def global_value(namespace: dict[str, Any], name: str) -> Any:
    return namespace[name] if name in namespace else vars(builtins).get(name, MISSING)


def class_names(cls: type) -> str:
    """The attributes that come from those of its bases that are written in Python."""
    bases = filter(is_written_in_python, cls.__mro__)
    names = {name for base in bases if base not in EMPTY_BASES for name in vars(base)}
    return " ".join(sorted(name for name in names if not name.startswith(("__", "_abc_"))))


def literal(value: Any) -> Any:
    """For data that is part of the program, and that nothing else can reach."""
    return value


def field_default(named_tuple: type, position: int) -> Any:
    defaults = named_tuple.__new__.__defaults__ or ()
    return defaults[position - len(named_tuple._fields)]  # type: ignore[attr-defined]


def random_seed() -> np.uint64:
    """It leaves the state alone, since a call may be attempted more than once."""
    twin = random.Random()
    twin.setstate(random.getstate())
    return np.uint64(twin.getrandbits(64))
