"""Dates and times as text. A moment is (year, month, day, hour, minute, second, microsecond)."""

import datetime
import locale
from typing import Any

from kvass.errors import Error
from kvass.library.intrinsics import at_each_call, code_at, message
from kvass.library.registry import inlined
from kvass.library.stdlib.gregorian import day_of, iso_week, ordinal_of

Moment = tuple[int, int, int, int, int, int, int]

_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_NUMBERS = "YmdHMSfyIj"
"""Directives, of which the first seven are the parts of a moment."""
_WIDTHS = (4, 2, 2, 2, 2, 2, 6, 2, 2, 3)
_HIGHEST = (9999, 12, 31, 23, 59, 61, 999_999, 99, 12, 366)
_SHORT_YEAR, _CLOCK_HOUR, _DAY_OF_YEAR, _AFTERNOON, _OFFSET = range(7, 12)
_NO_OFFSET = 24 * 60
_ABSENT = -1


def _works(function: Any, *args: Any) -> bool:
    try:
        return function(*args) != "%-d"
    except ValueError:
        return False


_HAS_EXTENSIONS = _works(datetime.date.max.strftime, "%-d")


def padded(number: int, width: int) -> str:
    return str(number).rjust(width, "0")


def _names(directive: str) -> list[str]:
    current = at_each_call(locale.setlocale, locale.LC_TIME)
    if not (current == "C" or current.startswith(("C.", "en_US"))):
        raise Error(message("compiled code has no names of days and months for {}", current))
    names = "AM PM" if directive == "p" else _MONTHS if directive in "bB" else _WEEKDAYS
    return [name[:3] if directive in "ab" else name for name in names.split(" ")]


def _unsupported(directive: str) -> None:
    raise Error(message("compiled code cannot apply the directive %{} here", directive))


