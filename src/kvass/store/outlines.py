"""Describes classes, functions and constants by all that a compiler could rely on.

An outline holds no line numbers and no comments, and a class's holds only the kinds of its
attributes: a program notes separately each one that it uses.
"""

import bisect
import enum
import functools
import re
import types
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from kvass.ir import Location, Trace
from kvass.live import host
from kvass.store import names

_DATA = (types.NoneType, bool, int, float, complex, str, bytes)
_CODE_FACTS = """co_code co_names co_varnames co_freevars co_cellvars co_flags co_argcount
co_posonlyargcount co_kwonlyargcount co_exceptiontable co_qualname""".split()
_FIELD_FACTS = "name init repr hash compare kw_only _field_type".split()
_MADE_ON_DEMAND = frozenset({"__slotnames__", "__annotations__"})


def lines_of(code: types.CodeType) -> list[int]:
    return sorted({line for _, _, line in code.co_lines() if line} | {code.co_firstlineno})


class Outliner:
    """Numbers the objects that it meets, so an outline also says which of them are the same."""

    def __init__(self) -> None:
        self.met: list[Any] = []
        self.numbers: dict[int, int] = {}

    def outline(self, live: Any) -> Any:
        cls = type(live)
        if cls in _DATA:
            return live
        if isinstance(live, tuple):
            return cls is tuple or self.outline(cls), *map(self.outline, live)
        if cls is frozenset:
            return sorted(map(repr, live))
        if id(live) in self.numbers:
            return [self.numbers[id(live)]]
        self.numbers[id(live)] = len(self.met)
        self.met.append(live)
        facts, parts = _facts_and_parts(live)
        return [cls.__name__, facts, *map(self.outline, parts)]


def _facts_and_parts(live: Any) -> tuple[Any, Sequence[Any]]:
    match live:
        case types.CodeType():
            rank = {line: index for index, line in enumerate(lines_of(live))}
            layout = [(start, rank.get(line or 0)) for start, _, line in live.co_lines()]
            return ([getattr(live, name) for name in _CODE_FACTS], layout), live.co_consts
        case types.FunctionType():
            return (live.__module__, live.__qualname__), (live.__code__, live.__globals__)
        case type() if host.is_written_in_python(live) and not live.__module__.startswith("kvass."):
            return _class_facts(live), (type(live), *live.__bases__, *_field_defaults(live))
        case property():
            return None, (live.fget, live.fset)
        case classmethod() | staticmethod() | types.MethodType():
            return None, (live.__func__,)
        case functools.cached_property():
            return None, (live.func,)
        case functools._lru_cache_wrapper():
            return live.cache_parameters(), (live.__wrapped__,)
        case enum.Enum():
            return live.name, (type(live),)
        case re.Pattern():
            return (live.pattern, live.flags), ()
        case types.ModuleType():
            return live.__name__, ()
        case dict():
            return None, ()  # a function's globals
    if name := names.name_of(live):
        return name, ()
    if names.is_standard(type(live)):  # an address in the text only means that nothing matches
        return repr(live), getattr(live, "__args__", ())
    return None, (type(live),)


def _class_facts(cls: type) -> Any:
    own = vars(cls)
    fields = own.get("__dataclass_fields__", {}).values()
    members = cls.__members__ if issubclass(cls, enum.Enum) else {}
    return (
        (cls.__module__, cls.__qualname__, bool(cls.__dictoffset__)),
        [(name, type(each).__name__) for name, each in own.items() if name not in _MADE_ON_DEMAND],
        [own.get(name) for name in ("_fields", "__match_args__", "__dataclass_params__")],
        [[getattr(field, name) for name in _FIELD_FACTS] for field in fields],
        [(name, member.name) for name, member in members.items()],
        sorted(own.get("__abstractmethods__", ())),
        len(cls.__new__.__defaults__ or ()) if "_fields" in own else None,
    )


def _field_defaults(cls: type) -> list[Any]:
    fields = vars(cls).get("__dataclass_fields__", {}).values()
    given = (each for field in fields for each in (field.default, field.default_factory))
    return [None if type(each).__module__ == "dataclasses" else each for each in given]


class Relocation:
    """Finds where the lines of a function have moved to, since a program was compiled."""

    def __init__(self) -> None:
        self._moves: dict[str, list[tuple[int, str, int]]] = defaultdict(list)

    def add(self, file: str, lines: Sequence[int], code: types.CodeType) -> None:
        pairs = zip(lines, lines_of(code), strict=True)
        self._moves[file] += ((old, code.co_filename, new) for old, new in pairs)

    def __call__(self, trace: Trace) -> Trace:
        return tuple(map(self._moved, trace))

    def _moved(self, location: Location) -> Location:
        moves = sorted(self._moves.get(location.file, ()))
        if not (after := bisect.bisect(moves, location.line, key=lambda move: move[0])):
            return location
        old, file, new = moves[after - 1]
        return Location(file, location.function, new + location.line - old)
