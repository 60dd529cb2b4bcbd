"""Arithmetic on Python's numbers and NumPy's scalars.

The class of each result comes from running the real operation on examples, so promotion follows the
installed NumPy, and errors have the running Python's words.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from kvass import ir
from kvass.library import arithmetic as library
from kvass.python import attributes, calls, halves, operators, raising, values
from kvass.python import types as t
from kvass.python.values import Value

if TYPE_CHECKING:
    from kvass.python.context import Context

_DIRECT = {"add", "sub", "mul", "and", "or", "xor"}
_ON_INT = {"floordiv": "floordiv", "mod": "mod", "lshift": "shl", "rshift": "shr"}
_ON_BOOLS = {"add": "or", "mul": "and"}
_LARGEST_FOLDED_POWER = 256

# The library's functions, by the kind of the operands and whether they are NumPy's.
_ROUTINES: dict[tuple[str, str, bool], Callable[..., Any]] = {
    ("truediv", "i", False): library.divide_ints,
    ("pow", "i", False): library.int_power,
    ("floordiv", "f", False): library.floor_divide,
    ("mod", "f", False): library.modulo,
    ("pow", "f", False): library.float_power,
    ("truediv", "c", False): library.divide_complex,
    ("pow", "c", False): library.complex_power,
    ("floordiv", "i", True): library.numpy_floor_divide_ints,
    ("mod", "i", True): library.numpy_modulo_ints,
    ("pow", "i", True): library.numpy_int_power,
    ("lshift", "i", True): library.numpy_shift_left,
    ("rshift", "i", True): library.numpy_shift_right,
    ("floordiv", "f", True): library.numpy_floor_divide,
    ("mod", "f", True): library.modulo,
    ("pow", "f", True): library.real_power,
    ("truediv", "c", True): library.numpy_divide_complex,
    ("pow", "c", True): library.numpy_complex_power,
}


def scalar(value: Value) -> t.Scalar:
    assert isinstance(value.type, t.Scalar)
    return value.type


def result_class(cx: Context, function: Callable[..., Any], *operands: Value) -> type:
    """Where CPython raises TypeError for such operands, so does this."""
    examples = [scalar(operand).cls(1) for operand in operands]
    if raising.error_of(function, *examples):
        raising.throw_like(cx, function, *examples)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return type(function(*examples))


def _folded(cx: Context, name: str, *operands: Value) -> Value | None:
    if not all(isinstance(leaf, ir.Constant) for operand in operands for leaf in operand.leaves):
        return None
    if any(scalar(operand).is_numpy for operand in operands):
        return None
    live = [values.known(cx, operand) for operand in operands]
    is_huge = (
        name in ("pow", "lshift") and isinstance(live[1], int) and live[1] > _LARGEST_FOLDED_POWER
    )
    if is_huge or raising.error_of(operators.function(name), *live):
        return None
    return values.number(operators.function(name)(*live))


def cast(cx: Context, value: Value, cls: type) -> Value:
    """Convert as NumPy's promotion does: only a Python int is checked against the range."""
    b, source, target = cx.b, scalar(value), t.Scalar(cls)
    if source == target:
        return value
    machine = values.machine_type(target)
    if target.kind == "b":
        return Value(target, [is_nonzero(cx, value)])
    if source == t.INT and target.kind in "iu":
        low, high = machine.bounds
        message = f"Python integer {{}} out of bounds for {np.dtype(cls)}"
        error = raising.formatted(OverflowError, message, value)
        cx.when(
            b.or_(b.lt(value.leaf, low), b.lt(high, value.leaf)),
            lambda: raising.throw_value(cx, error),
        )
    leaves = list(value.leaves)
    if source == t.INT and target.kind in "fc":
        leaves = [b.convert(value.leaf, ir.F64)]
    if cls is np.float16:
        return Value(target, [halves.rounded(b, b.convert(leaves[0], ir.F64))])
    leaves = [b.convert(leaf, machine) for leaf in leaves] + [ir.constant(machine, 0)]
    return Value(target, leaves[: 2 if target.kind == "c" else 1])


def item(cx: Context, value: Value) -> Value:
    """The equal Python number."""
    return cast(
        cx, value, {"b": bool, "i": int, "u": int, "f": float, "c": complex}[scalar(value).kind]
    )


def part(cx: Context, value: Value, name: str) -> Value:
    type_ = t.Scalar(type(getattr(scalar(value).cls(1), name)))
    if scalar(value).kind == "c":
        return Value(type_, [value.leaves[name == "imag"]])
    return cast(cx, value, type_.cls) if name == "real" else values.number(type_.cls(0))


def is_nonzero(cx: Context, value: Value) -> ir.Value:
    return cx.b.any_of(cx.b.ne(leaf, 0) for leaf in value.leaves)


