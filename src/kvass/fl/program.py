"""A checked script, ready to run."""

from __future__ import annotations

import operator
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from kvass import backends
from kvass.backends.base import Device, DeviceInfo
from kvass.backends.code import Shelf
from kvass.errors import Error
from kvass.fl import images, instructions
from kvass.fl.canvas import Canvas, PixelCanvas
from kvass.fl.errors import Mistake, Place, Problem, Report, ScriptError
from kvass.fl.files import decoding, flc, reading
from kvass.fl.files.decoding import ImageLike
from kvass.fl.files.flc.reader import UnsoundProgram
from kvass.fl.fusion import formulas, shelves
from kvass.fl.fusion.graph import Effort
from kvass.fl.fusion.launches import Schedule
from kvass.fl.images import ImageError, Size
from kvass.fl.language import checks, values
from kvass.fl.language.parser import OPTIONS, PLATFORM, Parser
from kvass.fl.language.syntax import Script
from kvass.fl.machine import Machine, Named
from kvass.fl.picture import Picture
from kvass.fl.table import USERS, Kind

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

PathLike = str | os.PathLike[str]
DeviceName = str | DeviceInfo | None
Log = Callable[[str], object]

_DEFAULT_SIZE = Size(256, 256)
_MOST_PLANS = 4
_WORTH_TAILORING = 0.1
"""Seconds spent on running one plan again."""
_MOST_REPLAYED_LINES = 10_000
_INPUTS = [np.empty(0, np.uint8) for _ in range(4)]
"""They stand for the layers of the input in a schedule that is kept."""
_INPUT_KEYS = list(map(id, _INPUTS))
_CHANNELS: dict[str, int | slice] = {"grey": 0, "rgb": slice(3), "rgba": slice(4)}
_DTYPES = {np.dtype(name): name for name in ("uint8", "uint16", "float32")}


class _Setting(NamedTuple):
    """All that a trace depends on. Pixels cannot steer a script, so they are not part of it."""

    size: Size
    device: Device
    seed: int
    parameters: values.Bound
    effort: Effort
    input_layers: int
    wants_named: bool
    dtype: str
    formulas_forgotten: int


@dataclass
class _Plan:
    schedule: Schedule
    layouts: dict[str, str]
    """Of each result, by its name."""
    printed: list[str]
    effort: Effort
    seconds: float = 0
    """Spent on running it again."""


