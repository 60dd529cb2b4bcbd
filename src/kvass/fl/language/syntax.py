"""A parsed script, with every name resolved."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kvass.fl.errors import Place

if TYPE_CHECKING:
    from kvass.fl.table import Instruction, Parameter


class Noise(NamedTuple):
    """The contents that `rnd` and `urnd` give."""

    is_grey: bool


class Tiling(NamedTuple):
    """The contents that `wfc` and `wfcf` give: a picture for each seed."""

    solve: Callable[[int], np.ndarray]


@dataclass(eq=False)
class Definition:
    name: str
    place: Place
    modifiers: frozenset[str] = frozenset()
    """The implied ones too."""
    image: Path | None = None
    """The picture file that its contents come from."""


@dataclass(eq=False)
class TextureDefinition(Definition):
    contents: np.ndarray | Noise | Tiling | None = None


@dataclass(eq=False)
class ArrayDefinition(Definition):
    length: int = 1
    contents: bytes | Noise | None = None


@dataclass(eq=False)
class Function(Definition):
    body: list[Statement] = field(default_factory=list)


@dataclass(eq=False)
class ScriptDefinition(Definition):
    script: Script | None = None
    """None only after an error."""


class Variable(NamedTuple):
    name: str


class Length(NamedTuple):
    array: ArrayDefinition


class Element(NamedTuple):
    array: ArrayDefinition
    position: Decimal | Variable | Element


Operand = Decimal | Variable | Length | Element | Definition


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
    }
    return nouns.get(type(operand), "a number")
