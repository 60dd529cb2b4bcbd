"""`str`, `repr` and `format`."""

import collections
import enum
import math
from typing import Any

import numpy as np

from kvass.errors import Error
from kvass.library import decimals, unicode
from kvass.library.characters import text_of
from kvass.library.intrinsics import (
    as_int,
    by_cases,
    is_constant,
    is_exactly,
    message,
    on_host,
    printed,
    refuse,
)
from kvass.library.registry import immutable_for, inlined, per_literal, replaces

_BASES = ("b", "o", "x", "X")


def concatenate(texts: tuple[str, ...]) -> str:
    return "".join(texts)


def _defined_in_python(cls: type, method: str) -> bool:
    if held_as := immutable_for(cls):
        return getattr(held_as, method) is not getattr(object, method)
    owner = next(base for base in cls.__mro__ if method in vars(base))
    is_generated = "_fields" in vars(owner) and vars(owner)[method].__module__ == "collections"
    return (
        hasattr(vars(owner)[method], "__code__")
        and not is_generated
        and owner.__module__ not in ("enum", "collections")
    )


@inlined
def _overrides(value: Any, method: str) -> bool:
    return on_host(_defined_in_python, type(value), method)


def _whole(number: int, base: int = 10) -> str:
    """The digits of `abs(number)`."""
    codes: list[int] = []
    rest = abs(number)
    while rest or not codes:
        rest, digit = divmod(rest, base)
        codes.append(digit + (ord("0") if digit < 10 else ord("a") - 10))
    codes.reverse()
    return text_of(codes)


def _places(decimal: decimals.Decimal, start: int, stop: int) -> str:
    digits = decimal[0]
    return text_of(
        [ord("0") + (digits[at] if 0 <= at < len(digits) else 0) for at in range(start, stop)]
    )


def _fixed(decimal: decimals.Decimal, places: int, keeps_point: bool) -> str:
    point = decimal[1]
    fraction = "." + _places(decimal, point, point + places) if places or keeps_point else ""
    return (_places(decimal, 0, point) or "0") + fraction


def _scientific(decimal: decimals.Decimal, places: int, keeps_point: bool) -> str:
    exponent = decimal[1] - 1
    mantissa = _fixed((decimal[0], 1), places, keeps_point)
    return mantissa + ("e-" if exponent < 0 else "e+") + _whole(exponent).rjust(2, "0")


@per_literal
def _unsigned_float(x: float, kind: str, precision: int, is_alternate: bool) -> str:
    """A precision of -1 means that none was given."""
    if not abs(x) < math.inf:
        return "nan" if x != x else "inf"
    if not kind and precision < 0:
        decimal, limit = decimals.shortest(x), 16
    else:
        decimal, limit = decimals.exact(x), 6 if precision < 0 else precision
        if kind == "f":
            return _fixed(decimals.rounded(decimal, decimal[1] + limit), limit, is_alternate)
        if kind == "e":
            return _scientific(decimals.rounded(decimal, limit + 1), limit, is_alternate)
        limit = max(limit, 1)
        decimal = decimals.rounded(decimal, limit)
    shown = limit if is_alternate and (kind or precision >= 0) else max(len(decimal[0]), 1)
    if -4 < decimal[1] <= (limit if kind or precision < 0 else limit - 1):
        return _fixed(decimal, max(shown - decimal[1], 0 if kind else 1), is_alternate)
    return _scientific(decimal, shown - 1, is_alternate)


def _is_negative(x: float) -> bool:
    return x == x and math.copysign(1, x) < 0


def _float_text(x: float) -> str:
    return ("-" if _is_negative(x) else "") + _unsigned_float(x, "", -1, False)


def _escaped(character: str, quote: str) -> str:
    code = ord(character)
    if character in (quote, "\\"):
        return "\\" + character
    if unicode.is_printable(code):
        return character
    if (at := "\t\n\r".find(character)) >= 0:
        return "\\" + "tnr"[at]
    prefix, width = ("\\x", 2) if code < 0x100 else ("\\u", 4) if code < 0x10000 else ("\\U", 8)
    return prefix + _whole(code, 16).rjust(width, "0")


def _listed(items: Any) -> str:
    return ", ".join([repr(item) for item in items])


