"""Lowers the primitives of `kvass.library.intrinsics`, which says what each of them means."""

from __future__ import annotations

import random
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from kvass import ir
from kvass.errors import CompileError
from kvass.library import intrinsics as declared
from kvass.library import iterators
from kvass.live import getters, host
from kvass.live.protocol import TYPE_VARIED
from kvass.python import (
    arrays,
    attributes,
    calls,
    captures,
    deferral,
    iteration,
    natives,
    numbers,
    operators,
    raising,
    records,
    texts,
    tuples,
    values,
)
from kvass.python import types as t
from kvass.python.refusal import DO_IT_OUTSIDE
from kvass.python.values import Value

if TYPE_CHECKING:
    from kvass.python.context import Context


_ON_PLAIN_VALUES = """machine cast reinterpret size position buffer buffer_like code_at set_code
substring blank_text place_of clone strides_of new_view""".split()
"""These are lowered once for each member of a union."""


def table() -> dict[Any, Callable[..., Value]]:
    lowerings = {name: globals()[name] for name in declared.PRIMITIVES}
    lowerings |= {name: partial(_for_each_member, lowerings[name]) for name in _ON_PLAIN_VALUES}
    return {function: lowerings[name] for name, function in declared.PRIMITIVES.items()}


def _for_each_member(lower: Callable[..., Value], cx: Context, *args: Value) -> Value:
    return cx.dispatch_all(args, partial(lower, cx))


def machine(cx: Context, name: Value, *operands: Value) -> Value:
    b, code, leaves = cx.b, values.known(cx, name), [operand.leaf for operand in operands]
    type = leaves[0].type
    if code in ir.OPCODES:
        return Value(operands[0].type, [b.compute(code, type, *leaves)])
    result = b.compute("math", ir.F64, *(b.convert(leaf, ir.F64) for leaf in leaves), attr=code)
    return Value(operands[0].type, [b.convert(result, type)])


def cast(cx: Context, cls: Value, *parts: Value) -> Value:
    type = t.Scalar(values.known(cx, cls))
    return Value(type, [cx.b.convert(part.leaf, values.machine_type(type)) for part in parts])


def reinterpret(cx: Context, cls: Value, number: Value) -> Value:
    type = t.Scalar(values.known(cx, cls))
    return Value(type, [cx.b.bitcast(number.leaf, values.machine_type(type))])


def is_constant(cx: Context, value: Value) -> Value:
    return values.boolean(all(isinstance(leaf, ir.Constant) for leaf in value.leaves))


def is_literal(cx: Context, value: Value) -> Value:
    natives.insist_on_literals(cx, value)
    return values.boolean(isinstance(value.type, t.Str) and value.type.text is not None)


def is_exactly(cx: Context, value: Value, cls: Value) -> Value:
    wanted = values.known(cx, cls)
    return operators.is_one_of(
        cx, value, [each for each in value.type.members if each.python_class is wanted]
    )


def same_or_equal(cx: Context, x: Value, y: Value) -> Value:
    return operators.same_or_equal(cx, x, y)


def as_int(cx: Context, value: Value, message: Value = values.NONE) -> Value:
    return numbers.as_index(cx, value, values.known(cx, message))


def size(cx: Context, count: Value) -> Value:
    return values.integer(cx.b.compute("assume", ir.INT, count.leaf, attr=(0, declared.LONGEST)))


def position(cx: Context, index: Value, length: Value, message: Value) -> Value:
    text = values.known(cx, message)
    return tuples.as_size(
        cx, tuples.position(cx, index, length.leaf, lambda: raising.throw(cx, IndexError, text))
    )


def custom_hash(cx: Context, value: Value) -> Value:
    def of(one: Value) -> Value:
        cls = one.type.python_class
        if cls.__hash__ is None:
            raising.throw(cx, TypeError, f"unhashable type: '{cls.__name__}'")
        if isinstance(one.type, t.Single):
            return values.integer(0)
        if not isinstance(one.type, t.Member) and (
            method := attributes.special(cx, one, "__hash__")
        ):
            return calls.call(cx, method, [])
        if not isinstance(one.type, t.Member | t.Ref | t.Struct):
            cx.refuse(f"a {cls.__name__} cannot be a key in compiled code", "Use a name for it.")
        return values.integer(cx.b.convert(one.leaf, ir.INT))

    return cx.dispatch(value, of)


def is_defining_hash(cx: Context) -> Value:
    frame = cx.frames
    while frame and frame.source.definition.name != "__hash__":
        frame = frame.caller
    return values.boolean(frame is not None)


def pull(cx: Context, iterable: Value) -> Value:
    return iteration.pull(cx, iterable)


