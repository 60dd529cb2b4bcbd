"""Saved modules of scripts. One holds every file that its script reads, and its kernels."""

from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from kvass import backends
from kvass.errors import Error, FormatError
from kvass.fl import program
from kvass.fl.errors import ScriptError
from kvass.fl.files import reading
from kvass.fl.files.flc.reader import UnsoundProgram
from kvass.fl.fusion import formulas, kernels, tables
from kvass.fl.language.parser import PLATFORM
from kvass.fl.program import DeviceName, Log, Program
from kvass.store.archive import MOST_BYTES, Archive, NewShelf, SavedShelf, assemble

SUFFIX = ".kvm"
_PART = "fl"
_REHEARSED_SIDE = 512


def open_program(
    path: Path,
    *,
    defines: Sequence[str] = (),
    kernels: Sequence[Path] = (),
    device: DeviceName = None,
    precision: str | None = None,
) -> Program:
    """A script, a `.flc` or a module. Only the last can hold machine code, so `fl.compile` does
    not take it.
    """
    if path.suffix.lower() != SUFFIX:
        return program.compile(
            path, defines=defines, kernels=kernels, device=device, precision=precision
        )
    if defines or kernels:
        raise Error(f"{path} is already built, so it takes neither -d nor --kernels")
    with reading.recording() as sources:
        reading.note(path)
    try:
        loaded = load(Archive.open(path), precision=precision)
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from None
    loaded.sources = sources
    return loaded


def load(archive: Archive, *, precision: str | None = None, log: Log = print) -> Program:
    """The script is checked again. No binary is used until the program is called."""
    archive.verify()
    with archive.reading():
        manifest = archive.manifest
        if manifest["kind"] != "fl":
            raise archive.error("holds a Python function, and no FL script; use kvass.load")
        script, defines, platform = manifest["script"], manifest["defines"], manifest["platform"]
        files = {PurePosixPath(name): member for name, member in manifest["files"].items()}
        if not all(isinstance(each, str) for each in (script, platform, *defines)):
            raise archive.error("is damaged: its script's name and flags are not text")
        if not set(files.values()) <= manifest["members"].keys():
            raise archive.error("is damaged: it names a file that it does not hold")
    try:
        with reading.only_from(reading.Bundle(files, archive.read)):
            loaded = program.compile(
                script, defines=defines, precision=precision, log=log, platform=platform
            )
    except ScriptError as error:
        raise UnsoundProgram(error.problems, error.warnings) from None
    except FormatError as error:
        raise archive.error(f"is damaged: {error}") from None
    loaded.shelf = SavedShelf(archive, _PART, uses_cache=False)
    return loaded


def build(path: Path, defines: Sequence[str], devices: Sequence[DeviceName]) -> bytes:
    """The script is run, with and without an input, to find the kernels for each device."""
    checked, members = program.compile(path, defines=defines), dict[str, bytes]()
    description: dict[str, Any] = {
        "kind": "fl",
        "name": path.name,
        "parameters": checked.parameters,
        "outputs": checked.output_names,
        "devices": [str(backends.resolve(device).info) for device in devices],
        "types": {},
        "script": path.as_posix(),
        "defines": list(defines),
        "platform": PLATFORM,
        "files": _gather_files(checked.sources.existing(), members),
    }
    if devices:
        bare = load(Archive(assemble(description, members), str(path)), log=lambda _: None)
        bare.shelf = NewShelf(members, _PART)
        _forget_what_is_built()
        for device in devices:
            _build_kernels(bare, device)
    return assemble(description, members)


def _gather_files(paths: Sequence[Path], members: dict[str, bytes]) -> Mapping[str, str]:
    """The member for each name by which the script reaches a file."""
    files = [path for path in paths if path.is_file()]
    distinct = {
        real: f"files/{n}" for n, real in enumerate(dict.fromkeys(map(Path.resolve, files)))
    }
    if sum(real.stat().st_size for real in distinct) > MOST_BYTES:
        raise Error(f"the script's files are larger than a module may be, {MOST_BYTES >> 20} MiB")
    members.update({member: real.read_bytes() for real, member in distinct.items()})
    return {path.as_posix(): distinct[path.resolve()] for path in files}


def _forget_what_is_built() -> None:
    """What this process holds in memory would never pass the module's shelf."""
    formulas.forget_all()
    tables.forget_all()
    kernels.kernels_for.cache_clear()


def _build_kernels(script: Program, device: DeviceName) -> None:
    size = _REHEARSED_SIDE, _REHEARSED_SIDE
    render = script.outputs if script.output_names else script
    dtypes = ("uint8", "uint16") if script.precision == "float" else ("uint8",)
    for dtype in dtypes:
        for image in None, np.zeros((*size, 4), np.uint8):
            render(image, size=size, device=device, dtype=dtype)
            script.optimise()
