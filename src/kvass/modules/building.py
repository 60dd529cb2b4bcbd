"""`kvass.compile`."""

import copy
import functools
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from kvass import backends, ir
from kvass.backends.base import Device, DeviceInfo
from kvass.errors import CompileError, Error
from kvass.heap import cpython
from kvass.interpreter import compiling
from kvass.launch import failures, records, request, run
from kvass.launch.attempts import PlainCall
from kvass.launch.compilation import Compiled, compile_program
from kvass.launch.family import Family
from kvass.launch.program import Examples, Program
from kvass.launch.tracebacks import hide_own_frames
from kvass.live import getters
from kvass.live.lessons import Lessons
from kvass.live.protocol import SHARED_WRITE
from kvass.modules.module import Module
from kvass.python import census
from kvass.store import archive, reflection
from kvass.store.captured import Saver
from kvass.store.dependencies import skeleton, title
from kvass.store.packing import pack

DeviceName = str | DeviceInfo | None


def compile(
    fn: Callable[..., Any],
    *iterables: Iterable[Any],
    out: np.ndarray | None = None,
    device: DeviceName | Sequence[str | DeviceInfo] = None,
) -> Module:
    """A module that does `kvass.map(fn, ...)`. The iterables and `out` are examples of their types.

    It holds a copy of what `fn` captures, and a binary for `device`, which may be a list.
    """
    prepared = request.prepare(fn, iterables, None if out is None else np.empty_like(out))
    if prepared.count == 0:
        raise Error("types come from the examples, so compile needs at least one item")
    named: Any = device if isinstance(device, list | tuple) else [device]
    devices = list(map(backends.resolve, named))
    try:
        rehearsal = _Rehearsal(prepared)
        hopeful = rehearsal.call(prepared)
        programs = [hopeful, *_cautious(hopeful.program, rehearsal.family.lessons, prepared)]
    except Exception as error:
        hide_own_frames(error)
        raise
    data, classes = _assemble(fn, programs, devices)
    return Module(archive.Archive(data, "the module"), classes)


class _Learner(Family):
    """It keeps what the front end knows, which the cache does not."""

    latest: Compiled

    def recall(self, kernels: Sequence[Examples], *, resident: bool) -> None:
        return None

    def compile(self, kernels: Sequence[Examples], *, resident: bool) -> Program:
        self.latest = compile_program(self.device, self.lessons, kernels, resident=resident)
        self.prefer(self.latest.program)
        return self.latest.program


class _Rehearsal(PlainCall):
    """Only a run can tell how items share what they write. Nothing is written back."""

    family: _Learner

    def __init__(self, prepared: request.Request) -> None:
        super().__init__(backends.resolve("cpu"), prepared)
        self.family = _Learner(self.family.device)

    def finish(self, launch: run.Run) -> Compiled:
        return self.family.latest

    def complete(self, launch: run.Run, *rest: Any) -> Any:
        return super().complete(launch, *rest) if launch.entry.writes else self.finish(launch)


def _cautious(hopeful: Program, learnt: Lessons, prepared: request.Request) -> list[Compiled]:
    """A module cannot compile again, so it has a second program that hopes for less."""
    examples, found = Examples(prepared.signature, [(prepared.function, prepared.columns)]), []
    lessons = replace(learnt, wide_integers=True, takes_any_size=True)
    with suppress(CompileError):  # the wider types may lead to something that does not compile
        while True:
            found = [compile_program(hopeful.device, lessons, [examples], resident=False)]
            entry, before = found[0].program.entries[0], copy.copy(lessons)
            reasons = {op.attr for op in ir.reachable_ops(entry.code.entries) if op.code == "fail"}
            for reason in reasons | ({SHARED_WRITE} if entry.own_classes else set()):
                failures.learn(lessons, reason, is_wide=True)
            if lessons == before:
                break
    return found


def _assemble(
    function: Any, programs: list[Compiled], devices: list[Device]
) -> tuple[bytes, list[type]]:
    members: dict[str, bytes] = {}
    with compiling():
        found = census.take([source for each in programs for source in each.kernels])
        saver = Saver(_used_names([each.program for each in programs]), found.returned)
        described = {"function": saver.term(function)}
        for each in programs:  # what is captured now is captured for good
            each.program.getters = [
                get if get is getters.random_seed else functools.partial(getters.literal, get())
                for get in each.program.getters
            ]
        saver.note_namespaces(witness for each in programs for witness in each.witnesses)
        saver.note_methods(found.fields)
        described["programs"] = [records.describe(each.program, saver) for each in programs]
        types = _describe_types(saver, found)
        for index, each in enumerate(programs):
            _add_code(members, index, each.program, devices)
    members["data"] = pack(described | {"nodes": saver.nodes}, saver.arrays)
    (entry,) = programs[0].program.entries
    description = {
        "kind": "python",
        "name": _name(title(skeleton(function))),
        "items": entry.types.items,
        "result": entry.types.result,
        "devices": [str(device.info) for device in devices],
        "object_layout": [cpython.HEADER, cpython.TUPLE_ITEMS],
        "parts": [list(each.program.code) for each in programs],
        "types": types,
    }
    return archive.assemble(description, members), list(saver.classes)


def _name(title: Any) -> str:
    return _name(title[0]) if isinstance(title, tuple) else str(title)


def _used_names(programs: list[Program]) -> dict[Any, set[str]]:
    used: dict[Any, set[str]] = {}
    for program in programs:
        for kind, names in program.reads.items():
            used.setdefault(kind, set()).update(names)
    return used


def _describe_types(saver: Saver, found: census.Census) -> dict[str, Any]:
    """Describing one class, or writing its static values, can bring up further ones."""
    types: dict[str, Any] = {}
    for cls in found.fields:
        saver.reference(cls)
    saver.finish()
    while pending := [(cls, name) for cls, name in saver.classes.items() if name not in types]:
        for cls, name in pending:
            record = reflection.describe(
                cls, found.fields.get(cls, {}), saver.reference, saver.term
            )
            held = [each for each in found.holds.get(cls, ()) if reflection.is_users(each)]
            imports = dict.fromkeys([*record["bases"], *map(saver.reference, held)])
            types[name] = record | {"imports": [each for each in imports if each != name]}
        saver.finish()
    return types


def _add_code(
    members: dict[str, bytes], index: int, program: Program, devices: list[Device]
) -> None:
    """The second program is seldom needed, so it gets no binaries."""
    for part, code in program.code.items():
        members[f"ir/{index}/{part}.json"] = records.dump_code(code)
        code.shelf = archive.NewShelf(members, f"{index}/{part}")
    if index == 0:
        program.copier["common"].binary(1)
        for device in devices:
            device.build(program.entries[0].code).build_everything()
