"""Every file that a program reads comes through here, so that changes can be noticed, strays
refused, and a module's own files served in place of the disk's.
"""

import errno
import io
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path, PurePosixPath
from typing import BinaryIO, NamedTuple

from kvass.errors import FormatError

Stamp = tuple[int, ...] | None


class Sources(dict[Path, Stamp]):
    """The state of each file just before it was read. One that was looked for in vain has None."""

    def have_changed(self) -> bool:
        return any(_stamp(path) != stamp for path, stamp in self.items())

    def refreshed(self) -> "Sources":
        return Sources({path: _stamp(path) for path in self})

    def existing(self) -> list[Path]:
        return [path for path, stamp in self.items() if stamp]


class Bundle(NamedTuple):
    """Stands in for the disk. Paths that lead to the same file have the same member."""

    members: Mapping[PurePosixPath, str]
    read: Callable[[str], bytes]

    def member(self, path: Path) -> str | None:
        return self.members.get(PurePosixPath(path.as_posix()))


_bundle: ContextVar[Bundle | None] = ContextVar("bundle", default=None)
_recorders: ContextVar[tuple[Sources, ...]] = ContextVar("recorders", default=())
_root: ContextVar[Path | None] = ContextVar("root", default=None)


def _stamp(path: Path) -> Stamp:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def note(path: Path) -> None:
    """Comes before each file that is read or looked for."""
    if _bundle.get():
        return
    if (root := _root.get()) and not Path(os.path.realpath(path)).is_relative_to(root):
        raise FormatError(f"a script names {path}, which is not in the pack")
    for sources in _recorders.get():
        sources.setdefault(path, _stamp(path))


def is_file(path: Path) -> bool:
    note(path)
    bundle = _bundle.get()
    return bundle.member(path) is not None if bundle else os.path.isfile(path)


def identity(path: Path) -> str:
    """The same for all the paths that lead to one file."""
    bundle = _bundle.get()
    return bundle.member(path) or "" if bundle else os.path.realpath(path)


def open_file(path: Path) -> BinaryIO:
    note(path)
    if not (bundle := _bundle.get()):
        return path.open("rb")
    if (member := bundle.member(path)) is None:
        raise FileNotFoundError(errno.ENOENT, "it is not in the module")
    return io.BytesIO(bundle.read(member))


@contextmanager
def only_from(bundle: Bundle) -> Iterator[None]:
    token = _bundle.set(bundle)
    try:
        yield
    finally:
        _bundle.reset(token)


@contextmanager
def recording() -> Iterator[Sources]:
    sources = Sources()
    token = _recorders.set((*_recorders.get(), sources))
    try:
        yield sources
    finally:
        _recorders.reset(token)


@contextmanager
def confined_to(folder: Path) -> Iterator[None]:
    token = _root.set(folder.resolve())
    try:
        yield
    finally:
        _root.reset(token)
