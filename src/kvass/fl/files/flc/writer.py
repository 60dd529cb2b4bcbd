"""Writes a compiled program, or lists all that the format cannot hold."""

import gzip
import struct
from collections.abc import Iterable
from decimal import Decimal

import numpy as np

from kvass.errors import FormatError
from kvass.fl import images, limits
from kvass.fl.errors import Place, Problem, ScriptError
from kvass.fl.files import encoding, flc
from kvass.fl.files.flc import Operand, Part, reader
from kvass.fl.language import syntax
from kvass.fl.language.syntax import Argument, Definition, Function, Script

_DEFAULT_OPTIONS = {"Precision": "byte", "Edges": "clamp"}
_REFERENCES = {
    syntax.TextureDefinition: Operand.TEXTURE,
    syntax.ArrayDefinition: Operand.ARRAY,
    Function: Operand.FUNCTION,
    syntax.ScriptDefinition: Operand.SCRIPT,
}


class Unrepresentable(ScriptError, FormatError):
    """The script is sound, but the file would give another picture."""


def encode(script: Script, *, zipped: bool = False) -> bytes:
    problems: dict[Problem, None] = {}
    data = _Writer(script, problems, {}).file(zipped=zipped)
    if problems:
        raise Unrepresentable(sorted(problems))
    try:
        reader.decode(data, "", lambda *_: None)  # which knows the limits
    except FormatError as error:
        raise FormatError(f"the script is too large for a .flc file: {error}") from None
    return data


def _integer(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}i", *numbers)


def _blob(*parts: bytes) -> bytes:
    return _integer(sum(map(len, parts))) + b"".join(parts)


def _text(text: str) -> bytes:
    return _blob(text.encode("ascii", "replace"))


def _list(items: Iterable[bytes]) -> bytes:
    listed = list(items)
    return _integer(len(listed)) + b"".join(listed)


def _packet(tag: int, *fields: bytes) -> bytes:
    return bytes([tag]) + _blob(*fields)


def _record(tag: int, *fields: bytes) -> bytes:
    return _blob(_packet(tag, *fields))


def _modifiers(definition: Definition, *implied: str) -> bytes:
    return _blob(_list(map(_text, dict.fromkeys([*implied, *sorted(definition.modifiers)]))))


