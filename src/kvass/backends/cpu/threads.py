"""The worker threads, which all calls share."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue

STACK_SIZE = 240 << 20
"""Compiled recursion runs on the worker's stack. Only the pages that it touches cost memory."""

COUNT = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Pool:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._tasks: SimpleQueue[tuple[Callable[[], None], Future[None]]] = SimpleQueue()
        self._lock = threading.Lock()
        self._started = False

    def submit(self, task: Callable[[], None]) -> Future[None]:
        if not self._started:
            self._start()
        future: Future[None] = Future()
        self._tasks.put((task, future))
        return future

    def _start(self) -> None:
        with self._lock:
            usual = threading.stack_size(STACK_SIZE)
            try:
                for _ in range(0 if self._started else COUNT):
                    threading.Thread(target=self._serve, name="kvass", daemon=True).start()
            finally:
                threading.stack_size(usual)
            self._started = True

    def _serve(self) -> None:
        while True:
            _run(*self._tasks.get())


def _run(task: Callable[[], None], future: Future[None]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            task()
        except BaseException as error:
            future.set_exception(error)
        else:
            future.set_result(None)


_pool = _Pool()
submit = _pool.submit
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)  # threads do not survive a fork
