"""MD5, SHA-1 and SHA-256 of `hashlib`."""

import hashlib
import math
from functools import cache
from typing import Any

import numpy as np

from kvass.library.intrinsics import fail_like, on_host
from kvass.library.registry import inlined, replaces

_WORD = 0xFFFFFFFF
_BLOCK = 64
_FIRST_STATE = (0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0)
_SHA1_ADDED = tuple(math.isqrt(n << 60) for n in (2, 3, 5, 10))
_MD5_TURNS = (7, 12, 17, 22, 5, 9, 14, 20, 4, 11, 16, 23, 6, 10, 15, 21)


@cache
def _sines() -> np.ndarray:
    return np.array([int(abs(math.sin(n + 1)) * 2**32) for n in range(64)], np.uint32)


@cache
def _roots(degree: int, count: int) -> np.ndarray:
    """The first 32 bits after the point, for each of the first primes."""
    primes = [n for n in range(2, 312) if all(n % each for each in range(2, n))][:count]
    return np.array([int(prime ** (1 / degree) % 1 * 2**32) for prime in primes], np.uint32)


def _left(word: int, count: int) -> int:
    word &= _WORD
    return (word << (count & 31) | word >> (32 - count & 31)) & _WORD


def _md5(state: list[int], words: list[int]) -> tuple[int, ...]:
    a, b, c, d = state
    for step in range(64):
        stage = step // 16
        mixed = (b & c | ~b & d, d & b | ~d & c, b ^ c ^ d, c ^ (b | ~d))[stage]
        word = words[(step, 5 * step + 1, 3 * step + 5, 7 * step)[stage] % 16]
        total = a + mixed + word + int(on_host(_sines)[step])
        a, b, c, d = d, (b + _left(total, _MD5_TURNS[4 * stage + step % 4])) & _WORD, b, c
    return a, b, c, d


def _sha1(state: list[int], words: list[int]) -> tuple[int, ...]:
    a, b, c, d, e = state
    for step in range(80):
        if step >= 16:
            words.append(_left(words[-3] ^ words[-8] ^ words[-14] ^ words[-16], 1))
        mixed = (b & c | ~b & d, b ^ c ^ d, b & c | b & d | c & d, b ^ c ^ d)[step // 20]
        total = _left(a, 5) + mixed + e + _SHA1_ADDED[step // 20] + words[step]
        a, b, c, d, e = total & _WORD, a, _left(b, 30), c, d
    return a, b, c, d, e


def _sha256(state: list[int], words: list[int]) -> tuple[int, ...]:
    a, b, c, d, e, f, g, h = state
    for step in range(64):
        if step >= 16:
            x, y = words[-15], words[-2]
            spread = (_left(x, 25) ^ _left(x, 14) ^ x >> 3) + (
                _left(y, 15) ^ _left(y, 13) ^ y >> 10
            )
            words.append((words[-16] + words[-7] + spread) & _WORD)
        first = h + (_left(e, 26) ^ _left(e, 21) ^ _left(e, 7)) + (e & f ^ ~e & g)
        first += words[step] + int(on_host(_roots, 3, 64)[step])
        second = (_left(a, 30) ^ _left(a, 19) ^ _left(a, 10)) + (a & b ^ a & c ^ b & c)
        a, b, c, d, e, f, g, h = (first + second) & _WORD, a, b, c, (d + first) & _WORD, e, f, g
    return a, b, c, d, e, f, g, h


class Hash:
    STANDS_FOR: type = type(hashlib.sha256())

    def __init__(self, compress: Any, first_state: Any, order: str) -> None:
        self.compress, self.first_state, self.order = compress, first_state, order
        self.data = bytearray()

    def update(self, data: Any, /) -> None:
        if not isinstance(data, (bytes, bytearray)):
            fail_like(hashlib.sha256, "")
        self.data.extend(data)

    def digest(self: Any) -> bytes:
        padding = b"\x80" + bytes((_BLOCK - 9 - len(self.data)) % _BLOCK)
        data = self.data + padding + (8 * len(self.data)).to_bytes(8, self.order)
        state = [int(word) for word in self.first_state]
        for start in range(0, len(data), _BLOCK):
            places = range(start, start + _BLOCK, 4)
            words = [int.from_bytes(data[at : at + 4], self.order) & _WORD for at in places]
            for at, word in enumerate(self.compress(state, words)):
                state[at] = (state[at] + word) & _WORD
        return b"".join([word.to_bytes(4, self.order) for word in state])

    def hexdigest(self) -> str:
        return self.digest().hex()


@inlined
def _started(result: Hash, data: Any) -> Hash:
    result.update(data)
    return result


@replaces(hashlib.md5)
def md5(data: Any = b"", /, *, usedforsecurity: bool = True) -> Hash:
    return _started(Hash(_md5, _FIRST_STATE[:4], "little"), data)


@replaces(hashlib.sha1)
def sha1(data: Any = b"", /, *, usedforsecurity: bool = True) -> Hash:
    return _started(Hash(_sha1, _FIRST_STATE, "big"), data)


@replaces(hashlib.sha256)
def sha256(data: Any = b"", /, *, usedforsecurity: bool = True) -> Hash:
    return _started(Hash(_sha256, on_host(_roots, 2, 8), "big"), data)
