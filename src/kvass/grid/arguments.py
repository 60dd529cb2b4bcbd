"""Flattens live values into their kinds, which choose a program, and the words that it is given.

`parameters.bind` reads the same kinds, in the same order.
"""

import types
from collections.abc import Iterable
from typing import Any

import numpy as np

from kvass import ir
from kvass.backends import arrays
from kvass.backends.accelerator import Accelerator
from kvass.backends.arrays import ArrayKind, DeviceArray
from kvass.launch.mirrors import Mirror, Mirrors
from kvass.live import host
from kvass.python import types as t
from kvass.python.refusal import Refusal

PLAIN_NUMBERS = frozenset({int, float, np.float32, np.float64, np.int32, np.int64})
"""Each is one word as it stands."""

_WHAT_FITS = "A kernel takes numbers, arrays, functions, and tuples and simple objects of those."
_DEEPEST = 8
_INTEGERS = [(type, *type.bounds) for type in (ir.I32, ir.I64, ir.U64)]


class Arguments:
    def __init__(self, device: Accelerator, mirrors: Mirrors | None, words: list[Any]) -> None:
        self.device, self.mirrors, self.words = device, mirrors, words
        self.kinds: list[Any] = []
        self.guests: dict[int, np.ndarray] = {}
        """The arrays that are copied for this call alone, by the position of their first word."""
        self.mirrored: dict[int, Mirror] = {}
        self.numbers: list[tuple[int, int, Any]] = []
        """For each plain number: its position among the values and among the words; its kind."""
        self.small: list[Mirror] = []
        self.kept: list[Any] = []
        self.is_settled = True
        """Whether all are plain numbers, or resident arrays."""

    def add(self, values: Iterable[Any], depth: int = 0) -> None:
        kinds, words = self.kinds, self.words
        for index, live in enumerate(values):
            cls = type(live)
            if cls is np.ndarray or issubclass(cls, host.ShownArray):
                self._add_array(live)
            elif cls in PLAIN_NUMBERS:
                kinds.append(integer_type(live) if cls is int else cls)
                self.numbers.append((index, len(words), kinds[-1]))
                words.append(live)
            else:
                self.is_settled &= t.is_number_class(cls)
                self._add_other(live, cls, depth)

    def _add_array(self, array: np.ndarray) -> None:
        mirrors = self.mirrors
        if found := mirrors and mirrors.find(array):
            mirror, placed = found
            if mirror.is_small:
                mirror.catch_up()
                self.small.append(mirror)
            self.mirrored[len(self.words)] = mirror
            self.kinds.append(placed.kind)
            self.words += placed.words
            return
        flags, is_contiguous = array.flags, array.strides[-1:] == (array.itemsize,)
        self.guests[len(self.words)], self.is_settled = array, False
        self.kinds.append(
            ArrayKind(array.dtype, array.ndim, is_contiguous, flags.aligned, flags.writeable)
        )
        self.words += self.words[0], 0, *array.shape, *array.strides  # any buffer, for now

    def _add_other(self, live: Any, cls: type, depth: int) -> None:
        if cls is DeviceArray:
            self.kept.append(live)
            self.kinds.append(live.kind)
            self.words += live.words
        elif arrays.is_foreign(live):
            self.add([arrays.adopt(live, self.device)])
        elif isinstance(live, np.ndarray) and not isinstance(live, np.matrix | np.ma.MaskedArray):
            self._add_array(np.asarray(live))
        elif t.is_number_class(cls):
            self.kinds.append(cls)
            number = live.item() if isinstance(live, np.generic) else live
            self.words += (number.real, number.imag) if type(number) is complex else (number,)
        elif cls is str:
            self.kinds.append(t.Str(live))
        elif cls is types.FunctionType or host.is_singleton(live):
            self.kinds.append(t.Single(live))
        elif host.is_plain_enum(cls):
            self.kinds.append(t.Member(cls))
            self.words.append(list(live.__class__).index(live))
        elif depth > _DEEPEST:
            raise Refusal(f"a kernel cannot take linked {cls.__name__} objects", _WHAT_FITS)
        elif cls is tuple or host.is_named_tuple(cls):
            self.kinds.append((cls, len(live)))
            self.add(live, depth + 1)
        elif reason := host.why_unsupported(cls):
            raise Refusal(f"a kernel cannot take {reason}", _WHAT_FITS)
        else:
            held = (*host.slot_names(cls), *getattr(live, "__dict__", ()))
            names = tuple(name for name in held if hasattr(live, name))
            self.kinds.append((cls, names))
            self.words.append(id(live))
            self.add((getattr(live, name) for name in names), depth + 1)


def integer_type(number: int) -> ir.Type:
    for type, low, high in _INTEGERS:
        if low <= number <= high:
            return type
    raise OverflowError(
        f"an int of {number.bit_length()} bits reaches the kernel, and Kvass's integers run from "
        "-2**63 to 2**64 - 1"
    )
