"""One launch on a heap that holds its arguments: run, then hand back results or an error."""

import random
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from kvass import ir, phases
from kvass.backends.base import LaunchRecord, Memory, Record
from kvass.heap import cpython
from kvass.heap.image import HeapFull, Image, Mark
from kvass.heap.ledger import SHARED
from kvass.interpreter import collector_paused
from kvass.ir import Launch, Reason
from kvass.ir.runtime import LASTING_CHUNK, NO_FAILURE, Site
from kvass.launch import failures
from kvass.launch.program import Entry, Program
from kvass.launch.request import Column, Request
from kvass.launch.setbacks import ArenaFull, Inquiry, ItemFailed, Relearn
from kvass.launch.tracebacks import trace_of, with_trace
from kvass.launch.waves import Waves, next_serial
from kvass.live.host import MISSING
from kvass.live.lessons import Choices, Lessons
from kvass.live.protocol import Arguments

_WIDEST_GROUP = 32
"""Lanes report the first item of a group that failed, so the culprit is among this many."""
_FIRST_ARRAY_OWNER = 1 << 40
"""An array of items has an owner of its own, beyond any item's index."""


def copy_column(image: Image, entry: Entry, position: int, column: Column) -> int:
    if isinstance(column, list):
        return image.copy_column(entry.index, position, column, len(column), 0)
    owner = (
        SHARED
        if isinstance(column, range) or _rows_overlap(column)
        else _FIRST_ARRAY_OWNER + position
    )
    return image.copy_column(entry.index, position, [column], 1, owner)


def _rows_overlap(array: np.ndarray) -> bool:
    """Errs towards yes. Each stride must step over all that the smaller ones span."""
    reach = array.itemsize
    for stride, extent in sorted(
        (abs(s), n) for s, n in zip(array.strides, array.shape, strict=True) if n > 1
    ):
        if stride < reach:
            return True
        reach += stride * (extent - 1)
    return False


def require_distinct_items(entry: Entry, columns: Sequence[Column], lessons: Lessons) -> None:
    """An item's writes to itself are not checked, which only holds if it is listed once."""
    if not entry.own_classes:
        return
    lists = [column for column in columns if isinstance(column, list)]
    ordered = np.sort(np.concatenate(list(map(cpython.addresses, lists))))
    if not (ordered[1:] == ordered[:-1]).any():
        return
    first_use: dict[int, int] = {}
    for column in lists:
        for index, item in enumerate(column):
            if type(item) in entry.own_classes and first_use.setdefault(id(item), index) != index:
                lessons.sharing = Choices()
                raise Relearn


