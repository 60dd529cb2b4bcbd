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
from kvass.fl.table import Instruction, Kind, Parameter, register
from kvass.fl.vocabulary import Byte, sat, unit, wrap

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
    name: str, formula: Callable[..., Any], roles: Roles, help: str, group: str, trap: str = ""
) -> Instruction:
    """An instruction that stores the byte that `formula` returns."""
    kinds = [role for _, role in roles]
    takes_argument = [role in _ARGUMENTS for role in kinds]

    def run(machine: Machine, *given: Any) -> None:
        graph, arguments = canvas_of(machine).graph, iter(given)
        constants = iter(graph.numbers(formula, *[n for n in given if isinstance(n, int | float)]))
        values = [next(arguments) if takes else None for takes in takes_argument]
        values = [next(constants) if isinstance(n, int | float) else n for n in values]

        def new_channel(graph: Graph, old: Node, channel: int) -> Node:
            pairs = zip(kinds, values, strict=True)
            node = graph.apply(formula, *[_input(machine, *pair, channel) for pair in pairs])
            return node if node.type.kind != "float" else graph.apply(wrap, node)

        paint(machine, new_channel)

    return Instruction(name, parameters_of(roles), run, help, group, trap)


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


def kernel(group: str, trap: str = "") -> Callable[[F], F]:
    """Registers a formula whose parameters are annotated from `vocabulary`, under its own name."""

    def enter(formula: F) -> F:
        roles, help = roles_of(formula), help_of(formula)
        register([from_formula(formula.__name__, formula, roles, help, group, trap)])
        return formula

    return enter


def family(
    name: str,
    curve: Callable[..., Any],
    group: str,
    *,
    saturates: bool = True,
    trap: str = "",
    can_overflow: bool = False,
) -> Iterator[Instruction]:
    """All the forms of `curve(u, ...)`: wrapping or saturating, of numbers or of textures."""
    operands = [name for name, _ in roles_of(curve)]
    if not 1 <= len(operands) <= 1 + _MOST_OPERANDS:
        raise Error(f"{name} must take the old value, and then at most {_MOST_OPERANDS} operands")
    for store, infix in ((wrap, ""), (sat, "_c"))[: 1 + saturates]:
        formula = _storing(curve, store)
        formula.__name__ = name
        for letters in map("".join, itertools.product("vt", repeat=len(operands) - 1)):
            kinds = [vocabulary.Number if each == "v" else vocabulary.Texel for each in letters]
            roles = list(zip(operands, [vocabulary.Old, *kinds], strict=True))
            suffix = letters and f"_{letters}"
            overflow = f"wraps around when it overflows; {name}_c{suffix} saturates"
            warning = trap or (overflow if can_overflow and store is wrap else "")
            yield from_formula(
                name + infix + suffix, formula, roles, help_of(curve), group, warning
            )


def _storing(curve: Callable[..., Any], store: Callable[[np.float32], Byte]) -> Callable[..., Byte]:
    def formula(*operands: Any) -> Byte:
        return store(np.float32(curve(*_scaled(operands))) * 255)

    return formula


def _scaled(operands: tuple[Any, ...]) -> tuple[Any, ...]:
    """Bytes become fractions, and numbers stay as they are."""
    if len(operands) == 0:
        return ()
    first = operands[0]
    return (unit(first) if isinstance(first, np.int32) else first, *_scaled(operands[1:]))
