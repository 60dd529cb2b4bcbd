"""Lowers `try`, `with` and `raise`."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

from kvass.library import iterators
from kvass.python import (
    attributes,
    calls,
    expressions,
    names,
    natives,
    operators,
    raising,
    statements,
    values,
)
from kvass.python import types as t
from kvass.python.values import Value

if TYPE_CHECKING:
    from kvass.python.context import Context

MANAGERS: dict[type, Callable[[Context, ast.With, Value, Callable[[], None]], Value]] = {}
"""Context managers of another front end, which lower the body of their `with` themselves."""


def run_raise(cx: Context, node: ast.Raise) -> None:
    if node.exc is None:
        if not cx.frame.handling:
            cx.refuse(
                "a bare raise must be inside its except clause", "Raise the exception by name."
            )
        raising.pass_on(cx, cx.frame.handling[-1])
    thrown = expressions.evaluate(cx, node.exc)
    if node.cause:
        expressions.evaluate(cx, node.cause)
    cx.dispatch(thrown, partial(_raise, cx))


def _raise(cx: Context, thrown: Value) -> NoReturn:
    if isinstance(thrown.type, t.Single) and isinstance(thrown.type.object, type):
        thrown = calls.call(cx, thrown, [])
    if not isinstance(thrown.type, t.Thrown):
        raising.throw(cx, TypeError, "exceptions must derive from BaseException")
    raising.throw_value(cx, thrown)


def catching(
    cx: Context,
    classes: raising.Classes,
    body: Callable[[], Value],
    handle: Callable[[Value], Value | None],
    otherwise: Callable[[], object] = lambda: None,
) -> Value:
    """The value of `body`, or else of `handle`, which is given what was `Raised`."""
    outer = cx.handlers
    with cx.join() as done:
        with cx.join() as caught:
            cx.handlers = (*outer, raising.Handler(classes, caught))
            try:
                result = body()
            finally:
                cx.handlers = outer
            otherwise()
            done.arrive(result)
        done.arrive(handle(caught.value) or values.NONE)
    return done.value


def run_try(cx: Context, node: ast.Try) -> None:
    if not node.finalbody:
        _run_except(cx, node)
        return
    finish = partial(statements.run, cx, node.finalbody)

    def unwind(raised: Value) -> NoReturn:
        finish()
        raising.pass_on(cx, raised)

    _protected(cx, node, partial(_run_except, cx, node), finish, unwind)


def _counted(cx: Context, *ways_out: Callable[..., Any]) -> list[Callable[..., Any]]:
    calls.call_library(cx, iterators.enter_block)

    def leave(way_out: Callable[..., Any], *args: Value) -> Any:
        calls.call_library(cx, iterators.leave_block)
        return way_out(*args)

    return [partial(leave, way_out) for way_out in ways_out]


def _protected(
    cx: Context,
    node: ast.stmt,
    body: Callable[[], object],
    finish: Callable[[], object],
    unwind: Callable[[Value], None],
) -> None:
    """Run `finish` on every ordinary way out of `body`, and `unwind` for an exception."""
    frame, handlers, cleanups, loops = (
        cx.frame,
        cx.handlers,
        cx.frame.cleanups,
        list(cx.frame.loops),
    )
    if frame.consumer and any(
        isinstance(each, ast.Yield | ast.YieldFrom) for each in ast.walk(node)
    ):
        finish, unwind = _counted(cx, finish, unwind)

    def clean_up() -> None:
        inner = cx.handlers, frame.cleanups, frame.loops
        cx.handlers, frame.cleanups, frame.loops = handlers, cleanups, loops
        try:
            finish()
        finally:
            cx.handlers, frame.cleanups, frame.loops = inner

    def guarded() -> Value:
        frame.cleanups = (*cleanups, clean_up)
        try:
            body()
        finally:
            frame.cleanups = cleanups
        return values.NONE

    catching(cx, (BaseException,), guarded, unwind, finish)


def _run_except(cx: Context, node: ast.Try) -> None:
    clauses = [(_classes_of(cx, clause), clause) for clause in node.handlers]

    def handle(raised: Value) -> None:
        thrown, origin = values.unpack(cx, raised)
        left = list(thrown.type.members)
        with cx.join() as done:
            for classes, clause in clauses:
                taken = [member for member in left if issubclass(member.python_class, classes)]
                left = [member for member in left if member not in taken]
                test = values.is_among(cx, thrown, taken)
                done.arrive_if(test, partial(_run_clause, cx, clause, thrown, taken, origin))
            cx.stop()

    every = tuple(cls for classes, _ in clauses for cls in classes)
    run = partial(statements.run, cx)
    catching(cx, every, partial(run, node.body), handle, partial(run, node.orelse))


def _classes_of(cx: Context, clause: ast.ExceptHandler) -> raising.Classes:
    found = (
        natives.constant(cx, expressions.evaluate(cx, clause.type))
        if clause.type
        else BaseException
    )
    return found if isinstance(found, tuple) else (found,)


def _run_clause(
    cx: Context, clause: ast.ExceptHandler, thrown: Value, members: Sequence[t.Type], origin: Value
) -> None:
    frame, thrown = cx.frame, values.narrow(cx, thrown, members)
    if clause.name:
        names.store(cx, clause.name, thrown)
    frame.handling.append(values.pack([thrown, origin], t.Raised))
    try:
        statements.run(cx, clause.body)
    finally:
        frame.handling.pop()
    if clause.name:
        names.store(cx, clause.name, values.UNSET)


def run_with(cx: Context, node: ast.With, first: int = 0) -> Value:
    if first == len(node.items):
        return statements.run(cx, node.body)
    item = node.items[first]

    def body(entered: Value) -> None:
        if item.optional_vars:
            statements.assign(cx, item.optional_vars, entered)
        run_with(cx, node, first + 1)

    def manage(manager: Value) -> Value:
        cls = manager.type.python_class
        if cls in MANAGERS:
            return MANAGERS[cls](cx, node, manager, partial(body, values.NONE))
        if not issubclass(cls, AbstractContextManager):
            raising.throw(
                cx,
                TypeError,
                f"'{cls.__name__}' object does not support the context manager protocol",
            )

        def call(name: str, *args: Value) -> Value:
            return calls.call(cx, attributes.special(cx, manager, name) or values.NONE, args)

        def unwind(raised: Value) -> None:
            def offer(thrown: Value) -> Value:
                kind = values.single(thrown.type.python_class)
                return operators.truth(cx, call("__exit__", kind, thrown, values.NONE))

            is_swallowed = cx.dispatch(values.unpack(cx, raised)[0], offer)
            cx.when(cx.b.not_(is_swallowed.leaf), lambda: raising.pass_on(cx, raised))

        entered, leave = call("__enter__"), partial(call, "__exit__", *[values.NONE] * 3)
        _protected(cx, node, partial(body, entered), leave, unwind)
        return values.NONE

    return cx.dispatch(expressions.evaluate(cx, item.context_expr), manage)
