"""`.flres`, the original FL's resource packs: a ZIP archive of a folder, and how to unpack it.

A pack is unpacked into a temporary folder first, so a bad one leaves nothing behind.
"""

import re
import shutil
import stat
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import BinaryIO
from xml.etree import ElementTree

from kvass.errors import Error, FormatError
from kvass.fl import limits, program
from kvass.fl.errors import ScriptError
from kvass.fl.files import encoding, reading
from kvass.fl.files.flc import writer
from kvass.fl.language.parser import lacks_main
from kvass.store.writing import replacing

SUFFIX = ".flres"
_INFO = "Info.xml"
_LARGEST_INFO = 1 << 16
_LARGEST_DIRECTORY = 8 << 20
_TEXTURE_SIZE = 512, 512
_ENDINGS = {"default": None, "fl2flc": ".flc", "fl2tex": ".png", "flc2tex": ".png", "flres": ""}
"""The unpackers, and the ending that each gives to a name."""
# Windows takes a colon for a drive or a stream, drops dots and spaces at the end, and has devices.
_UNSAFE_PART = re.compile(r"(?is).*[:\0-\x1f].*|.*[. ]|(con|prn|aux|nul|com\d|lpt\d)(\..*)?|")

Rules = list[tuple[str, list[str]]]


def _rules(config: str) -> Rules:
    split = [each.strip().split("+") for each in config.split(";") if each.strip()]
    for unpacker, *_ in split:
        if unpacker not in _ENDINGS:
            raise FormatError(f"the unpacker {unpacker[:40]!r} is none of {', '.join(_ENDINGS)}")
    return [(unpacker, [f".{each.lower()}" for each in endings]) for unpacker, *endings in split]


def _unpacker(rules: Rules, name: PurePosixPath | Path) -> str | None:
    listed = (unpacker for unpacker, endings in rules if name.suffix.lower() in endings)
    return next(listed, None) or next((each for each, endings in rules if not endings), None)


def _inner_path(name: str) -> PurePosixPath:
    """Packs that were made on Windows separate folders with a backslash."""
    parts = [part for part in re.split(r"[/\\]", name) if part != "."]
    if not parts or any(map(_UNSAFE_PART.fullmatch, parts)):
        raise FormatError(f"the name {name[:200]!r} could lead out of the folder")
    return PurePosixPath(*parts)


def pack(
    folder: Path,
    target: Path,
    *,
    name: str = "NO_NAME",
    config: str = "default",
    compiles: bool = False,
    defines: Sequence[str] = (),
) -> None:
    """If it `compiles`, each script that has a Main goes in as a `.flc`."""
    _rules(config)
    if not folder.is_dir():
        raise Error(f"there is no folder {folder}")
    if not name.isprintable():
        raise Error("the name of a pack is printable text")
    info = ElementTree.Element("ResourcePackInfo")
    ElementTree.SubElement(info, "Name").text = name
    ElementTree.SubElement(info, "UnpackerConfig").text = config
    paths = [path for path in sorted(folder.rglob("*")) if path.resolve() != target.resolve()]
    if link := next((path for path in paths if path.is_symlink()), None):
        raise Error(f"{link} is a link, which a pack cannot hold")
    files = [path for path in paths if path.is_file()]
    _Budget().spend(len(files) + 1, sum(path.stat().st_size for path in files))
    names = {_INFO.lower()}
    with replacing(target) as file:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            archive.writestr(_INFO, ElementTree.tostring(info, "utf-8", xml_declaration=True))
            for path in files:
                script = _compiled(path, defines) if compiles and path.suffix == ".fl" else None
                inner = _inner_path(path.relative_to(folder).as_posix() + "c" * bool(script))
                _claim(names, inner)
                if script:
                    archive.writestr(str(inner), writer.encode(script.script))
                else:
                    archive.write(path, inner)


def _claim(names: set[str], path: PurePosixPath) -> None:
    if str(path).lower() in names:
        raise FormatError(f"two files would have the name {path}")
    names.add(str(path).lower())


def _compiled(path: Path, defines: Sequence[str] = ()) -> program.Program | None:
    """None for a file that is only there to be included."""
    try:
        return program.compile(path, defines=defines, log=lambda _: None)
    except ScriptError as error:
        if path.suffix == ".fl" and lacks_main(error):
            return None
        raise


def unpack(source: Path, folder: Path, *, overwrites: bool = False) -> list[Path]:
    """Returns the files that it wrote."""
    with tempfile.TemporaryDirectory(prefix="kvass-") as scratch:
        try:
            results = list(_unpacked(source, Path(scratch), _Budget(), 0))
            names: set[str] = set()
            for inner, _ in results:
                _claim(names, inner)
        except FormatError as error:
            raise FormatError(f"cannot unpack {source}: {error}") from None
        for inner, _ in results:
            _check_target(folder, inner, names, overwrites=overwrites)
        for inner, made in results:
            (folder / inner).parent.mkdir(parents=True, exist_ok=True)
            with made.open("rb") as contents, replacing(folder / inner) as file:
                shutil.copyfileobj(contents, file)
    return [folder / inner for inner, _ in results]


