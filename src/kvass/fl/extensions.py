"""The decorators with which users add instructions and checks."""

from collections.abc import Callable
from typing import Any, overload

import numpy as np

from kvass.errors import Error
from kvass.fl import vocabulary
from kvass.fl.canvas import Texture
from kvass.fl.errors import Mistake
from kvass.fl.files import decoding
from kvass.fl.instructions import forms
from kvass.fl.instructions.forms import F
from kvass.fl.language.syntax import Statement
from kvass.fl.machine import Machine
from kvass.fl.table import CHECKS, USERS, Instruction, register

_HOST_ROLES = {int: vocabulary.Whole, np.ndarray: vocabulary.Texel, bytearray: vocabulary.Array}


@overload
def instruction(function: F, /) -> F: ...
@overload
def instruction(*, name: str) -> Callable[[F], F]: ...
def instruction(function: Any = None, /, *, name: str | None = None) -> Any:
    """Adds an instruction that is compiled, and fused with its neighbours.

    A plain `Name(u, a, b)` of fractions gives the family `Name_vv`, `Name_c_tv` and so on. If its
    parameters are annotated as `Old`, `Position`, `Number` and so on, it is one instruction, and
    returns the new byte.
    """
    if function is None:
        return lambda function: instruction(function, name=name)  # type: ignore[call-overload]
    name, roles = name or function.__name__, forms.roles_of(function)
    plain = [parameter for parameter, role in roles if role not in forms.ROLES]
    if roles and len(plain) == len(roles):
        register(forms.family(name, function, USERS))
    elif plain:
        raise Error(
            f"{name} annotates some parameters from kvass.fl, so '{plain[0]}' needs one too: "
            "Old, Position, Channel, Rank, Number, Whole, Texel, Sampler or Array"
        )
    else:
        register([forms.from_formula(name, function, roles, forms.help_of(function), USERS)])
    return function


@overload
def host_instruction(function: F, /) -> F: ...
@overload
def host_instruction(*, name: str) -> Callable[[F], F]: ...
def host_instruction(function: Any = None, /, *, name: str | None = None) -> Any:
    """Adds an instruction that runs in the interpreter, as `function(pixels, *arguments)`.

    It changes the RGBA array `pixels`, or returns a new one, and the active channels are kept. A
    parameter takes a float unless it is annotated `int`, `np.ndarray` (a texture) or `bytearray`.
    """
    if function is None:
        return lambda function: host_instruction(function, name=name)  # type: ignore[call-overload]
    name = name or function.__name__
    roles = [
        (parameter, _HOST_ROLES.get(role, vocabulary.Number))
        for parameter, role in forms.roles_of(function)[1:]
    ]

    def run(machine: Machine, *given: Any) -> None:
        canvas = forms.canvas_of(machine)

        def array_of(texture: Texture) -> np.ndarray:
            pixels = canvas.pixels(texture)
            return pixels if len(pixels) > 1 else pixels[0]

        pixels = array_of(machine.active)
        arguments = [array_of(each) if isinstance(each, Texture) else each for each in given]
        try:
            returned = function(pixels, *arguments)
            result = decoding.pixels_of(pixels if returned is None else returned)
        except Exception as error:
            raise Mistake(f"{name} raised {type(error).__name__}: {error}") from error
        if result.shape != canvas.size.shape:
            raise Mistake(f"{name} returned the shape {np.shape(returned)}, not {pixels.shape}")
        new = canvas.load(result.copy()).channels  # the function may keep its array
        forms.paint(machine, lambda graph, old, channel: new[channel])
        canvas.graph.forget()

    parameters, help = forms.parameters_of(roles), forms.help_of(function)
    register([Instruction(name, parameters, run, help, USERS, is_opaque=True)])
    return function


def check(function: Callable[[Statement], str | None]) -> Callable[[Statement], str | None]:
    """Adds a check of every statement. A message that it returns is an error at that line."""
    CHECKS[f"{function.__module__}.{function.__qualname__}"] = function
    return function
