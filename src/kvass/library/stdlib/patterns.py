"""The `re` module."""

import re
from collections.abc import Iterator
from typing import Any

from kvass.errors import Error
from kvass.library.intrinsics import (
    LONGEST,
    as_int,
    by_cases,
    fail_like,
    is_constant,
    is_literal,
    message,
    on_host,
    refuse,
    substring,
)
from kvass.library.iterators import each_of
from kvass.library.registry import immutable, inlined, per_literal, replaces
from kvass.library.stdlib import regex_syntax
from kvass.library.stdlib.matching import ANYWHERE, AT_FIRST, ONWARDS, WHOLE, search
from kvass.live import regexes
from kvass.live.regexes import FIRST_MARK, LAST_GROUP

_ESCAPED = "".join(each for each in map(chr, range(128)) if re.escape(each) != each)
_MOST_UNROLLED = 12


@immutable
class Pattern:
    STANDS_FOR = re.Pattern

    def __init__(self, pattern: str, flags: int, blanks: Any, names: str, program: Any) -> None:
        self.pattern, self.flags = pattern, flags
        self.blanks = blanks
        """A None for each group, which makes their number part of the type."""
        self.names, self.program = names, program

    @property
    def groups(self) -> int:
        return len(self.blanks)

    def find(self, string: Any, pos: Any, mode: int) -> Any:
        if not isinstance(string, str):
            raise TypeError(
                message("expected string or bytes-like object, got '{}'", type(string).__name__)
            )
        registers = search(self.program, string, min(max(as_int(pos), 0), len(string)), mode)
        return None if registers is None else Match(string, self.blanks, self.names, registers)

    def search(self, string: str, pos: int = 0) -> Any:
        return self.find(string, pos, ANYWHERE)

    def match(self, string: str, pos: int = 0) -> Any:
        return self.find(string, pos, AT_FIRST)

    def fullmatch(self, string: str, pos: int = 0) -> Any:
        return self.find(string, pos, WHOLE)

    def finditer(self, string: str, pos: int = 0) -> Iterator[Any]:
        mode = ANYWHERE
        while (match := self.find(string, pos, mode)) is not None:
            start, pos = match.bounds(0)
            mode = ONWARDS if start == pos else ANYWHERE
            yield match

    def findall(self, string: str, pos: int = 0) -> list[Any]:
        return [
            by_cases(_found, match.blanks, match) for match in Pattern.finditer(self, string, pos)
        ]

    @per_literal
    def subn(self, repl: Any, string: str, count: int = 0) -> tuple[str, int]:
        replace = repl if callable(repl) else _expander(repl, len(self.blanks), self.names)
        pieces, end, done = [], 0, 0
        for match in self.finditer(string):
            if count and done >= count:
                break
            pieces.append(string[end : match.bounds(0)[0]])
            if (piece := replace(match)) is not None:
                pieces.append(piece)
            end, done = match.bounds(0)[1], done + 1
        pieces.append(string[end:])
        return "".join(pieces), done

    @inlined
    def sub(self, repl: Any, string: str, count: int = 0) -> str:
        return self.subn(repl, string, count)[0]

    def split(self, string: str, maxsplit: int = 0) -> list[Any]:
        pieces, end, done = [], 0, 0
        for match in self.finditer(string):
            if maxsplit and done >= maxsplit:
                break
            pieces.append(string[end : match.bounds(0)[0]])
            for group in match.groups():
                pieces.append(group)
            end, done = match.bounds(0)[1], done + 1
        pieces.append(string[end:])
        return pieces


def _found(blanks: Any, match: Any) -> Any:
    if len(blanks) > 1:
        return _texts(blanks, match, "")
    return match.text(len(blanks), "")


@inlined
def _texts_from(number: int, last: int, match: Any, default: Any) -> Any:
    if number > last:
        return ()
    return match.text(number, default), *_texts_from(number + 1, last, match, default)


def _texts(blanks: Any, match: Any, default: Any) -> Any:
    if is_constant(len(blanks)) and len(blanks) <= _MOST_UNROLLED:
        return _texts_from(1, len(blanks), match, default)
    return tuple([match.text(number + 1, default) for number in range(len(blanks))])


def _number_of(group: Any, count: int, names: str) -> int:
    if isinstance(group, str):
        for number, name in enumerate(names.split(",")):
            if name and name == group:
                return number
    elif hasattr(group, "__index__") and 0 <= as_int(group) <= count:
        return as_int(group)
    raise IndexError("no such group")


@inlined
def _group(group: Any, match: Any) -> Any:
    if is_constant(group) and isinstance(group, int) and group == 0:
        return match.text(0, "")
    return match.text(match.number(group), None)


