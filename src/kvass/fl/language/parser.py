"""Reads a script, and the external scripts that it defines."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from kvass.fl import limits
from kvass.fl.errors import Mistake, Place, Report, ScriptError, suggestion
from kvass.fl.files import flc, reading
from kvass.fl.files.flc import reader as flc_reader
from kvass.fl.language import creators, modifiers, numbers, statements, syntax, values
from kvass.fl.language.creators import Word
from kvass.fl.language.preprocessor import DIRECTIVES, Preprocessor, SourceFile, Syntax, read_text
from kvass.fl.language.syntax import Definition, Function, Script
from kvass.fl.table import Instruction

PLATFORM = {"win32": "WIN", "darwin": "OSX"}.get(sys.platform, "LINUX")

_HEADER = re.compile(r"\s*(?!print\s+:\s*\S)([^\s:]+)\s*:")
_OPTION = re.compile(r"\s*--set\s+([^\s:]+)\s*:\s*(.*)")
_PLAIN_WORD, _QUOTABLE_WORD = re.compile(r"\S+"), re.compile(r'"[^"]*"?|\S+')
_RESERVED = {"in", "current", "Main", "--set", *(f"~{name}" for name in DIRECTIVES)}
_NO_MAIN = "the script has no function Main"
_SETTERS = ("def", "gdef")
_KINDS = ("texture", "array", "script", "parameter")
_ONLY_IMPORT, _NO_IMPORT = "Import.OnlyAllowImport", "Import.NoImport"
OPTIONS = {
    _ONLY_IMPORT: ("true", "false"),
    _NO_IMPORT: ("true", "false"),
    "Precision": ("byte", "float"),
    "Edges": ("clamp", "wrap"),
}


class Parser:
    def __init__(
        self, instructions: Mapping[str, Instruction], report: Report, platform: str
    ) -> None:
        self.instructions, self.report, self.platform = instructions, report, platform
        self.scripts: list[Script] = []
        """Every script that has been read."""
        self._external: dict[str, Script] = {}
        self._reading: list[str] = []

    def main_script(self, path: Path, source: str | None, defines: Iterable[str]) -> Script:
        script = self._read(path, source, ["ENTRY", *defines])
        if place := _is_set(script, _ONLY_IMPORT):
            self.report.error(place, "this script may only be used by another script")
        if not script.main:
            names = (function.name for function in script.functions())
            like = suggestion("Main", names).replace("did you mean", "is it misspelt as")
            self.report.error(script.input.place, _NO_MAIN + like)
        return script

    def external_script(self, path: Path) -> Script:
        key = reading.identity(path)
        if key in self._reading:
            raise Mistake(f"the scripts form a cycle: {path} leads back to this one")
        if len(self._reading) > limits.DEEPEST_NESTING or len(self.scripts) > limits.MOST_FILES:
            raise Mistake(
                f"a program has at most {limits.MOST_FILES:,} scripts, "
                f"nested at most {limits.DEEPEST_NESTING} deep"
            )
        if key not in self._external:
            self._external[key] = self._read(path, None, ["IMPORTED"])
        if _is_set(self._external[key], _NO_IMPORT):
            raise Mistake(f"{path} sets {_NO_IMPORT}, so no other script may use it")
        return self._external[key]

    def _read(self, path: Path, source: str | None, flags: Sequence[str]) -> Script:
        if path.suffix.lower() == flc.SUFFIX:
            return flc_reader.read(path, self._adopt)
        file = SourceFile(path, read_text(path) if source is None else source)
        top = Place(str(file.path), 1, re.split(r"[\r\n]", file.text, maxsplit=1)[0])
        script = Script(syntax.TextureDefinition("in", top))
        self.scripts.append(script)
        self._reading.append(reading.identity(file.path))
        reader = _Reader(self, script)
        for line in Preprocessor(Syntax(), [self.platform, *flags], self.report).run(file):
            try:
                reader.classify(line, line.text.partition("#")[0])
            except Mistake as mistake:
                self.report.note(mistake, line.at(len(line.text) - len(line.text.lstrip())))
        self._reading.pop()
        self._fill_functions(script, reader.instructions)
        return script

    def _adopt(self, script: Script, lines: Sequence[tuple[Function, list[Word]]]) -> None:
        self.scripts.append(script)
        self._fill_functions(script, lines)

    def _fill_functions(self, script: Script, lines: Sequence[tuple[Function, list[Word]]]) -> None:
        """Once all the script's definitions are known."""
        set_up = (words[1].text for _, words in lines if words[1:] and words[0].text in _SETTERS)
        names: dict[str, Definition | syntax.Variable] = {
            name: syntax.Variable(name) for name in set_up if _is_newer_form(name)
        }
        names |= script.definitions | {"in": script.input}
        for function, words in lines:
            if statement := statements.parse(words, names, self.instructions, self.report):
                function.body.append(statement)


def lacks_main(error: ScriptError) -> bool:
    """Then the file may be one that is only there to be included."""
    messages = (problem.message for problem in error.problems)
    return any(each.startswith(_NO_MAIN) and "'main'" not in each.lower() for each in messages)


