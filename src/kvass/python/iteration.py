"""Iteration, from the inside: a generator is inlined, with the loop's body at each `yield`.

Lists, ranges, `zip` and the rest are generators in the library, so they all end up as plain loops.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from kvass import ir
from kvass.errors import Error
from kvass.python import attributes, calls, construction, raising, tuples, values
from kvass.python import types as t
from kvass.python.source import Source
from kvass.python.values import Value

if TYPE_CHECKING:
    from kvass.python.context import Context

Consumer = Callable[[Value], None]

_UNSTARTED, _SUSPENDED, _FINISHED = range(3)
_ALWAYS_UNROLLED = 4
_MOST_COPIES = 16


def _progress_field(cx: Context) -> ir.Field:
    layout = cx.world.site_shape(None, t.Generator).layout
    return cx.world.field(layout, "progress", ir.I32)


def make_generator(cx: Context, source: Source, function: Value, bound: Sequence[Value]) -> Value:
    progress = values.NONE
    if not source.scope.is_immediate:
        field = _progress_field(cx)
        progress = values.word(cx.b.alloc(field.layout))
        cx.b.store(field, progress.leaf, _UNSTARTED)
    generator = values.pack([progress, function, *bound], t.Generator, source=source)
    cx.check_size(generator.type)
    return generator


def iterate(cx: Context, iterable: Value, consumer: Consumer) -> None:
    def iterate_one(one: Value) -> Value:
        _iterate(cx, one, consumer)
        return values.NONE

    cx.dispatch(iterable, iterate_one)


def _iterate(cx: Context, iterable: Value, consumer: Consumer) -> None:
    name = iterable.type.python_class.__name__
    match iterable.type:
        case t.Tuple():
            return _iterate_items(cx, values.unpack(cx, iterable), consumer)
        case t.Single(object=cls) if isinstance(cls, type) and issubclass(cls, enum.Enum):
            return _iterate_items(cx, construction.enum_members(cls), consumer)
        case t.Generator():
            return _run_generator(cx, iterable, consumer)
    if not (method := attributes.special(cx, iterable, "__iter__")):
        if attributes.special(cx, iterable, "__getitem__"):
            cx.refuse(
                f"{name} has __getitem__ but no __iter__",
                "Give it an __iter__ that yields its items.",
            )
        raising.throw(cx, TypeError, f"'{name}' object is not iterable")
    function = values.unpack(cx, method)[0]
    if calls.resolve(cx, function.type)[0].scope.is_generator:
        calls.inline(cx, function, [iterable], _in_this_frame(cx, consumer))
        return None
    iterator = calls.call(cx, method, [])
    if not all(isinstance(member, t.Generator) for member in iterator.type.members):
        cx.refuse(f"{name} is an iterator with __next__", "Write its __iter__ as a generator.")
    return iterate(cx, iterator, consumer)


def _in_this_frame(cx: Context, consumer: Consumer) -> Consumer:
    frame, node = cx.frame, cx.frame.node

    def consume(item: Value) -> None:
        generator, resume_at = cx.frame, cx.frame.node
        cx.locate(frame, node)
        consumer(item)
        cx.locate(generator, resume_at)

    return consume


def _run_generator(cx: Context, generator: Value, consumer: Consumer) -> None:
    b, (progress, function, *bound) = cx.b, values.unpack(cx, generator)
    field = _progress_field(cx)
    with cx.join() as done:
        if progress.leaves:
            state = b.load(field, progress.leaf)
            done.arrive_if(b.eq(state, _FINISHED))
            message = "compiled code cannot resume a generator that a loop left; make it a list"
            raising.throw_if(cx, b.eq(state, _SUSPENDED), Error, message)
            b.store(field, progress.leaf, _SUSPENDED)
        calls.inline(cx, function, bound, _in_this_frame(cx, consumer))
        if progress.leaves:
            b.store(field, progress.leaf, _FINISHED)


def _iterate_items(cx: Context, items: list[Value], consumer: Consumer) -> None:
    """Unrolling gives each item its own type and a constant position, but it repeats the body."""
    count, copies = len(items), cx.copies
    is_mixed = len({item.type.key for item in items}) > 1
    if count <= 1 or (copies * count <= _MOST_COPIES and (count <= _ALWAYS_UNROLLED or is_mixed)):
        cx.copies *= count
        try:
            for item in items:
                consumer(item)
        finally:
            cx.copies = copies
    else:
        stop = ir.constant(ir.I64, count)
        cx.count(cx.frame.node, stop, lambda index: consumer(tuples.choose(cx, items, index)))
