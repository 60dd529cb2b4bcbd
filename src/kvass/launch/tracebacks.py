"""Gives an exception from compiled code the user's own lines."""

import sys
from types import TracebackType

from kvass.ir import Location, Trace

_NO_COLUMNS = 0x80 | 13 << 3
"""In a code object's table of positions, an entry that has a line and no columns."""


def _frame_at(location: Location) -> TracebackType:
    """CPython only makes frames by running code, so run some that claims to be at that line."""
    code = compile("__here__()", location.file, "eval")
    table = bytes([_NO_COLUMNS, 0]) * (len(code.co_code) // 2)
    names = {"co_name": location.function, "co_qualname": location.function}
    code = code.replace(co_firstlineno=location.line, co_linetable=table, **names)  # type: ignore[arg-type]
    frame = eval(code, {"__here__": sys._getframe})
    return TracebackType(None, frame, 0, location.line)


def with_trace(error: BaseException, trace: Trace) -> BaseException:
    traceback = None
    for location in reversed(trace):
        outer = _frame_at(location)
        outer.tb_next, traceback = traceback, outer
    return error.with_traceback(traceback)
