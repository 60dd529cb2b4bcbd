"""Tries formulas on every byte, or every pair of bytes, by running them on the CPU."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from kvass import backends, ir
from kvass.fl.fusion import formulas
from kvass.fl.fusion.formulas import Formula
from kvass.fl.fusion.nodes import Node
from kvass.fl.fusion.schedule import Output, schedule
from kvass.fl.images import Size
from kvass.fl.vocabulary import Byte, greatest, least

_IDENTITY = bytes(range(256))
_FIRST, _SECOND = np.indices((256, 256)).reshape(2, -1)


def _saturated_sum(a: Byte, b: Byte) -> Byte:
    return least(a + b, Byte(255))


def _saturated_difference(a: Byte, b: Byte) -> Byte:
    return greatest(a - b, Byte(0))


def _sum(a: Byte, b: Byte) -> Byte:
    return a + b


def _product(a: Byte, b: Byte) -> Byte:
    return (a * b * 32897) >> 23


_CHEAP: dict[Callable[..., Any], Callable[[], np.ndarray]] = {
    least: lambda: np.minimum(_FIRST, _SECOND),
    greatest: lambda: np.maximum(_FIRST, _SECOND),
    _saturated_sum: lambda: np.minimum(_FIRST + _SECOND, 255),
    _saturated_difference: lambda: np.maximum(_FIRST - _SECOND, 0),
    _sum: lambda: (_FIRST + _SECOND) & 255,
    _product: lambda: _FIRST * _SECOND // 255,
}


class Shortcut(NamedTuple):
    formula: Formula
    """The cheapest that is known to give the same bytes."""
    kept: int | None
    """The result is always the operand in this position."""
    is_neutral_on_zero: bool
    """If the first operand is 0, the result is the second."""


@lru_cache(maxsize=1024)
def shortcut(formula: Formula) -> Shortcut:
    """For a formula of two bytes."""
    operands = [each.astype(np.uint8) for each in (_FIRST, _SECOND)]
    results = _evaluate(formula, [Node("stored", ir.U8, data=each) for each in operands], 256)
    kept = next((i for i, each in enumerate(operands) if (each == results).all()), None)
    cheap = next((each for each, table in _CHEAP.items() if (table() == results).all()), None)
    cheapest = formulas.formula(cheap, (ir.U8, ir.U8)) if cheap else formula
    return Shortcut(cheapest, kept, results[:256].tobytes() == _IDENTITY)


def _scaled(byte: Byte, factor: np.int32) -> Byte:
    return Byte(np.uint16(np.uint32(byte) * np.uint32(np.uint16(factor)) >> 16))


def _shifted(byte: Byte, amount: np.int32) -> Byte:
    return greatest(least(byte + amount, Byte(255)), Byte(0))


@lru_cache(maxsize=4096)
def integer_form(table: bytes) -> tuple[Formula, int] | None:
    """A formula of a byte and a number that gives every entry of `table`, and that number."""
    entries, byte = np.frombuffer(table, np.uint8).astype(int), np.arange(256)
    amount = int(entries[0] or entries[255] - 255)
    if ((byte + amount).clip(0, 255) == entries).all():
        return formulas.formula(_shifted, (ir.U8, ir.I32)), amount
    factor = int((-(-(entries[1:] << 16) // byte[1:])).max())  # the least that reaches each entry
    if factor < 1 << 16 and (byte * factor >> 16 == entries).all():
        return formulas.formula(_scaled, (ir.U8, ir.I32)), factor
    return None


def table_of(node: Node, base: Node) -> bytes:
    """The value of `node` for each value of `base`."""
    if node is base:
        return _IDENTITY
    if node.op == "lookup":
        return node.data
    operands = [each.data if each.op == "number" else table_of(each, base) for each in node.inputs]
    types = tuple([each.type for each in node.inputs])
    varying = {each for each in operands if type(each) is bytes}
    if len(varying) != 1:
        return _table(node.attr, types, tuple(operands))
    # The formula's own table serves whatever came before it.
    alone = tuple([_IDENTITY if type(each) is bytes else each for each in operands])
    return varying.pop().translate(_table(node.attr, types, alone))


@lru_cache(maxsize=4096)
def _table(
    formula: Formula, types: tuple[ir.Type, ...], operands: tuple[bytes | float, ...]
) -> bytes:
    inputs = [
        Node("stored", type, data=np.frombuffer(each, np.uint8))
        if isinstance(each, bytes)
        else Node("number", type, data=each)
        for type, each in zip(types, operands, strict=True)
    ]
    return _evaluate(formula, inputs, 1).tobytes()


def forget_all() -> None:
    for each in shortcut, integer_form, _table:
        each.cache_clear()


def _evaluate(formula: Formula, inputs: Sequence[Node], rows: int) -> np.ndarray:
    node = Node("apply", ir.U8, inputs, formula)
    return schedule([Output([node])], Size(256, rows), backends.resolve("cpu")).run()[0].ravel()
