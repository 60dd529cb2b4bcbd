"""Recognises updates: statements that change an object, and whose item needs nothing back from it.

    total.n += x                       best.low = min(best.low, x)         log.append(x)
    counts[k] = counts.get(k, 0) + 1   if x > best.x: best.x = x           groups[k].add(x)

Such a statement can be split into operands, which the item evaluates, and a rest that can wait.
"""

import ast
import copy
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import Any

from kvass.library.intrinsics import plain_container, plain_instance
from kvass.python.desugar import nested_function

ROOT = ".root"

_ADDING_ONE, _ADDING_MANY = {"append", "appendleft", "add"}, {"extend", "update"}


class Role(Enum):
    """What the rest of the statement does with an operand."""

    KEPT = auto()
    """It is stored, or is a key, so later changes to it do no harm."""
    ASSIGNED = auto()
    """It is assigned to an item, which may keep it or copy out of it."""
    CONSUMED = auto()
    """Its contents are read, and a copy would do as well."""
    COMPARED = auto()
    """It is both read and stored."""
    CHOOSER = auto()
    """It is called, and should be `min` or `max`."""


def _same(x: ast.AST, y: ast.AST) -> bool:
    return _plain_text(x) == _plain_text(y)


def _plain_text(node: ast.AST) -> str:
    return ast.dump(node).replace("Store()", "Load()")


def _method(node: ast.AST) -> str | None:
    is_method = isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
    if not is_method or node.keywords or any(isinstance(arg, ast.Starred) for arg in node.args):  # type: ignore[attr-defined]
        return None
    return node.func.attr  # type: ignore[attr-defined]


def _holder(node: Any) -> ast.expr | None:
    """What an attribute or an item is taken from."""
    if isinstance(node, ast.Attribute | ast.Subscript):
        return node.value
    return node.func.value if _method(node) in ("get", "setdefault") else None


def is_repeatable(node: ast.AST) -> bool:
    return not any(
        isinstance(each, ast.Call | ast.NamedExpr | ast.Yield) for each in ast.walk(node)
    )


def _pairs(body: list[ast.stmt]) -> Iterator[tuple[Any, Any]]:
    """Each target with its value. Any other statement gives a pair of Nones."""
    for statement in body:
        match statement:
            case ast.Assign([ast.Tuple(elts=targets)], ast.Tuple(elts=parts)):
                yield from zip(targets, parts, strict=False)
            case ast.Assign([target], value):
                yield target, value
            case _:
                yield None, None


def _record_targets(node: ast.If, sides: list[ast.expr]) -> list[ast.expr]:
    """For `if x > best.x: best.x = x`, whose assignments must be harmless to evaluate early."""
    pairs = list(_pairs(node.body))
    for target, value in pairs:
        if not (holder := _holder(target)) or not _same(holder, _holder(pairs[0][0]) or node):
            return []
        is_side = any(_same(value, side) for side in sides)
        is_simple = is_side or isinstance(value, ast.Name | ast.Constant)
        if not (is_simple and is_repeatable(value) and is_repeatable(target)):
            return []
    targets = [target for target, _ in pairs]
    return targets if any(_same(target, side) for target in targets for side in sides) else []


class Update:
    def __init__(self, node: Any, targets: list[ast.expr], owner: ast.expr) -> None:
        self.node, self.targets = node, targets
        self.chain = [owner]
        """The expressions that lead to what is changed, each holding the next."""
        while holder := _holder(self.chain[0]):
            self.chain.insert(0, holder)
        self.reads_first = isinstance(node, ast.AugAssign | ast.If) or (
            isinstance(node, ast.Assign) and self.reads_target(node.value)
        )
        self.split = lru_cache(maxsize=None)(lambda depth: Split(self, self.chain[depth]))

    def is_target(self, node: ast.AST) -> bool:
        is_lookup = _method(node) == "get" and _same(_holder(node) or node, self.chain[-1])
        return is_lookup or any(_same(node, target) for target in self.targets)

    def reads_target(self, node: ast.AST) -> bool:
        match node:
            case ast.BinOp():
                return self.reads_target(node.left) or self.reads_target(node.right)
            case ast.Call(func=ast.Name(id="min" | "max"), args=[_, _, *_], keywords=[]):
                is_spread = any(isinstance(arg, ast.Starred) for arg in node.args)
                return not is_spread and any(map(self.reads_target, node.args))
        return self.is_target(node)


