"""Compiles a pattern that is only known at run time, to a program like `kvass.live.regexes`'s.

It knows the everyday syntax. Anything else, valid or not, is an Error, so it need not tell which.
A fragment is a list of instructions, whose jumps count instructions from their own place.
"""

import bisect
import re
import string
from functools import cache
from typing import Any

import numpy as np

from kvass.errors import Error
from kvass.library.intrinsics import message, on_host
from kvass.live import regexes as op

Fragment = list[tuple[int, int, int, int]]
Ranges = list[tuple[int, int]]
"""Each has its first code, and the one after its last."""

_END = 0x110000
_CASELESS, _BY_LINE, _DOT_ALL, _UNICODE = map(int, (re.I, re.M, re.S, re.U))
_KNOWN_FLAGS = _CASELESS | _BY_LINE | _DOT_ALL | _UNICODE
_CLASSES = "dDsSwW"
_B_IN_EMPTY_TEXT = int(bool(re.match(r"\B", "")))


@cache
def _class_ranges() -> np.ndarray:
    """Rows of a class's position and one of its ranges. Letters follow, in either case."""
    texts = [rf"\{name}" for name in _CLASSES] + [f"(?i:{c})" for c in string.ascii_lowercase]
    return np.array(
        [
            (position, *run.span())
            for position, text in enumerate(texts)
            for run in re.finditer(text + "+", op.every_character())
        ],
        np.int32,
    )


def _add_class(ranges: Ranges, position: int) -> None:
    rows = on_host(_class_ranges)
    for row in rows[bisect.bisect_left(rows[:, 0], position) :]:
        if row[0] > position:
            return
        ranges.append((int(row[1]), int(row[2])))


def _no_ranges() -> Ranges:
    """All of them start here, and likewise below, so that the code is compiled once."""
    return []


def _single(code: int, x: int = 0, y: int = 0, z: int = 0) -> Fragment:
    return [(code, x, y, z)]


def _joined(first: Fragment, *rest: Fragment) -> Fragment:
    for each in rest:
        first.extend(each)
    return first


