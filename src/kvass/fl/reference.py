"""Describes the instructions from their table. `python -m kvass.fl.reference` writes the page."""

import itertools
import textwrap
from collections.abc import Iterable, Iterator

from kvass.errors import Error
from kvass.fl import instructions
from kvass.fl.errors import suggestion
from kvass.fl.instructions import (
    blending,
    blurs,
    control,
    drawing,
    neighbours,
    noise,
    patterns,
    pointwise,
    sampling,
    shapes,
    tones,
    transforms,
)
from kvass.fl.table import Instruction, Kind

_INTRODUCTION = """\
# FL instructions

`python -m kvass.fl.reference` writes this page from the table of instructions. [FL](fl.md)
describes the language, and `kvass help NAME` shows one instruction.

An instruction that paints gives a new value to each active channel of the active texture. Alpha is
a channel like any other. Arithmetic is in single precision, and 1 is full scale. An argument in
brackets may be left out.

The instructions from *Patterns* to *Transforms* round to the nearest byte and never wrap around.
Those from *Pointwise families* on are the original's, and truncate. `kvass check` repeats what
stands under **Trap**. In float precision, no instruction rounds or truncates.
"""
_EDGES = "Beyond its edges the picture continues as `--set Edges` says."
_NOTES = {
    control.GROUP: "",
    patterns.GROUP: """\
All of these tile, and look the same at every size. The same arguments give the same pattern
throughout a run, and both `seed` and the run's seed change it.
""",
    drawing.GROUP: """\
Positions, `w` and `h` are fractions of the picture, from its top left corner. Other lengths are
fractions of its width. A shape replaces what it covers with the ink. It is anti-aliased, and
`softness` widens its edge. With `--set Edges:wrap`, it goes on at the opposite edge.
""",
    tones.GROUP: "u is the old value.\n",
    blending.GROUP: "",
    neighbours.GROUP: f"{_EDGES} Each slice of a volume is a picture.\n",
    transforms.GROUP: f"Sampling is bilinear. {_EDGES}\n",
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
        yield f"| `{each.usage}` | `{each.signature}` | {_effect(each)}{_trap(each)} |"


def _families(members: Iterable[Instruction]) -> Iterator[str]:
    yield from ("| Instructions | Result |", "|---|---|")
    for _, family in itertools.groupby(members, lambda each: each.name.partition("_")[0]):
        first, *others = family
        names = " ".join(f"`{each.name}`" for each in others)
        yield f"| `{first.usage}` {names} | `{first.help}`{_trap(first)} |"


def _trap(instruction: Instruction) -> str:
    advice = instruction.instead and f" Use {_marked(instruction.instead)} instead."
    return instruction.trap and f" **Trap:** `{instruction.name}` {instruction.trap}.{advice}"


def _marked(text: str) -> str:
    known = instructions.table()
    return " ".join(f"`{word}`" if word in known else word for word in text.split())


def _effect(instruction: Instruction) -> str:
    choices = {each.name: "`, `".join(each.words) for each in instruction.parameters if each.words}
    return instruction.help + "".join(f" The {n} is one of `{w}`." for n, w in choices.items())


def index() -> str:
    """For the terminal, like `description`."""
    lines = []
    for group in _NOTES:
        members = (each.name for each in instructions.table().values() if each.group == group)
        names = (name.partition("_")[0] if group == pointwise.GROUP else name for name in members)
        lines += [group, _paragraph(" ".join(dict.fromkeys(names)), "    "), ""]
    return "\n".join([*lines, "`kvass help NAME` describes one."])


def description(name: str) -> str:
    """The name of a pointwise family stands for its first member."""
    table = instructions.table()
    stem = name.partition("_")[0]
    family = [
        e for e in table.values() if e.group == pointwise.GROUP and e.name.split("_")[0] == stem
    ]
    if not (found := table.get(name) or (name == stem and family and family[0])):
        hint = suggestion(name, table) or "; `kvass help` lists them"
        raise Error(f"there is no instruction '{name}'{hint}")
    width = max((len(each.name) for each in found.parameters), default=0)
    arguments = [
        _paragraph(f"{each.name:{width}}  {', '.join(each.words) or each.kind.description}", "    ")
        for each in found.parameters
    ]
    forms = family and f"Its forms are {', '.join(each.name for each in family)}."
    texts = found.help, found.warning and f"Trap: {found.warning}.", forms, _NOTES.get(found.group)
    paragraphs = [_paragraph(" ".join(text.split())) for text in texts if text]
    return "\n\n".join(["\n".join([found.usage, *arguments]), *paragraphs])


def _paragraph(text: str, indent: str = "") -> str:
    return textwrap.fill(text, 88, initial_indent=indent, subsequent_indent=indent)


if __name__ == "__main__":
    print(page(), end="")
