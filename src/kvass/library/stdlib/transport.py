"""Base64 and CRC-32."""

import base64
import binascii
import string
import zlib
from typing import Any

from kvass.errors import Error
from kvass.library.intrinsics import message
from kvass.library.registry import replaces

_ALPHANUMERIC = string.ascii_uppercase + string.ascii_lowercase + string.digits
_POLYNOMIAL = 0xEDB88320


def _binary(data: Any) -> Any:
    if not isinstance(data, (bytes, bytearray)):
        raise TypeError(message("a bytes-like object is required, not '{}'", type(data).__name__))
    return data


def _add_base64(encoder: Any, decoder: Any, alphabet: str) -> None:
    @replaces(encoder)
    def encode(s: Any) -> bytes:
        codes = []
        for start in range(0, len(_binary(s)), 3):
            group = s[start : start + 3]
            bits = int.from_bytes(group) << 8 * (3 - len(group))
            for at in range(4):
                codes.append(ord(alphabet[bits >> 18 - 6 * at & 63] if at <= len(group) else "="))
        return bytes(codes)

    @replaces(decoder)
    def decode(s: Any) -> bytes:
        text = s if isinstance(s, str) else s.decode("latin-1")
        digits = [alphabet.find(each) for each in text.rstrip("=")]
        if min(digits, default=0) < 0 or len(digits) % 4 == 1:
            raise Error(message("compiled code decodes plain Base64 only, and not {!r}", s))
        if len(text) - len(digits) < -len(digits) % 4:
            raise binascii.Error("Incorrect padding")
        codes, bits = [], 0
        for at, digit in enumerate(digits):
            bits = (bits << 6 | digit) & 0xFFFF
            if at % 4:
                codes.append(bits >> 6 - 2 * (at % 4) & 0xFF)
        return bytes(codes)


_add_base64(base64.b64encode, base64.b64decode, _ALPHANUMERIC + "+/")
_add_base64(base64.urlsafe_b64encode, base64.urlsafe_b64decode, _ALPHANUMERIC + "-_")


@replaces(zlib.crc32, binascii.crc32)
def crc32(data: Any, value: int = 0, /) -> int:
    remainder = ~value & 0xFFFFFFFF
    for byte in _binary(data):
        remainder ^= byte
        for _ in range(8):
            remainder = remainder >> 1 ^ (remainder & 1) * _POLYNOMIAL
    return remainder ^ 0xFFFFFFFF
