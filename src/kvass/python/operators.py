"""Python's operators: numbers and tuples directly, and everything else through special methods."""

from __future__ import annotations

import enum
import operator
import types
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, NoReturn

from kvass import ir
from kvass.library import builtins as library
from kvass.library import scalars, strings
from kvass.live import getters, host
from kvass.python import (
    arrays,
    attributes,
    calls,
    natives,
    numbers,
    raising,
    records,
    texts,
    tuples,
    values,
)
from kvass.python import types as t
from kvass.python.values import Implication, Value

if TYPE_CHECKING:
    from kvass.python.context import Context

BINARY = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%"}
BINARY |= {"pow": "** or pow()", "lshift": "<<", "rshift": ">>", "and": "&", "or": "|", "xor": "^"}
BINARY |= {"matmul": "@"}
COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
UNARY = {"neg": "unary -", "pos": "unary +", "invert": "unary ~", "abs": "abs()"}

_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_EXAMPLES: dict[type, Any] = {cls: cls() for cls in (types.NoneType, bool, int, float, complex)}
_EXAMPLES |= {cls: cls() for cls in (str, list, tuple, dict, set, frozenset)}


_either = lru_cache(maxsize=256)(operator.or_)
"""`A | B` of two classes, as the same object each time that it is lowered."""


def function(name: str) -> Any:
    return getattr(operator, f"__{name}__")


def _name(value: Value) -> str:
    return value.type.python_class.__name__


def _overrides(cx: Context, value: Value, method: str) -> bool:
    """Whether a class of the user's defines the method, as a named tuple or an IntEnum may."""
    cls = value.type.python_class
    return cls is not tuple and isinstance(cx.world.classes.lookup(cls, method), types.FunctionType)


def _built_in(cx: Context, value: Value, *methods: str) -> Value:
    """An IntEnum's int or a StrEnum's str, unless the enumeration defines the operation itself."""
    cls = value.type.python_class
    if issubclass(cls, enum.Enum) and issubclass(cls, int | str):
        if not any(_overrides(cx, value, method) for method in methods):
            return attributes.load(cx, value, "value")
    return value


def _first_implemented(
    cx: Context, attempts: Sequence[tuple[Value, str, Value]], otherwise: Callable[[], Value]
) -> Value:
    if not attempts:
        return otherwise()
    (receiver, name, other), *rest = attempts
    # A number only knows about other numbers, and those never get here.
    method = None if isinstance(receiver.type, t.Scalar) else attributes.special(cx, receiver, name)
    result = calls.call(cx, method, [other]) if method else values.NOT_IMPLEMENTED
    answers = [member for member in result.type.members if member != t.NOT_IMPLEMENTED]
    answered = values.boolean(values.is_among(cx, result, answers))
    return cx.branch(
        answered,
        lambda: values.narrow(cx, result, answers),
        lambda: _first_implemented(cx, rest, otherwise),
    )


def _unsupported(cx: Context, name: str, x: Value, y: Value, message: str) -> NoReturn:
    classes = x.type.python_class, y.type.python_class
    if all(cls in _EXAMPLES for cls in classes):
        if isinstance(
            error := raising.error_of(function(name), *map(_EXAMPLES.get, classes)), TypeError
        ):
            raising.throw(cx, TypeError, *error.args)
        cx.refuse(f"'{name}' of {_name(x)} and {_name(y)} is not supported", "Use a loop instead.")
    raising.throw(cx, TypeError, f"{message} '{_name(x)}' and '{_name(y)}'")


def _beside_object(cx: Context, x: Value, y: Value) -> Value:
    """A NumPy scalar on the left makes an array of a sequence, or hands on a Python number."""
    if not (isinstance(x.type, t.Scalar) and x.type.is_numpy) or isinstance(y.type, t.Array):
        return x
    if hasattr(y.type.python_class, "__getitem__") and y.type.python_class is not str:
        cx.refuse(
            f"NumPy makes an array of the {_name(y)} here",
            "Convert the number with float() or int().",
        )
    return numbers.item(cx, x)


