"""Lowers match statements."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import TYPE_CHECKING

from kvass.python import (
    attributes,
    captures,
    expressions,
    names,
    natives,
    operators,
    raising,
    statements,
    tuples,
    values,
)
from kvass.python import types as t
from kvass.python.values import Value

if TYPE_CHECKING:
    from kvass.python.context import Context, Join

_MATCH_THEMSELVES = (bool, int, float, str, tuple, list, dict)
_SEQUENCE_FLAG = 1 << 5

Bindings = dict[str, Value]


def run_match(cx: Context, node: ast.Match) -> None:
    subject = expressions.evaluate(cx, node.subject)
    with cx.join() as done:
        for case in node.cases:
            with cx.join() as no_match:
                for name, value in _match(cx, case.pattern, subject, no_match).items():
                    names.store(cx, name, value)
                if case.guard:
                    _require(cx, expressions.evaluate(cx, case.guard, as_test=True), no_match)
                statements.run(cx, case.body)
                done.arrive()


def _require(cx: Context, test: Value, no_match: Join) -> None:
    no_match.arrive_unless(operators.truth(cx, test))


def _only(cx: Context, subject: Value, members: Sequence[t.Type], no_match: Join) -> Value:
    _require(cx, operators.is_one_of(cx, subject, members), no_match)
    return values.narrow(cx, subject, members)


def _match(cx: Context, pattern: ast.pattern, subject: Value, no_match: Join) -> Bindings:
    """Names are bound only once the whole pattern has matched."""
    match pattern:
        case ast.MatchValue():
            _require(
                cx,
                operators.compare(cx, "eq", subject, expressions.evaluate(cx, pattern.value)),
                no_match,
            )
            return {}
        case ast.MatchSingleton():
            _require(
                cx,
                operators.identical(cx, subject, captures.constant(pattern.value) or values.NONE),
                no_match,
            )
            return {}
        case ast.MatchAs() | ast.MatchStar():
            inner = getattr(pattern, "pattern", None)
            bindings = _match(cx, inner, subject, no_match) if inner else {}
            return bindings | {pattern.name: subject} if pattern.name else bindings
        case ast.MatchOr():
            return _match_any(cx, pattern, subject, no_match)
        case ast.MatchSequence():
            return _match_sequence(cx, pattern, subject, no_match)
        case ast.MatchMapping(rest=None):
            mappings = [
                each for each in subject.type.members if issubclass(each.python_class, dict)
            ]
            subject, found = _only(cx, subject, mappings, no_match), []
            for key in (expressions.evaluate(cx, node) for node in pattern.keys):
                _require(cx, operators.contains(cx, subject, key), no_match)
                found.append(operators.get_item(cx, subject, key))
            return _match_all(cx, pattern.patterns, found, no_match)
        case ast.MatchClass():
            return _match_class(cx, pattern, subject, no_match)
    expressions.refuse_syntax(cx, pattern)


def _match_all(
    cx: Context, patterns: Sequence[ast.pattern], subjects: Sequence[Value], no_match: Join
) -> Bindings:
    pairs = zip(patterns, subjects, strict=True)
    return {name: value for pair in pairs for name, value in _match(cx, *pair, no_match).items()}


def _match_any(cx: Context, pattern: ast.MatchOr, subject: Value, no_match: Join) -> Bindings:
    bound: list[str] = []
    with cx.join() as matched:
        for option in pattern.patterns:
            with cx.join() as try_next:
                bindings = _match(cx, option, subject, try_next)
                bound = sorted(bindings)
                matched.arrive(values.pack([bindings[name] for name in bound]))
        no_match.arrive()
    return dict(zip(bound, values.unpack(cx, matched.value), strict=True))


def _match_sequence(
    cx: Context, pattern: ast.MatchSequence, subject: Value, no_match: Join
) -> Bindings:
    count = len(pattern.patterns)
    star = next(
        (i for i, each in enumerate(pattern.patterns) if isinstance(each, ast.MatchStar)), None
    )

    def may_match(member: t.Type) -> bool:
        if isinstance(member, t.Tuple) and star is None:
            return len(member.items) == count
        return bool(member.python_class.__flags__ & _SEQUENCE_FLAG)

    subject = _only(cx, subject, list(filter(may_match, subject.type.members)), no_match)
    least = values.integer(count - (star is not None))
    _require(
        cx,
        operators.compare(cx, "eq" if star is None else "ge", operators.length(cx, subject), least),
        no_match,
    )
    return _match_all(cx, pattern.patterns, tuples.unpack(cx, subject, count, star), no_match)


def _match_class(cx: Context, pattern: ast.MatchClass, subject: Value, no_match: Join) -> Bindings:
    classinfo = expressions.evaluate(cx, pattern.cls)
    subject = _only(cx, subject, natives.instances_among(cx, subject, classinfo), no_match)
    cls = values.known(cx, classinfo)
    if len(pattern.patterns) == 1 and cls in _MATCH_THEMSELVES:
        subjects, wanted = [subject], pattern.kwd_attrs
    else:
        positional = getattr(cls, "__match_args__", ())[: len(pattern.patterns)]
        if len(positional) < len(pattern.patterns):
            raising.throw(
                cx, TypeError, f"{cls.__name__}() accepts {len(positional)} positional sub-patterns"
            )
        subjects, wanted = [], [*positional, *pattern.kwd_attrs]
    for name in wanted:
        found = attributes.load(cx, subject, name, default=values.UNSET)
        subjects.append(
            _only(
                cx, found, [member for member in found.type.members if member != t.UNSET], no_match
            )
        )
    return _match_all(cx, [*pattern.patterns, *pattern.kwd_patterns], subjects, no_match)
