"""The command's entry point. Each command imports the compiler only when it runs."""

import atexit
import functools
import gc
from collections.abc import Callable
from typing import ParamSpec

import typer

from kvass.cli import build, demo, devices, packs, run, scripts, storage
from kvass.errors import Error

P = ParamSpec("P")

app = typer.Typer(
    help="Runs ordinary Python on every core and vector lane of a CPU, and on GPUs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _reporting_errors(command: Callable[P, None]) -> Callable[P, None]:
    @functools.wraps(command)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> None:
        gc.enable()
        try:
            command(*args, **kwargs)
        except (Error, OSError, MemoryError) as error:
            scripts.report(error)
            raise typer.Exit(1) from None

    return guarded


_COMMANDS: list[Callable[..., None]] = [
    run.run,
    scripts.check,
    scripts.help,
    build.build,
    storage.inspect,
    storage.cache,
    packs.pack,
    packs.unpack,
    demo.demo,
    devices.devices,
]
for _command in _COMMANDS:
    app.command()(_reporting_errors(_command))


def main() -> None:
    """Collections while starting and ending would find nothing, and take a fifth of a short run."""
    gc.disable()  # until the command starts
    atexit.register(gc.freeze)
    app()
