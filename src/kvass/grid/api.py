"""`@kvass.kernel`."""

import functools
import inspect
from collections.abc import Callable, Hashable
from types import FunctionType
from typing import Any

from kvass import backends
from kvass.backends import arrays
from kvass.backends.accelerator import Accelerator
from kvass.backends.sizes import Size
from kvass.errors import DeviceError, Error
from kvass.grid.arguments import Arguments
from kvass.grid.geometry import Geometry, geometry_of
from kvass.grid.launch import ThreadFailed, channel_of, launch
from kvass.grid.program import Program
from kvass.ir import Trace
from kvass.launch import blocks, failures, futures
from kvass.launch.blocks import DeviceName
from kvass.launch.mirrors import Mirrors
from kvass.launch.tracebacks import hide_own_frames, with_trace
from kvass.live.lessons import Lessons
from kvass.python.refusal import Refusal

_MOST_PROGRAMS = 64


class Kernel:
    """A function that every thread of a grid runs. `kvass.thread` tells each which it is."""

    def __init__(self, function: Callable[..., None]) -> None:
        if type(function) is not FunctionType:
            raise TypeError(f"@kvass.kernel takes a function, not {type(function).__name__}")
        functools.update_wrapper(self, function)
        self._function, self._lessons = function, Lessons()
        self._programs: dict[Hashable, Program] = {}

    def __call__(
        self, *args: Any, grid: Size, group: Size | None = None, device: DeviceName = None
    ) -> None:
        """Run `grid` threads, in groups of `group`, and wait for them."""
        target, mirrors = _place(device, args)
        geometry = geometry_of(grid, group, target)
        try:
            while not self._attempt(target, mirrors, args, geometry):
                pass
        except Exception as error:
            hide_own_frames(error)
            raise

    def submit(
        self, *args: Any, grid: Size, group: Size | None = None, device: DeviceName = None
    ) -> "futures.Future[None]":
        """Queue the call behind the device's other submitted calls, and return at once."""
        target = _accelerator(device, args)
        # Another library knows its current stream only in this thread.
        ready = [arrays.adopt(arg, target) if arrays.is_foreign(arg) else arg for arg in args]
        call = functools.partial(self, *ready, grid=grid, group=group, device=target.info)
        return blocks.submit(target, call)

    def source(
        self, *args: Any, grid: Size, group: Size | None = None, device: DeviceName = None
    ) -> str:
        """The OpenCL C or CUDA C++ that such a call would run."""
        target, mirrors = _place(device, args)
        program, arguments = self._prepare(target, mirrors, args, geometry_of(grid, group, target))
        return program.choose(arguments.words).source

    def _prepare(
        self, device: Accelerator, mirrors: Mirrors | None, args: Any, geometry: Geometry
    ) -> tuple[Program, Arguments]:
        channel = channel_of(device)
        arguments = Arguments(device, mirrors, [channel.claim, channel.report, 0, *geometry.grid])
        try:
            arguments.add(args)
            key = device, geometry.form, *arguments.kinds
            program = self._programs.get(key)
            if program is None:
                program = self._compile(key, args, arguments, geometry)
            for guard in program.guards:
                if guard.get() is not guard.expected and not guard.holds():
                    self._lessons.changing.add(guard.key)
                    break
            else:
                if not program.getters:
                    return program, arguments
                arguments.add([get() for get in program.getters])
                if arguments.kinds == program.kinds:
                    return program, arguments
        except Refusal as refusal:
            raise refusal.error(()) from None
        self._programs.pop(key, None)
        return self._prepare(device, mirrors, args, geometry)

    def _compile(self, key: Hashable, args: Any, given: Arguments, geometry: Geometry) -> Program:
        def describe(live: Any) -> list[Hashable]:
            captured = Arguments(given.device, given.mirrors, [None])
            captured.add([live])
            return captured.kinds

        inspect.signature(self._function).bind(*args)
        program = Program(
            self._function, given.device, given.kinds, geometry.form, self._lessons, describe
        )
        self._programs = dict([*self._programs.items(), (key, program)][-_MOST_PROGRAMS:])
        return program

    def _attempt(
        self, device: Accelerator, mirrors: Mirrors | None, args: Any, geometry: Geometry
    ) -> bool:
        """False if the program assumed too much, and the next attempt will not."""
        program, arguments = self._prepare(device, mirrors, args, geometry)
        if program.has_barrier and geometry.is_ragged:
            raise ValueError(
                f"a kernel with a barrier needs whole groups, and the grid {geometry.grid} is no "
                f"multiple of {geometry.form.group[: geometry.form.rank]}. Round the grid up, and "
                "test thread.index() in the kernel."
            )
        try:
            launch(program, arguments, geometry, channel_of(device))
            return True
        except ThreadFailed as failed:
            site, position, note = failed.site, failed.position, failed.note
        if failures.learn(self._lessons, site.reason, is_wide=program.is_wide):
            self._programs = {}
            if program.written.issubset({0, 1, *arguments.guests}):
                return False
            error: Any = Error(
                "this needs a wider type than the kernel was compiled for, and the launch cannot "
                "be repeated, since it may have changed arrays on the device. Restore them and "
                "call it again: it will then be compiled for that type."
            )
            origin: Trace = ()
        elif site.note:
            error, number = site.note(iter(note))
            origin = program.origins[number]
        else:
            error, origin = failures.plain_exception(site.reason, program.failures), ()
        error.add_note(f"in thread {position if geometry.form.is_tuple else position[0]}")
        raise with_trace(error, failures.ending_at(site.trace, origin))


def kernel(function: Callable[..., None]) -> Kernel:
    """Make a kernel of a function. Call it as `function(*args, grid=..., group=...)`."""
    return Kernel(function)


def _place(device: DeviceName, args: Any) -> tuple[Accelerator, Mirrors | None]:
    block = blocks.current()
    mirrors = block and not block.pending and block.mirrors
    if mirrors and device is None and mirrors.device is block.device:  # type: ignore[union-attr]
        return mirrors.device, mirrors
    target = _accelerator(device, args)
    return target, block.mirrors_for(target) if block else None


def _accelerator(device: DeviceName, args: Any) -> Accelerator:
    """A default of "cpu" gives way to the best device that has groups."""
    target = blocks.choose_device(device, args)
    if isinstance(target, Accelerator):
        return target
    if device is not None:
        raise DeviceError("a kernel runs on OpenCL or CUDA. To use the CPU, try device='opencl'.")
    return _accelerator(blocks.home_of(args) or _best_accelerator(), args)


@functools.cache
def _best_accelerator() -> str:
    return next((info.name for info in backends.devices() if info.api != "cpu"), "opencl")
