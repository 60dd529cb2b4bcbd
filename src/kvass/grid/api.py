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
from kvass.grid.arguments import PLAIN_NUMBERS, Arguments
from kvass.grid.geometry import Form, geometry_of
from kvass.grid.launch import Launch, ThreadFailed, channel_of
from kvass.grid.program import Program
from kvass.ir import Trace
from kvass.launch import blocks, failures, futures
from kvass.launch.blocks import DeviceName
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
        self._signature = inspect.signature(function)
        self._programs: dict[Hashable, Program] = {}
        if any(
            p.kind in (p.KEYWORD_ONLY, p.VAR_KEYWORD) for p in self._signature.parameters.values()
        ):
            raise TypeError(f"the kernel {function.__name__} cannot have keyword-only parameters")

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else _Method(self, instance)

    def __call__(
        self,
        /,
        *args: Any,
        grid: Size,
        group: Size | None = None,
        device: DeviceName = None,
        **named: Any,
    ) -> None:
        """Run `grid` threads, in groups of `group`, and wait for them."""
        args = self._positional(args, named) if named else args
        marks: list[Any] = [type(arg) if type(arg) in PLAIN_NUMBERS else id(arg) for arg in args]
        block, key = blocks.current(), (self, grid, group, device, *marks)
        mirrors = block.mirrors if block and not block.pending else None
        launch = mirrors.launches.get(key) if mirrors else None
        try:
            if not (launch and launch.repeat(args)):
                launch = self._prepare(args, grid, group, device)
                launch.run()
                launch.keep_for_repeating(key, args)
            return
        except ThreadFailed as failed:
            error = self._diagnosis(launch, failed)
        except Exception as other:
            hide_own_frames(other)
            raise
        if error is not None:
            raise error
        self(*args, grid=grid, group=group, device=device)

    def submit(
        self,
        /,
        *args: Any,
        grid: Size,
        group: Size | None = None,
        device: DeviceName = None,
        **named: Any,
    ) -> "futures.Future[None]":
        """Queue the call behind the device's other submitted calls, and return at once."""
        args = self._positional(args, named)
        target = _accelerator(device, args)
        # Another library knows its current stream only in this thread.
        ready = [arrays.adopt(arg, target) if arrays.is_foreign(arg) else arg for arg in args]
        call = functools.partial(self, *ready, grid=grid, group=group, device=target.info)
        return blocks.submit(target, call)

    def source(
        self,
        /,
        *args: Any,
        grid: Size,
        group: Size | None = None,
        device: DeviceName = None,
        **named: Any,
    ) -> str:
        """The OpenCL C or CUDA C++ that such a call would run."""
        launch = self._prepare(self._positional(args, named), grid, group, device)
        return launch.program.choose(launch.words).source

    def _positional(self, args: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        bound = self._signature.bind(*args, **named)
        bound.apply_defaults()
        return bound.args

    def _prepare(self, args: Any, grid: Size, group: Size | None, name: DeviceName) -> Launch:
        device, block = _accelerator(name, args), blocks.current()
        geometry, channel = geometry_of(grid, group, device), channel_of(device)
        mirrors = block.mirrors_for(device) if block else None
        try:
            while True:
                first = [channel.claim, channel.report, 0, *geometry.grid]
                arguments = Arguments(device, mirrors, first)
                arguments.add(args)
                key = device, geometry.form, *arguments.kinds
                program = self._programs.get(key) or self._compile(
                    key, args, arguments, geometry.form
                )
                if self._fits(program, arguments):
                    break
                self._programs.pop(key, None)
        except Refusal as refusal:
            raise refusal.error(()) from None
        if program.has_barrier and geometry.is_ragged:
            raise ValueError(
                f"a kernel with a barrier needs whole groups, and grid={grid} is no multiple of "
                f"{geometry.form.group[: geometry.form.rank]}. Round the grid up, and test "
                "thread.index() in the kernel."
            )
        return Launch(program, arguments, geometry)

    def _fits(self, program: Program, arguments: Arguments) -> bool:
        """Adds what the function captures to the arguments."""
        if changed := program.broken_guards():
            self._lessons.changing.update(changed)
            return False
        if program.getters:
            arguments.add([get() for get in program.getters])
        return not program.getters or arguments.kinds == program.kinds

    def _compile(self, key: Hashable, args: Any, given: Arguments, form: Form) -> Program:
        def describe(live: Any) -> list[Hashable]:
            captured = Arguments(given.device, given.mirrors, [None])
            captured.add([live])
            return captured.kinds

        self._signature.bind(*args)
        program = Program(self._function, given.device, given.kinds, form, self._lessons, describe)
        self._programs = dict([*self._programs.items(), (key, program)][-_MOST_PROGRAMS:])
        return program

    def _diagnosis(self, launch: Any, failed: ThreadFailed) -> BaseException | None:
        """None if the program assumed too much, and the launch can be made again without that."""
        program, site, error = launch.program, failed.site, None
        origin: Trace = ()
        if failures.learn(self._lessons, site.reason, is_wide=program.is_wide):
            self._programs = {}
            if launch.arguments.mirrors:
                launch.arguments.mirrors.launches.clear()
            if program.written.issubset(launch.arguments.guests):
                return None
        elif site.note:
            error, number = site.note(iter(failed.note))
            origin = program.origins[number]
        else:
            error = failures.plain_exception(site.reason, program.failures)
        if error is None:
            error = Error(
                "this needs a wider type than the kernel was compiled for, and the launch cannot "
                "be repeated, since it may have changed arrays on the device. Restore them and "
                "call it again: it will then be compiled for that type."
            )
        error.add_note(
            f"in thread {failed.position if program.form.is_tuple else failed.position[0]}"
        )
        return with_trace(error, failures.ending_at(site.trace, origin))


class _Method(functools.partial[None]):
    """A kernel that is defined in a class, with its receiver."""

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.func, name)
        return functools.partial(found, *self.args) if name in ("submit", "source") else found


def kernel(function: Callable[..., None]) -> Kernel:
    """Make a kernel of a function. Call it as `function(*args, grid=..., group=...)`."""
    return Kernel(function)


def _accelerator(device: DeviceName, args: Any) -> Accelerator:
    """A default of "cpu" gives way to the best device that has groups."""
    target = blocks.choose_device(device, args)
    if not target.shares_host_memory:
        return target  # type: ignore[return-value]
    if device is not None:
        raise DeviceError("a kernel runs on OpenCL or CUDA. To use the CPU, try device='opencl'.")
    return _accelerator(blocks.home_of(args) or _best_accelerator(), args)


@functools.cache
def _best_accelerator() -> str:
    return next((info.name for info in backends.devices() if info.api != "cpu"), "opencl")
