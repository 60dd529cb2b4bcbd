"""`kvass run`."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

import kvass
from kvass.cli import scripts
from kvass.cli.scripts import Defines, Device, Kernels
from kvass.interpreter import collector_paused

if TYPE_CHECKING:
    from kvass.fl.batches import Outcome
    from kvass.fl.jobs import Job, Options

_POLL_SECONDS = 0.05
_LOG_SECONDS = 2
"""Between the lines of progress where there is no terminal."""

Precision = StrEnum("Precision", "byte float")
Bits = StrEnum("Bits", {"BYTE": "8", "WORD": "16", "FLOAT": "32"})
Format = StrEnum("Format", "png jpg webp tif bmp")


class _Request(NamedTuple):
    scripts: list[Path]
    inputs: list[Path]
    output: str | None
    suffix: str | None
    options: Options
    overwrites: bool
    steps: bool
    page: Path | None
    watches: bool
    cluster: str | None


def run(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="SCRIPT", help="FL scripts, their folders, or modules."),
    ],
    inputs: Annotated[
        list[Path] | None,
        typer.Option(
            "--input", "-i", metavar="PATH", help="The images to start with, or folders of them."
        ),
    ] = None,
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="PATH",
            help="A PNG, JPEG, WebP, TIFF or BMP file, or a folder; by default SCRIPT.png.",
        ),
    ] = None,
    size: Annotated[
        str | None,
        typer.Option(metavar="WxH[xD]", help="By default that of the input, or else 256x256."),
    ] = None,
    parameters: Annotated[
        list[str] | None,
        typer.Option("--parameter", "-p", metavar="NAME=VALUE", help="Set a script's parameter."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Decides all randomness.")] = 0,
    precision: Annotated[Precision | None, typer.Option(help="Overrides the script's.")] = None,
    bits: Annotated[
        Bits | None, typer.Option(help="Of each channel in the files; 32 means floats.")
    ] = None,
    format: Annotated[Format | None, typer.Option(help="Of the files in a folder.")] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Allow results to replace inputs.")
    ] = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Run again whenever a file that it reads is saved.")
    ] = False,
    steps: Annotated[
        bool,
        typer.Option(
            "--steps", help="Show each line's result in OUTPUT.html, or the .html file named."
        ),
    ] = False,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Render on the workers of this Dask scheduler."),
    ] = None,
    defines: Defines = None,
    kernels: Kernels = None,
    device: Device = None,
) -> None:
    """Run FL scripts, and save their pictures."""
    with collector_paused():
        from kvass.fl.batches import SCRIPT_SUFFIXES
        from kvass.fl.jobs import Options
        from kvass.fl.modules import SUFFIX

    options = Options(
        scripts.flags(defines),
        tuple(kernels or ()),
        precision and precision.value,
        device,
        None if size is None else _sides(size),
        seed,
        tuple(map(_setting, parameters or ())),
        int(bits) if bits else None,
    )
    page = next((path for path in paths[1:] if steps and path.suffix.lower() == ".html"), None)
    paths = [path for path in paths if path != page]
    # The shell expands `-i *.jpg` to one value of the option and then further arguments.
    programs = *SCRIPT_SUFFIXES, SUFFIX
    more = [path for path in paths[1:] if inputs and path.suffix.lower() not in programs]
    given = [path for path in paths if path not in more], [*(inputs or ()), *more]
    request = _Request(
        *given, output, format and f".{format}", options, overwrite, steps, page, watch, cluster
    )
    if watch:
        _watch(request)
    raise typer.Exit(0 if _run_once(request) else 1)


def _sides(size: str) -> tuple[int, ...]:
    from kvass.fl.images import checked_size

    if not re.fullmatch(r"\d{1,30}(x\d{1,30}){1,2}", size.lower()):
        raise kvass.Error(f"--size is WxH or WxHxD, such as 512x512, not {size!r}")
    sides = tuple(map(int, size.lower().split("x")))
    checked_size(sides)
    return sides


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise kvass.Error(f"-p is NAME=VALUE, such as -p rows=8, not {text!r}")
    return name.strip(), value


def _plan(request: _Request) -> tuple[list[Job], Path | None]:
    """The jobs, and the file that -o names, if it names one."""
    from kvass.fl import batches
    from kvass.fl.files import encoding
    from kvass.fl.jobs import Job

    given, inputs, output, suffix, options, *_ = request
    target, is_batch = Path(output or ""), batches.is_many(given) or batches.is_many(inputs)
    is_folder = bool(output and (target.is_dir() or output.endswith(("/", os.sep))))
    if output and not is_folder and is_batch and target.suffix.lower() in encoding.FORMATS:
        raise kvass.Error(f"several results need a folder, but -o names the file {output}")
    if is_batch or is_folder:
        return batches.plan(given, inputs, target if output else None, suffix, options), None
    target = target if output else given[0].with_suffix(suffix or ".png")
    encoding.format_of(target, options.bits or 8)
    if not target.parent.is_dir():
        raise kvass.Error(f"cannot write {target}: there is no folder {target.parent}")
    return [
        Job(given[0], inputs[0] if inputs else None, target, options)
    ], target if output else None


def _run_once(request: _Request) -> bool:
    from kvass import backends
    from kvass.fl import batches, jobs
    from kvass.fl.files import reading

    run_jobs: Callable[[Sequence[Job]], Iterable[Outcome]] = batches.run
    if request.cluster is None:
        backends.resolve(request.options.device)
    elif request.steps or request.options.kernels:
        raise kvass.Error("--cluster works with neither --steps nor --kernels")
    else:
        from kvass.fl import cluster

        run_jobs = partial(cluster.run, address=request.cluster)
    planned, named = _plan(request)
    for job in planned:
        reading.note(job.image or job.script)
    if request.steps and len(planned) > 1:
        raise kvass.Error("--steps takes one script and one picture")
    # To name a file is to ask for it. Under --watch it would be filtered again at each save.
    spared = None if request.watches else named
    ready, failed = batches.screen(planned, overwrites=request.overwrites, spared=spared)
    for script in dict.fromkeys(job.script for job in ready):
        scripts.warn(jobs.compiled(script, request.options))
    if request.steps and ready:
        _write_steps(ready[0], request.page or ready[0].target.with_suffix(".html"))
    if len(planned) > 1:
        return _report_batch(run_jobs(ready), failed, len(ready))
    for job, written, error in [*failed, *run_jobs(ready)]:
        if error:
            raise error
        if written != [job.target]:
            typer.echo(f"Wrote {', '.join(map(str, written)) or 'nothing, since no output ran'}")
    return True


def _write_steps(job: Job, path: Path) -> None:
    from kvass.fl import steps
    from kvass.store.writing import replacing

    html, error = steps.page(job)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(html.encode(errors="replace"))
    typer.echo(f"Wrote {path}")
    if error:
        raise error


def _report_batch(outcomes: Iterable[Outcome], failed: Sequence[Outcome], count: int) -> bool:
    """Shows progress, and each failure as it comes."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console, start = Console(stderr=True, soft_wrap=True), time.monotonic()
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    failures, files, logged = 0, 0, start
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Rendering", total=count + len(failed))
        for done, (job, written, error) in enumerate(chain(failed, outcomes), 1):
            failures, files = failures + bool(error), files + len(written)
            if error:
                subject, message = str(job.image or job.script), scripts.message_of(error)
                console.out(
                    message if subject in message else f"{message} ({subject})", highlight=False
                )
            if not console.is_terminal and time.monotonic() > logged + _LOG_SECONDS:
                logged = time.monotonic()
                console.out(f"{done}/{count + len(failed)}", highlight=False)
            bar.advance(task)
    total, seconds = count + len(failed), time.monotonic() - start
    summary = f"{total - failures}/{total} done in {seconds:.1f} s: wrote {files} files"
    typer.echo(f"{summary}, and {failures} failed" if failures else summary)
    return not failures


def _jobs_of(request: _Request) -> list[Job]:
    """They change when a file comes into a folder, or leaves it."""
    try:
        return _plan(request)[0]
    except (kvass.Error, OSError):
        return []


def _watch(request: _Request) -> None:
    """Ends only with Ctrl-C. Files are compared with their state from just before they were read,
    so a save in the middle of a run is not missed.
    """
    from kvass.fl.files import reading

    if request.overwrites:
        raise kvass.Error("--watch with --overwrite would filter its own results without end")
    while True:
        start, planned = time.monotonic(), _jobs_of(request)
        with reading.recording() as sources:
            try:
                if _run_once(request):
                    typer.echo(f"Rendered in {(time.monotonic() - start) * 1e3:.0f} ms.")
            except (kvass.Error, OSError, MemoryError) as error:
                scripts.report(error)
        typer.echo(f"Watching {len(sources.existing())} files. Ctrl-C stops.")
        while not sources.have_changed() and _jobs_of(request) == planned:
            time.sleep(_POLL_SECONDS)
        while True:  # an editor may save in several steps
            sources = sources.refreshed()
            time.sleep(_POLL_SECONDS)
            if not sources.have_changed():
                break
