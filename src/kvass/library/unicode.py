"""Properties of characters, from tables that the running Python fills on first use."""

import unicodedata
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from kvass.library.intrinsics import on_host
from kvass.library.registry import inlined

_TABLE_LENGTH = 0x33500
"""Beyond this there is only a run of variation selectors, which can be printed and nothing else."""
_LAST_CASED = 0x1E950
_LONGEST_MAPPING = 3


@cache
def _property_table(test: Callable[[str], Any]) -> np.ndarray:
    return np.fromiter(map(test, map(chr, range(_TABLE_LENGTH))), np.uint8)


@inlined
def has(test: Callable[[str], Any], code: int) -> int:
    """What a method such as `str.isdigit` says of one character."""
    return int(on_host(_property_table, test)[code]) if code < _TABLE_LENGTH else 0


def is_printable(code: int) -> bool:
    return 0xE0100 <= code < 0xE01F0 or bool(has(str.isprintable, code))


def _digit_plus_one(character: str) -> int:
    if character.isascii() and character.isalnum():
        return int(character, 36) + 1
    return int(character) + 1 if character.isdecimal() else 0


def digit_value(code: int) -> int:
    """As `int` reads it, or 36 if it is no digit."""
    return (has(_digit_plus_one, code) or 37) - 1


def _is_cased(character: str) -> bool:
    return character.islower() or character.istitle()


def is_cased(code: int) -> bool:
    return bool(has(_is_cased, code))


def _is_case_ignorable(character: str) -> bool:
    if unicodedata.category(character) in ("Cn", "Co", "Lo"):  # nine in ten, and none is
        return False
    return ("A" + character + "Σ").lower()[-1] != ("1" + character + "Σ").lower()[-1]


def is_case_ignorable(code: int) -> bool:
    return bool(has(_is_case_ignorable, code))


@cache
def _mapping_table(convert: Callable[[str], str]) -> np.ndarray:
    """One code, or minus the offset of three, padded with zeros, at the end of the table."""
    table: list[int] = []
    long: list[int] = []
    for text in map(convert, map(chr, range(_LAST_CASED))):
        table.append(ord(text) if len(text) == 1 else -_LAST_CASED - len(long))
        if len(text) > 1:
            long += map(ord, text.ljust(_LONGEST_MAPPING, "\0"))
    return np.array(table + long, np.int32)


@inlined
def append_converted(codes: list[int], convert: Callable[[str], str], code: int) -> None:
    table = on_host(_mapping_table, convert)
    found = int(table[code]) if code < _LAST_CASED else code
    if found >= 0:
        codes.append(found)
    else:
        codes.extend([int(each) for each in table[-found : _LONGEST_MAPPING - found] if each])
