"""Renders one script on one picture, from files to files. A job is data that can be pickled."""

import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kvass.fl import modules
from kvass.fl.files import decoding, encoding, reading
from kvass.fl.program import Program

_MOST_PROGRAMS = 32


class Options(NamedTuple):
    """As `kvass run` has them."""

    defines: tuple[str, ...] = ()
    kernels: tuple[Path, ...] = ()
    precision: str | None = None
    device: str | None = None
    size: tuple[int, ...] | None = None
    seed: int = 0
    parameters: tuple[tuple[str, str], ...] = ()
    bits: int | None = None
    """Of each channel in the files. By default 8, or in float precision all that they can hold."""


class Job(NamedTuple):
    script: Path
    image: Path | None
    target: Path
    options: Options = Options()


_programs: dict[tuple[Any, ...], Program] = {}
_compiling = threading.Lock()


def compiled(script: Path, options: Options) -> Program:
    """A process compiles each script once, and again when a file that it reads has changed."""
    defines, kernels, precision, device, *_ = options
    key = script, defines, kernels, precision, device
    with _compiling:
        known = _programs.pop(key, None)
        if not known or known.sources.have_changed():
            known = modules.open_program(
                script, defines=defines, kernels=kernels, precision=precision, device=device
            )
        _programs[key] = known
        if len(_programs) > _MOST_PROGRAMS:
            del _programs[next(iter(_programs))]
    for path in known.sources:
        reading.note(path)
    return known


def targets(job: Job, of: Program) -> dict[str, Path]:
    """The files that a job may write. A script that names outputs writes those, and no other."""
    named = {name: job.target.with_stem(f"{job.target.stem}_{name}") for name in of.output_names}
    return named or {"": job.target}


def pictures(job: Job, script: Program) -> tuple[dict[str, np.ndarray], bytes | None]:
    """By the names in `targets`, with their colour profile. A volume's slices go one below the
    other.
    """
    options = job.options
    deepest = encoding.format_of(job.target, options.bits or 8).most_bits
    bits = options.bits or (deepest if script.precision == "float" else 8)
    image, profile = decoding.read(job.image) if job.image else (None, None)
    arguments: dict[str, Any] = {
        "size": options.size,
        "seed": options.seed,
        "device": options.device,
        "parameters": dict(options.parameters),
        "dtype": encoding.DTYPES[bits],
    }
    image = None if image is None else image[0]
    if script.output_names:
        named = script.outputs(image, **arguments)
    else:
        named = {"": script(image, **arguments)}
    if len(options.size or ()) == 3:
        named = {name: each.reshape(-1, *each.shape[2:]) for name, each in named.items()}
    return named, profile


def render(job: Job) -> list[Path]:
    """Returns the files that it wrote. Each is replaced in one step."""
    script = compiled(job.script, job.options)
    (named, profile), places = pictures(job, script), targets(job, script)
    paths = [places[name] for name in named]
    job.target.parent.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor() as pool:
        each_of = pool.map if len(paths) > 1 else map
        list(each_of(encoding.save, named.values(), paths, repeat(profile)))
    return paths
