"""Spreads a batch over a Dask cluster, whose workers need not see this machine's files."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from kvass.errors import DeviceError, Error

try:
    import distributed
except ImportError as error:
    _advice = f"--cluster needs the extra 'dask' ({error}): pip install 'kvass[dask]'"
    raise DeviceError(_advice) from None

from kvass.cluster.device import MOST_SENDINGS, count_workers
from kvass.cluster.worker import best_device, require_release
from kvass.fl import jobs, modules
from kvass.fl.batches import Outcome
from kvass.fl.files import encoding, reading
from kvass.fl.images import ImageError
from kvass.fl.jobs import Job
from kvass.fl.program import Program
from kvass.store import cache
from kvass.store.archive import MOST_BYTES, Archive

_JOBS_PER_THREAD = 2
"""One runs while the next is on its way."""
_MOST_BYTES_IN_FLIGHT = 1 << 30
_CONNECTION_SECONDS = 10


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    if not address:  # Dask would start a cluster of its own
        raise DeviceError("--cluster takes the address of a Dask scheduler, such as host:8786")
    try:
        client = distributed.Client(  # type: ignore[no-untyped-call]
            address, timeout=_CONNECTION_SECONDS, set_as_default=False
        )
    except (OSError, ValueError) as error:
        raise DeviceError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield client


class _Flight(NamedTuple):
    job: Job
    module: Any
    size: int
    sendings: int


def run(ready: Sequence[Job], address: str) -> Iterator[Outcome]:
    """In the order in which they finish."""
    with _connected(address) as client:
        try:
            yield from _Batch(client, ready).outcomes()
        except OSError as error:
            raise DeviceError(f"the cluster failed: {error}") from error


class _Batch:
    def __init__(self, client: Any, ready: Sequence[Job]) -> None:
        self.client, self.waiting = client, deque((job, 0) for job in ready)
        self.modules: dict[Path, Any] = {}
        self.flights: dict[Any, _Flight] = {}

    def outcomes(self) -> Iterator[Outcome]:
        finished: Any = distributed.as_completed(loop=self.client.loop)  # type: ignore[no-untyped-call]
        while self.waiting or self.flights:
            while self.waiting and self._has_room():
                job, sendings = self.waiting.popleft()
                try:
                    picture = _picture_of(job)
                    module = self._module(job)
                except Error as error:
                    yield Outcome(job, error=error)
                    continue
                (sent,) = self.client.scatter([picture], hash=False)
                future = self.client.submit(_render, module, sent, _Task(job), pure=False)
                self.flights[future] = _Flight(job, module, len(picture), sendings + 1)
                finished.add(future)
            if self.flights and (outcome := self._land(next(finished))):
                yield outcome

    def _has_room(self) -> bool:
        count_workers(self.client)
        most = _JOBS_PER_THREAD * max(1, sum(self.client.nthreads().values()))
        size = sum(flight.size for flight in self.flights.values())
        return len(self.flights) < most and size < _MOST_BYTES_IN_FLIGHT

    def _module(self, job: Job) -> Any:
        """Workers pass it on to each other. They build its kernels, for their own devices."""
        if job.script not in self.modules:
            if job.script.suffix.lower() == modules.SUFFIX:
                data = Archive.open(job.script).data
            else:
                data = modules.build(job.script, job.options.defines, ())
            (self.modules[job.script],) = self.client.scatter([data], hash=False)
        return self.modules[job.script]

    def _land(self, future: Any) -> Outcome | None:
        """None if it has to be sent again: Dask cannot get back data that no worker has left."""
        job, module, _, sendings = self.flights.pop(future)
        try:
            result = future.result()
        except CancelledError:
            if self.modules.get(job.script) is module:
                del self.modules[job.script]
            if sendings == MOST_SENDINGS:
                return Outcome(job, error=DeviceError(f"the cluster lost it {sendings} times"))
            self.waiting.appendleft((job, sendings))
            return None
        except distributed.KilledWorker:
            return Outcome(job, error=DeviceError("each worker that tried it died"))
        return _write(job, result)


class _Task:
    """Dask would look inside a tuple for keys and tasks of its own."""

    def __init__(self, job: Job) -> None:
        self.job, self.release = job, cache.release()


class _Result(NamedTuple):
    printed: list[str]
    files: dict[str, bytes]
    """By the names of the script's outputs."""
    error: Exception | None = None


def _picture_of(job: Job) -> bytes:
    try:
        if job.image and job.image.stat().st_size > MOST_BYTES:
            raise ImageError(f"cannot send {job.image}: it is larger than {MOST_BYTES >> 20} MiB")
        return job.image.read_bytes() if job.image else b""
    except OSError as error:
        raise ImageError(f"cannot read the image {job.image}: {error.strerror}") from None


def _write(job: Job, result: _Result) -> Outcome:
    """The paths are this machine's own choice, and never a worker's."""
    for line in result.printed:
        print(line)
    if result.error:
        return Outcome(job, error=result.error)
    try:
        paths = jobs.targets(job, jobs.compiled(job.script, job.options))
        job.target.parent.mkdir(parents=True, exist_ok=True)
        for name, data in result.files.items():
            encoding.store(data, paths[name])
    except (Error, OSError) as error:
        return Outcome(job, error=error)
    return Outcome(job, [paths[name] for name in result.files])


_printed: ContextVar[list[str]] = ContextVar("printed")


@lru_cache(maxsize=4)
def _program(module: bytes, precision: str | None) -> Program:
    archive = Archive(module, "the module")
    return modules.load(archive, precision=precision, log=lambda line: _printed.get().append(line))


def _render(module: bytes, picture: bytes, task: _Task) -> _Result:
    """Runs on a worker."""
    require_release(task.release)
    job, printed = task.job, list[str]()
    _printed.set(printed)
    try:
        device = job.options.device or best_device().info.name
        job = job._replace(options=job.options._replace(device=device))
        script = _program(bytes(module), job.options.precision)
        names = {PurePosixPath(job.image.as_posix()): "picture"} if job.image else {}
        with reading.only_from(reading.Bundle(names, lambda _: picture)):
            pictures, profile = jobs.pictures(job, script)
        paths = jobs.targets(job, script)
        files = {
            name: encoding.encode(each, paths[name], profile) for name, each in pictures.items()
        }
    except (Error, MemoryError) as error:
        return _Result(printed, {}, error.with_traceback(None))
    return _Result(printed, files)
