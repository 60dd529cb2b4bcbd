"""Lowers expressions."""

from __future__ import annotations

import ast
import collections
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NoReturn

from kvass.library import builtins as library
from kvass.library.dicts import Dict
from kvass.library.ranges import Slice
from kvass.library.sequences import List
from kvass.live import getters
from kvass.python import (
    attributes,
    calls,
    captures,
    construction,
    deferral,
    local_classes,
    names,
    operators,
    raising,
    spreading,
    texts,
    tuples,
    values,
)
from kvass.python import types as t
from kvass.python.desugar import LocalClass, Nested
from kvass.python.values import Value

if TYPE_CHECKING:
    from kvass.python.context import Context

_DEEPEST_QUOTED = 4
"""A message that quotes an exception, which quotes another, is formatted at once."""

OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv",
    ast.Mod: "mod", ast.Pow: "pow", ast.LShift: "lshift", ast.RShift: "rshift", ast.BitAnd: "and",
    ast.BitOr: "or", ast.BitXor: "xor", ast.MatMult: "matmul",
    ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert",
    ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge",
}  # fmt: skip


def evaluate(cx: Context, node: ast.expr, *, as_test: bool = False) -> Value:
    """With `as_test`, the result is its truth, which narrows variables on each branch."""
    frame, outer = cx.frame, cx.frame.node
    cx.locate(frame, node)
    if isinstance(node, ast.BoolOp):
        operands = [partial(evaluate, cx, each, as_test=as_test) for each in node.values]
        result = short_circuit(cx, operands, goes_on_if=isinstance(node.op, ast.And))
    else:
        result = _evaluate(cx, node)
    if as_test:
        result = operators.truth(cx, result)
    cx.locate(frame, outer)
    return result


def _evaluate(cx: Context, node: ast.expr) -> Value:
    of = partial(evaluate, cx)
    if (pieces := texts.pieces_of(cx, node)) is not None:
        return texts.joined(cx, pieces)
    match node:
        case ast.Name():
            return names.load(cx, node.id)
        case ast.Constant() if value := captures.constant(node.value):
            return value
        case ast.Constant(value=live):  # bytes
            return cx.world.captures.copied(cx, live, partial(getters.literal, live))
        case ast.Attribute():
            return attributes.load(cx, of(node.value), node.attr)
        case ast.BinOp():
            return operators.binary(cx, OPERATORS[type(node.op)], of(node.left), of(node.right))
        case ast.UnaryOp(op=ast.Not()):
            return operators.negation(cx, of(node.operand, as_test=True))
        case ast.UnaryOp():
            return operators.unary(cx, OPERATORS[type(node.op)], of(node.operand))
        case ast.Compare():
            return _compare(cx, of(node.left), node.ops, node.comparators)
        case ast.IfExp():
            return cx.branch(
                of(node.test, as_test=True), partial(of, node.body), partial(of, node.orelse)
            )
        case ast.Call():
            return deferral.now_or_later(cx, node, partial(_call, cx, node))
        case ast.Subscript():
            return operators.get_item(cx, of(node.value), of(node.slice))
        case ast.Slice():
            parts = [
                of(part) if part else values.NONE for part in (node.lower, node.upper, node.step)
            ]
            return construction.construct(cx, Slice, parts)
        case ast.Tuple():
            return _tuple(cx, node.elts)
        case ast.List():
            return _list(cx, _operands(cx, node.elts))
        case ast.Dict():
            return _dict(cx, node)
        case ast.NamedExpr():
            names.store(cx, node.target.id, value := of(node.value))
            return value
        case LocalClass():
            return local_classes.define(cx, node)
        case Nested():
            return names.make_closure(cx, node.definition)
        case ast.Yield() if consumer := cx.frame.consumer:
            consumer(of(node.value) if node.value else values.NONE)
            return values.NONE
        case ast.Set():
            return calls.call(cx, values.single(set), [_tuple(cx, node.elts)])
    refuse_syntax(cx, node)


def evaluate_message(cx: Context, node: ast.expr) -> Value:
    """An argument of an exception, whose formatting can wait."""
    pieces = texts.pieces_of(cx, node)
    if pieces is None:
        return evaluate(cx, node)
    quotes_others = any(t.depth(piece.value.type) > _DEEPEST_QUOTED for piece in pieces)
    return texts.joined(cx, pieces) if quotes_others else texts.deferred(pieces)


_UNSUPPORTED: dict[type[ast.AST], tuple[str, str]] = {
    ast.TryStar: ("except* clauses", "Use plain except clauses."),
    ast.YieldFrom: ("results of 'yield from'", "Use it as a statement of its own."),
    ast.MatchMapping: ("mapping patterns with **", "Leave the rest out, and use the subject."),
}


def refuse_syntax(cx: Context, node: ast.AST) -> NoReturn:
    what, remedy = _UNSUPPORTED.get(
        type(node), (f"{type(node).__name__} nodes", "Write it another way.")
    )
    cx.refuse(f"{what} are not supported in compiled code", remedy)


