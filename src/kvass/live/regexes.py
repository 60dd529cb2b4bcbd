"""Turns a regular expression into a program for the library's backtracking matcher.

CPython parses the pattern, and CPython's own engine says which characters each class has.

A program is its number of registers, then instructions of WIDTH words, then sets of characters.
A set is a bitmap for ASCII, a count, and that many codes at which membership changes.
"""

import re
import sys
from functools import cache, lru_cache
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

import numpy as np

from kvass.errors import CompileError

WIDTH = 4
BITMAP_WORDS, WORD_BITS = 8, 16

RUN = 0
"""(set, least, most): takes all that it can, and gives them back one at a time."""
SPLIT, JUMP, FAIL, ACCEPT = range(1, 5)
"""SPLIT goes on, and comes back to its target if that fails."""
SET, SAVE, SAVE_HEIGHT, COUNT = range(5, 9)
"""These assign a register, in a way that backtracking undoes."""
CUT, RESTORE, BACK = range(9, 12)
"""CUT drops the choices above a saved height of the stack."""
IF_BELOW, IF_DONE, IF_UNSET = range(12, 15)
"""(target, register, limit). A loop is done at its limit, or after a round that took nothing."""
AT_START, AT_END, AT_BOUNDARY, AGAIN = range(15, 19)

IN_TEXT, IN_LINE, BEFORE_LAST_NEWLINE = range(3)
LAST_GROUP, SCRATCH, FIRST_MARK = range(3)
"""Registers. Each group has two marks, and those of loops follow."""

UNLIMITED = 2**31 - 1
_ONE_CHARACTER = ("LITERAL", "NOT_LITERAL", "ANY", "IN")
_WORD = _parser.IN, [(_parser.CATEGORY, _parser.CATEGORY_WORD)]


@lru_cache(maxsize=256)
def parts(pattern: re.Pattern[Any]) -> tuple[str, int, tuple[None, ...], str, np.ndarray]:
    """Its text and flags, a None for each group, the groups' names, and the program."""
    if not isinstance(pattern.pattern, str):
        raise CompileError("a pattern of bytes")
    tree = _parser.parse(pattern.pattern, pattern.flags)
    assembler = _Assembler(pattern.groups)
    assembler.sequence(tree, tree.state.flags)
    names = {number: name for name, number in pattern.groupindex.items()}
    listed = ",".join(names.get(number, "") for number in range(pattern.groups + 1))
    return pattern.pattern, pattern.flags, (None,) * pattern.groups, listed, assembler.finish()


@cache
def every_character() -> str:
    return np.arange(sys.maxunicode + 1, dtype="<u4").tobytes().decode("utf-32le", "surrogatepass")


@lru_cache(maxsize=1024)
def _character_set(node: Any, flags: int) -> tuple[int, ...]:
    if node[0] is _parser.LITERAL and not flags & re.IGNORECASE:
        edges = [node[1], node[1] + 1]
    else:
        state = _parser.State()
        state.flags = flags
        repeat = _parser.MAX_REPEAT, (1, _parser.MAXREPEAT, _parser.SubPattern(state, [node]))
        runs = _compiler.compile(_parser.SubPattern(state, [repeat])).finditer(every_character())
        edges = [edge for run in runs for edge in run.span()]
    is_member = np.searchsorted(edges, range(BITMAP_WORDS * WORD_BITS), "right") & 1
    return *np.packbits(is_member, bitorder="little").view("<u2").tolist(), len(edges), *edges


