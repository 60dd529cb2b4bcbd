"""The compiled programs for one function, each for different types, and what they have learnt."""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from pathlib import Path
from weakref import WeakKeyDictionary

from kvass.backends.base import Device
from kvass.interpreter import compiling
from kvass.launch.caching import CachedPrograms
from kvass.launch.program import Examples, Program
from kvass.launch.sizing import Sizing
from kvass.live.lessons import Choices, Lessons

_MOST_FAMILIES = 256
_MOST_PROGRAMS = 8


class Family:
    def __init__(self, device: Device) -> None:
        self.device = device
        self.lessons = Lessons()
        self.sizing = Sizing(device)
        self.programs: list[Program] = []
        """The most recently useful comes first."""
        self._cached: CachedPrograms | None = None
        self._files: WeakKeyDictionary[Program, Path | None] = WeakKeyDictionary()

    def find(self, unfit: Sequence[Program]) -> Program | None:
        """One whose guards hold. Only copying the arguments can tell whether their types fit."""
        return next(
            (each for each in self.programs if each not in unfit and self.is_current(each)), None
        )

    def is_current(self, program: Program) -> bool:
        if changed := program.broken_guards():
            self.lessons.changing.update(changed)
            self._drop(program)
        return not changed

    def recall(self, kernels: Sequence[Examples], *, resident: bool) -> Program | None:
        """One that an earlier process compiled."""
        self._cached = self._cached or CachedPrograms.of(kernels, resident=resident)
        with compiling():
            for program, path in self._cached.untried(self.device, kernels) if self._cached else ():
                self._files[program] = path
                self.learn_from(program)
                self.prefer(program)
                return program
        return None

    def learn_from(self, program: Program) -> None:
        if program.entries[0].sharing:
            self.lessons.sharing = self.lessons.sharing or Choices()

    def compile(self, kernels: Sequence[Examples], *, resident: bool) -> Program:
        from kvass.launch.compilation import compile_program

        program, witnesses, _ = compile_program(
            self.device, self.lessons, kernels, resident=resident
        )
        if self._cached:
            with compiling():
                self._files[program] = self._cached.add(program, kernels, witnesses)
        self.prefer(program)
        return program

    def prefer(self, program: Program) -> None:
        others = (other for other in self.programs if other is not program)
        self.programs = [program, *others][:_MOST_PROGRAMS]

    def _drop(self, program: Program) -> None:
        self.programs = [other for other in self.programs if other is not program]

    def discard(self, program: Program) -> None:
        """It has assumed too much, and would do so in the next process too."""
        self._drop(program)
        if self._cached and (path := self._files.get(program)):
            self._cached.remove(path)


_families: OrderedDict[Hashable, Family] = OrderedDict()
_lock = threading.Lock()


def family_for(device: Device, key: Hashable) -> Family:
    with _lock:
        family = _families.get((device, key)) or _families.setdefault((device, key), Family(device))
        _families.move_to_end((device, key))
        if len(_families) > _MOST_FAMILIES:
            _families.popitem(last=False)
        return family
