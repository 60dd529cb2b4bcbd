"""Decides which machine code runs a kernel's items. Every variant gives the same bits.

A kernel starts as scalar code that LLVM has not optimised. Once there is enough work to pay for
it, optimised scalar code is compiled, and then lanes. The two are timed on real items.
"""

import os
import threading
from collections.abc import Sequence

from kvass.backends.code import Binary, Code
from kvass.backends.cpu import jit, threads
from kvass.backends.cpu.mathlib import host_features
from kvass.errors import DeviceError
from kvass.interpreter import compiling
from kvass.ir import Function

SHORTEST_CHUNK = 30e-6
_LEAST_EVIDENCE = 0.01
_SECONDS_TO_OPTIMISE = 0.05, 100e-6
"""To start with, and for each operation. Compiling pays once that much work is done or in sight."""
_WIDTHS = (1, 4, 8, 16, 32)


class Variant:
    def __init__(self, code: Code, width: int, *, is_draft: bool = False) -> None:
        self.code, self.width, self.is_draft = code, width, is_draft
        binary = self.code.binary(_name(width, is_draft), self._build)
        self._native, self.sites, self.facts = jit.NativeCode(binary), binary.sites, binary.facts
        self.run = self._native.function("run", holds_gil=False)
        self.may_run_long: bool = binary.facts["may_run_long"]
        # No round of calls can need more stack than a slot for every value in the program.
        self.deepest: int = threads.STACK_SIZE // (256 + 8 * width * binary.facts["values"])

    def _build(self, entries: Sequence[Function]) -> Binary:
        from kvass.backends.cpu import building

        return building.kernel(entries[0], self.width, is_draft=self.is_draft)

    def text(self) -> str:
        from kvass.backends.cpu import building

        return building.kernel_text(self.code.entries[0], self.width, is_draft=self.is_draft)


def _name(width: int, is_draft: bool) -> str:
    return f"{'draft' if is_draft else 'optimised'} in {width} lanes; {jit.fingerprint()}"


def forced_width() -> int | None:
    setting = os.environ.get("KVASS_LANES")
    if setting and setting not in map(str, _WIDTHS):
        raise DeviceError(f"KVASS_LANES is {setting!r}; it may be 1 (scalar code), 4, 8, 16 or 32")
    return int(setting) if setting else None


class Tuner:
    def __init__(self, code: Code) -> None:
        self.code = code
        self.draft = self.scalar = Variant(code, 1, is_draft=True)
        self.may_widen = not self.draft.facts["has_atomics"]
        self.lanes: Variant | None = None
        self.lanes_win = False
        self.seconds_per_item: float | None = None
        self._optimised: dict[int, Variant] = {}
        self._upgrading = threading.Lock()
        self._seconds_spent = 0.0
        self._speedups: list[float] = []
        self._chunks = self._next_trial = 0
        if code.shelf.get(_name(1, is_draft=False)):
            self.scalar = self.optimised(1)
        if code.shelf.get(_name(self.width(), is_draft=False)):
            self.upgrade()

    def optimised(self, width: int) -> Variant:
        if width not in self._optimised:
            with compiling():
                if width not in self._optimised:
                    self._optimised[width] = Variant(self.code, width)
        return self._optimised[width]

    def forced(self) -> Variant | None:
        width = forced_width()
        return self.optimised(width if self.may_widen else 1) if width else None

    def width(self) -> int:
        """More lanes than a register holds hide latency, until values spill and builds drag."""
        size = self.draft.facts["size"]
        registers = 4 if size < 60 else 2 if size < 3000 else 1
        return min(16, registers * (8 if host_features().get("avx512f") else 4))

    def note_chunk(self, items: int, seconds: float, items_left: int) -> None:
        earlier, pace = self.seconds_per_item or 0.0, seconds / items
        is_mostly_overhead = seconds < SHORTEST_CHUNK
        self.seconds_per_item = min(earlier, pace) if is_mostly_overhead and earlier else pace
        self._seconds_spent += seconds
        self._chunks += 1
        # One slow chunk may only have been interrupted, so the pace must be that of the last two.
        in_sight = self._seconds_spent + min(earlier, self.seconds_per_item) * items_left
        if (
            self._seconds_spent > _LEAST_EVIDENCE
            and in_sight > self._price()
            and not forced_width()
        ):
            self._step_up()

    def _price(self) -> float:
        """Lanes cost about twice what scalar code does, and may well not win."""
        fixed, each = _SECONDS_TO_OPTIMISE
        return (fixed + each * self.draft.facts["size"]) * (1 if self.scalar is self.draft else 2)

    def _step_up(self) -> None:
        if not self.lanes and self._upgrading.acquire(blocking=False):
            try:
                if self.scalar is self.draft:
                    self.scalar = self.optimised(1)
                elif self.may_widen:
                    self.lanes = self.optimised(self.width())
            finally:
                self._upgrading.release()

    def upgrade(self) -> None:
        self.scalar = self.optimised(1)
        self.lanes = self.optimised(self.width()) if self.may_widen else None

    def give_up_lanes(self) -> None:
        self.may_widen, self.lanes, self.lanes_win = False, None, False

    def wants_trial(self) -> bool:
        return self._chunks >= self._next_trial

    def note_trial(self, speedup: float) -> None:
        """Trials grow rarer, but never stop, since later items may differ."""
        self._speedups.append(speedup)
        self.lanes_win = self._median_speedup() > 1
        self._next_trial = self._chunks + len(self._speedups) ** 2 // 4

    def _median_speedup(self) -> float:
        return sorted(self._speedups)[(len(self._speedups) - 1) // 2]

    def verdict(self) -> str:
        if not self.may_widen:
            return (
                "Lanes: no; the items write to shared data, or one of them kept the rest waiting."
            )
        if forced := forced_width():
            return f"Lanes: {forced}, as KVASS_LANES says."
        if not self.lanes or not self._speedups:
            return (
                f"Lanes: not tried yet. With enough work in sight, "
                f"{self.width()} lanes are compiled, and used if they measure faster."
            )
        speed = f"{self._median_speedup():.2f} times the speed of scalar code"
        return f"Lanes: {'yes' if self.lanes_win else 'no'}; {self.lanes.width} measured {speed}."
