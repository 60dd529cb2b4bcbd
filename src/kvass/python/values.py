"""How a Python value is held: as a flat row of IR values, its leaves.

A product is its items' leaves, end to end. A union is a tag and then slots that its members share.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from kvass import ir
from kvass.python import types as t

if TYPE_CHECKING:
    from kvass.python.context import Context


class Implication(NamedTuple):
    """If a test comes out as `truth`, then `subject` is one of the members with these keys."""

    truth: bool
    subject: Value
    keys: frozenset[Hashable]


class Value:
    __slots__ = ("implies", "leaves", "origin", "type")

    def __init__(self, type: t.Type, leaves: Sequence[ir.Value] = ()) -> None:
        self.type = type
        self.leaves = tuple(leaves)
        self.origin = self
        """The value that this one is a narrowed view of."""
        self.implies: tuple[Implication, ...] = ()

    @property
    def leaf(self) -> ir.Value:
        assert not isinstance(self.type, t.Union), f"{self.type} needs a dispatch"
        return self.leaves[0]


NONE, UNSET, NOT_IMPLEMENTED = Value(t.NONE), Value(t.UNSET), Value(t.NOT_IMPLEMENTED)


def boolean(leaf: ir.Value | bool, implies: Sequence[Implication] = ()) -> Value:
    value = Value(t.BOOL, [leaf if isinstance(leaf, ir.Value) else ir.constant(ir.BOOL, leaf)])
    value.implies = tuple(implies)
    return value


def integer(leaf: ir.Value | int) -> Value:
    return Value(t.INT, [leaf if isinstance(leaf, ir.Value) else ir.constant(ir.INT, leaf)])


def word(leaf: ir.Value) -> Value:
    return Value(t.WORD, [leaf])


def single(object: Any) -> Value:
    return Value(t.Single(object))


def number(live: Any) -> Value:
    type_ = t.Scalar(type(live))
    parts = (live.real, live.imag) if type_.kind == "c" else (live,)
    return Value(type_, [ir.constant(machine_type(type_), part) for part in parts])


def pack(items: Sequence[Value], kind: Any = t.Tuple, **details: Any) -> Value:
    type = kind(tuple(item.type for item in items), **details)
    return Value(type, [leaf for item in items for leaf in item.leaves])


def machine_type(type: t.Scalar) -> ir.Type:
    """Of the number, or of each part of a complex one. A half float is held as a float."""
    if type.cls is int:
        return ir.INT
    dtype = np.dtype(type.cls)
    if dtype.kind in "fc":
        return ir.F64 if dtype.char in "dD" else ir.F32
    kind: ir.types.Kind = "signed" if dtype.kind == "i" else "unsigned"
    return ir.BOOL if dtype.kind == "b" else ir.types.get(kind, 8 * dtype.itemsize, 1)


class _UnionPlan(NamedTuple):
    leaves: tuple[ir.Type, ...]
    slots: dict[Hashable, list[int]]
    embeds_int: bool
    """An int is held as the equal double, so that arithmetic with floats ignores the tag."""
    nullable: t.Ref | None
    """There is no tag: the union is this reference, or zero for None."""


class Representation:
    def __init__(self, *, embeds_ints: bool) -> None:
        self._embeds_ints = embeds_ints
        self._tags: dict[Hashable, int] = {}
        self._leaves: dict[t.Type, tuple[ir.Type, ...]] = {}
        self._plans: dict[t.Type, _UnionPlan] = {}

    def tag(self, member: t.Type) -> ir.Value:
        """The same in every union, so that widening one leaves its tag alone."""
        return ir.constant(ir.I32, self._tags.setdefault(member.key, len(self._tags)))

    def leaves(self, type: t.Type) -> tuple[ir.Type, ...]:
        leaves = self._leaves.get(type)
        if leaves is None:
            leaves = self._leaves[type] = self._find_leaves(type)
        return leaves

    def _find_leaves(self, type: t.Type) -> tuple[ir.Type, ...]:
        match type:
            case t.Scalar():
                return (machine_type(type),) * (2 if type.kind == "c" else 1)
            case t.Raw():
                return (type.machine,)
            case t.Ref():
                return (ir.REF,)
            case t.Member():
                return (ir.I32,)
            case t.Str(text=None):
                return ir.REF, ir.I64
            case t.Array():  # its descriptor, its first element, its shape and its strides
                return (ir.REF, ir.REF) + (ir.I64,) * (2 * type.ndim)
            case t.Product():
                return tuple(leaf for item in type.items for leaf in self.leaves(item))
            case t.Union(options=[_, *_]):
                return self.plan(type).leaves
        return ()

    def plan(self, union: t.Type) -> _UnionPlan:
        if union not in self._plans:
            self._plans[union] = self._make_plan(union.members)
        return self._plans[union]

    def _make_plan(self, members: tuple[t.Type, ...]) -> _UnionPlan:
        refs = [member for member in members if isinstance(member, t.Ref)]
        if len(members) == 2 and refs and t.NONE in members:
            return _UnionPlan((ir.REF,), {refs[0].key: [0], t.NONE.key: []}, False, refs[0])
        has_double = t.FLOAT in members or t.Scalar(np.float64) in members
        embeds = self._embeds_ints and has_double and t.INT in members
        held = {m.key: (ir.F64,) if embeds and m == t.INT else self.leaves(m) for m in members}
        most: Counter[ir.Type] = Counter()
        for leaves in held.values():
            most |= Counter(leaves)
        shared = sorted(most.elements(), key=repr)
        slots = {
            key: [1 + shared.index(leaf) + leaves[:i].count(leaf) for i, leaf in enumerate(leaves)]
            for key, leaves in held.items()
        }
        return _UnionPlan((ir.I32, *shared), slots, embeds, None)


def split(cx: Context, types: Sequence[t.Type], leaves: Sequence[ir.Value]) -> list[Value]:
    values, start = [], 0
    for type in types:
        stop = start + len(cx.held.leaves(type))
        values.append(Value(type, leaves[start:stop]))
        start = stop
    return values


def unpack(cx: Context, product: Value) -> list[Value]:
    assert isinstance(product.type, t.Product)
    return split(cx, product.type.items, product.leaves)


def _tag_of(cx: Context, value: Value) -> ir.Value:
    if not isinstance(value.type, t.Union):
        return cx.held.tag(value.type)
    if reference := cx.held.plan(value.type).nullable:
        return cx.b.select(cx.b.eq(value.leaves[0], 0), cx.held.tag(t.NONE), cx.held.tag(reference))
    return value.leaves[0]


def is_among(cx: Context, value: Value, members: Sequence[t.Type]) -> ir.Value:
    """Whether `value` is one of these members of its type."""
    others = [member for member in value.type.members if member not in members]
    if not members or not others:
        return ir.constant(ir.BOOL, bool(members))
    tag = _tag_of(cx, value)
    # Of two equal ways to ask, always the same one, so that an earlier answer is recognised.
    fewer = min(members, others, key=lambda group: (len(group), str(group[0])))
    found = cx.b.any_of(cx.b.eq(tag, cx.held.tag(member)) for member in fewer)
    return found if fewer is members else cx.b.not_(found)


def project(cx: Context, value: Value, member: t.Type) -> Value:
    """`value` as one member of its type. The leaves are meaningless if it is another."""
    if not isinstance(value.type, t.Union):
        return value
    plan = cx.held.plan(value.type)
    leaves = [value.leaves[slot] for slot in plan.slots[member.key]]
    if plan.embeds_int and member == t.INT:
        leaves = [cx.b.compute("extract", ir.INT, *leaves)]
    return Value(member, leaves)


def narrow(cx: Context, value: Value, members: Sequence[t.Type]) -> Value:
    """`value`, known to be one of these members of its type."""
    if len(members) == len(value.type.members):
        return value
    target = t.union_of(members)
    result = (
        project(cx, value, target) if len(members) == 1 else _regroup(cx, value, members, target)
    )
    result.origin = value.origin
    return result


def convert(cx: Context, value: Value, target: t.Type) -> Value:
    """`value` as a type that holds it. This never branches."""
    if value.type == target:
        return value
    if isinstance(target, t.Union):
        return _regroup(cx, value, value.type.members, target)
    assert not isinstance(value.type, t.Union), f"{value.type} is wider than {target}"
    if isinstance(target, t.Product):
        items = map(partial(convert, cx), unpack(cx, value), target.items)
        return Value(target, [leaf for item in items for leaf in item.leaves])
    if isinstance(value.type, t.Member) and target == t.STR:
        return cx.world.captures.text_of_member(cx, value)
    if isinstance(value.type, t.Str) and value.type.text is not None:
        place = cx.world.captures.literal(cx, value.type.text, value.type.text).leaves[0]
        return Value(t.STR, [place, ir.constant(ir.I64, len(value.type.text))])
    return Value(target, value.leaves)


def _regroup(cx: Context, value: Value, members: Sequence[t.Type], target: t.Type) -> Value:
    b, plan = cx.b, cx.held.plan(target)
    homes = {member.key: member for member in target.members}
    filled: dict[int, ir.Value] = {}
    for member in members:
        leaves = convert(cx, project(cx, value, member), homes[member.key]).leaves
        if plan.embeds_int and member == t.INT:
            leaves = (b.compute("embed", ir.F64, *leaves),)
        held = dict(zip(plan.slots[member.key], leaves, strict=True))
        if plan.nullable and not held:
            held[0] = ir.constant(ir.REF, 0)
        for slot, leaf in held.items():
            clash = filled.get(slot, leaf) is not leaf
            filled[slot] = (
                b.select(is_among(cx, value, [member]), leaf, filled[slot]) if clash else leaf
            )
    if not plan.nullable:
        filled[0] = _tag_of(cx, value)
    return Value(
        target, [filled.get(i) or ir.constant(leaf, 0) for i, leaf in enumerate(plan.leaves)]
    )


def select(cx: Context, test: ir.Value, chosen: Value, otherwise: Value) -> Value:
    type = t.join(chosen.type, otherwise.type)
    pairs = zip(convert(cx, chosen, type).leaves, convert(cx, otherwise, type).leaves, strict=True)
    return Value(type, [cx.b.select(test, x, y) for x, y in pairs])


class Varies(Exception):
    """The value is not known while compiling."""


def known(cx: Context, value: Value) -> Any:
    """The Python object that a constant value stands for."""
    match type := value.type:
        case t.Single():
            return type.object
        case t.Str(text=str(text)):
            return text
        case t.Scalar() if None not in (parts := [ir.number(leaf) for leaf in value.leaves]):
            return type.cls(complex(*parts) if type.kind == "c" else parts[0])
        case t.Tuple() if type.cls is tuple:
            return tuple(known(cx, item) for item in unpack(cx, value))
    raise Varies
