"""Makes updates of shared objects wait in a log, which is replayed in the order of the items.

An entry is a closure over the update's operands. Whether anything else touches what the updates
change is not decided here: the replay is watched for races like one more item.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn

from kvass import ir
from kvass.ir.runtime import fixed_field
from kvass.live import host
from kvass.live.lessons import Line
from kvass.live.protocol import CANNOT_WAIT, Descriptor
from kvass.python import attributes, calls, expressions, raising, records, values
from kvass.python import types as t
from kvass.python.refusal import Restart
from kvass.python.scopes import Scope
from kvass.python.shapes import Shape
from kvass.python.source import Source
from kvass.python.updates import ROOT, Role, Split, Update, is_repeatable, recognise
from kvass.python.values import Value

if TYPE_CHECKING:
    from kvass.python.context import Context

HEAD = fixed_field(ir.Layout("head"), "first", ir.REF)
"""Each item has one of these, which leads to its first entry."""


class Log:
    def __init__(self) -> None:
        self.entries = Shape(Log)
        self.candidates: dict[Line, Line] = {}
        """For each line of an update, its first."""
        self.waiting: set[Line] = set()
        self.sources: dict[Split, Source] = {}


def _link(cx: Context, name: str, shape: Shape) -> ir.Field:
    return cx.world.field(shape.layout, name, ir.REF)


def _head(cx: Context) -> ir.Field:
    """Of the item's state. It is zero during the replay, when nothing waits."""
    return _link(cx, "<head>", cx.world.item_state)


def _last(cx: Context) -> ir.Field:
    return _link(cx, "<last>", cx.world.item_state)


def _next(cx: Context) -> ir.Field:
    return _link(cx, "<next>", cx.world.log.entries)


def open_log(cx: Context, head: ir.Operand, last: ir.Operand = 0) -> None:
    cx.b.store(_head(cx), cx.item_state.leaf, head)
    cx.b.store(_last(cx), cx.item_state.leaf, last)


def last_entry(cx: Context) -> ir.Value:
    return cx.b.load(_last(cx), cx.item_state.leaf)


def replay(cx: Context, head: ir.Value) -> None:
    b, log, cursor = cx.b, cx.world.log, (head, "entry")
    cx.env[cursor] = values.word(b.load(HEAD, head))
    with cx.join() as done:

        def step() -> None:
            entry = cx.env[cursor].leaf
            done.arrive_if(b.eq(entry, 0))
            calls.call(cx, records.load(cx, Value(t.Ref(log.entries), [entry]), "rest"), [])
            cx.env[cursor] = values.word(b.load(_next(cx), entry))

        cx.loop(log, step)
    del cx.env[cursor]


def now_or_later(
    cx: Context, node: ast.stmt | ast.Call, lower: Callable[[], Value | None]
) -> Value:
    """`lower` lowers the node as it stands."""

    def run() -> Value:
        return lower() or values.NONE

    log, choices, source = cx.world.log, cx.world.lessons.sharing, cx.frame.source
    if not choices or source.is_library or source in log.sources.values():
        return run()
    line = source.file, node.lineno
    if line in choices.immediate or raising.catchable(cx) or not (update := recognise(node)):
        return run()
    if not (found := _find_root(cx, update)):
        return run()
    depth, root = found
    for number in range(node.lineno, (node.end_lineno or node.lineno) + 1):
        log.candidates.setdefault((source.file, number), line)
    is_shared = cx.dispatch(root, lambda one: values.boolean(_is_shared(cx, one))).leaf
    is_guessed = choices.guesses and _looks_like_a_total(cx, update, root)
    if cx.decided(is_shared) is False or not (line in choices.waiting or is_guessed):
        return run()
    log.waiting.add(line)
    waits = cx.b.and_(is_shared, cx.b.ne(cx.b.load(_head(cx), cx.item_state.leaf), 0))
    return cx.branch(values.boolean(waits), lambda: _postpone(cx, update, depth, root), run)


def _is_a(value: Value, *classes: type) -> bool:
    return all(issubclass(member.python_class, classes) for member in value.type.members)


def _find_root(cx: Context, update: Update) -> tuple[int, Value] | None:
    """The last link of the chain that can be evaluated twice, and cannot insert into a dict."""
    if not isinstance(update.chain[0], ast.Name):
        return None
    depth, value = 0, expressions.evaluate(cx, update.chain[0])
    for link in update.chain[1:]:
        if isinstance(link, ast.Attribute):
            is_plain = all(_is_plain(cx, member, link.attr) for member in value.type.members)
        else:
            is_plain = is_repeatable(link) and _is_a(value, list, tuple)
        if not is_plain:
            break
        depth, value = depth + 1, expressions.evaluate(cx, link)
    return depth, value


