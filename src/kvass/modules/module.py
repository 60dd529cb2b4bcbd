"""`kvass.load`, and the module that it gives."""

import functools
import os
import sys
import threading
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

from kvass.backends.base import Device
from kvass.errors import Error
from kvass.heap import cpython
from kvass.heap.image import Mismatch
from kvass.interpreter import compiling
from kvass.launch import blocks, records, request
from kvass.launch.attempts import PlainCall
from kvass.launch.family import Family
from kvass.launch.program import Examples, Program
from kvass.launch.tracebacks import hide_own_frames
from kvass.store import captured, reflection
from kvass.store.archive import Archive, SavedShelf
from kvass.store.packing import unpack
from kvass.store.writing import replacing


def load(path: str | os.PathLike[str], *, classes: Iterable[type] = ()) -> Any:
    """A saved module: a `Module`, or for an FL script, a `kvass.fl.Program`.

    `classes` are candidates for the module's types, besides those that have been imported.
    """
    archive = Archive.open(path)
    if archive.manifest.get("kind") == "fl":
        from kvass.fl import modules

        return modules.load(archive)
    return Module(archive, classes)


class Module:
    """A compiled function, with the data that it captured. Nothing in it runs until `map`."""

    def __init__(self, archive: Archive, classes: Iterable[type] = ()) -> None:
        archive.verify()
        self._archive, self._offered = archive, list(classes)
        self._binding: _Binding | None = None
        self._lock = threading.Lock()

    @property
    def manifest(self) -> Mapping[str, Any]:
        return MappingProxyType(self._archive.manifest)

    @property
    def types(self) -> Mapping[str, type]:
        """By name: the caller's class where one matches, and otherwise a stand-in."""
        return MappingProxyType(self._bind([]).restorer.classes)

    def save(self, path: str | os.PathLike[str]) -> None:
        with replacing(path) as file:
            file.write(self._archive.data)

    def map(self, *iterables: Iterable[Any], out: Any = None, device: Any = None) -> Any:
        """As `kvass.map`, for arguments with the types of the examples."""
        target = blocks.choose_device(device, ())
        if block := blocks.current():
            block.session_for(None)
        prepared = request.prepare(self.map, iterables, out)
        if prepared.count == 0:
            return [] if out is None else out
        binding = self._bind([type(each[0]) for each in prepared.columns if isinstance(each, list)])
        try:
            return _Call(binding, target).call(binding.fitted(prepared, target))
        except Exception as error:
            hide_own_frames(error)
            raise

    def __repr__(self) -> str:
        manifest = self.manifest
        items = ", ".join(manifest["items"])
        return f"<kvass module {manifest['name']}({items}) -> {manifest['result']}>"

    def _bind(self, met: list[type]) -> "_Binding":
        """The first binding lasts, unless a call brings a class that it has no place for."""
        with self._lock, self._archive.reading():
            known = self._binding.restorer.classes.values() if self._binding else ()
            if new := [cls for cls in met if reflection.is_users(cls) and cls not in known]:
                self._offered = list(dict.fromkeys([*new, *self._offered]))
            if new or not self._binding:
                bound = _matching_classes(self.manifest["types"], self._offered)
                if not self._binding or bound != self._binding.bound:
                    self._binding = _Binding(self._archive, bound)
            return self._binding


_likeness = functools.lru_cache(maxsize=256)(reflection.likeness)


