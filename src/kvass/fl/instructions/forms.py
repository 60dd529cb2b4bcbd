"""Makes instructions from formulas."""

import inspect
import itertools
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import partial
from typing import Any, TypeVar

import numpy as np

from kvass.errors import Error
from kvass.fl import vocabulary
from kvass.fl.canvas import PixelCanvas
from kvass.fl.fusion.graph import Graph
from kvass.fl.fusion.nodes import Node
from kvass.fl.language import numbers
from kvass.fl.machine import Machine
from kvass.fl.primitives import in_float, mapped
from kvass.fl.table import Instruction, Kind, Parameter, register
from kvass.fl.vocabulary import Byte, clamp, finite, fraction, sat, wrap

F = TypeVar("F", bound=Callable[..., Any])

_MOST_OPERANDS = 4


def to_float(number: Decimal) -> float:
    return float(number) + 0.0  # a decimal zero has no sign


to_whole = partial(numbers.whole, low=-(1 << 31), high=(1 << 31) - 1, what="this argument")

_ARGUMENTS: dict[Any, Parameter] = {
    vocabulary.Number: Parameter("", Kind.NUMBER, convert=to_float),
    vocabulary.Whole: Parameter("", Kind.NUMBER, convert=to_whole),
    vocabulary.Texel: Parameter("", Kind.PICTURE),
    vocabulary.Sampler: Parameter("", Kind.PICTURE),
    vocabulary.Array: Parameter("", Kind.ARRAY),
}
ROLES = (*_ARGUMENTS, vocabulary.Old, vocabulary.Position, vocabulary.Channel, vocabulary.Rank)

Roles = Sequence[tuple[str, Any]]
"""The name of each parameter of a formula, and its annotation."""


def roles_of(function: Callable[..., Any]) -> Roles:
    parameters = inspect.signature(function, eval_str=True).parameters.values()
    if any(each.kind > each.POSITIONAL_OR_KEYWORD for each in parameters):
        raise Error(f"the instruction {function.__name__} may only have positional parameters")
    return [(each.name, each.annotation) for each in parameters]


def parameters_of(roles: Roles) -> tuple[Parameter, ...]:
    return tuple(_ARGUMENTS[role]._replace(name=name) for name, role in roles if role in _ARGUMENTS)


def help_of(function: Callable[..., Any]) -> str:
    return " ".join((function.__doc__ or "").split())


def canvas_of(machine: Machine) -> PixelCanvas:
    assert isinstance(machine.canvas, PixelCanvas)
    return machine.canvas


def paint(machine: Machine, new_channel: Callable[[Graph, Node, int], Node]) -> None:
    """Replace each active channel with `new_channel(graph, old, channel)`."""
    graph, old = canvas_of(machine).graph, machine.active.channels
    new = list(old)
    for channel in machine.mask:
        new[channel] = new_channel(graph, old[channel], channel)
    machine.active.channels = new


def from_formula(
    name: str,
    formula: Callable[..., Any],
    roles: Roles,
    help: str,
    group: str,
    trap: str = "",
    instead: str = "",
    *,
    takes_fractions: bool = False,
) -> Instruction:
    """An instruction that stores the byte that `formula` returns.

    If it `takes_fractions`, the formula sees and gives those in float precision.
    """
    kinds = [role for _, role in roles]
    takes_argument = [role in _ARGUMENTS for role in kinds]
    levels = [at for at, role in enumerate(kinds) if role in (vocabulary.Old, vocabulary.Texel)]

    def run(machine: Machine, *given: Any) -> None:
        graph, arguments = canvas_of(machine).graph, iter(given)
        constants = iter(graph.numbers(formula, *[n for n in given if isinstance(n, int | float)]))
        values = [next(arguments) if takes else None for takes in takes_argument]
        values = [next(constants) if isinstance(n, int | float) else n for n in values]

        def new_channel(graph: Graph, old: Node, channel: int) -> Node:
            inputs = [_input(machine, *pair, channel) for pair in zip(kinds, values, strict=True)]
            if takes_fractions:
                return graph.apply(formula, *inputs)
            for index in levels:
                inputs[index] = on_byte_scale(graph, inputs[index])
            return from_byte_scale(graph, graph.apply(formula, *inputs))

        paint(machine, new_channel)

    return Instruction(name, parameters_of(roles), run, help, group, trap, instead)


def on_byte_scale(graph: Graph, level: Node) -> Node:
    return graph.apply(_times_255, level) if graph.is_float else level


def from_byte_scale(graph: Graph, byte: Node) -> Node:
    """As a texture holds it."""
    if byte.type.kind != "float":
        return graph.held(byte)
    return graph.apply(_over_255 if graph.is_float else wrap, byte)


def _times_255(level: np.float32) -> np.float32:
    return level * 255


def _over_255(byte: np.float32) -> np.float32:
    return finite(byte) / 255


def _input(machine: Machine, role: Any, value: Any, channel: int) -> Any:
    if type(value) is Node:
        return value
    if role is vocabulary.Old:
        return machine.active.channels[channel]
    if role is vocabulary.Texel:
        return value.channels[channel]
    graph = canvas_of(machine).graph
    if role is vocabulary.Position:
        return graph.position
    if role is vocabulary.Sampler:
        return graph.sampler(value.channels[channel])
    if role is vocabulary.Array:
        return graph.array(bytes(value))
    return graph.numbers(role, *range(4))[
        channel if role is vocabulary.Channel else machine.mask.index(channel)
    ]


def kernel(group: str, trap: str = "", instead: str = "") -> Callable[[F], F]:
    """Registers a formula whose parameters are annotated from `vocabulary`, under its own name."""

    def enter(formula: F) -> F:
        roles, help = roles_of(formula), help_of(formula)
        register([from_formula(formula.__name__, formula, roles, help, group, trap, instead)])
        return formula

    return enter


def family(
    name: str,
    curve: Callable[..., Any],
    group: str,
    *,
    saturates: bool = True,
    trap: str = "",
    instead: str = "",
    can_overflow: bool = False,
) -> Iterator[Instruction]:
    """All the forms of `curve(u, ...)`: wrapping or saturating, of numbers or of textures."""
    operands = [name for name, _ in roles_of(curve)]
    if not 1 <= len(operands) <= 1 + _MOST_OPERANDS:
        raise Error(f"{name} must take the old value, and then at most {_MOST_OPERANDS} operands")
    for store, infix in ((_wrapped, ""), (_saturated, "_c"))[: 1 + saturates]:
        formula = storing(curve, store)
        formula.__name__ = name
        for letters in map("".join, itertools.product("vt", repeat=len(operands) - 1)):
            kinds = [vocabulary.Number if each == "v" else vocabulary.Texel for each in letters]
            roles = list(zip(operands, [vocabulary.Old, *kinds], strict=True))
            suffix = letters and f"_{letters}"
            flaw = trap, instead
            if can_overflow and store is _wrapped:
                flaw = "wraps around when it overflows", f"{name}_c{suffix}"
            details = formula, roles, help_of(curve), group, *flaw
            yield from_formula(name + infix + suffix, *details, takes_fractions=True)


def _wrapped(level: np.float32) -> np.float32 | Byte:
    return finite(level) if in_float() else wrap(level * 255)


def _saturated(level: np.float32) -> np.float32 | Byte:
    return clamp(level) if in_float() else sat(level * 255)


def storing(curve: Callable[..., Any], store: Callable[[np.float32], Any]) -> Callable[..., Any]:
    """From a function of fractions, one of levels as textures hold them."""

    def formula(*operands: Any) -> Any:
        return store(np.float32(curve(*mapped(fraction, operands))))

    return formula
