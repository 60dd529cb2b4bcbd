"""Writes the instruction reference from the table: `python -m kvass.fl.reference`."""

import itertools
from collections.abc import Iterable, Iterator

from kvass.fl import instructions
from kvass.fl.instructions import blurs, control, noise, pointwise, sampling, shapes
from kvass.fl.table import Instruction, Kind

_INTRODUCTION = """\
# FL instructions

`python -m kvass.fl.reference` writes this page from the table of instructions. [FL](fl.md)
describes the language.

An instruction that paints gives a new value to each byte of the active texture whose channel is
active. Alpha is a channel like any other. Arithmetic is in single precision, and results are
truncated. `kvass check` repeats what stands under **Trap**.
"""
_NOTES = {
    control.GROUP: "",
    pointwise.GROUP: """\
u is the old byte over 255. The plain forms store the result times 255, modulo 256, and the `_c`
forms limit it to 0...255. Each `v` in a suffix is a number, with 1 for full scale, and each `t` is
a texture, a function or a script, whose byte over 255 is used. mix(a, b, t) is a(1 - t) + bt.
up(t, n) is t to the power trunc(n) + 1, or t if n < 1, and down(t, n) is 1 - up(1 - t, n).
""",
    shapes.GROUP: """\
Coordinates are fractions of the picture, from its top left corner. A border belongs to its shape,
and there is no anti-aliasing. v is the value that is drawn, with 1 for full scale.
""",
    sampling.GROUP: "",
    blurs.GROUP: "The cost of a blur hardly depends on s.\n",
    noise.GROUP: "`smooth` and `perlin` work on the active texture, so fill it with noise first.\n",
}


def page() -> str:
    letters = (f"| `{kind.letter}` | {kind.description} |" for kind in Kind)
    lines = [_INTRODUCTION, "| In a signature | Argument |", "|---|---|", *letters]
    table = instructions.table().values()
    for group, note in _NOTES.items():
        members = [each for each in table if each.group == group]
        lines += ["", f"## {group}", "", *filter(None, [note])]
        lines += _families(members) if group == pointwise.GROUP else _singles(members)
    return "\n".join(lines) + "\n"


def _singles(members: Iterable[Instruction]) -> Iterator[str]:
    yield from ("| Instruction | Signature | Effect |", "|---|---|---|")
    for each in members:
        yield f"| `{each.usage}` | `{each.signature}` | {each.help}{_trap(each)} |"


def _families(members: Iterable[Instruction]) -> Iterator[str]:
    yield from ("| Instructions | Result |", "|---|---|")
    for _, family in itertools.groupby(members, lambda each: each.name.partition("_")[0]):
        first, *others = family
        names = " ".join(f"`{each.name}`" for each in others)
        yield f"| `{first.usage}` {names} | `{first.help}`{_trap(first)} |"


def _trap(instruction: Instruction) -> str:
    return instruction.trap and f" **Trap:** `{instruction.name}` {instruction.trap}."


if __name__ == "__main__":
    print(page(), end="")
