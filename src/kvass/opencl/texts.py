"""The source of a program: its text, its headers, and the compiler's errors at their lines."""

import hashlib
import os
import re
import shlex
import shutil
import tempfile
import weakref
from collections.abc import Iterable
from pathlib import Path

from kvass.backends.opencl.sources import BuildFailure
from kvass.errors import CompileError

_INCLUDE = re.compile(r'^([ \t]*#[ \t]*include[ \t]*)["<](.+?)[">]', re.MULTILINE)


def _read(path: Path) -> str:
    data = path.read_bytes()
    is_wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    return data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")


class Source:
    def __init__(
        self,
        source: str | os.PathLike[str],
        includes: Iterable[str | os.PathLike[str]],
        options: str | Iterable[str],
    ) -> None:
        if isinstance(includes, str | os.PathLike):
            includes = [includes]
        self.folders = [Path(each).resolve() for each in includes]
        if isinstance(source, str) and not re.fullmatch(r"[^\n;{]+\.cl", source):
            self.name, self.text = "<source>", source.removeprefix("\ufeff")
        else:
            self.name, self.text = os.fspath(source), _read(Path(source))
            self.folders.insert(0, Path(source).resolve().parent)
        for folder in self.folders:
            if not folder.is_dir():
                raise FileNotFoundError(f"there is no folder of headers at {folder}")
        self._stage = tempfile.mkdtemp(prefix="kvass-")
        weakref.finalize(self, shutil.rmtree, self._stage, ignore_errors=True)
        self._aliases: dict[Path, str] = {}
        self._headers: dict[str, tuple[Path, str]] = {}
        self._original, self.text = self.text, self._with_aliases(self.text, [])
        # NVIDIA's cache knows a build by its text and options, and would miss a changed header.
        digest = hashlib.sha256(repr(self._headers).encode()).hexdigest()[:16]
        plain = [str(each) for each in self.folders if " " not in str(each)]  # for `#include MACRO`
        searched = [self._stage] * bool(self._headers) + plain
        self.options = (
            *(shlex.split(options) if isinstance(options, str) else options),
            *(f'-I "{each}"' if " " in each else f"-I {each}" for each in searched),
            f"-D_KVASS_HEADERS_{digest}",
        )

    def _with_aliases(self, text: str, beside: list[Path]) -> str:
        """The driver reads copies of the headers, since some stumble over a space in a path."""

        def alias(found: re.Match[str]) -> str:
            paths = ((folder / found[2]).resolve() for folder in (*beside, *self.folders))
            path = next(filter(Path.is_file, paths), None)
            if path and path not in self._aliases:
                name = self._aliases[path] = f"kvass_header_{len(self._aliases)}.h"
                self._headers[name] = path, _read(path)
                copy = self._with_aliases(self._headers[name][1], [path.parent])
                Path(self._stage, name).write_bytes(copy.encode())
            return f'{found[1]}"{self._aliases[path]}"' if path else found[0]

        return _INCLUDE.sub(alias, text)

    def error(self, failure: BuildFailure) -> CompileError:
        lines = []
        for each in failure.errors():
            name, text = self._headers.get(Path(each.file).name, (self.name, self._original))
            lines.append(f"{name}:{each.line}:{each.column}: {each.message}")
            for quoted in re.split(r"\r\n?|\n", text)[each.line - 1 : each.line]:
                margin = re.sub(r"\S", " ", quoted[: each.column - 1])
                lines += f"    {quoted}", f"    {margin}^"
        error = CompileError("\n".join(lines) or f"OpenCL cannot build {self.name}: {failure}")
        error.__suppress_context__ = True
        return error
