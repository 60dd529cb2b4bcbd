"""FL, a language for procedural textures and image filters. See docs/fl.md."""

from kvass.fl.errors import Problem, ScriptError
from kvass.fl.extensions import check, host_instruction, instruction
from kvass.fl.images import ImageError
from kvass.fl.language.syntax import Statement
from kvass.fl.language.values import ParameterError
from kvass.fl.picture import Picture
from kvass.fl.program import Program, compile, run
from kvass.fl.vocabulary import (
    Array,
    Channel,
    Number,
    Old,
    Position,
    Rank,
    Sampler,
    Texel,
    Whole,
    mix,
    sat,
    unit,
    wrap,
)

__all__ = [
    "Array",
    "Channel",
    "ImageError",
    "Number",
    "Old",
    "ParameterError",
    "Picture",
    "Position",
    "Problem",
    "Program",
    "Rank",
    "Sampler",
    "ScriptError",
    "Statement",
    "Texel",
    "Whole",
    "check",
    "compile",
    "host_instruction",
    "instruction",
    "mix",
    "run",
    "sat",
    "unit",
    "wrap",
]