class _Assembler:
    def __init__(self, groups: int) -> None:
        self.words = [FIRST_MARK + 2 * (groups + 1)]
        self.sets: dict[int, tuple[int, ...]] = {}
        """By the place of the word that refers to each."""

    def emit(self, *words: int) -> int:
        """Returns the place of its first operand."""
        self.words += [*words, *[0] * (WIDTH - len(words))]
        return len(self.words) - WIDTH + 1

    def land(self, *jumps: int) -> None:
        for jump in jumps:
            self.words[jump] = len(self.words)

    def register(self) -> int:
        self.words[0] += 1
        return self.words[0] - 1

    def with_set(self, code: int, node: Any, flags: int, *operands: int) -> None:
        kind, members = node
        frozen = kind, tuple(members) if kind is _parser.IN else members
        self.sets[self.emit(code, 0, *operands)] = _character_set(frozen, flags)

    def finish(self) -> np.ndarray:
        self.emit(ACCEPT)
        places: dict[tuple[int, ...], int] = {}
        for operand, members in self.sets.items():
            if members not in places:
                places[members] = len(self.words)
                self.words += members
            self.words[operand] = places[members]
        return np.array(self.words, np.int32)

    def sequence(self, nodes: Any, flags: int) -> None:
        for node in nodes:
            self.node(node, flags)

    def node(self, node: Any, flags: int) -> None:
        match node[0].name, node[1]:
            case kind, _ if kind in _ONE_CHARACTER:
                self.with_set(RUN, node, flags, 1, 1)
            case "SUBPATTERN", (group, added, removed, body):
                self.group(group, body, _compiler._combine_flags(flags, added, removed))
            case "BRANCH", (_, options):
                self.branch(options, flags)
            case "MAX_REPEAT", (least, most, body) if _is_one_character(body):
                self.with_set(RUN, body[0], flags, min(least, UNLIMITED), min(most, UNLIMITED))
            case "MAX_REPEAT" | "MIN_REPEAT" as kind, (least, most, body):
                self.loop(least, most, body, flags, is_greedy=kind == "MAX_REPEAT")
            case "POSSESSIVE_REPEAT", (_, _, body) if _is_one_character(body):
                self.atomic([(_parser.MAX_REPEAT, node[1])], flags)
            case "ATOMIC_GROUP", body:
                self.atomic(body, flags)
            case "ASSERT" | "ASSERT_NOT" as kind, (direction, body):
                self.look_around(body, direction < 0, flags, is_wanted=kind == "ASSERT")
            case "AT", place:
                self.anchor(place.name, flags)
            case "GROUPREF", group if not flags & re.IGNORECASE:
                self.emit(AGAIN, FIRST_MARK + 2 * group)
            case "GROUPREF_EXISTS", (group, present, absent):
                otherwise = self.emit(IF_UNSET, 0, FIRST_MARK + 2 * group + 1)
                self.sequence(present, flags)
                done = self.emit(JUMP)
                self.land(otherwise)
                self.sequence(absent or (), flags)
                self.land(done)
            case "FAILURE", _:
                self.emit(FAIL)
            case _:
                raise CompileError("a pattern with a possessive group or a caseless backreference")

    def group(self, number: int | None, body: Any, flags: int) -> None:
        if number:
            self.emit(SAVE, FIRST_MARK + 2 * number)
        self.sequence(body, flags)
        if number:
            self.emit(SAVE, FIRST_MARK + 2 * number + 1)
            self.emit(SET, LAST_GROUP, number)

    def branch(self, options: list[Any], flags: int) -> None:
        ends = []
        for option in options[:-1]:
            otherwise = self.emit(SPLIT)
            self.sequence(option, flags)
            ends.append(self.emit(JUMP))
            self.land(otherwise)
        self.sequence(options[-1], flags)
        self.land(*ends)

    def loop(self, least: int, most: int, body: Any, flags: int, *, is_greedy: bool) -> None:
        count, last_start = self.register(), self.register()
        self.emit(SET, count, 0)
        self.emit(SET, last_start, -1)
        head = len(self.words)
        required = self.emit(IF_BELOW, 0, count, min(least, UNLIMITED))
        exits = [self.emit(IF_DONE, 0, count, min(most, UNLIMITED)), self.emit(SPLIT)]
        if not is_greedy:
            again, exits[1] = exits[1], self.emit(JUMP)
            self.land(again)
        self.emit(SAVE, last_start)
        self.land(required)
        self.emit(COUNT, count)
        self.sequence(body, flags)
        self.emit(JUMP, head)
        self.land(*exits)

    def atomic(self, body: Any, flags: int) -> None:
        self.emit(SAVE_HEIGHT, height := self.register())
        self.sequence(body, flags)
        self.emit(CUT, height)

    def look_around(self, body: Any, is_behind: bool, flags: int, *, is_wanted: bool) -> None:
        self.emit(SAVE, start := self.register())
        self.emit(SAVE_HEIGHT, height := self.register())
        absent = [] if is_wanted else [self.emit(SPLIT)]
        self.emit(BACK, body.getwidth()[0] * is_behind)
        self.sequence(body, flags)
        self.emit(CUT, height)
        self.emit(RESTORE if is_wanted else FAIL, start)
        self.land(*absent)

    def anchor(self, name: str, flags: int) -> None:
        by_line = flags & re.MULTILINE and not name.endswith("STRING")
        if name.endswith("BOUNDARY"):
            is_wanted = name == "AT_BOUNDARY"
            in_empty_text = bool(re.match(r"\b" if is_wanted else r"\B", ""))
            self.with_set(AT_BOUNDARY, _WORD, flags & ~re.IGNORECASE, is_wanted, in_empty_text)
        elif name.startswith("AT_BEGINNING"):
            self.emit(AT_START, IN_LINE if by_line else IN_TEXT)
        else:
            otherwise = BEFORE_LAST_NEWLINE if name == "AT_END" else IN_TEXT
            self.emit(AT_END, IN_LINE if by_line else otherwise)


def _is_one_character(body: Any) -> bool:
    return len(body) == 1 and body[0][0].name in _ONE_CHARACTER
