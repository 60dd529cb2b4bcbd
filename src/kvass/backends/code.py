"""IR together with the binaries that have been built from it, which make it seldom needed."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from kvass.interpreter import compiling
from kvass.ir import Function
from kvass.ir.runtime import Site


class Binary(NamedTuple):
    code: bytes
    facts: dict[str, Any]
    """What else its back end needs to run it, in a form that JSON can hold."""
    sites: list[Site]


class Shelf:
    """Holds binaries by a name that says what they are for. This one keeps nothing."""

    keeps = False

    def get(self, name: str) -> Binary | None:
        return None

    def put(self, name: str, binary: Binary) -> None:
        pass


class Code:
    def __init__(self, make: Callable[[], Sequence[Function]], shelf: Shelf | None = None) -> None:
        self._make, self.shelf = make, shelf or Shelf()

    @classmethod
    def of(cls, *entries: Function) -> "Code":
        return cls(lambda: entries)

    @cached_property
    def entries(self) -> Sequence[Function]:
        with compiling():
            return self._make()

    def binary(self, name: str, build: Callable[[Sequence[Function]], Binary]) -> Binary:
        if found := self.shelf.get(name):
            return found
        with compiling():
            built = build(self.entries)
        self.shelf.put(name, built)
        return built
