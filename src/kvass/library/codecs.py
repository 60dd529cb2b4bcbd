"""Text to bytes and back, in UTF-8, ASCII and Latin-1."""

import codecs
from typing import Any

from kvass.errors import CompileError, Error
from kvass.library.characters import text_of
from kvass.library.intrinsics import message, on_host
from kvass.library.registry import inlined

_LIMITS = {"ascii": 0x80, "iso8859-1": 0x100, "utf-8": 0x110000}
_REPLACEMENT = 0xFFFD


def _limit(encoding: str) -> int:
    if (name := codecs.lookup(encoding).name) not in _LIMITS:
        raise CompileError(f"the encoding {encoding}")
    return _LIMITS[name]


def _is_strict(errors: str) -> bool:
    if errors != "strict" and errors != "ignore" and errors != "replace":
        raise Error(message("compiled code has no handler of errors called {!r}", errors))
    return errors == "strict"


@inlined
def encode(text: str, encoding: str = "utf-8", errors: str = "strict") -> bytes:
    return _encoded(text, on_host(_limit, encoding), errors)


@inlined
def decode(data: Any, encoding: str, errors: str) -> str:
    return _decoded(data, on_host(_limit, encoding), errors)


def _is_unfit(code: int, limit: int) -> bool:
    return code >= limit or 0xD800 <= code < 0xE000


def _encoded(text: str, limit: int, errors: str) -> bytes:
    result: Any = bytes()  # noqa: UP018 - a literal would be shared
    for at, code in enumerate(map(ord, text)):
        if not _is_unfit(code, limit):
            trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000) if limit > 256 else 0
            result.put((0, 0xC0, 0xE0, 0xF0)[trailing] | code >> 6 * trailing)
            for left in reversed(range(trailing)):
                result.put(0x80 | code >> 6 * left & 0x3F)
        elif _is_strict(errors):
            end = at
            while end < len(text) and _is_unfit(ord(text[end]), limit):
                end += 1
            if limit > 256:
                raise UnicodeEncodeError("utf-8", text, at, end, "surrogates not allowed")
            name = "ascii" if limit == 128 else "latin-1"
            raise UnicodeEncodeError(name, text, at, end, message(_OUT_OF_RANGE, limit))
        elif errors == "replace":
            result.put(ord("?"))
    return result


_OUT_OF_RANGE = "ordinal not in range({})"


def _sequence_at(data: Any, start: int) -> tuple[int, int]:
    """The code of a UTF-8 sequence or else -1, and the end of its longest valid part."""
    first = data[start]
    if not 0xC2 <= first <= 0xF4:
        return -1, start + 1
    trailing = 1 + (first >= 0xE0) + (first >= 0xF0)
    low = 0xA0 if first == 0xE0 else 0x90 if first == 0xF0 else 0x80
    high = 0x9F if first == 0xED else 0x8F if first == 0xF4 else 0xBF
    code = first & 0x3F >> trailing
    for at in range(start + 1, start + 1 + trailing):
        if at == len(data) or not low <= data[at] <= high:
            return -1, at
        code, low, high = (code << 6 | data[at] & 0x3F) & 0x1FFFFF, 0x80, 0xBF
    return code, start + 1 + trailing


def _decoded(data: Any, limit: int, errors: str) -> str:
    codes, start = [], 0
    while start < len(data):
        code, end = data[start], start + 1
        if code >= 0x80 and limit != 256:
            code, end = _sequence_at(data, start) if limit > 256 else (-1, end)
        if code >= 0:
            codes.append(code)
        elif _is_strict(errors):
            reason = "unexpected end of data" if end == len(data) else "invalid continuation byte"
            reason = reason if 0xC2 <= data[start] <= 0xF4 else "invalid start byte"
            reason = reason if limit > 256 else "ordinal not in range(128)"
            name = "utf-8" if limit > 256 else "ascii"
            raise UnicodeDecodeError(name, bytes(data), start, end, reason)
        elif errors == "replace":
            codes.append(_REPLACEMENT)
        start = end
    return text_of(codes)
