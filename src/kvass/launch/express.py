"""A short way through small calls of a program that is warm, in the caller's own thread.

It keeps a heap of its own, with the records of a launch already filled in. A call changes nothing
until it succeeds, so at any setback it is simply left to the general way.
"""

import os
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from kvass.backends.base import LaunchRecord, Record
from kvass.backends.cpu import threads
from kvass.backends.cpu.device import CpuMemory
from kvass.backends.cpu.kernel import CpuKernel
from kvass.heap.image import Image
from kvass.heap.ledger import SHARED, State
from kvass.ir import Field, Launch
from kvass.ir.runtime import NO_FAILURE
from kvass.launch import run
from kvass.launch.program import Program
from kvass.live.protocol import Arguments

MOST_ITEMS = 2048
MOST_SECONDS = 200e-6
"""A longer call gains more from other cores."""
_HEAP_SIZE, _LASTING_SIZE, _ARENA_SIZE, _STACK_SIZE = 1 << 20, 1 << 18, 1 << 18, 1 << 17
_MOST_OPEN = 64
_SECONDS_BETWEEN_REPORTS = 0.05
_CLASSES = {"objects": list, "range": range, "array": np.ndarray}

_open: dict[tuple[int, bool], "Express"] = {}


def _key(function: Any, out: Any) -> tuple[int, bool]:
    """Only a hint: the copier checks the function as it does any argument."""
    if type(function) is MethodType:
        function = function.__func__
    if type(function) is FunctionType:
        return id(function.__code__), out is None
    return id(function if isinstance(function, type) else type(function)), out is None


def attempt(function: Any, iterables: Sequence[Any], out: Any) -> Any:
    """The results, or None."""
    express = _open.get(_key(function, out))
    if express is None or not express.lock.acquire(False):
        return None
    try:
        return express.call(function, iterables, out)
    finally:
        express.reset()
        express.lock.release()


def offer(program: Program, function: Any, count: int, out: Any) -> None:
    """After a call has gone the general way."""
    (entry,), kernel = program.entries, program.entries[0].kernel
    is_special = entry.sharing or entry.writes_arrays or entry.printed_size or entry.signature.folds
    if is_special or program.uses_random or not isinstance(kernel, CpuKernel):
        return
    if count > MOST_ITEMS or count * (kernel.tuner.seconds_per_item or 1) > MOST_SECONDS:
        return
    row_size = entry.result_size if entry.signature.out is None else entry.signature.out.itemsize
    program.small_calls += 1
    # At each power of two, so that one which keeps closing costs next to nothing.
    if program.small_calls.bit_count() == 1 and row_size * MOST_ITEMS < _HEAP_SIZE // 4:
        if len(_open) >= _MOST_OPEN:
            _open.clear()
        key = _key(function, out)
        _open[key] = Express(program, kernel, key, row_size)


def _word(field: Field, size: int = 8) -> int:
    return (field.offset or 0) // size


_RESULT, _COUNT, _ROOTS = map(_word, (State.result, Arguments.count, Arguments.roots))
_FAILURE, _FIRST_COLUMN = _word(Launch.lowest_failure, 4), Arguments.offset(0) // 8


