"""Rewrites a generator as a closure that runs to its next `yield` each time that it is called.

Most generators are simply inlined into the loop that consumes them. This slower form is for those
that are recursive, or are advanced by `next`, or are consumed a part at a time.
"""

import ast
import copy
from collections.abc import Sequence
from typing import Any

from kvass.library import iterators as library
from kvass.library.intrinsics import pull
from kvass.python.desugar import Nested, nested_function
from kvass.python.refusal import Refusal
from kvass.python.scopes import Scope

_STATE, _NOW, _SENT = ".state", ".now", ".sent"
_FINISHED = -1

Loop = tuple[int, int] | None
"""The states that `break` and `continue` lead to."""


def make_resumable(definition: ast.FunctionDef, scope: Scope) -> ast.FunctionDef:
    machine = _Machine()
    first = machine.new_state()
    machine.add(first, definition, ast.If(_is_closed(), [_finish()], []))
    machine.add(first, definition, ast.Expr(_call(library.check_sent, _load(_SENT), True)))
    last = machine.block(definition.body, first, None)
    machine.states[last].append(_finish())
    arms: list[ast.stmt] = [
        ast.If(ast.Compare(_load(_NOW), [ast.Eq()], [ast.Constant(number)]), body, [])
        for number, body in enumerate(machine.states)
    ]
    kept = [_STATE, *machine.temporaries, *sorted(scope.assigned_locals)]
    # An exception must leave the generator finished, so it is until it yields.
    dispatch = ast.While(ast.Constant(True), [*arms, _finish()], [])
    body = [ast.Nonlocal(kept), _assign(_NOW, _load(_STATE)), _assign(_STATE, _FINISHED)]
    closing = ast.ExceptHandler(_live(library.Closing), None, [_finish()])
    body.append(ast.Try([dispatch], [closing], [], []) if machine.has_blocks else dispatch)
    parameters = ast.arguments([], [ast.arg(_SENT)], None, [], [], None, [])
    step = nested_function(definition.name, parameters, body, definition)
    outer = copy.copy(definition)
    declarations = [
        ast.AnnAssign(ast.Name(name, ast.Store()), ast.Constant(None), None, 1) for name in kept[1:]
    ]
    outer.body = [_assign(_STATE, 0), *declarations, ast.Return(_call(library.Resumable, step))]
    return ast.fix_missing_locations(outer)


def _live(value: Any) -> ast.expr:
    return value if isinstance(value, ast.expr) else ast.Constant(value)


def _load(name: str) -> ast.expr:
    return ast.Name(name, ast.Load())


def _assign(name: str, value: Any) -> ast.stmt:
    return ast.Assign([ast.Name(name, ast.Store())], _live(value))


def _call(function: Any, *args: Any) -> ast.expr:
    return ast.Call(_live(function), list(map(_live, args)), [])


def _finish() -> ast.stmt:
    return ast.Return(_live(library.EXHAUSTED))


def _is_closed() -> ast.expr:
    return ast.Compare(_load(_SENT), [ast.Is()], [_live(library.EXHAUSTED)])


def _go(state: int) -> list[ast.stmt]:
    return [_assign(_NOW, state), ast.Continue()]


def _yields(node: ast.AST) -> bool:
    if isinstance(node, Nested | ast.FunctionDef):
        return False
    return isinstance(node, ast.Yield | ast.YieldFrom) or any(
        map(_yields, ast.iter_child_nodes(node))
    )


def _leaves(node: ast.AST, in_loop: bool = False) -> bool:
    """Whether control can jump out of it."""
    if isinstance(node, Nested | ast.FunctionDef):
        return False
    if isinstance(node, ast.Return) or (isinstance(node, ast.Break | ast.Continue) and not in_loop):
        return True
    body = node.body if isinstance(node, ast.For | ast.While) else ()
    return any(_leaves(child, in_loop or child in body) for child in ast.iter_child_nodes(node))


def _redirected(statement: ast.stmt, loop: Loop) -> list[ast.stmt]:
    """A statement that does not yield, with its ways out made into changes of state."""
    match statement:
        case ast.Return():
            return [*([ast.Expr(statement.value)] if statement.value else []), _finish()]
        case ast.Break() | ast.Continue() if loop:
            return _go(loop[isinstance(statement, ast.Continue)])
        case ast.FunctionDef():
            return [statement]
    result = copy.copy(statement)
    is_loop = isinstance(statement, ast.For | ast.While)
    for name in ("body", "orelse", "finalbody", "handlers", "cases"):
        if hasattr(statement, name):
            inner = None if is_loop and name == "body" else loop
            setattr(
                result,
                name,
                [new for old in getattr(statement, name) for new in _redirected(old, inner)],
            )
    return [result]