def _repr_of_one(value: Any) -> str:
    if _overrides(value, "__repr__"):
        return value.__repr__()
    if value is None or isinstance(value, (enum.Enum, type)):
        return on_host(repr, value)
    if isinstance(value, bool):
        return "True" if value else "False"
    if isinstance(value, int):
        return "-" + _whole(value) if value < 0 else _whole(value)
    if is_exactly(value, float):
        return _float_text(value)
    if isinstance(value, str):
        quote = '"' if "'" in value and '"' not in value else "'"
        return quote + "".join([_escaped(character, quote) for character in value]) + quote
    if isinstance(value, bytes):
        quote = '"' if b"'" in value and b'"' not in value else "'"
        shown = [_escaped(chr(byte), quote) if byte < 128 else f"\\x{byte:x}" for byte in value]
        return "b" + quote + "".join(shown) + quote
    if is_exactly(value, complex):
        real, imag = (_float_text(part).removesuffix(".0") for part in (value.real, value.imag))
        return f"{imag}j" if real == "0" else f"({real}{'+' * (imag[0] != '-')}{imag}j)"
    if isinstance(value, list):
        return f"[{_listed(value)}]"
    if is_exactly(value, tuple):
        return f"({_listed(value)}{',' * (len(value) == 1)})"
    if isinstance(value, tuple):
        named: Any = value
        fields = [
            f"{name}={item!r}" for name, item in zip(type(named)._fields, value, strict=False)
        ]
        return f"{type(value).__name__}({', '.join(fields)})"
    if is_exactly(value, dict):
        return "{" + ", ".join([f"{key!r}: {item!r}" for key, item in value.items()]) + "}"
    if is_exactly(value, set):
        return "{" + _listed(value) + "}" if value else "set()"
    if isinstance(value, collections.deque):
        limit = "" if value.maxlen is None else f", maxlen={value.maxlen}"
        return f"deque([{_listed(value)}]{limit})"
    if isinstance(value, BaseException):
        return f"{type(value).__name__}({_listed(value.args)})"
    refuse(
        "compiled code cannot make text of this value",
        "Give its class a __repr__, or format its parts.",
    )


@replaces(repr)
@inlined
def to_repr(value: Any, /) -> str:
    return by_cases(_repr_of_one, value)


@inlined
def _str_of_one(value: Any) -> str:
    if _overrides(value, "__str__"):
        return value.__str__()
    if isinstance(value, str):
        return value
    if isinstance(value, enum.Enum) and not _overrides(value, "__repr__"):
        return on_host(str, value)
    if isinstance(value, (np.integer, np.bool_, np.float64)):
        return repr(value.item())
    if not isinstance(value, BaseException):
        return repr(value)
    args = value.args
    if isinstance(value, UnicodeError) and len(args) > 1:
        raise Error("compiled code cannot make text of a UnicodeError")
    if len(args) == 1:
        return repr(args[0]) if isinstance(value, KeyError) else str(args[0])
    return repr(args) if args else ""


@replaces(str)
@inlined
def to_str(value: Any = "", /, encoding: Any = None, errors: str = "strict") -> str:
    if encoding is not None:
        return value.decode(encoding, errors)
    return by_cases(_str_of_one, value)


@replaces(print)
def print_values(*values: Any, sep: str = " ", end: str = "\n", flush: bool = False) -> None:
    printed().append(sep.join([str(value) for value in values]) + end)


@replaces(bin)
def binary(number: Any, /) -> str:
    return format(as_int(number), "#b")


@replaces(oct)
def octal(number: Any, /) -> str:
    return format(as_int(number), "#o")


@replaces(hex)
def hexadecimal(number: Any, /) -> str:
    return format(as_int(number), "#x")


class Spec:
    """A format specification: [[fill]align][sign][#][0][width][grouping][.precision][kind].

    The parts of a literal are literals, so only the code for that very format is compiled.
    """

    def __init__(self, text: str, is_number: bool) -> None:
        parts = on_host(_parsed, text) if is_constant(text) else _parsed(text)
        fill, align, self.sign, self.alternate, zero, self.width = parts[:6]
        self.grouping, self.precision, self.kind = parts[6:]
        self.fill = fill or zero or " "
        self.align = align or (("=" if zero else ">") if is_number else "<")