def fill_in(
    launch: LaunchRecord,
    arguments: Record,
    memory: Memory,
    lasting: range,
    count: int,
    serial: int = 0,
) -> None:
    memory.bytes(launch.place, launch.place + launch.SIZE)[:] = 0
    settings = {
        Launch.arguments: arguments.place,
        Launch.arenas: memory.end,
        Launch.arena_size: memory.arena_size,
        Launch.lasting: lasting.start,
        Launch.lasting_chunks: min(len(lasting) // LASTING_CHUNK, 1 << 30),
        Launch.first_serial: serial,
        Launch.serial_step: 2 * count,
        Launch.recursion_limit: sys.getrecursionlimit(),
        Launch.lowest_failure: NO_FAILURE,
    }
    for field, value in settings.items():
        launch[field] = value


class Run:
    def __init__(
        self, program: Program, entry: Entry, image: Image, request: Request, start: Mark
    ) -> None:
        """What the heap holds from `start` on is for this call alone, and not yet uploaded."""
        self.program, self.entry, self.image, self.request = program, entry, image, request
        self.memory, self.start = image.memory, start
        phases.enter("copy_in")

    def launch(
        self, roots: int, columns: list[int], lessons: Lessons, serial: int, inquiry: Inquiry | None
    ) -> int:
        """Returns the first serial number that is still free."""
        image, memory, count = self.image, self.memory, self.request.result_count
        arguments = Record(image.reserve(Arguments.offset(len(columns))))
        launch = LaunchRecord(image.reserve(LaunchRecord.SIZE))
        uploaded = image.top
        self.results, self.fills_out = self._place_results()
        self.printed = image.reserve(self.request.count * (self.entry.printed_size or 0))
        waves = Waves(self, launch, arguments) if self.entry.sharing else None
        self.lasting = image.reserve(0)
        self.roots = arguments[Arguments.roots] = roots
        arguments[Arguments.results] = self.results
        arguments[Arguments.printed] = self.printed
        arguments[Arguments.count] = self.request.count
        arguments[Arguments.block_size] = self.request.block_size
        for position, place in enumerate(columns):
            Record(arguments.place + Arguments.offset(position))[Arguments.column] = place
        fill_in(launch, arguments, memory, range(self.lasting, memory.end), count, serial)
        memory.upload(self.start.top, uploaded)
        phases.enter("run")
        if waves:
            waves.run(lessons, inquiry)
        elif inquiry:
            stop = min(count, inquiry.suspect + _WIDEST_GROUP)
            self.entry.kernel.run_alone(memory, launch, inquiry.suspect, stop)
        else:
            self.entry.kernel.run(memory, launch, count)
        if self.has_failed(launch) and not inquiry:
            raise ItemFailed(Inquiry(launch[Launch.lowest_failure]))
        if inquiry:
            raise self.diagnosis(launch.failure(self.entry.kernel.sites), lessons)
        return next_serial(launch)

    def has_failed(self, launch: LaunchRecord) -> bool:
        if not 0 <= launch[Launch.chunks_taken] <= launch[Launch.lasting_chunks]:
            raise HeapFull
        self.end = self.lasting + launch[Launch.chunks_taken] * LASTING_CHUNK
        return launch[Launch.lowest_failure] != NO_FAILURE

    def _place_results(self) -> tuple[int, bool]:
        """Straight into `out`, if the device can see it and no item can."""
        out, row = self.request.out, self.entry.signature.out
        if out is None or row is None:
            return self.image.reserve(self.request.result_count * self.entry.result_size), False
        if self.program.device.shares_host_memory and out.flags.c_contiguous:
            if not (self.image.has_arrays and self.image.spans().overlapping(out).any()):
                return out.ctypes.data, True
        return self.image.reserve(out.nbytes), False

    def diagnosis(self, sites: list[Site], lessons: Lessons) -> BaseException:
        reason = sites[0].reason if sites else None
        if reason in (None, Reason.ARENA_FULL):  # lanes need more of the arena than one item does
            return ArenaFull()
        if failures.learn(lessons, reason, is_wide=self.program.is_wide):
            return Relearn()
        error, origin = self._exception(reason)
        return with_trace(error, self.program.relocate(failures.ending_at(trace_of(sites), origin)))

    def _exception(self, reason: Any) -> tuple[BaseException, ir.Trace]:
        """The exception, and where it began if it has been caught on its way."""
        if (plain := failures.plain_exception(reason, self.program.failures)) is not None:
            return plain, ()
        self.memory.download(self.memory.start, self.end)
        self.memory.download(self.memory.end, self.memory.end + self.memory.arena_size)
        error, origin = self.image.make_exception(self.roots, reason)
        return error, self.program.origins[origin]

    def finish(self) -> Any:
        """Make the results, and write back the objects that were copied for this call alone."""
        entry, image, memory, request = self.entry, self.image, self.memory, self.request
        phases.enter("copy_out")
        if entry.returns_places or (entry.writes and self.program.relinks):
            memory.download(memory.start, self.end)
        elif not entry.signature.out_is_column:
            memory.download(self.start.top if entry.writes else self.results, self.end)
        elif entry.writes:
            memory.download(self.start.top, self.results)
        with collector_paused():
            first_new = image.mark().entries
            results: Any = request.out
            if results is None:
                results = image.make_list(
                    "results", entry.index, self.results, request.result_count
                )
            printed = (
                image.make_list("printed", entry.index, self.printed, request.count)
                if entry.printed_size
                else []
            )
            image.write_back(self.start.entries if entry.writes else first_new)
        if isinstance(results, np.ndarray) and not (
            self.fills_out or entry.signature.out_is_column
        ):
            rows = memory.bytes(self.results, self.results + results.nbytes)
            results[...] = rows.view(results.dtype).reshape(results.shape)
        for texts in printed:
            if texts is not MISSING:
                print(*texts, sep="", end="")
        if self.program.uses_random:
            random.random()  # so that the next call's streams differ
        return results
