import itertools
import random
import struct
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import pytest
from depth import skip_unless_scalar_or_thorough
from oracle import FLOATS, HUGE_INTS, check, check_each

import kvass

pytestmark = pytest.mark.usefixtures("everywhere")

WORDS = [
    "",
    " ",
    "Hello, World",
    "  a\tb  c ",
    "ΟΔΟΣ ΣΑΣ.",
    "straße ǆ İ",
    "x=1\r\ny=2\n",
    "٣4²",
    'it\'s "😀"\x00',
]


def random_doubles(count):
    rng = random.Random(0)
    return [struct.unpack("d", rng.randbytes(8))[0] for _ in range(count)]


def test_case_and_classes():
    def study(s):
        cases = s.lower(), s.upper(), s.title(), s.capitalize(), s.swapcase(), s.casefold()
        return (
            cases,
            s.isalpha(),
            s.isalnum(),
            s.isdigit(),
            s.isspace(),
            s.isupper(),
            s.islower(),
            repr(s),
        )

    check(study, [*WORDS, "ABC1", "abc"])


def test_splitting_and_searching():
    def cut(s, part):
        splits = s.split(), s.split(None, 1), s.rsplit(part, 1), s.splitlines(), s.partition(part)
        finds = (
            s.find(part, 2),
            s.rfind(part),
            s.count(part),
            s.endswith(part, 0, -1),
            s.startswith(part, 99),
        )
        return (
            splits,
            finds,
            s.strip(),
            s.rstrip(part),
            s.replace(part, "<>"),
            s.replace("", "-", 3),
        )

    check_each(cut, itertools.product(WORDS, ["", " ", "l", "=1"]))
    check(
        lambda s: (s.center(15, "*"), s.zfill(4), s.ljust(3), sorted(s.split(), key=str.upper)),
        [*WORDS, "-5"],
    )


def test_floats_print_and_read_as_cpython_does():
    values = [
        *FLOATS,
        *random_doubles(300),
        0.1,
        1e16,
        1e15,
        1e-4,
        1e-5,
        5e-324,
        2.0**-44,
        1e23,
        123456.789,
    ]
    check(lambda x: (repr(x), float(str(x))), values)


def test_format_specifications(everywhere):
    skip_unless_scalar_or_thorough(everywhere)
    specs = ["", "f", ".0f", "08.2f", "+.3e", "g", "#.3g", ".3", ">12,.1f", "^9.1%", "010,.0f", "E"]
    check_each(
        format, itertools.product([*FLOATS, 2.5, 0.125, 999.9999, -1234567.891, 0.00001234], specs)
    )
    specs = ["", "5d", "+05", "x", "#010_b", "#X", ",", "*<7", "08,", ".2f"]
    check_each(format, itertools.product(HUGE_INTS, specs))


def test_reading_numbers():
    texts = [
        "12",
        " -7 ",
        "+0",
        "1_000",
        "1__0",
        "0x1f",
        "",
        "٣",
        "1.5",
        "1e3",
        ".5e-1",
        "5.",
        "-inf",
        "NaN",
        "e1",
    ]
    check_each(int, zip(texts))
    check_each(int, itertools.product(texts, [0, 16, 1]))
    hard = [
        "2.2250738585072011e-308",
        "9007199254740993",
        "1e400",
        "1e-400",
        "0.30000000000000004441",
    ]
    check_each(float, zip([*texts, *hard]))


class Suit(Enum):
    HEARTS = 1


class Pair(NamedTuple):
    a: int
    b: str


@dataclass
class Card:
    suit: Suit
    rank: float


class Loud:
    def __str__(self):
        return "LOUD"


def test_print_gives_its_lines_in_item_order(capsys):
    def chat(n):
        for i in range(n % 3):
            print("item", n, i / 2, sep=": ")
        print(end="." * (n == 7))

    list(map(chat, range(40)))
    expected = capsys.readouterr().out
    kvass.map(chat, range(40))
    assert capsys.readouterr().out == expected


def test_interpolation(everywhere):
    skip_unless_scalar_or_thorough(everywhere)

    def show(n):
        values = [n, None, True, (n,), {"k": [1.5]}, Pair(n, "x"), Card(Suit.HEARTS, n / 2), 1j * n]
        by_percent = "%3d|%-5s|%+.2f|%x|%r%%" % (n / 2, n, n, n, "s")  # noqa: UP031
        by_method = "{1} {0!r} {name:>4}".format("a", n, name="b")
        return f"{values} {n:{n}d} {Loud()} {Suit.HEARTS} {n=}", by_percent, by_method, bin(-n)

    check(show, range(4))
