"""A parsed script, with every name resolved."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kvass.fl.errors import Place

if TYPE_CHECKING:
    from kvass.fl.table import Instruction, Parameter
    from kvass.fl.wfc.model import Settings


class Noise(NamedTuple):
    """The contents that `rnd` and `urnd` give."""

    is_grey: bool


class Tiling(NamedTuple):
    """The contents that `wfc` and `wfcf` give: a picture for each seed."""

    solve: Callable[[int], np.ndarray]
    sample: np.ndarray
    settings: Settings


@dataclass(eq=False)
class Definition:
    name: str
    place: Place
    modifiers: frozenset[str] = frozenset()
    """The implied ones too."""


@dataclass(eq=False)
class TextureDefinition(Definition):
    contents: np.ndarray | Noise | Tiling | None = None


@dataclass(eq=False)
class ArrayDefinition(Definition):
    length: int = 1
    contents: bytes | Noise | None = None
    picture: np.ndarray | None = None
    """That the bytes come from."""


@dataclass(eq=False)
class Function(Definition):
    body: list[Statement] = field(default_factory=list)


@dataclass(eq=False)
class ScriptDefinition(Definition):
    script: Script | None = None
    """None only after an error."""


class Colour(NamedTuple):
    """Fractions, in the order of the channels."""

    blue: float
    green: float
    red: float
    alpha: float


@dataclass(eq=False)
class NumberParameter(Definition):
    default: Decimal = Decimal(0)


@dataclass(eq=False)
class ColourParameter(Definition):
    default: Colour = Colour(0, 0, 0, 1)  # noqa: RUF009


ParameterDefinition = NumberParameter | ColourParameter


class Keyword(NamedTuple):
    """A word that stands for itself, such as a blend mode."""

    text: str


class Variable(NamedTuple):
    name: str


class Length(NamedTuple):
    array: ArrayDefinition


class Element(NamedTuple):
    array: ArrayDefinition
    position: Decimal | Variable | Element | NumberParameter


class Percent(NamedTuple):
    """Of the picture's width."""

    number: Operand


Operand = Decimal | Variable | Length | Element | Definition | Colour | Percent | Keyword


class Argument(NamedTuple):
    operand: Operand
    parameter: Parameter
    text: str
    place: Place


class Statement(NamedTuple):
    instruction: Instruction
    arguments: list[Argument]
    place: Place


@dataclass(eq=False)
class Script:
    input: TextureDefinition
    definitions: dict[str, Definition] = field(default_factory=dict)
    options: dict[str, tuple[str, Place]] = field(default_factory=dict)

    @property
    def main(self) -> Function | None:
        found = self.definitions.get("Main")
        return found if isinstance(found, Function) else None

    def option(self, name: str) -> str | None:
        return self.options[name][0].lower() if name in self.options else None

    def parameters(self) -> dict[str, ParameterDefinition]:
        return {
            n: each for n, each in self.definitions.items() if isinstance(each, ParameterDefinition)
        }

    def functions(self) -> Iterator[Function]:
        return (each for each in self.definitions.values() if isinstance(each, Function))

    def statements(self) -> Iterator[Statement]:
        return (statement for function in self.functions() for statement in function.body)


def describe(operand: Operand) -> str:
    nouns: dict[type, str] = {
        TextureDefinition: "a texture",
        ArrayDefinition: "an array",
        Function: "a function",
        ScriptDefinition: "a script",
        Variable: "a variable",
        NumberParameter: "a parameter that is a number",
        ColourParameter: "a parameter that is a colour",
        Colour: "a colour",
        Percent: "a percentage",
    }
    return nouns.get(type(operand), "a number")
