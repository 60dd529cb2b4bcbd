"""Decides which machine code runs a kernel's items. Every variant gives the same bits.

A kernel starts as scalar code that LLVM has not optimised. Once there is enough work to pay for
it, optimised scalar code and lanes are both compiled, and timed against each other on real items.
"""

import os
import statistics
import threading

from kvass import passes
from kvass.backends.cpu import threads
from kvass.backends.cpu.jit import NativeCode
from kvass.backends.cpu.mathlib import host_features
from kvass.errors import DeviceError
from kvass.interpreter import compiling
from kvass.ir import Function, reachable_ops

_LEAST_EVIDENCE = 0.01
_WORTH_OPTIMISING = 0.1
"""Seconds of work, done or in sight."""
_WIDTHS = (1, 4, 8, 16, 32)


class Variant:
    def __init__(self, item: Function, width: int, *, is_draft: bool = False) -> None:
        self.width = width
        entries, self.sites = passes.lower_kernel(
            item, lanes=width, explains=is_draft, has_stack=True, chunks_at_once=64
        )
        self.code = NativeCode(entries, level=0 if is_draft else 2 if width == 1 else 1)
        self.run = self.code.function(entries[0], holds_gil=False)
        ops = reachable_ops(entries)
        self.may_run_long = any(op.code == "cancelled" for op in ops)
        # No round of calls can need more stack than a slot for every value in the program.
        self.deepest = threads.STACK_SIZE // (256 + 8 * width * sum(len(op.results) for op in ops))


def forced_width() -> int | None:
    setting = os.environ.get("KVASS_LANES")
    if setting and setting not in map(str, _WIDTHS):
        raise DeviceError(f"KVASS_LANES is {setting!r}; it may be 1 (scalar code), 4, 8, 16 or 32")
    return int(setting) if setting else None


class Tuner:
    def __init__(self, item: Function) -> None:
        self.item = item
        self.may_widen = not any(op.code.startswith("atomic") for op in reachable_ops([item]))
        self.draft = self.scalar = Variant(item, 1, is_draft=True)
        self.lanes: Variant | None = None
        self.lanes_win = False
        self.seconds_per_item: float | None = None
        self._optimised: dict[int, Variant] = {}
        self._upgrading = threading.Lock()
        """Taken, and kept, by the thread that compiles the optimised code."""
        self._seconds_spent = 0.0
        self._speedups: list[float] = []
        self._chunks = self._next_trial = 0

    def optimised(self, width: int) -> Variant:
        if width not in self._optimised:
            with compiling():
                if width not in self._optimised:
                    self._optimised[width] = Variant(self.item, width)
        return self._optimised[width]

    def forced(self) -> Variant | None:
        width = forced_width()
        return self.optimised(width if self.may_widen else 1) if width else None

    def width(self) -> int:
        """More lanes than a register holds hide latency, until values spill and builds drag."""
        size = len(reachable_ops([self.item]))
        registers = 4 if size < 60 else 2 if size < 3000 else 1
        return min(16, registers * (8 if host_features().get("avx512f") else 4))

    def note_chunk(self, items: int, seconds: float, items_left: int) -> None:
        earlier, self.seconds_per_item = self.seconds_per_item or 0.0, seconds / items
        self._seconds_spent += seconds
        self._chunks += 1
        # One slow chunk may only have been interrupted, so the pace must be that of the last two.
        in_sight = self._seconds_spent + min(earlier, self.seconds_per_item) * items_left
        pays = self._seconds_spent > _LEAST_EVIDENCE and in_sight > _WORTH_OPTIMISING
        if pays and not forced_width() and self._upgrading.acquire(blocking=False):
            self.scalar = self.optimised(1)
            self.lanes = self.optimised(self.width()) if self.may_widen else None

    def wants_trial(self) -> bool:
        return self._chunks >= self._next_trial

    def note_trial(self, speedup: float) -> None:
        """Trials grow rarer, but never stop, since later items may differ."""
        self._speedups.append(speedup)
        self.lanes_win = statistics.median(self._speedups) > 1
        self._next_trial = self._chunks + len(self._speedups) ** 2 // 4

    def verdict(self) -> str:
        if not self.may_widen:
            return "Lanes: no; the items write to shared data, which takes atomic checks."
        if forced := forced_width():
            return f"Lanes: {forced}, as KVASS_LANES says."
        if not self.lanes or not self._speedups:
            return (
                f"Lanes: not tried yet. With {_WORTH_OPTIMISING * 1e3:.0f} ms of work in sight, "
                f"{self.width()} lanes are compiled, and used if they measure faster."
            )
        speed = f"{statistics.median(self._speedups):.2f} times the speed of scalar code"
        return f"Lanes: {'yes' if self.lanes_win else 'no'}; {self.lanes.width} measured {speed}."