def is_fleeting(cx: Context, value: Value) -> Value:
    return values.boolean(
        isinstance(value.type, t.Generator) and value.type.source.scope.is_immediate
    )


def by_cases(cx: Context, function: Value, value: Value, *rest: Value) -> Value:
    return cx.dispatch(value, lambda one: calls.call(cx, function, [one, *rest]))


def on_host(cx: Context, function: Value, *args: Value) -> Value:
    def evaluate(*chosen: Value) -> Value:
        for at, arg in enumerate(chosen):
            if isinstance(arg.type, t.Member):
                rows = (
                    [*chosen[:at], values.single(each), *chosen[at + 1 :]] for each in arg.type.cls
                )
                return tuples.choose(cx, [evaluate(*row) for row in rows], arg.leaf)
        live = [natives.constant(cx, each) for each in (function, *chosen)]
        try:
            result = live[0](*live[1:])
        except CompileError as error:
            cx.refuse(f"this needs {error}, which compiled code cannot use", DO_IT_OUTSIDE)
        except Exception as error:
            raising.throw(cx, type(error), *error.args)
        if isinstance(result, np.ndarray):
            return cx.world.captures.literal(cx, id(result), result)
        return captures.constant(result) or cx.world.captures.copied(
            cx, id(result), partial(getters.literal, result)
        )

    return cx.dispatch_all(args, evaluate)


def at_each_call(cx: Context, function: Value, *args: Value) -> Value:
    live = [values.known(cx, each) for each in (function, *args)]
    return cx.world.captures.read(cx, tuple(live), partial(live[0], *live[1:]))


def new_flag(cx: Context, cls: Value, value: Value) -> Value:
    return captures.flag(values.known(cx, cls), value)


def keyword_pairs(cx: Context, named: Value) -> Value:
    assert isinstance(named.type, t.Keywords)
    pairs = zip(map(texts.literal, named.type.names), values.unpack(cx, named), strict=True)
    return values.pack([values.pack(pair) for pair in pairs])


def keywords_from(cx: Context, pairs: Value) -> Value:
    rows = (values.unpack(cx, pair) for pair in values.unpack(cx, pairs))
    named = {values.known(cx, name): value for name, value in rows}
    return values.pack(list(named.values()), t.Keywords, names=tuple(named))


def new_array(cx: Context, cls: Value, shape: Value) -> Value:
    def make(cls: Value, shape: Value) -> Value:
        return arrays.allocate(cx, np.dtype(natives.constant(cx, cls)), values.unpack(cx, shape))

    return cx.dispatch_all([cls, shape], make)


def strides_of(cx: Context, array: Value) -> Value:
    return arrays.strides(cx, array)


def new_view(cx: Context, array: Value, shape: Value, strides: Value) -> Value:
    return arrays.restrided(cx, array, values.unpack(cx, shape), values.unpack(cx, strides))


def _record(cx: Context, value: Value) -> Value:
    if isinstance(value.type, t.Struct) and not host.is_library(value.type.cls):
        cx.world.classes.make_record(value.type.cls)
    if (
        not isinstance(value.type, t.Ref)
        or value.type.shape.code
        or value.type.python_class is random.Random
    ):
        cx.refuse(
            f"compiled code cannot copy a {value.type.python_class.__name__}", "Make a new one."
        )
    return value


def attribute_names(cx: Context, record: Value) -> list[str]:
    shape = records.shape_of(_record(cx, record))
    if not host.is_library(shape.cls):
        for listing in records.load(cx, record, host.NAMES).type.members:
            for name in getattr(getattr(listing, "object", None), "names", ()):
                shape.cell(name)
    return [name for name in cx.read(shape).cells if name != host.NAMES]


def clone(cx: Context, record: Value) -> Value:
    held = {name: records.load(cx, record, name) for name in attribute_names(cx, record)}
    is_container = host.is_library(records.shape_of(record).cls)
    for name in ["contents"] if is_container else held:
        records.note_access(cx, record, name, writes=False)
    return records.allocate(cx, records.shape_of(record), held)


def map_attributes(cx: Context, record: Value, function: Value, *rest: Value) -> Value:
    def mapped(one: Value) -> Value:
        return one if one.type == t.UNSET else calls.call(cx, function, [one, *rest])

    for name in attribute_names(cx, record):
        records.store(cx, record, name, cx.dispatch(records.load(cx, record, name), mapped))
    return values.NONE


def place_of(cx: Context, record: Value) -> Value:
    return values.integer(cx.b.convert(_record(cx, record).leaf, ir.INT))


def at_place(cx: Context, model: Value, place: Value) -> Value:
    return Value(t.Ref(records.shape_of(model)), [cx.b.convert(place.leaf, ir.REF)])