class _Parser:
    CONTENTS = ()

    def __init__(self, text: str, flags: int) -> None:
        self.text, self.rest, self.flags = text, text, flags
        self.names, self.sets = [text[:0]], [0]
        self.registers = op.FIRST_MARK + 2 * (text.count("(") + 1)

    def give_up(self) -> None:
        template = (
            "compiled code cannot apply {!r}, since it is invalid, or varies and is not plain"
        )
        raise Error(message(template, self.text))

    def take(self, wanted: str) -> bool:
        if is_there := self.rest[: len(wanted)] == wanted:
            self.rest = self.rest[len(wanted) :]
        return is_there

    def next(self) -> str:
        if not self.rest:
            self.give_up()
        character, self.rest = self.rest[0], self.rest[1:]
        return character

    def register(self) -> int:
        self.registers += 1
        return self.registers - 1

    def options(self) -> Fragment:
        first = _single(op.JUMP, 1)
        while self.rest and self.rest[0] not in "|)":
            first.extend(self.repeated(self.atom()))
        if not self.take("|"):
            return first
        others = self.options()
        skip = _single(op.JUMP, len(others) + 1)
        return _joined(_single(op.SPLIT, len(first) + 2), first, skip, others)

    def atom(self) -> Fragment:
        character, ranges = self.next(), _no_ranges()
        is_by_line = self.flags & _BY_LINE
        if character == "(":
            return self.group()
        if character == "^" or (character == "\\" and self.take("A")):
            return _single(
                op.AT_START, op.IN_LINE if is_by_line and character == "^" else op.IN_TEXT
            )
        if character == "$":
            return _single(op.AT_END, op.IN_LINE if is_by_line else op.BEFORE_LAST_NEWLINE)
        if character == "\\" and self.take("Z"):
            return _single(op.AT_END, op.IN_TEXT)
        if character == "\\" and self.rest[:1] in ("b", "B"):
            _add_class(ranges, _CLASSES.find("w"))
            is_wanted = int(self.next() == "b")
            in_empty_text = 0 if is_wanted else _B_IN_EMPTY_TEXT
            return _single(op.AT_BOUNDARY, self.stored(ranges, False), is_wanted, in_empty_text)
        if character in "*+?{":
            self.give_up()
        is_negated = character == "." or (character == "[" and self.take("^"))
        if character == "[":
            self.members(ranges)
        elif character != ".":
            code = self.code_of(character, ranges)
            self.add_range(ranges, code, code)
        elif not self.flags & _DOT_ALL:
            ranges.append((ord("\n"), ord("\n") + 1))
        return _single(op.RUN, self.stored(ranges, is_negated), 1, 1)

    def code_of(self, character: str, ranges: Ranges) -> int:
        """It is -1 for a class, which is added at once."""
        if character != "\\":
            return ord(character)
        character = self.next()
        if character in _CLASSES:
            _add_class(ranges, _CLASSES.find(character))
            return -1
        if character in "afnrtv":
            return ord("\a\f\n\r\t\v"["afnrtv".find(character)])
        if character in string.ascii_letters or character in string.digits:
            self.give_up()
        return ord(character)

    def add_range(self, ranges: Ranges, first: int, last: int) -> None:
        if first < 0:
            return
        ranges.append((first, last + 1))
        for code in range(first, last + 1 if self.flags & _CASELESS else 0):
            if ord("a") <= code | 32 <= ord("z"):
                _add_class(ranges, len(_CLASSES) + (code | 32) - ord("a"))
            elif code >= 128:
                self.give_up()

    def members(self, ranges: Ranges) -> None:
        while True:
            first = last = self.code_of(self.next(), ranges)
            if self.rest[:2] != "-]" and self.take("-"):
                last = self.code_of(self.next(), ranges)
                if not 0 <= first <= last:
                    self.give_up()
            self.add_range(ranges, first, last)
            if self.take("]"):
                return

    def stored(self, ranges: Ranges, is_negated: bool) -> int:
        """Adds a set in the program's form, and gives its place among the sets."""
        sets, place = self.sets, len(self.sets)
        sets.extend([0] * (op.BITMAP_WORDS + 1) + [0] * is_negated)
        ranges.sort()
        end = -1
        for first, after in ranges:
            if first > end:
                sets.extend([first, after])
            end = sets[-1] = max(end, after)
            for code in range(first, min(after, op.BITMAP_WORDS * op.WORD_BITS)):
                sets[place + code // op.WORD_BITS] |= 1 << code % op.WORD_BITS
        for word in range(place, place + op.BITMAP_WORDS * is_negated):
            sets[word] ^= (1 << op.WORD_BITS) - 1
        sets[place + op.BITMAP_WORDS] = len(sets) - place - op.BITMAP_WORDS - 1
        return place

    def group(self) -> Fragment:
        if self.take("?:"):
            return self.body()
        is_behind = self.rest[:3] in ("?<=", "?<!")
        if is_behind or self.rest[:2] in ("?=", "?!"):
            self.rest = self.rest[1 + is_behind :]
            return self.look_around(self.next() == "=", is_behind)
        name, number = self.rest[:0], len(self.names)
        if self.take("?P<"):
            name, _, self.rest = self.rest.partition(">")
            is_word = not name.strip(string.ascii_letters + string.digits + "_")
            if not is_word or name[:1] in string.digits or name in self.names:
                self.give_up()
        self.names.append(name)
        mark = op.FIRST_MARK + 2 * number
        closing = _single(op.SAVE, mark + 1), _single(op.SET, op.LAST_GROUP, number)
        return _joined(_single(op.SAVE, mark), self.body(), *closing)

    def body(self) -> Fragment:
        fragment = self.options()
        if not self.take(")"):
            self.give_up()
        return fragment

    def look_around(self, is_wanted: bool, is_behind: bool) -> Fragment:
        start, height, body, width = self.register(), self.register(), self.body(), 0
        for code, _, least, most in body if is_behind else body[:0]:
            width += least * (code == op.RUN)
            if (code == op.RUN and least != most) or code == op.SPLIT or code == op.CUT:
                self.give_up()
        return _joined(
            _single(op.SAVE, start),
            _single(op.SAVE_HEIGHT, height),
            _single(op.JUMP, 1) if is_wanted else _single(op.SPLIT, len(body) + 4),
            _single(op.BACK, width),
            body,
            _single(op.CUT, height),
            _single(op.RESTORE if is_wanted else op.FAIL, start),
        )

    def count(self, default: int) -> int:
        number = -1
        while self.rest and self.rest[0] in string.digits and number < 10**8:
            number = max(number, 0) * 10 + ord(self.next()) - ord("0")
        return default if number < 0 else number

    def repeated(self, body: Fragment) -> Fragment:
        if not self.rest or (mark := self.rest[0]) not in "*+?{":
            return body
        least, most = int(self.next() == "+"), 1 if mark == "?" else op.UNLIMITED
        if mark == "{":
            least = self.count(-1)
            least, most = (max(least, 0), self.count(most)) if self.take(",") else (least, least)
        is_anchor = len(body) == 1 and body[0][0] != op.RUN
        if (mark == "{" and not self.take("}")) or not 0 <= least <= most or is_anchor:
            self.give_up()
        is_greedy = not self.take("?")
        if is_greedy and len(body) == 1:
            return _single(op.RUN, body[0][1], least, most)
        count, last_start, size = self.register(), self.register(), len(body)
        return _joined(
            _single(op.SET, count, 0),
            _single(op.SET, last_start, -1),
            _single(op.IF_BELOW, 5, count, least),
            _single(op.IF_DONE, size + 6, count, most),
            _single(op.SPLIT, size + 5 if is_greedy else 2),
            _single(op.JUMP, 1 if is_greedy else size + 4),
            _single(op.SAVE, last_start),
            _single(op.COUNT, count),
            body,
            _single(op.JUMP, -size - 6),
        )


@cache
def compiled(text: str, flags: int) -> tuple[int, str, int, Any]:
    """Its flags, its groups' names, their number, and the program."""
    parser = _Parser(text, flags | _UNICODE)
    for letter, flag in (("i", _CASELESS), ("m", _BY_LINE), ("s", _DOT_ALL)):
        parser.flags |= flag * parser.take(f"(?{letter})")
    fragment = _joined(parser.options(), _single(op.ACCEPT))
    if parser.rest or flags & ~_KNOWN_FLAGS:
        parser.give_up()
    words, sets = [parser.registers], 1 + op.WIDTH * len(fragment)
    for code, x, y, z in fragment:
        if code in (op.SPLIT, op.JUMP, op.IF_BELOW, op.IF_DONE):
            x = len(words) + x * op.WIDTH
        words.extend([code, x + sets if code in (op.RUN, op.AT_BOUNDARY) else x, y, z])
    program = np.array(words + parser.sets, np.int32)
    return parser.flags, ",".join(parser.names), len(parser.names) - 1, program
