"""One launch of a program: copy its guests in, run the grid, and copy back or raise."""

import threading
from collections.abc import Hashable, Sequence
from functools import cache
from time import perf_counter
from typing import Any

import numpy as np

from kvass import phases
from kvass.backends.accelerator import Accelerator, DeviceMemory
from kvass.backends.spans import spans_of
from kvass.grid.arguments import Arguments, integer_type
from kvass.grid.frontend import FIRST_GROUP
from kvass.grid.geometry import Geometry
from kvass.grid.program import Program, Variant
from kvass.passes.grid.reports import LONGEST_NOTE, NOTE_AT, Site

_MOST_REPEATABLE = 64


class ThreadFailed(Exception):
    def __init__(self, site: Site, position: tuple[int, ...], note: list[int]) -> None:
        self.site, self.position, self.note = site, position, note


class Channel:
    """How a device's kernels report a failure. One launch uses it at a time."""

    def __init__(self, device: Accelerator) -> None:
        self.device, self.lock = device, threading.Lock()
        self.reset()

    def reset(self) -> None:
        self.claim = self.device.buffer(4)
        self.device.send(self.claim, 0, np.zeros(1, np.int32))
        self.report, self.read = self.device.mailbox(NOTE_AT + LONGEST_NOTE)
        self.is_clear = True


channel_of = cache(Channel)


class Launch:
    def __init__(self, program: Program, arguments: Arguments, geometry: Geometry) -> None:
        self.program, self.arguments, self.geometry = program, arguments, geometry
        self.words, self.channel = arguments.words, channel_of(program.device)
        count, _, most = geometry.layers
        self._is_one_launch = 0 < count <= most and not program.device.is_watched

    def run(self) -> None:
        program, guests = self.program, self.arguments.guests
        for position, mirror in self.arguments.mirrored.items():
            mirror.is_changed |= position in program.written
        if program.touched.isdisjoint(guests):
            self._run_grid()
            return
        device, words = program.device, self.words
        spans = spans_of(array for at, array in guests.items() if at in program.touched)
        memory = device.acquire(sum(span.room for span in spans), device.first_arena_size)
        assert isinstance(memory, DeviceMemory)
        try:
            start = 0
            offsets: dict[int, int] = {}
            for span in spans:
                device.send(memory.buffer, start + span.padding, span.bytes)
                offsets |= {id(array): start + span.offset_of(array) for array in span.arrays}
                start += span.room
            for at, array in guests.items():
                words[at : at + 2] = memory.buffer, offsets.get(id(array), 0)
            self._run_grid()
            phases.enter("copy_out")
            for at in program.written.intersection(guests):
                _copy_back(memory, words[at + 1], guests[at])
        finally:
            device.release(memory)

    def keep_for_repeating(self, key: Hashable, args: Sequence[Any]) -> None:
        """`key` has the class of each plain number in `args`, and the id of anything else."""
        mirrors = self.arguments.mirrors
        if mirrors and self.arguments.is_settled and not self.program.getters:
            if len(mirrors.launches) >= _MOST_REPEATABLE:
                mirrors.launches.clear()
            self.arguments.kept += args
            mirrors.launches[key] = self

    def repeat(self, args: Sequence[Any]) -> bool:
        """Run again, on the same resident arrays and new numbers. False if that is not enough."""
        program, arguments, words = self.program, self.arguments, self.words
        if program.broken_guards():
            return False
        for index, position, kind in arguments.numbers:
            number = words[position] = args[index]
            if type(number) is int and integer_type(number) is not kind:
                return False
        for mirror in arguments.small:
            mirror.catch_up()
        if self._is_one_launch:
            self._fire(program.choose(words), self.geometry.groups)
        else:
            self._run_grid()
        return True

    def _run_grid(self) -> None:
        geometry, program = self.geometry, self.program
        axis = geometry.form.rank - 1
        phases.enter("run")
        for layers in program.device.slices(*geometry.layers):
            self.words[FIRST_GROUP] = layers.start
            groups = (*geometry.groups[:axis], len(layers), *geometry.groups[axis + 1 :])
            self._fire(program.choose(self.words), groups)

    def _fire(self, variant: Variant, groups: Any) -> None:
        channel, words, program = self.channel, self.words, self.program
        with channel.lock:
            if not channel.is_clear:
                channel.reset()
            words[0], words[1] = channel.claim, channel.report
            channel.is_clear, began = False, perf_counter()
            variant.module.run(groups, program.form.group, words)
            program.seconds += perf_counter() - began
            program.launches += 1
            if variant.sites and (report := channel.read())[0]:
                raise self._failure(variant, *report.tolist())
            channel.is_clear = True

    def _failure(self, variant: Variant, number: int, *report: int) -> ThreadFailed:
        (size, rank, _), group, thread = self.program.form, list(report[:3]), report[3:6]
        group[rank - 1] += self.words[FIRST_GROUP]
        position = tuple(group[axis] * size[axis] + thread[axis] for axis in range(rank))
        return ThreadFailed(variant.sites[number - 1], position, list(report[NOTE_AT - 1 :]))


def _copy_back(memory: DeviceMemory, offset: int, array: np.ndarray) -> None:
    """What lies between a view's elements is not the kernel's, and is left alone."""
    if array.flags.c_contiguous:
        memory.read(memory.start + offset, array)
        return
    (span,) = spans_of([array])
    copy, first = np.empty(span.high - span.low, np.uint8), array.ctypes.data - span.low
    memory.read(memory.start + offset - first, copy)
    array[...] = np.ndarray(array.shape, array.dtype, copy, first, array.strides)
