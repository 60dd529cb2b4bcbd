"""Keeps programs in the cache, and finds those whose dependencies still hold."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import FunctionType
from typing import Any

from kvass.backends.base import Device
from kvass.launch import records
from kvass.launch.program import Examples, Program
from kvass.store import cache, dependencies
from kvass.store.terms import Unwritable

_MOST_PROGRAMS = 8
"""Trying each costs a few milliseconds."""


def _functions(kernels: Sequence[Examples]) -> list[Any]:
    return [examples.calls[0][0] for examples in kernels]


class CachedPrograms:
    """Those for the same functions and signatures, whatever their code and types."""

    def __init__(self, place: Path) -> None:
        self.place = place
        self._tried: set[Path] = set()

    @classmethod
    def of(cls, kernels: Sequence[Examples], *, resident: bool) -> "CachedPrograms | None":
        skeletons = tuple(map(dependencies.skeleton, _functions(kernels)))
        signatures = [examples.signature for examples in kernels]
        place = cache.place(dependencies.title(skeletons), signatures, resident)
        return cls(place) if place else None

    def _files(self) -> list[Path]:
        return cache.listing(self.place, "*.program")

    def _shelf(self, path: Path, part: str) -> cache.CacheShelf:
        return cache.CacheShelf(self.place, f"{path.name.partition('.')[0]}.{part}")

    def untried(
        self, device: Device, kernels: Sequence[Examples]
    ) -> Iterator[tuple[Program, Path]]:
        for path in self._files():
            if path not in self._tried:
                self._tried.add(path)
                try:
                    yield self._load(path, device, kernels), path
                except dependencies.Outdated:
                    continue

    def _load(self, path: Path, device: Device, kernels: Sequence[Examples]) -> Program:
        if not (found := cache.read(path)):
            raise dependencies.Outdated
        header, blobs = found
        parts = header["parts"]
        items = [each[0] for some in kernels for each in some.calls[0][1] if type(each) is list]
        checker = dependencies.Checker(
            _functions(kernels), items, header["nodes"], blobs[len(parts) :]
        )
        checker.repeat(header["steps"])
        code = {
            part: records.load_code(blob.__bytes__, self._shelf(path, part))
            for part, blob in zip(parts, blobs, strict=False)
        }
        program = records.restore(header["program"], checker, device, code, checker.guards)
        program.relocate = checker.relocation(header["lines"])
        cache.touch(path)
        return program

    def add(
        self, program: Program, kernels: Sequence[Examples], witnesses: Sequence[FunctionType]
    ) -> Path | None:
        """None if it relies on something that another process could not find."""
        try:
            recorder = dependencies.Recorder(_functions(kernels), witnesses)
            for guard in program.guards:
                recorder.guard(guard)
            description = records.describe(program, recorder)
            recorder.finish()
        except Unwritable:
            return None
        header = {
            "steps": recorder.steps,
            "lines": recorder.lines(),
            "nodes": recorder.nodes,
            "parts": list(program.code),
            "program": description,
        }
        for oldest in self._files()[_MOST_PROGRAMS - 1 :]:
            self.remove(oldest)
        path = cache.file(self.place, f"{os.urandom(8).hex()}.program")
        cache.write(
            path, header, [*map(records.dump_code, program.code.values()), *recorder.arrays]
        )
        self._tried.add(path)
        for part, code in program.code.items():
            code.shelf = self._shelf(path, part)
        return path

    def remove(self, path: Path) -> None:
        for each in cache.listing(self.place, f"{path.name.partition('.')[0]}.*"):
            cache.remove(each)