def binary(cx: Context, name: str, x: Value, y: Value, *, in_place: bool = False) -> Value:
    if name == "mod" and isinstance(x.type, t.Str):
        return texts.joined(cx, texts.parse_percent(cx, natives.constant(cx, x), y))
    return cx.dispatch_all([x, y], partial(_binary, cx, name, in_place))


def _binary(cx: Context, name: str, in_place: bool, x: Value, y: Value) -> Value:
    forward, reflected = f"__{name}__", f"__r{name}__"
    x, y = _built_in(cx, x, forward), _built_in(cx, y, reflected)
    if isinstance(x.type, t.Scalar) and isinstance(y.type, t.Scalar):
        return numbers.binary(cx, name, x, y)
    if name == "or" and isinstance(x.type, t.Single) and isinstance(y.type, t.Single):
        if not raising.error_of(_either, x.type.object, y.type.object):
            return values.single(_either(x.type.object, y.type.object))
    if not (_overrides(cx, x, forward) or _overrides(cx, y, reflected)):
        if combined := tuples.combine(cx, name, x, y):
            return combined
    x = _beside_object(cx, x, y)
    left, right = x.type.python_class, y.type.python_class
    attempts = [(x, forward, y), (y, reflected, x)][: 1 if left is right else 2]
    if issubclass(right, left) and getattr(right, reflected, None) is not getattr(
        left, reflected, None
    ):
        attempts.reverse()
    if in_place:
        attempts.insert(0, (x, f"__i{name}__", y))
    symbol = BINARY[name].split()[0] + "=" if in_place else BINARY[name]
    message = f"unsupported operand type(s) for {symbol}:"
    return _first_implemented(
        cx, attempts, lambda: _unsupported(cx, "i" * in_place + name, x, y, message)
    )


def unary(cx: Context, name: str, operand: Value) -> Value:
    def apply(x: Value) -> Value:
        x = _built_in(cx, x, f"__{name}__")
        if isinstance(x.type, t.Scalar):
            return numbers.unary(cx, name, x)
        if method := attributes.special(cx, x, f"__{name}__"):
            return calls.call(cx, method, [])
        raising.throw(cx, TypeError, f"bad operand type for {UNARY[name]}: '{_name(x)}'")

    return cx.dispatch(operand, apply)


def compare(cx: Context, name: str, x: Value, y: Value) -> Value:
    return cx.dispatch_all([x, y], partial(_compare, cx, name))


def _compare(cx: Context, name: str, x: Value, y: Value) -> Value:
    forward, mirrored = f"__{name}__", f"__{_MIRRORED[name]}__"
    x, y = _built_in(cx, x, forward, "__eq__"), _built_in(cx, y, mirrored, "__eq__")
    is_custom = _overrides(cx, x, forward) or _overrides(cx, y, mirrored)
    match x.type, y.type:
        case t.Scalar(), t.Scalar():
            return numbers.compare(cx, name, x, y)
        case t.Tuple(), t.Tuple() if not is_custom:
            return tuples.compare(cx, name, x, y)
        case t.Str(text=str(left)), t.Str(text=str(right)):
            return values.boolean(function(name)(left, right))
        case t.Single(object=left), t.Single(object=right) if name in ("eq", "ne"):
            return values.boolean(bool(function(name)(left, right)))
    if name == "ne" and not is_custom:
        if not (isinstance(x.type, t.Array) or isinstance(y.type, t.Array)):
            return negation(cx, _compare(cx, "eq", x, y))
    if name == "eq" and types.FunctionType in (x.type.python_class, y.type.python_class):
        return identical(cx, x, y)
    attempts = [(_beside_object(cx, x, y), forward, y), (y, mirrored, x)]
    if y.type.python_class is not x.type.python_class and issubclass(
        y.type.python_class, x.type.python_class
    ):
        attempts.reverse()

    def by_default() -> Value:
        if name in ("eq", "ne"):
            same = (
                _identical(cx, x, y)
                if x.type.python_class is y.type.python_class
                else values.boolean(False)
            )
            return same if name == "eq" else negation(cx, same)
        _unsupported(cx, name, x, y, f"'{COMPARISONS[name]}' not supported between instances of")

    return _first_implemented(cx, attempts, by_default)


