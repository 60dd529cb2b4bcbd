"""`io.StringIO`, as a text that is read once or only added to, and the `csv` module."""

import csv
import io
from collections.abc import Iterator
from typing import Any

from kvass.errors import Error
from kvass.library.intrinsics import message, pull, rarely
from kvass.library.iterators import EXHAUSTED, advance
from kvass.library.registry import inlined, replaces


class StringIO:
    STANDS_FOR = io.StringIO
    CONTENTS = ()

    def __init__(self, text: str) -> None:
        self.pieces, self.unread = [text], text

    def write(self, text: Any, /) -> int:
        if not isinstance(text, str):
            raise TypeError(message("string argument expected, got '{}'", type(text).__name__))
        if self.unread:
            raise Error("compiled code writes to a StringIO at its end only")
        self.pieces.append(text)
        return len(text)

    def getvalue(self) -> str:
        return "".join(self.pieces)

    def read(self, size: int = -1, /) -> str:
        end = len(self.unread) if size < 0 else size
        text, self.unread = self.unread[:end], self.unread[end:]
        return text

    def readline(self) -> str:
        return self.read(self.unread.find("\n") + 1 or -1)

    def readlines(self) -> list[str]:
        return list(self)

    def __iter__(self) -> Iterator[str]:
        while self.unread:
            yield self.readline()

    def __next__(self) -> str:
        if not self.unread:
            raise StopIteration
        return self.readline()


@replaces(io.StringIO)
def make_stream(initial_value: str = "") -> StringIO:
    return StringIO(initial_value[:])


_START, _PLAIN, _QUOTED, _AFTER_QUOTE = range(4)


class Reader:
    STANDS_FOR: type = type(csv.reader(()))
    CONTENTS = ()

    def __init__(self, lines: Any, delimiter: str, quote: str, skips_spaces: bool) -> None:
        self.lines, self.delimiter, self.quote = lines, delimiter, quote
        self.skips_spaces, self.line_num = skips_spaces, 0

    @inlined
    def __iter__(self) -> Any:
        return self

    def __next__(self) -> list[str]:
        fields: list[str] = []
        field: list[str] = []
        state = _START
        while (line := advance(self.lines)) is not EXHAUSTED:
            self.line_num += 1
            if len(line) + len(field) > _LONGEST_FIELD:
                raise Error("this line of CSV is too long for compiled code")
            for at, character in enumerate(line):
                if state != _QUOTED and character in "\r\n":
                    if line[at:].strip("\r\n"):
                        raise csv.Error("new-line character seen in unquoted field")
                    break
                state = self.take(character, state, field, fields)
            if state != _QUOTED:
                return [*fields, "".join(field)] if line.strip("\r\n") else []
        if state != _QUOTED:
            raise StopIteration
        return [*fields, "".join(field)]

    def take(self, character: str, state: int, field: list[str], fields: list[str]) -> int:
        if character == self.quote and state in (_START, _QUOTED):
            return _QUOTED if state == _START else _AFTER_QUOTE
        if state == _START and self.skips_spaces and character == " ":
            return _START
        if character == self.delimiter and state != _QUOTED:
            fields.append("".join(field))
            field.clear()
            return _START
        field.append(character)
        is_doubled = state == _AFTER_QUOTE and character == self.quote
        return _QUOTED if state == _QUOTED or is_doubled else _PLAIN


_LONGEST_FIELD = 131_072


def _check_dialect(delimiter: str, quote: str) -> None:
    if len(delimiter) != 1 or len(quote) != 1 or delimiter in quote + "\r\n":
        raise Error("CSV needs one character as its delimiter, and another as its quote")


@replaces(csv.reader)
def make_reader(
    lines: Any, /, *, delimiter: str = ",", quotechar: str = '"', skipinitialspace: bool = False
) -> Reader:
    _check_dialect(delimiter, quotechar)
    return Reader(pull(lines), delimiter, quotechar, bool(skipinitialspace))


class DictReader:
    STANDS_FOR = csv.DictReader
    CONTENTS = ()

    def __init__(self, rows: Reader, names: Any, restval: Any) -> None:
        self.rows, self.names, self.filler = rows, names, restval

    @property
    def fieldnames(self) -> Any:
        if self.names is None:
            self.names = next(self.rows, None)
        return self.names

    @inlined
    def __iter__(self) -> Any:
        return self

    def __next__(self) -> dict[Any, Any]:
        if (names := self.fieldnames) is None:
            raise StopIteration
        while not (row := next(self.rows)):
            pass
        record: dict[Any, Any] = dict(zip(names, row, strict=False))
        if len(row) != len(names):
            rarely()
            if len(row) > len(names):
                record[None] = row[len(names) :]
            for name in names[len(row) :]:
                record[name] = self.filler
        return record


@replaces(csv.DictReader)
def make_dict_reader(f: Any, fieldnames: Any = None, *, restval: Any = None, **dialect: Any) -> Any:
    return DictReader(make_reader(f, **dialect), fieldnames, restval)


class Writer:
    STANDS_FOR: type = type(csv.writer(io.StringIO()))

    def __init__(self, target: Any, delimiter: str, ending: str) -> None:
        self.target, self.delimiter, self.ending = target, delimiter, ending

    def writerow(self, row: Any, /) -> Any:
        cells = [self.cell("" if value is None else str(value)) for value in row]
        line = '""' if cells == [""] else self.delimiter.join(cells)
        return self.target.write(line + self.ending)

    def writerows(self, rows: Any, /) -> None:
        for row in rows:
            self.writerow(row)

    def cell(self, text: str) -> str:
        if any(each in text for each in '"' + self.delimiter + self.ending):
            return '"' + text.replace('"', '""') + '"'
        if "\r" in text or "\n" in text:  # releases differ
            raise Error("compiled code cannot write this line break with that lineterminator")
        return text


@replaces(csv.writer)
def make_writer(target: Any, /, *, delimiter: str = ",", lineterminator: str = "\r\n") -> Writer:
    _check_dialect(delimiter, '"')
    return Writer(target, delimiter, lineterminator)
