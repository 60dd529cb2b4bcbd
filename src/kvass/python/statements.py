"""Lowers statements."""

from __future__ import annotations

import ast
import importlib
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NoReturn

from kvass.python import (
    attributes,
    calls,
    deferral,
    expressions,
    handlers,
    iteration,
    names,
    operators,
    patterns,
    raising,
    tuples,
    values,
)
from kvass.python.values import Value

if TYPE_CHECKING:
    from kvass.python.context import Context, Join


def run(cx: Context, body: Sequence[ast.stmt]) -> Value:
    frame, outer = cx.frame, cx.frame.node
    for statement in body:
        cx.locate(frame, statement)
        deferral.now_or_later(cx, statement, partial(_run, cx, statement))
    cx.locate(frame, outer)
    return values.NONE


def _run(cx: Context, node: ast.stmt) -> None:
    evaluate, frame = partial(expressions.evaluate, cx), cx.frame
    match node:
        case ast.Expr(value=ast.YieldFrom(value=iterable)) if frame.consumer:
            iteration.iterate(cx, evaluate(iterable), frame.consumer)
        case ast.Expr():
            evaluate(node.value)
        case ast.Assign():
            value = evaluate(node.value)
            for target in node.targets:
                assign(cx, target, value)
        case ast.AnnAssign() if node.value:
            assign(cx, node.target, evaluate(node.value))
        case ast.AugAssign():
            _update(cx, node)
        case ast.Return() if frame.returns:
            result = evaluate(node.value) if node.value else values.NONE
            _clean_up(cx, 0)
            frame.returns.arrive(result)
        case ast.If():
            cx.branch(
                evaluate(node.test, as_test=True),
                partial(run, cx, node.body),
                partial(run, cx, node.orelse),
            )
        case ast.While():
            _while(cx, node)
        case ast.For():
            _for(cx, node)
        case ast.Break() | ast.Continue():
            done, next_round, outside = frame.loops[-1]
            _clean_up(cx, outside)
            (done if isinstance(node, ast.Break) else next_round).arrive()
        case ast.Match():
            patterns.run_match(cx, node)
        case ast.Raise():
            handlers.run_raise(cx, node)
        case ast.Try():
            handlers.run_try(cx, node)
        case ast.With():
            handlers.run_with(cx, node)
        case ast.Assert() if __debug__:
            cx.branch(
                evaluate(node.test, as_test=True), lambda: values.NONE, partial(_fail, cx, node)
            )
        case ast.Import() | ast.ImportFrom():
            _import(cx, node)
        case ast.FunctionDef():
            decorators = [evaluate(decorator) for decorator in node.decorator_list]
            function = names.make_closure(cx, node)
            for decorator in reversed(decorators):
                function = calls.call(cx, decorator, [function])
            names.store(cx, node.name, function)
        case ast.Delete():
            for target in node.targets:
                _delete(cx, target)
        case ast.Pass() | ast.Global() | ast.Nonlocal() | ast.AnnAssign() | ast.Assert():
            pass
        case _:
            expressions.refuse_syntax(cx, node)


def assign(cx: Context, target: ast.expr, value: Value) -> None:
    evaluate = partial(expressions.evaluate, cx)
    match target:
        case ast.Name():
            names.store(cx, target.id, value)
        case ast.Attribute():
            attributes.store(cx, evaluate(target.value), target.attr, value)
        case ast.Subscript():
            operators.set_item(cx, evaluate(target.value), evaluate(target.slice), value)
        case ast.Starred():
            assign(cx, target.value, value)
        case ast.Tuple() | ast.List():
            star = next(
                (i for i, each in enumerate(target.elts) if isinstance(each, ast.Starred)), None
            )
            for part, item in zip(
                target.elts, tuples.unpack(cx, value, len(target.elts), star), strict=True
            ):
                assign(cx, part, item)


def _update(cx: Context, node: ast.AugAssign) -> None:
    """The parts of the target are evaluated once."""
    evaluate, target = partial(expressions.evaluate, cx), node.target

    def updated(old: Value) -> Value:
        return operators.binary(
            cx, expressions.OPERATORS[type(node.op)], old, evaluate(node.value), in_place=True
        )

    if isinstance(target, ast.Name):
        names.store(cx, target.id, updated(names.load(cx, target.id)))
    elif isinstance(target, ast.Attribute):
        owner = evaluate(target.value)
        attributes.store(cx, owner, target.attr, updated(attributes.load(cx, owner, target.attr)))
    else:
        container, index = evaluate(target.value), evaluate(target.slice)
        operators.set_item(cx, container, index, updated(operators.get_item(cx, container, index)))


def _delete(cx: Context, target: ast.expr) -> None:
    evaluate = partial(expressions.evaluate, cx)
    if isinstance(target, ast.Name):
        names.load(cx, target.id)
        names.store(cx, target.id, values.UNSET)
    elif isinstance(target, ast.Subscript):
        operators.set_item(cx, evaluate(target.value), evaluate(target.slice), None)
    else:
        cx.refuse("compiled code can only delete variables and items", "Assign None instead.")


def _clean_up(cx: Context, outside: int) -> None:
    for clean_up in reversed(cx.frame.cleanups[outside:]):
        clean_up()


def _fail(cx: Context, node: ast.Assert) -> NoReturn:
    args = [expressions.evaluate_message(cx, node.msg)] if node.msg else []
    raising.throw_value(cx, raising.exception(AssertionError, args))


def _import(cx: Context, node: ast.Import | ast.ImportFrom) -> None:
    """The import itself happens now, while compiling."""
    for alias in node.names:
        try:
            if isinstance(node, ast.ImportFrom):
                module = __import__(
                    node.module or "", cx.frame.namespace, {}, [alias.name], node.level
                )
            else:
                module = (
                    importlib.import_module(alias.name) if alias.asname else __import__(alias.name)
                )
        except ImportError as error:
            raising.throw(cx, type(error), *error.args)
        value = values.single(module)
        if isinstance(node, ast.ImportFrom):
            value = attributes.load(cx, value, alias.name)
        names.store(cx, alias.asname or alias.name.partition(".")[0], value)


def _round(cx: Context, body: Sequence[ast.stmt], done: Join) -> None:
    loops = cx.frame.loops
    with cx.join() as next_round:
        loops.append((done, next_round, len(cx.frame.cleanups)))
        try:
            run(cx, body)
        finally:
            loops.pop()


def _while(cx: Context, node: ast.While) -> None:
    with cx.join() as done:
        with cx.join() as exhausted:

            def step() -> None:
                leave.arrive_unless(expressions.evaluate(cx, node.test, as_test=True))
                # The library's loops end, or poll for themselves.
                if not cx.frame.source.is_library:
                    cx.b.emit("poll", (), ())
                _round(cx, node.body, done)

            leave = exhausted if node.orelse else done
            cx.loop(node, step)
        run(cx, node.orelse)


def _for(cx: Context, node: ast.For) -> None:
    iterable = expressions.evaluate(cx, node.iter)
    with cx.join() as done:

        def consume(item: Value) -> None:
            assign(cx, node.target, item)
            _round(cx, node.body, done)

        iteration.iterate(cx, iterable, consume)
        run(cx, node.orelse)
