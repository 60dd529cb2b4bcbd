"""`str.format`, for a template that is not known while compiling."""

from typing import Any

from kvass.errors import Error
from kvass.library.functions import replacement_at
from kvass.library.intrinsics import message


def _unsupported(template: str) -> None:
    problem = "compiled code cannot apply the template {!r}, which is invalid or not a plain one"
    raise Error(message(problem, template))


def filled(template: str, items: Any, named: Any) -> str:
    pieces, at, automatic, is_manual = [], 0, 0, False
    while at < len(template):
        if template[at] not in "{}" or template[at] == template[at + 1 : at + 2]:
            pieces.append(template[at])
            at += 1 + (template[at] in "{}")
            continue
        end = template.find("}", at)
        field, _, spec = template[at + 1 : end].partition(":")
        name, is_converted, conversion = field.partition("!")
        is_plain = "{" not in field + spec and "." not in name and "[" not in name
        if end <= at or not is_plain or (is_converted and conversion not in ("r", "s")):
            _unsupported(template)
        if name.strip("0123456789"):
            value = named[name]
        else:
            index = automatic if not name else 0
            for digit in name:
                index = index * 10 + ord(digit) - ord("0")
            automatic, is_manual = automatic + (not name), is_manual or bool(name)
            if automatic and is_manual:
                _unsupported(template)
            value = replacement_at(items, index)
        if conversion:
            pieces.append(format(repr(value) if conversion == "r" else str(value), spec))
        else:
            pieces.append(format(value, spec))
        at = end + 1
    return "".join(pieces)
