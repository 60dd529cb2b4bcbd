"""One launch of a program: copy its guests in, run the grid, and copy back or raise."""

import threading
from functools import cache
from time import perf_counter
from typing import Any

import numpy as np

from kvass import phases
from kvass.backends.accelerator import Accelerator, DeviceMemory
from kvass.backends.spans import Span, spans_of
from kvass.grid.arguments import Arguments
from kvass.grid.frontend import FIRST_GROUP
from kvass.grid.geometry import Geometry
from kvass.grid.program import Program
from kvass.passes.grid.reports import LONGEST_NOTE, NOTE_AT, Site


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


def launch(program: Program, arguments: Arguments, geometry: Geometry, channel: Channel) -> None:
    for position, mirror in arguments.mirrored.items():
        if position in program.written:
            mirror.is_changed = True
    guests = arguments.guests
    if not guests or program.touched.isdisjoint(guests):
        _run(program, arguments.words, geometry, channel)
        return
    device, words = program.device, arguments.words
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
        _run(program, words, geometry, channel)
        phases.enter("copy_out")
        for at in program.written.intersection(guests):
            _copy_back(memory, words[at + 1], guests[at])
    finally:
        device.release(memory)


def _copy_back(memory: DeviceMemory, offset: int, array: np.ndarray) -> None:
    """What lies between a view's elements is not the kernel's, and is left alone."""
    if array.flags.c_contiguous:
        memory.read(memory.start + offset, array)
        return
    span: Span = spans_of([array])[0]
    copy, first = np.empty(span.high - span.low, np.uint8), array.ctypes.data - span.low
    memory.read(memory.start + offset - first, copy)
    array[...] = np.ndarray(array.shape, array.dtype, copy, first, array.strides)


def _run(program: Program, words: list[Any], geometry: Geometry, channel: Channel) -> None:
    (group, rank, _), groups = geometry.form, list(geometry.groups)
    phases.enter("run")
    for layers in program.device.slices(*geometry.layers):
        words[FIRST_GROUP], groups[rank - 1] = layers.start, len(layers)
        variant = program.choose(words)
        with channel.lock:
            if not channel.is_clear:
                channel.reset()
            words[0], words[1] = channel.claim, channel.report
            channel.is_clear, began = False, perf_counter()
            variant.module.run(tuple(groups), group, words)  # type: ignore[arg-type]
            program.seconds += perf_counter() - began
            if variant.sites and (report := channel.read())[0]:
                number, *rest = report.tolist()
                rest[rank - 1] += layers.start
                position = (rest[axis] * group[axis] + rest[3 + axis] for axis in range(rank))
                raise ThreadFailed(variant.sites[number - 1], tuple(position), rest[NOTE_AT - 1 :])
            channel.is_clear = True
