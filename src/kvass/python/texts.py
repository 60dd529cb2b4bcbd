"""f-strings, `str.format` and `%`. A template is taken apart while compiling.

The message of an exception is `Deferred`: the host formats it, and only if it comes to that.
"""

from __future__ import annotations

import _string  # type: ignore[import-not-found]
import ast
import itertools
import re
import string
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from kvass import ir
from kvass.library import formatting as library
from kvass.library import functions, templates
from kvass.python import (
    attributes,
    calls,
    captures,
    expressions,
    operators,
    raising,
    values,
)
from kvass.python import types as t
from kvass.python.refusal import Refusal
from kvass.python.values import Value

if TYPE_CHECKING:
    from kvass.python.context import Context

_PERCENT = re.compile(r"%([-+ 0#]*)(\d*)(?:\.(\d+))?(.?)", re.DOTALL)
_FOLDED = frozenset(
    "__add__ __contains__ __getitem__ join lower replace startswith strip upper".split()
)
_USE_F_STRING = "Write it as an f-string."


class Piece(NamedTuple):
    """`format(convert(value), spec)`. The conversion is one of r, s, a, i for int, or empty."""

    value: Value
    conversion: str = ""
    spec: Value = Value(t.Str(""))


def literal(live: Any) -> Value:
    return captures.constant(live) or Value(t.Str(str(live)))


def folded(cx: Context, method: Value, receiver: Value, args: Sequence[Value]) -> Value | None:
    """A method of a literal, worked out now. The user's recursion could make literals for ever."""
    is_wanted = (cx.frames and cx.frame.source.is_library) or cx.world.lessons.keeps_literals
    if not (is_wanted and receiver.type.members[0].python_class in (str, tuple)):
        return None
    try:
        function, live, *rest = (values.known(cx, each) for each in (method, receiver, *args))
    except values.Varies:
        return None
    name = function.__name__
    if name not in _FOLDED or raising.error_of(native := getattr(live, name), *rest):
        return None
    result = native(*rest)
    return None if result is NotImplemented else captures.constant(result)


def deferred(pieces: Sequence[Piece]) -> Value:
    parts = [part for piece in pieces for part in (piece.value, piece.spec)]
    return values.pack(parts, t.Deferred, conversions=tuple(piece.conversion for piece in pieces))


def forced(cx: Context, value: Value) -> Value:
    """`value`, with any deferred message in it formatted by compiled code."""

    def force(one: Value) -> Value:
        if isinstance(one.type, t.Tuple):
            return values.pack(
                [forced(cx, item) for item in values.unpack(cx, one)], cls=one.type.cls
            )
        if not isinstance(one.type, t.Deferred):
            return one
        parts = values.unpack(cx, one)
        return joined(cx, list(map(Piece, parts[::2], one.type.conversions, parts[1::2])))

    has_any = any(isinstance(part, t.Deferred) for part in t.parts_of(value.type))
    return cx.dispatch(value, force) if has_any else value


def joined(cx: Context, pieces: Sequence[Piece]) -> Value:
    texts = []
    for value, conversion, spec in pieces:
        if conversion == "a":
            cx.refuse("compiled code cannot format with ascii()", "Use !r.")
        if conversion:
            value = calls.call(
                cx, values.single({"r": repr, "s": str, "i": int}[conversion]), [value]
            )
        if spec.type == t.Str("") and isinstance(value.type, t.Str):
            texts.append(value)
        elif spec.type == t.Str("") and value.type == t.INT and ir.number(value.leaf) is not None:
            texts.append(literal(str(ir.number(value.leaf))))
        else:
            texts.append(calls.call_library(cx, library.format_value, value, spec))
    if len(texts) <= 1:
        return texts[0] if texts else literal("")
    known = [
        text.type.text for text in texts if isinstance(text.type, t.Str) and text.type != t.STR
    ]
    if cx.world.lessons.keeps_literals and len(known) == len(texts):
        return literal("".join(map(str, known)))
    strings = [values.convert(cx, text, t.STR) for text in texts]
    return calls.call_library(cx, library.concatenate, values.pack(strings))


def pieces_of(cx: Context, node: ast.expr) -> list[Piece] | None:
    """For an f-string, or a literal that is followed by `%` or `.format`."""
    match node:
        case ast.JoinedStr():
            return [_piece(cx, part) for part in node.values]
        case ast.BinOp(op=ast.Mod(), left=ast.Constant(value=str(template))):
            operand = expressions.evaluate(cx, node.right)
            return parse_percent(cx, template, operand)
        case ast.Call(func=ast.Attribute(attr="format", value=ast.Constant(value=str(template)))):
            is_spread = any(isinstance(each, ast.Starred) for each in node.args)
            if not is_spread and all(each.arg for each in node.keywords):
                args, kwargs = expressions.fixed_arguments(cx, node)
                return parse_fields(cx, template, args.__getitem__, kwargs.__getitem__)
    return None


