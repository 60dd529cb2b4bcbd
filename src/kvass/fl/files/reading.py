"""Notes which files a program reads, so that changes can be noticed and strays refused."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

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
    if (root := _root.get()) and not Path(os.path.realpath(path)).is_relative_to(root):
        raise FormatError(f"a script names {path}, which is not in the pack")
    for sources in _recorders.get():
        sources.setdefault(path, _stamp(path))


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
