"""Terms for a saved module, which can count on none of the user's classes and functions."""

import enum
import functools
import types
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from kvass.live import host
from kvass.store import names, reflection, standins, terms
from kvass.store.archive import Archive
from kvass.store.terms import Term


class Saver(terms.Writer):
    def __init__(self, kept: Mapping[Any, Collection[str]], whole: Collection[type]) -> None:
        """`kept` has the attributes that the program uses. Others stay out of the file, except in
        the classes that are `whole` because the caller gets to see their instances."""
        super().__init__()
        self.kept, self.whole = kept, whole
        self.classes: dict[type, str] = {}
        self.codes: list[Any] = []
        self.namespaces: list[dict[str, Any]] = []
        self.methods: dict[int, Term] = {}
        """While this is filled, those functions stand for whatever the bound class has."""
        self._tokens: dict[int, Any] = {}

    def reference(self, cls: type) -> str:
        """A class of the module's has a plain name, and a standard one has a colon in its name."""
        if not reflection.is_users(cls):
            return names.name_of(cls) or "builtins:object"
        if cls not in self.classes:
            name, namesakes = (
                cls.__name__,
                sum(each.__name__ == cls.__name__ for each in self.classes),
            )
            self.classes[cls] = f"{name}#{namesakes + 1}" if namesakes else name
        return self.classes[cls]

    def note_namespaces(self, functions: Iterable[types.FunctionType]) -> None:
        for function in functions:
            _position(self.namespaces, function.__globals__)

    def note_methods(self, classes: Collection[type]) -> None:
        for cls in {base for each in classes for base in each.__mro__ if reflection.is_users(base)}:
            for name, attribute in vars(cls).items():
                if host.is_method_like(attribute):
                    term = ["method", self.reference(cls), name]
                    self.methods[id(reflection.function_of(attribute))] = term

    def foreign(self, live: Any) -> Term | None:
        cls = type(live)
        if id(live) in self.methods:
            return self.methods[id(live)]
        if reflection.is_users(live):
            return ["type", self.reference(live)]
        if cls is types.CodeType:
            return ["code", _position(self.codes, live), live.co_qualname, live.co_freevars]
        if cls is dict and any(live is each for each in self.namespaces):
            return ["globals", _position(self.namespaces, live)]
        if cls is types.FunctionType and not _is_called_by_host(live):
            _position(self.namespaces, live.__globals__)
            return self.node(live)
        if (reflection.is_users(cls) or cls is types.SimpleNamespace) and not host.why_unsupported(
            cls
        ):
            return None if isinstance(live, enum.Enum) else self.node(live)
        is_named = isinstance(live, types.ModuleType | functools._lru_cache_wrapper)
        return self.unwritable(live) if is_named and not names.is_standard(live) else None

    def unwritable(self, live: Any) -> Term:
        """The program can do nothing with it but tell it from others."""
        self._tokens.setdefault(id(live), (len(self._tokens), live))
        return ["token", self._tokens[id(live)][0]]

    def instance(self, instance: Any) -> tuple[Any, dict[str, Any]]:
        cls = type(instance)
        wanted = self.kept.get(instance.__code__ if cls is types.FunctionType else cls, ())
        if cls in self.whole or host.NAMES in wanted:
            wanted = [*host.slot_names(cls), *getattr(instance, "__dict__", ())]
        held = {name: host.attribute_column([instance], name)[0] for name in sorted(wanted)}
        kind = (instance.__code__, instance.__globals__) if cls is types.FunctionType else cls
        return kind, {name: value for name, value in held.items() if value is not host.MISSING}


def _is_called_by_host(function: types.FunctionType) -> bool:
    return str(function.__module__).startswith(("kvass.live.", "kvass.store."))


def _position(objects: list[Any], live: Any) -> int:
    if not any(each is live for each in objects):
        objects.append(live)
    return next(index for index, each in enumerate(objects) if each is live)


class Restorer(terms.Reader):
    def __init__(
        self,
        archive: Archive,
        nodes: Sequence[Any],
        arrays: Sequence[bytes],
        bound: Mapping[str, type],
    ) -> None:
        """The types that are not `bound` to classes of the caller's get stand-ins."""
        super().__init__(nodes, arrays)
        self.records, self.classes = archive.manifest["types"], dict(bound)
        self._singles: dict[tuple[str, int], Any] = {}
        for name in self.records:
            self._class(name)
        for name, record in self.records.items():
            if name not in bound and record["kind"] != "enum":
                for static, term in record["statics"].items():
                    setattr(self.classes[name], static, self.value(term))

    def _class(self, name: str) -> type:
        if name not in self.classes:
            bases = [
                names.find(base) if ":" in base else self._class(base)
                for base in self.records[name]["bases"]
            ]
            kept = [
                each
                for each in bases
                if each in self.classes.values() or standins.is_inheritable(each)
            ]
            self.classes[name] = standins.declare(self.records[name], kept, self.value)
        return self.classes[name]

    def foreign(self, term: Term) -> Any:
        match term:
            case ["type", name]:
                return self._class(name)
            case ["method", name, attribute]:
                return reflection.function_of(vars(self._class(name)).get(attribute))
            case ["code", number, *details]:
                return self._singles.setdefault(("code", number), standins.code(*details))
            case ["globals", number]:
                return self._singles.setdefault(("globals", number), standins.namespace())
            case ["token", number]:
                return self._singles.setdefault(("token", number), object())
        raise ValueError(f"{term!r:.60} is no term")

    def blank(self, kind: Any) -> Any:
        return standins.function(*kind) if isinstance(kind, tuple) else super().blank(kind)

    def set(self, instance: Any, name: str, value: Any) -> None:
        if type(instance) is types.FunctionType:
            standins.set_part(instance, name, value)
        else:
            super().set(instance, name, value)
