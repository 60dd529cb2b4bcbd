"""The instructions that run on the host: jumps, variables, arrays and the choice of channels."""

import operator
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

from kvass.fl import limits
from kvass.fl.canvas import Texture
from kvass.fl.errors import Mistake
from kvass.fl.language import numbers
from kvass.fl.machine import Machine, Named, Routine, position_in
from kvass.fl.table import ANY_NUMBER_OF, Instruction, Kind, Parameter, register

GROUP = "Control, variables and channels"

_CHANNEL = partial(numbers.whole, low=0, high=3, what="a channel")
_VARIABLE, _TARGET = Parameter("variable", Kind.VARIABLE), Parameter("target", Kind.TARGET)
_VALUE = Parameter("value", Kind.NUMBER)


def _define(
    name: str, run: Callable[..., Any], help: str, *parameters: Parameter, paints: bool = False
) -> None:
    register([Instruction(name, parameters, run, help, GROUP, paints=paints)])


def _set_active(machine: Machine, *arguments: Any) -> None:
    if arguments and isinstance(arguments[0], Texture):
        machine.active, arguments = arguments[0], arguments[1:]
    machine.mask = tuple(sorted(set(arguments)))


def _arrange(machine: Machine, *sources: int) -> None:
    old = machine.active.channels
    machine.active.channels = [old[source] for source in sources] + old[len(sources) :]


def _branch(test: Callable[[Decimal, Decimal], bool]) -> Callable[..., Routine | None]:
    return lambda machine, a, b, target: target if test(a, b) else None


def _update(operate: Callable[[Decimal, Decimal], Decimal]) -> Callable[..., None]:
    def run(machine: Machine, name: str, *operands: Decimal) -> None:
        table = machine.locals if name in machine.locals else machine.instance.globals
        if name not in table:
            raise machine.no_variable(name)
        for operand in operands or (numbers.ONE,):
            table[name] = operate(table[name], operand)

    return run


def _to_byte(value: Decimal) -> int:
    if not 0 <= int(value) <= 255:
        raise Mistake(f"an array holds 0 to 255, not {numbers.show(value)}")
    return int(value)


def _set_element(machine: Machine, array: bytearray, index: Decimal, value: int) -> None:
    array[position_in(array, index)] = value


def _output(machine: Machine, name: str, layout: str, texture: Texture | None = None) -> None:
    if machine.instance is machine.main_instance:
        machine.outputs[name] = Named((texture or machine.active).copy(), layout)
        if len(machine.outputs) > limits.MOST_OUTPUTS:
            raise Mistake(f"a script has at most {limits.MOST_OUTPUTS} outputs")


def _print(machine: Machine, *items: Decimal | str) -> None:
    words = (numbers.show(item) if isinstance(item, Decimal) else item for item in items)
    machine.log(" ".join(["print:", *words]))


_define(
    "setactive",
    _set_active,
    "Makes the texture active, if one is given, and exactly these channels.",
    Parameter("texture", Kind.PICTURE, least=0, is_written=True),
    Parameter("channel", Kind.NUMBER, 0, 4, _CHANNEL, truncates_variables=True),
)
for _name in ("arrange", "gpu_arrange"):
    _define(
        _name,
        _arrange,
        "Gives b, g, r and a, in that order, the old values of these channels, active or not.",
        Parameter("channel", Kind.NUMBER, 1, 4, _CHANNEL),
        paints=True,
    )
_define(
    "jmp",
    lambda machine, target: target,
    "Runs the target on the active texture and channels, and goes on with those that it leaves.",
    _TARGET,
)
for _name, _symbol in (("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">=")):
    _operands = (Parameter(name, Kind.NUMBER, undefined=numbers.ZERO) for name in "ab")
    _run = _branch(getattr(operator, _name))
    _define(f"b{_name}", _run, f"Jumps if a {_symbol} b.", *_operands, _TARGET)
_define(
    "def",
    lambda machine, name, value: machine.locals.__setitem__(name, value),
    "Sets a variable of the running function.",
    _VARIABLE,
    _VALUE,
)
_define(
    "gdef",
    lambda machine, name, value: machine.instance.globals.__setitem__(name, value),
    "Sets a variable of the whole script.",
    _VARIABLE,
    _VALUE,
)
for _name, _method, _least, _help in (
    ("inc", "add", 0, "Adds the values, or 1, to the variable."),
    ("dec", "subtract", 0, "Subtracts the values, or 1, from the variable."),
    ("multiply", "multiply", 1, "Multiplies the variable by the values."),
    ("divide", "divide", 1, "Divides the variable by the values."),
):
    _values = _VALUE._replace(least=_least, most=ANY_NUMBER_OF)
    _define(_name, _update(numbers.arithmetic(_method)), _help, _VARIABLE, _values)
_define(
    "arrset",
    _set_element,
    "Sets one byte of the array. Fractions are dropped.",
    Parameter("array", Kind.ARRAY, is_written=True),
    Parameter("index", Kind.NUMBER),
    _VALUE._replace(convert=_to_byte),
)
_define(
    "print",
    _print,
    "Logs numbers and variables as their values, and other words as they are written.",
    Parameter("word", Kind.ANYTHING, 1, 12),
)
OUTPUT = Instruction(
    "output",
    (
        Parameter("name", Kind.WORD),
        Parameter("layout", Kind.WORD, words=("grey", "rgb", "rgba")),
        Parameter("texture", Kind.PICTURE, least=0),
    ),
    _output,
    "Makes the texture, or the active one, a result of the run, as it is now. "
    "In an external script it does nothing.",
    GROUP,
    is_original=False,
    paints=False,
)
register([OUTPUT])
