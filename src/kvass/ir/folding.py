"""Algebra that the builder applies to each operation as it is made.

Every rule gives the same bits as the operation that it replaces.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from kvass.ir.nodes import Constant, Value, constant
from kvass.ir.types import BOOL, EXACT_IN_DOUBLE, F64, INT, INT_MAX, INT_MIN, Type

if TYPE_CHECKING:
    from kvass.ir.builder import Builder

_LONGEST_FOLDED_SHIFT = 1024

_EVALUATORS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": operator.lshift,
    "shr": operator.rshift,
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "neg": operator.neg,
    "abs": abs,
    "sqrt": math.sqrt,
    "floor": lambda x: math.copysign(math.floor(x), x),
    "trunc": lambda x: math.copysign(math.trunc(x), x),
    "copysign": math.copysign,
    "divide": operator.truediv,
    "floordiv": operator.floordiv,
    "mod": operator.mod,
    "splat": lambda x: x,
    "assume": lambda x: x,
    "convert": lambda x: x,
    "convert_small": lambda x: x,
    "extract": int,
}


def fold(b: Builder, code: str, type: Type, args: Sequence[Value]) -> Value | None:
    """A simpler equal of the operation, or None. A commutative one has its constant last."""
    if args and isinstance(args[0], Constant) and code in _EVALUATORS:
        numbers = [arg.value for arg in args if isinstance(arg, Constant)]
        if len(numbers) == len(args) and (result := _evaluate(code, type, numbers)):
            return result
    rule = _RULES.get(code)
    return rule(b, type, *args) if rule else None


def _evaluate(code: str, type: Type, numbers: list[Any]) -> Value | None:
    if code in ("shl", "shr"):
        if type is not INT:
            numbers[1] %= type.bits
        elif numbers[1] > _LONGEST_FOLDED_SHIFT:
            return None
    try:
        return constant(type, _EVALUATORS[code](*numbers))
    except (ArithmeticError, ValueError):
        return None


def number(value: Value) -> Any:
    """The value of a constant, and None for anything else."""
    return value.value if isinstance(value, Constant) else None


def operands(value: Value, code: str) -> Sequence[Value]:
    """The operands of `value` if `code` made it, and nothing otherwise."""
    return value.op.args if value.op and value.op.code == code else ()


def _is_power_of_two(n: Any) -> bool:
    return n is not None and n > 0 and n & (n - 1) == 0


def _add(b: Builder, type: Type, x: Value, y: Value) -> Value | None:
    # x + 0.0 stays: it turns -0.0 into 0.0.
    return x if number(y) == 0 and type.kind != "float" else None


def _sub(b: Builder, type: Type, x: Value, y: Value) -> Value | None:
    return x if y is constant(type, 0) else None


def _mul(b: Builder, type: Type, x: Value, y: Value) -> Value | None:
    if number(y) == 1:
        return x
    return y if number(y) == 0 and type.kind != "float" else None


def _divide(b: Builder, type: Type, x: Value, y: Value) -> Value | None:
    divisor = number(y)
    if divisor is not None and abs(math.frexp(divisor)[0]) == 0.5 and 1e-30 < abs(divisor) < 1e30:
        return b.mul(x, 1 / divisor)
    return None


def _floordiv(b: Builder, type: Type, x: Value, y: Value) -> Value | None:
    return b.shr(x, number(y).bit_length() - 1) if _is_power_of_two(number(y)) else None


def _mod(b: Builder, type: Type, x: Value, y: Value) -> Value | None:
    if _is_power_of_two(number(y)):
        return b.and_(x, number(y) - 1)
    if isinstance(x, Constant) and not INT_MIN <= x.value <= INT_MAX:  # a product, folded
        high, low = (constant(INT, part) for part in divmod(x.value, INT_MAX))
        return b.compute("mulmod", INT, constant(INT, INT_MAX), high, low, y)
    terms = operands(x, "add") or (x, constant(INT, 0))
    for product, addend in (terms, terms[::-1]):
        if factors := operands(product, "mul"):
            return b.compute("mulmod", INT, *factors, addend, y)
    return None


def _mulmod(b: Builder, type: Type, x: Value, y: Value, addend: Value, m: Value) -> Value | None:
    return (
        b.and_(b.add(b.mul(x, y), addend), number(m) - 1) if _is_power_of_two(number(m)) else None
    )


def _and(b: Builder, type: Type, x: Value, y: Value) -> Value | None:
    if x is y or y is constant(type, -1):
        return x
    return y if number(y) == 0 else None


def _or(b: Builder, type: Type, x: Value, y: Value) -> Value | None:
    if x is y or number(y) == 0:
        return x
    return y if y is constant(type, -1) else None


def _xor(b: Builder, type: Type, x: Value, y: Value) -> Value | None:
    if number(y) == 0:
        return x
    if type is BOOL and number(y):
        if (inner := operands(x, "xor")) and inner[1] is y:
            return inner[0]
    return None


def _shift(b: Builder, type: Type, x: Value, count: Value) -> Value | None:
    return x if number(count) == 0 or number(x) == 0 else None


def _eq(b: Builder, type: Type, x: Value, y: Value) -> Value | None:
    if x.type.kind == "float":
        return None
    if x is y:
        return constant(type, True)
    if not isinstance(y, Constant):
        return None
    if x.type is BOOL:
        return x if y.value else b.not_(x)
    if x.op and x.op.code == "alloc" and y.value == 0:
        return constant(type, False)
    # Tags are chosen by select and then tested; this gives back the condition.
    if (choice := operands(x, "select")) and any(isinstance(c, Constant) for c in choice[1:]):
        return b.select(choice[0], b.eq(choice[1], y), b.eq(choice[2], y))
    return None


def _ne(b: Builder, type: Type, x: Value, y: Value) -> Value | None:
    return b.not_(b.eq(x, y))  # one spelling, so that a known comparison is recognised


def _select(b: Builder, type: Type, test: Value, x: Value, y: Value) -> Value | None:
    if isinstance(test, Constant):
        return x if test.value else y
    if x is y:
        return x
    if (inner := operands(test, "xor")) and number(inner[1]):
        return b.select(inner[0], y, x)
    if type is BOOL and isinstance(x, Constant):
        return b.or_(test, y) if x.value else b.and_(b.not_(test), y)
    if type is BOOL and isinstance(y, Constant):
        return b.or_(b.not_(test), x) if y.value else b.and_(test, x)
    return None


def _convert(b: Builder, type: Type, x: Value) -> Value | None:
    if x.type is type:
        return x
    if type is F64 and (double := operands(x, "extract")):
        return double[0]
    if x.type is INT and (source := operands(x, "convert")) and source[0].type is type:
        return source[0] if type.kind != "float" else None
    return None


def _bitcast(b: Builder, type: Type, x: Value) -> Value | None:
    return x if x.type is type else None


def _embed(b: Builder, type: Type, x: Value) -> Value | None:
    if isinstance(x, Constant) and abs(x.value) <= EXACT_IN_DOUBLE:
        return constant(F64, x.value)
    return next(iter(operands(x, "extract")), None)


def _extract(b: Builder, type: Type, x: Value) -> Value | None:
    return next(iter(operands(x, "embed")), None)


def _pack(b: Builder, type: Type, lanes: Value) -> Value | None:
    """Logic is cheaper on masks than on vectors, once one operand is a mask already."""
    every = (1 << lanes.type.lanes) - 1
    if isinstance(lanes, Constant):
        return constant(type, every * lanes.value)
    if mask := operands(lanes, "unpack"):
        return mask[0]
    if test := operands(lanes, "splat"):
        return b.select(test[0], constant(type, every), 0)
    if lanes.op and lanes.op.code in ("and", "or", "xor"):
        if any(isinstance(part, Constant) or operands(part, "unpack") for part in lanes.op.args):
            masks = (b.compute("pack", type, part) for part in lanes.op.args)
            return b.compute(lanes.op.code, type, *masks)
    return None


_RULES: dict[str, Callable[..., Value | None]] = {
    "add": _add,
    "sub": _sub,
    "mul": _mul,
    "divide": _divide,
    "floordiv": _floordiv,
    "mod": _mod,
    "mulmod": _mulmod,
    "and": _and,
    "or": _or,
    "xor": _xor,
    "shl": _shift,
    "shr": _shift,
    "eq": _eq,
    "ne": _ne,
    "select": _select,
    "convert": _convert,
    "bitcast": _bitcast,
    "pack": _pack,
    "embed": _embed,
    "extract": _extract,
}
