"""Runs items that write to shared objects: a wave of items, then the updates that they left.

The waves keep the log of updates small. After a clash, an update that did not wait is made to, one
that should not have waited no longer does, and what is left is a RaceError.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NoReturn

import numpy as np

from kvass.backends.base import Kernel, LaunchRecord, Record
from kvass.errors import Error, RaceError
from kvass.ir import Launch, Reason, Trace
from kvass.ir.runtime import LASTING_CHUNK, NO_FAILURE, SERIAL_UNIT, Stamp
from kvass.launch.setbacks import Clash, Inquiry, ItemFailed, Relearn
from kvass.launch.tracebacks import trace_of, with_trace
from kvass.live.lessons import Lessons, Line
from kvass.live.protocol import CANNOT_WAIT, Arguments

if TYPE_CHECKING:
    from kvass.launch.run import Run

_SMALLEST_WAVE, _LARGEST_WAVE, _FASTEST_GROWTH = 64, 1 << 20, 64
_LOG_BYTES = {"cpu": 4 << 20, "gpu": 128 << 20}
"""What a wave aims to log: a cache's worth, or enough to be worth a transfer."""


def next_serial(launch: LaunchRecord) -> int:
    return launch[Launch.first_serial] - launch[Launch.serials_used] * SERIAL_UNIT