def _check_target(folder: Path, inner: PurePosixPath, names: set[str], *, overwrites: bool) -> None:
    target = folder / inner
    if not target.resolve().is_relative_to(folder.resolve()):
        raise FormatError(f"{target} would lead out of {folder}, through a link")
    for parent in inner.parents:
        if str(parent).lower() in names or (folder / parent).is_file():
            raise FormatError(f"{folder / parent} would be both a file and a folder")
    if target.is_dir() or (target.exists() and not overwrites):
        raise Error(f"{target} exists already; a file is replaced only with --overwrite")


class _Budget:
    """For a pack together with all the packs inside it."""

    def __init__(self) -> None:
        self.entries = self.size = 0

    def spend(self, entries: int, size: int) -> None:
        self.entries, self.size = self.entries + entries, self.size + size
        if self.entries > limits.MOST_PACK_ENTRIES or self.size > limits.LARGEST_PACK:
            raise FormatError(
                f"a pack holds at most {limits.MOST_PACK_ENTRIES:,} files, "
                f"and {limits.LARGEST_PACK >> 20:,} MiB"
            )


def _unpacked(
    source: Path, scratch: Path, budget: _Budget, depth: int
) -> Iterator[tuple[PurePosixPath, Path]]:
    """Each result's name, and where it lies for now."""
    if depth > limits.DEEPEST_PACK:
        raise FormatError(f"its packs nest more than {limits.DEEPEST_PACK} deep")
    root = Path(tempfile.mkdtemp(dir=scratch))
    rules, names = _extract(source, root, budget)
    for inner in names:
        path, unpacker = root / inner, _unpacker(rules, inner)
        if unpacker == "default":
            yield inner, path
        elif unpacker == "flres":
            for name, made in _unpacked(path, scratch, budget, depth + 1):
                yield _inner_path(str(inner.with_suffix("") / name)), made
        elif unpacker:
            name = inner.with_suffix(_ENDINGS[unpacker] or "")
            made = Path(tempfile.mkdtemp(dir=scratch), name.name)
            if _convert(path, root, made):
                budget.spend(0, made.stat().st_size)
                yield name, made


def _convert(path: Path, root: Path, made: Path) -> bool:
    """A script from a stranger must not copy this machine's files into its results."""
    try:
        with reading.confined_to(root):
            script = _compiled(path)
        if script and made.suffix == ".flc":
            made.write_bytes(writer.encode(script.script))
        elif script:
            encoding.save(script(size=_TEXTURE_SIZE), made)
    except Error as error:
        raise FormatError(str(error).replace(f"{root}/", "")) from None
    return bool(script)


def _extract(source: Path, root: Path, budget: _Budget) -> tuple[Rules, list[PurePosixPath]]:
    with source.open("rb") as file:
        try:
            with zipfile.ZipFile(_Directory(file)) as archive:
                entries = [each for each in archive.infolist() if each.filename[-1:] not in "/\\"]
                budget.spend(len(entries), sum(each.file_size for each in entries))
                files: dict[PurePosixPath, zipfile.ZipInfo] = {}
                names: set[str] = set()
                for entry in entries:
                    _claim(names, inner := _inner_path(entry.orig_filename))
                    _check_entry(entry)
                    files[inner] = entry
                rules = _read_info(archive, files.pop(PurePosixPath(_INFO), None))
                for inner, entry in files.items():
                    (root / inner).parent.mkdir(parents=True, exist_ok=True)
                    with archive.open(entry) as contents, (root / inner).open("xb") as copy:
                        shutil.copyfileobj(contents, copy)
        except (FormatError, MemoryError):
            raise
        except Exception as error:  # a damaged archive brings all kinds out of zipfile
            cause = getattr(error, "strerror", None) or error
            raise FormatError(f"it is damaged, or no ZIP archive: {cause}") from None
    return rules, list(files)


class _Directory:
    """A file that refuses a large read. zipfile reads an archive's whole directory at once, and
    makes an object of each entry before we can count them.
    """

    def __init__(self, file: BinaryIO) -> None:
        self.seek, self.tell, self.seekable, self._read = (
            file.seek,
            file.tell,
            file.seekable,
            file.read,
        )

    def read(self, size: int = -1) -> bytes:
        if size > _LARGEST_DIRECTORY:
            raise FormatError(f"its list of files is larger than {_LARGEST_DIRECTORY >> 20} MiB")
        return self._read(size)


def _check_entry(entry: zipfile.ZipInfo) -> None:
    if stat.S_ISLNK(entry.external_attr >> 16):
        raise FormatError(f"{entry.filename!r} is a link, which could lead out of the folder")
    # zipfile inflates the other methods with no bound on memory.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise FormatError(f"{entry.filename!r} is neither stored nor deflated")


def _read_info(archive: zipfile.ZipFile, entry: zipfile.ZipInfo | None) -> Rules:
    if not entry or entry.file_size > _LARGEST_INFO:
        raise FormatError(f"it has no {_INFO} of at most {_LARGEST_INFO >> 10} KiB")
    try:
        with archive.open(entry) as file:
            info = ElementTree.fromstring(file.read(_LARGEST_INFO))
    except ElementTree.ParseError as error:
        raise FormatError(f"its {_INFO} is damaged: {error}") from None
    config = info.findtext("UnpackerConfig")
    if info.tag != "ResourcePackInfo" or config is None:
        raise FormatError(f"its {_INFO} has no ResourcePackInfo with an UnpackerConfig")
    return _rules(config)