class Express:
    def __init__(self, program: Program, kernel: CpuKernel, key: Any, row_size: int) -> None:
        (entry,) = program.entries
        self.program, self.tuner, self.key = program, kernel.tuner, key
        self.lock = threading.Lock()
        self.classes = [_CLASSES[kind] for kind in entry.signature.columns]
        self.needs_distinct, self.row = bool(entry.own_classes), entry.signature.out
        self.writes_back = entry.writes or entry.returns_places
        image = self.image = Image(program, CpuMemory(_HEAP_SIZE, _ARENA_SIZE))
        self.arguments = Record(image.reserve(Arguments.offset(len(self.classes))))
        self.launch = LaunchRecord(image.reserve(LaunchRecord.SIZE))
        self.results = self.arguments[Arguments.results] = image.reserve(row_size * MOST_ITEMS)
        lasting = image.reserve(_LASTING_SIZE)
        run.fill_in(
            self.launch, self.arguments, image.memory, range(lasting, image.top), MOST_ITEMS
        )
        self._launch_bytes = memoryview(self.launch.words).cast("B")[: Launch.layout.size]
        self._blank_launch = bytes(self._launch_bytes)
        self._top, self._spent, self._items = image.top, 0.0, 0
        self._choose_code()

    def _choose_code(self) -> None:
        program, variant = self.program, self.tuner.scalar
        self.variant, self._depth = variant, variant.deepest * _STACK_SIZE // threads.STACK_SIZE
        names = ["copy_roots_0", "write_back", *["make_results_0"] * (self.row is None)]
        self.copy_roots, self.write_back, *self.make_results = (program.entry(n)[0] for n in names)
        self.copy_columns = [
            program.entry(f"copy_column_0_{i}")[0] for i in range(len(self.classes))
        ]

    def close(self) -> Any:
        _open.pop(self.key, None)

    def reset(self) -> None:
        self.image.reset(self._top)

    def call(self, function: Any, iterables: Sequence[Any], out: Any) -> Any:
        if list(map(type, iterables)) != self.classes:
            return None
        try:
            count = len(iterables[0])
            if not 0 < count <= MOST_ITEMS or (
                len(iterables) > 1 and not self._are_even(iterables)
            ):
                return None
        except (OverflowError, TypeError):
            return None
        if out is not None and not self._fits(out, count):
            return None
        for _, get, expected in self.program.guards:
            if get() is not expected:
                return self.close()
        if not self._copy_in(function, iterables, count) or not self._run(count):
            return self.close()
        return self._copy_out(count, out)

    def _are_even(self, iterables: Sequence[Any]) -> bool:
        return len(set(map(len, iterables))) == 1

    def _fits(self, out: Any, count: int) -> bool:
        assert self.row is not None
        is_array = type(out) is np.ndarray and out.flags.writeable
        return is_array and out.dtype == self.row.base and out.shape == (count, *self.row.shape)

    def _copy_in(self, function: Any, iterables: Sequence[Any], count: int) -> bool:
        image, arguments = self.image, self.arguments.words
        copier, state, outcome = image.launch.place, image.state.words, image.launch.ints
        if self.needs_distinct and not self._are_distinct(iterables):
            return False
        roots = self.program.roots(function) if self.program.getters else (function,)
        image.objects.append(roots)
        self.copy_roots(copier, id(roots))
        arguments[_ROOTS], arguments[_COUNT], at = state[_RESULT], count, _FIRST_COLUMN
        for copy, column in zip(self.copy_columns, iterables, strict=False):
            if outcome[_FAILURE] != NO_FAILURE:
                return False
            if type(column) is list:
                copy(copier, id(column), count, 0)
            else:
                image.objects.append([column])
                copy(copier, id(image.objects[-1]), 1, SHARED)
            arguments[at], at = state[_RESULT], at + 1
        return outcome[_FAILURE] == NO_FAILURE

    def _are_distinct(self, iterables: Sequence[Any]) -> bool:
        objects = [id(item) for column in iterables if type(column) is list for item in column]
        return len(set(objects)) == len(objects)

    def _run(self, count: int) -> bool:
        launch, variant = self.launch, self.variant
        self._launch_bytes[:] = self._blank_launch
        began = time.perf_counter()
        if variant.may_run_long:
            launch[Launch.recursion_limit] = min(self._depth, sys.getrecursionlimit())
            _watchdog.watch(self, began)
        try:
            variant.run(launch.place, 0, 0, count, 1)
        finally:
            _watchdog.running.pop(self, None)
        seconds = time.perf_counter() - began
        self._spent, self._items = self._spent + seconds, self._items + count
        if self._spent > _SECONDS_BETWEEN_REPORTS or seconds > 5 * MOST_SECONDS:
            self._report(count)
        return launch.ints[_FAILURE] == NO_FAILURE

    def _report(self, count: int) -> None:
        """The tuner decides whether better code has come to be worth building."""
        self.tuner.note_chunk(self._items, self._spent, 0)
        self.program.copied += self._items
        if (
            count * self._spent / self._items > MOST_SECONDS
            or self._spent < _SECONDS_BETWEEN_REPORTS
        ):
            self.program.small_calls = 0
            self.close()
        self._spent, self._items = 0.0, 0
        self._choose_code()

    def _copy_out(self, count: int, out: Any) -> Any:
        copier, holder = self.image.launch.place, [out]
        if out is None:
            self.make_results[0](copier, self.results, count, id(holder))
        if self.writes_back:
            self.write_back(copier, 0)
        if out is not None:
            rows = self.image.memory.bytes(self.results, self.results + out.nbytes)
            out[...] = rows.view(out.dtype).reshape(out.shape)
        return holder[-1]


class _Watchdog:
    """Cancels a call that turns out long, since its thread cannot answer Ctrl-C meanwhile."""

    _TICK, _TICKS_AWAKE = 0.05, 40

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.running: dict[Express, float] = {}
        self._is_awake = False

    def watch(self, express: Express, began: float) -> None:
        self.running[express] = began
        if not self._is_awake:
            self._is_awake = True
            with suppress(RuntimeError):  # the interpreter is shutting down
                threading.Thread(target=self._serve, name="kvass-watchdog", daemon=True).start()

    def _serve(self) -> None:
        for _ in range(self._TICKS_AWAKE):
            self._tick()
        self._is_awake = False
        while self.running and not self._is_awake:
            self._tick()

    def _tick(self) -> None:
        time.sleep(self._TICK)
        for express, began in self.running.copy().items():
            if time.perf_counter() - began > self._TICK:
                express.launch[Launch.lowest_failure] = -1


_watchdog = _Watchdog()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_watchdog.reset)
