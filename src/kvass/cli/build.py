"""`kvass build`. The output's suffix chooses what is built."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

import kvass
from kvass.cli import scripts
from kvass.cli.scripts import Defines, Device, Kernels


class Request(NamedTuple):
    source: Path
    output: Path
    defines: tuple[str, ...]
    kernels: list[Path]
    device: str | None
    zipped: bool


def build(
    source: Annotated[Path, typer.Argument(help="An FL script.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A .flc file.")],
    zipped: Annotated[bool, typer.Option("--zip", help="Compress a .flc file.")] = False,
    defines: Defines = None,
    kernels: Kernels = None,
    device: Device = None,
) -> None:
    """Compile a program, with the files that it reads, into one file."""
    if not (builder := _BUILDERS.get(output.suffix.lower())):
        raise kvass.Error(f"cannot build {output}: its name must end in {' or '.join(_BUILDERS)}")
    builder(Request(source, output, scripts.flags(defines), kernels or [], device, zipped))


def _build_flc(request: Request) -> None:
    from kvass.fl.files.flc import writer
    from kvass.fl.files.writing import replacing

    source, output, defines, kernels, device, zipped = request
    program = kvass.fl.compile(source, defines=defines, kernels=kernels, device=device)
    scripts.warn(program)
    data = writer.encode(program.script, zipped=zipped)
    with replacing(output) as file:
        file.write(data)


_BUILDERS: dict[str, Callable[[Request], None]] = {".flc": _build_flc}
