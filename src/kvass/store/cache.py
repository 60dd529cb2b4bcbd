"""The folder of the cache. Whatever goes wrong with it only costs a compilation.

A file is written under another name and then renamed, and starts with a checksum, so readers need
no locks.
"""

import hashlib
import os
import sys
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import kvass
from kvass.backends.code import Binary, Shelf
from kvass.errors import Error
from kvass.store.packing import pack, pack_binary, unpack, unpack_binary

_DEFAULT_MEGABYTES = 1024
_SUFFIX = ".kvc"
"""Only files with this ending are ever deleted, wherever the folder has been put."""
_CHECKSUM_SIZE = 32


def folder() -> Path:
    if moved := os.environ.get("KVASS_CACHE"):
        return Path(moved).expanduser()
    import platformdirs

    return platformdirs.user_cache_path("kvass", appauthor=False)


def capacity() -> int:
    """In bytes. At zero nothing is read or written."""
    setting = os.environ.get("KVASS_CACHE_SIZE") or str(_DEFAULT_MEGABYTES)
    if not setting.isdecimal():
        raise Error(f"KVASS_CACHE_SIZE is {setting!r}; it should be a whole number of megabytes")
    return int(setting) << 20


def digest(*parts: object) -> str:
    """Of values whose `repr` is the same in every process."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def _own_files() -> Iterator[str]:
    for parent, folders, names in os.walk(kvass.__path__[0]):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        yield from (os.path.join(parent, name) for name in sorted(names) if name.endswith(".py"))


@cache
def release() -> str:
    """Follows the text of all of Kvass, so it is the same wherever that is installed."""
    return digest([hashlib.sha256(Path(path).read_bytes()).digest() for path in _own_files()])


@cache
def _installation() -> str:
    """Changes whenever `release` does, and is quicker to tell."""
    files = [
        (each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in map(os.stat, _own_files())
    ]
    return digest(files, sys.version, sys.flags.optimize, np.__version__)


def place(*key: object) -> Path | None:
    """The folder for one thing that can be compiled, or None if the cache is off."""
    if not capacity():
        return None
    return folder() / digest(_installation(), *key)


def file(place: Path, name: str) -> Path:
    return place / f"{name}{_SUFFIX}"


def listing(place: Path, pattern: str) -> list[Path]:
    """The most recently used comes first."""
    return [path for _, _, path in sorted(_stats(place, pattern), reverse=True)]


def _stats(place: Path, pattern: str) -> Iterator[tuple[float, int, Path]]:
    with suppress(OSError):
        for path in place.glob(pattern + _SUFFIX):
            with suppress(OSError):  # another process may be deleting it
                status = path.stat()
                yield status.st_mtime, status.st_size, path


def _read(path: Path) -> bytes | None:
    try:
        data = path.read_bytes()
    except OSError:
        return None
    if hashlib.sha256(data[_CHECKSUM_SIZE:]).digest() != data[:_CHECKSUM_SIZE]:
        remove(path)
        return None
    return zlib.decompress(data[_CHECKSUM_SIZE:])


def touch(path: Path) -> None:
    """Mark it as used."""
    with suppress(OSError):
        os.utime(path)


def _write(path: Path, contents: bytes) -> None:
    data = zlib.compress(contents, 1)
    unfinished = file(path.parent, f"{os.getpid()}-{threading.get_ident()}-{os.urandom(4).hex()}")
    try:
        path.parent.parent.mkdir(0o700, parents=True, exist_ok=True)
        path.parent.mkdir(0o700, exist_ok=True)
        unfinished.write_bytes(hashlib.sha256(data).digest() + data)
        unfinished.replace(path)
    except OSError:
        remove(unfinished)
    _trimmer.note(len(data))


def read(path: Path) -> tuple[Any, list[bytes]] | None:
    data = _read(path)
    return None if data is None else unpack(data)


def write(path: Path, header: Any, blobs: Sequence[bytes] = ()) -> None:
    _write(path, pack(header, blobs))


def remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
        path.parent.rmdir()  # only if that was its last file


def _everything() -> list[tuple[float, int, Path]]:
    return sorted(_stats(folder(), "[0-9a-f]" * 32 + "/*"))


def usage() -> tuple[int, int]:
    """The number of files, and their size in bytes."""
    files = _everything()
    return len(files), sum(size for _, size, _ in files)


def trim(most: int) -> None:
    """Delete the files that were used longest ago."""
    files = _everything()
    excess = sum(size for _, size, _ in files) - most
    for _, size, path in files:
        if excess > 0 or not most:
            remove(path)
            excess -= size


class _Trimmer:
    """Looking at every file takes a while, so a process does so once for each 1% that it writes."""

    def __init__(self) -> None:
        self.credit = int.from_bytes(os.urandom(4)) / 2**32 / 100
        """A random start makes many short processes share the work in proportion."""

    def note(self, size: int) -> None:
        self.credit -= size / max(1, capacity())
        if self.credit < 0:
            self.credit = 1 / 100
            trim(capacity() * 9 // 10)


_trimmer = _Trimmer()


class CacheShelf(Shelf):
    keeps = True

    def __init__(self, place: Path, prefix: str = "") -> None:
        self.place, self.prefix = place, prefix

    def _file(self, name: str) -> Path:
        return file(self.place, f"{self.prefix}.{digest(name)}")

    def get(self, name: str) -> Binary | None:
        if (data := _read(path := self._file(name))) is None:
            return None
        touch(path)
        return unpack_binary(data)

    def put(self, name: str, binary: Binary) -> None:
        _write(self._file(name), pack_binary(binary))


def shelf(*key: object) -> Shelf:
    """For code that follows from `key` alone."""
    return CacheShelf(found) if (found := place(*key)) else Shelf()