def _piece(cx: Context, node: ast.expr) -> Piece:
    if not isinstance(node, ast.FormattedValue):
        return Piece(expressions.evaluate(cx, node))
    value = expressions.evaluate(cx, node.value)
    spec = expressions.evaluate(cx, node.format_spec) if node.format_spec else literal("")
    return Piece(value, chr(node.conversion) if node.conversion >= 0 else "", spec)


def parse_format(template: str, args: Sequence[Value], kwargs: Mapping[str, Value]) -> list[Piece]:
    """For the library's own messages, whose fields are plain."""
    return parse_fields(None, template, args.__getitem__, kwargs.__getitem__)


def parse_fields(
    cx: Context | None,
    template: str,
    numbered: Callable[[int], Value],
    named: Callable[[str], Value],
) -> list[Piece]:
    automatic = itertools.count()

    def argument(field: str) -> Value:
        first, steps = _string.formatter_field_name_split(field)
        first = next(automatic) if first == "" else first
        value = named(first) if isinstance(first, str) else numbered(first)
        for is_attribute, key in steps:
            assert cx
            if is_attribute:
                value = attributes.load(cx, value, key)
            else:
                value = operators.get_item(cx, value, literal(key))
        return value

    def pieces_in(template: str) -> Iterator[Piece]:
        for text, field, spec, conversion in string.Formatter().parse(template):
            if text:
                yield Piece(literal(text))
            if field is not None:
                value, spec = argument(field), spec or ""
                how = joined(cx, list(pieces_in(spec))) if cx and "{" in spec else literal(spec)
                yield Piece(value, conversion or "", how)

    try:
        return list(pieces_in(template))
    except (LookupError, ValueError):
        problem = f"the template {template!r} does not fit its arguments"
        raise Refusal(problem, _USE_F_STRING) from None


def parse_percent(cx: Context, template: str, operand: Value) -> list[Piece]:
    if isinstance(operand.type, t.Union) and any(
        issubclass(each.python_class, tuple) for each in operand.type.members
    ):
        cx.refuse("the right side of % may or may not be a tuple", _USE_F_STRING)
    args = values.unpack(cx, operand) if isinstance(operand.type, t.Tuple) else [operand]
    pieces, end = [], 0
    for found in _PERCENT.finditer(template):
        flags, width, precision, code = found.groups()
        pieces.append(Piece(literal(template[end : found.start()] + "%" * (code == "%"))))
        end = found.end()
        if code == "%":
            continue
        is_text, is_whole = code in ("r", "s"), code in tuple("dixXo")
        if not args or not (is_text or code in tuple("eEfFgG") or (is_whole and precision is None)):
            cx.refuse(f"compiled code cannot apply {found.group()!r} here", _USE_F_STRING)
        sign = (
            ""
            if is_text
            else ("+" if "+" in flags else " " * (" " in flags)) + "#" * ("#" in flags)
        )
        pads_with_zeros = "0" in flags and "-" not in flags and not is_text
        align = "<" if "-" in flags else "" if pads_with_zeros else ">"
        spec = (
            f"{align}{sign}{'0' * pads_with_zeros}{width}{'.' * bool(precision)}{precision or ''}"
        )
        conversion = code if is_text else "i" if code in "di" else ""
        pieces.append(
            Piece(
                args.pop(0), conversion, literal(spec + ("" if is_text or code in "di" else code))
            )
        )
    if args:
        raising.throw(cx, TypeError, "not all arguments converted during string formatting")
    return [
        piece
        for piece in (*pieces, Piece(literal(template[end:])))
        if piece.value.type != t.Str("")
    ]


def keywords(kwargs: Mapping[str, Value]) -> Value:
    return values.pack(list(kwargs.values()), t.Keywords, names=tuple(kwargs))


def formatted(cx: Context, template: Value, items: Value, named: Value) -> Value:
    """`template.format(*items, **named)`."""
    if not isinstance(template.type, t.Str) or template.type.text is None:
        return calls.call_library(cx, templates.filled, template, items, named)

    def numbered(index: int) -> Value:
        if isinstance(items.type, t.Tuple):
            return values.unpack(cx, items)[index]
        return calls.call_library(cx, functions.replacement_at, items, values.integer(index))

    def by_name(name: str) -> Value:
        return operators.get_item(cx, named, literal(name))

    return joined(cx, parse_fields(cx, template.type.text, numbered, by_name))


def format_method(cx: Context, template: Value, /, *args: Value, **kwargs: Value) -> Value:
    return formatted(cx, template, values.pack(args), keywords(kwargs))