class _Machine:
    def __init__(self) -> None:
        self.states: list[list[ast.stmt]] = []
        self.temporaries: list[str] = []
        self.depth, self.has_blocks = 0, False
        """These count the `try` statements that have a yield inside."""

    def new_state(self) -> int:
        self.states.append([])
        return len(self.states) - 1

    def temporary(self) -> str:
        self.temporaries.append(f".kept{len(self.temporaries)}")
        return self.temporaries[-1]

    def add(self, state: int, at: ast.stmt, *statements: ast.stmt) -> None:
        self.states[state] += [
            each if hasattr(each, "lineno") else ast.copy_location(each, at) for each in statements
        ]

    def block(self, body: Sequence[ast.stmt], state: int, loop: Loop) -> int:
        """Returns the state in which control goes on."""
        for statement in body:
            if _yields(statement):
                state = self.split(statement, state, loop)
            else:
                self.add(state, statement, *_redirected(statement, loop))
        return state

    def branch(
        self, at: ast.stmt, body: Sequence[ast.stmt], loop: Loop, then: int
    ) -> list[ast.stmt]:
        first = self.new_state()
        self.add(self.block(body, first, loop), at, *_go(then))
        return _go(first)

    def protect(self, node: ast.Try, state: int, after: int) -> None:
        """Each state of the body runs the final block if an exception passes through it."""
        final = [ast.Expr(_call(library.leave_block)), *node.finalbody]
        first, self.depth, self.has_blocks = len(self.states), self.depth + 1, True
        self.add(state, node, ast.Expr(_call(library.enter_block)))
        self.add(state, node, *self.branch(node, node.body, None, after))
        self.depth -= 1
        for number in range(first, len(self.states)):
            handler = ast.ExceptHandler(None, None, [*final, ast.Raise(None, None)])
            protected = ast.Try(self.states[number], [handler], [], [])
            self.states[number] = [ast.copy_location(protected, node)]
        self.add(after, node, *final)

    def split(self, node: ast.stmt, state: int, loop: Loop) -> int:
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.YieldFrom):
            item = self.temporary()
            again = ast.copy_location(ast.Expr(ast.Yield(_load(item))), node)
            check = ast.Expr(_call(library.check_sent, _load(_SENT), False))
            node = ast.copy_location(
                ast.For(ast.Name(item, ast.Store()), node.value.value, [again, check], []), node
            )
        after = self.new_state()
        match node:
            case (
                ast.Expr(value=ast.Yield(value=value)) | ast.Assign(value=ast.Yield(value=value))
            ) if not (value and _yields(value)):
                leave = ast.Raise(_live(library.Closing), None) if self.depth else _finish()
                self.add(after, node, ast.If(_is_closed(), [leave], []))
                if isinstance(node, ast.Assign):
                    self.add(after, node, ast.Assign(node.targets, _load(_SENT)))
                self.add(
                    state,
                    node,
                    _assign(".item", value),
                    _assign(_STATE, after),
                    ast.Return(_load(".item")),
                )
            case ast.Try(handlers=[]) if not _leaves(node) and not any(
                map(_yields, node.finalbody)
            ):
                self.protect(node, state, after)
            case ast.If() if not _yields(node.test):
                arms = (self.branch(node, body, loop, after) for body in (node.body, node.orelse))
                self.add(state, node, ast.If(node.test, *arms))
            case ast.While() if not _yields(node.test):
                head = self.new_state()
                self.add(state, node, *_go(head))
                inside = self.branch(node, node.body, (after, head), head)
                self.add(
                    head,
                    node,
                    ast.If(node.test, inside, self.branch(node, node.orelse, loop, after)),
                )
            case ast.For() if not _yields(node.iter):
                head, source = self.new_state(), self.temporary()
                self.add(state, node, _assign(source, _call(pull, node.iter)), *_go(head))
                fetch = _assign(".item", _call(library.advance, _load(source)))
                is_item = ast.Compare(_load(".item"), [ast.IsNot()], [_live(library.EXHAUSTED)])
                inside = [
                    ast.Assign([node.target], _load(".item")),
                    *self.branch(node, node.body, (after, head), head),
                ]
                self.add(
                    head,
                    node,
                    fetch,
                    ast.If(is_item, inside, self.branch(node, node.orelse, loop, after)),
                )
            case _:
                raise Refusal(
                    f"this generator is paused and resumed, and its yield near line "
                    f"{node.lineno} is inside a try/except, with, match or larger expression",
                    "Move the yield out, or gather the items with list().",
                )
        return after