def is_one_of(cx: Context, value: Value, members: Sequence[t.Type]) -> Value:
    """A test of the value's type, which narrows it on both branches."""
    chosen = frozenset(member.key for member in members)
    others = frozenset(member.key for member in value.type.members) - chosen
    implies = [Implication(True, value, chosen), Implication(False, value, others)]
    return values.boolean(values.is_among(cx, value, members), implies)


def identical(cx: Context, x: Value, y: Value) -> Value:
    for subject, other in ((x, y), (y, x)):
        if isinstance(other.type, t.Single) and other.type.python_class is not types.FunctionType:
            return is_one_of(
                cx, subject, [member for member in subject.type.members if member == other.type]
            )
    return cx.dispatch_all([x, y], partial(_identical, cx))


def _identical(cx: Context, x: Value, y: Value) -> Value:
    if x.type.python_class is not y.type.python_class:
        return values.boolean(False)
    for function, other in ((x, y), (y, x)):
        if isinstance(function.type, t.Single) and isinstance(other.type, t.Ref):
            live = function.type.object
            copied = cx.world.captures.copied(cx, id(live), partial(getters.literal, live))
            return identical(cx, copied, other)
    if issubclass(x.type.python_class, enum.Flag):
        return compare(cx, "eq", *(attributes.load(cx, each, "value") for each in (x, y)))
    if isinstance(x.type, t.Str):
        return calls.call_library(cx, strings.is_same_text, x, y)
    if x.type == t.INT:
        return calls.call_library(cx, scalars.is_same_int, x, y)
    if x.type.key != y.type.key and _has_identity(x.type) and _has_identity(y.type):
        return values.boolean(False)
    if _has_identity(x.type) and _has_identity(y.type):
        return values.boolean(cx.b.eq(x.leaf, y.leaf) if x.leaves else True)
    cx.refuse(
        f"whether two {_name(x)} values are the same object is not known", "Compare them with ==."
    )


def _has_identity(type: t.Type) -> bool:
    if isinstance(type, t.Struct):
        return not host.is_library(type.cls)
    if isinstance(type, t.Array):
        return not type.is_view
    return isinstance(type, t.Single | t.Member | t.Ref | t.Draft) or (
        isinstance(type, t.Scalar) and type.kind == "b"
    )


def same_or_equal(cx: Context, x: Value, y: Value) -> Value:
    """How containers compare their items."""

    def test(x: Value, y: Value) -> Value:
        def equal() -> Value:
            return truth(cx, _compare(cx, "eq", x, y))

        if (
            isinstance(x.type, t.Ref | t.Struct)
            and _has_identity(x.type)
            and x.type.key == y.type.key
        ):
            return cx.branch(_identical(cx, x, y), lambda: values.boolean(True), equal)
        return equal()

    return cx.dispatch_all([x, y], test)


def truth(cx: Context, value: Value) -> Value:
    if value.type == t.BOOL:
        return value
    certain: dict[Hashable, bool | None] = {}

    def test(one: Value) -> Value:
        result = _truth(cx, one)
        certain[one.type.key] = ir.number(result.leaf)
        return result

    leaf, keys = cx.dispatch(value, test).leaf, [member.key for member in value.type.members]
    implies = [
        Implication(outcome, value, frozenset(k for k in keys if certain.get(k) in (None, outcome)))
        for outcome in (True, False)
    ]
    return values.boolean(leaf, [*value.implies, *implies])


