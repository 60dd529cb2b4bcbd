"""The calls of one `resident` block.

A new function, wider types and a full heap all lead to the same thing: the state moves to a new
heap, built if need be by a new program that has a kernel for every function so far.
"""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from types import FunctionType
from typing import Any

import numpy as np

from kvass.backends.base import Device
from kvass.errors import RaceError
from kvass.heap.image import Stale
from kvass.heap.snapshot import kind_of
from kvass.launch.attempts import Attempts, PlainCall
from kvass.launch.family import family_for
from kvass.launch.program import Entry, Examples, Program
from kvass.launch.request import Column, Request
from kvass.launch.setbacks import Inquiry
from kvass.launch.settled import SettledHeap, Tangled
from kvass.launch.watch import Withheld, is_large, nearby
from kvass.live import host


def _every_attribute(live: Any) -> Iterable[str]:
    if type(live) is FunctionType:
        return live.__code__.co_freevars
    if host.why_unsupported(type(live)):
        return ()
    return (*host.slot_names(type(live)), *getattr(live, "__dict__", ()))


class _Uses:
    """The arguments that one kernel has been given."""

    def __init__(self, request: Request) -> None:
        self.latest = request
        self.functions: list[Any] = []
        self.columns: dict[tuple[int, int], tuple[Any, Column]] = {}
        """The resident iterables and their columns, by position and id."""

    def examples(self) -> Examples:
        latest, blank = self.latest, [None] * len(self.latest.columns)
        calls: list[Any] = [
            (latest.function, latest.columns),
            *((each, blank) for each in self.functions),
        ]
        for (position, _), (_, column) in self.columns.items():
            if column is not latest.columns[position]:
                calls.append((None, [*blank[:position], column, *blank[position + 1 :]]))
        return Examples(latest.signature, calls)


