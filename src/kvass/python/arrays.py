"""NumPy arrays: their elements, and views made by indexing."""

from __future__ import annotations

from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy as np

from kvass import ir
from kvass.errors import RaceError
from kvass.library.arrays import indexing, making
from kvass.library.intrinsics import LONGEST
from kvass.library.ranges import slice_bounds
from kvass.live.protocol import Descriptor
from kvass.python import calls, halves, natives, numbers, raising, records, tuples, values
from kvass.python import types as t
from kvass.python.values import Value

if TYPE_CHECKING:
    from kvass.python.context import Context

_USUAL_INDEXES = "Index it with ints, slices, lists or arrays."
_ELLIPSIS = t.Single(...)
_OVERLAP = (
    "this changes an array that overlaps another one which the call reaches. "
    "Pass the whole array once, and take the views inside the function."
)
ELEMENTS = ir.Layout("elements", size=1)


class _Parts(NamedTuple):
    type: t.Array
    descriptor: ir.Value
    data: ir.Value
    shape: list[ir.Value]
    strides: list[ir.Value]


def _parts(array: Value) -> _Parts:
    type = array.type
    assert isinstance(type, t.Array)
    descriptor, data, *axes = array.leaves
    strides = axes[type.ndim :]
    if type.contiguous and strides:
        strides[-1] = ir.constant(ir.I64, type.dtype.itemsize)
    return _Parts(type, descriptor, data, axes[: type.ndim], strides)


@cache
def element_field(type: ir.Type) -> ir.Field:
    return ir.Field(ELEMENTS, repr(type), type, offset=0, external=True)


def _words(dtype: np.dtype[Any]) -> tuple[ir.Type, int]:
    """What one number is stored as, and how many of them."""
    stored = ir.U16 if dtype.char == "e" else values.machine_type(t.Scalar(dtype.type))
    return ir.U8 if stored is ir.BOOL else stored, 2 if dtype.kind == "c" else 1


def _byte_shifts(dtype: np.dtype[Any], size: int) -> list[int]:
    shifts = [8 * byte for byte in range(size)]
    return shifts if dtype.isnative else shifts[::-1]


def load_number(
    b: ir.Builder, dtype: np.dtype[Any], place: ir.Value, *, aligned: bool = True
) -> Value:
    type, count = _words(dtype)
    leaves = []
    for at in (b.add(place, index * type.size) for index in range(count)):
        if aligned and dtype.isnative:
            leaves.append(b.load(element_field(type), at))
            continue
        bits: ir.Value = ir.constant(unsigned := ir.types.get("unsigned", type.bits, 1), 0)
        for offset, shift in enumerate(_byte_shifts(dtype, type.size)):
            bits = b.or_(
                bits,
                b.shl(b.convert(b.load(element_field(ir.U8), b.add(at, offset)), unsigned), shift),
            )
        leaves.append(b.bitcast(bits, type))
    if dtype.char in "e?":
        leaves = [halves.decode(b, leaves[0]) if dtype.char == "e" else b.ne(leaves[0], 0)]
    return Value(t.Scalar(dtype.type), leaves)


def _store_number(
    b: ir.Builder, dtype: np.dtype[Any], place: ir.Value, value: Value, aligned: bool
) -> None:
    type, _ = _words(dtype)
    for index, leaf in enumerate(value.leaves):
        word = halves.encode(b, leaf) if dtype.char == "e" else b.convert(leaf, type)
        at = b.add(place, index * type.size)
        if aligned and dtype.isnative:
            b.store(element_field(type), at, word)
            continue
        bits = b.bitcast(word, ir.types.get("unsigned", type.bits, 1))
        for offset, shift in enumerate(_byte_shifts(dtype, type.size)):
            b.store(element_field(ir.U8), b.add(at, offset), b.convert(b.shr(bits, shift), ir.U8))


