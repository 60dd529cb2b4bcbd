"""The methods of str that depend on the properties of characters."""

from typing import Any

from kvass.errors import Error
from kvass.library import unicode
from kvass.library.intrinsics import blank_text, code_at, fail_like, set_code, substring
from kvass.library.registry import inlined, replaces

_SIGMA, _FINAL_SIGMA = ord("Σ"), ord("ς")
_LINE_BREAKS = "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"


def text_of(codes: list[int]) -> str:
    text = blank_text(len(codes))
    for index, code in enumerate(codes):
        set_code(text, index, code)
    return text


def is_space(text: str, index: int) -> bool:
    return bool(unicode.has(str.isspace, code_at(text, index)))


def _is_cased_beside(text: str, index: int, step: int) -> bool:
    index += step
    while 0 <= index < len(text) and unicode.is_case_ignorable(code_at(text, index)):
        index += step
    return 0 <= index < len(text) and unicode.is_cased(code_at(text, index))


def _append_lower(codes: list[int], text: str, index: int) -> None:
    code = code_at(text, index)
    if (
        code == _SIGMA
        and _is_cased_beside(text, index, -1)
        and not _is_cased_beside(text, index, 1)
    ):
        codes.append(_FINAL_SIGMA)
    else:
        unicode.append_converted(codes, str.lower, code)


def _converted(text: str, convert: Any, is_lowered: Any) -> str:
    codes: list[int] = []
    for index in range(len(text)):
        if is_lowered(index):
            _append_lower(codes, text, index)
        else:
            unicode.append_converted(codes, convert, code_at(text, index))
    return text_of(codes)


def _all_have(text: str, test: Any) -> bool:
    return len(text) > 0 and all(
        unicode.has(test, code_at(text, index)) for index in range(len(text))
    )


def _is_all_one_case(text: str, test: Any) -> bool:
    cased = [code for code in map(ord, text) if unicode.is_cased(code)]
    return len(cased) > 0 and all(unicode.has(test, code) for code in cased)


@inlined
def _is_stripped(text: str, index: int, characters: Any) -> bool:
    return is_space(text, index) if characters is None else substring(text, index, 1) in characters


def _continues_a_name(character: str) -> bool:
    return ("a" + character).isidentifier()


class CharacterMethods:
    def lower(self: Any) -> str:
        return _converted(self, str.lower, lambda index: True)

    def upper(self: Any) -> str:
        return _converted(self, str.upper, lambda index: False)

    def casefold(self: Any) -> str:
        return _converted(self, str.casefold, lambda index: False)

    def swapcase(self: Any) -> str:
        return _converted(self, str.swapcase, lambda index: code_at(self, index) == _SIGMA)

    def capitalize(self: Any) -> str:
        return _converted(self, str.title, lambda index: index > 0)

    def title(self: Any) -> str:
        return _converted(
            self, str.title, lambda index: index > 0 and unicode.is_cased(code_at(self, index - 1))
        )

    def isalpha(self: Any) -> bool:
        return _all_have(self, str.isalpha)

    def isalnum(self: Any) -> bool:
        return _all_have(self, str.isalnum)

    def isdigit(self: Any) -> bool:
        return _all_have(self, str.isdigit)

    def isdecimal(self: Any) -> bool:
        return _all_have(self, str.isdecimal)

    def isnumeric(self: Any) -> bool:
        return _all_have(self, str.isnumeric)

    def isspace(self: Any) -> bool:
        return _all_have(self, str.isspace)

    def isupper(self: Any) -> bool:
        return _is_all_one_case(self, str.isupper)

    def islower(self: Any) -> bool:
        return _is_all_one_case(self, str.islower)

    def istitle(self: Any) -> bool:
        follows_cased = has_cased = False
        for code in map(ord, self):
            is_cased = unicode.is_cased(code)
            if is_cased and bool(unicode.has(str.istitle, code)) == follows_cased:
                return False
            follows_cased, has_cased = is_cased, has_cased or is_cased
        return has_cased

    def isidentifier(self: Any) -> bool:
        if any(ord(character) >= 0xE0100 for character in self):
            raise Error("compiled code cannot tell whether this is an identifier")
        return _all_have(self[:1], str.isidentifier) and _all_have(self, _continues_a_name)

    def isascii(self: Any) -> bool:
        return all(ord(character) < 128 for character in self)

    def isprintable(self: Any) -> bool:
        return all(unicode.is_printable(ord(character)) for character in self)

    def lstrip(self: Any, characters: Any = None, /) -> str:
        start = 0
        while start < len(self) and _is_stripped(self, start, characters):
            start += 1
        return substring(self, start, len(self) - start)

    def rstrip(self: Any, characters: Any = None, /) -> str:
        end = len(self)
        while end and _is_stripped(self, end - 1, characters):
            end -= 1
        return substring(self, 0, end)

    def strip(self: Any, characters: Any = None, /) -> str:
        return self.lstrip(characters).rstrip(characters)

    def splitlines(self: Any, keepends: bool = False) -> list[str]:
        lines, start, index = [], 0, 0
        while index < len(self):
            end, index = index, index + (2 if self[index : index + 2] == "\r\n" else 1)
            if self[end] in _LINE_BREAKS:
                lines.append(self[start : index if keepends else end])
                start = index
        if start < len(self):
            lines.append(self[start:])
        return lines

    def translate(self: Any, table: dict[int, Any], /) -> str:
        found = [table.get(ord(character), character) for character in self]
        return "".join(
            [each if isinstance(each, str) else chr(each) for each in found if each is not None]
        )


@replaces(str.maketrans)
def maketrans(source: Any, target: Any = None, deleted: str = "", /) -> dict[int, Any]:
    if target is None:
        return {ord(key) if isinstance(key, str) else key: new for key, new in source.items()}
    if len(source) != len(target):
        fail_like(str.maketrans, "a", "")
    table: dict[int, Any] = dict(zip(map(ord, source), map(ord, target), strict=False))
    return table | dict.fromkeys(map(ord, deleted))
