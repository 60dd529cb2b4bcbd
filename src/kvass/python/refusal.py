"""The ways in which lowering gives up, and how a refusal reads."""

import linecache

from kvass.errors import CompileError
from kvass.ir import Trace

_LONGEST_CHAIN = 12


class Restart(Exception):
    """An assumption about a class was wrong. It has been corrected; start the program again."""


class Rebind(Exception):
    """A variable may be read before it is assigned. Lower the function again, knowing that."""


class Refusal(Exception):
    """Something cannot be compiled. It only counts if its function turns out to be reachable."""

    def __init__(self, problem: str, remedy: str) -> None:
        super().__init__(problem)
        self.problem, self.remedy = problem, remedy
        self.trace: Trace = ()

    def error(self, callers: Trace) -> CompileError:
        chain = callers + self.trace
        lines = [self.problem]
        for location in chain[-_LONGEST_CHAIN:]:
            lines.append(f'  File "{location.file}", line {location.line}, in {location.function}')
            if text := linecache.getline(location.file, location.line).strip():
                lines.append(f"    {text}")
        error = CompileError("\n".join([*lines, self.remedy]))
        error.__cause__ = self.__cause__
        return error


class WrongArguments(Refusal):
    """CPython may accept them, or may raise TypeError. Only its C code knows."""

    def __init__(self, problem: str) -> None:
        super().__init__(problem, "Check them against Python's manual, or use a simpler form.")


DO_IT_OUTSIDE = (
    "Do that before or after kvass.map, and pass the outcome in or return what it needs."
)
