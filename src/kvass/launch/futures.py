"""Calls that run in the background. Each device takes its own in the order of their submission."""

import concurrent.futures
import os
from collections.abc import Callable
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TypeVar

from kvass import phases
from kvass.backends.base import Device

T = TypeVar("T")

in_background: ContextVar[bool] = ContextVar("kvass_in_background", default=False)


class Future(concurrent.futures.Future[T]):
    """A standard future. Once it is done, `times` has the seconds of each phase."""

    def __init__(self) -> None:
        super().__init__()
        self.times = phases.Times()


@cache
def _worker(device: Device) -> concurrent.futures.Executor:
    return concurrent.futures.ThreadPoolExecutor(1, f"kvass-{device.info.name}")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_worker.cache_clear)


def submit(device: Device, call: Callable[[], T], after: list[Future[object]]) -> Future[T]:
    future: Future[T] = Future()

    def work() -> None:
        in_background.set(True)
        concurrent.futures.wait(after)
        if not future.set_running_or_notify_cancel():
            return
        try:
            with phases.timed(future.times):
                result = call()
        except BaseException as error:
            future.set_exception(error)
        else:
            future.set_result(result)

    _worker(device).submit(copy_context().run, work)
    return future
