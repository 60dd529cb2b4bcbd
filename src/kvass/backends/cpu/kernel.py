"""Runs a kernel on every core, in scalar code or in lanes, whichever is measured to be faster.

Both give the same bits, so the choice can change from one chunk of items to the next.
"""

import os
import statistics
import threading
from concurrent.futures import Future, wait
from functools import partial
from time import perf_counter

from kvass import passes
from kvass.backends.base import Kernel, LaunchRecord, Memory
from kvass.backends.cpu import threads
from kvass.backends.cpu.jit import NativeCode
from kvass.backends.cpu.mathlib import host_features
from kvass.errors import DeviceError
from kvass.ir import Function, Launch, reachable, walk
from kvass.ir.runtime import NO_FAILURE

_WORTH_LANES = 0.03
"""Seconds of scalar work, done or in sight, from which it pays to compile the lanes."""
_WORTH_THREADS = 100e-6
_CHUNK_SECONDS = 1e-3 * max(1, threads.COUNT / 16)
"""Long enough that workers seldom wait for the GIL between chunks."""
_WIDTHS = (4, 8, 16, 32)


class _Variant:
    def __init__(self, item: Function, width: int) -> None:
        self.width = width
        entries, self.sites = passes.lower_kernel(
            item, lanes=width, has_stack=True, chunks_at_once=64
        )
        self.code = NativeCode(entries, level=2 if width == 1 else 1)
        self.run = self.code.function(entries[0], holds_gil=False)
        ops = [op for function in reachable(entries) for op in walk(function.body)]
        self.may_run_long = any(op.code == "cancelled" for op in ops)
        # No round of calls can need more stack than a slot for every value in the program.
        self.deepest = threads.STACK_SIZE // (256 + 8 * width * sum(len(op.results) for op in ops))


def _width_for(item: Function) -> int:
    """More lanes than a register holds hide latency, until values spill and builds drag."""
    size = sum(1 for function in reachable([item]) for _ in walk(function.body))
    registers = 4 if size < 60 else 2 if size < 1500 else 1
    return min(16, registers * (8 if host_features().get("avx512f") else 4))


def _forced_width() -> int | None:
    setting = os.environ.get("KVASS_LANES")
    if setting and setting not in ("1", *map(str, _WIDTHS)):
        raise DeviceError(f"KVASS_LANES is {setting!r}; it may be 1 (scalar code), 4, 8, 16 or 32")
    return int(setting) if setting else None


class CpuKernel(Kernel):
    def __init__(self, item: Function) -> None:
        self.item = item
        self.scalar = _Variant(item, 1)
        self.sites = self.scalar.sites
        self.variants = {1: self.scalar}
        self.lanes: _Variant | None = None
        self.lanes_wanted = threading.Lock()
        """Taken, and kept, by the thread that compiles the lanes."""
        self.seconds_per_item: float | None = None
        self.seconds_spent = 0.0
        self.speedups: list[float] = []
        self.lanes_win = False
        self.chunks_run = self.next_trial = 0

    def variant(self, width: int) -> _Variant:
        if width not in self.variants:
            self.variants[width] = _Variant(self.item, width)
        return self.variants[width]

    def run(self, memory: Memory, launch: LaunchRecord, count: int) -> None:
        launch[Launch.recursion_limit] = min(launch[Launch.recursion_limit], self.scalar.deepest)
        forced = _forced_width()
        is_brief = self.seconds_per_item and self.seconds_per_item * count < _WORTH_THREADS
        workers = 1 if is_brief else min(memory.workers, count)
        job = _Job(self, launch, count, workers, self.variant(forced) if forced else None)
        _run_workers(launch, [partial(job.work, index) for index in range(workers)], self.scalar)

    def run_alone(self, memory: Memory, launch: LaunchRecord, first: int, stop: int) -> None:
        launch[Launch.recursion_limit] = min(launch[Launch.recursion_limit], self.scalar.deepest)
        _run_workers(
            launch, [partial(self.scalar.run, launch.place, 0, first, stop, 1)], self.scalar
        )

    def note_trial(self, speedup: float) -> None:
        self.speedups.append(speedup)
        self.lanes_win = statistics.median(self.speedups) > 1
        self.next_trial = self.chunks_run + 1 + len(self.speedups) ** 2 // 8

    def strategy(self) -> str:
        cores = f"Items run on {threads.COUNT} cores, in chunks."
        if forced := _forced_width():
            return f"{cores} KVASS_LANES sets the number of lanes to {forced}."
        if not self.lanes or not self.speedups:
            return (
                f"{cores} Lanes: not tried yet. After {_WORTH_LANES * 1e3:.0f} ms of scalar work, "
                f"{_width_for(self.item)} lanes are compiled, and used if they measure faster."
            )
        verdict = "yes" if self.lanes_win else "no"
        speed = f"{statistics.median(self.speedups):.2f} times the speed of scalar code"
        return f"{cores} Lanes: {verdict}; {self.lanes.width} lanes measured {speed}."

    def source(self) -> str:
        width = _forced_width() or (self.lanes.width if self.lanes and self.lanes_win else 1)
        return self.variant(width).code.text


