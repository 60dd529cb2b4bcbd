"""Settings of the host interpreter that Kvass changes for a while."""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from kvass import phases

_compiler_lock = threading.RLock()
_COMPILER_DEPTH = 50_000


@contextmanager
def collector_paused() -> Iterator[None]:
    """Making millions of objects would set off collections that find nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def compiling() -> Iterator[None]:
    """The compiler recurses as deeply as the user's program nests and calls."""
    with _compiler_lock, collector_paused():
        limit, before = sys.getrecursionlimit(), phases.enter("compile")
        sys.setrecursionlimit(limit + _COMPILER_DEPTH)
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)
            phases.enter(before)
