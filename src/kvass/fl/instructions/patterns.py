"""Noise, cells and bricks. All of them tile, and look the same at every size."""

import random
from functools import lru_cache
from typing import Any, Literal, NamedTuple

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
    centre,
    compute,
    instruction,
    position,
    shade,
)
from kvass.fl.machine import Machine
from kvass.fl.primitives import inlined, reinterpret, truncate32
from kvass.fl.primitives import machine as operation
from kvass.fl.vocabulary import Position, clamp, least

GROUP = "Patterns"

_FINEST_LATTICE = 1 << 22
"""Beyond this, a float32 cannot say where in its cell a pixel is."""
_UNIT = 2.0**-32
_NOISE_GAIN = 0.8
"""One octave then spans about 0 to 1."""


class _Seed(NamedTuple):
    """A bare np.int32 would be taken for a byte."""

    key: np.int32


@lru_cache(maxsize=256)
def _mixed_seeds(*seeds: int) -> int:
    return random.Random(f"patterns {seeds}").getrandbits(31)


def _key(machine: Machine, seed: int) -> int:
    return _mixed_seeds(canvas_of(machine).seed, seed)


def _seed(machine: Machine, seed: int) -> _Seed:
    key: Any = canvas_of(machine).graph.numbers(machine.place, _key(machine, seed))[0]
    return _Seed(key)


def _in_cells(at: Position, across: Float, down: Float) -> tuple[Float, Float]:
    x, y = centre(at)
    return x * (across / Float(at.width)), y * (down / Float(at.height))


def _around(cell: np.int32, count: np.int32) -> np.int32:
    """Modulo `count`, for a cell that is at most twice that outside."""
    cell = cell + count if cell < 0 else cell - count if cell >= count else cell
    return cell + count if cell < 0 else cell - count if cell >= count else cell


def _row_key(row: np.int32, key: np.int32) -> np.uint32:
    """A row is the same in all lanes, so this part of a cell's hash is nearly free."""
    return scrambled(np.uint32(row) * np.uint32(0x9E3779B1) + np.uint32(key))


def _hash(column: np.int32, row_key: np.uint32) -> np.uint32:
    """All but the last two steps are shared by the cells of a column."""
    bits = np.uint32(column + 1) * np.uint32(0x85EBCA6B)
    return (bits ^ bits >> 15 ^ row_key) * np.uint32(0xC2B2AE35)


def _halves(bits: np.uint32) -> tuple[Float, Float]:
    """Two numbers from -0.5 to 0.5, in units of `_UNIT`."""
    signed = np.int32(bits)
    return Float(signed), Float(signed << 16)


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
    shift_x, shift_y = _halves(np.uint32(key))
    left, right, u = _cell_and_next(x + (shift_x * _UNIT + 0.5), truncate32(across))
    top, bottom, v = _cell_and_next(y + (shift_y * _UNIT + 0.5), truncate32(down))
    upper, lower, t = _row_key(top, key), _row_key(bottom, key), _fade(u)
    a, b = _slope(_hash(left, upper), u, v), _slope(_hash(right, upper), u - 1, v)
    c, d = _slope(_hash(left, lower), u, v - 1), _slope(_hash(right, lower), u - 1, v - 1)
    above, below = a + (b - a) * t, c + (d - c) * t
    return above + (below - above) * _fade(v)


def _fractal(
    at: Position,
    across: Float,
    down: Float,
    octaves: Float,
    gain: Float,
    weight: Float,
    seed: _Seed,
) -> Float:
    total, key = Float(0.5), seed.key
    while octaves > 0:
        total += weight * _UNIT * _octave(at, across, down, key)
        across, down, weight = across * 2, down * 2, weight * gain
        octaves, key = octaves - 1, key * 0x2C9277B5 + 0x632BE5AB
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


class _Cells(NamedTuple):
    across: Float
    down: Float
    jitter: Float
    key: np.int32