class Session(Attempts):
    def __init__(self, device: Device) -> None:
        self.device = device
        self.roots: list[Any] = []
        self.anchors: dict[int, Any] = {}
        """The roots, and the objects near them."""
        self.uses: dict[Hashable, _Uses] = {}
        self.heap: SettledHeap | None = None
        self.entries: dict[Hashable, Entry] = {}
        self.withheld = Withheld()

    def add_roots(self, roots: Iterable[Any]) -> None:
        for root in roots:
            self.roots.append(root)
            self.anchors |= nearby([root], _every_attribute)

    def sync(self) -> None:
        if self.heap:
            host_changes = self.heap.watch.allowed_changes()
            self.withheld.release()
            self.heap.write_back()
            for change in host_changes:
                change.apply()
            self.device.release(self.heap.image.memory)
        self.heap, self.withheld = None, Withheld()
        for uses in self.uses.values():
            uses.functions, uses.columns = [], {}

    def abandon_heap(self) -> None:
        if self.heap:
            self.heap.is_usable = False

    def call(self, request: Request) -> Any:
        given, request = request, self._with_resident_out(request)
        before = dict(self.uses)
        uses = self.uses.setdefault(request.key, _Uses(request))
        earlier, uses.latest = uses.latest, request
        try:
            return super().call(request)
        except (Stale, RaceError):
            # What the other calls reach may be all that is in the way, so try this one alone.
            with self._latest_state(for_a_call=True):
                return PlainCall(self.device, given).call(given)
        except Tangled:
            self.sync()
            return PlainCall(self.device, given).call(given)
        except BaseException:
            uses.latest = earlier  # later programs need not compile what has failed
            if request.key not in self.entries:
                self.uses = before
            raise

    def _with_resident_out(self, request: Request) -> Request:
        out = request.out
        if (
            out is None
            or self.device.shares_host_memory
            or id(out) not in self.anchors
            or not out.flags.c_contiguous
        ):
            return request
        signature = request.signature._replace(
            columns=(*request.signature.columns, "array"), out_is_column=True
        )
        return replace(
            request,
            iterables=[*request.iterables, out],
            columns=[*request.columns, out],
            signature=signature,
        )

    def _resident_positions(self, request: Request) -> set[int]:
        return {
            position
            for position, iterable in enumerate(request.iterables)
            if id(iterable) in self.anchors
            and hasattr(iterable, "__len__")
            and len(iterable) == request.count
        }

    def _near(self, program: Program, request: Request, starts: Iterable[Any]) -> dict[int, Any]:
        columns = {id(each) for each in request.iterables}
        columns.update(key for uses in self.uses.values() for _, key in uses.columns)
        return nearby(starts, lambda live: program.read_names.get(kind_of(live), ()), columns)

    def _small_objects(self, program: Program, request: Request) -> dict[int, Any]:
        """What is read again at each call: small objects, and containers that no root reaches."""
        near = self._near(program, request, [*program.roots(request.function), *self.roots])
        return {
            key: live
            for key, live in near.items()
            if not (key in self.anchors and is_large(live))
            and program.written_names.get(host.class_of(live)) != {"contents"}
        }

    def _keeps_function(self, program: Program, request: Request) -> bool:
        return not self.anchors.keys().isdisjoint(
            self._near(program, request, program.roots(request.function))
        )

    def attempt(self, request: Request, inquiry: Inquiry | None) -> Any:
        heap = self.heap
        if heap and heap.is_usable and request.key in self.entries:
            with suppress(Stale):
                if self._catch_up(heap, request):
                    return self._launch(heap, request, inquiry)
        return self._launch(self._move_to_new_heap(request), request, inquiry)

    def _launch(self, heap: SettledHeap, request: Request, inquiry: Inquiry | None) -> Any:
        resident, uses = self._resident_positions(request), self.uses[request.key]
        keeps_function = self._keeps_function(heap.program, request)
        result, brought = heap.launch(
            self.entries[request.key],
            request,
            resident,
            keeps_function,
            self.family.lessons,
            inquiry,
        )
        uses.columns |= {
            (i, id(request.iterables[i])): (request.iterables[i], request.columns[i])
            for i in resident
        }
        if brought and not any(each is request.function for each in uses.functions):
            uses.functions.append(request.function)
        return result

    def _catch_up(self, heap: SettledHeap, request: Request) -> bool:
        """Copy the small objects that the host has changed. False if that takes a new heap."""
        program = heap.program
        if not self.family.is_current(program):
            return False
        for change in heap.watch.small_changes(self._small_objects(program, request)):
            kind = kind_of(change.object)
            if kind in program.inline_classes:  # there are copies of it inside other records
                self.family.lessons.records.add(kind)
                self.family.discard(program)
            if (
                kind in program.inline_classes
                or kind in program.written_names
                or kind is np.ndarray
            ):
                return False
            heap.refresh(change.object)
        return True

    @contextmanager
    def _latest_state(self, *, for_a_call: bool) -> Iterator[None]:
        """The host's objects are up to date, for the length of the body."""
        old = self.heap
        self.abandon_heap()
        host_changes = old.watch.allowed_changes() if old else []
        objects = old.changeable_objects(by_a_further_call=for_a_call) if old else []
        written = {**old.program.written_names, np.ndarray: {"contents"}} if old else {}
        with self.withheld.shown(objects, written):
            if old:
                old.write_back()
            for change in host_changes:
                change.apply()
            yield

    def _move_to_new_heap(self, request: Request) -> SettledHeap:
        with self._latest_state(for_a_call=False):
            self.family = family_for(self.device, ("resident", *self.uses))
            self.program = self.choose_program(
                [uses.examples() for uses in self.uses.values()], resident=True
            )
            memory = self.family.sizing.acquire(uses.latest for uses in self.uses.values())
            changed_arrays = bool(self.heap and self.heap.changed_arrays)
            heap = SettledHeap(self.program, memory, changed_arrays=changed_arrays)
            self.image, empty = heap.image, heap.image.mark()
            entries = dict(zip(self.uses, self.program.entries, strict=True))
            iterables = self._copy_everything(heap, entries, request)
        heap.image.settle(empty)
        heap.watch.small_changes(self._small_objects(self.program, request))
        heap.watch.note_copied([*heap.image.objects, *iterables, *self.withheld.objects.values()])
        self.family.prefer(self.program)
        self.heap, self.entries = heap, entries
        return heap

    def _copy_everything(
        self, heap: SettledHeap, entries: dict[Hashable, Entry], request: Request
    ) -> list[Any]:
        """All that was resident must be copied now, while the host shows its latest state."""
        image, program, entry = heap.image, heap.program, entries[request.key]
        resident = self._resident_positions(request)
        iterables = [request.iterables[position] for position in resident]
        for position in sorted(resident):
            heap.place(entry, position, request.iterables[position], request.columns[position])
        if self._keeps_function(program, request):
            image.copy_roots(entry.index, program.roots(request.function))
        for key, uses in self.uses.items():
            for function in uses.functions:
                image.copy_roots(entries[key].index, program.roots(function))
            for (position, _), (iterable, column) in uses.columns.items():
                heap.place(entries[key], position, iterable, column)
                iterables.append(iterable)
        return iterables
