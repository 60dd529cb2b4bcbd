"""The blend modes, by the formulas of the W3C's Compositing and Blending."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from kvass.fl.instructions.levelled import Float, Paint, instruction, shade
from kvass.fl.machine import Machine
from kvass.fl.primitives import machine as operation
from kvass.fl.vocabulary import clamp, greatest, least, mix

GROUP = "Blending"


def _screen(u: Float, s: Float) -> Float:
    return u + s - u * s


def _hard_light(u: Float, s: Float) -> Float:
    return u * (2 * s) if s <= 0.5 else _screen(u, 2 * s - 1)


def _soft_light(u: Float, s: Float) -> Float:
    root = operation("sqrt", abs(u))
    lifted = ((16 * u - 12) * u + 4) * u if u <= 0.25 else root
    return u + (2 * s - 1) * (u * (1 - u) if s <= 0.5 else lifted - u)


_MODES: dict[str, Callable[[Float, Float], Float]] = {
    "normal": lambda u, s: s,
    "add": lambda u, s: u + s,
    "subtract": lambda u, s: u - s,
    "multiply": lambda u, s: u * s,
    "screen": _screen,
    "overlay": lambda u, s: _hard_light(s, u),
    "soft_light": _soft_light,
    "hard_light": _hard_light,
    "darken": least,
    "lighten": greatest,
    "difference": lambda u, s: abs(u - s),
    "dodge": lambda u, s: clamp(u / (1 - s)),
    "burn": lambda u, s: 1 - clamp((1 - u) / s),
}


def _masked(mode: Callable[[Float, Float], Float]) -> Callable[..., Float]:
    def blend(u: Float, s: Float, mask: Float, opacity: Float) -> Float:
        return mix(u, mode(u, s), mask * opacity)

    return blend


_FORMULAS = {name: _masked(mode) for name, mode in _MODES.items()}

if TYPE_CHECKING:
    _Mode = str
else:
    _Mode = Literal[tuple(_MODES)]


@instruction(GROUP)
def blend(
    machine: Machine, mode: _Mode, source: Paint, mask: Paint = 1, opacity: Paint = 1
) -> None:
    """Blends the source over the active texture, and mixes the outcome in by mask times opacity.
    Each channel has its own mask, and the source's alpha is a channel like any other.
    """
    shade(machine, _FORMULAS[mode], machine.active, source, mask, opacity)
