"""`contextlib.contextmanager`."""

import contextlib
from typing import Any

from kvass.library.intrinsics import pull
from kvass.library.iterators import EXHAUSTED, advance
from kvass.library.registry import inlined, replaces


class GeneratorManager:
    def __init__(self, generator: Any) -> None:
        self.generator = generator

    def __enter__(self) -> Any:
        if (value := advance(self.generator)) is EXHAUSTED:
            raise RuntimeError("generator didn't yield")
        return value

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        if kind is not None:
            self.generator.close()  # one that could catch the exception has been refused
        elif advance(self.generator) is not EXHAUSTED:
            raise RuntimeError("generator didn't stop")


@replaces(contextlib._GeneratorContextManager)
@inlined
def manage(function: Any, args: Any, kwargs: Any) -> GeneratorManager:
    return GeneratorManager(pull(function(*args, **kwargs)))
