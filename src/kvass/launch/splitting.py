"""Runs one call in pieces: on several devices, or on one that it would not fit or would leave idle.

Pieces are separate calls, so this only suits items that change nothing. Any others run whole.
"""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kvass import phases
from kvass.backends.base import Device
from kvass.launch import run
from kvass.launch.attempts import PlainCall
from kvass.launch.request import Request

_PIECES_PER_DEVICE = 4
"""A faster device comes back for more of them."""
_WORTH_OVERLAPPING, _PIECE_BYTES, _PIECES_IN_FLIGHT = 256 << 20, 32 << 20, 4


class _MustRunWhole(Exception):
    pass


@dataclass
class _Piece(Request):
    whole: Request | None = None

    @property
    def block_size(self) -> int:
        return self.whole.block_size if self.whole else super().block_size

    @property
    def key(self) -> Any:
        return self.whole.key if self.whole else super().key


class _PieceCall(PlainCall):
    def __init__(self, device: Device, piece: Request, out: np.ndarray | None, most: int) -> None:
        super().__init__(device, piece)
        self.out, self.most_bytes = out, most

    def complete(self, launch: run.Run, *rest: Any) -> Any:
        entry, image = launch.entry, launch.image
        if (
            entry.writes
            or entry.sharing
            or entry.printed_size
            or launch.program.uses_random
            or image.top - image.memory.start > self.most_bytes
            or (self.out is not None and image.spans().overlapping(self.out).any())
        ):
            raise _MustRunWhole
        return super().complete(launch, *rest)


def _arrays(request: Request) -> list[np.ndarray]:
    return [each for each in (*request.columns, request.out) if isinstance(each, np.ndarray)]


def call(devices: Sequence[Device], request: Request) -> Any:
    size, room = (
        sum(each.nbytes for each in _arrays(request)),
        min(d.info.max_heap for d in devices),
    )
    lanes, pieces, most_bytes = list(devices), -(-size // (room // 8)), room
    if len(devices) > 1:
        pieces = max(pieces, _PIECES_PER_DEVICE * len(devices))
    elif not devices[0].has_a_bus or size < min(_WORTH_OVERLAPPING, room // 2):
        return PlainCall(devices[0], request).call(request)
    else:  # while one piece runs, the next are copied in and the last is copied out
        lanes, pieces = lanes * _PIECES_IN_FLIGHT, max(pieces, size // _PIECE_BYTES)
        if size < room // 2:  # each piece copies what the function captures, which must be little
            most_bytes = 2 * _PIECE_BYTES
    try:
        return _Job(request, pieces, most_bytes).run(lanes)
    except _MustRunWhole:
        pass
    return PlainCall(devices[0], request).call(request)


class _Job:
    def __init__(self, request: Request, pieces: int, most_bytes: int) -> None:
        self.request, self.most_bytes, self.out = request, most_bytes, request.out
        self.step = -(-request.result_count // pieces) * request.block_size
        self.firsts = iter(range(0, request.count, self.step))
        self.results: dict[int, Any] = {}
        self.errors: dict[int, BaseException] = {}
        self.lock = threading.Lock()
        if self.out is not None and any(  # a later piece must not read an earlier one's results
            isinstance(column, list) or np.may_share_memory(column, self.out)
            for column in request.columns
            if not isinstance(column, range)
        ):
            self.out = np.empty_like(self.out)

    def run(self, lanes: Sequence[Device]) -> Any:
        if len(set(lanes)) == 1:
            self.run_next(lanes[0])  # so that the other lanes need not each compile
        with ThreadPoolExecutor(len(lanes) - 1, "kvass-piece") as pool:
            for device in lanes[1:]:
                pool.submit(self.work, device, phases.current_times())
            self.work(lanes[0], None)
        if self.errors:
            raise self.errors[min(self.errors)]
        if self.out is None or self.request.out is None:
            return [result for first in sorted(self.results) for result in self.results[first]]
        if self.out is not self.request.out:
            self.request.out[...] = self.out
        return self.request.out

    def work(self, device: Device, times: phases.Times | None) -> None:
        with phases.timed(times) if times else nullcontext():
            while self.run_next(device):
                pass

    def run_next(self, device: Device) -> bool:
        """Pieces start in order, so when one fails, all before it will finish."""
        with self.lock:
            first = None if self.errors else next(self.firsts, None)
        if first is None:
            return False
        whole, rows = self.request, slice(first, first + self.step)
        columns = [column[rows] for column in whole.columns]
        out = None if self.out is None else self.out[rows]
        piece = replace(
            _Piece(**vars(whole), whole=whole), columns=columns, count=len(columns[0]), out=out
        )
        try:
            self.results[first] = _PieceCall(device, piece, self.out, self.most_bytes).call(piece)
        except BaseException as error:
            self.errors[first if isinstance(error, Exception) else -1] = error
        return True