class _Writer:
    def __init__(
        self, script: Script, problems: dict[Problem, None], written: dict[Script, bytes]
    ) -> None:
        self.script, self.problems, self.written = script, problems, written
        definitions = [*script.definitions.values(), script.input]
        self.functions = list(script.functions())
        self.scripts = [each for each in definitions if isinstance(each, syntax.ScriptDefinition)]
        self.arrays = [each for each in definitions if isinstance(each, syntax.ArrayDefinition)]
        self.textures = [each for each in definitions if isinstance(each, syntax.TextureDefinition)]
        named = *self.functions, *self.scripts, *self.arrays, *self.textures
        names = [each.name for each in named] + [s.instruction.name for s in script.statements()]
        self.names = {name: index for index, name in enumerate(dict.fromkeys(names))}
        for each in definitions:
            self.check_text(each.name, each.place)
        for each in script.parameters().values():
            self.refuse(each.place, "a parameter")
        for option, default in _DEFAULT_OPTIONS.items():
            if script.option(option) not in (None, default):
                self.refuse(script.options[option][1], f"the option {option}")

    def refuse(self, place: Place, what: str) -> None:
        self.problems[Problem(place, f"a .flc file cannot hold {what}")] = None

    def check_text(self, text: str, place: Place) -> None:
        if not (text.isascii() and text.isprintable() and len(text) <= flc.LONGEST_NAME):
            self.refuse(place, f"a name that is not ASCII, or longer than {flc.LONGEST_NAME:,}")

    def name(self, name: str) -> bytes:
        return _integer(self.names.get(name, 0))

    def file(self, *, zipped: bool) -> bytes:
        buffers = [*map(self.array, self.arrays), *map(self.texture, self.textures)]
        program = _packet(
            Part.PROGRAM,
            _integer(len(self.functions), len(buffers), len(self.scripts)),
            _list(map(_text, self.names)),
            *buffers,
            *map(self.function, self.functions),
            *map(self.external, self.scripts),
        )
        if len(program) > limits.LARGEST_FLC:
            raise FormatError(f"a .flc file holds at most {limits.LARGEST_FLC:,} bytes")
        return _packet(
            Part.FILE,
            *map(_text, (flc.FORMAT_VERSION, flc.LIBRARY_VERSION, flc.LIBRARY_VERSION)),
            _list([_text(flc.ZIP)] * zipped),
            *map(_text, ("Program", "NONE", "0.0.0.1")),
            _blob(gzip.compress(program, mtime=0) if zipped else program),
        )

    def buffer(self, buffer: Definition, kind: str, contents: object, *tail: bytes) -> bytes:
        access = [] if "readonly" in buffer.modifiers else ["readwrite"]
        name, modifiers = self.name(buffer.name), _modifiers(buffer, kind, *access)
        match contents:
            case np.ndarray():
                png = _blob(encoding.png(images.as_bytes(contents)[0]))
                return _record(Part.IMAGE, name, b"\1", modifiers, png, *tail)
            case syntax.Noise(is_grey):
                return _record(Part.URND if is_grey else Part.RND, name, modifiers, *tail)
            case syntax.Tiling(_, sample, s):
                numbers = s.window, s.width, s.height, s.symmetry, s.ground, s.limit
                settings = struct.pack("<?6i??", s.retries, *numbers, s.wraps_input, s.wraps_output)
                return _record(Part.WFC, name, modifiers, settings, _blob(encoding.png(sample)))
        return _record(Part.EMPTY, name, modifiers, *tail)

    def texture(self, texture: syntax.TextureDefinition) -> bytes:
        return self.buffer(texture, "texture", texture.contents)

    def array(self, array: syntax.ArrayDefinition) -> bytes:
        if isinstance(array.contents, bytes) and array.picture is None:
            self.refuse(array.place, "a csv array; use an image, or arrset")
        contents = array.contents if array.picture is None else array.picture
        return self.buffer(array, "array", contents, _integer(array.length))

    def external(self, definition: syntax.ScriptDefinition) -> bytes:
        script = definition.script
        assert script
        if script not in self.written:
            self.written[script] = _Writer(script, self.problems, self.written).file(zipped=False)
        fields = _text(definition.name), _modifiers(definition, "script")
        return _record(Part.SCRIPT, *fields, _blob(self.written[script]))

    def function(self, function: Function) -> bytes:
        for instruction, _, place in function.body:
            self.check_text(instruction.name, place)
        lines = (
            self.name(instruction.name) + _list(map(self.argument, arguments))
            for instruction, arguments, _ in function.body
        )
        modifiers = _modifiers(function, *["dynamic"] * ("static" not in function.modifiers))
        return _record(Part.FUNCTION, self.name(function.name), modifiers, _list(lines))

    def argument(self, argument: Argument) -> bytes:
        operand, _, text, place = argument
        self.check_text(text, place)
        match operand:
            case Decimal():
                return _record(Operand.NUMBER, self.number(operand, argument))
            case syntax.Length(array):
                return _record(Operand.LENGTH, _text(array.name))
            case syntax.Element():
                return _record(*self.element(operand, place))
            case Definition() if type(operand) in _REFERENCES:
                return _record(_REFERENCES[type(operand)], self.name(operand.name))
        return _record(Operand.VARIABLE, _text(text))  # as are words, colours and percentages

    def number(self, number: Decimal, argument: Argument) -> bytes:
        single = np.float32(number)
        read = Decimal(flc.number_text(float(single)))
        if read != number:
            self.refuse(
                argument.place, f"{argument.text}: it keeps 7 digits, and would give {read:f}"
            )
        return struct.pack("<f", single)

    def element(self, element: syntax.Element, place: Place) -> tuple[Operand, bytes]:
        array, index = element.array.name, element.position
        if isinstance(index, Decimal):
            if abs(index) >= 1 << 31:
                self.refuse(place, "so large an index")
            return Operand.BY_NUMBER, self.name(array) + _integer(
                int(index) * (abs(index) < 1 << 31)
            )
        if isinstance(index, syntax.Element):
            tag, fields = self.element(index, place)
            return Operand.BY_ELEMENT, _record(flc.INNER_TAGS[tag], fields) + self.name(array)
        return Operand.BY_VARIABLE, _text(array) + _text(index.name)
