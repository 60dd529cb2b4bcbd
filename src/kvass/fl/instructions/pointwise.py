"""The pointwise families. Each formula maps the old value u, from 0 to 1, to the new one."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kvass.fl.instructions.forms import F, family
from kvass.fl.primitives import machine
from kvass.fl.table import register
from kvass.fl.vocabulary import greatest, least, mix

Float = np.float32

GROUP = "Pointwise families"
_WHOLE_EXPONENTS = "drops the fraction of its exponents, so a texture counts only where it is 255"


def _family(*names: str, **details: Any) -> Callable[[F], F]:
    def enter(curve: F) -> F:
        register(each for name in names for each in family(name, curve, GROUP, **details))
        return curve

    return enter


def _up(t: Float, n: Float) -> Float:
    power, factors = t, Float(1)
    # Once the power stops changing it never will, and a huge n would take for ever.
    while factors <= n and power * t != power:
        power, factors = power * t, factors + 1
    return power


def _down(t: Float, n: Float) -> Float:
    return 1 - _up(1 - t, n)


@_family(
    "Flip", trap="truncates, so it can be 1 too dark and does not undo itself", instead="invert"
)
def flip(u: Float) -> Float:
    """1 - u"""
    return 1 - u


@_family("SelfAdd", can_overflow=True)
def double(u: Float) -> Float:
    """u + u"""
    return u + u


@_family("SelfMul", "Slerp")
def square(u: Float) -> Float:
    """u * u"""
    return u * u


@_family("SelfSin")
def own_sine(u: Float) -> Float:
    """sin(u), in radians"""
    return machine("sin", u)


@_family("Arch2")
def arch(u: Float) -> Float:
    """(1 - u) * u"""
    return (1 - u) * u


@_family("SmoothStartArch3")
def late_arch(u: Float) -> Float:
    """(1 - u) * u * u"""
    return arch(u) * u


@_family("SmoothStopArch3")
def early_arch(u: Float) -> Float:
    """(1 - u) * u * (1 - u)"""
    return arch(u) * (1 - u)


@_family("SmoothStepArch4")
def narrow_arch(u: Float) -> Float:
    """(1 - u) * u * u * (1 - u)"""
    return late_arch(u) * (1 - u)


@_family("Set")
def set_to(u: Float, a: Float) -> Float:
    """a"""
    return a


@_family("Add", can_overflow=True)
def add(u: Float, a: Float) -> Float:
    """u + a"""
    return u + a


@_family("Sub", can_overflow=True)
def subtract(u: Float, a: Float) -> Float:
    """u - a"""
    return u - a


@_family("Mul", "Scale")
def multiply(u: Float, a: Float) -> Float:
    """u * a"""
    return u * a


@_family("Div", can_overflow=True)
def divide(u: Float, a: Float) -> Float:
    """u / a"""
    return u / a


@_family("Mod")
def remainder(u: Float, a: Float) -> Float:
    """the remainder of u / a"""
    return machine("fmod", u, a)


@_family("Min")
def minimum(u: Float, a: Float) -> Float:
    """the smaller of u and a"""
    return least(u, a)


@_family("Max")
def maximum(u: Float, a: Float) -> Float:
    """the larger of u and a"""
    return greatest(u, a)


@_family("Sin")
def sine(u: Float, a: Float) -> Float:
    """sin(a), in radians"""
    return machine("sin", a)


@_family("SmoothStartf")
def ease_in(u: Float, a: Float) -> Float:
    """mix(up(u, n), up(u, n + 1), a - n), where n = trunc(a)"""
    n = machine("trunc", a)
    return mix(_up(u, n), _up(u, n + 1), a - n)


@_family("SmoothStopf")
def ease_out(u: Float, a: Float) -> Float:
    """mix(down(u, n), down(u, n + 1), a - n), where n = trunc(a)"""
    n = machine("trunc", a)
    return mix(_down(u, n), _down(u, n + 1), a - n)


@_family("BellCurve", trap=_WHOLE_EXPONENTS, instead="bell")
def bell(u: Float, a: Float) -> Float:
    """up(u, a) * down(u, a)"""
    return _up(u, a) * _down(u, a)


@_family("Mix")
def blend(u: Float, a: Float, b: Float) -> Float:
    """mix(u, a, b): towards a, by the weight b"""
    return mix(u, a, b)


@_family("SmoothStep", trap=_WHOLE_EXPONENTS, instead="ease")
def ease(u: Float, a: Float, b: Float) -> Float:
    """mix(up(u, a), down(u, b), u)"""
    return mix(_up(u, a), _down(u, b), u)


@_family(
    "NormalizedBezier",
    trap="takes b, not u, as the curve's parameter; it is no Bezier curve",
    instead="bezier",
)
def bezier(u: Float, a: Float, b: Float) -> Float:
    """3 * u * (s * s) * b + 3 * a * s * (b * b) * (b * b * b), where s = 1 - b"""
    s = 1 - b
    return 3 * u * (s * s) * b + 3 * a * s * (b * b) * (b * b * b)


@_family("Clamp", saturates=False)
def clamp(u: Float, a: Float, b: Float) -> Float:
    """min(max(u, a), b)"""
    return least(greatest(u, a), b)


@_family(
    "ClampRescale",
    saturates=False,
    trap="gives u - a / (b - a), not (u - a) / (b - a), so the middle range usually wraps around",
    instead="levels",
)
def clamp_and_rescale(u: Float, a: Float, b: Float) -> Float:
    """0 if u < a, else 1 if u > b, else u - a / (b - a)"""
    return Float(0) if u < a else Float(1) if u > b else u - a / (b - a)
