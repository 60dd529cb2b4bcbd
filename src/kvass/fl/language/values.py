"""Colours, and the values of parameters, as scripts, the command line and Python write them."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from kvass.errors import Error
from kvass.fl.errors import Mistake, suggestion
from kvass.fl.language import numbers
from kvass.fl.language.syntax import Colour, ColourParameter, ParameterDefinition

Value = Decimal | Colour
Bound = tuple[tuple[ParameterDefinition, Value], ...]

COLOUR = re.compile(r"(?:0x|#)([0-9a-fA-F]{6}(?:[0-9a-fA-F]{2})?)")


class ParameterError(Error, ValueError):
    """A script has no such parameter, or it cannot have that value."""


def parse(text: str) -> Value:
    if found := COLOUR.fullmatch(text):
        return _colour([byte / 255 for byte in bytes.fromhex(found[1])])
    if numbers.SIGNED.fullmatch(text):
        return numbers.parse(text)
    raise Mistake(f"'{text}' is neither a number nor a colour such as 0xff8800")


def show(value: Value) -> str:
    if isinstance(value, Decimal):
        return numbers.show(value)
    blue, green, red, alpha = (f"{round(255 * level):02x}" for level in value)
    return f"0x{red}{green}{blue}{alpha * (alpha != 'ff')}"


def _colour(rgba: Sequence[float]) -> Colour:
    red, green, blue, alpha = (*rgba, 1.0)[:4]
    return Colour(blue, green, red, alpha)


def bind(declared: Mapping[str, ParameterDefinition], given: Mapping[str, Any]) -> Bound:
    for name in given:
        if name not in declared:
            known = f"; it has {', '.join(declared)}" if declared else ""
            hint = suggestion(str(name), declared) or known
            raise ParameterError(f"the script has no parameter '{name}'{hint}")
    return tuple((each, _converted(each, given[n])) for n, each in declared.items() if n in given)


def _converted(parameter: ParameterDefinition, given: Any) -> Value:
    is_colour = isinstance(parameter, ColourParameter)
    try:
        if isinstance(given, tuple | list) and len(given) in (3, 4):
            if all(0 <= level <= 1 for level in given) and is_colour:
                return _colour(list(map(float, given)))
        elif isinstance(value := parse(str(given).strip()), Colour) == is_colour:
            return value
    except (Mistake, TypeError):
        pass
    wanted = "a colour, such as 0xff8800" if is_colour else "a number below 7.9e28"
    raise ParameterError(f"the parameter '{parameter.name}' is {wanted}, not {given!r}")