def assign(
    cx: Context, dtype: np.dtype[Any], place: ir.Value, value: Value, *, aligned: bool
) -> Value:
    """Convert and store one element, as assigning to an array does. It may be a row of fields."""

    def assign_one(one: Value) -> Value:
        if dtype.subdtype:
            base, (count, *rest) = dtype.subdtype
            inner = np.dtype((base, tuple(rest))) if rest else base
            members = [(inner, index * inner.itemsize) for index in range(count)]
        elif dtype.names:
            members = [dtype.fields[name][:2] for name in dtype.names]  # type: ignore[index]
        else:
            _store_number(cx.b, dtype, place, as_element(cx, dtype, one), aligned)
            return values.NONE
        if not hasattr(one.type.python_class, "__len__"):
            raising.throw(
                cx, ValueError, f"{len(members)} values are needed here, not one {one.type}"
            )
        for (member, offset), item in zip(
            members, tuples.unpack(cx, one, len(members), None), strict=True
        ):
            assign(
                cx,
                member,
                cx.b.add(place, offset),
                item,
                aligned=aligned and offset % member.alignment == 0,
            )
        return values.NONE

    return cx.dispatch(value, assign_one)


def as_element(cx: Context, dtype: np.dtype[Any], value: Value) -> Value:
    if not t.is_number_class(dtype.type):
        cx.refuse(f"compiled code cannot store elements of {dtype}", "Use an array of numbers.")
    if value.type == t.NONE and dtype.kind in "fc":
        value = values.number(float("nan"))
    if hasattr(value.type.python_class, "__len__"):
        raising.throw(cx, ValueError, "setting an array element with a sequence.")
    if dtype.kind == "i":
        value = natives.to_int(cx, value)  # NumPy checks the range even of its own scalars here
    return natives.to_numpy(cx, dtype.type, value)


def attribute(cx: Context, array: Value, name: str) -> Value | None:
    parts = _parts(array)
    match name:
        case "shape":
            return values.pack([tuples.as_size(cx, extent) for extent in parts.shape])
        case "ndim":
            return values.integer(parts.type.ndim)
        case "dtype":
            return values.single(parts.type.dtype)
        case "T":
            flipped = replace(parts.type, contiguous=parts.type.contiguous and parts.type.ndim < 2)
            return _view(
                cx,
                parts._replace(type=flipped, shape=parts.shape[::-1], strides=parts.strides[::-1]),
            )
    return None


def _view(cx: Context, parts: _Parts) -> Value:
    type = replace(parts.type, ndim=len(parts.shape), is_view=True)
    return Value(type, [parts.descriptor, parts.data, *parts.shape, *parts.strides])


def strides(cx: Context, array: Value) -> Value:
    return values.pack([values.integer(cx.b.convert(n, ir.INT)) for n in _parts(array).strides])


def restrided(cx: Context, array: Value, shape: list[Value], steps: list[Value]) -> Value:
    parts = _parts(array)
    extents, gaps = ([cx.b.convert(n.leaf, ir.I64) for n in axes] for axes in (shape, steps))
    type = replace(parts.type, contiguous=False)
    return _view(cx, parts._replace(type=type, shape=extents, strides=gaps))


def _field(cx: Context, parts: _Parts, name: str) -> _Parts:
    fields: Any = parts.type.dtype.fields
    if name not in fields:
        raising.throw_like(cx, np.zeros(1, parts.type.dtype).__getitem__, name)
    dtype, offset = fields[name][:2]
    example = np.empty(1, dtype)[0] if dtype.shape else np.empty(())
    extra = [[ir.constant(ir.I64, n) for n in axis] for axis in (example.shape, example.strides)]
    aligned = parts.type.aligned and parts.type.dtype.isalignedstruct
    type = replace(parts.type, dtype=dtype.base, contiguous=False, aligned=aligned)
    if not (dtype.base.names or t.is_number_class(dtype.base.type)):
        cx.refuse(
            f"the field {name!r} holds {dtype}, which compiled code cannot use", "Use numbers."
        )
    return _Parts(
        type,
        parts.descriptor,
        cx.b.add(parts.data, offset),
        parts.shape + extra[0],
        parts.strides + extra[1],
    )


