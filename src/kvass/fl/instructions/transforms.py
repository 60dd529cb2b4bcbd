"""Instructions that move the pixels of the active texture, with bilinear sampling."""

import math
from typing import Literal

import numpy as np

from kvass.fl.errors import Mistake
from kvass.fl.fusion.nodes import Node
from kvass.fl.instructions.forms import canvas_of
from kvass.fl.instructions.levelled import (
    Distance,
    Float,
    Paint,
    Real,
    compute,
    grey,
    instruction,
    position,
    shade,
    wraps,
)
from kvass.fl.machine import Machine
from kvass.fl.primitives import machine as operation
from kvass.fl.primitives import truncate32
from kvass.fl.vocabulary import Position, Sampler, greatest, least

GROUP = "Transforms"


def _straddled(
    coordinate: Float, extent: np.int32, wraps: Float
) -> tuple[np.int32, np.int32, Float]:
    """The pixels on both sides of a coordinate, and the weight of the second."""
    side = Float(extent)
    inside = coordinate - operation("floor", coordinate * (1 / side)) * (side * wraps)
    inside = least(greatest(inside, Float(0)), side - 1 + wraps)
    before = least(truncate32(inside), extent - 1)
    after = np.int32(0) if before + 1 == extent else before + 1
    return before, after, inside - Float(before)


def _sampled(at: Position, source: Sampler, x: Float, y: Float, wraps: Float) -> Float:
    left, right, u = _straddled(x, at.width, wraps)
    top, bottom, v = _straddled(y, at.height, wraps)
    a, b = source.level(left, top, at.z), source.level(right, top, at.z)
    c, d = source.level(left, bottom, at.z), source.level(right, bottom, at.z)
    above, below = a + (b - a) * u, c + (d - c) * u
    return above + (below - above) * v


def _resample(machine: Machine, x: Node, y: Node) -> None:
    """Each pixel takes what lies at (x, y), where pixels are at whole numbers."""
    sources = list(map(canvas_of(machine).graph.sampler, machine.active.channels))
    shade(machine, _sampled, position(machine), sources, x, y, wraps(machine))


def _linear(at: Position, per_x: Float, per_y: Float, offset: Float) -> Float:
    return Float(at.x) * per_x + Float(at.y) * per_y + offset


def _about_centre(
    machine: Machine, matrix: tuple[float, ...], shift: tuple[float, float] = (0, 0)
) -> None:
    """The matrix leads from a pixel to its source."""
    x, y = ((side - 1) / 2 for side in canvas_of(machine).size[:2])
    (a, b, c, d), at = matrix, position(machine)
    _resample(
        machine,
        compute(machine, _linear, at, a, b, x - a * x - b * y - shift[0]),
        compute(machine, _linear, at, c, d, y - c * x - d * y - shift[1]),
    )


@instruction(GROUP)
def rotate(machine: Machine, degrees: Real) -> None:
    """Turns the picture anticlockwise about its centre."""
    angle = math.radians(degrees % 360)
    cos, sin = round(math.cos(angle), 15), round(math.sin(angle), 15)
    _about_centre(machine, (cos, -sin, sin, cos))


@instruction(GROUP)
def scale(machine: Machine, factor: Real, down: Real | None = None) -> None:
    """Enlarges the picture about its centre. `down` is the factor along y, if that differs. Blur
    it first if it shrinks by more than half.
    """
    down = factor if down is None else down
    if not (factor and down):
        raise Mistake("a picture cannot be scaled by 0")
    _about_centre(machine, (1 / factor, 0, 0, 1 / down))


@instruction(GROUP)
def move(machine: Machine, x: Real, y: Real) -> None:
    """Moves the picture right and down, by fractions of its sides."""
    width, height, _ = canvas_of(machine).size
    _about_centre(machine, (1, 0, 0, 1), (x * width, y * height))


@instruction(GROUP)
def mirror(machine: Machine, axis: Literal["x", "y"]) -> None:
    """`x` swaps left and right, and `y` top and bottom."""
    _about_centre(machine, (-1, 0, 0, 1) if axis == "x" else (1, 0, 0, -1))


def _displaced(coordinate: np.int32, level: Float, span: Float) -> Float:
    return Float(coordinate) + (level - 0.5) * span


@instruction(GROUP)
def warp(machine: Machine, across: Paint, down: Paint, distance: Distance) -> None:
    """Each pixel takes the value from a place that two textures choose by their brightness: 0.5 is
    its own, 1 is `distance` to the right or below, and 0 is as far the other way.
    """
    at = position(machine)
    x = compute(machine, _displaced, at.x, grey(machine, across), 2 * distance)
    _resample(machine, x, compute(machine, _displaced, at.y, grey(machine, down), 2 * distance))
