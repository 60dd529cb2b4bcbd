"""Anti-aliased shapes, fills and gradients. A shape is a signed distance, in pixels."""

import math
from collections.abc import Callable

from kvass.fl.errors import Mistake
from kvass.fl.instructions.forms import canvas_of
from kvass.fl.instructions.levelled import (
    Count,
    Float,
    Level,
    Old,
    Paint,
    Real,
    centre,
    compute,
    instruction,
    pointwise,
    position,
    shade,
    wraps,
)
from kvass.fl.machine import Machine
from kvass.fl.primitives import machine as operation
from kvass.fl.vocabulary import Position, clamp, greatest, least, mix

GROUP = "Drawing"


@pointwise(GROUP)
def fill(u: Old, ink: Level) -> Float:
    """The number, the colour or the texture."""
    return ink


def _offset(at: Position, x: Float, y: Float, wraps: Float) -> tuple[Float, Float]:
    """In pixels from a point that is given in fractions, or from its nearest copy."""
    (across, down), width, height = centre(at), Float(at.width), Float(at.height)
    dx, dy = across - x * width, down - y * height
    turns_x, turns_y = operation("rint", dx * (1 / width)), operation("rint", dy * (1 / height))
    return dx - turns_x * (wraps * width), dy - turns_y * (wraps * height)


def _length(x: Float, y: Float) -> Float:
    return operation("sqrt", x * x + y * y)


def _box_distance(
    at: Position,
    x: Float,
    y: Float,
    wraps: Float,
    cos: Float,
    sin: Float,
    half_width: Float,
    half_height: Float,
    radius: Float,
) -> Float:
    """From a turned box that has grown by `radius`. With no sides, that is a disc or a line."""
    dx, dy = _offset(at, x, y, wraps)
    along, across = abs(dx * cos + dy * sin) - half_width, abs(dy * cos - dx * sin) - half_height
    outside = _length(greatest(along, Float(0)), greatest(across, Float(0)))
    return outside + least(greatest(along, across), Float(0)) - radius


def _polygon_distance(
    at: Position, x: Float, y: Float, wraps: Float, sector: Float, apothem: Float
) -> Float:
    dx, dy = _offset(at, x, y, wraps)
    angle = operation("atan2", dx, dy)
    nearest_side = operation("rint", angle / sector) * sector
    return _length(dx, dy) * operation("cos", angle - nearest_side) - apothem


def _covered(old: Float, ink: Float, distance: Float, sharpness: Float) -> Float:
    return mix(old, ink, clamp(0.5 - distance * sharpness))


def _draw(
    machine: Machine,
    ink: Paint,
    softness: float,
    shape: Callable[..., Float],
    x: float,
    y: float,
    *more: float,
) -> None:
    distance = compute(machine, shape, position(machine), x, y, wraps(machine), *more)
    sharpness = 1 / max(1, softness * canvas_of(machine).size.width)
    shade(machine, _covered, machine.active, ink, distance, sharpness)


@instruction(GROUP)
def disc(
    machine: Machine, x: Real, y: Real, radius: Real, ink: Paint = 1, softness: Real = 0
) -> None:
    """Draws a disc. It is round in a picture of any proportions."""
    pixels = radius * canvas_of(machine).size.width
    _draw(machine, ink, softness, _box_distance, x, y, 1, 0, 0, 0, pixels)


@instruction(GROUP)
def rectangle(
    machine: Machine,
    x: Real,
    y: Real,
    w: Real,
    h: Real,
    ink: Paint = 1,
    softness: Real = 0,
    rounding: Real = 0,
) -> None:
    """Draws a rectangle from its top left corner. `rounding` is the radius of its corners."""
    width, height, _ = canvas_of(machine).size
    halves = abs(w) * width / 2, abs(h) * height / 2
    radius = max(0, min(rounding * width, *halves))
    box = 1, 0, halves[0] - radius, halves[1] - radius, radius
    _draw(machine, ink, softness, _box_distance, x + w / 2, y + h / 2, *box)


@instruction(GROUP)
def line(
    machine: Machine,
    x0: Real,
    y0: Real,
    x1: Real,
    y1: Real,
    thickness: Real,
    ink: Paint = 1,
    softness: Real = 0,
) -> None:
    """Draws a line with round ends."""
    width, height, _ = canvas_of(machine).size
    dx, dy = (x1 - x0) * width, (y1 - y0) * height
    angle = math.atan2(dy, dx)
    box = math.cos(angle), math.sin(angle), math.hypot(dx, dy) / 2, 0, thickness * width / 2
    _draw(machine, ink, softness, _box_distance, (x0 + x1) / 2, (y0 + y1) / 2, *box)


@instruction(GROUP)
def polygon(
    machine: Machine,
    x: Real,
    y: Real,
    radius: Real,
    sides: Count,
    ink: Paint = 1,
    softness: Real = 0,
) -> None:
    """Draws a regular polygon that stands on one of its sides. The radius reaches its corners."""
    if sides < 3:
        raise Mistake("a polygon has at least 3 sides")
    apothem = radius * canvas_of(machine).size.width * math.cos(math.pi / sides)
    _draw(machine, ink, softness, _polygon_distance, x, y, math.tau / sides, apothem)


def _along(at: Position, x: Float, y: Float, step_x: Float, step_y: Float) -> Float:
    return clamp((Float(at.x) - x) * step_x + (Float(at.y) - y) * step_y)


@instruction(GROUP)
def gradient(
    machine: Machine, x0: Real, y0: Real, x1: Real, y1: Real, start: Paint = 0, end: Paint = 1
) -> None:
    """From `start` at the first point to `end` at the second. Here 0 and 1 are the first and the
    last pixel, so both ends are reached.
    """
    right, bottom = (side - 1 for side in canvas_of(machine).size[:2])
    dx, dy = (x1 - x0) * right, (y1 - y0) * bottom
    squared = dx * dx + dy * dy or 1
    numbers = x0 * right, y0 * bottom, dx / squared, dy / squared
    shade(machine, mix, start, end, compute(machine, _along, position(machine), *numbers))