class Program:
    def __init__(
        self,
        main: Script,
        scripts: Sequence[Script],
        warnings: list[Problem],
        log: Log,
        sources: reading.Sources,
        precision: str | None,
    ) -> None:
        self.script, self.warnings, self._log = main, warnings, log
        self.sources = sources
        """The files that it was made from."""
        self.shelf = Shelf()
        """The binaries that came with it."""
        self.precision = precision or self.script.option("Precision") or "byte"
        self._declared = self.script.parameters()
        used = {each.instruction for script in scripts for each in script.statements()}
        self._has_users_code = any(each.group == USERS for each in used)
        self._follows_pixels = any(
            each.is_opaque and parameter.kind is Kind.ARRAY
            for each in used
            for parameter in each.parameters
        )
        self._plans: dict[_Setting, _Plan] = {}

    @property
    def parameters(self) -> dict[str, float | str]:
        """The defaults. A colour is text."""
        defaults = {name: each.default for name, each in self._declared.items()}
        return {
            n: values.show(v) if isinstance(v, tuple) else float(v) for n, v in defaults.items()
        }

    @property
    def output_names(self) -> list[str]:
        lines = (
            each for each in self.script.statements() if each.instruction is instructions.OUTPUT
        )
        return [*dict.fromkeys(each.arguments[0].text for each in lines)]

    def __call__(
        self,
        image: ImageLike | None = None,
        *,
        size: Sequence[int] | None = None,
        seed: int = 0,
        device: DeviceName = None,
        parameters: Mapping[str, Any] | None = None,
        dtype: DTypeLike = np.uint8,
        fuse: bool = True,
    ) -> np.ndarray:
        """A new array (height, width, RGBA), or (depth, height, width, RGBA) for a volume.

        `size` is (width, height) or (width, height, depth). It defaults to that of `image`, which
        is otherwise stretched to it, and then to 256 by 256. `dtype` is uint8, uint16 or float32.
        Without `fuse`, each instruction is computed by itself, which gives the same values.
        """
        return self._render(False, image, size, seed, device, parameters, dtype, fuse)[""]

    def outputs(
        self,
        image: ImageLike | None = None,
        *,
        size: Sequence[int] | None = None,
        seed: int = 0,
        device: DeviceName = None,
        parameters: Mapping[str, Any] | None = None,
        dtype: DTypeLike = np.uint8,
        fuse: bool = True,
    ) -> dict[str, np.ndarray]:
        """The pictures that the script names with `output`, which are computed together.

        An "rgb" one has three channels, and a "grey" one has no axis for channels.
        """
        return self._render(True, image, size, seed, device, parameters, dtype, fuse)

    def _render(
        self,
        wants_named: bool,
        image: ImageLike | None,
        size: Sequence[int] | None,
        seed: int,
        device: DeviceName,
        parameters: Mapping[str, Any] | None,
        dtype: DTypeLike,
        fuse: bool,
    ) -> dict[str, np.ndarray]:
        if not (dtype_name := _DTYPES.get(np.dtype(dtype))):
            raise ImageError(f"a picture holds uint8, uint16 or float32, not {np.dtype(dtype)}")
        sides, layers = self.fit(image, size)
        is_volume = getattr(image, "ndim", 0) == 4 if size is None else len(size) == 3
        setting = _Setting(
            sides,
            backends.resolve(device),
            operator.index(seed),
            self.bind(parameters) if parameters else (),
            Effort.FUSED if fuse else Effort.UNFUSED,
            len(layers),
            wants_named,
            dtype_name,
            self._has_users_code and formulas.forget_stale(),
        )
        with shelves.InFront(self.shelf):
            return self._run(setting, layers, slice(None) if is_volume else 0)

    def _run(
        self, setting: _Setting, layers: list[np.ndarray], slices: slice | int
    ) -> dict[str, np.ndarray]:
        plan = self._plans.get(setting)
        is_replay = plan is not None
        if plan:
            for line in plan.printed:
                self._log(line)
            if plan.seconds > _WORTH_TAILORING and plan.effort is Effort.FUSED:
                plan = self._trace(setting, layers, Effort.TAILORED, lambda _: None)
        else:
            plan = self._trace(setting, layers, setting.effort, self._log)
        if not plan:
            return {}
        start, inputs = perf_counter(), dict(zip(_INPUT_KEYS, layers, strict=False))
        arrays = plan.schedule.run(inputs, is_hot=plan.effort is Effort.TAILORED)
        plan.seconds += (perf_counter() - start) * is_replay
        return {
            name: array[slices, ..., _CHANNELS[layout]].view(Picture)
            for (name, layout), array in zip(plan.layouts.items(), arrays, strict=True)
        }

    def optimise(self) -> None:
        """Builds the kernels of the latest runs in the forms that large pictures would use."""
        with shelves.InFront(self.shelf):
            for plan in self._plans.values():
                for each in plan.schedule.passes:
                    each.kernels.draft()
                    each.kernels.choose(each.columns, each.rows, None, is_hot=True)

    def bind(self, parameters: Mapping[str, Any]) -> values.Bound:
        return values.bind(self._declared, parameters)

    def fit(
        self, image: ImageLike | None, size: Sequence[int] | None
    ) -> tuple[Size, list[np.ndarray]]:
        """The size of a run, and the layers of its input."""
        sides = _DEFAULT_SIZE if size is None else images.checked_size(size)
        if image is None:
            return sides, []
        pixels = decoding.pixels_of(image)
        sides = images.size_of(pixels) if size is None else sides
        return sides, images.layers(pixels, sides, is_float=self.precision == "float")

    def rehearse(self, seed: int = 0, parameters: values.Bound = ()) -> None:
        """Raises the ScriptError that a run would, without computing any pixel.

        It does nothing if a kernel or host instruction could steer the script through an array.
        """
        if not self._follows_pixels:
            canvas = Canvas()
            machine = Machine(canvas, seed, lambda _: None, parameters=parameters)
            machine.run(self.script, canvas.blank())

    def machine(
        self,
        size: Size,
        device: Device,
        seed: int,
        parameters: values.Bound,
        effort: Effort,
        log: Log,
    ) -> tuple[Machine, PixelCanvas]:
        """For one run."""
        canvas = PixelCanvas(size, device, seed, effort, is_float=self.precision == "float")
        return Machine(
            canvas, seed, log, lambda: self.rehearse(seed, parameters), parameters
        ), canvas

    def _trace(
        self, setting: _Setting, layers: list[np.ndarray], effort: Effort, show: Log
    ) -> _Plan | None:
        """None if there is nothing to compute."""
        printed: list[str] = []

        def log(line: str) -> None:
            show(line)
            if len(printed) < _MOST_REPLAYED_LINES:
                printed.append(line)

        machine, canvas = self.machine(*setting[:4], effort, log)
        result = machine.run(self.script, canvas.adopt(layers))
        wanted = machine.outputs if setting.wants_named else {"": Named(result, "rgba")}
        if not wanted:
            return None
        schedule = canvas.schedule(canvas.output(*each, setting.dtype) for each in wanted.values())
        plan = _Plan(
            schedule, {name: each.layout for name, each in wanted.items()}, printed, effort
        )
        for layer, stand_in in zip(layers, _INPUTS, strict=False):
            schedule.substitute(layer, stand_in)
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
    precision: str | None = None,
    log: Log = print,
    platform: str = PLATFORM,
) -> Program:
    """Reads and checks the file `script`, or the text `source`, and the files that it names.

    `defines` are flags for the preprocessor. `kernels` are folders of OpenCL kernels, whose
    parameters are read on `device` if that is an OpenCL one. `precision`, "byte" or "float",
    overrides the script's. `log` takes the lines of `print`. `platform` is the flag that names the
    operating system.
    """
    if (script is None) == (source is None):
        raise TypeError("give either the path of a script, or its text as source=")
    if precision not in (None, *OPTIONS["Precision"]):
        raise Error(f"the precision is 'byte' or 'float', not {precision!r}")
    path = Path("<source>" if script is None else script)
    flags = defines.split() if isinstance(defines, str) else defines
    folders = [kernels] if isinstance(kernels, str | os.PathLike) else list(kernels)
    report, table = Report(), instructions.table()
    with reading.recording() as sources:
        if folders:
            from kvass.fl.opencl.kernels import load_folders  # PyOpenCL is slow to import

            table = load_folders(map(Path, folders), device, table, report)
        parser = Parser(table, report, platform)
        try:
            main = parser.main_script(path, source, flags)
            for each in parser.scripts:
                checks.check(each, report)
            return Program(main, parser.scripts, report.finish(), log, sources, precision)
        except Mistake as mistake:
            raise ScriptError([Problem(Place(str(path), 1, ""), mistake.message)]) from None
        except ScriptError as error:
            if path.suffix.lower() == flc.SUFFIX:
                raise UnsoundProgram(error.problems, error.warnings) from None
            raise


def run(
    script: PathLike | None = None,
    image: ImageLike | None = None,
    *,
    size: Sequence[int] | None = None,
    seed: int = 0,
    device: DeviceName = None,
    parameters: Mapping[str, Any] | None = None,
    dtype: DTypeLike = np.uint8,
    fuse: bool = True,
    **options: Any,
) -> np.ndarray:
    """Compiles `script` with the `options` of `compile`, and calls the program once."""
    program = compile(script, device=device, **options)
    return program(
        image, size=size, seed=seed, device=device, parameters=parameters, dtype=dtype, fuse=fuse
    )
