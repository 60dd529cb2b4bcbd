"""Reads a compiled program. Its lines become words again, and are checked like a script's."""

from __future__ import annotations

import io
import math
import re
import struct
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from kvass.errors import FormatError
from kvass.fl import limits
from kvass.fl.errors import Mistake, Place, ScriptError
from kvass.fl.files import decoding, flc, reading
from kvass.fl.files.flc import Operand, Part
from kvass.fl.images import ImageError
from kvass.fl.language import creators, syntax
from kvass.fl.language.creators import Word
from kvass.fl.language.syntax import Definition, Function, Script

Finish = Callable[[Script, list[tuple[Function, list[Word]]]], None]
"""Takes each script, with the words of its functions' lines."""

_OUTER_TAGS = {inner: outer for outer, inner in flc.INNER_TAGS.items()}


class UnsoundProgram(ScriptError, FormatError):
    """The file can be read, but its program has errors."""


def read(path: Path, finish: Finish) -> Script:
    try:
        with reading.open_file(path) as file:
            data = file.read(limits.LARGEST_FLC + 1)
    except (OSError, ValueError) as error:
        raise Mistake(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    try:
        return decode(data, str(path), finish)
    except (FormatError, Mistake) as error:
        raise FormatError(f"cannot load {path}: {error}") from None


def decode(data: bytes, name: str, finish: Finish) -> Script:
    reader = _Reader(name, finish)
    reader.spend("bytes", len(data))
    return reader.file(_Fields(data), 0)


class _Fields:
    """Nothing is copied or allocated on the word of a length."""

    def __init__(self, data: bytes | bytearray | memoryview) -> None:
        self.rest = memoryview(data)

    def take(self, size: int) -> memoryview:
        if not 0 <= size <= len(self.rest):
            raise FormatError(
                f"it is truncated or damaged: a field has {size:,} bytes, "
                f"but only {len(self.rest):,} are left"
            )
        taken, self.rest = self.rest[:size], self.rest[size:]
        return taken

    def unpack(self, format: str) -> tuple[Any, ...]:
        return struct.unpack(f"<{format}", self.take(struct.calcsize(f"<{format}")))

    def integer(self) -> int:
        return self.unpack("i")[0]

    def count(self) -> range:
        """Of things that take at least four bytes each."""
        count = self.integer()
        if not 0 <= count <= min(len(self.rest) // 4, limits.MOST_FLC_WORDS):
            raise FormatError(f"it is damaged: it cannot hold a list of {count:,} entries")
        return range(count)

    def blob(self) -> _Fields:
        return _Fields(self.take(self.integer()))

    def text(self) -> str:
        data = self.blob().rest
        if len(data) > flc.LONGEST_NAME or not re.fullmatch(rb"[\t -~]*", data):
            raise FormatError(f"a name is not ASCII, or longer than {flc.LONGEST_NAME:,} letters")
        return str(data, "ascii")

    def packet(self) -> tuple[int, _Fields]:
        """It is all that is left."""
        tag, fields = self.take(1)[0], self.blob()
        self.end()
        return tag, fields

    def expect(self, wanted: Part, what: str) -> _Fields:
        if self.rest[:1] != bytes([wanted]):
            raise FormatError(f"it is damaged, or no .flc file: {what} does not start as it should")
        return self.packet()[1]

    def end(self) -> None:
        if self.rest:
            raise FormatError(f"it is damaged: {len(self.rest):,} bytes belong to no field")


class _Reader:
    """The limits hold for a file together with all the scripts inside it."""

    def __init__(self, file: str, finish: Finish) -> None:
        self.name, self.finish, self.lines = file, finish, 0
        self.limits = {
            "bytes": limits.LARGEST_FLC,
            "words": limits.MOST_FLC_WORDS,
            "characters": limits.LARGEST_SOURCE,
            "pixels": limits.MOST_FLC_PIXELS,
            "scripts": limits.MOST_FILES,
        }
        self.left = dict(self.limits)

    def spend(self, what: str, amount: int) -> None:
        self.left[what] -= amount
        if self.left[what] < 0:
            raise FormatError(f"it holds more than the limit of {self.limits[what]:,} {what}")

    def place(self, *words: str) -> Place:
        self.spend("words", len(words))
        self.lines += 1
        return Place(self.name, self.lines, " ".join(words))

    def file(self, data: _Fields, depth: int) -> Script:
        self.spend("scripts", 1)
        if depth > limits.DEEPEST_NESTING:
            raise FormatError(f"its scripts nest more than {limits.DEEPEST_NESTING} deep")
        fields = data.expect(Part.FILE, "the file")
        if (version := fields.text()) != flc.FORMAT_VERSION:
            raise FormatError(f"its format version is {version!r}, and not {flc.FORMAT_VERSION}")
        for version in (fields.text(), fields.text()):
            if _version(version) > _version(flc.LIBRARY_VERSION):
                raise FormatError(f"its version {version} is newer than {flc.LIBRARY_VERSION}")
        steps = [step for _ in fields.count() if (step := fields.text())]
        for _ in ("name", "author", "version"):
            fields.blob()
        program = fields.blob()
        fields.end()
        if steps not in ([], [flc.ZIP]):
            raise FormatError(f"it needs the steps {', '.join(steps[:3])}, and only zip is known")
        program = self.unzipped(program) if steps else program
        return _ScriptReader(self, program.expect(Part.PROGRAM, "the program"), depth).script

    def unzipped(self, zipped: _Fields) -> _Fields:
        stream = zlib.decompressobj(wbits=31)
        try:
            data = stream.decompress(zipped.rest, self.left["bytes"] + 1)
        except zlib.error as error:
            raise FormatError(f"its zipped program is damaged: {error}") from None
        self.spend("bytes", len(data))
        if not stream.eof:
            raise FormatError("its zipped program is truncated")
        return _Fields(data)

    def pixels(self, png: _Fields) -> np.ndarray:
        try:
            with Image.open(io.BytesIO(png.rest), formats=["PNG"]) as image:
                self.spend("pixels", math.prod(image.size))
            return decoding.decode(io.BytesIO(png.rest)).pixels
        except (OSError, ValueError, Image.DecompressionBombError) as error:
            cause = error if isinstance(error, ImageError) else "it is no PNG of a usable size"
            raise FormatError(f"an image in it cannot be read: {cause}") from None


def _version(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"\d{1,9}(\.\d{1,9}){0,3}", text):
        raise FormatError(f"it is damaged: {text[:40]!r} is no version")
    return tuple(map(int, text.split(".")))


class _ScriptReader:
    def __init__(self, reader: _Reader, fields: _Fields, depth: int) -> None:
        self.reader = reader
        self.script = Script(syntax.TextureDefinition("in", Place(reader.name, 1, "")))
        functions, buffers, scripts = fields.count(), fields.count(), fields.count()
        self.names = [fields.text() for _ in fields.count()]
        reader.spend("words", len(self.names))
        for _ in buffers:
            self.buffer(*fields.blob().packet())
        records = (fields.blob().expect(Part.FUNCTION, "a function") for _ in functions)
        lines = [line for record in records for line in self.function(record)]
        for _ in scripts:
            record = fields.blob().expect(Part.SCRIPT, "a script")
            external = self.define(syntax.ScriptDefinition, record.text(), self.modifiers(record))
            external.script = reader.file(record.blob(), depth + 1)
            record.end()
        fields.end()
        reader.finish(self.script, lines)

    def name(self, fields: _Fields) -> str:
        if not 0 <= (index := fields.integer()) < len(self.names):
            raise FormatError(f"it is damaged: it has {len(self.names)} names, but uses {index:,}")
        self.reader.spend("characters", len(self.names[index]))
        return self.names[index]

    def modifiers(self, fields: _Fields) -> frozenset[str]:
        words = fields.blob()
        count = words.count()
        self.reader.spend("words", len(count))
        return frozenset(words.text() for _ in count)

    def define(self, cls: type[Definition], name: str, modifiers: frozenset[str]) -> Any:
        if name in self.script.definitions:
            raise FormatError(f"it is damaged: it defines '{name}' twice")
        definition = cls(name, self.reader.place(f"{name}:"), modifiers)
        if name != "in":
            self.script.definitions[name] = definition
        return definition

    def buffer(self, tag: int, fields: _Fields) -> None:
        name = self.name(fields)
        is_embedded = tag == Part.IMAGE and fields.unpack("?")[0]
        modifiers = self.modifiers(fields)
        is_array = "array" in modifiers
        cls = syntax.ArrayDefinition if is_array else syntax.TextureDefinition
        buffer = self.define(cls, name, modifiers)
        if tag == Part.IMAGE:
            if is_embedded:
                buffer.contents = self.reader.pixels(fields.blob())
            else:
                buffer.contents = creators.pixels_at(Word(fields.text(), buffer.place))
                self.reader.spend("pixels", buffer.contents[..., 0].size)
            if is_array:
                fields.integer()
                creators.fill_from_picture(buffer, buffer.contents)
        elif tag in (Part.WFC, Part.RND) and fields.rest and not is_array:  # wfc has either tag
            buffer.contents = self.tiling(fields, buffer.place)
        elif tag in (Part.EMPTY, Part.RND, Part.URND):
            buffer.contents = None if tag == Part.EMPTY else syntax.Noise(tag == Part.URND)
            if is_array:
                buffer.length = fields.integer()
                if not 1 <= buffer.length <= limits.LONGEST_ARRAY:
                    raise FormatError(f"the array '{name}' cannot have {buffer.length:,} bytes")
        else:
            raise FormatError(f"it is damaged: the buffer '{name}' is of the unknown kind {tag}")
        fields.end()

    def tiling(self, fields: _Fields, place: Place) -> syntax.Tiling:
        retries, n, width, height, symmetry, ground, limit, pin, pout = fields.unpack("?6i??")
        words = [
            Word(str(each), place)
            for each in (n, width, height, pin, pout, symmetry, ground, limit)
        ]
        sample = self.reader.pixels(fields.blob())
        self.reader.spend("pixels", sample[..., 0].size * max(n * n * symmetry, 0))  # its windows
        return creators.tiling(sample, words, retries=retries)

    def function(self, fields: _Fields) -> Iterator[tuple[Function, list[Word]]]:
        function = self.define(Function, self.name(fields), self.modifiers(fields))
        for _ in fields.count():
            words = [self.name(fields)]
            words += [self.operand(*fields.blob().packet(), 0) for _ in fields.count()]
            place, column, placed = self.reader.place(*words), 0, []
            for word in words:
                placed.append(Word(word, place.at(column)))
                column += len(word) + 1
            yield function, placed
        fields.end()

    def operand(self, tag: int, fields: _Fields, depth: int) -> str:
        """As a script would write it."""
        match tag:
            case Operand.TEXTURE | Operand.ARRAY | Operand.FUNCTION | Operand.SCRIPT:
                text = self.name(fields)
            case Operand.NUMBER:
                if not math.isfinite(number := fields.unpack("f")[0]):
                    raise FormatError(f"it is damaged: an argument is {number}")
                text = flc.number_text(number)
            case Operand.LENGTH:
                text = f"~{fields.text()}"
            case Operand.VARIABLE:
                text = fields.text()
            case Operand.BY_VARIABLE:
                text = f"{fields.text()}[{fields.text()}]"
            case Operand.BY_NUMBER:
                text = f"{self.name(fields)}[{fields.integer()}]"
            case Operand.BY_ELEMENT if depth < limits.DEEPEST_NESTING:
                inner, record = fields.blob().packet()
                index = self.operand(_OUTER_TAGS.get(inner, 0), record, depth + 1)
                text = f"{self.name(fields)}[{index}]"
            case _:
                raise FormatError("it is damaged: an argument is of no known kind")
        fields.end()
        return text
