"""bytes and bytearray. Most of their methods are those of the str with the same codes."""

import array
from typing import Any

import numpy as np

from kvass.errors import Error
from kvass.library import codecs
from kvass.library.characters import text_of
from kvass.library.intrinsics import as_int, fail_like, message, modify, on_host, position, refuse
from kvass.library.ordering import Ordered
from kvass.library.ranges import slice_bounds
from kvass.library.registry import inlined, replaces
from kvass.library.sequences import List, Row

BINARY = (bytes, bytearray)
_SPACES = " \t\n\r\v\f"
_HEX_DIGITS = "0123456789abcdef"


def _byte(value: Any) -> int:
    if not 0 <= (number := as_int(value)) < 256:
        raise ValueError("byte must be in range(0, 256)")
    return number & 0xFF


@inlined
def _like(model: Any, items: Any) -> Any:
    return make_bytes(items) if isinstance(model, bytes) else make_bytearray(items)


def _as_text(data: Any) -> str:
    if not isinstance(data, BINARY):
        raise TypeError(message("a bytes-like object is required, not '{}'", type(data).__name__))
    return text_of(list(data))


@inlined
def _wanted(part: Any) -> Any:
    if isinstance(part, tuple):
        return tuple([_as_text(each) for each in part])
    return chr(_byte(part)) if isinstance(part, int) else _as_text(part)


def _from_text(model: Any, text: str) -> Any:
    return _like(model, map(ord, text))


class Bytes(Row, Ordered):
    STANDS_FOR: type = bytes
    OUT_OF_RANGE = "index out of range"

    def put(self: Any, value: Any) -> None:
        self.push(_byte(value))

    def __getitem__(self: Any, index: Any) -> Any:
        if isinstance(index, slice):
            first, step, count = slice_bounds(index, len(self))
            return _like(self, [self.elements[first + at * step] for at in range(count)])
        return self.elements[position(as_int(index), len(self), self.OUT_OF_RANGE)]

    def order(self: Any, other: Any) -> Any:
        if not isinstance(other, BINARY):
            return NotImplemented
        for x, y in zip(self, other, strict=False):
            if x != y:
                return x - y
        return len(self) - len(other)

    def __add__(self: Any, other: Any) -> Any:
        return _like(self, [*self, *other]) if isinstance(other, BINARY) else NotImplemented

    def __mul__(self: Any, times: Any) -> Any:
        return _like(self, list(self) * times)

    __rmul__ = __mul__

    def __contains__(self: Any, part: Any) -> bool:
        return _wanted(part) in _as_text(self)

    def hex(self: Any, sep: str = "") -> str:
        return sep.join([_HEX_DIGITS[byte >> 4] + _HEX_DIGITS[byte & 15] for byte in self])

    @staticmethod
    def fromhex(text: str, /) -> Any:
        result, at = make_bytes(), 0
        while at < len(text):
            if text[at] not in _SPACES:
                pair = text[at : at + 2]
                if len(pair) < 2 or pair.strip(_HEX_DIGITS + "ABCDEF"):
                    template = "non-hexadecimal number found in fromhex() arg at position {}"
                    raise ValueError(message(template, at + (pair[0] in _HEX_DIGITS + "ABCDEF")))
                result.put(int(pair, 16))
            at += 1 if text[at] in _SPACES else 2
        return result

    @inlined
    def decode(self: Any, encoding: str = "utf-8", errors: str = "strict") -> str:
        return codecs.decode(self, encoding, errors)

    def join(self: Any, pieces: Any, /) -> Any:
        return _from_text(self, _as_text(self).join([_as_text(piece) for piece in pieces]))

    def replace(self: Any, old: Any, new: Any, count: int = -1, /) -> Any:
        return _from_text(self, _as_text(self).replace(_as_text(old), _as_text(new), count))

    def split(self: Any, sep: Any = None, maxsplit: int = -1) -> list[Any]:
        if sep is None and any(0x1C <= byte < 0x20 or byte in (0x85, 0xA0) for byte in self):
            raise Error("compiled code cannot split these bytes at spaces; give the separator")
        parts = _as_text(self).split(None if sep is None else _as_text(sep), maxsplit)
        return [_from_text(self, part) for part in parts]

    def partition(self: Any, sep: Any, /) -> tuple[Any, Any, Any]:
        before, found, after = _as_text(self).partition(_as_text(sep))
        return _from_text(self, before), _from_text(self, found), _from_text(self, after)

    def lower(self: Any) -> Any:
        return _like(self, [byte + 32 * (65 <= byte <= 90) for byte in self])

    def upper(self: Any) -> Any:
        return _like(self, [byte - 32 * (97 <= byte <= 122) for byte in self])

    def isascii(self: Any) -> bool:
        return all(byte < 128 for byte in self)


