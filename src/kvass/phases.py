"""Where the time of a submitted call goes."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from time import perf_counter
from typing import Literal

Phase = Literal["compile", "copy_in", "run", "copy_out"]


@dataclass
class Times:
    """Seconds, summed over every attempt and every device."""

    compile: float = 0.0
    copy_in: float = 0.0
    run: float = 0.0
    copy_out: float = 0.0


class _Stopwatch:
    def __init__(self, times: Times) -> None:
        self.times, self.since = times, perf_counter()
        self.phase: Phase = "copy_in"

    def switch(self, phase: Phase) -> Phase:
        before, now = self.phase, perf_counter()
        vars(self.times)[before] += now - self.since
        self.phase, self.since = phase, now
        return before


_stopwatch: ContextVar[_Stopwatch | None] = ContextVar("kvass_stopwatch", default=None)


def enter(phase: Phase) -> Phase:
    """Returns the phase that this ends."""
    stopwatch = _stopwatch.get()
    return stopwatch.switch(phase) if stopwatch else phase


def current_times() -> Times | None:
    stopwatch = _stopwatch.get()
    return stopwatch.times if stopwatch else None


@contextmanager
def timed(times: Times) -> Iterator[None]:
    """Charge this thread's time to `times`."""
    token = _stopwatch.set(_Stopwatch(times))
    try:
        yield
    finally:
        enter("copy_in")
        _stopwatch.reset(token)
