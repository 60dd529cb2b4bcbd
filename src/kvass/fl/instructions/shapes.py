"""Shapes. Each is a mask from 0 to 1, and each way of drawing is a formula of that mask."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from kvass.fl.instructions.forms import from_formula, help_of, roles_of
from kvass.fl.primitives import machine
from kvass.fl.table import Instruction, Kind, Parameter, register
from kvass.fl.vocabulary import Byte, Number, Old, Position, Texel, sat, wrap

Float = np.float32
Formula = Callable[..., Any]

GROUP = "Shapes"


def _within(t: Float, start: Float, size: Float) -> np.bool_:
    return (start <= t) & (t <= start + size)


def _mask(is_inside: Any) -> Float:
    return Float(1) if is_inside else Float(0)


def _distance(at: Position, x: Float, y: Float) -> Float:
    across, down, _ = at.fractions()
    return machine("sqrt", (across - x) * (across - x) + (down - y) * (down - y))


def _distance_in_space(at: Position, x: Float, y: Float, z: Float) -> Float:
    across, down, deep = at.fractions()
    dx, dy, dz = across - x, down - y, deep - z
    return machine("sqrt", dx * dx + dy * dy + dz * dz)


def _falloff(distance: Float, r: Float) -> Float:
    fading = 1 - distance / r
    return fading if distance <= r else Float(0)


def rect(at: Position, x: Number, y: Number, w: Number, h: Number) -> Float:
    """a rectangle"""
    across, down, _ = at.fractions()
    return _mask(_within(across, x, w) & _within(down, y, h))


def box(at: Position, x: Number, y: Number, z: Number, w: Number, h: Number, d: Number) -> Float:
    """a box"""
    across, down, deep = at.fractions()
    return _mask(_within(across, x, w) & _within(down, y, h) & _within(deep, z, d))


def circle(at: Position, x: Number, y: Number, r: Number) -> Float:
    """a disc"""
    return _mask(_distance(at, x, y) <= r)


def sphere(at: Position, x: Number, y: Number, z: Number, r: Number) -> Float:
    """a ball"""
    return _mask(_distance_in_space(at, x, y, z) <= r)


def point2d(at: Position, x: Number, y: Number, r: Number) -> Float:
    """a disc that fades towards its rim"""
    return _falloff(_distance(at, x, y), r)


def point3d(at: Position, x: Number, y: Number, z: Number, r: Number) -> Float:
    """a ball that fades towards its surface"""
    return _falloff(_distance_in_space(at, x, y, z), r)


def _replace(p: Byte, m: Float, v: Float) -> Byte:
    return wrap(m * v * 255)


def _add(p: Byte, m: Float, v: Float) -> Byte:
    return p + wrap(m * v * 255)


def _add_twice(p: Byte, m: Float, v: Float) -> Byte:
    return p + sat(Float(p + sat(m * v * 255)))


_DRAWINGS: dict[Formula, tuple[str, str]] = {
    _replace: ("Draws {} and erases the rest.", "erases all outside it, unlike circle, which adds"),
    _add: ("Adds {}.", "adds to the old value and wraps around, unlike rect, which replaces it"),
    _add_twice: (
        "Adds {}, saturated, and then the old value again.",
        "adds the old value twice and wraps around, even outside the shape",
    ),
}
_COUNTERPARTS: dict[Formula, str] = {
    rect: "rectangle",
    circle: "disc",
    point2d: "disc with some softness",
}


def _drawings(shape: Formula, draw: Formula, infix: str) -> Iterator[Instruction]:
    def at_full_value(p: Byte, at: Position, *numbers: Float) -> Byte:
        return draw(p, shape(at, *numbers), Float(1))

    def at_value(p: Byte, at: Position, *numbers: Float) -> Byte:
        return draw(p, shape(at, *numbers[:-1]), numbers[-1])

    name, roles = shape.__name__, [("p", Old), *roles_of(shape)]
    template, trap = _DRAWINGS[draw]
    flaw = trap, _COUNTERPARTS.get(shape, f"blend with clip_{name} in its mask")
    help, value = template.format(help_of(shape)), [("v", Number)]
    if shape in (point2d, point3d):
        yield from_formula(name + infix, at_full_value, roles, help, GROUP, *flaw)
        return
    yield from_formula(name + infix, at_value, roles + value, help, GROUP, *flaw)
    full = from_formula(f"{name}1{infix}", at_full_value, roles, f"{help} v is 1.", GROUP, *flaw)
    yield _with_unused_argument(full) if shape is box else full


def _with_unused_argument(instruction: Instruction) -> Instruction:
    return replace(
        instruction,
        parameters=(*instruction.parameters, Parameter("unused", Kind.NUMBER)),
        run=lambda machine, *given: instruction.run(machine, *given[:-1]),
        trap=f"ignores its seventh argument, and {instruction.trap}",
    )


def _stencils(shape: Formula) -> Iterator[Instruction]:
    def clip(source: Byte, at: Position, *numbers: Float) -> Byte:
        return wrap(Float(source) * shape(at, *numbers))

    def cut(source: Byte, at: Position, *numbers: Float) -> Byte:
        return wrap(Float(source) * (1 - shape(at, *numbers)))

    roles = [("source", Texel), *roles_of(shape)]
    for formula, where in ((clip, "inside"), (cut, "outside")):
        help = f"The part of the source {where} {help_of(shape)}, and 0 elsewhere."
        yield from_formula(f"{formula.__name__}_{shape.__name__}", formula, roles, help, GROUP)


for _shape in (rect, box, circle, sphere, point2d, point3d):
    register(_drawings(_shape, _replace if _shape in (rect, box) else _add, ""))
    register(_drawings(_shape, _add_twice, "c"))
    register(_stencils(_shape))
