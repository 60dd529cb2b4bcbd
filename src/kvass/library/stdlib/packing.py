"""The `struct` module, for constant formats."""

import math
import re
import struct
import sys
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from kvass.errors import CompileError, Error
from kvass.library.intrinsics import cast, fail_like, message, on_host, reinterpret
from kvass.library.iterators import each_of_any
from kvass.library.registry import inlined, per_literal, replaces

Field = tuple[str, str, int, int]
"""Its code, its byte order, its offset and its size."""


@cache
def _fields(template: str) -> tuple[Field, ...]:
    struct.calcsize(template)
    prefix = template[:1] if template[:1] in tuple("@=<>!") else "@"
    order = {"<": "little", ">": "big", "!": "big"}.get(prefix, sys.byteorder)
    fields = []
    for count, code in re.findall(r"(\d*)([^\s@=<>!])", template):
        if code in "epP":
            raise CompileError(f"the struct code {code!r}")
        units = [count + code] if code == "s" or count == "0" else [code] * int(count or 1)
        for unit in units:
            prefix, size = prefix + unit, struct.calcsize(prefix[0] + unit)
            if code != "x" and (size or code == "s"):
                fields.append((code, order, struct.calcsize(prefix) - size, size))
    return tuple(fields)


def _read(field: Field, data: Any, start: int) -> Any:
    code, order, offset, size = field
    part = bytes(data[start + offset : start + offset + size])
    if code in ("s", "c"):
        return part
    number = int.from_bytes(part, order, signed=code in "bhilqnfd")  # type: ignore[arg-type]
    if code == "f":
        return float(reinterpret(np.float32, np.int32(number)))
    return (
        reinterpret(float, np.int64(number))
        if code == "d"
        else number != 0
        if code == "?"
        else number
    )


def _written(field: Field, value: Any) -> Any:
    code, order, _, size = field
    if code in ("s", "c"):
        if not isinstance(value, (bytes, bytearray)) or (code == "c" and len(value) != 1):
            fail_like(struct.pack, "s", 0)
        return bytes(value[:size]).ljust(size, b"\0")
    if code in ("f", "d"):
        if value is None or isinstance(value, str):
            fail_like(struct.pack, "d", None)
        single = cast(np.float32, float(value))
        if code == "f" and math.isinf(single) and not math.isinf(value):
            raise Error("compiled code cannot pack a float this large")
        number = (
            reinterpret(np.int32, single) if code == "f" else reinterpret(np.int64, float(value))
        )
        return int(number).to_bytes(size, order, signed=True)  # type: ignore[arg-type]
    if code != "?" and not isinstance(value, (int, np.integer)):
        fail_like(struct.pack, "i", None)
    whole, is_signed = int(bool(value) if code == "?" else value), code in "bhilqn"
    if whole >> 8 * size - is_signed not in (0, -is_signed):
        raise struct.error(message("{} is out of range for the format {!r}", whole, code))
    return whole.to_bytes(size, order, signed=is_signed)  # type: ignore[arg-type]


@replaces(struct.calcsize)
@inlined
def size_of(template: str, /) -> int:
    return on_host(struct.calcsize, template)


@replaces(struct.unpack_from)
@per_literal
def unpack_from(template: str, /, buffer: Any, offset: int = 0) -> tuple[Any, ...]:
    start = offset + len(buffer) if offset < 0 else offset
    if not 0 <= start <= len(buffer) - size_of(template):
        wording = (
            "unpack_from requires a buffer of at least {} bytes for unpacking {} bytes at "
            "offset {} (actual buffer size is {})"
        )
        size = size_of(template)
        raise struct.error(message(wording, size + offset, size, offset, len(buffer)))
    return each_of_any(_read, on_host(_fields, template), buffer, start)


@replaces(struct.unpack)
@per_literal
def unpack(template: str, buffer: Any, /) -> tuple[Any, ...]:
    if len(buffer) != size_of(template):
        raise struct.error(message("unpack requires a buffer of {} bytes", size_of(template)))
    return unpack_from(template, buffer)


@replaces(struct.iter_unpack)
@inlined
def unpack_each(template: str, buffer: Any, /) -> Iterator[Any]:
    size = size_of(template)
    if not size:
        fail_like(struct.iter_unpack, "", ())
    if len(buffer) % size:
        wording = "iterative unpacking requires a buffer of a multiple of {} bytes"
        raise struct.error(message(wording, size))
    return (unpack_from(template, buffer, start) for start in range(0, len(buffer), size))


@replaces(struct.pack)
@per_literal
def pack(template: str, /, *values: Any) -> bytes:
    return pack_all(template, values)


@per_literal
def pack_all(template: str, values: Any) -> bytes:
    fields, result = on_host(_fields, template), bytearray(size_of(template))
    if len(values) != len(fields):
        wording = "pack expected {} items for packing (got {})"
        raise struct.error(message(wording, len(fields), len(values)))
    for field, value in zip(fields, values, strict=False):
        result[field[2] : field[2] + field[3]] = _written(field, value)
    return bytes(result)
