"""A call outside `resident`: everything is copied in, and back if the call succeeds."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any

from kvass.devices.base import Device
from kvass.errors import Error
from kvass.heap.image import HeapFull, Image, Mismatch
from kvass.launch import run
from kvass.launch.program import Examples, Program
from kvass.launch.request import Request
from kvass.launch.sizing import Sizing
from kvass.python.world import Lessons

_MOST_FAMILIES = 256
_MOST_PROGRAMS = 8


class Family:
    """The programs for one function, or for one block's functions, each for different types."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.lessons = Lessons()
        self.sizing = Sizing(device)
        self.programs: list[Program] = []
        """The most recently useful comes first."""

    def choose(self, kernels: list[Examples], unfit: list[Program], *, resident: bool) -> tuple[Program, bool]:
        """A program that may fit, and whether it was compiled just now, and so must."""
        for program in list(self.programs):
            if changed := program.broken_guards():
                self.lessons.changing.update(changed)
                self.discard(program)
            elif program not in unfit:
                return program, False
        program = Program(self.device, self.lessons, kernels, resident=resident)
        self.prefer(program)
        return program, True

    def prefer(self, program: Program) -> None:
        self.programs = [program, *(other for other in self.programs if other is not program)][:_MOST_PROGRAMS]

    def discard(self, program: Program) -> None:
        self.programs = [other for other in self.programs if other is not program]


_families: OrderedDict[Hashable, Family] = OrderedDict()
_families_lock = threading.Lock()


def family_for(device: Device, key: Hashable) -> Family:
    with _families_lock:
        family = _families[device, key] = _families.pop((device, key), None) or Family(device)
        if len(_families) > _MOST_FAMILIES:
            _families.popitem(last=False)
        return family


def changed_while_compiling() -> Error:
    return Error("the arguments changed while the call was being compiled; is another thread using them?")


def call(device: Device, request: Request) -> Any:
    family = family_for(device, request.key)
    kernels = [Examples(request.signature, [(request.function, request.columns)])]
    unfit: list[Program] = []
    suspect = None
    while True:
        program, is_new = family.choose(kernels, unfit, resident=False)
        memory = family.sizing.acquire(request.count)
        try:
            return _attempt(family, program, Image(program, memory), request, suspect)
        except Mismatch:
            if is_new:
                raise changed_while_compiling() from None
            unfit.append(program)
        except run.ItemFailed as failure:
            suspect = failure.index
            continue
        except HeapFull as full:
            family.sizing.grow_heap(memory, full.at_least)
        except run.ArenaFull:
            family.sizing.grow_arena()
        except run.Relearn:
            family.discard(program)
        finally:
            device.release(memory)
        suspect = None


def copy_in(program: Program, image: Image, request: Request) -> tuple[int, list[int]]:
    (entry,) = program.entries
    roots = image.copy_roots(entry.index, program.roots(request.function))
    return roots, [run.copy_column(image, entry, *column) for column in enumerate(request.columns)]


def _attempt(family: Family, program: Program, image: Image, request: Request, suspect: int | None) -> Any:
    (entry,) = program.entries
    launch = run.Run(program, entry, image, request, image.mark())
    roots, columns = copy_in(program, image, request)
    family.prefer(program)
    run.require_distinct_items(entry, request.columns)
    if entry.writes_arrays:
        image.share_overlapping_arrays()
    launch.launch(roots, columns, family.lessons, 0, suspect)
    return launch.finish()