def _indexes(cx: Context, index: Value) -> list[Value]:
    return values.unpack(cx, index) if isinstance(index.type, t.Tuple) else [index]


def _has_index_array(cx: Context, index: Value) -> bool:
    if index.type.python_class is tuple and not isinstance(index.type, t.Tuple):
        return False
    kinds = (member.python_class for each in _indexes(cx, index) for member in each.type.members)
    return any(issubclass(cls, making.ARRAY_LIKE) for cls in kinds)


def _with_index_arrays(cx: Context, move: Any, array: Value, index: Value, *rest: Value) -> Value:
    def apply(*indexes: Value) -> Value:
        if not _has_index_array(cx, plain := values.pack(indexes)):
            access: Any = set_item if rest else get_item
            return access(cx, array, plain, *rest) or values.NONE
        return calls.call_library(cx, move, array, plain, *rest)

    return cx.dispatch_all(_indexes(cx, index), apply)


def _select(cx: Context, parts: _Parts, index: Value) -> _Parts:
    b, names = cx.b, parts.type.dtype.names
    if names and isinstance(index.type, t.Str) and index.type.text is not None:
        return _field(cx, parts, index.type.text)
    if (
        names
        and not parts.shape
        and index.type == t.INT
        and ir.number(index.leaf) in range(-len(names), len(names))
    ):
        return _field(cx, parts, names[ir.number(index.leaf)])
    indexes = _indexes(cx, index)
    used = sum(each.type not in (t.NONE, _ELLIPSIS) for each in indexes)
    if used > len(parts.shape) > 0:
        raising.throw_like(cx, np.zeros([1] * len(parts.shape)).__getitem__, (0,) * used)
    if sum(each.type == _ELLIPSIS for each in indexes) > 1:
        raising.throw_like(cx, np.zeros(1).__getitem__, (..., ...))
    if not parts.shape:
        cx.refuse("a row of a structured array needs a constant index", "Name the field.")
    data, axis = parts.data, 0
    shape: list[ir.Value] = []
    strides: list[ir.Value] = []
    for each in indexes:
        if each.type == t.NONE:
            shape.append(ir.constant(ir.I64, 1))
            strides.append(ir.constant(ir.I64, 0))
            continue
        if each.type == _ELLIPSIS:
            skipped = slice(axis, axis + len(parts.shape) - used)
            shape, strides = shape + parts.shape[skipped], strides + parts.strides[skipped]
            axis = skipped.stop
            continue
        extent, stride = parts.shape[axis], parts.strides[axis]
        if isinstance(each.type, t.Struct) and each.type.python_class is slice:
            bounds = calls.call_library(cx, slice_bounds, each, tuples.as_size(cx, extent))
            offset, step, count = (b.convert(leaf, ir.I64) for leaf in bounds.leaves)
            shape.append(count)
            strides.append(b.mul(stride, step))
        else:
            each = cx.dispatch(each, partial(_integer_index, cx))
            offset = tuples.position(
                cx, each, extent, partial(_out_of_bounds, cx, each, axis, extent)
            )
        data, axis = b.add(data, b.mul(offset, stride)), axis + 1
    rest = slice(axis, None)
    type = replace(parts.type, contiguous=parts.type.contiguous and bool(parts.shape[rest]))
    return _Parts(
        type, parts.descriptor, data, shape + parts.shape[rest], strides + parts.strides[rest]
    )


def _integer_index(cx: Context, index: Value) -> Value:
    if issubclass(index.type.python_class, float | np.floating | complex | np.complexfloating):
        raising.throw_like(cx, np.zeros(1).__getitem__, 0.5)
    if (
        index.type == t.BOOL
        or not hasattr(index.type.python_class, "__index__")
        or isinstance(index.type, t.Array)
    ):
        cx.refuse(f"compiled code cannot index an array with a {index.type}", _USUAL_INDEXES)
    return numbers.as_index(cx, index)


