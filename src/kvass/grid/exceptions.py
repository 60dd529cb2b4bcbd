"""Carries the parts of an exception from a thread to the host, as a few words."""

import struct
from collections.abc import Callable, Iterator
from typing import Any

from kvass import ir
from kvass.live import makers
from kvass.passes.grid.reports import LONGEST_NOTE
from kvass.python import types as t
from kvass.python import values
from kvass.python.context import Context
from kvass.python.values import Value

Reader = Callable[[Iterator[int]], Any]
"""Makes a Python object again from the words of a note."""


def note(cx: Context, raised: Value) -> None:
    """The note's attribute is a reader, which gives the exception and the number of its origin."""
    words: list[ir.Value] = []
    reader = _write(cx, raised, words)
    cx.b.emit("note", (), words, reader)


def _write(cx: Context, value: Value, words: list[ir.Value]) -> Reader:
    match type := value.type:
        case t.Single() | t.Str(text=str()):
            live = values.known(cx, value)
            return lambda words: live
        case t.Scalar() if len(words) + 4 <= LONGEST_NOTE:  # the origin must fit too
            return _write_number(cx.b, type, value, words)
        case t.Raised():
            thrown, origin = values.unpack(cx, value)
            words.append(cx.b.convert(origin.leaf, ir.I64))
            make = _write(cx, thrown, words)
            return lambda words: (next(words), make(words))[::-1]
        case t.Tuple() | t.Keywords() | t.Deferred() | t.Thrown():
            items = [_write(cx, item, words) for item in values.unpack(cx, value)]
            return lambda words: _assemble(type, [item(words) for item in items])
    return lambda words: _Unknown(str(type))


def _write_number(b: ir.Builder, type: t.Scalar, value: Value, words: list[ir.Value]) -> Reader:
    if type.kind in "fc":
        words += [b.bitcast(b.convert(leaf, ir.F64), ir.I64) for leaf in value.leaves]
        combine, count = complex if type.kind == "c" else float, len(value.leaves)
        return lambda words: type.cls(combine(*(_float(next(words)) for _ in range(count))))
    words += (
        b.convert(value.leaf, ir.I64),
        b.convert(b.lt(b.convert(value.leaf, ir.INT), 0), ir.I64),
    )
    return lambda words: type.cls(next(words) % (1 << 64) - (next(words) << 64))


def _float(word: int) -> float:
    return struct.unpack("d", struct.pack("q", word))[0]


def _assemble(type: t.Type, items: list[Any]) -> Any:
    match type:
        case t.Deferred():
            return makers.message(type.conversions, *items)
        case t.Keywords():
            return dict(zip(type.names, items, strict=True))
        case t.Thrown():
            return type.cls(*items[0], **items[1])
    return tuple(items) if type.python_class is tuple else type.python_class(*items)


class _Unknown:
    """Stands in a message for something that words cannot carry."""

    def __init__(self, description: str) -> None:
        self.text = f"<{description}>"

    def __repr__(self) -> str:
        return self.text

    def __format__(self, spec: str) -> str:
        return self.text
