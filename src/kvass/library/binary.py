"""bytes and bytearray."""

from typing import Any

from kvass.library.intrinsics import as_int, message, modify, position, refuse
from kvass.library.ranges import slice_bounds
from kvass.library.registry import inlined, replaces
from kvass.library.sequences import Row

_BINARY = (bytes, bytearray)


def _byte(value: Any) -> int:
    if not 0 <= (number := as_int(value)) < 256:
        raise ValueError("byte must be in range(0, 256)")
    return number & 0xFF


@inlined
def _like(model: Any, items: Any) -> Any:
    return make_bytes(items) if isinstance(model, bytes) else make_bytearray(items)


class Bytes(Row):
    STANDS_FOR: type = bytes
    OUT_OF_RANGE = "index out of range"

    def put(self: Any, value: Any) -> None:
        self.push(_byte(value))

    def __getitem__(self: Any, index: Any) -> Any:
        if isinstance(index, slice):
            first, step, count = slice_bounds(index, len(self))
            return _like(self, [self.elements[first + at * step] for at in range(count)])
        return self.elements[position(as_int(index), len(self), self.OUT_OF_RANGE)]

    def __eq__(self: Any, other: Any) -> Any:
        return list(self) == list(other) if isinstance(other, _BINARY) else NotImplemented

    def __add__(self: Any, other: Any) -> Any:
        return _like(self, [*self, *other]) if isinstance(other, _BINARY) else NotImplemented

    def __mul__(self: Any, times: Any) -> Any:
        return _like(self, list(self) * times)

    __rmul__ = __mul__

    def hex(self: Any) -> str:
        return "".join([f"{byte:02x}" for byte in self])


class ByteArray(Bytes):
    STANDS_FOR = bytearray
    OUT_OF_RANGE = "bytearray index out of range"

    def __setitem__(self: Any, index: Any, value: Any) -> None:
        if isinstance(index, slice):
            refuse("compiled code cannot assign to a slice of a bytearray", "Use a loop.")
        modify(self)
        self.elements[position(as_int(index), len(self), self.OUT_OF_RANGE)] = _byte(value)

    def append(self: Any, value: Any, /) -> None:
        modify(self)
        self.put(value)

    def extend(self: Any, values: Any, /) -> None:
        for value in list(values):
            self.append(value)

    def __iadd__(self: Any, other: Any) -> Any:
        self.extend(other)
        return self


@inlined
def _filled(result: Any, source: Any) -> Any:
    if isinstance(source, int) and source < 0:
        raise ValueError("negative count")
    for value in [0] * source if isinstance(source, int) else source:
        result.put(value)
    return result


@replaces(bytes)
@inlined
def make_bytes(source: Any = (), /) -> Any:
    return _filled(Bytes(0), source)


@replaces(bytearray)
@inlined
def make_bytearray(source: Any = (), /) -> Any:
    return _filled(ByteArray(0), source)


@inlined
def encode(text: str, encoding: str = "utf-8") -> Any:
    if encoding != "utf-8" and encoding != "utf8":
        refuse("compiled code encodes text as UTF-8 only", "Leave the encoding out.")
    return _utf8(text)


def _utf8(text: str) -> Any:
    result = make_bytes()
    for code in map(ord, text):
        if 0xD800 <= code < 0xE000:
            raise UnicodeError(message("'utf-8' codec can't encode character {!r}", chr(code)))
        trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
        result.put((0, 0xC0, 0xE0, 0xF0)[trailing] | code >> 6 * trailing)
        for left in reversed(range(trailing)):
            result.put(0x80 | code >> 6 * left & 0x3F)
    return result
