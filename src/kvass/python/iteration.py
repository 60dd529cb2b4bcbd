"""Iteration, from the inside: a generator is inlined, with the loop's body at each `yield`.

Lists, ranges, `zip` and the rest are generators in the library, so they all end up as plain loops.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from types import GeneratorType
from typing import TYPE_CHECKING, NoReturn

from kvass import ir
from kvass.library import builtins as library
from kvass.library import iterators
from kvass.live.protocol import GENERATOR_RESUMED
from kvass.python import attributes, calls, construction, handlers, raising, tuples, values
from kvass.python import types as t
from kvass.python.refusal import Restart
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


def learn_resumable(cx: Context, source: Source) -> NoReturn:
    if source.definition in cx.world.lessons.resumable:
        cx.refuse("generators are nested too deeply here", "Gather some of them with list().")
    cx.world.lessons.resumable.add(source.definition)
    raise Restart


def pull(cx: Context, iterable: Value) -> Value:
    """An iterator that `library.advance` can take one item from."""

    def pull_one(one: Value) -> Value:
        if isinstance(one.type, t.Generator):
            learn_resumable(cx, one.type.source)
        if one.type.python_class is GeneratorType or attributes.special(cx, one, "__next__"):
            return one
        if isinstance(one.type, t.Tuple | t.Single):
            one = calls.call_library(cx, library.long_tuple, one)
        method = _iter_method(cx, one)
        function = values.unpack(cx, method)[0]
        source = calls.resolve(cx, function.type)[0]
        if source.scope.is_generator:
            return calls.call_specialised(cx, function, source.resumable, [one])
        return pull(cx, calls.call(cx, method, []))

    return cx.dispatch(iterable, pull_one)


def make_generator(cx: Context, source: Source, function: Value, bound: Sequence[Value]) -> Value:
    lessons = cx.world.lessons
    may_be_resumed = lessons.resumes_generators and not source.scope.is_immediate
    if may_be_resumed or source.definition in lessons.resumable:
        return calls.call_specialised(cx, function, source.resumable, bound)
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


def _iter_method(cx: Context, iterable: Value) -> Value:
    if method := attributes.special(cx, iterable, "__iter__"):
        return method
    if attributes.special(cx, iterable, "__getitem__"):
        return values.pack([values.single(iterators.by_index), iterable], t.Method)
    raising.throw(cx, TypeError, f"'{iterable.type.python_class.__name__}' object is not iterable")


def _iterate(cx: Context, iterable: Value, consumer: Consumer) -> None:
    match iterable.type:
        case t.Tuple():
            return _iterate_items(cx, values.unpack(cx, iterable), consumer)
        case t.Single(object=cls) if isinstance(cls, type) and issubclass(cls, enum.Enum):
            return _iterate_items(cx, construction.enum_members(cls), consumer)
        case t.Generator():
            return _run_generator(cx, iterable, consumer)
    method = _iter_method(cx, iterable)
    function = values.unpack(cx, method)[0]
    source = calls.resolve(cx, function.type)[0]
    if source.scope.is_generator and source.definition not in cx.world.lessons.resumable:
        return _inline_generator(cx, function, [iterable], consumer)

    def exhaust(iterator: Value) -> Value:
        if isinstance(iterator.type, t.Generator):
            _run_generator(cx, iterator, consumer)
        else:
            _inline_generator(cx, values.single(iterators.remaining), [iterator], consumer)
        return values.NONE

    cx.dispatch(calls.call(cx, method, []), exhaust)
    return None


def _inline_generator(cx: Context, function: Value, bound: list[Value], consumer: Consumer) -> None:
    frame, node, outer_handlers = cx.frame, cx.frame.node, cx.handlers

    def consume(item: Value) -> None:
        generator, resume_at, own_handlers = cx.frame, cx.frame.node, cx.handlers
        cx.locate(frame, node)
        cx.handlers = outer_handlers
        try:
            consumer(item)
        finally:
            cx.handlers = own_handlers
        cx.locate(generator, resume_at)

    def run() -> Value:
        return calls.inline(cx, function, bound, consume)

    def forbid(raised: Value) -> None:
        raising.throw(cx, RuntimeError, "generator raised StopIteration")

    if issubclass(StopIteration, raising.catchable(cx)):
        handlers.catching(cx, (StopIteration,), run, forbid)
    else:
        run()


def _run_generator(cx: Context, generator: Value, consumer: Consumer) -> None:
    b, (progress, function, *bound) = cx.b, values.unpack(cx, generator)
    field = _progress_field(cx)
    with cx.join() as done:
        if progress.leaves:
            state = b.load(field, progress.leaf)
            done.arrive_if(b.eq(state, _FINISHED))
            cx.when(b.eq(state, _SUSPENDED), lambda: cx.stop(GENERATOR_RESUMED))
            b.store(field, progress.leaf, _SUSPENDED)
        _inline_generator(cx, function, bound, consumer)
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
