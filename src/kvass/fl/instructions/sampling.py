"""Gradients, and instructions that change a picture's resolution."""

import numpy as np

from kvass.fl.instructions.forms import kernel
from kvass.fl.primitives import machine
from kvass.fl.vocabulary import Byte, Number, Old, Position, Sampler, mix, unit, wrap

GROUP = "Gradients and sampling"


@kernel(GROUP, trap="runs from left to right, and stops short of b", instead="gradient")
def gradient_v(at: Position, a: Number, b: Number) -> Byte:
    """From a at the left towards b at the right."""
    return wrap(mix(a, b, at.fractions()[0]) * 255)


@kernel(GROUP, trap="runs from top to bottom, and stops short of b", instead="gradient")
def gradient_h(at: Position, a: Number, b: Number) -> Byte:
    """From a at the top towards b at the bottom."""
    return wrap(mix(a, b, at.fractions()[1]) * 255)


@kernel(GROUP)
def gradient_d(at: Position, a: Number, b: Number) -> Byte:
    """From a in the first slice towards b in the last."""
    return wrap(mix(a, b, at.fractions()[2]) * 255)


@kernel(GROUP)
def crush(p: Old, n: Number) -> Byte:
    """Rounds down to a multiple of 1 / n."""
    return wrap(machine("floor", n * unit(p)) / n * 255)


@kernel(GROUP)
def crop(
    at: Position, source: Sampler, x: Number, y: Number, z: Number, w: Number, h: Number, d: Number
) -> Byte:
    """Stretches a region of the source over the picture. Beyond the source, its edge repeats."""
    across, down, deep = at.fractions()
    return source.at(
        (x + across * w) * np.float32(at.width),
        (y + down * h) * np.float32(at.height),
        (z + deep * d) * np.float32(at.depth),
    )
