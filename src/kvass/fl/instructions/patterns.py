"""Noise, cells and bricks. All of them tile, and look the same at every size."""

import random
from typing import Any, Literal

import numpy as np

from kvass.fl import limits
from kvass.fl.canvas import scrambled
from kvass.fl.errors import Mistake
from kvass.fl.instructions.forms import canvas_of
from kvass.fl.instructions.levelled import (
    Count,
    Float,
    Integer,
    Real,
    Seed,
    centre,
    compute,
    instruction,
    position,
    shade,
)
from kvass.fl.machine import Machine
from kvass.fl.primitives import truncate32
from kvass.fl.vocabulary import Position, clamp, least
from kvass.library.intrinsics import machine as operation

GROUP = "Patterns"

_FINEST_LATTICE = 1 << 22
"""Beyond this, a float32 cannot say where in its cell a pixel is."""
_NOISE_GAIN = 0.8
"""One octave then spans about 0 to 1."""


def _seed(machine: Machine, seed: int) -> Any:
    canvas = canvas_of(machine)
    key = random.Random(f"patterns {canvas.seed} {seed}").getrandbits(31)
    return Seed(*canvas.graph.numbers(machine.place, key))  # type: ignore[arg-type]


def _in_cells(at: Position, across: Float, down: Float) -> tuple[Float, Float]:
    x, y = centre(at)
    return x * (across / Float(at.width)), y * (down / Float(at.height))


def _around(cell: np.int32, count: np.int32) -> np.int32:
    """Modulo `count`, for a cell that is at most twice that outside."""
    cell = cell + count if cell < 0 else cell - count if cell >= count else cell
    return cell + count if cell < 0 else cell - count if cell >= count else cell


def _row_key(row: np.int32, key: np.int32) -> np.uint32:
    """A row is the same in all lanes, so this half of a cell's hash is nearly free."""
    return scrambled(np.uint32(row) * np.uint32(0x9E3779B1) + np.uint32(key))


def _hash(column: np.int32, row_key: np.uint32) -> np.uint32:
    bits = (np.uint32(column) + row_key) * np.uint32(0x85EBCA6B)
    bits = (bits ^ bits >> 15) * np.uint32(0xC2B2AE35)
    return bits ^ bits >> 16


def _halves(bits: np.uint32) -> tuple[Float, Float]:
    """Two numbers from -0.5 to 0.5."""
    signed = np.int32(bits)
    return Float(signed) * 2.0**-32, Float(signed << 16) * 2.0**-32


def _value(bits: np.uint32) -> Float:
    return Float(np.int32(scrambled(bits) >> 8)) * 2.0**-24


def _slope(bits: np.uint32, x: Float, y: Float) -> Float:
    across, down = _halves(bits)
    return across * x + down * y


def _fade(t: Float) -> Float:
    return t * t * t * (t * (t * 6 - 15) + 10)


def _cell_and_next(coordinate: Float, count: np.int32) -> tuple[np.int32, np.int32, Float]:
    """Also the place within the cell. The coordinate is from 0 up to `count` + 1."""
    whole = truncate32(coordinate)
    cell = whole - count if whole >= count else whole
    return cell, np.int32(0) if cell + 1 == count else cell + 1, coordinate - Float(whole)


def _octave(at: Position, across: Float, down: Float, key: np.int32) -> Float:
    """Gradient noise. It is 0 at every lattice point, so each octave has its lattice shifted."""
    x, y = _in_cells(at, across, down)
    shift_x, shift_y = _halves(scrambled(np.uint32(key)))
    left, right, u = _cell_and_next(x + (shift_x + 0.5), truncate32(across))
    top, bottom, v = _cell_and_next(y + (shift_y + 0.5), truncate32(down))
    upper, lower, t = _row_key(top, key), _row_key(bottom, key), _fade(u)
    a, b = _slope(_hash(left, upper), u, v), _slope(_hash(right, upper), u - 1, v)
    c, d = _slope(_hash(left, lower), u, v - 1), _slope(_hash(right, lower), u - 1, v - 1)
    above, below = a + (b - a) * t, c + (d - c) * t
    return above + (below - above) * _fade(v)


def _fractal(
    at: Position, across: Float, down: Float, octaves: Float, gain: Float, weight: Float, seed: Seed
) -> Float:
    total, key = Float(0.5), seed.key
    while octaves > 0:
        total += weight * _octave(at, across, down, key)
        across, down, weight = across * 2, down * 2, weight * gain
        octaves, key = octaves - 1, key + 0x632BE5AB
    return clamp(total)


