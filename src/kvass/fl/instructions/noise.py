"""Random bytes, and the instructions that make smooth or cellular noise."""

from collections.abc import Callable
from functools import partial

import numpy as np

from kvass.fl import limits
from kvass.fl.canvas import Texture
from kvass.fl.fusion.graph import Effort, Graph
from kvass.fl.fusion.nodes import Node
from kvass.fl.instructions.forms import canvas_of, kernel, paint, to_float
from kvass.fl.language import numbers
from kvass.fl.machine import Machine
from kvass.fl.primitives import cast, in_float, machine
from kvass.fl.table import ANY_NUMBER_OF, Instruction, Kind, Parameter, register
from kvass.fl.vocabulary import (
    Array,
    Byte,
    Number,
    Position,
    Rank,
    Whole,
    clamp,
    least,
    mix,
    sat,
    unit,
)

Float = np.float32

GROUP = "Noise"


@kernel(GROUP)
def rnd_gpu(at: Position, rank: Rank, a: Whole, b: Whole) -> Byte:
    """Noise that follows from a and b alone, and differs between the active channels."""
    x, t = _first_draw(at, a, b)
    drawn = np.int32(0)
    while drawn < rank:
        t ^= x << 7
        x, drawn = 17 * (x ^ x << 13) + 13123 * t, drawn + 1
    return _drawn_byte(x)


@kernel(GROUP)
def urnd_gpu(at: Position, a: Whole, b: Whole) -> Byte:
    """Noise that follows from a and b alone, and is the same in each active channel."""
    return _drawn_byte(_first_draw(at, a, b)[0])


def _first_draw(at: Position, a: np.int32, b: np.int32) -> tuple[np.int32, np.int32]:
    index = at.number() * 4
    t = b - (a ^ index)
    return 17 * (a >> 13 ^ index >> 5) + 13123 * t, t


def _drawn_byte(x: np.int32) -> Byte:
    hashed = np.uint32((15731 * x * x + 74323) * x + 871483)
    return cast(np.int32, Float(hashed) * 2.0**-32 * 255)


@kernel(
    GROUP,
    trap="reads a point at every byte, so neighbouring points share two coordinates",
    instead="voronoi",
)
def worley(at: Position, points: Array, n: Whole, radius: Number) -> Byte:
    """The distance to the nearest of n points, over the radius. It tiles."""
    x, y, z = at.fractions()
    nearest, index = Float(np.inf), np.int32(0)
    while index < least(n, points.length - 2):
        dx = _gap(x, unit(points.at(index)))
        dy = _gap(y, unit(points.at(index + 1)))
        dz = _gap(z, unit(points.at(index + 2)))
        nearest, index = least(dx * dx + dy * dy + dz * dz, nearest), index + 1
    ratio = machine("sqrt", nearest) / radius
    return sat((Float(1) if index == 0 else least(Float(1), ratio)) * 255)


def _gap(a: Float, b: Float) -> Float:
    """The axes are independent, so the nearest of the 27 copies is the nearest along each."""
    return least(abs(a - b), least(abs(a - (b - 1)), abs(a - (b + 1))))


def _blend(before: Byte, after: Byte, coordinate: np.int32, last: np.int32, step: Float) -> Byte:
    mixed = mix(Float(before), Float(after), Float(coordinate & last) * step)
    return mixed if in_float() else cast(np.int32, mixed)  # type: ignore[return-value]


def _short_blend(before: Byte, after: Byte, coordinate: np.int32, octave: np.int32) -> Byte:
    """Up to the eighth octave, `_blend` never rounds, and its products fit 16 bits."""
    weight = np.uint16(machine("shl", coordinate, 8 - octave) & 255)
    return Byte((np.uint16(before) * (256 - weight) + np.uint16(after) * weight) >> 8)


def _interpolated(graph: Graph, source: Node, octave: int) -> Node:
    """Each blend is computed only on the lattice of the axes that are still to come."""
    source = graph.settled(source)
    is_short = graph.effort is Effort.TAILORED and octave <= 8 and not graph.is_float
    blend: Callable[..., Byte] = _short_blend if is_short else _blend
    pitch = graph.numbers(blend, *[octave] if is_short else [(1 << octave) - 1, 0.5**octave])
    for axis in (0, 2, 1) if graph.size.depth > 1 else (0, 1):
        corners = graph.corners(source, axis, octave)
        source = graph.apply(blend, *corners, graph.position[axis], *pitch)
    return source


def _smooth(machine: Machine, octave: int) -> None:
    paint(machine, lambda graph, old, _: _interpolated(graph, old, octave))


def _weighted_sum(total: Float, layer: Byte, weight: Float) -> Float:
    return Float(total) + Float(layer) * weight


def _average(total: Float, weights: Float) -> Byte:
    mean = Float(total) / weights
    return clamp(mean) if in_float() else sat(mean)  # type: ignore[return-value]


def _perlin(machine: Machine, persistence: float, octaves: int) -> None:
    weights, weight, weights_sum = [], Float(1), Float(0)
    with np.errstate(all="ignore"):
        for _ in range(octaves):
            weights.append(float(weight))
            weight, weights_sum = weight * Float(persistence), weights_sum + weight

    def layered(graph: Graph, old: Node, channel: int) -> Node:
        total, (divisor, *factors) = old, graph.numbers(_perlin, float(weights_sum), *weights)
        for index, factor in enumerate(factors):
            layer = _interpolated(graph, old, octaves - index)
            total = graph.apply(_weighted_sum, total, layer, factor)
        return graph.apply(_average, total, divisor)

    paint(machine, layered)


def _randomise(machine: Machine, *buffers: Texture | bytearray, is_grey: bool) -> None:
    for buffer in buffers or [machine.active]:
        if isinstance(buffer, bytearray):
            machine.randomise(buffer, machine.mask, is_grey=is_grey)
        elif machine.canvas.paints:
            noise = canvas_of(machine).noise(is_grey=is_grey)
            buffer.channels = [
                noise[channel] if channel in machine.mask else old
                for channel, old in enumerate(buffer.channels)
            ]


def _octaves(name: str, low: int) -> Parameter:
    convert = partial(numbers.whole, low=low, high=limits.MOST_OCTAVES, what=name)
    return Parameter(name, Kind.NUMBER, convert=convert)


register(
    Instruction(
        name,
        (Parameter("buffer", Kind.BUFFER, 0, ANY_NUMBER_OF, is_written=True),),
        partial(_randomise, is_grey=is_grey),
        f"Fills the active channels of the buffers, or of the active one, with {what}.",
        GROUP,
        paints=False,
    )
    for name, is_grey, what in [
        ("rnd", False, "random bytes"),
        ("urnd", True, "one random byte for each pixel"),
    ]
)
register(
    [
        Instruction(
            "smooth",
            (_octaves("k", 0),),
            _smooth,
            "Interpolates between pixels that are 2^k apart. It tiles if 2^k divides the sides.",
            GROUP,
        ),
        Instruction(
            "perlin",
            (Parameter("q", Kind.NUMBER, convert=to_float), _octaves("n", -(1 << 31))),
            _perlin,
            "Adds smooth n down to smooth 1, weighted 1, q, q^2..., and divides by the weights.",
            GROUP,
            trap="adds the old value without counting it in the divisor, so it is too bright",
            instead="noise",
        ),
    ]
)