def _out_of_bounds(cx: Context, index: Value, axis: int, extent: ir.Value) -> NoReturn:
    message = f"index {{}} is out of bounds for axis {axis} with size {{}}"
    raising.throw_value(
        cx, raising.formatted(IndexError, message, index, tuples.as_size(cx, extent))
    )


def _element_or_view(cx: Context, parts: _Parts) -> Value:
    if parts.shape or parts.type.dtype.names:
        return _view(cx, parts)
    return load_number(cx.b, parts.type.dtype, parts.data, aligned=parts.type.aligned)


def get_item(cx: Context, array: Value, index: Value) -> Value:
    def get(one: Value) -> Value:
        if _has_index_array(cx, one):
            return _with_index_arrays(cx, indexing.gather, array, one)
        return _element_or_view(cx, _select(cx, _parts(array), one))

    return cx.dispatch(index, get)


def place_of_element(cx: Context, array: Value, index: Value) -> ir.Value:
    """Where `array[index]` is, after the usual checks."""
    parts = _select(cx, _parts(array), index)
    if parts.shape:
        cx.refuse("this needs one element of the array", "Give an int for each axis.")
    return parts.data


def get_row(cx: Context, array: Value, index: ir.Value) -> Value:
    """`array[index]`, for an I64 that is known to be in range."""
    parts = _parts(array)
    data = cx.b.add(parts.data, cx.b.mul(index, parts.strides[0]))
    return _element_or_view(
        cx, parts._replace(data=data, shape=parts.shape[1:], strides=parts.strides[1:])
    )


def set_item(cx: Context, array: Value, index: Value, value: Value) -> None:
    b, whole = cx.b, _parts(array)

    def put(one: Value) -> Value:
        if _has_index_array(cx, one):
            return _with_index_arrays(cx, indexing.scatter, array, one, value)
        parts = _select(cx, whole, one)
        if parts.shape:
            return calls.call_library(cx, making.assign_all, _view(cx, parts), value)
        if whole.type.may_be_hosts:
            cx.world.writes_arrays.raise_()
            cx.spec.writes_arrays = True
            is_read_only = b.ne(b.load(Descriptor.read_only, whole.descriptor), 0)
            raising.throw_if(cx, is_read_only, ValueError, "assignment destination is read-only")
            sharing = b.load(Descriptor.shared, whole.descriptor)
            records.require_unshared(cx, b.ne(sharing, 0))
            raising.throw_if(cx, b.eq(sharing, Descriptor.OVERLAPPING), RaceError, _OVERLAP)
            b.store(Descriptor.dirty, whole.descriptor, 1)
        return assign(cx, parts.type.dtype, parts.data, value, aligned=parts.type.aligned)

    cx.dispatch(index, put)


def allocate(cx: Context, dtype: np.dtype[Any], shape: list[Value]) -> Value:
    """One allocation holds the descriptor and then the elements."""
    b, header = cx.b, Descriptor.layout.size or 0
    if not shape or not t.is_number_class(dtype.type):
        cx.refuse(f"compiled code cannot make a {len(shape)}-D array of {dtype}", "Use a list.")
    spans: list[ir.Value] = [ir.constant(ir.INT, dtype.itemsize)]
    for extent in reversed(shape):
        spans.insert(0, b.mul(spans[0], extent.leaf))
    raising.throw_if(cx, b.lt(LONGEST, spans[0]), MemoryError)
    size, *strides = (b.convert(span, ir.I64) for span in spans)
    descriptor = b.alloc(cx.world.array_layout, b.add(size, header))
    for flag in (Descriptor.host, Descriptor.shared, Descriptor.read_only):
        b.store(flag, descriptor, 0)
    b.store(Descriptor.place, descriptor, b.add(descriptor, header))
    b.store(Descriptor.size, descriptor, size)
    extents = [b.convert(extent.leaf, ir.I64) for extent in shape]
    type = t.Array(
        dtype, len(shape), contiguous=True, aligned=True, may_be_new=True, may_be_hosts=False
    )
    return Value(type, [descriptor, b.add(descriptor, header), *extents, *strides])