@inlined
def _site(
    at: Position, cells: _Cells, column: np.int32, row: np.int32
) -> tuple[Float, Float, np.uint32]:
    """The way from the pixel to one of the 4 by 4 points around it, and that point's hash.

    The pixel's own cell has a point within 1.42 cells, and all but these are 1.5 away or more.
    """
    x, y = _in_cells(at, cells.across, cells.down)
    column, row = truncate32(x + 0.5) + (column - 2), truncate32(y + 0.5) + (row - 2)
    row_key = _row_key(_around(row, truncate32(cells.down)), cells.key)
    bits = _hash(_around(column, truncate32(cells.across)), row_key)
    (right, below), jitter = _halves(bits), cells.jitter * _UNIT
    return Float(column) + (0.5 - x) + right * jitter, Float(row) + (0.5 - y) + below * jitter, bits


def _nearest(at: Position, cells: _Cells) -> Float:
    """The number of a site. It rides in the last bits of a distance, which sort as integers."""
    best = np.int32(0x7FFFFFFF)
    for row in (0, 1, 2, 3):
        for column in (0, 1, 2, 3):
            x, y, _ = _site(at, cells, np.int32(column), np.int32(row))
            best = least(reinterpret(np.int32, x * x + y * y) & -16 | row * 4 + column, best)
    return Float(best & 15)


def _own_site(at: Position, cells: _Cells, nearest: Float) -> tuple[Float, Float, np.uint32]:
    return _site(at, cells, truncate32(nearest) & 3, truncate32(nearest) >> 2)


def _distance(at: Position, cells: _Cells, nearest: Float) -> Float:
    x, y, _ = _own_site(at, cells, nearest)
    return clamp(operation("sqrt", x * x + y * y))


def _cell_value(at: Position, cells: _Cells, nearest: Float) -> Float:
    return _value(_own_site(at, cells, nearest)[2])


def _border_distance(at: Position, cells: _Cells, nearest: Float) -> Float:
    """Twice the distance to the nearest bisector. Its own point gives NaN, which is never least."""
    own_x, own_y, _ = _own_site(at, cells, nearest)
    own, squared = own_x * own_x + own_y * own_y, Float(1)
    for row in (0, 1, 2, 3):
        for column in (0, 1, 2, 3):
            x, y, _ = _site(at, cells, np.int32(column), np.int32(row))
            excess, dx, dy = x * x + y * y - own, x - own_x, y - own_y
            squared = least(excess * excess / (dx * dx + dy * dy), squared)
    return operation("sqrt", squared)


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
    numbers: Any = canvas_of(machine).graph.numbers(
        voronoi, across, down, float(jitter), _key(machine, seed)
    )
    cells = position(machine), _Cells(*numbers)
    formula = {"distance": _distance, "edges": _border_distance, "value": _cell_value}[feature]
    shade(machine, formula, *cells, compute(machine, _nearest, *cells))


def _brick(
    at: Position, across: Float, down: Float, offset: Float
) -> tuple[np.int32, np.int32, Float, Float]:
    """The column and row of a pixel's brick, and its place in that from 0 to 1."""
    x, y = _in_cells(at, across, down)
    row, _, v = _cell_and_next(y, truncate32(down))
    shift = Float(row) * offset
    column, _, u = _cell_and_next(x + (shift - operation("floor", shift)), truncate32(across))
    return column, row, u, v


def _brick_edges(at: Position, across: Float, down: Float, offset: Float, seed: _Seed) -> Float:
    _, _, u, v = _brick(at, across, down, offset)
    width, height = Float(at.width) / across, Float(at.height) / down
    gap = least(least(u, 1 - u) * width, least(v, 1 - v) * height)
    return gap * (2 / least(width, height))


def _brick_value(at: Position, across: Float, down: Float, offset: Float, seed: _Seed) -> Float:
    column, row, _, _ = _brick(at, across, down, offset)
    return _value(_hash(column, _row_key(row, seed.key)))


def _brick_x(at: Position, across: Float, down: Float, offset: Float, seed: _Seed) -> Float:
    return _brick(at, across, down, offset)[2]


def _brick_y(at: Position, across: Float, down: Float, offset: Float, seed: _Seed) -> Float:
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