def _matching_classes(types: Mapping[str, Any], offered: Sequence[type]) -> dict[str, type]:
    """Nothing is imported to find one. A class only counts if its bases match too."""
    homes = [*dict.fromkeys(cls.__module__ for cls in offered), "__main__"]
    ancestors = [base for cls in offered for base in cls.__mro__]
    bound: dict[str, type] = {}
    for name, record in types.items():
        modules = (sys.modules.get(home) for home in (*homes[:-1], record["module"], homes[-1]))
        path = record["qualname"].split(".")
        named: Iterable[Any] = (
            functools.reduce(lambda x, part: getattr(x, part, None), path, m) for m in modules
        )
        for cls in (*ancestors, *named):
            is_namesake = reflection.is_users(cls) and cls.__name__ == path[-1]
            if is_namesake and cls not in bound.values() and _likeness(cls) == record["likeness"]:
                bound[name] = cls
                break

    def is_whole(name: str) -> bool:
        bases = [base for base in types[name]["bases"] if ":" not in base]
        return name in bound and all(
            is_whole(b) and bound[b] in bound[name].__bases__ for b in bases
        )

    return {name: cls for name, cls in bound.items() if is_whole(name)}


class _Binding:
    """The module's data and programs, made of one choice of classes."""

    def __init__(self, archive: Archive, bound: dict[str, type]) -> None:
        if archive.manifest["object_layout"] != [cpython.HEADER, cpython.TUPLE_ITEMS]:
            raise archive.error("was built by a Python that lays out its objects differently")
        self.archive, self.bound = archive, bound
        self.data, arrays = unpack(archive.read("data"))
        with compiling():
            self.restorer = captured.Restorer(archive, self.data["nodes"], arrays, bound)
            self.function = self.restorer.value(self.data["function"])
            self.restorer.finish()
        self._families: dict[Device, Family] = {}

    def family(self, device: Device) -> Family:
        if device not in self._families:
            family = _Saved(device)
            with compiling(), self.archive.reading():
                family.programs = [
                    self._program(*each, device) for each in enumerate(self.data["programs"])
                ]
            self._families.setdefault(device, family)
        return self._families[device]

    def _program(self, index: int, description: Any, device: Device) -> Program:
        code = {
            part: records.load_code(
                functools.partial(self.archive.read, f"ir/{index}/{part}.json"),
                SavedShelf(self.archive, f"{index}/{part}"),
            )
            for part in self.archive.manifest["parts"][index]
        }
        return records.restore(description, self.restorer, device, code, [])

    def fitted(self, prepared: request.Request, device: Device) -> request.Request:
        """With its columns in the forms that the examples had."""
        wanted, given = self.family(device).programs[0].entries[0].signature, prepared.signature
        if len(wanted.columns) != len(given.columns):
            raise TypeError(
                f"the module takes {len(wanted.columns)} iterables, not {len(given.columns)}"
            )
        if wanted.out != given.out and wanted.out is not None:
            raise TypeError(f"the module was built for an out= array whose rows are {wanted.out}")
        if wanted.out is None and given.out is not None:
            raise TypeError("the module was built without out=")
        columns = [
            list(column) if kind == "objects" and not isinstance(column, list) else column
            for kind, column in zip(wanted.columns, prepared.columns, strict=True)
        ]
        return request.Request(
            self.function, prepared.iterables, columns, prepared.count, prepared.out, wanted
        )


class _Saved(Family):
    """Its programs are all that there will be, and they keep their order."""

    def prefer(self, program: Program) -> None:
        self.learn_from(program)

    def discard(self, program: Program) -> None:
        pass


class _Call(PlainCall):
    def __init__(self, binding: _Binding, device: Device) -> None:
        self.binding, self.family = binding, binding.family(device)

    def choose_program(self, kernels: Sequence[Examples], *, resident: bool) -> Program:
        if found := self.family.find(self.unfit):
            return found
        manifest = self.binding.archive.manifest
        if isinstance(self.setback, Mismatch):
            absent = [name for name in manifest["types"] if name not in self.binding.bound]
            note = f" No class of yours matches {', '.join(absent)}; see the module's types."
            raise TypeError(
                f"the module was built for items of ({', '.join(manifest['items'])}), and these "
                f"arguments hold other types.{note * bool(absent)}"
            )
        raise getattr(self.setback, "otherwise", None) or Error(
            "these arguments take a path that the module was not built for. Build it again, with "
            "some like them among the examples."
        )