def short_circuit(
    cx: Context, operands: Sequence[Callable[[], Value]], *, goes_on_if: bool
) -> Value:
    """`and` goes on while its operands are true, and `or` while they are false."""
    first = operands[0]()
    if len(operands) == 1:
        return first
    test = operators.truth(cx, first)
    implies = list(test.implies)

    def go_on() -> Value:
        rest = short_circuit(cx, operands[1:], goes_on_if=goes_on_if)
        implies.extend(rest.implies)
        return rest

    def stop() -> Value:
        if first.type == t.BOOL:
            return values.boolean(not goes_on_if)
        members = list(first.type.members)
        for implied in test.implies:
            if implied.subject is first and implied.truth != goes_on_if:
                members = [member for member in members if member.key in implied.keys]
        return values.narrow(cx, first, members) if members else cx.stop()

    result = cx.branch(test, *((go_on, stop) if goes_on_if else (stop, go_on)))
    if result.type != t.BOOL:
        return result
    return values.boolean(
        result.leaf, [implied for implied in implies if implied.truth == goes_on_if]
    )


def _compare(cx: Context, left: Value, ops: Sequence[ast.cmpop], rest: Sequence[ast.expr]) -> Value:
    op, node = ops[0], rest[0]
    if (
        isinstance(op, ast.In | ast.NotIn)
        and isinstance(node, ast.List | ast.Set)
        and len(ops) == 1
    ):
        right = _tuple(cx, node.elts)  # nothing else can see it, so it need not be built
    else:
        right = evaluate(cx, node)

    def link() -> Value:
        if isinstance(op, ast.Is | ast.IsNot):
            found = operators.identical(cx, left, right)
        elif isinstance(op, ast.In | ast.NotIn):
            found = operators.contains(cx, right, left)
        else:
            return operators.compare(cx, OPERATORS[type(op)], left, right)
        return operators.negation(cx, found) if isinstance(op, ast.IsNot | ast.NotIn) else found

    further = [partial(_compare, cx, right, ops[1:], rest[1:])] if ops[1:] else []
    return short_circuit(cx, [link, *further], goes_on_if=True)


Operand = tuple[Value, bool]
"""A value, and whether it is an iterable of unknown length that is still to be spread."""


def _operands(cx: Context, nodes: Sequence[ast.expr]) -> list[Operand]:
    operands: list[Operand] = []
    for node in nodes:
        if not isinstance(node, ast.Starred):
            operands.append((evaluate(cx, node), False))
        elif isinstance((value := evaluate(cx, node.value)).type, t.Tuple):
            operands += [(item, False) for item in values.unpack(cx, value)]
        else:
            operands.append((calls.call_library(cx, library.make_list, value), True))
    return operands


def _tuple(cx: Context, nodes: Sequence[ast.expr]) -> Value:
    operands = _operands(cx, nodes)
    if any(spreads for _, spreads in operands) or tuples.keeps_growing(cx, len(operands)):
        return calls.call_library(cx, library.long_tuple, _list(cx, operands))
    result = values.pack([value for value, _ in operands])
    cx.check_size(result.type)
    return result


def _list(cx: Context, operands: list[Operand]) -> Value:
    result = construction.construct(cx, List, [values.integer(len(operands))])
    for value, spreads in operands:
        calls.call_library(cx, List.push_all if spreads else List.push, result, value)
    return result


def _dict(cx: Context, node: ast.Dict) -> Value:
    result = construction.construct(cx, Dict, [values.integer(len(node.keys))])
    for key, value in zip(node.keys, node.values, strict=True):
        if key:
            calls.call_library(cx, Dict.put, result, evaluate(cx, key), evaluate(cx, value))
        else:
            calls.call_library(cx, Dict.update, result, evaluate(cx, value))
    return result


def _keywords(cx: Context, node: ast.Call, mappings: list[Value] | None = None) -> dict[str, Value]:
    """A last `**` whose keys are not known goes into `mappings`."""
    kwargs: dict[str, Value] = {}
    for keyword in node.keywords:
        value = evaluate(cx, keyword.value)
        if keyword.arg:
            given = {keyword.arg: value}
        elif isinstance(value.type, t.Keywords):
            given = dict(zip(value.type.names, values.unpack(cx, value), strict=True))
        elif mappings is not None and keyword is node.keywords[-1]:
            mappings.append(value)
            continue
        else:
            cx.refuse("compiled code cannot spread a dict into this call", "Name each argument.")
        for name in kwargs.keys() & given.keys():
            raising.throw(cx, TypeError, f"got multiple values for keyword argument '{name}'")
        kwargs |= given
    return kwargs


def fixed_arguments(cx: Context, node: ast.Call) -> tuple[list[Value], dict[str, Value]]:
    return [evaluate(cx, arg) for arg in node.args], _keywords(cx, node)


def _call(cx: Context, node: ast.Call) -> Value:
    callee = evaluate(cx, node.func)
    if construction.only_stores_arguments(callee.type) and not any(
        isinstance(arg, ast.Starred) for arg in node.args
    ):
        return calls.call(
            cx, callee, [evaluate_message(cx, arg) for arg in node.args], _keywords(cx, node)
        )
    match node.args:
        case [name, ast.List(elts=fields)] if callee.type == t.Single(collections.namedtuple):
            args = [evaluate(cx, name), _tuple(cx, fields)]  # which, unlike a list, is a constant
            return calls.call(cx, callee, args, _keywords(cx, node))
    operands = _operands(cx, node.args)
    if any(spreads for _, spreads in operands):
        kwargs = _keywords(cx, node)
        return spreading.call_with_items(cx, callee, _list(cx, operands), kwargs)
    mappings: list[Value] = []
    args, kwargs = [value for value, _ in operands], _keywords(cx, node, mappings)
    if mappings:
        return cx.dispatch(
            callee, lambda one: spreading.call_with_mapping(cx, one, args, kwargs, mappings[0])
        )
    return calls.call(cx, callee, args, kwargs)
