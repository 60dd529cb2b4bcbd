"""Conditionals, continued lines and includes, for scripts and for OpenCL kernels."""

import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from kvass.fl import limits
from kvass.fl.errors import Mistake, Place, Report
from kvass.fl.files import reading
from kvass.fl.language import conditions

DIRECTIVES = "includeinl include define undefine elseif else endif if warning error".split()

_COMMENT = re.compile(r"#(?!type\d).*|\s//.*")
_WORD = re.compile(r'"([^"]*)"|(\S+)')
_LONGEST_INCLUDE = 4096


class SourceFile(NamedTuple):
    path: Path
    text: str


def read_text(path: Path) -> str:
    try:
        with io.TextIOWrapper(reading.open_file(path), "utf-8-sig", "replace") as file:
            text = file.read(limits.LARGEST_SOURCE + 1)
    except (OSError, ValueError) as error:
        raise Mistake(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    if len(text) > limits.LARGEST_SOURCE:
        raise Mistake(f"{path} is larger than the limit of {limits.LARGEST_SOURCE >> 20} MiB")
    if "\0" in text:
        raise Mistake(f"{path} is not UTF-8 text")
    return text


def find_file(name: str, folders: Iterable[Path]) -> Path:
    """Scripts that were written on Windows separate folders with a backslash."""
    tried = dict.fromkeys(folder / name.replace("\\", "/") for folder in folders)
    for path in tried:
        if reading.is_file(path):
            return path
    raise Mistake(f"there is no file {' or '.join(map(str, tried))}")


def include_beside(name: str, includer: Path) -> SourceFile:
    path = find_file(name, [includer.parent])
    return SourceFile(path, read_text(path))


@dataclass(frozen=True)
class Syntax:
    """The differences between scripts and kernels."""

    mark: str = "~"
    substitutes_first: bool = False
    include: Callable[[str, Path], SourceFile] = include_beside


@dataclass(eq=False)
class _Entry:
    file: SourceFile
    arguments: Sequence[str]
    depth: int
    lines: list[Place] | None = None
    includes: list["_Entry"] = field(default_factory=list)

    def reaches(self, other: "_Entry") -> bool:
        pending, seen = [self], {self}
        while pending:
            fresh = set(pending.pop().includes) - seen
            seen |= fresh
            pending += fresh
        return other in seen


@dataclass
class _Conditional:
    place: Place
    is_settled: bool
    """No later branch can be kept."""
    keeps: bool = False
    has_else: bool = False


class Preprocessor:
    def __init__(self, syntax: Syntax, flags: Iterable[str], report: Report) -> None:
        self.syntax, self.flags, self.report = syntax, set(flags), report
        self._pattern = re.compile(rf"\s*{syntax.mark}({'|'.join(DIRECTIVES)})([^\s(!#\"]*)(.*)")
        self._order: list[_Entry] = []
        self._entries: dict[tuple[str, ...], _Entry] = {}

    def run(self, main: SourceFile) -> list[Place]:
        self._order = [_Entry(main, (), 0)]
        self._entries = {(reading.identity(main.path),): self._order[0]}
        while entry := next((each for each in self._order if each.lines is None), None):
            self._handle(entry)
        return [line for entry in reversed(self._order) for line in entry.lines or ()]

    def _handle(self, entry: _Entry) -> None:
        texts = re.split(r"\r\n?|\n", entry.file.text.removeprefix("\ufeff"))
        lines: Iterable[Place] = (
            Place(str(entry.file.path), number, text) for number, text in enumerate(texts, 1)
        )
        if self.syntax.substitutes_first:
            lines = _substituted(lines, entry.arguments)
        lines = list(_substituted(self._joined(self._kept(lines)), entry.arguments))
        entry.lines = []
        for line in lines:
            if not (directive := self._pattern.match(line.text)):
                entry.lines.append(line)
                continue
            try:
                self._act(entry, line.at(directive.start(1) - 1), directive[1], directive[3])
            except Mistake as mistake:
                self.report.note(mistake, line.at(directive.start(1) - 1))

    def _kept(self, lines: Iterable[Place]) -> Iterator[Place]:
        """The lines that the conditionals keep, less the directives that decide that."""
        nest: list[_Conditional] = []
        for line in lines:
            keeps, directive = not nest or nest[-1].keeps, self._pattern.match(line.text)
            if not directive or directive[1] in ("include", "includeinl", "warning", "error"):
                if keeps:
                    yield line
                continue
            name, place = directive[1], line.at(directive.start(1) - 1)
            rest = _COMMENT.sub("", directive[3])
            if name == "if":
                nest.append(_Conditional(place, is_settled=not keeps))
            if name == "define" and keeps:
                self.flags.update(rest.split())
            elif name == "undefine" and keeps:
                self.flags.difference_update(rest.split())
            elif name not in ("define", "undefine"):
                self._branch(nest, name, f"!({rest})" if directive[2] == "ndef" else rest, place)
        mark = self.syntax.mark
        for conditional in nest:
            self.report.error(conditional.place, f"this {mark}if has no {mark}endif")

    def _branch(self, nest: list[_Conditional], name: str, condition: str, place: Place) -> None:
        mark = self.syntax.mark
        if not nest:
            self.report.error(place, f"this {mark}{name} has no {mark}if")
        elif name == "endif":
            nest.pop()
        elif nest[-1].has_else:
            self.report.error(place, f"this {mark}{name} comes after the {mark}else")
        else:
            top = nest[-1]
            top.has_else = name == "else"
            top.keeps = not top.is_settled and (top.has_else or self._holds(condition, place))
            top.is_settled |= top.keeps

    def _holds(self, condition: str, place: Place) -> bool:
        if conditions.mixes_operators(condition):
            self.report.trap(place, "A || B && C means (A || B) && C; parentheses say otherwise")
        try:
            return conditions.holds(condition, self.flags)
        except Mistake as mistake:
            self.report.note(mistake, place)
            return False

    def _joined(self, lines: Iterator[Place]) -> Iterator[Place]:
        for line in lines:
            parts = [line.text]
            while parts[-1].endswith("__") or self._continues_after_spaces(parts[-1]):
                parts[-1:] = parts[-1].rstrip()[:-2], next(lines, line._replace(text="")).text
            if "#" in parts[0] and "".join(parts[1:]).strip() and self.syntax.mark != "#":
                self.report.trap(line, "this comment ends in __, so it swallows the next line")
            yield line._replace(text="".join(parts))

    def _continues_after_spaces(self, text: str) -> bool:
        return text.rstrip().endswith("__") and "#" not in text and self.syntax.mark != "#"

    def _act(self, entry: _Entry, place: Place, name: str, rest: str) -> None:
        if name == "error":
            raise Mistake(rest.strip() or "stopped here")
        if name == "warning":
            self.report.warn(place, rest.strip())
            return
        words = [quoted or bare for quoted, bare in _WORD.findall(_COMMENT.sub("", rest))]
        if not words:
            raise Mistake(f"{self.syntax.mark}{name} needs the path of a file")
        file = self.syntax.include(words[0], entry.file.path)
        key = reading.identity(file.path), *words[1:]
        known = self._entries.get(key)
        if known and known.reaches(entry):
            raise Mistake(f"the includes form a cycle: {file.path} leads back to this file")
        if entry.depth >= limits.DEEPEST_NESTING or len(rest) > _LONGEST_INCLUDE:
            raise Mistake(f"includes nest at most {limits.DEEPEST_NESTING} deep; is this a cycle?")
        if not known and len(self._entries) > limits.MOST_FILES:
            raise Mistake(f"a script includes at most {limits.MOST_FILES:,} files")
        included = self._entries.setdefault(key, _Entry(file, words[1:], entry.depth + 1))
        entry.includes.append(included)
        if name == "include":
            self._order = [*(each for each in self._order if each is not included), included]
        elif not known:
            self._order.insert(0, included)
            self.report.trap(place, "this file goes to the end of the program, not to this line")


def _substituted(lines: Iterable[Place], arguments: Sequence[str]) -> Iterator[Place]:
    for line in lines:
        text = line.text
        for index in reversed(range(len(arguments))):
            text = text.replace(f"#type{index}", arguments[index])
        yield line._replace(text=text)
