"""What a worker of the cluster does: run some items on a copy of the heap, and say what changed."""

import os
import threading
from collections import OrderedDict
from typing import NamedTuple

import numpy as np

from kvass import backends
from kvass.backends.base import Device, Kernel, LaunchRecord, Memory
from kvass.errors import DeviceError
from kvass.ir import Field, Launch
from kvass.ir.runtime import LASTING_CHUNK, NO_FAILURE
from kvass.launch.records import load_code
from kvass.store import cache

_MOST_KERNELS = 32
LAUNCH_FIELDS = {name: each for name, each in vars(Launch).items() if isinstance(each, Field)}


class Job(NamedTuple):
    """What all the chunks of one launch have in common. A worker is sent it once."""

    release: str
    code: bytes
    heap: np.ndarray
    """Words, up to the last that holds anything."""
    start: int
    launch_place: int
    launch: dict[str, int]
    arena_size: int


class Chunk(NamedTuple):
    items: range
    lasting: range
    """Its share of the room for new records, in units of LASTING_CHUNK."""


class Outcome(NamedTuple):
    lowest_failure: int
    chunks_taken: int
    serials_used: int
    changed: np.ndarray
    """A bit for each word of the heap below the room for new records."""
    flips: np.ndarray
    """The bits that changed in those words."""
    new_records: np.ndarray


def require_release(release: str) -> None:
    if release != cache.release():
        raise DeviceError("a worker of the cluster has another release of Kvass than this process")


def best_device() -> Device:
    if os.environ.get("KVASS_DEVICE"):
        return backends.resolve(None)
    return backends.resolve(next(info for info in backends.devices() if info.doubles))


_kernels: OrderedDict[tuple[Device, str], Kernel] = OrderedDict()
_lock = threading.Lock()


def _kernel(device: Device, code: bytes) -> Kernel:
    key = device, cache.digest(code)
    with _lock:
        if key not in _kernels:
            _kernels[key] = device.build(load_code(code.__bytes__, cache.shelf(key[1])))
        _kernels.move_to_end(key)
        if len(_kernels) > _MOST_KERNELS:
            _kernels.popitem(last=False)
        return _kernels[key]


def run_chunk(job: Job, chunk: Chunk) -> Outcome:
    """It depends on nothing but its arguments, so Dask may run it again anywhere."""
    require_release(job.release)
    device = best_device()
    size = job.launch["lasting"] - job.start + chunk.lasting.stop * LASTING_CHUNK
    memory = device.acquire(size + -size % 64, max(job.arena_size, device.first_arena_size))
    try:
        return _run(_kernel(device, job.code), memory, job, chunk)
    finally:
        device.release(memory)


def _run(kernel: Kernel, memory: Memory, job: Job, chunk: Chunk) -> Outcome:
    shift, given = memory.start - job.start, job.launch
    lasting = given["lasting"] + shift
    old_end = lasting + given["chunks_taken"] * LASTING_CHUNK
    words = memory.bytes(memory.start, old_end).view(np.uint64)
    words[: len(job.heap)], words[len(job.heap) :] = job.heap, 0
    launch = LaunchRecord(job.launch_place + shift)
    settings = given | {
        "shift": shift,
        "item_offset": chunk.items.start,
        "first_serial": given["first_serial"] + 2 * chunk.items.start,
        "arenas": memory.end,
        "arena_size": memory.arena_size,
        "lasting": lasting,
        "chunks_taken": chunk.lasting.start,
        "lasting_chunks": chunk.lasting.stop,
    }
    for name, value in settings.items():
        launch[LAUNCH_FIELDS[name]] = value
    memory.upload(memory.start, old_end)
    kernel.run(memory, launch, len(chunk.items))
    failure, taken = launch[Launch.lowest_failure], launch[Launch.chunks_taken]
    if failure != NO_FAILURE:
        return Outcome(failure + chunk.items.start, taken, 0, *[np.empty(0, np.uint8)] * 3)
    serials, new = launch[Launch.serials_used], (chunk.lasting.start, taken)
    first, stop = (lasting + each * LASTING_CHUNK for each in new)
    memory.download(memory.start, old_end)
    memory.download(first, stop)
    words[: len(job.heap)] ^= job.heap
    memory.bytes(launch.place, launch.place + launch.SIZE)[:] = 0
    changed, records = words != 0, memory.bytes(first, stop).copy()
    return Outcome(failure, taken, serials, np.packbits(changed), words[changed], records)