def _is_plain(cx: Context, type: t.Type, name: str) -> bool:
    """Whether reading or assigning the attribute runs none of the user's code."""
    found = (
        cx.world.classes.lookup(attributes.implementation(type), each)
        for each in (name, "__getattr__", "__setattr__")
    )
    return not any(isinstance(each, property) or host.is_method_like(each) for each in found)


def _looks_like_a_total(cx: Context, update: Update, root: Value) -> bool:
    """An element of a list or an array is more often the item's own."""
    if any(isinstance(link, ast.Subscript) for link in (*update.chain, *update.targets)):
        return _is_a(root, dict)
    return update.reads_first or not update.targets


def _is_shared(cx: Context, value: Value) -> ir.Value:
    match value.type:
        case t.Array(may_be_hosts=True):
            cx.world.tracks_owners.raise_()
            return cx.b.ne(cx.b.load(Descriptor.shared, value.leaf), 0)
        case t.Ref(shape=shape) if cx.read(shape.root.hosted):
            cx.world.tracks_owners.raise_()
            return cx.b.load(records.shared_field(cx, shape.root), value.leaf)
    return ir.constant(ir.BOOL, False)


def cannot_wait(cx: Context) -> NoReturn:
    """The update on the current line."""
    choices, frame = cx.world.lessons.sharing, cx.frame
    assert choices
    choices.immediate.add(cx.world.log.candidates[frame.source.file, frame.node.lineno])  # type: ignore[attr-defined]
    raise Restart


def require_plain(cx: Context, holder: Value, attribute: str | None) -> None:
    for member in holder.type.members:
        is_container = isinstance(member, t.Array) or member.python_class.__module__ in (
            "builtins",
            "collections",
        )
        if not (_is_plain(cx, member, attribute) if attribute else is_container):
            cannot_wait(cx)


def _postpone(cx: Context, update: Update, depth: int, root: Value) -> Value:
    b, frame, log, split = cx.b, cx.frame, cx.world.log, update.split(depth)
    before = last_entry(cx)
    keeps_items = _is_a(root, dict) and split.root is update.chain[-1]
    captured = {ROOT: root}
    for name, (node, role) in split.operands.items():
        role = Role.KEPT if role is Role.ASSIGNED and keeps_items else role
        operand = expressions.evaluate(cx, node)
        captured[name] = cx.dispatch(operand, lambda one, role=role: _frozen(cx, one, role))  # type: ignore[misc]
    # An operand that has made updates of its own may have changed what this one should have read.
    last, again = (
        last_entry(cx),
        values.convert(cx, expressions.evaluate(cx, split.root), root.type),
    )
    upsets = [b.ne(x, y) for x, y in zip(root.leaves, again.leaves, strict=True)]
    upsets += [b.ne(last, before)] * update.reads_first
    cx.when(b.any_of(upsets), lambda: cx.stop(CANNOT_WAIT))

    if split not in log.sources:
        split.definition.name, outer = frame.source.definition.name, frame.source
        log.sources[split] = Source(
            split.definition, Scope(split.definition), outer.file, outer.qualname, is_library=False
        )
    details = {"source": log.sources[split], "namespace": t.Single(frame.namespace)}
    rest = values.pack(list(captured.values()), t.Closure, captured=tuple(captured), **details)
    entry = records.allocate(cx, log.entries, {"rest": rest}).leaf
    b.store(_next(cx), entry, 0)
    with b.if_(b.eq(last, 0)):
        b.store(HEAD, b.load(_head(cx), cx.item_state.leaf), entry)
    with b.if_(b.ne(last, 0)):
        b.store(_next(cx), last, entry)
    b.store(_last(cx), cx.item_state.leaf, entry)
    return values.NONE


def _frozen(cx: Context, operand: Value, role: Role) -> Value:
    """The operand in a form that the item's later steps cannot affect."""
    type = operand.type
    if role is Role.CHOOSER:
        return operand if type in (t.Single(min), t.Single(max)) else cannot_wait(cx)
    is_fixed = not any(
        isinstance(part, t.Ref | t.Array | t.Generator | t.Draft) for part in t.parts_of(type)
    )
    if is_fixed or role is Role.KEPT:
        return operand
    if role is Role.CONSUMED and isinstance(type, t.Generator):
        return calls.call(cx, values.single(list), [operand])
    is_container = isinstance(type, t.Array) or (isinstance(type, t.Ref) and type.shape.contents)
    if role is Role.CONSUMED and is_container and hasattr(type.python_class, "copy"):
        return calls.call(cx, attributes.load(cx, operand, "copy"), [])
    cannot_wait(cx)
