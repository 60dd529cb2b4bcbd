"""What is wrong with a script, and where."""

import difflib
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from kvass.errors import Error

_WIDEST_QUOTE = 160
_MOST_ERRORS = 1000


class Place(NamedTuple):
    """Lines and columns count from 1. `text` is the whole line."""

    file: str
    line: int
    text: str
    column: int = 1

    def at(self, offset: int) -> "Place":
        return self._replace(column=offset + 1)


class Problem(NamedTuple):
    place: Place
    message: str
    severity: Literal["error", "warning"] = "error"
    is_trap: bool = False
    """A warning about an oddity of the language, which only `kvass check` shows."""

    def __str__(self) -> str:
        file, line, text, column = self.place
        start = max(0, column - _WIDEST_QUOTE // 2) if len(text) > _WIDEST_QUOTE else 0
        quote = _printable(text[start : start + _WIDEST_QUOTE]).rstrip()
        head = f"{file}:{line}:{column}: {self.severity}: {_printable(self.message)}"
        return f"{head}\n    {quote}\n    {'^':>{column - start}}" if quote else head


class ScriptError(Error):
    """A script cannot run. `problems` lists every error that was found.

    `warnings` may explain them, as when a kernel could not be made an instruction.
    """

    def __init__(self, problems: Sequence[Problem], warnings: Sequence[Problem] = ()) -> None:
        super().__init__(problems, warnings)
        self.problems, self.warnings = list(problems), list(warnings)

    def __str__(self) -> str:
        return "\n".join(map(str, self.warnings + self.problems))


class Mistake(Exception):
    """An error in the line that is being read or run. Whoever catches it knows which that is."""

    def __init__(self, message: str, place: Place | None = None) -> None:
        super().__init__(message)
        self.message, self.place = message, place


class Report:
    """Collects problems, each once, so that all of them can be shown together."""

    def __init__(self) -> None:
        self._problems: dict[Problem, None] = {}
        self._errors = 0

    def error(self, place: Place, message: str) -> None:
        self._problems[Problem(place, message)] = None
        self._errors += 1
        if self._errors == _MOST_ERRORS:  # this is no script, and each suggestion takes time
            self._problems[Problem(place, f"stopped after {_MOST_ERRORS:,} errors")] = None
            self.finish()

    def warn(self, place: Place, message: str) -> None:
        self._problems[Problem(place, message, "warning")] = None

    def trap(self, place: Place, message: str) -> None:
        self._problems[Problem(place, message, "warning", is_trap=True)] = None

    def note(self, mistake: Mistake, place: Place) -> None:
        self.error(mistake.place or place, mistake.message)

    def finish(self) -> list[Problem]:
        """The warnings, if there is no error."""
        problems = sorted(self._problems)
        if errors := [problem for problem in problems if problem.severity == "error"]:
            warnings = [each for each in problems if each.severity == "warning"]
            raise ScriptError(errors, [each for each in warnings if not each.is_trap])
        return problems


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about a name that may be misspelt."""
    spellings = {each.lower(): each for each in known if each != name}
    close = difflib.get_close_matches(name.lower()[:_WIDEST_QUOTE], spellings, n=1)
    return f"; did you mean '{spellings[close[0]]}'?" if close else ""


def _printable(text: str) -> str:
    """One character for one, so that columns hold and a script cannot steer the terminal."""
    return "".join(each if each.isprintable() else " " for each in text)
