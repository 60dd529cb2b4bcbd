"""`json.loads` and `json.dumps`."""

import enum
import json
import math
import sys
from typing import Any

from kvass.errors import Error
from kvass.library.characters import text_of
from kvass.library.intrinsics import by_cases, code_at, message, refuse
from kvass.library.registry import inlined, replaces

_ESCAPES, _ESCAPED = '"\\bfnrt/', '"\\\b\f\n\r\t/'
_NAMES_TRAILING_COMMAS = sys.version_info >= (3, 13)
_DEEPEST = 200


def _skip(text: str, at: int, these: str) -> int:
    while at < len(text) and text[at] in these:
        at += 1
    return at


@inlined
def _skip_spaces(text: str, at: int) -> int:
    return _skip(text, at, " \t\n\r")


def _fail(problem: str, text: str, at: int) -> None:
    raise json.JSONDecodeError(problem, text, at)


def _unit_at(text: str, at: int) -> int:
    """The four hexadecimal digits after the "u" at that place."""
    unit = 0
    for offset in range(at + 1, at + 5):
        digit = "0123456789abcdefABCDEF".find(text[offset]) if at + 5 < len(text) else -1
        if digit < 0:
            _fail("Invalid \\uXXXX escape", text, at)
        unit = (unit << 4 | (digit if digit < 16 else digit - 6)) & 0xFFFF
    return unit


def _string(text: str, start: int) -> tuple[str, int]:
    codes, at = [], start + 1
    while at < len(text) and text[at] != '"':
        code, at = code_at(text, at), at + 1
        if code < ord(" "):
            _fail("Invalid control character at", text, at - 1)
        if code == ord("\\") and text[at : at + 1] == "u":
            code, at = _unit_at(text, at), at + 5
            if code >> 10 == 0x36 and at + 6 < len(text) and text[at : at + 2] == "\\u":
                if (low := _unit_at(text, at + 1)) >> 10 == 0x37:
                    code, at = 0x10000 + ((code & 0x3FF) << 10 | low & 0x3FF), at + 6
        elif code == ord("\\") and at < len(text):
            if (known := _ESCAPES.find(text[at])) < 0:
                _fail("Invalid \\escape", text, at - 1)
            code, at = ord(_ESCAPED[known]), at + 1
        codes.append(code)
    if at >= len(text):
        _fail("Unterminated string starting at", text, start)
    return text_of(codes), at + 1


def _number(text: str, start: int) -> tuple[Any, int]:
    first = start + (text[start : start + 1] == "-")
    whole = end = first + 1 if text[first : first + 1] == "0" else _skip(text, first, "0123456789")
    if end == first:
        _fail("Expecting value", text, start)
    for marks in (".", "eE"):
        if end < len(text) and text[end] in marks:
            digits = end + 1 + (marks == "eE" and text[end + 1 : end + 2] in ("+", "-"))
            if (after := _skip(text, digits, "0123456789")) > digits:
                end = after
    return int(text[start:end]) if end == whole else float(text[start:end]), end


def _after_item(text: str, at: int, closer: str) -> tuple[bool, int]:
    """Whether another one follows, and where."""
    at = _skip_spaces(text, at)
    if text[at : at + 1] == closer:
        return False, at + 1
    if text[at : at + 1] != ",":
        _fail("Expecting ',' delimiter", text, at)
    following = _skip_spaces(text, at + 1)
    if _NAMES_TRAILING_COMMAS and text[following : following + 1] == closer:
        kind = "array" if closer == "]" else "object"
        _fail("Illegal trailing comma before end of " + kind, text, at)
    return True, following


def _value(text: str, at: int) -> tuple[Any, int]:
    opener = text[at : at + 1]
    if opener == '"':
        return _string(text, at)
    if opener != "[" and opener != "{":
        return _word_or_number(text, at)
    at = _skip_spaces(text, at + 1)
    has_more = text[at : at + 1] != ("]" if opener == "[" else "}")
    at += not has_more
    if opener == "[":
        items = []
        while has_more:
            item, at = _value(text, at)
            items.append(item)
            has_more, at = _after_item(text, at, "]")
        return items, at
    members = {}
    while has_more:
        if text[at : at + 1] != '"':
            _fail("Expecting property name enclosed in double quotes", text, at)
        name, at = _string(text, at)
        if text[(at := _skip_spaces(text, at)) : at + 1] != ":":
            _fail("Expecting ':' delimiter", text, at)
        members[name], at = _value(text, _skip_spaces(text, at + 1))
        has_more, at = _after_item(text, at, "}")
    return members, at


_WORDS = ("null", "true", "false", "NaN", "Infinity", "-Infinity")
_MEANINGS = (None, True, False, math.nan, math.inf, -math.inf)


