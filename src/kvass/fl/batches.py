"""Turns the files and folders of a command into jobs, and runs many jobs side by side."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import NamedTuple

from kvass.backends.cpu import bands, threads
from kvass.errors import Error
from kvass.fl import jobs
from kvass.fl.errors import ScriptError
from kvass.fl.files import encoding
from kvass.fl.jobs import Job, Options
from kvass.fl.language.parser import lacks_main

SCRIPT_SUFFIXES = (".fl", ".flc")
_PICTURE_SUFFIXES = (*encoding.FORMATS, ".gif", ".tga", ".avif", ".jfif", ".ppm", ".pgm", ".dds")
_MOST_WORKERS = 16
"""Each holds a few copies of its picture."""


class Outcome(NamedTuple):
    job: Job
    written: Sequence[Path] = ()
    error: Exception | None = None


def plan(
    scripts: Sequence[Path],
    inputs: Sequence[Path],
    folder: Path | None,
    suffix: str | None,
    options: Options,
) -> list[Job]:
    """A job for each script and picture. Its result is named after the one that there are many
    of, and goes into `folder`, or else beside its script.
    """
    many_scripts, many_pictures = is_many(scripts), is_many(inputs)
    if many_pictures and not folder:
        raise Error("several pictures need a folder for their results; name one with -o")
    pictures: Sequence[tuple[Path | None, Path]] = _expanded(inputs, _PICTURE_SUFFIXES, folder) or [
        (None, Path())
    ]
    planned = []
    for script, script_name in _expanded(scripts, SCRIPT_SUFFIXES, folder):
        if script not in scripts and _is_library(script, options):
            continue
        for picture, name in pictures:
            if many_scripts and many_pictures:
                name = script_name.with_suffix("") / name
            elif many_scripts or not picture:
                name = script_name
            target = folder / name if folder else script
            if suffix or target.suffix.lower() not in encoding.FORMATS:
                target = target.with_suffix(suffix or ".png")
            planned.append(Job(script, picture, target, options))
    if not planned:
        raise Error(f"no script in {', '.join(map(str, scripts))} has a function Main")
    return planned


def is_many(paths: Sequence[Path]) -> bool:
    return len(paths) > 1 or any(path.is_dir() for path in paths)


def _expanded(
    paths: Iterable[Path], suffixes: Sequence[str], results: Path | None
) -> list[tuple[Path, Path]]:
    """Each file, with its name within the folder that was given. Earlier results are left out."""
    found = []
    for path in dict.fromkeys(paths):
        if not path.is_dir():
            found.append((path, Path(path.name)))
            continue
        before = len(found)
        for parent, folders, files in os.walk(path, onerror=_raise):
            here = Path(parent)
            skipped = results and results.resolve()
            folders[:] = sorted(
                f for f in folders if f[0] != "." and (here / f).resolve() != skipped
            )
            wanted = (
                f for f in sorted(files) if f[0] != "." and Path(f).suffix.lower() in suffixes
            )
            found += [(here / name, (here / name).relative_to(path)) for name in wanted]
        if len(found) == before:
            raise Error(f"{path} holds no file that ends in {', '.join(suffixes)}")
    return found


def _raise(error: OSError) -> None:
    raise error


def _is_library(script: Path, options: Options) -> bool:
    try:
        jobs.compiled(script, options)
    except ScriptError as error:
        return lacks_main(error)
    except Error:
        pass  # its job will report that
    return False


def screen(
    planned: Sequence[Job], *, overwrites: bool, spared: Path | None = None
) -> tuple[list[Job], list[Outcome]]:
    """The jobs that can start, and the failures of those that cannot.

    Each job keeps the parameters that its script has. Unless it `overwrites`, nothing starts if a
    result would replace a file that some job reads, except for `spared`.
    """
    ready, failed, broken = [], [], set()
    writers: dict[str, Job] = {}
    read = {job.image for job in planned if job.image}
    targets: list[Path] = []
    unused = {name for job in planned for name, _ in job.options.parameters}
    for job in planned:
        try:
            if job.script in broken:
                continue
            program = jobs.compiled(job.script, job.options)
        except Error as error:
            broken.add(job.script)
            failed.append(Outcome(job._replace(image=None), error=error))
            continue
        read.update(program.sources.existing())
        own = tuple(each for each in job.options.parameters if each[0] in program.parameters)
        program.bind(dict(own))
        unused -= program.parameters.keys()
        paths = list(jobs.targets(job, program).values())
        # Many file systems take names that differ only in case for the same.
        rivals = [writers.setdefault(str(path).lower(), job) for path in paths]
        if rival := next((each for each in rivals if each is not job), None):
            clash = f"its result has the same name as that of {rival.image or rival.script}"
            failed.append(Outcome(job, error=Error(f"{clash}; rename one of them")))
        else:
            ready.append(job._replace(options=job.options._replace(parameters=own)))
            targets += paths
    if unused and ready and not broken:
        jobs.compiled(ready[0].script, ready[0].options).bind(dict.fromkeys(unused))
    if not overwrites:
        _refuse_overwriting((path for path in targets if path != spared), read)
    return ready, failed


def _refuse_overwriting(targets: Iterable[Path], read: Iterable[Path]) -> None:
    inputs = {_identity(path) for path in read} - {None}
    for target in targets:
        if _identity(target) in inputs:
            raise Error(
                f"a picture would replace its own input, or another's: {target}. "
                "Choose another place with -o, or allow it with --overwrite."
            )


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def attempt(job: Job) -> Outcome:
    try:
        return Outcome(job, jobs.render(job))
    except (Error, OSError, MemoryError) as error:
        return Outcome(job, error=error.with_traceback(None))  # which would hold its pictures


def run(ready: Sequence[Job]) -> Iterator[Outcome]:
    """In the order in which they finish. Each thread takes a job from decoding to encoding, and
    holds the GIL in none of its stages, so those of different pictures overlap.
    """
    if len(ready) <= 1:
        yield from map(attempt, ready)
        return
    workers = min(len(ready), threads.COUNT, _MOST_WORKERS)
    shares_cores = workers < threads.COUNT
    pool = ThreadPoolExecutor(workers, initializer=bands.SHARES_CORES.set, initargs=(shares_cores,))
    try:
        for future in as_completed([pool.submit(attempt, job) for job in ready]):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)
