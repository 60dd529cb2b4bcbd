"""Compiles the calls that share a heap into their kernels and one copier."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from kvass import ir, passes
from kvass.backends import base
from kvass.backends.cpu.jit import NativeCode
from kvass.heap.copier import Copier, holds_places
from kvass.heap.image import CopierEntry
from kvass.heap.snapshot import Names
from kvass.interpreter import compiling
from kvass.launch.sharing import Sharing
from kvass.live import host
from kvass.live.host import is_method_like
from kvass.live.lessons import Lessons
from kvass.live.protocol import Signature
from kvass.python import kernel
from kvass.python.refusal import Restart
from kvass.python.shapes import Shape
from kvass.python.types import UNSET
from kvass.python.world import World, reachable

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


class Entry:
    """One kernel, and what a launch needs to know about it. It holds none of the user's data."""

    def __init__(self, index: int, source: kernel.Kernel, device: base.Device) -> None:
        specs = [spec for spec, _ in reachable(source.specs)]
        self.index, self.device, self.item = index, device, source.spec.function
        self.signature = source.signature
        self.results_layout = source.results.layout
        self.writes_arrays = source.writes_arrays
        self.writes = bool(source.writes) or self.writes_arrays
        self.own_classes = {
            write.shape.python_class for write in source.writes if write.through_item
        }
        self.printed_layout = source.printed.layout if source.world.prints else None
        returns_places = source.signature.out is None and holds_places(source.result_type)
        self.returns_places = returns_places or self.printed_layout is not None
        self.relinks = any(holds_places(cell.type) for cell in source.written_cells())
        """Whether an item may leave a new reference in a host object."""
        self.sharing: Sharing | None = None
        self.needs_owners = source.reach.needs_owners
        users = [spec for spec in specs if spec.source and not spec.source.is_library]
        self.types = Types(
            list(map(str, source.item_types)),
            str(source.result_type),
            [
                f"{s.function.name}({', '.join(map(str, s.params[1:]))}) -> {s.result.type}"
                for s in users
            ],
        )

    @cached_property
    def kernel(self) -> base.Kernel:
        with compiling():
            return self.device.build(self.item)


class _HostCode:
    """Made in a hurry at first, and made again with care once it has enough to do."""

    def __init__(self, entries: list[ir.Function]) -> None:
        self.entries = entries
        self._builds: dict[int, tuple[NativeCode, dict[str, CopierEntry]]] = {}

    def at_level(self, level: int) -> dict[str, CopierEntry]:
        if level not in self._builds:
            with compiling():
                entries, sites = passes.lower_host_code(self.entries)
                code = NativeCode(entries, level=level)
            functions = {
                each.name: (code.function(each, holds_gil=True), sites) for each in entries
            }
            self._builds.setdefault(level, (code, functions))
        return self._builds[level][1]


class Program:
    def __init__(
        self, device: base.Device, lessons: Lessons, kernels: Sequence[Examples], *, resident: bool
    ) -> None:
        self.device = device
        with compiling():
            world, copier = _infer(device, lessons, kernels, resident)
            copier.mark_lasting()
            self.entries = [
                Entry(index, source, device) for index, source in enumerate(copier.kernels)
            ]
            items = [spec for source in copier.kernels for spec in source.specs]
            passes.optimise(
                world.finish([*items, *copier.common, *copier.rare]), wide=lessons.wide_integers
            )
            if lessons.sharing:
                for entry, source in zip(self.entries, copier.kernels, strict=True):
                    entry.sharing = Sharing(source)
                    entry.item = entry.sharing.item
        self.copied = 0
        """How many objects the copier has met, or is about to."""
        self.is_from_sample = world.observer.has_sampled
        self.relinks = any(entry.relinks for entry in self.entries)
        self.origins = list(world.origins)
        self.uses_random = world.uses_random
        self.is_wide = lessons.wide_integers
        self.tracks_owners = bool(world.tracks_owners)
        self.constants = tuple(copier.constants.objects)
        self.guards = list(world.captures.guards.values())
        self.getters = list(world.captures.getters.values())
        self.failures = dict(world.failures.values())
        self.inline_classes = world.observer.inline_classes()
        self.read_names, self.written_names = _names(world, copier.host_shapes(), device)
        groups = [
            _HostCode([spec.function for spec in group]) for group in (copier.common, copier.rare)
        ]
        self._groups = {entry.name: group for group in groups for entry in group.entries}

    def entry(self, name: str) -> CopierEntry:
        return self._groups[name].at_level(1 if self.copied > _WORTH_OPTIMISING_COPIER else 0)[name]

    def broken_guards(self) -> list[Any]:
        return [guard.key for guard in self.guards if not guard.holds()]

    def roots(self, function: Any) -> tuple[Any, ...]:
        return (function, *(get() for get in self.getters))


def _infer(
    device: base.Device, lessons: Lessons, kernels: Sequence[Examples], resident: bool
) -> tuple[World, Copier]:
    while True:
        try:
            return _try_to_infer(World(lessons), device, kernels, resident)
        except Restart:
            continue


def _try_to_infer(
    world: World, device: base.Device, kernels: Sequence[Examples], resident: bool
) -> tuple[World, Copier]:
    sources = [
        kernel.Kernel(world, index, examples.signature) for index, examples in enumerate(kernels)
    ]
    for source, examples in zip(sources, kernels, strict=True):
        for call in examples.calls:
            source.observe(*call)
    copier = Copier(world, sources, resident=resident)
    items = [spec for source in sources for spec in source.specs]
    # The copier follows from the types, but it runs library code and so may add to them.
    while True:
        world.settle(items)
        adds_checks = [source.review_writes() for source in sources]
        if not any(adds_checks) and not copier.settle():
            break
    copier.require_self_contained()
    return world, copier


def _data_names(shape: Shape) -> list[str]:
    """Not methods, whose cells only say that no instance hides them."""
    return [
        name
        for name, cell in shape.cells.items()
        if cell.type != UNSET or not is_method_like(host.find_attribute(shape.cls.__mro__, name))
    ]


def _names(world: World, shapes: list[Shape], device: base.Device) -> tuple[Names, Names]:
    """The attributes of host objects that the program reads, and those that it writes."""
    read: dict[Any, set[str]] = {list: {"contents"}} | {
        cls: set(names) for cls, names in world.observer.inline_classes().items()
    }
    written: dict[Any, set[str]] = {}
    for shape in shapes:
        kind = shape.code or shape.python_class
        if kind not in (tuple, frozenset, bytes):
            read.setdefault(kind, set()).update(
                ["contents"] if host.is_library(shape.cls) else _data_names(shape)
            )
        if shape.written:
            written.setdefault(kind, set()).update(shape.written)
    if world.writes_arrays or not device.shares_host_memory:
        read[np.ndarray] = {"contents"}
    if world.writes_arrays:
        written[np.ndarray] = {"contents"}
    return read, written
