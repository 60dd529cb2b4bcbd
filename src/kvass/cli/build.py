"""`kvass build`. The output's suffix chooses what is built."""

import importlib
import re
import sys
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
    examples: list[str]


def build(
    source: Annotated[Path, typer.Argument(help="An FL script, or a function as FILE.py:NAME.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A .kvm or .flc file.")],
    zipped: Annotated[bool, typer.Option("--zip", help="Compress a .flc file.")] = False,
    examples: Annotated[
        list[str] | None,
        typer.Option(
            "--example",
            "-e",
            metavar="EXPRESSION",
            help="For each parameter of the function, some items of its types.",
        ),
    ] = None,
    defines: Defines = None,
    kernels: Kernels = None,
    device: Device = None,
) -> None:
    """Compile a program, with the files that it reads, into one file."""
    if not (builder := _BUILDERS.get(output.suffix.lower())):
        raise kvass.Error(f"cannot build {output}: its name must end in {' or '.join(_BUILDERS)}")
    builder(
        Request(
            source, output, scripts.flags(defines), kernels or [], device, zipped, examples or []
        )
    )


def _build_flc(request: Request) -> None:
    from kvass.fl.files.flc import writer
    from kvass.store.writing import replacing

    source, output, defines, kernels, device, zipped, _ = request
    program = kvass.fl.compile(source, defines=defines, kernels=kernels, device=device)
    scripts.warn(program)
    data = writer.encode(program.script, zipped=zipped)
    with replacing(output) as file:
        file.write(data)


def _build_kvm(request: Request) -> None:
    is_python = request.examples or re.search(r"\.py(:|$)", str(request.source))
    (_build_function if is_python else _build_script)(request)


def _build_script(request: Request) -> None:
    from kvass.fl import modules
    from kvass.store.writing import replacing

    source, output, defines, kernels, device, *_ = request
    if kernels:
        raise kvass.Error("a module cannot hold OpenCL kernels; run a .flc with --kernels instead")
    if source.suffix.lower() == modules.SUFFIX:
        raise kvass.Error(f"{source} is already a module; build from its script")
    scripts.warn(kvass.fl.compile(source, defines=defines))
    data = modules.build(source, defines, device.split(",") if device else [None])
    with replacing(output) as file:
        file.write(data)


def _build_function(request: Request) -> None:
    file, _, name = str(request.source).rpartition(":")
    if not file.endswith(".py") or not request.examples:
        raise kvass.Error("give a function as FILE.py:NAME, and an --example for each parameter")
    Path(file).stat()  # which names a file that is missing
    sys.path.insert(0, str(Path(file).resolve().parent))
    module = importlib.import_module(Path(file).stem)
    if not module.__file__ or not Path(file).samefile(module.__file__):
        raise kvass.Error(f"{file} has the name of a module that is already in use; rename it")
    try:
        function, *iterables = (eval(each, vars(module)) for each in (name, *request.examples))
    except (NameError, SyntaxError) as error:
        raise kvass.Error(f"in {file}: {error}") from None
    devices = request.device.split(",") if request.device else None
    kvass.compile(function, *iterables, device=devices).save(request.output)


_BUILDERS: dict[str, Callable[[Request], None]] = {".kvm": _build_kvm, ".flc": _build_flc}
