"""Spreads a kernel's items over the cores, in chunks that are handed out as workers come free."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from time import perf_counter

from kvass.backends.base import Kernel, LaunchRecord, Memory, Stalled
from kvass.backends.code import Code
from kvass.backends.cpu import threads
from kvass.backends.cpu.tuning import SHORTEST_CHUNK, Tuner, Variant
from kvass.ir import Launch
from kvass.ir.runtime import NO_FAILURE

_WORTH_THREADS = 100e-6
_CHUNK_SECONDS = 1e-3 * max(1, threads.COUNT / 16)
"""Long enough that workers seldom wait for the GIL between chunks."""
_PATIENCE, _STALL_FACTOR = 2.0, 100


class CpuKernel(Kernel):
    def __init__(self, code: Code) -> None:
        self.tuner = Tuner(code)
        self.sites = self.tuner.draft.sites

    def run(self, memory: Memory, launch: LaunchRecord, count: int) -> None:
        pace = self.tuner.seconds_per_item
        workers = 1 if pace and pace * count < _WORTH_THREADS else min(memory.workers, count)
        job = _Job(self.tuner, launch, count, workers)
        tasks = [partial(job.work, index) for index in range(workers)]
        self._run_workers(launch, tasks, job.require_progress)

    def run_alone(self, memory: Memory, launch: LaunchRecord, first: int, stop: int) -> None:
        self._run_workers(launch, [partial(self.tuner.draft.run, launch.place, 0, first, stop, 1)])

    def _run_workers(
        self,
        launch: LaunchRecord,
        tasks: list[partial[None]],
        now_and_then: Callable[[], None] = lambda: None,
    ) -> None:
        """This thread joins in unless an item could keep it from Ctrl-C, or need a deep stack."""
        code = self.tuner.draft
        launch[Launch.recursion_limit] = min(launch[Launch.recursion_limit], code.deepest)
        futures: list[Future[None]] = []
        try:
            futures.extend(map(threads.submit, tasks if code.may_run_long else tasks[1:]))
            if not code.may_run_long:
                tasks[0]()
            for future in futures:
                while not future.done() and not wait([future], _PATIENCE).done:
                    now_and_then()
                future.result()
        except BaseException:
            launch[Launch.lowest_failure] = -1  # cancels every item
            wait([future for future in futures if not future.cancel()])
            raise

    def build_everything(self) -> None:
        self.tuner.upgrade()

    def strategy(self) -> str:
        return f"Items run on {threads.COUNT} cores, in chunks. {self.tuner.verdict()}"

    def source(self) -> str:
        tuner = self.tuner
        return (tuner.forced() or (tuner.lanes_win and tuner.lanes) or tuner.scalar).text()


class _Job:
    """Hands out the items of one call in order, in chunks that shrink towards the end."""

    def __init__(self, tuner: Tuner, launch: LaunchRecord, count: int, workers: int) -> None:
        self.tuner, self.launch, self.count, self.workers = tuner, launch, count, workers
        self.forced = tuner.forced()
        self.taken = 0
        self.last_size = 1 if tuner.seconds_per_item is None else count
        self.lock = threading.Lock()
        self.deadlines: dict[int, float] = {}
        """For each worker that is running lanes."""

    def take(self) -> range:
        lanes = self.forced or self.tuner.lanes
        grain = 2 * lanes.width if lanes and self.count >= 2 * lanes.width * self.workers else 1
        grain = self.forced.width if self.forced else grain
        pace = self.tuner.seconds_per_item or _CHUNK_SECONDS
        by_time, fewest = int(_CHUNK_SECONDS / pace), int(SHORTEST_CHUNK / pace)
        with self.lock:
            left = self.count - self.taken
            fair = left if self.workers == 1 else max(fewest, left // (2 * self.workers))
            self.last_size = max(min(by_time, fair, 4 * self.last_size) // grain, 1) * grain
            first, self.taken = self.taken, min(self.count, self.taken + self.last_size)
            return range(first, self.taken)

    def require_progress(self) -> None:
        """An endless item can keep an earlier one in its lanes from ever reaching its exception."""
        if any(deadline < perf_counter() for deadline in list(self.deadlines.values())):
            self.tuner.give_up_lanes()
            raise Stalled

    def work(self, worker: int) -> None:
        while self.launch[Launch.lowest_failure] == NO_FAILURE and (chunk := self.take()):
            seconds = self.run_chunk(worker, chunk)
            self.tuner.note_chunk(len(chunk), seconds, self.count - self.taken)

    def run_chunk(self, worker: int, chunk: range) -> float:
        tuner, lanes = self.tuner, self.forced or self.tuner.lanes
        if lanes is None or lanes.deepest < self.launch[Launch.recursion_limit]:
            return self.run(tuner.scalar, worker, chunk)
        half = len(chunk) // (2 * lanes.width) * lanes.width
        if not self.forced and half and tuner.wants_trial():
            # Neighbouring items cost about the same, so two halves make a fair trial.
            wide = self.run(lanes, worker, chunk[:half])
            narrow = self.run(tuner.scalar, worker, chunk[half:])
            tuner.note_trial(narrow / (len(chunk) - half) / (wide / half))
            return wide + narrow
        whole = len(chunk) // lanes.width * lanes.width if self.forced or tuner.lanes_win else 0
        return self.run(lanes, worker, chunk[:whole]) + self.run(
            tuner.scalar, worker, chunk[whole:]
        )

    def run(self, variant: Variant, worker: int, items: range) -> float:
        start = perf_counter()
        if items and items.start < self.launch[Launch.lowest_failure]:
            if variant.width > 1:
                expected = len(items) * (self.tuner.seconds_per_item or 0)
                self.deadlines[worker] = start + _PATIENCE + _STALL_FACTOR * expected
            variant.run(self.launch.place, worker, items.start, items.stop, variant.width)
            self.deadlines.pop(worker, None)
        return perf_counter() - start + 1e-9
