"""`.flc`, the original FL's compiled programs. docs/fl-files.md describes what they can hold."""

from enum import IntEnum

SUFFIX = ".flc"
FORMAT_VERSION, LIBRARY_VERSION = "0.0.0.1", "0.0.1.56"
LONGEST_NAME = 1024
ZIP = "zip"
"""The name of the step that makes the program a gzip stream."""


class Part(IntEnum):
    FILE = FUNCTION = 13
    PROGRAM = SCRIPT = 12
    EMPTY = 14
    IMAGE = 15
    RND = 16
    URND = 17
    WFC = 18


class Operand(IntEnum):
    TEXTURE = 12
    ARRAY = 13
    NUMBER = 14
    FUNCTION = 15
    SCRIPT = 16
    LENGTH = 17
    VARIABLE = 18
    BY_VARIABLE = 19
    BY_NUMBER = 20
    BY_ELEMENT = 21


INNER_TAGS = {Operand.BY_NUMBER: 12, Operand.BY_VARIABLE: 13, Operand.BY_ELEMENT: 15}
"""An element that is an index has other tags."""


def number_text(single: float) -> str:
    """What a reader makes of a float32."""
    return f"{single:.7g}"