class Waves:
    def __init__(self, run: Run, launch: LaunchRecord, arguments: Record) -> None:
        """All that the heap holds so far is watched."""
        assert run.entry.sharing
        self.owner, self.launch, self.arguments = run, launch, arguments
        self.sharing, self.memory = run.entry.sharing, run.memory
        self.count = run.request.result_count
        if self.count > Stamp.MOST_ITEMS:
            raise Error(f"at most {Stamp.MOST_ITEMS:,} items can write to objects that they share")
        self.stamps_size = 4 * -(-(arguments.place - self.memory.start) // self.sharing.grain)
        self.heads = run.image.reserve(8 * min(self.count, _LARGEST_WAVE))
        self.stamps = run.image.reserve(self.stamps_size)
        arguments[Arguments.heads] = self.heads

    def run(self, lessons: Lessons, inquiry: Inquiry | None) -> None:
        """An inquiry that finds a failure raises what it has learnt."""
        self.lessons, self.inquiry = lessons, inquiry
        self._clear_stamps()
        launch, first, size = self.launch, 0, _SMALLEST_WAVE
        suspect = inquiry.suspect if inquiry else self.count
        budget = _LOG_BYTES[self.owner.program.device.info.kind]
        while first < self.count:
            stop = min(first + size, suspect if first < suspect else self.count)
            before = launch[Launch.chunks_taken]
            self._run_items(first, stop, is_alone=first >= suspect)
            logged = launch[Launch.chunks_taken]
            self._replay(stop - first)
            if self.sharing.only_logs_last and launch[Launch.chunks_taken] == logged:
                launch[Launch.chunks_taken] = before
            fitting = (stop - first) * budget // max(1, (logged - before) * LASTING_CHUNK)
            size = max(_SMALLEST_WAVE, min(fitting, size * _FASTEST_GROWTH, _LARGEST_WAVE))
            first = stop

    def _clear_stamps(self) -> None:
        launch, memory = self.launch, self.memory
        launch[Launch.watched], launch[Launch.stamps] = memory.start, self.stamps
        launch[Launch.watched_size] = self.arguments.place - memory.start
        stamps = memory.bytes(self.stamps, self.stamps + self.stamps_size).view(np.int32)
        stamps[:] = 0
        if self.inquiry and (clash := self.inquiry.clash):
            stamps[clash.slot // 4] = clash.stamp
        memory.upload(self.stamps, self.stamps + self.stamps_size)

    def _launch(self, kernel: Kernel, first: int, count: int, *, is_alone: bool) -> bool:
        """Returns whether an item failed."""
        launch = self.launch
        launch[Launch.first_serial], launch[Launch.first_item] = next_serial(launch), first
        launch[Launch.serials_used] = launch[Launch.trace_length] = 0
        launch[Launch.lowest_failure] = NO_FAILURE
        if is_alone:
            kernel.run_alone(self.memory, launch, 0, count)
        else:
            kernel.run(self.memory, launch, count)
        return self.owner.has_failed(launch)

    def _run_items(self, first: int, stop: int, *, is_alone: bool) -> None:
        kernel = self.owner.entry.kernel
        if not self._launch(kernel, first, stop - first, is_alone=is_alone):
            return
        failed = self.launch[Launch.lowest_failure]
        if not is_alone:
            raise ItemFailed(Inquiry(first + failed, self.inquiry and self.inquiry.clash))
        error = self._diagnosis(kernel)
        self._replay(failed + 1)  # an earlier update may have failed first
        raise error

    def _replay(self, count: int) -> None:
        memory = self.memory
        if not self.sharing.waiting:
            return
        memory.download(memory.start, self.owner.end)
        self.arguments[Arguments.wave_size] = count
        has_failed = self._launch(
            self.owner.entry.replay, self.count, 1, is_alone=bool(self.inquiry)
        )
        memory.upload(memory.start, self.owner.end)
        if has_failed and not self.inquiry:
            raise ItemFailed(Inquiry(self.count))
        if has_failed:
            memory.upload(memory.end, memory.end + memory.arena_size)
            raise self._diagnosis(self.owner.entry.replay)

    def _diagnosis(self, kernel: Kernel) -> BaseException:
        """Raises whatever outranks an item's own exception, and returns that otherwise."""
        sites, choices = self.launch.failure(kernel.sites), self.lessons.sharing
        assert choices and self.inquiry
        if sites[0].reason == CANNOT_WAIT:
            choices.immediate.update(self._updates(trace_of(sites))[-1:])
            raise Relearn
        if sites[0].reason != Reason.RACE:
            error = self.owner.diagnosis(sites, self.lessons)
            if isinstance(error, Relearn):
                raise error
            return error
        slot = self.launch[Launch.clash] - self.stamps
        clash = Clash(slot, self.launch[Launch.clashing_stamp], trace_of(sites))
        if not self.inquiry.clash:
            raise ItemFailed(Inquiry(self.count, clash))
        self._settle(clash, self.inquiry.clash)

    def _updates(self, trace: Trace) -> list[Line]:
        lines = (self.sharing.candidates.get((each.file, each.line)) for each in trace)
        return [line for line in lines if line]

    def _settle(self, earlier: Clash, later: Clash) -> NoReturn:
        choices, sides = self.lessons.sharing, [earlier, later]
        assert choices
        relocate = self.owner.program.relocate
        shown = [side._replace(trace=relocate(side.trace)) for side in (later, earlier)]
        actions = " what ".join(map(self._describe, shown))
        remedy = "Return the value instead, and combine the results afterwards."
        error = with_trace(RaceError(f"{actions}. {remedy}"), shown[0].trace)
        if replayed := [side for side in sides if Stamp.item(side.stamp) == self.count]:
            if choices.guesses and not choices.waiting.issuperset(self._updates(replayed[0].trace)):
                choices.guesses = False
                raise Relearn(error)
        else:
            lines = {line for side in sides for line in self._updates(side.trace)[-1:]}
            if untried := lines - choices.waiting - choices.immediate - self.sharing.waiting:
                choices.waiting |= untried
                raise Relearn(error)
        raise error

    def _describe(self, side: Clash) -> str:
        index = Stamp.item(side.stamp)
        who = f"item {index * self.owner.request.block_size}" if index < self.count else "an item"
        verb = (
            "updates"
            if index == self.count
            else "writes"
            if side.stamp < Stamp.SEVERAL_READERS
            else "reads"
        )
        where = "".join(f" (line {at.line} of {at.file})" for at in side.trace[-1:])
        return f"{who}{where} {verb}"
