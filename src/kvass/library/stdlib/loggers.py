"""`logging.Logger`, for the messages that its level leaves out."""

import logging
from typing import Any

from kvass.errors import Error
from kvass.library.intrinsics import message
from kvass.library.registry import immutable


@immutable
class Logger:
    STANDS_FOR: type = logging.Logger

    def __init__(self, name: str, threshold: int) -> None:
        self.name, self.threshold = name, threshold

    def isEnabledFor(self, level: int) -> bool:
        return level >= self.threshold

    def log(self, level: int, text: Any, *args: Any, **options: Any) -> None:
        if self.isEnabledFor(level):
            template = "compiled code cannot log {!r}; raise the level of the logger {!r}"
            raise Error(message(template, text, self.name))


@immutable
class RootLogger(Logger):
    STANDS_FOR = logging.RootLogger
    __init__ = Logger.__init__


def _add_level(name: str, level: int) -> None:
    setattr(Logger, name, lambda self, text, *args, **options: self.log(level, text))


for _name in ("debug", "info", "warning", "error", "critical"):
    _add_level(_name, getattr(logging, _name.upper()))
_add_level("exception", logging.ERROR)
