"""LLVM's spelling of types, constants and instructions."""

import struct
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from kvass.ir import Type


class Operand(NamedTuple):
    type: str
    name: str

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


@cache
def spell(type: Type) -> str:
    scalar = {32: "float", 64: "double"}[type.bits] if type.kind == "float" else f"i{type.bits}"
    return vector_of(scalar, type.lanes)


def vector_of(scalar: str, lanes: int) -> str:
    return scalar if lanes == 1 else f"<{lanes} x {scalar}>"


def suffix(type: Type) -> str:
    """How the name of an overloaded intrinsic mentions a type."""
    scalar = f"{'f' if type.kind == 'float' else 'i'}{type.bits}"
    return scalar if type.lanes == 1 else f"v{type.lanes}{scalar}"


def literal(type: Type, value: float) -> Operand:
    if type.kind == "float":
        text = "0x" + struct.pack(">d", value).hex()
    else:
        text = str(int(value))
    return Operand(spell(type), text if type.lanes == 1 else f"splat ({spell(type.scalar)} {text})")


class Assembler:
    """The text of one function's body."""

    def __init__(self, declarations: dict[str, str]) -> None:
        self.declarations = declarations
        self.lines: list[str] = []
        self._names = 0

    def fresh(self, prefix: str = "%v") -> str:
        self._names += 1
        return f"{prefix}{self._names}"

    def value(self, type: str, instruction: str) -> Operand:
        name = self.fresh()
        self.lines.append(f"  {name} = {instruction}")
        return Operand(type, name)

    def do(self, instruction: str) -> None:
        self.lines.append(f"  {instruction}")

    def binary(self, instruction: str, x: Operand, y: Operand) -> Operand:
        return self.value(x.type, f"{instruction} {x}, {y.name}")

    def cast(self, instruction: str, x: Operand, type: str) -> Operand:
        return x if x.type == type else self.value(type, f"{instruction} {x} to {type}")

    def call(self, symbol: str, result: str, args: Sequence[Operand], traits: str = "") -> Operand:
        """Call an intrinsic or a C function, declaring it on first use."""
        params = ", ".join(arg.type.partition(" align")[0] for arg in args)
        self.declarations[symbol] = f"declare {result} @{symbol}({params}) {traits}"
        call = f"call {result} @{symbol}({', '.join(map(str, args))})"
        if result != "void":
            return self.value(result, call)
        self.do(call)
        return Operand("void", "")

    def lane(self, vector: Operand, index: int, scalar: str) -> Operand:
        return self.value(scalar, f"extractelement {vector}, i32 {index}")

    def from_lanes(self, scalars: Sequence[Operand]) -> Operand:
        vector = Operand(f"<{len(scalars)} x {scalars[0].type}>", "poison")
        for index, scalar in enumerate(scalars):
            vector = self.value(vector.type, f"insertelement {vector}, {scalar}, i32 {index}")
        return vector

    def shuffle(self, x: Operand, y: Operand, indexes: Sequence[int]) -> Operand:
        order = ", ".join(f"i32 {index}" for index in indexes)
        lanes, scalar = len(indexes), x.type.strip("<>").split()[-1]
        return self.value(
            f"<{lanes} x {scalar}>", f"shufflevector {x}, {y}, <{lanes} x i32> <{order}>"
        )

    def splat(self, scalar: Operand, lanes: int) -> Operand:
        single = self.from_lanes([scalar])
        return self.shuffle(single, single, [0] * lanes)
