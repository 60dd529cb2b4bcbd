"""Kernels whose items are long, few, and have their own loops over lanes: bands of a picture."""

import ctypes
from contextvars import ContextVar

from kvass.backends.base import Kernel, LaunchRecord, Memory
from kvass.backends.code import Code
from kvass.backends.cpu import threads
from kvass.backends.cpu.crew import MOST_ITEMS, crew
from kvass.backends.cpu.tuning import Variant

SHARES_CORES = ContextVar("shares_cores", default=True)
"""False in a thread whose neighbours keep the other cores busy, where helpers would only wait."""


class BandKernel(Kernel):
    def __init__(self, code: Code, *, is_draft: bool) -> None:
        self.variant = Variant(code, 1, is_draft=is_draft)
        self.sites = self.variant.sites
        self._address = ctypes.cast(self.variant.run, ctypes.c_void_p).value or 0  # type: ignore[arg-type]

    def run(self, memory: Memory, launch: LaunchRecord, count: int) -> None:
        is_shared = count > 1 and memory.workers == threads.COUNT and SHARES_CORES.get()
        for first in range(0, count, MOST_ITEMS):  # Ctrl-C is noticed between rounds
            stop = min(count, first + MOST_ITEMS)
            if not (is_shared and crew().run(self._address, launch.place, first, stop)):
                self.run_alone(memory, launch, first, stop)

    def run_alone(self, memory: Memory, launch: LaunchRecord, first: int, stop: int) -> None:
        self.variant.run(launch.place, 0, first, stop, 1)

    def strategy(self) -> str:
        return f"Bands run on {threads.COUNT} cores."

    def source(self) -> str:
        return self.variant.text()
