"""A call changes nothing until it succeeds, so whatever goes wrong can be met by trying again.

The next attempt has more memory, or a program compiled for wider types, or runs only the items
that failed, one at a time, to learn their exception.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from kvass.backends.base import Device, Stalled
from kvass.errors import Error
from kvass.heap.image import HeapFull, Image, Mismatch, TooWide
from kvass.launch import express, run
from kvass.launch.family import Family, family_for
from kvass.launch.program import Examples, Program
from kvass.launch.request import Request
from kvass.launch.setbacks import ArenaFull, Inquiry, ItemFailed, Relearn


class Attempts(ABC):
    family: Family
    program: Program
    image: Image

    unfit: list[Program]
    """Those that this call has tried in vain."""
    setback: Exception | None
    """What was wrong with the last of them."""
    _just_compiled = False

    @abstractmethod
    def attempt(self, request: Request, inquiry: Inquiry | None) -> Any:
        """Sets `family`, `program` and `image` before anything can go wrong with them."""

    @abstractmethod
    def abandon_heap(self) -> None:
        """The next attempt needs a new one."""

    def choose_program(self, kernels: Sequence[Examples], *, resident: bool) -> Program:
        found = self.family.find(self.unfit) or self.family.recall(kernels, resident=resident)
        self._just_compiled = found is None
        return found or self.family.compile(kernels, resident=resident)

    def call(self, request: Request) -> Any:
        self.unfit, self.setback, self._just_compiled, inquiry = [], None, False, None
        while True:
            try:
                return self.attempt(request, inquiry)
            except ItemFailed as failure:
                inquiry = failure.inquiry
                continue
            except Mismatch as setback:
                if self._just_compiled and self.program.is_from_sample:
                    self.family.lessons.scans_everything = True
                elif self._just_compiled:
                    raise Error("the arguments changed while the call was being compiled") from None
                self._set_aside(setback)
            except HeapFull as full:
                self.family.sizing.grow_heap(self.image.memory, full.at_least)
            except Stalled:
                pass
            except ArenaFull:
                self.family.sizing.grow_arena()
            except (TooWide, Relearn) as setback:
                self.family.lessons.wide_integers |= isinstance(setback, TooWide)
                self.family.discard(self.program)
                self._set_aside(setback)
            inquiry = None
            self.abandon_heap()

    def _set_aside(self, setback: Exception) -> None:
        self.unfit.append(self.program)
        self.setback = setback.with_traceback(None)


class PlainCall(Attempts):
    """Outside `resident`: everything is copied in for each attempt, and back if that succeeds."""

    def __init__(self, device: Device, request: Request) -> None:
        self.family = family_for(device, request.key)

    def abandon_heap(self) -> None:
        pass  # each attempt has its own

    def attempt(self, request: Request, inquiry: Inquiry | None) -> Any:
        examples = Examples(request.signature, [(request.function, request.columns)])
        program = self.program = self.choose_program([examples], resident=False)
        image = self.image = Image(program, self.family.sizing.acquire([request]))
        (entry,) = program.entries
        try:
            launch = run.Run(program, entry, image, request, image.mark())
            roots = image.copy_roots(entry.index, program.roots(request.function))
            columns = [
                run.copy_column(image, entry, *column) for column in enumerate(request.columns)
            ]
            self.family.prefer(program)
            return self.complete(launch, roots, columns, inquiry)
        finally:
            self.family.device.release(image.memory)

    def complete(
        self, launch: run.Run, roots: int, columns: list[int], inquiry: Inquiry | None
    ) -> Any:
        """The arguments are in the heap, so the program fits them."""
        if launch.image.has_repeats:
            run.require_distinct_items(launch.entry, launch.request.columns, self.family.lessons)
        if launch.entry.writes_arrays:
            launch.image.share_overlapping_arrays()
        launch.launch(roots, columns, self.family.lessons, 0, inquiry)
        return self.finish(launch)

    def finish(self, launch: run.Run) -> Any:
        results, request = launch.finish(), launch.request
        express.offer(launch.program, request.function, request.count, request.out)
        return results
