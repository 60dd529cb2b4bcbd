"""One kernel compiled for some kinds of arguments, and again for sizes that prove steady."""

import struct
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from operator import call, is_, itemgetter
from typing import Any

import numpy as np

from kvass import ir
from kvass.backends.accelerator import Accelerator
from kvass.backends.cgrid import print_grid
from kvass.grid import frontend, primitives
from kvass.grid.geometry import Form
from kvass.interpreter import compiling
from kvass.launch.tracebacks import with_trace
from kvass.live.lessons import Lessons
from kvass.passes.grid import lower_grid
from kvass.passes.grid.faults import Unfit
from kvass.passes.grid.regions import Usage
from kvass.passes.grid.reports import CLAIM, REPORT
from kvass.python.refusal import Refusal

_WORTH_SHARPENING = 0.1
"""Seconds of running, which is about what one more compilation takes."""
_FEWEST_LAUNCHES, _MOST_VARIANTS = 3, 8
_MOST_PRIVATE_BYTES = 16 << 10
_MOST_PARAMETER_BYTES = 4096

primitives.register()


@contextmanager
def _compiling() -> Iterator[None]:
    try:
        with compiling():
            yield
    except Unfit as unfit:
        raise Refusal(unfit.problem, unfit.remedy).error(unfit.trace) from None


class Variant:
    """Machine code for the launches in which some of the sizes have known values."""

    def __init__(self, program: "Program", known: dict[int, int]) -> None:
        device, parameters = program.device, program.parameters
        self.known = known
        self.pick = itemgetter(*known) if known else lambda sizes: None
        self.expected = self.pick(known)
        constants = {parameters[program.sizes[index]]: value for index, value in known.items()}
        with _compiling():
            lowered = lower_grid(
                program.entry, constants, wide=program.is_wide, atomics=device.dialect.atomics
            )
            _check_storage(lowered.usage, device)
            device.require_features(lowered.function)
            self.source = print_grid(lowered, parameters, program.form.group, device)
            self.module = device.compile(self.source, program.codes)
        self.usage, self.sites = lowered.usage, lowered.sites


def _check_storage(usage: Usage, device: Accelerator) -> None:
    # A group's vote takes one word.
    limits = {"local": (device.info.local_memory or 0) - 16, "private": _MOST_PRIVATE_BYTES}
    for space, size, trace in usage.storage:
        if size > limits[space]:
            raise Unfit(
                f"with this array the kernel has {size:,} bytes of {space} memory, and "
                f"{device.info}, allows {limits[space]:,}",
                "Make the arrays smaller.",
                trace,
            )


class Program:
    def __init__(
        self,
        function: Callable[..., Any],
        device: Accelerator,
        kinds: Sequence[Hashable],
        form: Form,
        lessons: Lessons,
        describe: frontend.Describer,
    ) -> None:
        with _compiling():
            grid, self.entry = frontend.lower(function, kinds, form, lessons, describe)
        self.device, self.form, self.is_wide = device, form, lessons.wide_integers
        self.parameters, self.sizes = grid.parameters.all, grid.parameters.sizes
        self.codes = "".join(
            "P" if each.is_buffer else _code(each.type) for each in self.parameters
        )
        if struct.calcsize(self.codes) > _MOST_PARAMETER_BYTES:
            raise Refusal("the kernel is given too many numbers", "Put long tuples in arrays.")
        self.kinds, self.has_barrier = [*kinds, *grid.kinds], grid.has_barrier
        self.guards, self.getters = list(grid.guards.values()), list(grid.getters.values())
        self.guarded, self.expected = (
            [g.get for g in self.guards],
            [g.expected for g in self.guards],
        )
        self.failures, self.origins = dict(grid.world.failures.values()), list(grid.world.origins)
        self.variants = [Variant(self, {})]
        """The one that knows most comes first."""
        usage = self.variants[0].usage
        for buffer in grid.parameters.read_only.intersection(usage.written):
            raise with_trace(
                ValueError("assignment destination is read-only"), usage.written[buffer]
            )
        self.touched = {at for at, each in enumerate(self.parameters) if each in usage.touched}
        changed = usage.written.keys() - {CLAIM, REPORT}
        self.written = {at for at, each in enumerate(self.parameters) if each in changed}
        self.pick_sizes = itemgetter(*self.sizes)
        self._latest: tuple[tuple[int, ...], Variant] = (), self.variants[0]
        self._start_tally()

    def _start_tally(self) -> None:
        self.seconds, self.launches = 0.0, 0
        self._steady = set(range(len(self.sizes)))

    def broken_guards(self) -> list[Hashable]:
        if all(map(is_, map(call, self.guarded), self.expected)):
            return []
        return [guard.key for guard in self.guards if not guard.holds()]

    def choose(self, words: list[Any]) -> Variant:
        """With constant sizes, most checks of indexes fall away. The caller keeps the tally."""
        sizes, (before, variant) = self.pick_sizes(words), self._latest
        if sizes != before:
            if self.launches:
                self._steady = {index for index in self._steady if sizes[index] == before[index]}
            variant = next(each for each in self.variants if each.pick(sizes) == each.expected)
            self._latest = sizes, variant
        if self.seconds > _WORTH_SHARPENING and self.launches >= _FEWEST_LAUNCHES:
            known = {index: sizes[index] for index in sorted(self._steady)}
            self._start_tally()
            if len(known) > len(variant.known) and len(self.variants) < _MOST_VARIANTS:
                variant = Variant(self, known)
                self.variants = sorted([variant, *self.variants], key=lambda v: -len(v.known))
                self._latest = sizes, variant
        return variant


def _code(type: ir.Type) -> str:
    """As `struct` and NumPy both spell it."""
    code = np.dtype(f"{repr(type)[0]}{type.size}").char
    return {"l": "q", "L": "Q"}.get(code, code) if type.size == 8 else code