def offset_text(minutes: int, separator: str) -> str:
    sign = "-" if minutes < 0 else "+"
    return sign + padded(abs(minutes) // 60, 2) + separator + padded(abs(minutes) % 60, 2)


def split_offset(text: str) -> tuple[str, int | None]:
    """Takes Z, +hh:mm or +hhmm from the end, and gives it in minutes."""
    if text.endswith("Z"):
        return text[:-1], 0
    start = len(text) - (6 if text[-3:-2] == ":" else 5)
    if start < 0 or text[start] not in "+-":
        return text, None
    hours, minutes = _number_at(text, start + 1, 2), _number_at(text, len(text) - 2, 2)
    if not (0 <= hours < 24 and 0 <= minutes < 60):
        return text, None
    return text[:start], (hours * 60 + minutes) * (-1 if text[start] == "-" else 1)


def strftime(moment: Moment, template: str, zone: Any) -> str:
    if "\0" in template:
        raise Error("compiled code cannot apply a template with a null character")
    pieces, rest = [], template
    while (at := rest.find("%")) >= 0:
        is_bare = _HAS_EXTENSIONS and rest[at + 1 : at + 2] == "-"
        pieces.append(rest[:at])
        directive, rest = rest[at + 1 + is_bare : at + 2 + is_bare], rest[at + 2 + is_bare :]
        if not directive or (is_bare and directive not in "mdHMSIj"):
            _unsupported("-" * is_bare + directive)
        if directive in "FT":
            rest = ("%Y-%m-%d" if directive == "F" else "%H:%M:%S") + rest
        elif directive in "zZ" and zone is not None:
            pieces.append(offset_text(zone.minutes, "") if directive == "z" else str(zone))
        else:
            pieces.append(_expanded(moment, directive, is_bare))
    return "".join(pieces) + rest


def _expanded(moment: Moment, directive: str, is_bare: bool) -> str:
    year, month, day, hour = moment[:4]
    ordinal = ordinal_of(year, month, day)
    weekday, in_year = (ordinal - 1) % 7, ordinal - ordinal_of(year, 1, 1)
    if directive in "YG" and year <= 1000:  # platforms and releases differ
        _unsupported(directive)
    if (at := _NUMBERS.find(directive)) >= 0:
        number = (*moment, year % 100, (hour - 1) % 12 + 1, in_year + 1)[at]
        return padded(number, 0 if is_bare else _WIDTHS[at])
    if directive in "aAbBp":
        position = hour // 12 if directive == "p" else month - 1 if directive in "bB" else weekday
        return _names(directive)[position]
    if (at := "GVu".find(directive)) >= 0:
        return padded(iso_week(ordinal)[at], 2 if directive == "V" else 0)
    if directive in "UW":
        return padded((in_year + 7 - (weekday + (directive == "U")) % 7) // 7, 2)
    if directive not in "w%zZ":
        _unsupported(directive)
    return str((weekday + 1) % 7) if directive == "w" else "%" * (directive == "%")


def _number_at(text: str, start: int, width: int) -> int:
    if start + width > len(text):
        return _ABSENT
    number = 0
    for at in range(start, start + width):
        if not 0 <= (digit := code_at(text, at) - ord("0")) <= 9:
            return _ABSENT
        number = number * 10 + digit
    return number


@inlined
def _folded(code: int) -> int:
    return code | 32 if ord("A") <= code <= ord("Z") else code


def _starts_with(text: str, word: str) -> bool:
    return len(text) >= len(word) and all(
        _folded(code_at(text, at)) == _folded(code_at(word, at)) for at in range(len(word))
    )


def _scan(text: str, template: str, found: list[int]) -> int:
    """How much is left over, or _ABSENT. It backtracks as CPython's pattern for it does."""
    while template and not (template[0] == "%" and template[1:2] != "%"):
        if template[0].isspace():
            if not text[:1].isspace():
                return _ABSENT
            text, template = text.lstrip(), template.lstrip()
        elif _starts_with(text, template[0]):
            text, template = text[1:], template[1 + (template[0] == "%") :]
        else:
            return _ABSENT
    if not template:
        return len(text)
    directive, rest = template[1], template[2:]
    if directive == "z":
        length = 1 if text[:1] == "Z" else 6 if text[3:4] == ":" else 5
        before, minutes = split_offset(text[:length])
        if text[:1] not in "+-" and minutes is None:
            return _ABSENT
        if before or minutes is None or (length > 1 and "0" <= text[length : length + 1] <= ":"):
            _unsupported(directive)
        found[_OFFSET] = minutes or 0
        return _scan(text[length:], rest, found)
    if (slot := _NUMBERS.find(directive)) < 0:
        for position, name in enumerate(_names(directive)):
            if _starts_with(text, name):
                if directive in "bBp":
                    found[_AFTERNOON if directive == "p" else 1] = position + (directive != "p")
                return _scan(text[len(name) :], rest, found)
        return _ABSENT
    if text[:1] == " " and directive in "HI":  # releases differ
        _unsupported(directive)
    if text[:1] == " " and directive == "d":
        text = "0" + text[1:] if _number_at(text, 1, 1) > 0 else text
    for width in range(_WIDTHS[slot], _WIDTHS[slot] - 1 if directive in "Yy" else 0, -1):
        number = _number_at(text, 0, width)
        if (directive in "mdIj") <= number <= _HIGHEST[slot]:
            found[slot] = number * 10 ** (6 - width) if directive == "f" else number
            if (left := _scan(text[width:], rest, found)) != _ABSENT:
                return left
    return _ABSENT


def _check_template(template: str) -> None:
    """Each part may be given once."""
    seen, rest = "", template
    while (at := rest.find("%")) >= 0:
        directive, rest = rest[at + 1 : at + 2], rest[at + 2 :]
        if directive != "%":
            place = "YymbBdjHIMSfpaAz".find(directive) if directive else _ABSENT
            if place < 0 or (part := "YYmmmdjHHMSfpaaz"[place]) in seen:
                _unsupported(directive)
            seen += part


def strptime(text: str, template: str) -> tuple[Moment, int | None]:
    """With any offset, in minutes."""
    if not (text + template).isascii():
        raise Error(message("compiled code reads dates in ASCII only, and not {!r}", text))
    _check_template(template)
    found = [1900, 1, 1, 0, 0, 0, 0, _ABSENT, _ABSENT, _ABSENT, 0, _NO_OFFSET]
    if (left := _scan(text, template, found)) == _ABSENT:
        raise ValueError(message("time data {!r} does not match format {!r}", text, template))
    if left:
        raise ValueError(message("unconverted data remains: {}", text[len(text) - left :]))
    year, month, day, hour, minute, second, microsecond = found[:_SHORT_YEAR]
    if found[_SHORT_YEAR] != _ABSENT:
        year = found[_SHORT_YEAR] + (2000 if found[_SHORT_YEAR] <= 68 else 1900)
    if found[_CLOCK_HOUR] != _ABSENT:
        hour = found[_CLOCK_HOUR] % 12 + 12 * found[_AFTERNOON]
    if found[_DAY_OF_YEAR] != _ABSENT and year:
        year, month, day = day_of(ordinal_of(year, 1, found[_DAY_OF_YEAR]))
    offset = None if found[_OFFSET] == _NO_OFFSET else found[_OFFSET]
    return (year, month, day, hour, minute, second, microsecond), offset


def _reject(text: str, is_invalid: bool) -> None:
    if is_invalid:
        raise ValueError(message("Invalid isoformat string: {!r}", text))
    template = (
        "compiled code reads ISO 8601 as 2027-01-31T12:30:45.5+01:00 or a part of it, not {!r}"
    )
    raise Error(message(template, text))


def iso_day(text: str, *, is_whole: bool) -> tuple[int, int, int]:
    if is_whole and len(text) == 8 and (number := _number_at(text, 0, 8)) >= 0:
        return number // 10_000, number // 100 % 100, number % 100
    day = _number_at(text, 0, 4), _number_at(text, 5, 2), _number_at(text, 8, 2)
    if min(day) < 0 or text[4] != "-" or text[7] != "-" or (is_whole and len(text) > 10):
        _reject(text, "W" not in text and _number_at(text, 0, 8) < 0)
    return day


def iso_clock(text: str, clock: str) -> tuple[int, int, int, int]:
    """`clock` is a part of `text`."""
    parts = [0, 0, 0, 0]
    is_plain = len(clock) in (2, 5, 8) or (len(clock) > 9 and clock[8] in ".,")
    for at in range(0, min(len(clock), 8), 3):
        parts[at // 3] = _number_at(clock, at, 2)
        is_plain = is_plain and (at == 0 or clock[at - 1] == ":")
    digits = clock[9:]
    parts[3] = _number_at(digits.ljust(6, "0"), 0, 6)
    if not is_plain or min(parts) < 0 or digits.strip("0123456789") or parts[0] == 24:
        is_odd = (
            any(each in "+-ZT\0" for each in clock)
            or not text.endswith(clock)
            or not clock.strip("0123456789:.,")
        )
        _reject(text, not is_odd)
    return parts[0], parts[1], parts[2], parts[3]


def clock_text(clock: tuple[int, int, int, int], timespec: str) -> str:
    hour, minute, second, microsecond = clock
    text = f"{padded(hour, 2)}:{padded(minute, 2)}:{padded(second, 2)}.{padded(microsecond, 6)}"
    if timespec == "auto":
        return text if microsecond else text[:8]
    for name, length in (("hours", 2), ("minutes", 5), ("seconds", 8), ("milliseconds", 12)):
        if timespec == name:
            return text[:length]
    if timespec != "microseconds":
        raise ValueError("Unknown timespec value")
    return text
