"""Runs the programs that `kvass.live.regexes` makes.

The stack has two kinds of entry. A choice is an instruction, and the highest and lowest positions
to try it from. An undo is a register, negated, and its old value.
"""

from typing import Any

from kvass.library.intrinsics import code_at, poll
from kvass.live.regexes import (
    ACCEPT,
    AGAIN,
    AT_BOUNDARY,
    AT_END,
    AT_START,
    BACK,
    BITMAP_WORDS,
    COUNT,
    CUT,
    FIRST_MARK,
    IF_BELOW,
    IF_DONE,
    IF_UNSET,
    IN_LINE,
    IN_TEXT,
    JUMP,
    RESTORE,
    RUN,
    SAVE,
    SCRATCH,
    SET,
    SPLIT,
    WIDTH,
    WORD_BITS,
)

ANYWHERE, AT_FIRST, WHOLE, ONWARDS = range(4)
"""ONWARDS is ANYWHERE, except for an empty match at the first position."""

_NEWLINE = ord("\n")
_FAILED = -1


def search(program: Any, text: str, first: int, mode: int) -> list[int] | None:
    """The registers of the first match."""
    registers = [-1] * int(program[0])
    stack: list[tuple[int, int, int]] = []
    start = at = first
    step = 1
    while True:
        if step == _FAILED:
            poll()
            step, at = _backtrack(registers, stack)
        if step == _FAILED:
            if start >= len(text) or mode == AT_FIRST or mode == WHOLE:
                return None
            start = at = start + 1
            step = 1
        if program[step] != ACCEPT:
            step, at = _execute(program, text, registers, stack, step, at)
        elif (mode == WHOLE and at < len(text)) or (mode == ONWARDS and at == first):
            step = _FAILED
        else:
            registers[FIRST_MARK], registers[FIRST_MARK + 1] = start, at
            return registers


def _backtrack(registers: list[int], stack: list[Any]) -> tuple[int, int]:
    while stack:
        step, at, lowest = stack.pop()
        if step < 0:
            registers[~step] = at
            continue
        if at > lowest:
            stack.append((step, at - 1, lowest))
        return step, at
    return _FAILED, 0


def _execute(
    program: Any, text: str, registers: list[int], stack: list[Any], step: int, at: int
) -> tuple[int, int]:
    """Gives the next instruction and position."""
    code, x = int(program[step]), int(program[step + 1])
    y, z, holds = int(program[step + 2]), int(program[step + 3]), True
    if code == RUN:
        lowest, stop = at + y, min(at + z, len(text))
        while at < stop and _has(program, x, code_at(text, at)):
            at += 1
        if at > lowest:
            stack.append((step + WIDTH, at - 1, lowest))
        holds = at >= lowest
    elif code == SPLIT:
        stack.append((x, at, at))
    elif SET <= code <= COUNT:
        stack.append((~x, registers[x], 0))
        value = y if code == SET else at if code == SAVE else len(stack)
        registers[x] = registers[x] + 1 if code == COUNT else value
    elif code == JUMP or IF_BELOW <= code <= IF_UNSET:
        return x if _jumps(code, registers, y, z, at) else step + WIDTH, at
    elif code == CUT:
        for height in range(registers[x], len(stack)):
            if stack[height][0] >= 0:
                stack[height] = ~SCRATCH, 0, 0
    elif code == RESTORE or code == BACK:
        at = registers[x] if code == RESTORE else at - x
        holds = at >= 0
    elif code == AT_START:
        holds = at == 0 or (x == IN_LINE and code_at(text, at - 1) == _NEWLINE)
    elif code == AT_END:
        may_be_newline = x != IN_TEXT and (x == IN_LINE or at + 1 == len(text))
        holds = at == len(text) or (may_be_newline and code_at(text, at) == _NEWLINE)
    elif code == AT_BOUNDARY:
        before = at > 0 and _has(program, x, code_at(text, at - 1))
        after = at < len(text) and _has(program, x, code_at(text, at))
        holds = (before != after) == y if len(text) else z != 0
    elif code == AGAIN:
        holds = 0 <= registers[x] <= registers[x + 1]
        for earlier in range(registers[x], registers[x + 1]):
            holds = holds and at < len(text) and code_at(text, at) == code_at(text, earlier)
            at += 1
    else:
        holds = False
    return step + WIDTH if holds else _FAILED, at


def _jumps(code: int, registers: list[int], register: int, limit: int, at: int) -> bool:
    if code == IF_DONE:
        return registers[register] >= limit or registers[register + 1] == at
    return code == JUMP or registers[register] < limit


def _has(program: Any, members: int, code: int) -> bool:
    if code < BITMAP_WORDS * WORD_BITS:
        return int(program[members + code // WORD_BITS]) >> code % WORD_BITS & 1 == 1
    edges = members + BITMAP_WORDS + 1
    low, high = 0, int(program[edges - 1])
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if int(program[edges + middle]) <= code else (low, middle)
    return low & 1 == 1
