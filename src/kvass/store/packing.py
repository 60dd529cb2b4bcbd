"""One line of JSON, followed by runs of bytes."""

import json
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

from kvass.backends.code import Binary
from kvass.ir import serial
from kvass.ir.runtime import Site


def as_json(data: Any) -> bytes:
    return json.dumps(data, separators=(",", ":")).encode()


def pack(header: Any, blobs: Sequence[bytes]) -> bytes:
    return b"".join([as_json([header, list(map(len, blobs))]), b"\n", *blobs])


def unpack(data: bytes) -> tuple[Any, list[bytes]]:
    line, _, rest = data.partition(b"\n")
    header, sizes = json.loads(line)
    return header, [rest[start:stop] for start, stop in pairwise(accumulate(sizes, initial=0))]


def pack_binary(binary: Binary) -> bytes:
    return pack({"facts": binary.facts, "sites": binary.sites}, [binary.code])


def unpack_binary(data: bytes) -> Binary:
    header, (code,) = unpack(data)
    sites = [Site(reason, serial.trace_from(trace)) for reason, trace in header["sites"]]
    return Binary(code, header["facts"], sites)