def _truth(cx: Context, value: Value) -> Value:
    match (value := _built_in(cx, value, "__bool__")).type:
        case t.Scalar():
            return values.boolean(numbers.is_nonzero(cx, value))
        case t.Single(object=live):
            return values.boolean(bool(live))
        case t.Tuple(items=items) if not _overrides(cx, value, "__bool__"):
            return values.boolean(bool(items))
    if method := attributes.special(cx, value, "__bool__"):
        return truth(cx, calls.call(cx, method, []))
    if attributes.special(cx, value, "__len__"):
        return truth(cx, length(cx, value))
    return values.boolean(True)


def negation(cx: Context, value: Value) -> Value:
    test = truth(cx, value)
    implies = [implied._replace(truth=not implied.truth) for implied in test.implies]
    return values.boolean(cx.b.not_(test.leaf), implies)


def length(cx: Context, sized: Value) -> Value:
    def measure(value: Value) -> Value:
        match (value := _built_in(cx, value, "__len__")).type:
            case t.Tuple(items=items) if not _overrides(cx, value, "__len__"):
                return values.integer(len(items))
            case t.Str(text=text):
                return (
                    tuples.as_size(cx, value.leaves[1])
                    if text is None
                    else values.integer(len(text))
                )
            case t.Single(object=type() as cls) if issubclass(cls, enum.Enum):
                return values.integer(len(cls))
        if not (method := attributes.special(cx, value, "__len__")):
            raising.throw(cx, TypeError, f"object of type '{_name(value)}' has no len()")
        size = numbers.as_index(cx, calls.call(cx, method, []))
        raising.throw_if(cx, cx.b.lt(size.leaf, 0), ValueError, "__len__() should return >= 0")
        return size

    return cx.dispatch(sized, measure)


def contains(cx: Context, container: Value, item: Value) -> Value:
    def test(one: Value) -> Value:
        if isinstance(one.type, t.Scalar) or one.type == t.NONE:
            raising.throw_like(cx, operator.contains, one.type.python_class(), 0)
        if not isinstance(one.type, t.Single) and (
            method := attributes.special(cx, one, "__contains__")
        ):
            return truth(cx, calls.call(cx, method, [item]))
        return calls.call_library(cx, library.occurs_in, one, item)

    return cx.dispatch(container, test)


def get_item(cx: Context, container: Value, index: Value) -> Value:
    def get(one: Value) -> Value:
        if records.is_buffer(one.type):
            return records.load(
                cx, records.element(cx, one, numbers.as_index(cx, index).leaf), "item"
            )
        if isinstance(one.type, t.Array):
            return arrays.get_item(cx, one, index)
        if isinstance(one.type, t.Tuple) and not _overrides(cx, one, "__getitem__"):
            return cx.dispatch(index, partial(tuples.get_item, cx, one))
        if isinstance(one.type, t.Single) and isinstance(one.type.object, type):
            if issubclass(one.type.object, enum.Enum):
                return calls.call_library(cx, library.member_named, one, index)
            cx.refuse(
                f"compiled code cannot subscript the class {one.type}", "Look it up beforehand."
            )
        if method := attributes.special(cx, one, "__getitem__"):
            return calls.call(cx, method, [index])
        raising.throw(cx, TypeError, f"'{_name(one)}' object is not subscriptable")

    return cx.dispatch(container, get)


def set_item(cx: Context, container: Value, index: Value, value: Value | None) -> None:
    """With no value, this deletes the item."""

    def put(one: Value) -> Value:
        if value and records.is_buffer(one.type):
            records.store(
                cx, records.element(cx, one, numbers.as_index(cx, index).leaf), "item", value
            )
        elif value and isinstance(one.type, t.Array):
            arrays.set_item(cx, one, index, value)
        elif method := attributes.special(cx, one, "__setitem__" if value else "__delitem__"):
            calls.call(cx, method, [index, value] if value else [index])
        else:
            verb = "does not support item assignment" if value else "doesn't support item deletion"
            raising.throw(cx, TypeError, f"'{_name(one)}' object {verb}")
        return values.NONE

    cx.dispatch(container, put)
