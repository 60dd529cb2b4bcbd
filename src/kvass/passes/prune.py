"""Removes values, parameters, results and fields that nothing observes, across all functions.

This is what makes a union's tag or an object's identity free when the program never looks at it.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

from kvass.ir import Effect, Field, Function, Op, Value, reachable, walk
from kvass.ir.opcodes import LOADS

T = TypeVar("T")
Node = Value | Field


def prune(entries: Sequence[Function]) -> None:
    functions = reachable(entries)
    live = _find_live(entries, functions)
    for function in functions:
        function.body = _sweep(function.body, live)
    for function in functions:
        labels = [op.attr for op in walk(function.body) if op.code in ("block", "loop")]
        function.params = [param for param in function.params if param in live]
        for label in (function.exit, *labels):
            label.params = [param for param in label.params if param in live]


def closure(roots: Iterable[T], needs: dict[T, list[T]]) -> set[T]:
    """The roots, what they need, what that needs, and so on."""
    found, pending = set(), list(roots)
    while pending:
        node = pending.pop()
        if node not in found:
            found.add(node)
            pending.extend(needs.get(node, ()))
    return found


def flows(op: Op) -> Iterable[tuple[Node, Node]]:
    """(target, source) for each value that `op` passes on unchanged."""
    match op.code:
        case "jump" | "repeat" | "loop":
            return zip(op.attr.params, op.args, strict=True)
        case "call":
            targets, sources = (*op.attr.params, *op.results), (*op.args, *op.attr.exit.params)
            return zip(targets, sources, strict=True)
        case "store":
            return [(op.attr, op.args[1])]
        case "load":
            return [(op.results[0], op.attr)]
    return ()


def _find_live(entries: Sequence[Function], functions: list[Function]) -> set[Node]:
    roots: list[Node] = [value for f in entries for value in (*f.params, *f.exit.params)]
    needs: dict[Node, list[Node]] = defaultdict(list)
    for function in functions:
        for op in walk(function.body):
            if op.code in ("jump", "repeat", "loop", "call"):
                for target, source in flows(op):
                    needs[target].append(source)
            elif op.code == "store" and op.attr.offset is None:
                needs[op.attr].extend(op.args)
            elif op.effect >= Effect.WRITE:
                roots.extend(op.args)
            else:
                needs[op.results[0]] = [*op.args, op.attr] if op.code in LOADS else list(op.args)
    return closure(roots, needs)


def _sweep(body: list[Op], live: set[Node]) -> list[Op]:
    kept = []
    for op in body:
        if op.code in ("jump", "repeat", "loop", "call"):
            op.args = [arg for arg, to in zip(op.args, op.attr.params, strict=True) if to in live]
        if op.code == "call":
            pairs = zip(op.results, op.attr.exit.params, strict=True)
            op.results = [result for result, source in pairs if source in live]
        elif op.code == "block":
            op.results = [result for result in op.results if result in live]
        elif op.code == "store":
            if op.attr.offset is None and op.attr not in live:
                continue
        elif op.effect < Effect.WRITE and op.results[0] not in live:
            continue
        if op.body:
            op.body = _sweep(op.body, live)
        kept.append(op)
    return kept
