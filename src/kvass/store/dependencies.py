"""What a cached program relies on, as steps that another process can repeat.

Each step finds an object and compares its outline with the one that the compiler saw. Later steps,
and the program's own terms, refer to whatever the outlines so far have met.
"""

import functools
import gc
import itertools
import sys
import types
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from kvass.live import host
from kvass.live.getters import Guard
from kvass.store import names, terms
from kvass.store.cache import digest
from kvass.store.outlines import Outliner, Relocation, lines_of
from kvass.store.terms import Term, Unwritable

_MOST_NEAR = 500


class Outdated(Exception):
    """Something has changed since the program was compiled."""


def skeleton(function: Any) -> Any:
    """What is compiled of a mapped function, without the data that it holds."""
    match function:
        case tuple() if type(function) is tuple:
            return tuple(map(skeleton, function))
        case types.MethodType() if not host.is_singleton(function):
            return skeleton(function.__func__), skeleton(function.__self__)
        case functools.partial():
            return skeleton(function.func)
        case types.FunctionType():
            return function.__code__, function.__globals__
    return function if host.is_singleton(function) else type(function)


def title(live: Any) -> Any:
    """Of a skeleton: what stays the same when its code is edited."""
    if isinstance(live, tuple):
        return tuple(map(title, live))
    if isinstance(live, dict):
        return live.get("__name__")
    return getattr(live, "co_qualname", None) or getattr(live, "__qualname__", None)


def _own_digest(live: Any) -> str:
    return digest(Outliner().outline(live))


class Recorder(terms.Writer):
    def __init__(self, functions: Sequence[Any], witnesses: Iterable[types.FunctionType]) -> None:
        """`witnesses` has a function for each piece of code that the arguments have led to."""
        super().__init__()
        self.outliner, self.steps = Outliner(), list[Any]()
        self._step(["given"], tuple(map(skeleton, functions)))
        for function in witnesses:
            if not self._knows(function.__code__, function.__globals__):
                self._step(["skeleton", self._locator(function)], skeleton(function))

    def _knows(self, *objects: Any) -> bool:
        return all(id(live) in self.outliner.numbers for live in objects)

    def _step(self, source: Term, live: Any) -> None:
        self.steps.append([source, digest(self.outliner.outline(live))])

    def guard(self, guard: Guard) -> None:
        self._step(["guard", self.term(guard.get)], guard.expected)

    def foreign(self, live: Any) -> Term | None:
        if not self._knows(live):
            if isinstance(live, dict):  # the globals of a module of the library
                module = sys.modules.get(str(live.get("__name__")))
                is_globals = module and vars(module) is live
                return ["call", self.term(vars), self.term(module)] if is_globals else None
            if not isinstance(live, type | types.FunctionType | functools._lru_cache_wrapper):
                return None
            if names.is_standard(live) and live.__module__.startswith(("kvass.", "builtins")):
                return None
            self._step(self._locator(live), live)
        return ["known", self.outliner.numbers[id(live)]]

    def _locator(self, live: Any) -> Term:
        if name := names.name_of(live):
            return ["name", name]
        if isinstance(live, type | types.FunctionType):
            return [
                "search",
                type(live) is types.FunctionType,
                live.__qualname__,
                _own_digest(live),
            ]
        raise Unwritable(repr(live))

    def lines(self) -> list[Any]:
        return [[code.co_filename, lines_of(code)] for code in _codes(self.outliner)]


def _codes(outliner: Outliner) -> list[types.CodeType]:
    return [live for live in outliner.met if isinstance(live, types.CodeType)]


def _near(*starts: Any) -> Iterator[Any]:
    """The first objects that a call's arguments lead to, other than through a module."""
    queue = list(starts)
    for live in itertools.islice(queue, _MOST_NEAR):
        yield live
        if not (isinstance(live, type) or (isinstance(live, dict) and "__name__" in live)):
            queue += gc.get_referents(live)[:_MOST_NEAR]


def _everything() -> Iterator[Any]:
    yield from gc.get_objects()


class Checker(terms.Reader):
    def __init__(
        self,
        functions: Sequence[Any],
        items: Sequence[Any],
        nodes: Sequence[Any],
        arrays: Sequence[bytes],
    ) -> None:
        super().__init__(nodes, arrays)
        self.functions, self.items, self.outliner = functions, items, Outliner()
        self.guards: list[Guard] = []

    def repeat(self, steps: Iterable[Any]) -> None:
        for source, expected in steps:
            try:
                found = self.value(source)
            except (AttributeError, ImportError, LookupError) as error:
                raise Outdated from error
            if digest(self.outliner.outline(found)) != expected:
                raise Outdated

    def foreign(self, term: Term) -> Any:
        match term:
            case ["known", number]:
                return self.outliner.met[number]
            case ["given"]:
                return tuple(map(skeleton, self.functions))
            case ["skeleton", locator]:
                return skeleton(self.value(locator))
            case ["guard", getter]:
                get = self.value(getter)
                self.finish()
                self.guards.append(Guard(None, get, get()))
                return self.guards[-1].expected
        return self._search(*term[1:])

    def _search(self, is_function: bool, qualname: str, expected: str) -> Any:
        """For what was defined inside a function. The copier rejects a namesake."""
        kind = types.FunctionType if is_function else type
        for live in itertools.chain(_near(self.functions, self.items), _everything()):
            if issubclass(type(live), kind) and live.__qualname__ == qualname:
                is_new = id(live.__code__ if is_function else live) not in self.outliner.numbers
                if is_new and _own_digest(live) == expected:
                    return live
        raise Outdated

    def relocation(self, lines: Iterable[Any]) -> Relocation:
        relocation = Relocation()
        for (file, old), code in zip(lines, _codes(self.outliner), strict=True):
            relocation.add(file, old, code)
        return relocation