@instruction(GROUP)
def noise(
    machine: Machine,
    across: Count,
    down: Count,
    octaves: Count = 1,
    roughness: Real = 0.5,
    seed: Integer = 0,
) -> None:
    """Gradient noise around 0.5, with that many cells across and down. Each further octave is
    twice as fine, and weaker by the factor `roughness`.
    """
    if octaves > limits.MOST_OCTAVES or not 0 <= roughness <= 4:
        raise Mistake(f"noise has up to {limits.MOST_OCTAVES} octaves, and a roughness from 0 to 4")
    octaves = min(octaves, int(_FINEST_LATTICE // max(across, down)).bit_length())
    # Octaves are independent, so this keeps the contrast whatever their number.
    weight = 2 * _NOISE_GAIN / sum(roughness ** (2 * n) for n in range(int(octaves))) ** 0.5
    numbers = across, down, octaves, roughness, weight
    shade(machine, _fractal, position(machine), *numbers, _seed(machine, seed))


def _site(
    at: Position, across: Float, down: Float, jitter: Float, seed: Seed, index: np.int32
) -> tuple[Float, Float, np.uint32]:
    """The way from the pixel to one of the 16 points around it, and that point's hash.

    The pixel's own cell has a point within 1.42 cells, and all but these 16 are 1.5 away or more.
    """
    x, y = _in_cells(at, across, down)
    column, row = truncate32(x + 0.5) + ((index & 3) - 2), truncate32(y + 0.5) + ((index >> 2) - 2)
    row_key = _row_key(_around(row, truncate32(down)), seed.key)
    bits = _hash(_around(column, truncate32(across)), row_key)
    right, below = _halves(bits)
    return Float(column) + (0.5 - x) + right * jitter, Float(row) + (0.5 - y) + below * jitter, bits


def _nearest(at: Position, across: Float, down: Float, jitter: Float, seed: Seed) -> Float:
    """Its index for `_site`."""
    best, shortest, index = Float(0), Float(np.inf), np.int32(0)
    while index < 16:
        x, y, _ = _site(at, across, down, jitter, seed, index)
        squared = x * x + y * y
        best = Float(index) if squared < shortest else best
        shortest, index = least(squared, shortest), index + 1
    return best


def _distance(nearest: Float, *cells: Any) -> Float:
    x, y, _ = _site(*cells, truncate32(nearest))  # type: ignore[call-arg]
    return clamp(operation("sqrt", x * x + y * y))


def _cell_value(nearest: Float, *cells: Any) -> Float:
    return _value(_site(*cells, truncate32(nearest))[2])  # type: ignore[call-arg]


def _border_distance(nearest: Float, *cells: Any) -> Float:
    """Twice the distance to the nearest bisector. Squares are compared, as fractions."""
    own_x, own_y, _ = _site(*cells, truncate32(nearest))  # type: ignore[call-arg]
    own, above, below, index = own_x * own_x + own_y * own_y, Float(1), Float(1), np.int32(0)
    while index < 16:
        x, y, _ = _site(*cells, index)  # type: ignore[call-arg]
        excess, apart = x * x + y * y - own, (x - own_x) * (x - own_x) + (y - own_y) * (y - own_y)
        is_nearer = excess * excess * below < above * apart  # never for its own point
        above, below = excess * excess if is_nearer else above, apart if is_nearer else below
        index += 1
    return operation("sqrt", above / below)


@instruction(GROUP)
def voronoi(
    machine: Machine,
    feature: Literal["distance", "edges", "value"],
    across: Count,
    down: Count,
    jitter: Real = 1,
    seed: Integer = 0,
) -> None:
    """Cells around scattered points. `distance` is that to the cell's point, in cells. `edges` is
    0 on its border, and 1 at half a cell from it. `value` is a random level for each cell. A jitter
    of 0 gives a grid, and 1 is the most.
    """
    if not 0 <= jitter <= 1:
        raise Mistake(f"the jitter is from 0 to 1, not {jitter:g}")
    # Lines that ask for different features of the same cells share the search.
    canvas = canvas_of(machine)
    *numbers, key = canvas.graph.numbers(
        voronoi, across, down, float(jitter), _seed(machine, seed).key.data
    )
    cells = position(machine), *numbers, Seed(key)  # type: ignore[arg-type]
    formula = {"distance": _distance, "edges": _border_distance, "value": _cell_value}[feature]
    shade(machine, formula, compute(machine, _nearest, *cells), *cells)


def _brick(
    at: Position, across: Float, down: Float, offset: Float
) -> tuple[np.int32, np.int32, Float, Float]:
    """The column and row of a pixel's brick, and its place in that from 0 to 1."""
    x, y = _in_cells(at, across, down)
    row, _, v = _cell_and_next(y, truncate32(down))
    shift = Float(row) * offset
    column, _, u = _cell_and_next(x + (shift - operation("floor", shift)), truncate32(across))
    return column, row, u, v


def _brick_edges(at: Position, across: Float, down: Float, offset: Float, seed: Seed) -> Float:
    _, _, u, v = _brick(at, across, down, offset)
    width, height = Float(at.width) / across, Float(at.height) / down
    gap = least(least(u, 1 - u) * width, least(v, 1 - v) * height)
    return gap * (2 / least(width, height))


def _brick_value(at: Position, across: Float, down: Float, offset: Float, seed: Seed) -> Float:
    column, row, _, _ = _brick(at, across, down, offset)
    return _value(_hash(column, _row_key(row, seed.key)))


def _brick_x(at: Position, across: Float, down: Float, offset: Float, seed: Seed) -> Float:
    return _brick(at, across, down, offset)[2]


def _brick_y(at: Position, across: Float, down: Float, offset: Float, seed: Seed) -> Float:
    return _brick(at, across, down, offset)[3]


_BrickFeature = Literal["edges", "value", "x", "y"]


@instruction(GROUP)
def bricks(
    machine: Machine,
    feature: _BrickFeature,
    across: Count,
    down: Count,
    offset: Real = 0.5,
    seed: Integer = 0,
) -> None:
    """Rows of bricks, each `offset` bricks further left than the one above. `edges` is 0 on a
    brick's border and 1 in its middle, `value` is a random level for each brick, and `x` and `y`
    run from 0 to 1 over it.
    """
    formula = {"edges": _brick_edges, "value": _brick_value, "x": _brick_x, "y": _brick_y}[feature]
    shade(machine, formula, position(machine), across, down, offset % 1, _seed(machine, seed))


@instruction(GROUP)
def tiles(
    machine: Machine, feature: _BrickFeature, across: Count, down: Count, seed: Integer = 0
) -> None:
    """`bricks` with no offset."""
    bricks(machine, feature, across, down, 0, seed)
