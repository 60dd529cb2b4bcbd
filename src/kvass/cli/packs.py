"""`kvass pack` and `kvass unpack`, for FL's resource packs."""

from pathlib import Path
from typing import Annotated

import typer

import kvass
from kvass.cli import scripts
from kvass.cli.scripts import Defines


def pack(
    folder: Path,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="By default FOLDER.flres.")
    ] = None,
    name: Annotated[str, typer.Option("--name", "-n", help="The pack's name.")] = "NO_NAME",
    config: Annotated[
        str,
        typer.Option("--unpack-config", "-u", help="Such as 'fl2tex+fl;flc2tex+flc;default'."),
    ] = "default",
    compiles: Annotated[
        bool, typer.Option("--export-fl", help="Put scripts in as .flc files.")
    ] = False,
    defines: Defines = None,
) -> None:
    """Make a .flres resource pack of a folder."""
    from kvass.fl.files import packs

    target = output or Path(f"{folder.resolve()}{packs.SUFFIX}")
    if target.suffix.lower() != packs.SUFFIX:
        raise kvass.Error(f"cannot write {target}: its name must end in {packs.SUFFIX}")
    flags = scripts.flags(defines)
    packs.pack(folder, target, name=name, config=config, compiles=compiles, defines=flags)


def unpack(
    pack: Path,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="By default a folder of the pack's name.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the files that exist already.")
    ] = False,
) -> None:
    """Unpack a .flres resource pack into a folder."""
    from kvass.fl.files import packs

    folder = output or pack.with_suffix("")
    typer.echo(f"Wrote {len(packs.unpack(pack, folder, overwrites=overwrite))} files to {folder}")
