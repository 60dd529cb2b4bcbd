"""The compiled programs for one function, each for different types, and what they have learnt."""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Sequence

from kvass.backends.base import Device
from kvass.launch.program import Examples, Program
from kvass.launch.sizing import Sizing
from kvass.live.lessons import Lessons

_MOST_FAMILIES = 256
_MOST_PROGRAMS = 8


class Family:
    def __init__(self, device: Device) -> None:
        self.device = device
        self.lessons = Lessons()
        self.sizing = Sizing(device)
        self.programs: list[Program] = []
        """The most recently useful comes first."""

    def find(self, unfit: Sequence[Program]) -> Program | None:
        """One whose guards hold. Only copying the arguments can tell whether their types fit."""
        return next(
            (each for each in self.programs if each not in unfit and self.is_current(each)), None
        )

    def is_current(self, program: Program) -> bool:
        if changed := program.broken_guards():
            self.lessons.changing.update(changed)
            self.discard(program)
        return not changed

    def compile(self, kernels: Sequence[Examples], *, resident: bool) -> Program:
        program = Program(self.device, self.lessons, kernels, resident=resident)
        self.prefer(program)
        return program

    def prefer(self, program: Program) -> None:
        self.programs = [program, *(other for other in self.programs if other is not program)][
            :_MOST_PROGRAMS
        ]

    def discard(self, program: Program) -> None:
        self.programs = [other for other in self.programs if other is not program]


_families: OrderedDict[Hashable, Family] = OrderedDict()
_lock = threading.Lock()


def family_for(device: Device, key: Hashable) -> Family:
    with _lock:
        family = _families.get((device, key)) or _families.setdefault((device, key), Family(device))
        _families.move_to_end((device, key))
        if len(_families) > _MOST_FAMILIES:
            _families.popitem(last=False)
        return family
