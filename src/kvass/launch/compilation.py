"""Runs the front end and the passes, to make a program from live examples."""

from collections.abc import Sequence
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from kvass import ir, passes
from kvass.backends.base import Device
from kvass.backends.code import Code
from kvass.heap.copier import Copier, holds_places
from kvass.heap.snapshot import Names
from kvass.interpreter import compiling
from kvass.launch.program import Entry, Examples, Program, Sharing, Types
from kvass.live import host
from kvass.live.host import is_method_like
from kvass.live.lessons import Lessons
from kvass.passes import races
from kvass.python import kernel, records
from kvass.python.refusal import Restart
from kvass.python.shapes import Shape
from kvass.python.types import UNSET
from kvass.python.world import World, reachable


class Compiled(NamedTuple):
    program: Program
    witnesses: list[FunctionType]
    """One function for each piece of code that the arguments have led to."""
    kernels: Sequence[kernel.Kernel]


def compile_program(
    device: Device, lessons: Lessons, kernels: Sequence[Examples], *, resident: bool
) -> Compiled:
    with compiling():
        world, copier = _infer(lessons, kernels, resident)
        copier.mark_lasting()
        specs = [spec for source in copier.kernels for spec in source.specs]
        passes.optimise(
            world.finish([*specs, *copier.common, *copier.rare]), wide=lessons.wide_integers
        )
        code = {
            "common": Code.of(*(spec.function for spec in copier.common)),
            "rare": Code.of(*(spec.function for spec in copier.rare)),
        }
        entries = [_entry(index, source, code) for index, source in enumerate(copier.kernels)]
    reads, writes = _names(world, copier.host_shapes())
    program = Program(
        device,
        code,
        guards=list(world.captures.guards.values()),
        entries=entries,
        common_entries=tuple(spec.function.name for spec in copier.common),
        getters=list(world.captures.getters.values()),
        constants=tuple(copier.constants.objects),
        failures=dict(world.failures.values()),
        origins=list(world.origins),
        reads=reads,
        written_names=writes,
        inline_classes=world.observer.inline_classes(),
        is_from_sample=world.observer.has_sampled,
        is_wide=lessons.wide_integers,
        uses_random=world.uses_random,
        tracks_owners=bool(world.tracks_owners),
    )
    witnesses = [shape.live[0] for shape in copier.host_shapes() if shape.code]
    return Compiled(program, witnesses, copier.kernels)


def _entry(index: int, source: kernel.Kernel, code: dict[str, Code]) -> Entry:
    item, sharing, world = source.spec.function, None, source.world
    if world.lessons.sharing:
        item, replay, sharing = _watched(source)
        code[f"replay{index}"] = Code.of(replay)
    code[f"item{index}"] = Code.of(item)
    users = [s for s, _ in reachable(source.specs) if s.source and not s.source.is_library]
    functions = [
        f"{s.function.name}({', '.join(map(str, s.params[1:]))}) -> {s.result.type}" for s in users
    ]
    returns_places = source.signature.out is None and holds_places(source.result_type)
    return Entry(
        index,
        source.signature,
        Types(list(map(str, source.item_types)), str(source.result_type), functions),
        result_size=source.results.layout.size or 0,
        printed_size=source.printed.layout.size if world.prints else None,
        writes=bool(source.writes) or source.writes_arrays,
        writes_arrays=source.writes_arrays,
        own_classes={write.shape.python_class for write in source.writes if write.through_item},
        returns_places=returns_places or bool(world.prints),
        relinks=any(holds_places(cell.type) for cell in source.written_cells()),
        needs_owners=source.reach.needs_owners,
        sharing=sharing,
    )


def _watched(source: kernel.Kernel) -> tuple[ir.Function, ir.Function, Sharing]:
    """The functions for an item and for the replay, with their checks for races."""
    item, replay, log = source.spec.function, source.replay.function, source.world.log
    layouts = source.written_layouts()
    by_items, by_replay = (
        {
            field
            for field in races.stored_fields(function)
            if field.layout in layouts and not records.is_bookkeeping(field)
        }
        for function in (item, replay)
    )
    fields = by_items | by_replay
    grain = min((field.type.size for field in fields), default=8)
    only_logs_last = not any(
        op.code == "alloc" and op.attr.lasting and op.attr is not log.entries.layout
        for op in ir.reachable_ops([item])
    )
    return (
        races.watch(item, fields, grain=grain, is_contested=bool(by_items)),
        races.watch(replay, fields, grain=grain, is_contested=False),
        Sharing(grain, log.candidates, log.waiting, only_logs_last),
    )


def _infer(lessons: Lessons, kernels: Sequence[Examples], resident: bool) -> tuple[World, Copier]:
    while True:
        try:
            return _try_to_infer(World(lessons), kernels, resident)
        except Restart:
            continue


def _try_to_infer(
    world: World, kernels: Sequence[Examples], resident: bool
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


def _names(world: World, shapes: list[Shape]) -> tuple[Names, Names]:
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
    if world.writes_arrays:
        read[np.ndarray], written[np.ndarray] = {"contents"}, {"contents"}
    return read, written
