"""Runs a kernel's items on the workers of a Dask cluster.

The heap is built here, as for any device. Each chunk of items runs on a copy of it and sends back
the bits that it changed. Items write to different places, so those changes merge in any order.
"""

from collections.abc import Generator
from concurrent.futures import CancelledError
from contextlib import closing
from functools import cached_property
from itertools import pairwise
from typing import Any
from weakref import WeakKeyDictionary, ref

import distributed
import numpy as np

from kvass import backends
from kvass.backends.base import Device, DeviceInfo, Kernel, LaunchRecord, Memory
from kvass.backends.code import Code
from kvass.backends.cpu.device import CpuMemory
from kvass.cluster.worker import LAUNCH_FIELDS, Chunk, Job, Outcome, run_chunk
from kvass.errors import DeviceError
from kvass.interpreter import compiling
from kvass.ir import Launch
from kvass.ir.runtime import LASTING_CHUNK, NO_FAILURE
from kvass.launch.records import dump_code
from kvass.passes.relocate import relocate
from kvass.store import cache

_CHUNKS_PER_WORKER = 4
MOST_SENDINGS = 4
_PATIENCE = 60
"""Seconds to wait for a cluster's first worker."""

_devices: WeakKeyDictionary[Any, "Cluster"] = WeakKeyDictionary()


def cluster_of(client: Any) -> "Cluster":
    if not isinstance(client, distributed.Client):
        raise DeviceError(f"a {type(client).__name__} is no device; give a distributed.Client")
    if client.status != "running" or client.asynchronous:
        raise DeviceError(
            f"the Dask client is {'asynchronous' if client.asynchronous else client.status}"
        )
    return _devices.setdefault(client, Cluster(client))


class Cluster(Device):
    shares_host_memory = False
    first_arena_size = 2048 + 128  # a worker takes more if its device would

    def __init__(self, client: distributed.Client) -> None:
        super().__init__()
        self.client = ref(client)
        local = backends.resolve("cpu").info
        self.info = DeviceInfo(
            "the cluster", "cpu", "Dask", 0, True, local.max_heap, local.max_scratch
        )

    def build(self, code: Code) -> Kernel:
        return _ClusterKernel(self, code)

    def _allocate(self, capacity: int, arena_size: int) -> Memory:
        return CpuMemory(capacity, arena_size)

    def release(self, memory: Memory) -> None:
        """Memory that was used again would carry an earlier call's data to the workers."""


class _ClusterKernel(Kernel):
    def __init__(self, cluster: Cluster, code: Code) -> None:
        self.cluster, self.local = cluster, backends.resolve("cpu").build(code)
        self.sites, self._code = self.local.sites, code

    @cached_property
    def _movable(self) -> bytes:
        with compiling():
            return dump_code(Code.of(relocate(self._code.entries[0])))

    def run_alone(self, memory: Memory, launch: LaunchRecord, first: int, stop: int) -> None:
        self.local.run_alone(memory, launch, first, stop)

    def run(self, memory: Memory, launch: LaunchRecord, count: int) -> None:
        client = self.cluster.client()
        assert client
        lasting, taken = launch[Launch.lasting], launch[Launch.chunks_taken]
        old_end = lasting + taken * LASTING_CHUNK
        # Stamps cannot be merged, so items that are watched for races stay together.
        is_watched = bool(launch[Launch.watched])
        sent_end = old_end if is_watched else launch.place + launch.SIZE
        memory.bytes(sent_end, old_end)[:] = 0
        words = memory.bytes(memory.start, old_end).view(np.uint64)
        job = Job(
            cache.release(),
            self._movable,
            words[: (sent_end - memory.start) // 8].copy(),
            memory.start,
            launch.place,
            {name: launch[field] for name, field in LAUNCH_FIELDS.items()},
            memory.arena_size,
        )
        pieces = 1 if is_watched else min(count, _CHUNKS_PER_WORKER * count_workers(client))
        spans = _cut(0, count, pieces), _cut(taken, launch[Launch.lasting_chunks], pieces)
        chunks, flips = list(map(Chunk, *spans)), np.zeros_like(words)
        with closing(_outcomes(client, job, chunks)) as outcomes:
            for chunk, outcome in zip(chunks, outcomes, strict=True):
                if outcome.chunks_taken not in range(chunk.lasting.stop + 1):
                    launch[Launch.chunks_taken] = -1
                    return
                if outcome.lowest_failure != NO_FAILURE:
                    launch[Launch.lowest_failure] = outcome.lowest_failure
                    return
                flips[np.unpackbits(outcome.changed, count=len(words)).view(bool)] |= outcome.flips
                if len(outcome.new_records):
                    first = lasting + chunk.lasting.start * LASTING_CHUNK
                    memory.write(first, outcome.new_records)
                    launch[Launch.chunks_taken] = outcome.chunks_taken
                # One unit more, for the chunk's own offset. The count is negated.
                launch[Launch.serials_used] = min(
                    launch[Launch.serials_used], outcome.serials_used - 1
                )
        words ^= flips

    def strategy(self) -> str:
        return f"Each worker runs about {_CHUNKS_PER_WORKER} chunks of items on its best device."

    def source(self) -> str:
        return self.local.source()


def _cut(first: int, stop: int, pieces: int) -> list[range]:
    edges = (first + (stop - first) * index // pieces for index in range(pieces + 1))
    return [range(*pair) for pair in pairwise(edges)]


def count_workers(client: Any) -> int:
    try:
        client.wait_for_workers(1, timeout=_PATIENCE)
    except TimeoutError:
        raise DeviceError(f"the cluster has had no worker for {_PATIENCE} seconds") from None
    return max(1, len(client.nthreads()))


def _outcomes(client: Any, job: Job, chunks: list[Chunk]) -> Generator[Outcome, None, None]:
    """In order. Dask runs a lost chunk again, but cannot get back a job that no worker has left."""
    done = 0
    for _ in range(MOST_SENDINGS):
        count_workers(client)
        futures: list[Any] = []
        try:
            (sent,) = client.scatter([job], hash=False)
            futures += client.map(run_chunk, [sent] * len(chunks[done:]), chunks[done:], pure=False)
            for future in futures:
                yield future.result()
                done += 1
            return
        except CancelledError:
            continue
        except (distributed.KilledWorker, OSError) as error:
            raise DeviceError(f"the cluster failed: {error}") from error
        finally:
            client.cancel(futures)
    raise DeviceError(f"the cluster lost the job's data {MOST_SENDINGS} times")