def as_index(cx: Context, value: Value, message: str | None = None) -> Value:
    """An int, as `operator.index` gives."""

    def convert(one: Value) -> Value:
        if isinstance(one.type, t.Member) and issubclass(one.type.cls, int):
            return attributes.load(cx, one, "value")
        if isinstance(one.type, t.Scalar):
            if one.type.kind in "iu" or one.type == t.BOOL:
                return cast(cx, one, int)
        elif method := attributes.special(cx, one, "__index__"):
            return as_index(cx, calls.call(cx, method, []))
        name = one.type.python_class.__name__
        raising.throw(
            cx,
            TypeError,
            message.format(name)
            if message
            else f"'{name}' object cannot be interpreted as an integer",
        )

    return cx.dispatch(value, convert)


def truncated(cx: Context, value: Value) -> Value:
    """`int(value)`, for a real number."""
    if scalar(value).kind != "f":
        return cast(cx, value, int)
    b = cx.b

    def refuse() -> None:
        cx.when(b.ne(value.leaf, value.leaf), lambda: raising.throw_like(cx, int, float("nan")))
        raising.throw_like(cx, int, float("inf"))

    cx.when(b.not_(b.lt(b.unary("abs", value.leaf), float("inf"))), refuse)
    return values.integer(b.convert(value.leaf, ir.INT))


def binary(cx: Context, name: str, x: Value, y: Value) -> Value:
    if folded := _folded(cx, name, x, y):
        return folded
    function = operators.function(name)
    result = t.Scalar(result_class(cx, function, x, y))
    on_ints = not result.is_numpy and {x.type, y.type} <= {t.BOOL, t.INT} and result != t.BOOL
    type = t.INT if on_ints else result
    if not type.is_numpy and name in ("truediv", "floordiv", "mod"):
        zero_division = function, scalar(x).cls(1), scalar(y).cls(0)
        cx.when(cx.b.not_(is_nonzero(cx, y)), lambda: raising.throw_like(cx, *zero_division))
    if type.cls is np.float16:
        widened = (cast(cx, cast(cx, operand, np.float16), np.float32) for operand in (x, y))
        return cast(cx, _compute(cx, name, *widened), np.float16)
    return _compute(cx, name, cast(cx, x, type.cls), cast(cx, y, type.cls))


def _compute(cx: Context, name: str, x: Value, y: Value) -> Value:
    """The operands have one type."""
    b, type = cx.b, scalar(x)
    if routine := _ROUTINES.get((name, type.kind.replace("u", "i"), type.is_numpy)):
        return calls.call_library(cx, routine, x, y)
    if type.kind == "c" and name == "mul":
        (p, q), (r, s) = x.leaves, y.leaves
        return Value(type, [b.sub(b.mul(p, r), b.mul(q, s)), b.add(b.mul(p, s), b.mul(q, r))])
    if name in ("lshift", "rshift"):
        raising.throw_if(cx, b.lt(y.leaf, 0), ValueError, "negative shift count")
    code = _ON_BOOLS.get(name, name) if type.kind == "b" else name
    code = code if code in _DIRECT else _ON_INT.get(name, "divide")
    return Value(
        type, [b.compute(code, p.type, p, q) for p, q in zip(x.leaves, y.leaves, strict=True)]
    )


def unary(cx: Context, name: str, x: Value) -> Value:
    b, cls = cx.b, result_class(cx, operators.function(name), x)
    if name == "abs" and scalar(x).kind == "c":
        routine = library.numpy_modulus if scalar(x).is_numpy else library.modulus
        return cast(cx, calls.call_library(cx, routine, x), cls)
    x = cast(cx, x, cls)
    if name == "pos" or (name == "abs" and scalar(x).kind in "bu"):
        return x
    if name == "invert":
        return Value(x.type, [b.not_(x.leaf)])
    if name == "abs" and x.leaf.type.is_machine_integer:
        return Value(x.type, [b.select(b.lt(x.leaf, 0), b.unary("neg", x.leaf), x.leaf)])
    return Value(x.type, [b.unary(name, leaf) for leaf in x.leaves])


def compare(cx: Context, name: str, x: Value, y: Value) -> Value:
    b, result = cx.b, t.Scalar(result_class(cx, operators.function(name), x, y))
    if name in ("gt", "ge"):
        name, x, y = name.replace("g", "l"), y, x
    kinds = {scalar(x).kind, scalar(y).kind}
    if kinds <= set("biu"):
        common: type = int
    elif result.is_numpy:
        common = result_class(cx, operators.function("add"), x, y)
    elif any(each.type == t.INT and not _fits_double(each.leaf) for each in (x, y)):
        return calls.call_library(cx, library.compare_exactly, Value(t.Str(name)), x, y)
    else:
        common = complex if "c" in kinds else float
    if "c" in kinds and name in ("lt", "le"):
        cx.refuse("compiled code cannot order complex numbers", "Compare their parts.")
    if x.type != y.type or x.type == t.BOOL:
        x, y = cast(cx, x, common), cast(cx, y, common)
    code = "eq" if name == "ne" else name
    holds = b.all_of(
        b.compute(code, ir.BOOL, p, q) for p, q in zip(x.leaves, y.leaves, strict=True)
    )
    return Value(result, [b.not_(holds) if name == "ne" else holds])


def _fits_double(leaf: ir.Value) -> bool:
    known = ir.number(leaf)
    return (
        bool(ir.operands(leaf, "extract"))
        if known is None
        else abs(known) < 1 << 1000 and float(known) == known
    )
