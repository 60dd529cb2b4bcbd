import enum
import re

import pytest
from depth import thorough
from oracle import check, check_raises

import kvass

REQUEST = re.compile(r"(?P<verb>get|put) (?P<path>\S+)(?: (\d+))?", re.IGNORECASE)
LINES = ["GET /a/12 200", "put /é", "", "x get  y", "a1b22c333 Put /7", "٣ words, then\nmore"]


def test_searching_and_substituting(everywhere):
    def digest(line):
        found = REQUEST.search(line)
        route = found and (found["verb"], found.group(2, 3), found.span(), found.lastgroup)
        return route, re.findall(r"\d+", line), re.sub(r"\b\w", lambda m: m[0] * 2, line)

    check(digest, LINES)


TRICKY = r"""(a|ab)(c|bcd)(d*) (?:(a)|b)* (a*)*b (a*?)+?c ^(?=.*b)(\w+)\1$ (?<!a)b|(?<=b)c x*
(?>a+)b|a++c (a)?(?(1)b|c) (?i:É|k)\B (?m)^b|c$ (?s).{2,3}? (?:a{2}|b){1,2}(?!c) (?a)\W+\Z \b"""
TEXTS = ["", "abcd", "abab", "aac", "bc\nbc\n", "éKk\u212a", "xaabc"]


def test_patterns_are_data_and_match_as_cpython_does():
    def every_way(pattern, text):
        matches = [pattern.match(text), pattern.fullmatch(text), pattern.search(text, 1)]
        matches += pattern.finditer(text)
        found = [m and (m.span(), m.groups(), m.lastindex) for m in matches]
        return found, pattern.split(text), pattern.findall(text), pattern.subn(r"<\g<0>\n>", text)

    rows = [(re.compile(pattern), text) for pattern in TRICKY.split() for text in TEXTS]
    check(every_way, *map(list, zip(*rows, strict=True)))


@thorough
def test_templates_flags_and_patterns_that_helpers_are_given():
    def first(pattern, text):
        return re.search(pattern, text, re.I | re.M)

    def rewrite(line):
        found = first(r"^(?P<word>[a-z]+)(?P<digit>\d)?", line)
        swapped = re.sub(r"(?P<a>\w) (\w)", r"\2\\\g<a>", line, count=1)
        return found and found.groupdict("-"), swapped, re.escape(line), REQUEST

    check(rewrite, LINES)


@thorough
def test_patterns_that_are_made_at_run_time():
    def find(pattern, text):
        return [(m.span(), m.groups()) for m in re.finditer(pattern, text)]

    patterns = [each for each in TRICKY.split() if not re.search(r"\\1|\(\?[>(a]|i:", each)]
    patterns += [r"(?i)[^a-c\d]k+", r"(?P<x>[]a-]){,2}\Z", ""]
    rows = [(pattern, text) for pattern in patterns for text in TEXTS]
    check(find, *map(list, zip(*rows, strict=True)))
    with pytest.raises(kvass.Error, match="not plain"):
        kvass.map(find, [r"(a)\1"], ["aa"])


def test_errors():
    check_raises(lambda line: REQUEST.search(line).group("nothing"), LINES)
    with pytest.raises(re.error, match="unterminated"):
        kvass.map(lambda line: re.match("(", line), LINES)
    with pytest.raises(kvass.CompileError, match="a pattern of bytes"):
        kvass.map(lambda pattern: pattern.groups, [re.compile(b"a")])


class Access(enum.Flag):
    READ = 1
    WRITE = 2
    RUN = 4
    EDIT = READ | WRITE

    def is_safe(self):
        return not self & Access.RUN


class Mode(enum.IntFlag):
    A = 1
    B = 8


def test_flags():
    def describe(access, mode):
        more = access | Access.READ
        facts = Access.WRITE in access, more is Access.EDIT, access.is_safe(), len(more), more.name
        counts = {access: 1, Access(access.value ^ 1): 2}
        return facts, ~access, list(more), str(more), counts, mode | 8, mode + 1, mode == 1

    check(describe, list(map(Access, range(8))), [Mode.A, Mode.B, Mode(0), Mode(9)] * 2)
