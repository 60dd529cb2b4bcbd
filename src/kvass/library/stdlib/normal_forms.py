"""The commonest functions of `unicodedata`."""

import bisect
import sys
import unicodedata
from functools import cache
from typing import Any

import numpy as np

from kvass.errors import Error
from kvass.library import unicode
from kvass.library.characters import text_of
from kvass.library.intrinsics import fail_like, on_host
from kvass.library.registry import inlined, replaces

_CATEGORIES = "LuLlLtLmLoMnMcMeNdNlNoPcPdPsPePiPfPoSmScSkSoZsZlZpCcCfCsCoCn"
_LAST_DECOMPOSED = 0x30000


@replaces(unicodedata.combining)
def combining(character: str, /) -> int:
    return unicode.has(unicodedata.combining, ord(character))


@cache
def _categories() -> np.ndarray:
    found = map(unicodedata.category, map(chr, range(sys.maxunicode + 1)))
    places = {_CATEGORIES[at : at + 2]: at for at in range(0, len(_CATEGORIES), 2)}
    return np.fromiter(map(places.get, found), np.uint8)


@replaces(unicodedata.category)
def category(character: str, /) -> str:
    at = int(on_host(_categories)[ord(character)])
    return _CATEGORIES[at : at + 2]


@cache
def _decompositions(form: Any) -> np.ndarray:
    """Two rows: each code that changes, as often as it has parts, and those parts."""
    pairs = [
        (code, ord(part))
        for code in range(_LAST_DECOMPOSED)
        if not unicodedata.is_normalized(form, chr(code))
        for part in unicodedata.normalize(form, chr(code))
    ]
    return np.array(pairs, np.int32).T.copy()


def _decomposed(text: str, table: Any) -> str:
    codes: list[int] = []
    for code in map(ord, text):
        first, end = bisect.bisect_left(table[0], code), bisect.bisect_right(table[0], code)
        for part in [int(each) for each in table[1, first:end]] or [code]:
            at, rank = len(codes), combining(chr(part))
            while at and 0 < rank < combining(chr(codes[at - 1])):
                at -= 1
            codes.insert(at, part)
    return text_of(codes)


@replaces(unicodedata.normalize)
@inlined
def normalised(form: str, text: str, /) -> str:
    if form in ("NFD", "NFKD"):
        return _decomposed(text, on_host(_decompositions, form))
    if form not in ("NFC", "NFKC"):
        fail_like(unicodedata.normalize, "", "a")
    if any(ord(each) >= (0x300 if form == "NFC" else 0xA0) for each in text):
        raise Error("compiled code cannot compose characters; it has NFD and NFKD")
    return text