def _word_or_number(text: str, at: int) -> tuple[Any, int]:
    for index, word in enumerate(_WORDS):
        if text[at : at + len(word)] == word:
            return _MEANINGS[index], at + len(word)
    return _number(text, at)


@replaces(json.loads)
def loads(s: Any) -> Any:
    if isinstance(s, (bytes, bytearray)):
        refuse("compiled code's json.loads takes a str", "Decode the bytes first.")
    if not isinstance(s, str):
        template = "the JSON object must be str, bytes or bytearray, not {}"
        raise TypeError(message(template, type(s).__name__))
    if s[:1] == "\ufeff":
        _fail("Unexpected UTF-8 BOM (decode using utf-8-sig)", s, 0)
    value, end = _value(s, _skip_spaces(s, 0))
    if (end := _skip_spaces(s, end)) < len(s):
        _fail("Extra data", s, end)
    return value


def _quoted(text: str, is_ascii: bool) -> str:
    pieces = []
    for character in text:
        code = ord(character)
        if 0 <= (known := _ESCAPED.find(character)) < len(_ESCAPED) - 1:
            pieces.append("\\" + _ESCAPES[known])
        elif code < ord(" ") or (is_ascii and code > ord("~")):
            if code > 0xFFFF:
                pieces.append(_unit_text(0xD7C0 + (code >> 10)))
            pieces.append(_unit_text(0xDC00 | code & 0x3FF if code > 0xFFFF else code))
        else:
            pieces.append(character)
    return '"' + "".join(pieces) + '"'


def _unit_text(unit: int) -> str:
    return f"\\u{unit:04x}"


_ATOMS = (str, int, float, type(None))


def _atom(value: Any) -> str:
    if isinstance(value, enum.Enum):
        return by_cases(_atom, value.value)
    if value is None or isinstance(value, bool):
        return "null" if value is None else "true" if value else "false"
    if isinstance(value, float) and not math.isfinite(value):
        return "NaN" if value != value else "Infinity" if value > 0 else "-Infinity"
    return (
        value
        if isinstance(value, str)
        else repr(float(value) if isinstance(value, float) else value)
    )


class _Style:
    def __init__(
        self, indent: Any, separators: Any, fallback: Any, is_sorted: Any, is_ascii: bool
    ) -> None:
        self.indent = " " * indent if isinstance(indent, int) else indent
        marks: tuple[str, str] = separators or (", " if indent is None else ",", ": ")
        self.comma, self.colon = marks
        self.fallback, self.is_sorted, self.is_ascii = fallback, is_sorted, is_ascii

    def enclosed(self, brackets: str, items: list[str], depth: int) -> str:
        if self.indent is None or not items:
            return brackets[0] + self.comma.join(items) + brackets[1]
        outer = "\n" + self.indent * depth
        inner = outer + self.indent
        return brackets[0] + inner + (self.comma + inner).join(items) + outer + brackets[1]


def _key(key: Any, is_ascii: bool) -> str:
    if not isinstance(key, _ATOMS):
        template = "keys must be str, int, float, bool or None, not {}"
        raise TypeError(message(template, type(key).__name__))
    return _quoted(by_cases(_atom, key), is_ascii)


def _dumped(value: Any, style: _Style, depth: int) -> str:
    if isinstance(value, _ATOMS):
        return _quoted(_atom(value), style.is_ascii) if isinstance(value, str) else _atom(value)
    if depth > _DEEPEST:
        raise Error("this JSON is circular, or nested too deeply for compiled code")
    texts = _no_texts()
    if isinstance(value, (list, tuple)):
        for item in value:
            texts.append(by_cases(_dumped, item, style, depth + 1))
        return style.enclosed("[]", texts, depth)
    if not isinstance(value, dict):
        if style.fallback is not None:
            return by_cases(_dumped, style.fallback(value), style, depth)
        raise TypeError(message("Object of type {} is not JSON serializable", type(value).__name__))
    keys = list(value)
    if style.is_sorted is not None:
        keys.sort()
    for key in keys:
        name = _key(key, style.is_ascii) + style.colon
        texts.append(name + by_cases(_dumped, value[key], style, depth + 1))
    return style.enclosed("{}", texts, depth)


def _no_texts() -> list[str]:
    """One type of list for all types of value."""
    return []


@replaces(json.dumps)
@inlined
def dumps(
    obj: Any,
    *,
    ensure_ascii: bool = True,
    indent: Any = None,
    separators: Any = None,
    default: Any = None,
    sort_keys: bool = False,
) -> str:
    style = _Style(indent, separators, default, True if sort_keys else None, bool(ensure_ascii))
    return by_cases(_dumped, obj, style, 0)