def _run_workers(launch: LaunchRecord, tasks: list[partial[None]], code: _Variant) -> None:
    """This thread joins in only if no item can keep it from noticing Ctrl-C, or needs a deep stack."""
    futures: list[Future[None]] = []
    try:
        futures.extend(map(threads.submit, tasks if code.may_run_long else tasks[1:]))
        if not code.may_run_long:
            tasks[0]()
        for future in futures:
            future.result()
    except BaseException:
        launch[Launch.lowest_failure] = -1  # cancels every item
        wait([future for future in futures if not future.cancel()])
        raise


class _Job:
    """Hands out the items of one call in order, in chunks that shrink towards the end."""

    def __init__(
        self,
        kernel: CpuKernel,
        launch: LaunchRecord,
        count: int,
        workers: int,
        forced: _Variant | None,
    ) -> None:
        self.kernel, self.launch, self.count = kernel, launch, count
        self.workers, self.forced = workers, forced
        self.taken = 0
        self.last_size = 1 if kernel.seconds_per_item is None else count
        self.lock = threading.Lock()

    def take(self) -> range:
        lanes = self.forced or self.kernel.lanes
        grain = 2 * lanes.width if lanes else 1
        by_time = int(_CHUNK_SECONDS / (self.kernel.seconds_per_item or _CHUNK_SECONDS))
        with self.lock:
            left = self.count - self.taken
            fair = left if self.workers == 1 else left // (2 * self.workers)
            self.last_size = max(min(by_time, fair, 4 * self.last_size) // grain, 1) * grain
            first, self.taken = self.taken, min(self.count, self.taken + self.last_size)
            return range(first, self.taken)

    def work(self, worker: int) -> None:
        kernel = self.kernel
        while self.launch[Launch.lowest_failure] == NO_FAILURE and (chunk := self.take()):
            seconds = self.run_chunk(worker, chunk)
            kernel.seconds_per_item = seconds / len(chunk)
            kernel.seconds_spent += seconds
            kernel.chunks_run += 1
            # The first chunks are mostly overhead, so they say little about the rest.
            ahead = kernel.seconds_per_item * (self.count - self.taken) * (seconds > _WORTH_THREADS)
            pays = kernel.seconds_spent + ahead > _WORTH_LANES and self.count >= _WIDTHS[-1]
            if pays and not self.forced and kernel.lanes_wanted.acquire(blocking=False):
                kernel.lanes = kernel.variant(_width_for(kernel.item))

    def run_chunk(self, worker: int, chunk: range) -> float:
        kernel, lanes = self.kernel, self.forced or self.kernel.lanes
        if lanes is None or lanes.deepest < self.launch[Launch.recursion_limit]:
            return self.run(kernel.scalar, worker, chunk)
        half = len(chunk) // (2 * lanes.width) * lanes.width
        if not self.forced and half and kernel.chunks_run >= kernel.next_trial:
            # Neighbouring items cost about the same, so two halves make a fair trial.
            wide = self.run(lanes, worker, chunk[:half])
            narrow = self.run(kernel.scalar, worker, chunk[half:])
            kernel.note_trial(narrow / (len(chunk) - half) / (wide / half))
            return wide + narrow
        whole = len(chunk) // lanes.width * lanes.width if self.forced or kernel.lanes_win else 0
        return self.run(lanes, worker, chunk[:whole]) + self.run(
            kernel.scalar, worker, chunk[whole:]
        )

    def run(self, variant: _Variant, worker: int, items: range) -> float:
        if not items or self.launch[Launch.lowest_failure] < items.start:
            return 0.0
        start = perf_counter()
        variant.run(self.launch.place, worker, items.start, items.stop, variant.width)
        return perf_counter() - start + 1e-9
