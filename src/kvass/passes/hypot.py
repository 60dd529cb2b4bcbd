"""Expands `hypot`. One that is only compared with something mostly needs no square root."""

import math
from collections import Counter
from collections.abc import Sequence

from kvass.ir import (
    BOOL,
    F64,
    Builder,
    Function,
    Op,
    Rewriter,
    Value,
    constant,
    operands,
    reachable,
    walk,
)

_SMALLEST_SAFE_SQUARE = 1e-280
_SMALLEST_SAFE_BOUND = 1e-130
_MARGIN = 2.0**-48
"""Far more than the rounding in a sum of squares."""


def expand_hypot(entries: Sequence[Function]) -> None:
    for function in reachable(entries):
        if any(op.code == "hypot" for op in walk(function.body)):
            _Expander(function).run(function)


class _Expander(Rewriter):
    def __init__(self, function: Function) -> None:
        super().__init__()
        ops = list(walk(function.body))
        uses = Counter(arg for op in ops for arg in op.args)
        compared = (arg for op in ops if op.code in ("lt", "le") for arg in op.args)
        self.deferred = {arg for arg in compared if uses[arg] == 1 and operands(arg, "hypot")}

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.code == "hypot":
            return () if op.results[0] in self.deferred else (_hypot(self.b, *self.new(op.args)),)
        if self.deferred.isdisjoint(op.args):
            return super().rewrite(op)
        b, is_left = self.b, op.args[0] in self.deferred
        length, bound = op.args if is_left else op.args[::-1]
        with b.block(BOOL) as done:
            limit = self.expanded(bound)
            squares = _squares(b, *self.new(operands(length, "hypot")))
            square, is_sound = b.mul(limit, limit), b.lt(_SMALLEST_SAFE_BOUND, limit)
            with b.when(
                b.not_(b.and_(b.lt(squares, b.mul(square, 1 - _MARGIN)), is_sound)), rare=True
            ):
                is_outside = b.lt(b.mul(square, 1 + _MARGIN), squares)
                with b.when(b.not_(b.and_(is_outside, is_sound)), rare=True):
                    pair = self.expanded(length), limit
                    b.jump(done, b.compute(op.code, BOOL, *(pair if is_left else pair[::-1])))
                b.jump(done, constant(BOOL, not is_left))
            b.jump(done, constant(BOOL, is_left))
        return done.params

    def expanded(self, value: Value) -> Value:
        if value in self.deferred:
            return _hypot(self.b, *self.new(operands(value, "hypot")))
        return self.new([value])[0]


def _squares(b: Builder, x: Value, y: Value) -> Value:
    return b.add(b.mul(x, x), b.mul(y, y))


def _hypot(b: Builder, x: Value, y: Value) -> Value:
    with b.block(F64) as done:
        squares = _squares(b, x, y)
        is_safe = b.and_(b.lt(_SMALLEST_SAFE_SQUARE, squares), b.lt(squares, math.inf))
        with b.when(b.not_(is_safe), rare=True):
            scale = b.select(b.lt(squares, 1.0), constant(F64, 2.0**600), 2.0**-600)
            root = b.unary("sqrt", _squares(b, b.mul(x, scale), b.mul(y, scale)))
            is_infinite = b.any_of(b.eq(b.unary("abs", side), math.inf) for side in (x, y))
            b.jump(done, b.select(is_infinite, math.inf, b.divide(root, scale)))
        b.jump(done, b.unary("sqrt", squares))
    return done.params[0]
