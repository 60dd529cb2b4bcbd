"""Reads and writes the pixels of arrays, one at a time or in runs of lanes."""

from kvass import ir
from kvass.fl.fusion.nodes import Edges
from kvass.fl.fusion.recipe import Source
from kvass.ir import I32, I64, Value


def element(b: ir.Builder, first: Value, index: Value, type: ir.Type) -> Value:
    return b.add(first, b.mul(b.convert(index, I64), type.size))


def unpacked(b: ir.Builder, loaded: Value, source: Source, type: ir.Type) -> Value:
    """The channel in what was loaded from `source`, as `type`, for any number of lanes."""
    if source.shift is not None:
        loaded = b.and_(b.shr(loaded, source.shift), 255)
    return b.convert(loaded, type.vector(loaded.type.lanes))


def within(b: ir.Builder, index: Value, extent: Value, edges: Edges) -> Value:
    """The pixel that stands in for one that may be beyond the picture."""
    if edges != "wrap":
        index = b.select(b.lt(index, 0), 0, index)
        return b.select(b.lt(index, extent), index, b.sub(extent, 1))
    rest = b.convert(
        b.compute("remainder", I32, b.convert(index, I32), b.convert(extent, I32)), I64
    )
    return b.select(b.lt(rest, 0), b.add(rest, extent), rest)


def spread(b: ir.Builder, value: Value, lanes: int) -> Value:
    return b.compute("splat", value.type.vector(lanes), value) if lanes > 1 else value


def load_run(b: ir.Builder, field: ir.Field, place: Value, lanes: int) -> Value:
    if lanes == 1:
        return b.load(field, place)
    stride = ir.constant(I64, field.type.size)
    return b.emit("load_run", [field.type.vector(lanes)], (place, stride), field)[0]


def store_run(b: ir.Builder, field: ir.Field, place: Value, values: Value) -> None:
    if values.type.lanes == 1:
        b.store(field, place, values)
    else:
        b.emit("store_run", (), (place, values, ir.constant(I64, field.type.size)), field)
