"""Filters that read the pixels around each one, within the active texture."""

import math
from collections.abc import Sequence
from functools import partial, reduce
from typing import Literal

import numpy as np

from kvass.fl import limits
from kvass.fl.errors import Mistake
from kvass.fl.fusion.graph import Graph
from kvass.fl.fusion.nodes import Fold, Node, Taps
from kvass.fl.instructions.blurs import window_mean
from kvass.fl.instructions.forms import canvas_of, paint
from kvass.fl.instructions.levelled import Distance, Float, Real, compute, instruction, shade
from kvass.fl.language.syntax import Colour, Statement
from kvass.fl.machine import Machine
from kvass.fl.primitives import in_float
from kvass.fl.primitives import machine as operation
from kvass.fl.vocabulary import Byte, nearest_byte

GROUP = "Filters"


def _radius(pixels: float) -> int:
    if not 0 <= pixels <= limits.LARGEST_RADIUS:
        raise Mistake(f"a filter reaches 0 to {limits.LARGEST_RADIUS:,} pixels, not {pixels:g}")
    return int(pixels + 0.5)


def _centred(weights: Sequence[float]) -> Taps:
    return Taps(-(len(weights) // 2), tuple(weights))


def _filtered(machine: Machine, across: Taps, down: Taps, fold: Fold) -> list[Node]:
    graph, edges = canvas_of(machine).graph, machine.instance.edges
    return [graph.filtered(each, across, down, fold, edges) for each in machine.active.channels]


def _times(a: Float, b: Float) -> Float:
    return a * b


def _plus(a: Float, b: Float) -> Float:
    return a + b


def _shade_filtered(machine: Machine, filtered: list[Node], sign: int = 1) -> None:
    shade(machine, _times, filtered, sign / (1 if canvas_of(machine).graph.is_float else 255))


def _box_mean(total: np.int32, count: Float) -> Float | Byte:
    mean = Float(total) / count
    return mean if in_float() else nearest_byte(mean * (1 / 255))


@instruction(GROUP)
def box_blur(
    machine: Machine, radius: Distance, down: Distance | None = None, deep: Distance = 0
) -> None:
    """The mean of all within the radius along each axis. `down` is the radius along y if that
    differs, and `deep` the one along z. Its cost hardly depends on them.
    """
    x, y, z = map(_radius, (radius, radius if down is None else down, deep))
    spans = (x, x + 1), (y, y + 1), (z, z + 1) if z else None
    count = float((2 * x + 1) * (2 * y + 1) * (2 * z + 1))

    def blurred(graph: Graph, old: Node, channel: int) -> Node:
        return window_mean(graph, old, spans, machine.instance.edges, count, _box_mean)

    paint(machine, blurred)


def _gaussian(deviation: float, *, is_float: bool) -> Taps:
    """What lies beyond three deviations is less than half a byte's step."""
    radius = _radius((4 if is_float else 3) * deviation)
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / (deviation if radius else 1)) ** 2)
    return _centred((weights / weights.sum()).tolist())


@instruction(GROUP)
def gaussian_blur(machine: Machine, deviation: Distance, down: Distance | None = None) -> None:
    """A Gaussian blur. `down` is the standard deviation along y, if that differs. Its cost grows
    with the deviation, so for a very wide blur use `box_blur` three times.
    """
    gaussian = partial(_gaussian, is_float=canvas_of(machine).graph.is_float)
    taps = gaussian(deviation), gaussian(deviation if down is None else down)
    _shade_filtered(machine, _filtered(machine, *taps, "sum"))


def _check_square(statement: Statement) -> None:
    count, most = len(statement.arguments), limits.LARGEST_KERNEL_SIDE
    if count not in (side * side for side in range(1, most + 1, 2)):
        raise Mistake(f"a kernel has 9, 25, 49... up to {most * most} weights, not {count}")


@instruction(GROUP, _check_square)
def convolve(machine: Machine, *weights: Real) -> None:
    """The weighted sum of a square of pixels with an odd side. The weights are written row by row,
    as they lie on the picture, and are neither mirrored nor normalised.
    """
    side = math.isqrt(len(weights))
    rows = []
    for row in range(side):
        across = _centred(weights[row * side : (row + 1) * side])
        rows.append(_filtered(machine, across, Taps(row - side // 2, (1.0,)), "sum"))
    add = partial(compute, machine, _plus)
    _shade_filtered(machine, [reduce(add, parts) for parts in zip(*rows, strict=True)])


def _extreme(machine: Machine, radius: float, down: float | None, sign: int) -> None:
    """A minimum is minus the maximum of the negated pixels."""
    x, y = (2 * _radius(each) + 1 for each in (radius, radius if down is None else down))
    taps = _centred([1.0] * x), _centred([float(sign)] * y)
    _shade_filtered(machine, _filtered(machine, *taps, "max"), sign)


@instruction(GROUP)
def dilate(machine: Machine, radius: Distance, down: Distance | None = None) -> None:
    """The brightest of all within the radius along each axis, so bright areas grow."""
    _extreme(machine, radius, down, 1)


@instruction(GROUP)
def erode(machine: Machine, radius: Distance, down: Distance | None = None) -> None:
    """The darkest of all within the radius along each axis, so bright areas shrink."""
    _extreme(machine, radius, down, -1)


def _normal_scale(dx: Float, dy: Float, height: Float) -> Float:
    return 0.5 / operation("sqrt", (dx * dx + dy * dy) * (height * height) + 1)


def _normal(dx: Float, dy: Float, scale: Float, x: Float, y: Float, z: Float, rest: Float) -> Float:
    return (dx * x + dy * y + z) * scale + rest


@instruction(GROUP)
def normal_map(
    machine: Machine, convention: Literal["opengl", "directx"], height: Distance
) -> None:
    """Takes brightness as a relief in which white is that high, and gives its normals, by Sobel's
    operator, with full alpha. Green points up for `opengl`, and down for `directx`.
    """
    canvas, edges = canvas_of(machine), machine.instance.edges
    relief = canvas.grey(machine.active)
    rise, mean = _centred([-0.5, 0.0, 0.5]), _centred([0.25, 0.5, 0.25])
    dx = canvas.graph.filtered(relief, rise, mean, "sum", edges)
    dy = canvas.graph.filtered(relief, mean, rise, "sum", edges)
    green = height if convention == "opengl" else -height
    axes = Colour(0, 0, -height, 0), Colour(0, green, 0, 0), Colour(1, 0, 0, 0)
    scale = compute(machine, _normal_scale, dx, dy, height)
    shade(machine, _normal, dx, dy, scale, *axes, Colour(0.5, 0.5, 0.5, 1))