@lru_cache(maxsize=1024)
def recognise(node: ast.AST) -> Update | None:
    match node:
        case ast.Call(func=ast.Attribute(value=owner), args=[_]):
            return Update(node, [], owner) if _method(node) in _ADDING_ONE | _ADDING_MANY else None
        case ast.AugAssign(target=target) | ast.Assign(targets=[target]):
            targets: list[ast.expr] = [target]
        case ast.If(test=ast.Compare(left=left, comparators=[right]), orelse=[]):
            targets = _record_targets(node, [left, right])
        case _:
            return None
    holder = _holder(targets[0]) if targets else None
    return Update(node, targets, holder) if holder else None


class Split:
    """`definition` is the rest. It captures the root as ROOT, and each operand by its name."""

    def __init__(self, update: Update, root: ast.expr) -> None:
        self.update, self.root = update, root
        self.operands: dict[str, tuple[ast.expr, Role]] = {}
        """In the order of their evaluation."""
        node = update.node
        rest = self._statement(node) if update.targets else ast.Expr(self._call(node))
        no_parameters = ast.arguments([], [], None, [], [], None, [])
        function = nested_function("", no_parameters, [ast.copy_location(rest, node)], node)
        self.definition = ast.fix_missing_locations(function.definition)

    def _operand(self, node: ast.expr, role: Role) -> ast.expr:
        self.operands[name := f".{len(self.operands)}"] = node, role
        return ast.Name(name, ast.Load())

    def _call(self, node: Any) -> ast.expr:
        method = ast.Attribute(self._checked(node.func.value, None), node.func.attr, ast.Load())
        role = Role.KEPT if node.func.attr in _ADDING_ONE else Role.CONSUMED
        return ast.Call(method, [self._operand(node.args[0], role)], [])

    def _statement(self, node: Any) -> ast.stmt:
        if isinstance(node, ast.AugAssign):
            return ast.AugAssign(
                self._step(node.target), node.op, self._operand(node.value, Role.CONSUMED)
            )
        if isinstance(node, ast.If):
            test: Any = copy.copy(node.test)
            test.left = self._value(test.left, Role.COMPARED)
            test.comparators = [self._value(test.comparators[0], Role.COMPARED)]
            return ast.If(test, [self._assignment(*pair) for pair in _pairs(node.body)], [])
        return self._assignment(node.targets[0], node.value)

    def _assignment(self, target: ast.expr, value: ast.expr) -> ast.stmt:
        role = Role.KEPT if isinstance(target, ast.Attribute) else Role.ASSIGNED
        return ast.Assign(value=self._value(value, role), targets=[self._step(target)])

    def _value(self, node: ast.expr, role: Role) -> ast.expr:
        if not self.update.reads_target(node):
            return self._operand(node, role)
        if isinstance(node, ast.BinOp):
            left, right = (self._value(side, Role.CONSUMED) for side in (node.left, node.right))
            return ast.BinOp(left, node.op, right)
        if isinstance(node, ast.Call) and not self.update.is_target(node):
            chooser = self._operand(node.func, Role.CHOOSER)
            return ast.Call(chooser, [self._value(arg, Role.COMPARED) for arg in node.args], [])
        return self._step(node)

    def _step(self, node: Any) -> Any:
        if _same(node, self.root):
            return ast.Name(ROOT, ast.Load())
        if isinstance(node, ast.Attribute):
            return ast.Attribute(self._checked(node.value, node.attr), node.attr, node.ctx)
        if isinstance(node, ast.Subscript):
            holder = self._checked(node.value, None)
            return ast.Subscript(holder, self._operand(node.slice, Role.KEPT), node.ctx)
        method = ast.Attribute(self._checked(node.func.value, None), node.func.attr, ast.Load())
        return ast.Call(method, [self._operand(arg, Role.KEPT) for arg in node.args], [])

    def _checked(self, holder: ast.expr, attribute: str | None) -> ast.expr:
        """The user's own methods and properties could do anything, so those do not wait."""
        check, names = (plain_instance, [attribute]) if attribute else (plain_container, [])
        args = [self._step(holder), *map(ast.Constant, names)]
        return ast.Call(ast.Constant(check), args, [])  # type: ignore[arg-type]
