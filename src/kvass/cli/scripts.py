"""`kvass run` and `kvass check`, for FL scripts."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import kvass

if TYPE_CHECKING:
    from kvass.fl import Program

Defines = Annotated[
    list[str] | None,
    typer.Option("--define", "--defines", "-d", metavar="FLAG", help="Set a flag for ~if."),
]
Kernels = Annotated[
    list[Path] | None, typer.Option(metavar="DIR", help="Load the .cl kernels in this folder.")
]
Device = Annotated[str | None, typer.Option(help="cpu, gpu, opencl or opencl:N.")]


def run(
    script: Annotated[Path, typer.Argument(help="An FL script.")],
    image: Annotated[
        Path | None, typer.Option("--input", "-i", help="The image that the script starts with.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="A PNG, JPEG, WebP, TIFF or BMP file; by default SCRIPT.png."
        ),
    ] = None,
    size: Annotated[
        str | None,
        typer.Option(metavar="WxH[xD]", help="By default that of the input, or else 256x256."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Decides all randomness.")] = 0,
    defines: Defines = None,
    kernels: Kernels = None,
    device: Device = None,
) -> None:
    """Run an FL script, and save its picture."""
    from kvass.fl import images

    sides = None if size is None else _sides(size)
    program = _compile(script, defines, kernels, device, shows_traps=False)
    target = output or script.with_suffix(".png")
    images.save_options(target)
    if not output and target.exists():
        if any(target.samefile(each) for each in [*program.images, *filter(None, [image])]):
            raise kvass.Error(f"the picture would replace its own input {target}; choose with -o")
    images.save(program(image, size=sides, seed=seed, device=device), target)


def check(
    scripts: Annotated[list[Path], typer.Argument(help="FL scripts.")],
    defines: Defines = None,
    kernels: Kernels = None,
    device: Device = None,
) -> None:
    """List the errors in FL scripts, and the lines that may not do what they seem to."""
    has_failed = False
    for script in scripts:
        try:
            _compile(script, defines, kernels, device, shows_traps=True).rehearse()
        except kvass.Error as error:
            report(error)
            has_failed = True
        else:
            typer.echo(f"{script}: no errors")
    raise typer.Exit(int(has_failed))


def report(error: BaseException) -> None:
    """A script's problems start with their place, which editors can jump to."""
    message = str(error) or "there is not enough memory"
    typer.echo(message if hasattr(error, "problems") else f"kvass: {message}", err=True)


def _compile(
    script: Path,
    defines: list[str] | None,
    kernels: list[Path] | None,
    device: str | None,
    *,
    shows_traps: bool,
) -> Program:
    flags = " ".join(defines or ()).replace(",", " ").split()
    program = kvass.fl.compile(script, defines=flags, kernels=kernels or (), device=device)
    for warning in program.warnings:
        if shows_traps or not warning.is_trap:
            typer.echo(warning, err=True)
    return program


def _sides(size: str) -> list[int]:
    if not re.fullmatch(r"\d{1,30}(x\d{1,30}){1,2}", size.lower()):
        raise kvass.Error(f"--size is WxH or WxHxD, such as 512x512, not {size!r}")
    return list(map(int, size.lower().split("x")))
