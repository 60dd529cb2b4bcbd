"""str: comparing, searching, slicing and joining."""

from collections.abc import Iterator
from typing import Any

from kvass.library.intrinsics import (
    as_int,
    blank_text,
    code_at,
    fail_like,
    message,
    position,
    set_code,
    substring,
)
from kvass.library.ranges import slice_bounds
from kvass.library.registry import inlined, methods_of, replaces

_LAST_CODE_POINT = 0x10FFFF


def _order(x: str, y: str) -> int:
    """Negative, zero or positive."""
    index = 0
    while index < len(x) and index < len(y):
        if difference := code_at(x, index) - code_at(y, index):
            return difference
        index += 1
    return len(x) - len(y)


def _occurs_at(text: str, part: str, start: int) -> bool:
    return (
        0 <= start <= len(text) - len(part) and _order(substring(text, start, len(part)), part) == 0
    )


def _write(target: str, start: int, text: str) -> int:
    for index in range(len(text)):
        set_code(target, start + index, code_at(text, index))
    return start + len(text)


@inlined
def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(message("must be str, not {}", type(value).__name__))
    return value


@methods_of(str)
class StrMethods:
    def __len__(self: Any) -> int:
        return len(self)

    def __iter__(self: Any) -> Iterator[str]:
        for index in range(len(self)):
            yield substring(self, index, 1)

    def __getitem__(self: Any, index: Any) -> str:
        if not isinstance(index, slice):
            offset = as_int(index, "string indices must be integers, not '{}'")
            return substring(self, position(offset, len(self), "string index out of range"), 1)
        first, step, count = slice_bounds(index, len(self))
        if step == 1:
            return substring(self, first, count)
        result = blank_text(count)
        for offset in range(count):
            set_code(result, offset, code_at(self, first + offset * step))
        return result

    def __eq__(self: Any, other: Any) -> Any:
        return (
            len(self) == len(other) and _order(self, other) == 0
            if isinstance(other, str)
            else NotImplemented
        )

    def __lt__(self: Any, other: Any) -> Any:
        return _order(self, other) < 0 if isinstance(other, str) else NotImplemented

    def __le__(self: Any, other: Any) -> Any:
        return _order(self, other) <= 0 if isinstance(other, str) else NotImplemented

    def __gt__(self: Any, other: Any) -> Any:
        return _order(self, other) > 0 if isinstance(other, str) else NotImplemented

    def __ge__(self: Any, other: Any) -> Any:
        return _order(self, other) >= 0 if isinstance(other, str) else NotImplemented

    def __add__(self: Any, other: Any) -> Any:
        if not isinstance(other, str):
            return NotImplemented
        result = blank_text(len(self) + len(other))
        _write(result, _write(result, 0, self), other)
        return result

    def __mul__(self: Any, times: Any) -> str:
        count = max(as_int(times, "can't multiply sequence by non-int of type '{}'"), 0)
        result = blank_text(len(self) * count)
        for start in range(0, len(result), max(len(self), 1)):
            _write(result, start, self)
        return result

    __rmul__ = __mul__

    def __contains__(self: Any, part: Any) -> bool:
        return StrMethods.find(self, part) >= 0

    def find(self: Any, part: Any, /) -> int:
        for start in range(len(self) - len(_text(part)) + 1):
            if _occurs_at(self, part, start):
                return start
        return -1

    def index(self: Any, part: Any, /) -> int:
        if (start := StrMethods.find(self, part)) < 0:
            raise ValueError("substring not found")
        return start

    def count(self: Any, part: Any, /) -> int:
        start = found = 0
        while start <= len(self) - len(_text(part)):
            matches = _occurs_at(self, part, start)
            start, found = start + (max(len(part), 1) if matches else 1), found + matches
        return found

    def startswith(self: Any, prefix: Any, /) -> bool:
        options = prefix if isinstance(prefix, tuple) else (prefix,)
        return any(_occurs_at(self, _text(each), 0) for each in options)

    def endswith(self: Any, suffix: Any, /) -> bool:
        options = suffix if isinstance(suffix, tuple) else (suffix,)
        return any(_occurs_at(self, _text(each), len(self) - len(each)) for each in options)

    def join(self: Any, pieces: Any, /) -> str:
        parts = [_text(piece) for piece in pieces]
        result = blank_text(max(sum(len(part) + len(self) for part in parts) - len(self), 0))
        end = 0
        for index, part in enumerate(parts):
            end = _write(result, _write(result, end, self) if index else end, part)
        return result

    @inlined
    def format(self: Any, *parts: Any) -> str:
        return message(self, *parts)


@replaces(ord)
def code_of(character: Any, /) -> int:
    if len(_text(character)) != 1:
        raise TypeError(
            message("ord() expected a character, but string of length {} found", len(character))
        )
    return code_at(character, 0)


@replaces(chr)
def character_of(code: Any, /) -> str:
    if not 0 <= as_int(code) <= _LAST_CODE_POINT:
        fail_like(chr, -1)
    result = blank_text(1)
    set_code(result, 0, as_int(code))
    return result
