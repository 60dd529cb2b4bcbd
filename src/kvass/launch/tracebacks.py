"""Gives an exception from compiled code the user's own lines."""

import sys
from types import TracebackType

from kvass.errors import Error
from kvass.ir import Location, Trace
from kvass.ir.runtime import Site

_MARKER = "__kvass_frame__"
_NO_COLUMNS = 0x80 | 13 << 3
"""In a code object's table of positions, an entry that has a line and no columns."""


def _frame_at(location: Location) -> TracebackType:
    """CPython only makes frames by running code, so run some that claims to be at that line."""
    code = compile(f"{_MARKER}()", location.file, "eval")
    table = bytes([_NO_COLUMNS, 0]) * (len(code.co_code) // 2)
    names = {"co_name": location.function, "co_qualname": location.function}
    code = code.replace(co_firstlineno=location.line, co_linetable=table, **names)  # type: ignore[arg-type]
    frame = eval(code, {_MARKER: sys._getframe})
    return TracebackType(None, frame, 0, location.line)


def trace_of(sites: list[Site]) -> Trace:
    return tuple(location for site in reversed(sites) for location in site.trace)


def with_trace(error: BaseException, trace: Trace) -> BaseException:
    traceback = None
    for location in reversed(trace):
        outer = _frame_at(location)
        outer.tb_next, traceback = traceback, outer
    return error.with_traceback(traceback)


def hide_own_frames(error: Exception) -> None:
    """Only a fault in Kvass itself leaves the compiler's frames in a traceback."""
    traceback = error.__traceback__
    while traceback and _MARKER not in traceback.tb_frame.f_globals:
        traceback = traceback.tb_next
    if traceback or isinstance(error, Error):
        error.__traceback__ = traceback
