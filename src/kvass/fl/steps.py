"""Runs a script one line at a time, and describes each step in one page of HTML."""

import base64
from collections.abc import Iterator
from html import escape
from time import perf_counter
from typing import NamedTuple

import numpy as np
from PIL import Image

from kvass import backends
from kvass.fl import jobs, limits
from kvass.fl.canvas import PixelCanvas
from kvass.fl.errors import ScriptError
from kvass.fl.files import encoding
from kvass.fl.fusion.graph import Effort
from kvass.fl.language import numbers
from kvass.fl.machine import Machine

_THUMBNAIL = 160
_TIMED_RUNS = 3
"""A line's time is its least, since earlier runs compile."""
_MOST_VARIABLES = 40

_PAGE = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark; font: 15px system-ui, sans-serif }}
table {{ border-collapse: collapse }}
th {{ position: sticky; top: 0; background: Canvas }}
th, td {{ padding: .3em .8em; text-align: left; vertical-align: top }}
tr {{ border-bottom: 1px solid #8884 }}
code {{ white-space: pre-wrap; overflow-wrap: anywhere }}
small {{ opacity: .7 }}
img {{ display: block; width: {side}px; image-rendering: pixelated; outline: 1px solid #8884 }}
.time {{ text-align: right; font-variant-numeric: tabular-nums }}
.error {{ color: #d33 }}
</style>
<h1>{title}</h1>
<p>The active texture after each line, at {size}. A function that is an argument comes before the
line that uses it. Each line is timed by itself, so a normal run, which fuses them, is quicker.</p>
<table>
<tr><th>Line<th>Colour<th>Alpha<th>Active channels<th>Variables
<th class="time">ms<th class="time">Total
{rows}
</table>
{ending}
</html>
"""


class Page(NamedTuple):
    html: str
    error: ScriptError | None
    """If the run failed, the page shows the lines before that."""


class _Enough(Exception):
    pass


def page(job: jobs.Job) -> Page:
    options, program = job.options, jobs.compiled(job.script, job.options)
    size, layers = program.fit(job.image, options.size)
    setting = size, backends.resolve(options.device), options.seed
    parameters = program.bind(dict(options.parameters))
    times, error, ending = [], None, ""
    for run in range(_TIMED_RUNS):
        machine, canvas = program.machine(*setting, parameters, Effort.UNFUSED, lambda _: None)
        recorder = _Recorder(machine, canvas, describes=run + 1 == _TIMED_RUNS)
        try:
            machine.run(program.script, canvas.adopt(layers))
        except _Enough:
            ending = f"<p>Only the first {limits.MOST_STEPS} steps are shown.</p>"
        except ScriptError as failure:
            error, ending = failure, f'<pre class="error">{escape(str(failure))}</pre>'
        times.append(recorder.seconds)
    least = np.array([min(each) for each in zip(*times, strict=False)]) * 1e3
    rows = (
        f'<tr>{cells}<td class="time">{own:.2f}<td class="time">{total:.2f}'
        for cells, own, total in zip(recorder.cells, least, least.cumsum(), strict=False)
    )
    sides = " × ".join(map(str, size if size.depth > 1 else size[:2]))  # noqa: RUF001
    title = escape(job.script.name)
    html = _PAGE.format(
        title=title, size=sides, side=_THUMBNAIL, rows="\n".join(rows), ending=ending
    )
    return Page(html, error)


class _Recorder:
    def __init__(self, machine: Machine, canvas: PixelCanvas, *, describes: bool) -> None:
        self.machine, self.canvas, self.describes = machine, canvas, describes
        self.seconds: list[float] = []
        self.cells: list[str] = []
        self.start = perf_counter()
        machine.after_line = self.record

    def record(self) -> None:
        self.canvas.bound(self.machine.active, at_jump=True)  # `rnd` leaves its work for later
        if len(self.seconds) == limits.MOST_STEPS:
            raise _Enough
        self.seconds.append(perf_counter() - self.start)
        if self.describes:
            self.cells.append("".join(f"<td>{cell}" for cell in self.describe()))
        self.start = perf_counter()

    def describe(self) -> Iterator[str]:
        machine = self.machine
        file, line, text, _ = machine.place
        yield f"<code>{escape(text.strip())}</code><br><small>{escape(file)}:{line}</small>"
        pixels = self.canvas.pixels(machine.active)[0]
        yield _thumbnail(pixels[..., :3], "colour")
        yield _thumbnail(pixels[..., 3], "alpha")
        letters = [f"{'bgra'[c]} ({c})" for c in (2, 1, 0, 3) if c in machine.mask]
        yield ", ".join(letters) or "none"
        variables = [*(machine.instance.globals | machine.locals).items()][:_MOST_VARIABLES]
        lines = (f"{name} = {numbers.show(value)}" for name, value in variables)
        yield f"<code>{escape(chr(10).join(lines))}</code>"


def _thumbnail(pixels: np.ndarray, what: str) -> str:
    image = Image.fromarray(pixels)
    image.thumbnail((_THUMBNAIL, _THUMBNAIL))
    data = base64.b64encode(encoding.png(np.asarray(image))).decode()
    return f'<img alt="{what}" src="data:image/png;base64,{data}">'