def _add_search(name: str) -> None:
    def search(self: Any, part: Any, /, *bounds: Any) -> Any:
        return getattr(_as_text(self), name)(_wanted(part), *bounds)

    setattr(Bytes, name, search)


def _add_strip(name: str) -> None:
    def strip(self: Any, these: Any = None, /) -> Any:
        stripped = getattr(_as_text(self), name)(_SPACES if these is None else _as_text(these))
        return _from_text(self, stripped)

    setattr(Bytes, name, strip)


def _add_padding(name: str) -> None:
    def pad(self: Any, width: int, fill: Any = None, /) -> Any:
        padded = getattr(_as_text(self), name)(width, " " if fill is None else _as_text(fill))
        return _from_text(self, padded)

    setattr(Bytes, name, pad)


def _add_test(name: str) -> None:
    setattr(Bytes, name, lambda self: self.isascii() and getattr(_as_text(self), name)())


for _add, _names in (
    (_add_search, "find rfind index rindex count startswith endswith"),
    (_add_strip, "strip lstrip rstrip"),
    (_add_padding, "ljust rjust center"),
    (_add_test, "isalpha isalnum isdigit"),
):
    for _name in _names.split():
        _add(_name)


class ByteArray(Bytes):
    STANDS_FOR = bytearray
    OUT_OF_RANGE = "bytearray index out of range"

    @staticmethod
    def fromhex(text: str, /) -> Any:
        return make_bytearray(Bytes.fromhex(text))

    def __setitem__(self: Any, index: Any, value: Any) -> None:
        modify(self)
        if isinstance(index, slice):
            List.assign_slice(self, index, [_byte(each) for each in value])
        else:
            self.elements[position(as_int(index), len(self), self.OUT_OF_RANGE)] = _byte(value)

    def append(self: Any, value: Any, /) -> None:
        modify(self)
        self.put(value)

    def extend(self: Any, values: Any, /) -> None:
        for value in list(values):
            self.append(value)

    def insert(self: Any, index: Any, value: Any, /) -> None:
        List.insert(self, index, _byte(value))

    def __iadd__(self: Any, other: Any) -> Any:
        self.extend(other)
        return self

    def copy(self: Any) -> Any:
        return self[:]

    __delitem__, close_gaps = List.__delitem__, List.close_gaps
    pop, clear, reverse = List.pop, List.clear, List.reverse


@inlined
def _filled(result: Any, source: Any, encoding: Any) -> Any:
    if isinstance(source, str):
        if encoding is None:
            fail_like(bytes, "")
        source = codecs.encode(source, encoding)
    if isinstance(source, int) and source < 0:
        raise ValueError("negative count")
    if not isinstance(source, BINARY) and on_host(_has_buffer, type(source)):
        refuse("compiled code cannot take the bytes of an array", "Use tolist().")
    for value in [0] * source if isinstance(source, int) else source:
        result.put(value)
    return result


def _has_buffer(cls: type) -> bool:
    return issubclass(cls, (np.ndarray, np.generic, array.array))


@replaces(bytes)
@inlined
def make_bytes(source: Any = (), /, encoding: Any = None) -> Any:
    return _filled(Bytes(0), source, encoding)


@replaces(bytearray)
@inlined
def make_bytearray(source: Any = (), /, encoding: Any = None) -> Any:
    return _filled(ByteArray(0), source, encoding)
