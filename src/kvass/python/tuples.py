"""Tuples whose length is known while compiling, and the indexing that all sequences share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NoReturn

from kvass import ir
from kvass.library import builtins as library
from kvass.library.intrinsics import LONGEST
from kvass.python import attributes, calls, numbers, operators, raising, values
from kvass.python import types as t
from kvass.python.refusal import Restart
from kvass.python.values import Value

if TYPE_CHECKING:
    from kvass.python.context import Context

_LONGEST_MADE = 64
_MOST_LENGTHS = 3


def position(
    cx: Context, index: Value, length: ir.Value, out_of_range: Callable[[], NoReturn]
) -> ir.Value:
    """The I64 offset that an int index stands for, counting from the end if it is negative."""
    b, length = cx.b, cx.b.convert(length, ir.I64)
    offset = b.convert(index.leaf, ir.I64)
    offset = b.select(b.lt(index.leaf, 0), b.add(offset, length), offset)
    cx.when(b.le(b.convert(length, ir.U64), b.convert(offset, ir.U64)), out_of_range)
    return offset


def as_size(cx: Context, word: ir.Value) -> Value:
    """An I64 length or offset, as an int."""
    return values.integer(
        cx.b.compute("assume", ir.INT, cx.b.convert(word, ir.INT), attr=(0, LONGEST))
    )


def choose(cx: Context, items: Sequence[Value], offset: ir.Value) -> Value:
    if (known := ir.number(offset)) is not None:
        return items[known]
    result = items[-1]
    for index in reversed(range(len(items) - 1)):
        result = values.select(cx, cx.b.eq(offset, index), items[index], result)
    return result


def get_item(cx: Context, value: Value, index: Value) -> Value:
    items = values.unpack(cx, value)
    if index.type.python_class is slice:
        try:
            parts = [
                values.known(cx, attributes.load(cx, index, part))
                for part in ("start", "stop", "step")
            ]
            return values.pack(items[slice(*parts)])
        except (values.Varies, TypeError, ValueError):
            return operators.get_item(cx, calls.call_library(cx, library.long_tuple, value), index)
    message = f"tuple indices must be integers or slices, not {index.type.python_class.__name__}"
    offset = position(
        cx,
        numbers.as_index(cx, index, message),
        ir.constant(ir.I64, len(items)),
        lambda: raising.throw_like(cx, ().__getitem__, 0),
    )
    return choose(cx, items, offset) if items else cx.stop()


def keeps_growing(cx: Context, length: int) -> bool:
    """Whether this expression makes tuples of ever more lengths, and so must make a long one."""
    node, lessons = cx.frame.node, cx.world.lessons
    if node not in lessons.long_tuples and not cx.frame.source.is_library:
        lengths = cx.world.tuple_lengths[node]
        lengths.add(length)
        if len(lengths) > _MOST_LENGTHS:
            lessons.long_tuples.add(node)
            raise Restart
    return node in lessons.long_tuples


def combine(cx: Context, name: str, x: Value, y: Value) -> Value | None:
    """Concatenation and repetition, where the result has a known length."""
    if name == "add" and isinstance(x.type, t.Tuple) and isinstance(y.type, t.Tuple):
        items = values.unpack(cx, x) + values.unpack(cx, y)
        return None if keeps_growing(cx, len(items)) else values.pack(items)
    for repeated, count in ((x, y), (y, x)):
        if name == "mul" and isinstance(repeated.type, t.Tuple) and count.type == t.INT:
            times, items = ir.number(count.leaf), values.unpack(cx, repeated)
            if times is not None and times * len(items) <= _LONGEST_MADE:
                return values.pack(items * times)
    return None


def compare(cx: Context, name: str, x: Value, y: Value) -> Value:
    """The first items that differ decide, and otherwise the lengths do."""
    left, right = values.unpack(cx, x), values.unpack(cx, y)
    with cx.join() as done:
        for a, b in zip(left, right, strict=False):

            def decide(a: Value = a, b: Value = b) -> Value:
                return (
                    values.boolean(name == "ne")
                    if name in ("eq", "ne")
                    else operators.compare(cx, name, a, b)
                )

            done.arrive_if(cx.b.not_(operators.same_or_equal(cx, a, b).leaf), decide)
        done.arrive(
            operators.compare(cx, name, values.integer(len(left)), values.integer(len(right)))
        )
    return done.value


def unpack(cx: Context, value: Value, count: int, star: int | None) -> list[Value]:
    """The values for `count` targets, of which the one at `star` takes a list of the rest."""

    def fixed(one: Value) -> Value:
        if isinstance(one.type, t.Tuple) and star is None and len(one.type.items) == count:
            return values.pack(values.unpack(cx, one))
        name = one.type.python_class.__name__
        if isinstance(one.type, t.Scalar | t.Single):
            raising.throw(cx, TypeError, f"cannot unpack non-iterable {name} object")
        least = count - (star is not None)
        items = calls.call_library(
            cx, library.unpacked, one, values.integer(least), values.boolean(star is not None)
        )
        if star is None:
            return values.pack(
                [operators.get_item(cx, items, values.integer(i)) for i in range(count)]
            )
        before = [operators.get_item(cx, items, values.integer(i)) for i in range(star)]
        after = [
            operators.get_item(cx, items, values.integer(i)) for i in range(star + 1 - count, 0)
        ]
        rest = calls.call_library(
            cx, library.middle, items, *map(values.integer, (star, len(after)))
        )
        return values.pack([*before, rest, *after])

    return values.unpack(cx, cx.dispatch(value, fixed))