def per_item(cx: Context, name: str, make: Callable[[], Value]) -> Value:
    """Something that each item makes when it first needs it."""
    state = Value(t.Ref(cx.world.item_state), cx.item_state.leaves)
    cx.spec.needs_launch_at = cx.b.trace
    found = records.load(cx, state, name)
    made = [member for member in found.type.members if member != t.UNSET]
    with cx.join() as done:
        done.arrive_if(values.is_among(cx, found, made), lambda: values.narrow(cx, found, made))
        records.store(cx, state, name, value := make())
        done.arrive(value)
    return done.value


def printed(cx: Context) -> Value:
    cx.world.prints.raise_()
    return per_item(cx, "printed", lambda: calls.call(cx, values.single(list), []))


def unfinished_blocks(cx: Context) -> Value:
    cx.world.suspends.raise_()
    return per_item(cx, "blocks", lambda: calls.call_library(cx, iterators.no_blocks))


def item_index(cx: Context) -> Value:
    return records.load(cx, Value(t.Ref(cx.world.item_state), cx.item_state.leaves), "index")


def random_seed(cx: Context) -> Value:
    cx.world.uses_random = True
    return cx.world.captures.copied(cx, "random", getters.random_seed)


def _check_count(cx: Context, count: Value) -> None:
    raising.throw_if(cx, cx.b.lt(declared.LONGEST, count.leaf), MemoryError)


def buffer(cx: Context, count: Value) -> Value:
    _check_count(cx, count)
    return records.new_buffer(cx, cx.world.site_shape(cx.site(), declared.Buffer), count.leaf)


def buffer_like(cx: Context, model: Value, count: Value) -> Value:
    _check_count(cx, count)
    return records.new_buffer(cx, records.shape_of(model), count.leaf)


def modify(cx: Context, container: Value) -> Value:
    records.prepare_write(cx, container, "contents")
    return values.NONE


def plain_container(cx: Context, holder: Value) -> Value:
    deferral.require_plain(cx, holder, None)
    return holder


def plain_instance(cx: Context, holder: Value, attribute: Value) -> Value:
    deferral.require_plain(cx, holder, values.known(cx, attribute))
    return holder


def code_field(cx: Context) -> ir.Field:
    field = cx.world.field(cx.world.text_layout, "code", ir.U32)
    field.offset, field.external = 0, True  # CPython reads and writes it while copying
    return field


def _character(cx: Context, text: Value, index: Value) -> ir.Value:
    return cx.b.element(cx.world.text_layout, values.convert(cx, text, t.STR).leaf, index.leaf)


def code_at(cx: Context, text: Value, index: Value) -> Value:
    return values.integer(
        cx.b.convert(cx.b.load(code_field(cx), _character(cx, text, index)), ir.INT)
    )


def set_code(cx: Context, text: Value, index: Value, code: Value) -> Value:
    cx.b.store(code_field(cx), _character(cx, text, index), cx.b.convert(code.leaf, ir.U32))
    return values.NONE


def substring(cx: Context, text: Value, start: Value, length: Value) -> Value:
    return Value(t.STR, [_character(cx, text, start), cx.b.convert(length.leaf, ir.I64)])


def blank_text(cx: Context, length: Value) -> Value:
    _check_count(cx, length)
    count = cx.b.convert(length.leaf, ir.I64)
    return Value(t.STR, [cx.b.alloc(cx.world.text_layout, count), count])


def message(cx: Context, template: Value, *parts: Value) -> Value:
    return texts.deferred(texts.parse_format(values.known(cx, template), parts, {}))


def fail_like(cx: Context, function: Value, *args: Value) -> Value:
    raising.throw_like(cx, *(values.known(cx, each) for each in (function, *args)))


def refuse(cx: Context, problem: Value, remedy: Value) -> Value:
    cx.refuse(values.known(cx, problem), values.known(cx, remedy))


def rarely(cx: Context) -> Value:
    return values.NONE if cx.world.lessons.types_vary else cx.stop(TYPE_VARIED)


def usually(cx: Context, value: Value, key: Value) -> Value:
    rank = values.known(cx, key)
    best = max(
        value.type.members,
        key=lambda each: rank(each.object if isinstance(each, t.Single) else each.items),  # type: ignore[attr-defined]
    )
    if cx.world.lessons.types_vary:
        return value
    cx.when(cx.b.not_(values.is_among(cx, value, [best])), lambda: cx.stop(TYPE_VARIED))
    return values.narrow(cx, value, [best])


def poll(cx: Context) -> Value:
    cx.b.emit("poll", (), ())
    return values.NONE
