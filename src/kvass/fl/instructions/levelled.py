"""Makes the instructions that Kvass adds to FL. They work on fractions, and round to nearest.

A function's annotations give the instruction's signature, and its defaults the optional arguments.
"""

import inspect
from collections.abc import Callable
from decimal import Decimal
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin

import numpy as np

from kvass.fl import limits
from kvass.fl.canvas import Texture
from kvass.fl.errors import Mistake
from kvass.fl.fusion.graph import Graph
from kvass.fl.fusion.nodes import Node
from kvass.fl.instructions.forms import F, canvas_of, help_of, paint, storing, to_float, to_whole
from kvass.fl.language import numbers
from kvass.fl.language.syntax import Colour, Statement
from kvass.fl.machine import Machine, Share
from kvass.fl.primitives import in_float
from kvass.fl.table import ANY_NUMBER_OF, Instruction, Kind, Parameter, register
from kvass.fl.vocabulary import Byte, Position, finite, nearest_byte

Float = np.float32


def _to_count(number: Decimal) -> float:
    return float(numbers.whole(number, 1, limits.MOST_CELLS, "this count"))


_NUMBER = Parameter("", Kind.NUMBER, convert=to_float)
_LEVEL = Parameter("", Kind.LEVEL, convert=to_float)

# What the host gets.
Real = Annotated[float, _NUMBER]
Integer = Annotated[int, _NUMBER._replace(convert=to_whole)]
Count = Annotated[float, _NUMBER._replace(convert=_to_count)]
Distance = Annotated[float, _NUMBER._replace(kind=Kind.DISTANCE)]
"""In pixels."""
Paint = Annotated[float | Colour | Texture, _LEVEL]

# What a formula gets.
Level = Annotated[Any, _LEVEL]
"""An np.float32: a number, or this channel of a colour or of a texture."""
Old = Annotated[np.float32, "the level before the instruction"]


def instruction(group: str, check: Callable[[Statement], None] | None = None) -> Callable[[F], F]:
    """Registers `function(machine, ...)`, which runs on the host and calls `shade`."""

    def enter(function: F) -> F:
        _register(function, function, group, check)
        return function

    return enter


def pointwise(group: str) -> Callable[[F], F]:
    """Registers `formula(old, *levels)`, which is compiled."""

    def enter(formula: F) -> F:
        def run(machine: Machine, *given: Any) -> None:
            shade(machine, formula, machine.active, *given)

        _register(formula, run, group, None)
        return formula

    return enter


def _register(
    function: Callable[..., Any],
    run: Callable[..., None],
    group: str,
    check: Callable[[Statement], None] | None,
) -> None:
    _, *declared = inspect.signature(function, eval_str=True).parameters.values()
    defaults = [each.default for each in declared if each.kind is not each.VAR_POSITIONAL]

    def complete(machine: Machine, *given: Any) -> None:
        width = canvas_of(machine).size.width
        arguments = (each * width if type(each) is Share else each for each in given)
        run(machine, *arguments, *defaults[len(given) :])

    name, parameters = function.__name__, tuple(map(_parameter, declared))
    details: dict[str, Any] = {"is_original": False, "check": check}
    register([Instruction(name, parameters, complete, help_of(function), group, **details)])


def _parameter(declared: inspect.Parameter) -> Parameter:
    annotation, default = declared.annotation, declared.default
    if get_origin(annotation) is Literal:
        return Parameter(declared.name, Kind.WORD, words=get_args(annotation))
    if default is None:
        annotation = get_args(annotation)[0]
    parameter: Parameter = get_args(annotation)[1]._replace(name=declared.name)
    if declared.kind is declared.VAR_POSITIONAL:
        return parameter._replace(most=ANY_NUMBER_OF)
    return parameter if default is declared.empty else parameter._replace(least=0, default=default)


def shade(machine: Machine, formula: Callable[..., Any], *inputs: Any) -> None:
    """Gives each active channel the level `formula(*inputs)`.

    A texture, a colour or a list gives its own part to each channel. Numbers become floats.
    """
    parts = [_node(machine, each, key) for key, each in enumerate(inputs)]
    storing_formula = _storing(formula)

    def new_channel(graph: Graph, old: Node, channel: int) -> Node:
        chosen: list[Any] = [each[channel] if type(each) is list else each for each in parts]
        return graph.apply(storing_formula, *chosen)

    paint(machine, new_channel)


def compute(machine: Machine, formula: Callable[..., Any], *inputs: Any) -> Node:
    """A float at each pixel, which all channels share."""
    nodes = (_node(machine, each, key) for key, each in enumerate(inputs))
    return canvas_of(machine).graph.apply(formula, *nodes)


def channels(machine: Machine, ink: float | Colour | Texture, key: int) -> list[Node]:
    """`key` differs for each use in a line."""
    nodes = _node(machine, ink, key)
    return list(nodes) if type(nodes) is list else [nodes] * 4


def _node(machine: Machine, value: Any, key: int) -> Any:
    """Numbers are shared only with other runs of the same line, so kernels do not change when
    those of two lines happen to be equal.
    """
    graph = canvas_of(machine).graph
    if isinstance(value, Colour):
        return graph.numbers((machine.place, key), *map(float, value))
    if isinstance(value, int | float):
        return graph.numbers((machine.place, key), float(value))[0]
    return value.channels if isinstance(value, Texture) else value


def position(machine: Machine) -> Position:
    return canvas_of(machine).graph.position


def wraps(machine: Machine) -> float:
    """1 if the picture repeats beyond its edges, and else 0."""
    return float(machine.instance.edges == "wrap")


def grey(machine: Machine, source: float | Colour | Texture) -> Node | float:
    if isinstance(source, Texture):
        return canvas_of(machine).grey(source)
    if isinstance(source, Colour):
        raise Mistake("a number or a texture is needed here, not a colour")
    return source


def centre(at: Position) -> tuple[Float, Float]:
    """Of the pixel, in pixels."""
    return Float(at.x) + 0.5, Float(at.y) + 0.5


def _rounded(level: Float) -> Float | Byte:
    return finite(level) if in_float() else nearest_byte(level)


@cache
def _storing(formula: Callable[..., Any]) -> Callable[..., Any]:
    made = storing(formula, _rounded)
    made.__name__ = formula.__name__
    return made