class Match:
    STANDS_FOR = re.Match

    def __init__(self, string: str, blanks: Any, names: str, registers: list[int]) -> None:
        self.string, self.blanks, self.names, self.registers = string, blanks, names, registers

    def number(self, group: Any) -> int:
        return _number_of(group, len(self.blanks), self.names)

    def bounds(self, number: int) -> tuple[int, int]:
        return self.registers[FIRST_MARK + 2 * number], self.registers[FIRST_MARK + 2 * number + 1]

    def text(self, number: int, default: Any) -> Any:
        start, end = self.bounds(number)
        return default if end < 0 else substring(self.string, start, end - start)

    @inlined
    def group(self, group: Any = 0, /, *more: Any) -> Any:
        return each_of(_group, (group, *more), self) if more else _group(group, self)

    @inlined
    def __getitem__(self, group: Any) -> Any:
        return _group(group, self)

    def groups(self, default: Any = None) -> Any:
        return by_cases(_texts, self.blanks, self, default)

    def groupdict(self, default: Any = None) -> dict[str, Any]:
        numbered = enumerate(self.names.split(","))
        return {name: self.text(number, default) for number, name in numbered if name}

    def span(self, group: Any = 0, /) -> tuple[int, int]:
        return self.bounds(self.number(group))

    def start(self, group: Any = 0, /) -> int:
        return self.span(group)[0]

    def end(self, group: Any = 0, /) -> int:
        return self.span(group)[1]

    def expand(self, template: str) -> str:
        return _expander(template, len(self.blanks), self.names)(self)

    @property
    def lastindex(self) -> int | None:
        return None if self.registers[LAST_GROUP] < 0 else self.registers[LAST_GROUP]

    @property
    def lastgroup(self) -> str | None:
        return self.names.split(",")[self.lastindex or 0] or None


def _is_plain(template: str) -> bool:
    return "\\" not in template


@inlined
def _expander(template: Any, count: int, names: str) -> Any:
    if not isinstance(template, str):
        fail_like(re.sub, "", 0, "")
    if is_constant(template) and on_host(_is_plain, template):
        return lambda match: template
    pieces = _template_pieces(template, count, names)
    return lambda match: "".join(
        [piece if isinstance(piece, str) else match.text(piece, "") for piece in pieces]
    )


def _is_digit(text: str) -> bool:
    return "0" <= text[:1] <= "9"


def _small_number(digits: str) -> int:
    number = 0
    for digit in digits:
        number = min(number * 10 + ord(digit) - ord("0"), LONGEST) if _is_digit(digit) else LONGEST
    return number


def _template_pieces(template: str, count: int, names: str) -> list[Any]:
    """Texts, and the numbers of groups."""
    pieces: list[Any] = []
    rest = template
    while (at := rest.find("\\")) >= 0:
        pieces.append(rest[:at])
        letter, rest = rest[at + 1 : at + 2], rest[at + 2 :]
        if letter == "g" and rest[:1] == "<" and (at := rest.find(">")) > 1:
            name, rest = rest[1:at], rest[at + 1 :]
        elif "1" <= letter <= "9" and not (_is_digit(rest) and _is_digit(rest[1:])):
            name, rest = (letter + rest[:1], rest[1:]) if _is_digit(rest) else (letter, rest)
        elif letter and (at := "abfnrtv\\".find(letter)) >= 0:
            pieces.append("\a\b\f\n\r\t\v\\"[at])
            continue
        elif letter and not (letter.isascii() and letter.isalnum()):
            pieces.append("\\" + letter)
            continue
        else:
            raise Error(message("the template {!r} has a bad or an octal escape", template))
        if not _is_digit(name):
            pieces.append(_number_of(name, count, names))
        elif (number := _small_number(name)) <= count:
            pieces.append(number)
        else:
            raise Error(message("the template {!r} refers to a missing group", template))
    pieces.append(rest)
    return pieces


def _part(text: str, flags: int, position: int) -> Any:
    return regexes.parts(re.compile(text, flags))[position]


@inlined
def _as_data(text: str) -> str:
    """So that patterns with as many groups have one type, and share their code."""
    return substring(text, 0, len(text))


@replaces(re.compile)
@inlined
def compiled(pattern: Any, flags: Any = 0) -> Any:
    if isinstance(pattern, re.Pattern):
        if flags:
            raise ValueError("cannot process flags argument with a compiled pattern")
        return pattern
    bits = int(flags)
    if not (is_constant(bits) and is_literal(pattern)):
        if not isinstance(pattern, str):
            refuse("compiled code needs a pattern that is a str", "Decode the bytes first.")
        bits, names, count, program = regex_syntax.compiled(pattern, bits)
        return Pattern(pattern, bits, (None,) * count, names, program)
    return Pattern(
        _as_data(pattern),
        on_host(_part, pattern, bits, 1),
        on_host(_part, pattern, bits, 2),
        _as_data(on_host(_part, pattern, bits, 3)),
        on_host(_part, pattern, bits, 4),
    )


def _add_search(name: str) -> None:
    @replaces(getattr(re, name))
    @inlined
    def function(pattern: Any, string: str, flags: Any = 0) -> Any:
        return getattr(compiled(pattern, flags), name)(string)


def _add_substitution(name: str) -> None:
    @replaces(getattr(re, name))
    @inlined
    def function(pattern: Any, repl: Any, string: str, count: int = 0, flags: Any = 0) -> Any:
        return getattr(compiled(pattern, flags), name)(repl, string, int(count))


for _name in ("search", "match", "fullmatch", "findall", "finditer"):
    _add_search(_name)
for _name in ("sub", "subn"):
    _add_substitution(_name)


@replaces(re.split)
@inlined
def split(pattern: Any, string: str, maxsplit: int = 0, flags: Any = 0) -> Any:
    return compiled(pattern, flags).split(string, int(maxsplit))


@replaces(re.escape)
@inlined
def escape(pattern: str) -> str:
    if is_constant(pattern):
        return on_host(re.escape, pattern)
    return "".join(["\\" + each if each in _ESCAPED else each for each in pattern])
