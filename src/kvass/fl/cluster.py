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


def run(ready: Sequence[Job], address: str) -> Iterator[Outcome]:
    """In the order in which they finish."""
    with _connected(address) as client:
        try:
            yield from _Batch(client, ready).outcomes()
        except OSError as error:
            raise DeviceError(f"the cluster failed: {error}") from error


class _Flight(NamedTuple):
    job: Job
    losses: int = 0
    size: int = 0
    module: Any = None


class _Batch:
    def __init__(self, client: Any, ready: Sequence[Job]) -> None:
        self.client, self.waiting = client, deque(_Flight(job) for job in ready)
        self.modules: dict[Path, Any] = {}
        self.flights: dict[Any, _Flight] = {}
        self.finished: Any = distributed.as_completed(loop=client.loop)  # type: ignore[no-untyped-call]

    def outcomes(self) -> Iterator[Outcome]:
        while self.waiting or self.flights:
            if self.waiting and self._has_room():
                yield from self._send(self.waiting.popleft())
            else:
                yield from self._land(next(self.finished))

    def _has_room(self) -> bool:
        """A picture that may be what kills workers goes alone, and takes no others with it."""
        count_workers(self.client)
        flights, threads = self.flights.values(), sum(self.client.nthreads().values())
        return not flights or (
            len(flights) < _JOBS_PER_THREAD * threads
            and sum(each.size for each in flights) < _MOST_BYTES_IN_FLIGHT
            and all(each.losses < 2 for each in (self.waiting[0], *flights))
        )

    def _send(self, flight: _Flight) -> Iterator[Outcome]:
        job = flight.job
        try:
            picture, module = _picture_of(job), self._module(job)
            (sent,) = self.client.scatter([picture], hash=False)
        except Error as error:
            yield Outcome(job, error=error)
        except OSError:  # the worker died while it was receiving
            yield from self._lose(flight)
        else:
            future = self.client.submit(_render, module, sent, _Task(job), pure=False)
            self.flights[future] = flight._replace(size=len(picture), module=module)
            self.finished.add(future)

    def _module(self, job: Job) -> Any:
        """Workers pass it on to each other. They build its kernels, for their own devices."""
        if job.script not in self.modules:
            if job.script.suffix.lower() == modules.SUFFIX:
                data = Archive.open(job.script).data
            else:
                data = modules.build(job.script, job.options.defines, ())
            (self.modules[job.script],) = self.client.scatter([data], hash=False)
        return self.modules[job.script]

    def _land(self, future: Any) -> Iterator[Outcome]:
        flight = self.flights.pop(future)
        try:
            result = future.result()
        except (CancelledError, distributed.KilledWorker):
            yield from self._lose(flight)
        else:
            yield _write(flight.job, result)

    def _lose(self, flight: _Flight) -> Iterator[Outcome]:
        """Dask cannot get back data that no worker has left, so it is sent again."""
        job, losses = flight.job, flight.losses + 1
        if self.modules.get(job.script) is flight.module:
            self.modules.pop(job.script, None)
        if losses < MOST_SENDINGS:
            self.waiting.appendleft(_Flight(job, losses))
        else:
            yield Outcome(job, error=DeviceError(f"the cluster lost this picture {losses} times"))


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