def _is_newer_form(name: str) -> bool:
    return name in statements.CHANNEL_LETTERS or name.endswith("%") or name.startswith("0x")


def _is_set(script: Script, option: str) -> Place | None:
    value, place = script.options.get(option, ("", None))
    return place if value.lower() == "true" else None


def _words(
    line: Place, start: int, stop: int, pattern: re.Pattern[str] = _PLAIN_WORD
) -> list[Word]:
    found = pattern.finditer(line.text, start, stop)
    return [Word(match[0], line.at(match.start())) for match in found]


class _Reader:
    """Sorts the lines of one script. Instructions wait until all names are known."""

    def __init__(self, parser: Parser, script: Script) -> None:
        self.parser, self.script, self.report = parser, script, parser.report
        self.instructions: list[tuple[Function, list[Word]]] = []
        self.function: Function | None = None

    def classify(self, line: Place, code: str) -> None:
        words = _words(line, 0, len(code))
        if not words:
            return
        first = words[0].text
        if first == "--define":
            self.definition(line, code)
        elif first == "--set":
            self.option(words[0].place, code)
        elif first.startswith("--"):
            raise Mistake(f"unknown keyword '{first}'{suggestion(first, ['--define', '--set'])}")
        elif header := _HEADER.match(code):
            self.header(Word(header[1], words[0].place), _words(line, header.end(), len(code)))
        elif self.function:
            self.instructions.append((self.function, words))
        elif first.startswith("~"):
            known = (f"~{name}" for name in DIRECTIVES)
            raise Mistake(f"unknown directive '{first}'{suggestion(first, known)}")
        else:
            raise Mistake(
                "this line is outside any function; a function starts at a header such as "
                "'Main:' and ends at the next header, texture or script"
            )

    def header(self, name: Word, words: Sequence[Word]) -> None:
        written = modifiers.resolve("function", words, self.report)
        self.function = Function(*name, modifiers.OF_MAIN if name.text == "Main" else written)
        self.define(self.function)

    def define(self, definition: Definition) -> None:
        name, place = definition.name, definition.place
        if name in _RESERVED and not (name == "Main" and isinstance(definition, Function)):
            self.report.error(place, f"the name '{name}' is reserved")
        elif (first := self.script.definitions.setdefault(name, definition)) is not definition:
            where = f"line {first.place.line} of {first.place.file}"
            self.report.error(place, f"'{name}' is already defined, at {where}")

    def option(self, place: Place, code: str) -> None:
        if not (option := _OPTION.fullmatch(code.rstrip())):
            raise Mistake("write this as: --set NAME:VALUE")
        name, value = option.groups()
        if name not in OPTIONS:
            hint = suggestion(name, OPTIONS)
            self.report.warn(place.at(option.start(1)), f"unknown option '{name}'{hint}")
        elif value.lower() not in OPTIONS[name]:
            message = f"{name} is {' or '.join(OPTIONS[name])}, not '{value}'"
            raise Mistake(message, place.at(option.start(2)))
        self.script.options[name] = value, place

    def parameter(self, name: Word, tail: Sequence[Word]) -> None:
        default: values.Value = numbers.ZERO
        try:
            if len(tail) != 1:
                raise Mistake("a parameter's default is one number, or a colour such as 0xff8800")
            default = values.parse(tail[0].text)
        finally:  # so that its uses are no errors too
            if isinstance(default, syntax.Colour):
                self.define(syntax.ColourParameter(*name, default=default))
            else:
                self.define(syntax.NumberParameter(*name, default=default))

    def definition(self, line: Place, code: str) -> None:
        colon = code.find(":")
        head = _words(line, 0, max(colon, 0))
        if len(head) < 3:
            raise Mistake(
                "write this as: --define texture|array|script|parameter [modifier...] NAME: VALUE"
            )
        _, (kind, place), *words, name = head
        if kind not in _KINDS:
            hint = suggestion(kind, _KINDS) or "; use texture, array, script or parameter"
            raise Mistake(f"cannot define a '{kind}'{hint}", place)
        if kind == "parameter":
            modifiers.resolve(kind, words, self.report)
            self.parameter(name, _words(line, colon + 1, len(code)))
            return
        if kind != "array":
            self.function = None
        classes = syntax.TextureDefinition, syntax.ArrayDefinition, syntax.ScriptDefinition
        definition = classes[_KINDS.index(kind)](*name, modifiers.resolve(kind, words, self.report))
        self.define(definition)
        if not (tail := _words(line, colon + 1, len(code), _QUOTABLE_WORD)):
            raise Mistake("a creator, such as empty or a quoted path, must follow", line.at(colon))
        if isinstance(definition, syntax.TextureDefinition):
            creators.fill_texture(definition, tail[0], tail[1:])
        elif isinstance(definition, syntax.ArrayDefinition):
            creators.fill_array(definition, tail[0], tail[1:])
        else:
            path = creators.path_of(Word(code[colon + 1 :].strip(), tail[0].place))
            definition.script = self.parser.external_script(path)
