"""The container of a saved module: a zip with a manifest that vouches for the other members."""

import hashlib
import io
import itertools
import json
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kvass.backends.code import Binary, Shelf
from kvass.errors import Error, FormatError
from kvass.store import cache
from kvass.store.packing import pack_binary, unpack_binary

FORMAT, VERSION = "kvass module", 1
MOST_BYTES, _MOST_MANIFEST_BYTES = 1 << 30, 4 << 20
_MANIFEST = "manifest.json"
_RELATIONS = ("bases", "interfaces", "imports")


def _checksum(manifest: Mapping[str, Any]) -> str:
    rest = {key: value for key, value in manifest.items() if key != "checksum"}
    return hashlib.sha256(json.dumps(rest, sort_keys=True).encode()).hexdigest()


def assemble(description: Mapping[str, Any], members: Mapping[str, bytes]) -> bytes:
    manifest = {"format": FORMAT, "version": VERSION, "compiler": cache.release(), **description}
    manifest["members"] = {name: hashlib.sha256(data).hexdigest() for name, data in members.items()}
    text = json.dumps(manifest | {"checksum": _checksum(manifest)}, indent=1).encode()
    if len(text) > _MOST_MANIFEST_BYTES or len(text) + sum(map(len, members.values())) > MOST_BYTES:
        raise Error(
            f"a module holds at most {MOST_BYTES >> 20} MiB, and {_MOST_MANIFEST_BYTES >> 20} MiB "
            "of types. Pass large data as an argument, instead of capturing it."
        )
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, data in {_MANIFEST: text, **members}.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


class Archive:
    """Opening one runs nothing that it holds."""

    def __init__(self, data: bytes, name: str) -> None:
        self.data, self.name = data, name
        with self.reading():
            self._zip = zipfile.ZipFile(io.BytesIO(data))
            self._require_modest()
            self.manifest: dict[str, Any] = json.loads(self.read(_MANIFEST))
            if self.manifest["format"] != FORMAT:
                raise self.error("is not a Kvass module")
            if self.manifest["version"] not in range(1, VERSION + 1):
                raise self.error(
                    f"has format version {self.manifest['version']!r:.20}, and this release reads "
                    f"up to {VERSION}. Upgrade Kvass."
                )

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "Archive":
        if Path(path).stat().st_size > MOST_BYTES:
            raise FormatError(f"{path} is larger than a module may be, {MOST_BYTES >> 20} MiB")
        return cls(Path(path).read_bytes(), os.fspath(path))

    def error(self, problem: str) -> FormatError:
        return FormatError(f"{self.name} {problem}")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Whatever the body trips over is the file's fault."""
        try:
            yield
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise self.error(f"is truncated, damaged or not a module: {error}") from None
        except (
            ArithmeticError,
            AttributeError,
            LookupError,
            RuntimeError,
            TypeError,
            ValueError,
        ) as error:
            raise self.error(f"is damaged: {error!r:.200}") from error

    def _require_modest(self) -> None:
        members = self._zip.infolist()
        if _MANIFEST not in self._zip.namelist():
            raise self.error(f"is not a Kvass module: it has no {_MANIFEST}")
        if any(each.compress_type not in (0, zipfile.ZIP_DEFLATED) for each in members):
            raise self.error("is compressed with another method than deflate")
        if self._zip.getinfo(_MANIFEST).file_size > _MOST_MANIFEST_BYTES:
            raise self.error(f"has a manifest larger than {_MOST_MANIFEST_BYTES >> 20} MiB")
        if sum(each.file_size for each in members) > MOST_BYTES:
            raise self.error(f"unpacks to more than a module may hold, {MOST_BYTES >> 20} MiB")

    def verify(self) -> None:
        with self.reading():
            self._require_resolved()
            if self.manifest["checksum"] != _checksum(self.manifest):
                raise self.error("has been altered: its manifest does not match its checksum")
            for name, expected in self.manifest["members"].items():
                if name not in self._zip.namelist():
                    raise self.error(f"lacks its member {name}")
                with self._zip.open(name) as member:
                    if hashlib.file_digest(member, "sha256").hexdigest() != expected:  # type: ignore[call-overload]
                        raise self.error(f"has been altered: {name} does not match its checksum")

    def _require_resolved(self) -> None:
        """A name with a colon is that of a standard class."""
        types = self.manifest["types"]
        for relation, (name, record) in itertools.product(_RELATIONS, types.items()):
            for other in record[relation]:
                if ":" not in other and other not in types:
                    raise self.error(
                        f"does not declare {other}, which is among the {relation} of {name}"
                    )

    def read(self, name: str) -> bytes:
        with self._zip.open(name) as member:
            return member.read(self._zip.getinfo(name).file_size)


def _binary_name(part: str, name: str) -> str:
    return f"binaries/{part}/{cache.digest(name)}"


class NewShelf(Shelf):
    """Gathers binaries among the members of a module that is being made."""

    keeps = True

    def __init__(self, members: dict[str, bytes], part: str) -> None:
        self.members, self.part = members, part

    def put(self, name: str, binary: Binary) -> None:
        self.members[_binary_name(self.part, name)] = pack_binary(binary)


class SavedShelf(Shelf):
    """A module's binaries. Those that have to be built again from its IR go to the cache."""

    def __init__(self, archive: Archive, part: str, *, uses_cache: bool = True) -> None:
        self.archive, self.part = archive, part
        self._cached = cache.shelf(archive.manifest["checksum"], part) if uses_cache else Shelf()
        self.keeps = self._cached.keeps

    def get(self, name: str) -> Binary | None:
        manifest, member = self.archive.manifest, _binary_name(self.part, name)
        if manifest["compiler"] != cache.release() or member not in manifest["members"]:
            return self._cached.get(name)
        with self.archive.reading():
            return unpack_binary(self.archive.read(member))

    def put(self, name: str, binary: Binary) -> None:
        self._cached.put(name, binary)
