"""The calls that share a heap, compiled: their kernels, one copier, and the guards on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from kvass import backends, ir
from kvass.backends.base import Device, Kernel
from kvass.backends.code import Code
from kvass.backends.cpu.host_code import HostCode
from kvass.heap.image import CopierEntry
from kvass.heap.snapshot import Names
from kvass.live.getters import Guard
from kvass.live.lessons import Line
from kvass.live.protocol import Failure, Signature

_WORTH_OPTIMISING_COPIER = 200_000


@dataclass
class Examples:
    """Live arguments that one kernel must be able to take. None stands for "as the others"."""

    signature: Signature
    calls: list[tuple[Any, Sequence[Any]]] = field(default_factory=list)


class Types(NamedTuple):
    items: list[str]
    result: str
    functions: list[str]


class Sharing(NamedTuple):
    """About a kernel whose items write to objects that they share."""

    grain: int
    """How many bytes of the heap one stamp stands for."""
    candidates: dict[Line, Line]
    """For each line of an update, its first."""
    waiting: set[Line]
    only_logs_last: bool
    """Whether the room that a wave's items have taken is free again after the replay."""


@dataclass(eq=False)
class Entry:
    """One kernel, and what a launch needs to know about it. It holds none of the user's data."""

    index: int
    signature: Signature
    types: Types
    result_size: int
    printed_size: int | None
    writes: bool
    writes_arrays: bool
    own_classes: set[type]
    """Those of the items that write to themselves with no check."""
    returns_places: bool
    relinks: bool
    """Whether an item may leave a new reference in a host object."""
    needs_owners: bool
    sharing: Sharing | None
    program: "Program" = field(init=False)
    _kernels: dict[Device, Kernel] = field(init=False, default_factory=dict)

    @property
    def code(self) -> Code:
        return self.program.code[f"item{self.index}"]

    @cached_property
    def kernel(self) -> Kernel:
        return self.kernel_on(self.program.device)

    def kernel_on(self, device: Device) -> Kernel:
        if device not in self._kernels:
            self._kernels.setdefault(device, device.build(self.code))
        return self._kernels[device]

    @cached_property
    def replay(self) -> Kernel:
        """The updates that have waited. They are one long thread, so the host runs them."""
        return backends.resolve("cpu").build(self.program.code[f"replay{self.index}"])


@dataclass(eq=False)
class Program:
    """Nothing in it depends on the device, apart from the binaries."""

    device: Device
    code: dict[str, Code]
    """Each kernel's, and the copier's in a "common" and a "rare" part."""
    guards: list[Guard]
    entries: list[Entry]
    common_entries: tuple[str, ...]
    getters: list[Callable[[], Any]]
    constants: tuple[Any, ...]
    failures: dict[int, Failure]
    origins: list[ir.Trace]
    reads: Names
    written_names: Names
    inline_classes: dict[type, tuple[str, ...]]
    is_from_sample: bool
    is_wide: bool
    uses_random: bool
    tracks_owners: bool

    def __post_init__(self) -> None:
        for entry in self.entries:
            entry.program = self
        self.copied = 0
        """How many objects the copier has met, or is about to."""
        self.small_calls = 0
        self.relinks = any(entry.relinks for entry in self.entries)
        self.read_names = dict(self.reads)
        if not self.device.shares_host_memory:
            self.read_names[np.ndarray] = {"contents"}
        self.copier = {part: HostCode(self.code[part]) for part in ("common", "rare")}
        self.relocate: Callable[[ir.Trace], ir.Trace] = lambda trace: trace
        """From the lines that the code was compiled from, to where they are now."""

    def entry(self, name: str) -> CopierEntry:
        part = self.copier["common" if name in self.common_entries else "rare"]
        return part.function(name, is_busy=self.copied > _WORTH_OPTIMISING_COPIER)

    def broken_guards(self) -> list[Any]:
        return [guard.key for guard in self.guards if not guard.holds()]

    def roots(self, function: Any) -> tuple[Any, ...]:
        return (function, *(get() for get in self.getters))
