"""`int()` and `float()` of a string."""

import math
from typing import Any

from kvass.library import decimals, unicode
from kvass.library.intrinsics import as_int, code_at, fail_like, message


def split_sign(text: str) -> tuple[bool, str]:
    return text.startswith("-"), text[1:] if text.startswith(("-", "+")) else text


def _digits(text: str, start: int, base: int) -> tuple[list[int], int]:
    """A run of digits, with single underscores between them, and where it ends."""
    digits: list[int] = []
    while start < len(text):
        at = start + (len(digits) > 0 and text[start] == "_")
        if at == len(text) or (digit := unicode.digit_value(code_at(text, at))) >= base:
            break
        digits.append(digit)
        start = at + 1
    return digits, start


def parse_int(text: Any, base: Any = 10) -> int:
    if not isinstance(text, str):
        fail_like(int, 1, 10)
    radix = as_int(base)
    if radix != 0 and not 2 <= radix <= 36:
        fail_like(int, "1", 1)
    is_negative, rest = split_sign(text.strip())
    forbids_leading_zero = radix == 0
    for prefix, implied in (("0b", 2), ("0o", 8), ("0x", 16), ("0B", 2), ("0O", 8), ("0X", 16)):
        if radix in (0, implied) and rest.startswith(prefix):
            rest, radix, forbids_leading_zero = rest[2:].removeprefix("_"), implied, False
            break
    digits, end = _digits(rest, 0, radix or 10)
    if not digits or end < len(rest) or (forbids_leading_zero and digits[0] == 0 and any(digits)):
        raise ValueError(message("invalid literal for int() with base {}: {!r}", base, text))
    value = 0
    for digit in digits:
        value = value * (radix or 10) + digit
    return -value if is_negative else value


def parse_float(text: str) -> float:
    is_negative, rest = split_sign(text.strip())
    value = _unsigned_float(rest)
    if value is None:
        raise ValueError(message("could not convert string to float: {!r}", text))
    return -value if is_negative else value


def _spells(text: str, word: str) -> bool:
    return len(text) == len(word) and all(
        ord(a) | 32 == ord(b) for a, b in zip(text, word, strict=False)
    )


def _unsigned_float(text: str) -> float | None:
    if _spells(text, "inf") or _spells(text, "infinity"):
        return math.inf
    if _spells(text, "nan"):
        return math.nan
    digits, end = _digits(text, 0, 10)
    point = len(digits)
    if text[end : end + 1] == ".":
        fraction, end = _digits(text, end + 1, 10)
        digits += fraction
    if digits and _spells(text[end : end + 1], "e"):
        is_negative, text = split_sign(text[end + 1 :])
        powers, end = _digits(text, 0, 10)
        exponent = 0
        for digit in powers:
            exponent = min(exponent * 10 + digit, 10**12)
        if not powers:
            return None
        point += -exponent if is_negative else exponent
    return (
        decimals.to_float(decimals.trimmed(digits, point)) if digits and end == len(text) else None
    )


def decimal_parts(text: str) -> tuple[str, int] | None:
    """The digits and the power of ten of unsigned ASCII, such as "1.50e3"."""
    mantissa, has_power, power = text.replace("E", "e").partition("e")
    whole, _, fraction = mantissa.partition(".")
    if not (whole + fraction).isdigit() or (has_power and not split_sign(power)[1].isdigit()):
        return None
    return whole + fraction, (int(power) if has_power else 0) - len(fraction)
