"""A checked script, ready to run."""

import operator
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from kvass import backends
from kvass.backends.base import Device, DeviceInfo
from kvass.fl import images, instructions
from kvass.fl.canvas import Canvas, PixelCanvas
from kvass.fl.errors import Mistake, Place, Problem, Report, ScriptError
from kvass.fl.fusion import formulas
from kvass.fl.fusion.graph import Effort
from kvass.fl.fusion.launches import Schedule
from kvass.fl.images import ImageLike, Size
from kvass.fl.language import checks
from kvass.fl.language.parser import Parser
from kvass.fl.language.preprocessor import SourceFile, read_text
from kvass.fl.language.syntax import Script
from kvass.fl.machine import Machine
from kvass.fl.table import USERS, Kind

PathLike = str | os.PathLike[str]
DeviceName = str | DeviceInfo | None
Log = Callable[[str], object]

_DEFAULT_SIZE = Size(256, 256)
_MOST_PLANS = 4
_WORTH_TAILORING = 0.1
"""Seconds spent on running one plan again."""
_MOST_REPLAYED_LINES = 10_000
_INPUT = np.empty(0, np.uint8)
"""Stands for the input in a schedule that is kept."""


class _Setting(NamedTuple):
    """All that a trace depends on. Pixels cannot steer a script, so they are not part of it."""

    size: Size
    device: Device
    seed: int
    fuses: bool
    has_input: bool
    formulas_forgotten: int


@dataclass
class _Plan:
    schedule: Schedule
    printed: list[str]
    effort: Effort
    seconds: float = 0
    """Spent on running it again."""


class Program:
    def __init__(self, scripts: Sequence[Script], warnings: list[Problem], log: Log) -> None:
        """The first script is the main one."""
        self._script, self.warnings, self._log = scripts[0], warnings, log
        self.images = [d.image for each in scripts for d in each.definitions.values() if d.image]
        """The picture files that it has read."""
        used = {each.instruction for script in scripts for each in script.statements()}
        self._has_users_code = any(each.group == USERS for each in used)
        self._follows_pixels = any(
            each.is_opaque and parameter.kind is Kind.ARRAY
            for each in used
            for parameter in each.parameters
        )
        self._plans: dict[_Setting, _Plan] = {}

    def __call__(
        self,
        image: ImageLike | None = None,
        *,
        size: Sequence[int] | None = None,
        seed: int = 0,
        device: DeviceName = None,
        fuse: bool = True,
    ) -> np.ndarray:
        """A new uint8 array (height, width, RGBA), or (depth, height, width, RGBA) for a volume.

        `size` is (width, height) or (width, height, depth). It defaults to that of `image`, which
        is otherwise stretched to it, and then to 256 by 256. Without `fuse`, each instruction is
        computed by itself, which gives the same bytes more slowly.
        """
        target, seed = backends.resolve(device), operator.index(seed)
        pixels = None if image is None else images.pixels_of(image)
        if size is not None:
            sides, is_volume = images.checked_size(size), len(size) == 3
        else:
            sides = _DEFAULT_SIZE if pixels is None else images.size_of(pixels)
            is_volume = isinstance(image, np.ndarray) and image.ndim == 4
        pixels = None if pixels is None else images.stretched(pixels, sides)
        generation = self._has_users_code and formulas.forget_stale()
        setting = _Setting(sides, target, seed, fuse, pixels is not None, generation)
        plan = self._plans.get(setting)
        is_replay = plan is not None
        if plan:
            for line in plan.printed:
                self._log(line)
            if plan.effort is Effort.FUSED and plan.seconds > _WORTH_TAILORING:
                plan = self._trace(setting, pixels, Effort.TAILORED, lambda _: None)
        else:
            plan = self._trace(setting, pixels, Effort.FUSED if fuse else Effort.UNFUSED, self._log)
        start = perf_counter()
        inputs = {} if pixels is None else {id(_INPUT): pixels}
        result = plan.schedule.run(inputs, is_hot=plan.effort is Effort.TAILORED)
        plan.seconds += (perf_counter() - start) * is_replay
        return result if is_volume else result[0]

    def rehearse(self, seed: int = 0) -> None:
        """Raises the ScriptError that a run would, without computing any pixel.

        It does nothing if a kernel or host instruction could steer the script through an array.
        """
        if not self._follows_pixels:
            canvas = Canvas()
            Machine(canvas, seed, lambda _: None).run(self._script, canvas.blank())

    def _trace(
        self, setting: _Setting, pixels: np.ndarray | None, effort: Effort, show: Log
    ) -> _Plan:
        printed: list[str] = []

        def log(line: str) -> None:
            show(line)
            if len(printed) < _MOST_REPLAYED_LINES:
                printed.append(line)

        canvas = PixelCanvas(setting.size, setting.device, setting.seed, effort)
        machine = Machine(canvas, setting.seed, log, lambda: self.rehearse(setting.seed))
        result = machine.run(
            self._script, canvas.blank() if pixels is None else canvas.load(pixels)
        )
        plan = _Plan(canvas.schedule(result), printed, effort)
        if pixels is not None:
            plan.schedule.substitute(pixels, _INPUT)
        if canvas.schedules == 1 and len(printed) < _MOST_REPLAYED_LINES:
            self._plans = dict([*self._plans.items(), (setting, plan)][-_MOST_PLANS:])
        return plan


def compile(
    script: PathLike | None = None,
    *,
    source: str | None = None,
    defines: Iterable[str] = (),
    kernels: PathLike | Iterable[PathLike] = (),
    device: DeviceName = None,
    log: Log = print,
) -> Program:
    """Reads and checks the file `script`, or the text `source`, and the files that it names.

    `defines` are flags for the preprocessor. `kernels` are folders of OpenCL kernels, whose
    parameters are read on `device` if that is an OpenCL one. `log` takes the lines of `print`.
    """
    if (script is None) == (source is None):
        raise TypeError("give either the path of a script, or its text as source=")
    path = Path("<source>" if script is None else script)
    try:
        file = SourceFile(path, read_text(path) if source is None else source)
    except Mistake as mistake:
        raise ScriptError([Problem(Place(str(path), 1, ""), mistake.message)]) from None
    report, table = Report(), instructions.table()
    if folders := [kernels] if isinstance(kernels, str | os.PathLike) else list(kernels):
        from kvass.fl.opencl.kernels import load_folders  # PyOpenCL is slow to import

        table = load_folders(map(Path, folders), device, table, report)
    parser = Parser(table, report)
    parser.main_script(file, defines.split() if isinstance(defines, str) else defines)
    for each in parser.scripts:
        checks.check(each, report)
    return Program(parser.scripts, report.finish(), log)


def run(
    script: PathLike | None = None,
    image: ImageLike | None = None,
    *,
    size: Sequence[int] | None = None,
    seed: int = 0,
    device: DeviceName = None,
    fuse: bool = True,
    **options: Any,
) -> np.ndarray:
    """Compiles `script` with the `options` of `compile`, and calls the program once."""
    program = compile(script, device=device, **options)
    return program(image, size=size, seed=seed, device=device, fuse=fuse)
