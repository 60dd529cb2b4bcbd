"""Curves and colours."""

from itertools import pairwise
from typing import Any

from kvass.fl import limits
from kvass.fl.errors import Mistake
from kvass.fl.instructions.approximations import haversine, power
from kvass.fl.instructions.forms import canvas_of
from kvass.fl.instructions.levelled import (
    Float,
    Level,
    Old,
    Paint,
    Real,
    channels,
    compute,
    grey,
    instruction,
    pointwise,
    shade,
)
from kvass.fl.language.syntax import Colour, Statement
from kvass.fl.machine import Machine
from kvass.fl.primitives import machine as operation
from kvass.fl.table import Kind
from kvass.fl.vocabulary import clamp, fraction, greatest, least, mix

GROUP = "Tones and colours"


@pointwise(GROUP)
def invert(u: Old) -> Float:
    """1 - u."""
    return 1 - u


@pointwise(GROUP)
def levels(
    u: Old, low: Level, high: Level, gamma: Level = 1, new_low: Level = 0, new_high: Level = 1
) -> Float:
    """Stretches low...high to new_low...new_high, and limits it to that. A gamma above 1 brightens
    the middle tones. If low equals high, it is a threshold.
    """
    return mix(new_low, new_high, power(clamp((u - low) / (high - low)), 1 / gamma))


@pointwise(GROUP)
def bezier(u: Old, a: Level, b: Level) -> Float:
    """The cubic curve from 0 to 1 with the control values a and b. 0 and 1 give smoothstep."""
    return 3 * (1 - u) * u * mix(a, b, u) + u * u * u


@pointwise(GROUP)
def ease(u: Old, a: Level, b: Level) -> Float:
    """mix(u^(a + 1), 1 - (1 - u)^(b + 1), u): an S-curve with a toe and a shoulder."""
    t = clamp(u)
    return mix(power(t, a + 1), 1 - power(1 - t, b + 1), t)


@pointwise(GROUP)
def bell(u: Old, a: Level) -> Float:
    """(4u(1 - u))^a: 1 in the middle tones and 0 at both ends."""
    return power(4 * u * (1 - u), a)


@pointwise(GROUP)
def wave(u: Old, cycles: Level, phase: Level = 0) -> Float:
    """That many waves of a cosine, from 0 up to 1 and back, as u goes from 0 to 1. The phase is in
    waves. It makes rings of a distance, and veins of noise.
    """
    return haversine(u * cycles + phase)


@pointwise(GROUP)
def sawtooth(u: Old, cycles: Level, phase: Level = 0) -> Float:
    """As `wave`, but each one rises from 0 to 1 and then drops at once."""
    turns = u * cycles + phase
    return turns - operation("floor", turns)


def _between(u: Float, before: Float, after: Float) -> Float:
    return clamp((u - before) * (1 / (after - before)))


def _mixed(level: Float, stop: Float, weight: Float) -> Float:
    return mix(fraction(level), fraction(stop), weight)


def _check_stops(statement: Statement) -> None:
    count = len(statement.arguments)
    if count % 2 or not 2 <= count // 2 <= limits.MOST_STOPS:
        raise Mistake(f"write 2 to {limits.MOST_STOPS} stops, each a position and then a colour")
    for operand, _, text, place in statement.arguments[::2]:
        if not isinstance(operand, Kind.NUMBER.operands):
            raise Mistake(f"the position of a stop is a number, not '{text}'", place)


@instruction(GROUP, _check_stops)
def gradient_map(machine: Machine, *stops: Paint) -> None:
    """Turns brightness into colour. Each stop is a position and a colour, in rising order:
    `gradient_map 0 0x201008 0.6 0xa05020 1 0xffffff`.
    """
    positions: list[Any] = list(stops[::2])
    if positions != sorted(positions):
        raise Mistake("the positions of the stops must rise")
    brightness = grey(machine, machine.active)
    so_far, *inks = (channels(machine, ink, key) for key, ink in enumerate(stops[1::2]))
    for number, (ink, span) in enumerate(zip(inks, pairwise(positions), strict=True)):
        ends = canvas_of(machine).graph.numbers((machine.place, "stop", number), *span)
        weight = compute(machine, _between, brightness, *ends)
        if ink is inks[-1]:
            shade(machine, mix, so_far, ink, weight)
        else:
            so_far = [
                compute(machine, _mixed, *pair, weight) for pair in zip(so_far, ink, strict=True)
            ]


def _hue(blue: Float, green: Float, red: Float, turn: Float) -> Float:
    """In sixths of the circle."""
    b, g, r = fraction(blue), fraction(green), fraction(red)
    top = greatest(r, greatest(g, b))
    chroma = greatest(top - least(r, least(g, b)), Float(1e-20))
    rise = g - b if top == r else b - r if top == g else r - g
    return rise / chroma + (Float(0) if top == r else Float(2) if top == g else Float(4)) + turn


def _recoloured(
    b: Float, g: Float, r: Float, hue: Float, phase: Float, saturation: Float, value: Float
) -> Float:
    top = greatest(r, greatest(g, b))
    chroma = least((top - least(r, least(g, b))) * saturation, top)
    k = hue + phase
    k -= 6 * operation("floor", k * (1 / 6))
    return (top - greatest(chroma, Float(0)) * clamp(least(k, 4 - k))) * value


@instruction(GROUP)
def hue_saturation(
    machine: Machine, degrees: Real, saturation: Paint = 1, value: Paint = 1
) -> None:
    """Turns the hue, and multiplies the saturation and the value, as in HSV. Alpha stays."""
    *colours, alpha = machine.active.channels
    hue = compute(machine, _hue, *colours, degrees % 360 / 60)
    shade(machine, _recoloured, *colours, hue, Colour(1, 3, 5, 0), saturation, value)
    machine.active.channels[3] = alpha
