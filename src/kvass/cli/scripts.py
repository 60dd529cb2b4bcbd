"""`kvass check` and `kvass help`, and what the commands for FL scripts share."""

from __future__ import annotations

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
Device = Annotated[str | None, typer.Option(help="cpu, gpu, cuda[:N] or opencl[:N].")]


def check(
    scripts: Annotated[list[Path], typer.Argument(help="FL scripts.")],
    defines: Defines = None,
    kernels: Kernels = None,
    device: Device = None,
) -> None:
    """List the errors in FL scripts, and the lines that may not do what they seem to."""
    from kvass.fl.modules import open_program

    has_failed = False
    for script in scripts:
        try:
            program = open_program(
                script, defines=flags(defines), kernels=kernels or (), device=device
            )
            warn(program, shows_traps=True)
            program.rehearse()
        except kvass.Error as error:
            report(error)
            has_failed = True
        else:
            typer.echo(f"{script}: no errors")
    raise typer.Exit(int(has_failed))


def help(
    name: Annotated[str | None, typer.Argument(help="Without one, all are listed.")] = None,
) -> None:
    """Describe an instruction of FL."""
    from kvass.fl import reference

    typer.echo(reference.index() if name is None else reference.description(name))


def report(error: BaseException) -> None:
    typer.echo(message_of(error), err=True)


def message_of(error: BaseException) -> str:
    """A script's problems start with their place, which editors can jump to."""
    message = str(error) or "there is not enough memory"
    return message if hasattr(error, "problems") else f"kvass: {message}"


def warn(program: Program, *, shows_traps: bool = False) -> None:
    for warning in program.warnings:
        if shows_traps or not warning.is_trap:
            typer.echo(warning, err=True)


def flags(defines: list[str] | None) -> tuple[str, ...]:
    return tuple(" ".join(defines or ()).replace(",", " ").split())
