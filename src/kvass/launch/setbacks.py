"""The ways in which an attempt at a call ends early, and asks for another."""

from typing import NamedTuple

from kvass.ir import Trace


class ArenaFull(Exception):
    pass


class Relearn(Exception):
    """The program assumed too much. Its lessons have been corrected."""

    def __init__(self, otherwise: BaseException | None = None) -> None:
        self.otherwise = otherwise
        """What to raise if it cannot be compiled again."""


class Clash(NamedTuple):
    """One side of a race."""

    slot: int
    """The offset of the place's stamp."""
    stamp: int
    trace: Trace


class Inquiry(NamedTuple):
    """Run again from the state before the call, and one item at a time from `suspect` on."""

    suspect: int
    clash: Clash | None = None
    """Its stamp is put in place beforehand, so that the other side of the race fails on it."""


class ItemFailed(Exception):
    def __init__(self, inquiry: Inquiry) -> None:
        self.inquiry = inquiry
