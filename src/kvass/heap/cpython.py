"""Emits calls to CPython's C API, and reads of the few object fields that its headers expose."""

from __future__ import annotations

import ctypes
from functools import cache
from typing import Any

import numpy as np

from kvass import ir
from kvass.ir import I32, I64, Builder, Operand, Value
from kvass.live.protocol import HOST_ERROR

HEADER = object.__basicsize__
"""An object's own fields start here. Its type is the word before."""
TUPLE_ITEMS = tuple.__basicsize__

_OBJECT = ir.Layout("object", size=1)


@cache
def _field(type: ir.Type, offset: int) -> ir.Field:
    return ir.Field(_OBJECT, f"at{offset}", type, offset, external=True, volatile=True)


def peek(b: Builder, address: Value, offset: int = 0, type: ir.Type = I64) -> Value:
    return b.load(_field(type, offset), address)


def poke(b: Builder, address: Value, value: Operand, offset: int = 0) -> None:
    b.store(_field(I64, offset), address, value)


def call(b: Builder, name: str, *args: Operand, returns: ir.Type = I64) -> Value:
    return b.emit("extern", [returns], _words(args), ir.Extern(name))[0]


def do(b: Builder, name: str, *args: Operand) -> None:
    b.emit("extern", [], _words(args), ir.Extern(name))


def _words(args: tuple[Operand, ...]) -> list[Value]:
    return [arg if isinstance(arg, Value) else ir.constant(I64, arg) for arg in args]


def new(b: Builder, name: str, *args: Operand) -> Value:
    """Call a function that gives a new reference, or null with an exception."""
    result = call(b, name, *args)
    b.fail_if(b.eq(result, 0), HOST_ERROR)
    return result


def checked(b: Builder, name: str, *args: Operand) -> None:
    """Call a function that gives -1 with an exception."""
    b.fail_if(b.lt(call(b, name, *args, returns=I32), 0), HOST_ERROR)


def incref(b: Builder, object: Value) -> Value:
    do(b, "Py_IncRef", object)
    return object


def decref(b: Builder, object: Value) -> None:
    do(b, "Py_DecRef", object)


def type_of(b: Builder, object: Value) -> Value:
    return peek(b, object, HEADER - 8)


def length(b: Builder, sequence: Value) -> Value:
    return peek(b, sequence, HEADER)


def list_items(b: Builder, list: Value) -> Value:
    return peek(b, list, HEADER + 8)


def tuple_items(b: Builder, tuple: Value) -> Value:
    return b.add(tuple, TUPLE_ITEMS)


def slot(b: Builder, items: Value, index: Operand) -> Value:
    return b.add(items, b.mul(index, 8))


def has_one_reference(b: Builder, object: Value) -> Value:
    return b.eq(peek(b, object, 0, I32), 1)


def addresses(objects: list[Any]) -> np.ndarray:
    """The `id` of each item, straight from the list's own array."""
    items = ctypes.c_void_p.from_address(id(objects) + HEADER + 8).value
    return np.frombuffer(ctypes.string_at(items or 0, 8 * len(objects)), np.int64)


class Constants:
    """The objects that generated code refers to, by index, so that it holds no addresses."""

    items = ir.Variable("constants", I64, per_worker=True)

    def __init__(self) -> None:
        self.objects: list[Any] = []
        self._fields: dict[int, ir.Field] = {}

    def get(self, b: Builder, live: Any) -> Value:
        if id(live) not in self._fields:
            offset = 8 * len(self.objects)
            self._fields[id(live)] = ir.Field(
                _OBJECT, f"constant{offset}", I64, offset, external=True
            )
            self.objects.append(live)
        return b.load(self._fields[id(live)], b.get(self.items))
