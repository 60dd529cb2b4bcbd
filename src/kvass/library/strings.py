"""str: comparing, searching, slicing and joining."""

from collections.abc import Iterator
from typing import Any

from kvass.errors import Error
from kvass.library import codecs
from kvass.library.characters import CharacterMethods, is_space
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
from kvass.library.ranges import Slice, slice_bounds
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


@inlined
def _starts(text: str, part: str, start: Any, end: Any) -> range:
    """Where `part` would fit within `text[start:end]`."""
    first = slice_bounds(Slice(start, None, None), len(text))[0]
    stop = slice_bounds(Slice(None, end, None), len(text))[2]
    return range(first, 0 if start is not None and start > len(text) else stop - len(part) + 1)


def _found(index: int) -> int:
    if index < 0:
        raise ValueError("substring not found")
    return index


def _separator(text: str) -> str:
    if not _text(text):
        raise ValueError("empty separator")
    return text


def _filler(text: str) -> str:
    if len(text) != 1:
        fail_like(str.ljust, "", 1, "")
    return text


def _words(text: str, most: int) -> list[str]:
    words: list[str] = []
    end = 0
    while rest := text[end:].lstrip():
        start = end = len(text) - len(rest)
        while end < len(text) and (len(words) == most or not is_space(text, end)):
            end += 1
        words.append(text[start:end])
    return words


def is_same_text(x: str, y: str) -> bool:
    if x == y:
        raise Error("compiled code cannot tell whether two equal strings are one object; use ==")
    return False


@methods_of(str)
class StrMethods(CharacterMethods):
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
    encode = codecs.encode

    def __contains__(self: Any, part: Any) -> bool:
        return StrMethods.find(self, part) >= 0

    def find(self: Any, part: Any, start: Any = None, end: Any = None, /) -> int:
        for at in _starts(self, _text(part), start, end):
            if _occurs_at(self, part, at):
                return at
        return -1

    def rfind(self: Any, part: Any, start: Any = None, end: Any = None, /) -> int:
        for at in reversed(_starts(self, _text(part), start, end)):
            if _occurs_at(self, part, at):
                return at
        return -1

    def index(self: Any, part: Any, start: Any = None, end: Any = None, /) -> int:
        return _found(self.find(part, start, end))

    def rindex(self: Any, part: Any, start: Any = None, end: Any = None, /) -> int:
        return _found(self.rfind(part, start, end))

    def count(self: Any, part: Any, start: Any = None, end: Any = None, /) -> int:
        found = free_from = 0
        for at in _starts(self, _text(part), start, end):
            if at >= free_from and _occurs_at(self, part, at):
                found, free_from = found + 1, at + len(part)
        return found

    def startswith(self: Any, prefix: Any, start: Any = None, end: Any = None, /) -> bool:
        for each in prefix if isinstance(prefix, tuple) else (prefix,):
            if (starts := _starts(self, _text(each), start, end)) and _occurs_at(
                self, each, starts.start
            ):
                return True
        return False

    def endswith(self: Any, suffix: Any, start: Any = None, end: Any = None, /) -> bool:
        for each in suffix if isinstance(suffix, tuple) else (suffix,):
            if (starts := _starts(self, _text(each), start, end)) and _occurs_at(
                self, each, starts.stop - 1
            ):
                return True
        return False

    def removeprefix(self: Any, prefix: str, /) -> str:
        return self[len(prefix) :] if self.startswith(prefix) else self

    def removesuffix(self: Any, suffix: str, /) -> str:
        return self[: len(self) - len(suffix)] if self.endswith(suffix) else self

    def partition(self: Any, separator: str, /) -> tuple[str, str, str]:
        at = self.find(_separator(separator))
        return (self, "", "") if at < 0 else (self[:at], separator, self[at + len(separator) :])

    def rpartition(self: Any, separator: str, /) -> tuple[str, str, str]:
        at = self.rfind(_separator(separator))
        return ("", "", self) if at < 0 else (self[:at], separator, self[at + len(separator) :])

    def split(self: Any, sep: Any = None, maxsplit: int = -1) -> list[str]:
        if sep is None:
            return _words(self, maxsplit)
        parts: list[str] = []
        start = 0
        while len(parts) != maxsplit and (at := self.find(_separator(sep), start)) >= 0:
            parts.append(self[start:at])
            start = at + len(sep)
        parts.append(self[start:])
        return parts

    def rsplit(self: Any, sep: Any = None, maxsplit: int = -1) -> list[str]:
        parts = self[::-1].split(None if sep is None else sep[::-1], maxsplit)
        return [part[::-1] for part in reversed(parts)]

    def replace(self: Any, old: str, new: str, count: int = -1, /) -> str:
        if len(_text(old)):
            return _text(new).join(self.split(old, count))
        gaps = len(self) + 1 if count < 0 else min(count, len(self) + 1)
        return "".join([new + self[at : at + 1] for at in range(gaps)]) + self[gaps:]

    def ljust(self: Any, width: int, fill: str = " ", /) -> str:
        return self + _filler(fill) * (width - len(self))

    def rjust(self: Any, width: int, fill: str = " ", /) -> str:
        return _filler(fill) * (width - len(self)) + self

    def center(self: Any, width: int, fill: str = " ", /) -> str:
        room = max(width - len(self), 0)
        return (_filler(fill) * (room // 2 + (room & width & 1)) + self).ljust(width, fill)

    def expandtabs(self: Any, tabsize: int = 8) -> str:
        pieces, column = [], 0
        for each in self:
            pieces.append(" " * (tabsize and tabsize - column % tabsize) if each == "\t" else each)
            column = 0 if each in "\r\n" else column + len(pieces[-1])
        return "".join(pieces)

    @inlined
    def format_map(self: Any, mapping: Any, /) -> str:
        return self.format(**mapping)

    def zfill(self: Any, width: int, /) -> str:
        signs = int(self.startswith(("+", "-")))
        return self[:signs] + self[signs:].rjust(width - signs, "0")

    def join(self: Any, pieces: Any, /) -> str:
        parts = [_text(piece) for piece in pieces]
        result = blank_text(max(sum(len(part) + len(self) for part in parts) - len(self), 0))
        end = 0
        for index, part in enumerate(parts):
            end = _write(result, _write(result, end, self) if index else end, part)
        return result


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
