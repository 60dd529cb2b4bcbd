"""The conditions of `~if` and `~elseif`."""

import re
from collections.abc import Iterator, Set

from kvass.fl import limits
from kvass.fl.errors import Mistake

_TOKEN = re.compile(r"&&|\|\||[()!]|[^\s()!&|]+|\S")


def holds(condition: str, flags: Set[str]) -> bool:
    """`&&` and `||` fold from the left, and names with nothing between them are and-ed."""
    return _group(iter(_TOKEN.findall(condition)), flags, 0)


def mixes_operators(condition: str) -> bool:
    """Whether other languages would group it differently."""
    return bool(re.search(r"\|\|[^()]*&&", condition))


def _group(tokens: Iterator[str], flags: Set[str], depth: int) -> bool:
    if depth > limits.DEEPEST_NESTING:
        raise Mistake(f"a condition nests at most {limits.DEEPEST_NESTING} deep")
    truth = _operand(next(tokens, ""), tokens, flags, depth)
    for token in tokens:
        if token == ")" and depth:
            return truth
        first = next(tokens, "") if token in ("&&", "||") else token
        other = _operand(first, tokens, flags, depth)
        truth = (truth or other) if token == "||" else (truth and other)
    if depth:
        raise Mistake("this condition lacks a ')'")
    return truth


def _operand(token: str, tokens: Iterator[str], flags: Set[str], depth: int) -> bool:
    negated = False
    while token == "!":
        negated, token = not negated, next(tokens, "")
    if token == "(":
        return _group(tokens, flags, depth + 1) != negated
    if token in ("", ")", "&&", "||", "&", "|"):
        found = f"'{token}'" if token else "the end of the line"
        raise Mistake(f"this condition needs the name of a flag before {found}")
    return (token in flags) != negated
