"""Lays out the memory of a list of passes, and launches them, as often as is wanted.

The device's heap holds the launch records and the arguments, and then the blocks. A device that
shares the host's memory reads the inputs, and writes the results, where they are.
"""

import ctypes
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from kvass.backends.base import Device, LaunchRecord, Memory
from kvass.backends.cpu.tuning import forced_width
from kvass.errors import DeviceError, Error
from kvass.fl.fusion.kernels import Kernels
from kvass.fl.fusion.recipe import Word
from kvass.ir import Launch
from kvass.ir.runtime import NO_FAILURE

_SHORTEST_BAND = 400_000
_LONGEST_BAND = 100_000_000
"""In operations on pixels."""
_STAGGER = 320
"""Between blocks, so that those of a round size do not all use the same cache sets."""
_LEAST_HEAP = 1 << 20
_WORD = ctypes.c_int64
_WORDS = _WORD * (1 << 27)
_DATA_POINTER = object.__basicsize__
"""Where an ndarray keeps its address. `array.ctypes` takes a hundredth of a small run."""


@dataclass(eq=False)
class Block:
    size: int
    array: np.ndarray | None = None
    """Its contents, if it is an input."""


@dataclass
class Pass:
    kernels: Kernels
    words: Sequence[int | Block]
    """The arguments. A block stands for its place."""
    offsets: Sequence[tuple[int, int]]
    """What to add to some of those places."""
    columns: int
    rows: int
    scratch: int = 0
    window_height: int = 0

    def rows_per_band(self, workers: int) -> int:
        work = self.columns * self.rows * self.kernels.size
        # A band first sums the rows of its first window, so it should be much higher than that.
        wanted = max(4 * workers, work // _LONGEST_BAND)
        bands = max(workers, min(wanted, self.rows // (8 * self.window_height or 1)))
        bands = max(1, min(bands - bands % workers, work // _SHORTEST_BAND))
        return -(-self.rows // bands)


class Result(NamedTuple):
    block: Block
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class _Binding(NamedTuple):
    """The records and arguments for one heap, which the next run is likely to get again."""

    heap: tuple[int, int, int]
    """Its start, its end and the size of an arena."""
    words: memoryview
    in_heap: memoryview
    launches: list[tuple[Pass, LaunchRecord, int]]


class Schedule:
    def __init__(self, passes: Sequence[Pass], results: Sequence[Result], device: Device) -> None:
        self.passes, self.results, self.device = passes, results, device
        self._records: list[int] = []
        self._counts: list[int] = []
        self._words: list[int] = []
        uses: list[tuple[int, Block]] = []
        self._heap = Block(0)
        for each in passes:
            self._describe(each, self._words, uses)
        self._inputs = [*dict.fromkeys(block for _, block in uses if block.array is not None)]
        outside = [*self._inputs, *(each.block for each in results)]
        in_place = {block: n for n, block in enumerate(outside) if device.shares_host_memory}
        self._offsets, self._capacity = _lay_out(passes, in_place, _rounded(8 * len(self._words)))
        self._arena_size = max(device.first_arena_size, *(_rounded(p.scratch) for p in passes))
        self._heap_uses = [(word, block) for word, block in uses if block not in in_place]
        self._array_uses = [(word, in_place[block]) for word, block in uses if block in in_place]
        self._binding: _Binding | None = None

    def _describe(self, each: Pass, words: list[int], uses: list[tuple[int, Block]]) -> None:
        """Append the launch record of a pass, and then its arguments."""
        record, first = len(words), len(words) + LaunchRecord.SIZE // 8
        words += [0] * (first - record)
        words += [0 if type(word) is Block else word for word in each.words]  # type: ignore[misc]
        uses += [(at, word) for at, word in enumerate(each.words, first) if type(word) is Block]
        for word, offset in each.offsets:
            words[first + word] = offset
        arguments = record + (Launch.arguments.offset or 0) // 8
        words[arguments] = 8 * first
        uses.append((arguments, self._heap))
        words[record + (Launch.lowest_failure.offset or 0) // 8] = NO_FAILURE
        count = each.columns * each.rows
        if each.kernels.has_bands:
            per_band = each.rows_per_band(self.device.info.compute_units)
            words[first + Word.ROWS_PER_BAND], count = per_band, -(-each.rows // per_band)
        self._records.append(8 * record)
        self._counts.append(count)

    def substitute(self, old: np.ndarray, new: np.ndarray) -> None:
        """Lets go of an input. Each run must then say, by `id(new)`, what takes its place."""
        for block in self._inputs:
            if block.array is old:
                block.array = new

    def run(
        self, inputs: Mapping[int, np.ndarray] | None = None, *, is_hot: bool = False
    ) -> list[np.ndarray]:
        """If it `is_hot`, even its smallest passes are worth optimising."""
        device, given, lanes = self.device, inputs or {}, forced_width()
        if self._capacity > device.info.max_heap:
            raise DeviceError(
                f"this picture needs {self._capacity:,} bytes on {device.info.name}, which allows "
                f"{device.info.max_heap:,}. Use a smaller size, or the device 'cpu'."
            )
        results = [np.empty(shape, dtype) for _, shape, dtype in self.results]
        arrays: list[Any] = [given.get(id(block.array), block.array) for block in self._inputs]
        memory = device.acquire(self._capacity, self._arena_size)
        try:
            for each, launch, count in self._send(memory, arrays + results):
                kernel = each.kernels.choose(each.columns, each.rows, lanes, is_hot=is_hot)
                kernel.run(memory, launch, count)
                if each.kernels.can_fail and launch[Launch.lowest_failure] != NO_FAILURE:
                    raise _diagnosis(each.kernels, memory, launch)
            if not device.shares_host_memory:
                for (block, *_), array in zip(self.results, results, strict=True):
                    memory.read(memory.start + self._offsets[block], array)
        finally:
            device.release(memory)
        return results

    def _send(
        self, memory: Memory, arrays: Sequence[np.ndarray]
    ) -> list[tuple[Pass, LaunchRecord, int]]:
        binding, heap = self._binding, (memory.start, memory.end, memory.arena_size)
        if not binding or binding.heap != heap:
            binding = self._binding = self._bind(*heap)
        binding.in_heap[:] = binding.words
        if self.device.shares_host_memory:
            places = [_WORD.from_address(id(array) + _DATA_POINTER).value for array in arrays]
            for word, number in self._array_uses:
                binding.in_heap[word] += places[number]
        else:
            for block, array in zip(self._inputs, arrays, strict=False):
                memory.write(memory.start + self._offsets[block], array)
            memory.upload(memory.start, memory.start + binding.words.nbytes)
        return binding.launches

    def _bind(self, start: int, end: int, arena_size: int) -> _Binding:
        words = np.array(self._words, np.int64)
        for word, block in self._heap_uses:
            words[word] += start + self._offsets.get(block, 0)
        for record in self._records:
            words[(record + (Launch.arenas.offset or 0)) // 8] = end
            words[(record + (Launch.arena_size.offset or 0)) // 8] = arena_size
        records = [LaunchRecord(start + record) for record in self._records]
        launches = list(zip(self.passes, records, self._counts, strict=True))
        # Unlike a slice of `Memory.host`, this does not keep the heap alive.
        in_heap = memoryview(_WORDS.from_address(start)).cast("B").cast("q")[: len(words)]
        return _Binding((start, end, arena_size), words.data.cast("B").cast("q"), in_heap, launches)


def _rounded(size: int) -> int:
    return size + -size % 64


def _lay_out(
    passes: Sequence[Pass], in_place: Container[Block], top: int
) -> tuple[dict[Block, int], int]:
    """Each block's offset, and the heap's size. A block's room is reused after its last pass."""
    used = [[word for word in each.words if type(word) is Block] for each in passes]
    last_use = {block: index for index, blocks in enumerate(used) for block in blocks}
    offsets: dict[Block, int] = {}
    free: dict[int, list[int]] = defaultdict(list)
    for index, blocks in enumerate(used):
        for block in blocks:
            if block not in offsets and block not in in_place:
                if free[block.size] and block.array is None:
                    offsets[block] = free[block.size].pop()
                else:
                    offsets[block], top = top, top + _rounded(block.size) + _STAGGER
        for block in dict.fromkeys(blocks):
            if last_use[block] == index and block in offsets:
                free[block.size].append(offsets[block])
    return offsets, max(top, _LEAST_HEAP)


def _diagnosis(kernels: Kernels, memory: Memory, launch: LaunchRecord) -> Error:
    item, draft = launch[Launch.lowest_failure], kernels.draft()
    launch[Launch.lowest_failure], launch[Launch.trace_length] = NO_FAILURE, 0
    draft.run_alone(memory, launch, item, item + 1)
    site = launch.failure(draft.sites)[0]
    formula = next(each for each in kernels.formulas if site in each.failures)
    where = f", at line {site.trace[-1].line} of {site.trace[-1].file}" if site.trace else ""
    return Error(f"the instruction {formula.name} raised {formula.failures[site]}{where}")
