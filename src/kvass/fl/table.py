"""The table of instructions, from which come signatures, checks, help and the reference page."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from typing import Any, NamedTuple

from kvass.errors import Error
from kvass.fl.language import syntax

_NUMBERS = (Decimal, syntax.Variable, syntax.Length, syntax.Element, syntax.NumberParameter)
_ROUTINES = (syntax.Function, syntax.ScriptDefinition)
_PICTURES = (syntax.TextureDefinition, *_ROUTINES)
_COLOURS = (syntax.Colour, syntax.ColourParameter)

ANY_NUMBER_OF = 1 << 30


class Kind(Enum):
    """What an argument may be: its letter in a signature, its description, and its operands."""

    NUMBER = "V", "a number", _NUMBERS
    VARIABLE = "D", "the name of a variable", (syntax.Variable,)
    PICTURE = "E", "a texture, a function or a script", _PICTURES
    TARGET = "X", "a function or a script", _ROUTINES
    BUFFER = "B", "a texture or an array", (syntax.TextureDefinition, syntax.ArrayDefinition)
    ARRAY = "C", "an array", (syntax.ArrayDefinition,)
    LEVEL = (
        "L",
        "a number, a colour, a texture, a function or a script",
        (*_NUMBERS, *_COLOURS, *_PICTURES),
    )
    DISTANCE = "P", "a number of pixels, or a percentage of the width", (*_NUMBERS, syntax.Percent)
    WORD = "W", "a word", (object,)
    ANYTHING = "A", "anything", (object,)

    def __init__(self, letter: str, description: str, operands: tuple[type, ...]) -> None:
        self.letter, self.description, self.operands = letter, description, operands


class Parameter(NamedTuple):
    name: str
    kind: Kind
    least: int = 1
    most: int = 1
    convert: Callable[[Decimal], Any] | None = None
    """Makes what the instruction takes from a number, or raises a Mistake."""
    undefined: Decimal | None = None
    """The value of a variable that has none."""
    truncates_variables: bool = False
    is_written: bool = False
    words: tuple[str, ...] = ()
    """The choices for a word. If there are none, it is a name."""
    default: float | None = None
    """Only for the help."""

    def __str__(self) -> str:
        name = f"{self.name}..." if self.most > 1 else self.name
        name += "" if self.default is None else f"={self.default:g}"
        return name if self.least else f"[{name}]"


@dataclass(frozen=True, eq=False)
class Instruction:
    name: str
    parameters: tuple[Parameter, ...]
    run: Callable[..., Any]
    """`run(machine, *arguments)`. It returns the function or script to jump to, if any."""
    help: str
    group: str
    trap: str = ""
    """How it differs from what its name suggests."""
    instead: str = ""
    """What to use, to avoid the trap."""
    is_original: bool = True
    """The original FL has it. Otherwise a user's instruction or kernel may have its name."""
    check: Callable[[syntax.Statement], None] | None = None
    """Raises a Mistake for what the signature cannot say."""
    paints: bool = True
    """All that it does is change the active channels of the active texture."""
    is_opaque: bool = False
    """It needs real pixels on the host, and may change the textures and arrays that it is given."""

    @property
    def usage(self) -> str:
        return " ".join([self.name, *map(str, self.parameters)])

    @property
    def warning(self) -> str:
        advice = self.instead and f"; use {self.instead} instead"
        return self.trap and f"{self.name} {self.trap}{advice}"

    @property
    def signature(self) -> str:
        return " ".join(
            str(each._replace(name=each.kind.letter, default=None)) for each in self.parameters
        )


INSTRUCTIONS: dict[str, Instruction] = {}
CHECKS: dict[str, Callable[[syntax.Statement], str | None]] = {}
"""Users' checks, by name. Each returns what is wrong with a statement, if anything is."""

USERS = "Registered by users"


def register(instructions: Iterable[Instruction]) -> None:
    """A user's instruction replaces an earlier one, as when a notebook's cell runs again."""
    named = {each.name: each for each in instructions}
    for name in named:
        if not re.fullmatch(r"[^\s:#~-][^\s:#]*", name):
            raise Error(f"a script could not use {name!r} as the name of an instruction")
        if (
            name in INSTRUCTIONS
            and INSTRUCTIONS[name].is_original
            and INSTRUCTIONS[name].group != USERS
        ):
            raise Error(f"FL already has an instruction {name}; choose another name")
    INSTRUCTIONS.update(named)
