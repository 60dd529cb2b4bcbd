"""Shorthand that FL's tests share."""

import numpy as np
import pytest

from kvass import fl

BGRA = [2, 1, 0, 3]


def script(text):
    """Semicolons stand for line ends."""
    return text.replace("; ", "\n")


def render(text, image=None, **options):
    if image is None:
        options.setdefault("size", (4, 3))
    return fl.run(source=script(text), image=image, **options)


def printed(text, **options):
    lines = []
    render(text, log=lines.append, **options)
    return [line.removeprefix("print: ") for line in lines]


def problems(text, **options):
    with pytest.raises(fl.ScriptError) as caught:
        render(text, **options)
    return caught.value.problems


def refusal(text, **options):
    (problem,) = problems(text, **options)
    return problem.message


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (*shape, 4), np.uint8)


def write(folder, **files):
    """A double underscore in a name stands for a slash, and the last single one for a dot."""
    for name, text in files.items():
        path = folder / ".".join(name.replace("__", "/").rsplit("_", 1))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else script(text).encode())
    return folder