def _parsed(text: str) -> tuple[Any, ...]:
    has_fill = len(text) > 1 and text[1] in "<>=^"
    fill, text = (text[:1], text[1:]) if has_fill else ("", text)
    align, text = _take(text, "<>=^")
    sign, text = _take(text, "+- ")
    alternate, text = _take(text, "#")
    zero, text = _take(text, "0")
    width, text = _take_number(text)
    grouping, text = _take(text, ",_")
    point, text = _take(text, ".")
    precision, kind = _take_number(text) if point else (-1, text)
    return fill, align, sign, alternate, zero, width, grouping, precision, kind


def _take(text: str, options: str) -> tuple[str, str]:
    count = int(len(text) > 0 and text[0] in options)
    return text[:count], text[count:]


def _take_number(text: str) -> tuple[int, str]:
    number = 0
    while text and "0" <= text[0] <= "9":
        number, text = number * 10 + ord(text[0]) - ord("0"), text[1:]
    return number, text


def _padded(prefix: str, body: str, spec: Spec) -> str:
    room = max(spec.width - len(prefix) - len(body), 0)
    if spec.align == "=":
        return prefix + spec.fill * room + body
    left = room if spec.align == ">" else room // 2 if spec.align == "^" else 0
    return spec.fill * left + prefix + body + spec.fill * (room - left)


def number_text(is_negative: bool, prefix: str, body: str, spec: Spec) -> str:
    prefix = ("-" if is_negative else "" if spec.sign == "-" else spec.sign) + prefix
    if spec.grouping and body[0] not in "in":
        step = 4 if spec.kind in _BASES else 3
        count = len(body) if step == 4 else len(body) - len(body.lstrip("0123456789"))
        whole, body = body[:count], body[count:]
        least = spec.width - len(prefix) - len(body) if spec.fill + spec.align == "0=" else 0
        while len(whole) + (len(whole) - 1) // step < least:
            whole = "0" + whole
        groups = [whole[max(end - step, 0) : end] for end in range(len(whole), 0, -step)]
        body = spec.grouping.join(groups[::-1]) + body
    if spec.kind in ("X", "E", "F", "G"):
        prefix, body = (
            text_of([ord(c) - 32 * ("a" <= c <= "z") for c in part]) for part in (prefix, body)
        )
    return _padded(prefix, body, spec)


def _invalid(spec: str, value: Any) -> None:
    template = "compiled code cannot apply the format {!r} to a value of type {}"
    raise Error(message(template, spec, type(value).__name__))


def _format_float(x: float, spec: Spec, text: str) -> str:
    if len(spec.kind) > 1 or spec.kind not in "eEfFgG%":
        _invalid(text, x)
    kind = spec.kind
    kind = "f" if kind in ("F", "%") else "e" if kind == "E" else "g" if kind == "G" else kind
    scaled = x * 100 if spec.kind == "%" else x
    body = _unsigned_float(scaled, kind, spec.precision, bool(spec.alternate))
    return number_text(_is_negative(x), "", body + "%" if spec.kind == "%" else body, spec)


def _format_int(number: int, spec: Spec, text: str) -> str:
    if spec.kind not in ("", "d") and spec.kind not in _BASES:
        return _format_float(float(number), spec, text)
    if spec.precision >= 0 or (spec.grouping == "," and spec.kind in _BASES):
        _invalid(text, number)
    prefix = "0" + spec.kind if spec.alternate and spec.kind in _BASES else ""
    base = 2 if spec.kind == "b" else 8 if spec.kind == "o" else 16 if spec.kind in _BASES else 10
    return number_text(number < 0, prefix, _whole(number, base), spec)


@per_literal
def _format_one(value: Any, text: str) -> str:
    if _overrides(value, "__format__"):
        return value.__format__(text)
    if isinstance(value, np.floating):
        return _format_float(float(value), Spec(text, True), text)
    if not text:
        return str(value)
    if isinstance(value, (int, np.integer)):
        return _format_int(int(value), Spec(text, True), text)
    if isinstance(value, float):
        return _format_float(value, Spec(text, True), text)
    spec = Spec(text, False)
    is_text = isinstance(value, (str, enum.Enum))
    if (
        not is_text
        or spec.kind not in ("", "s")
        or spec.sign
        or spec.grouping
        or spec.alternate
        or spec.align == "="
    ):
        _invalid(text, value)
    return _padded("", str(value) if spec.precision < 0 else str(value)[: spec.precision], spec)


@replaces(format)
@inlined
def format_value(value: Any, spec: str = "", /) -> str:
    return by_cases(_format_one, value, spec)
