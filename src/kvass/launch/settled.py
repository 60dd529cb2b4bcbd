"""A heap that outlives its calls.

A resident argument is copied once, and settles on the device. Any other argument is copied after
it, and is written back and forgotten when its call ends.
"""

from collections.abc import Hashable, Iterator, Set
from contextlib import contextmanager
from typing import Any

import numpy as np

from kvass.backends.base import Memory
from kvass.heap.image import Image, Mark
from kvass.heap.snapshot import kind_of
from kvass.interpreter import collector_paused
from kvass.launch import run
from kvass.launch.program import Entry, Program
from kvass.launch.request import Column, Request
from kvass.launch.setbacks import Inquiry
from kvass.launch.watch import Watch, changed_on_host
from kvass.live.lessons import Lessons
from kvass.live.protocol import Descriptor


class Tangled(Exception):
    """An array of this call overlaps a resident one, so one of the two would be out of date."""


class SettledHeap:
    def __init__(self, program: Program, memory: Memory, *, changed_arrays: bool) -> None:
        self.program, self.image = program, Image(program, memory)
        self.watch = Watch(program.read_names)
        self.is_usable = True
        self.placed: dict[tuple[int, int, int], tuple[int, int]] = {}
        """Each resident column's place and length, by kernel, position and id of the iterable."""
        self._distinct: set[Hashable] = set()
        self._linked: list[Any] = []
        """Objects of finished calls that resident ones may refer to."""
        self._serial = 0
        self._changed = False
        self.changed_arrays = changed_arrays
        """Whether the host's view of some resident array is out of date."""

    @contextmanager
    def settling(self) -> Iterator[list[Any]]:
        """What the body copies stays. The list is for further objects to watch."""
        image, before = self.image, self.image.mark()
        also: list[Any] = []
        try:
            yield also
        except BaseException:
            image.rewind(before)
            raise
        if image.mark().entries > before.entries or also:
            image.settle(before)
            self.watch.note_copied(image.objects[before.objects :] + also)

    def refresh(self, live: Any) -> None:
        self.is_usable = False  # until the record is whole again
        before = self.image.mark()
        with self.settling():
            self.image.refresh(live)
        self.image.memory.upload(before.top, self.image.top)
        self.is_usable = True

    def place(self, entry: Entry, position: int, iterable: Any, column: Column) -> int:
        key = entry.index, position, id(iterable)
        if key not in self.placed:
            self.placed[key] = run.copy_column(self.image, entry, position, column), len(column)
        place, length = self.placed[key]
        if length != len(column):
            raise changed_on_host(iterable, "contents")
        return place

    def _settle_column(self, entry: Entry, position: int, iterable: Any, column: Column) -> int:
        with self.settling() as also:
            if (entry.index, position, id(iterable)) not in self.placed:
                also.append(iterable)
            return self.place(entry, position, iterable, column)

    def launch(
        self,
        entry: Entry,
        request: Request,
        resident: Set[int],
        keeps_function: bool,
        lessons: Lessons,
        inquiry: Inquiry | None,
    ) -> tuple[Any, bool]:
        """Returns the result, and whether the function brought in objects that items may change."""
        image, program, first = self.image, self.program, self.image.mark()
        places = {
            i: self._settle_column(entry, i, request.iterables[i], request.columns[i])
            for i in sorted(resident)
        }
        start = before_roots = image.mark()
        if keeps_function:
            with self.settling():
                roots = image.copy_roots(entry.index, program.roots(request.function))
            if image.mark().entries > start.entries:
                start = image.mark()
        brought = any(
            kind_of(live) in program.written_names for live in image.objects[before_roots.objects :]
        )
        launch = run.Run(program, entry, image, request, start)
        try:
            if not keeps_function:
                roots = image.copy_roots(entry.index, program.roots(request.function))
            columns = [
                places.get(i) or run.copy_column(image, entry, i, column)
                for i, column in enumerate(request.columns)
            ]
            self._check(entry, request, first, lessons, len(resident) == len(columns))
            has_guests = image.mark().entries > start.entries
            self._run(launch, roots, columns, lessons, inquiry)
            result = launch.finish()
            if entry.signature.out_is_column:
                self._fill_out(launch)
            if program.relinks and (entry.writes or entry.returns_places):
                self._linked += image.objects[start.objects :]
                # Links that were made without regard to owners may have changed who reaches what.
                upsets_owners = entry.relinks and program.tracks_owners and not entry.needs_owners
                self.is_usable = not (has_guests or entry.returns_places or upsets_owners)
                start = start._replace(top=launch.end)
        finally:
            image.rewind(start)
        return result, brought

    def _check(
        self, entry: Entry, request: Request, first: Mark, lessons: Lessons, is_all_resident: bool
    ) -> None:
        key = entry.index, *map(id, request.iterables)
        if key not in self._distinct:
            run.require_distinct_items(entry, request.columns, lessons)
            if is_all_resident:
                self._distinct.add(key)
        out = None if entry.signature.out_is_column else request.out
        may_differ = self.changed_arrays or entry.writes_arrays or entry.signature.out_is_column
        if (out is None and not may_differ) or not self.image.has_arrays:
            return
        spans = self.image.spans()
        is_copy = (spans.place != spans.low) & (spans.descriptor < self.image.settled_top)
        if out is not None and (is_copy & spans.overlapping(out)).any():
            raise Tangled
        if (
            may_differ
            and self.image.mark().entries > first.entries
            and is_copy[spans.tangled()].any()
        ):
            raise Tangled

    def _run(
        self,
        launch: run.Run,
        roots: int,
        columns: list[int],
        lessons: Lessons,
        inquiry: Inquiry | None,
    ) -> None:
        entry, memory = launch.entry, self.image.memory
        needs_undo = entry.writes and (entry.kernel.sites or entry.sharing)
        if entry.writes_arrays:
            self.image.share_overlapping_arrays()
        if needs_undo:
            memory.checkpoint(memory.start, launch.start.top)
        try:
            self._serial = launch.launch(roots, columns, lessons, self._serial, inquiry)
        except BaseException:
            if needs_undo:
                memory.roll_back()
            raise
        self._changed |= entry.writes
        self.changed_arrays |= entry.writes_arrays

    def _fill_out(self, launch: run.Run) -> None:
        out, spans = launch.request.columns[-1], self.image.spans()
        (row,) = (spans.host == id(out)).nonzero()[0]
        self.image.memory.move(
            int(spans.place[row]), launch.results, int(spans.high[row] - spans.low[row])
        )
        self.image.set_word(int(spans.descriptor[row]), Descriptor.dirty, 1)
        self._changed = self.changed_arrays = True

    def changeable_objects(self, *, by_a_further_call: bool) -> list[Any]:
        """What may differ from the host's view once everything has been written back."""
        if not (self._changed or by_a_further_call):
            return []
        with_arrays = self.changed_arrays or np.ndarray in self.program.written_names
        return [
            live for live in self.image.objects if with_arrays or not isinstance(live, np.ndarray)
        ]

    def write_back(self) -> None:
        """The heap is of no further use afterwards."""
        self.is_usable = False
        if self._changed:
            self.image.memory.download(self.image.memory.start, self.image.top)
            with collector_paused():
                self.image.write_back(0)
        self._changed = False
