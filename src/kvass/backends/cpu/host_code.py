"""Code that runs in the caller's thread and holds the GIL, as the copier does."""

from collections.abc import Callable, Sequence

from kvass.backends.code import Binary, Code
from kvass.backends.cpu import jit
from kvass.ir import Function
from kvass.ir.runtime import Site

HostFunction = tuple[Callable[..., None], list[Site]]


class HostCode:
    """Made in a hurry at first, and made again with care once it has enough to do."""

    def __init__(self, code: Code) -> None:
        self._code = code
        self._levels: dict[int, tuple[jit.NativeCode, dict[str, HostFunction]]] = {}

    def function(self, name: str, *, is_busy: bool) -> HostFunction:
        level = int(is_busy or 1 in self._levels)
        if level not in self._levels:
            ready = self._code.shelf.get(_name(1))
            binary, level = ready or self.binary(level), 1 if ready else level
            native = jit.NativeCode(binary)
            functions = {
                each: (native.function(each, holds_gil=True), binary.sites)
                for each in binary.facts["arities"]
            }
            self._levels.setdefault(level, (native, functions))
        return self._levels[level][1][name]

    def binary(self, level: int) -> Binary:
        def build(entries: Sequence[Function]) -> Binary:
            from kvass.backends.cpu import building

            return building.host_code(entries, level)

        return self._code.binary(_name(level), build)


def _name(level: int) -> str:
    return f"host code at level {level}; {jit.fingerprint()}"
