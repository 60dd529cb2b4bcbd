"""Box blurs along any of the axes."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from kvass.fl.canvas import Texture
from kvass.fl.fusion.graph import Effort, Graph
from kvass.fl.fusion.nodes import Edges, Node, Span
from kvass.fl.instructions.forms import paint, parameters_of
from kvass.fl.machine import Machine
from kvass.fl.primitives import truncate32
from kvass.fl.table import Instruction, register
from kvass.fl.vocabulary import Byte, Number, Sampler, greatest, least, wrap

GROUP = "Blurs"
_LARGEST_TRIED_AREA = 1 << 14
_BRIGHTEST = 65_536
"""In float precision, a box takes no level as larger than this."""
_TRAP = (
    "is half a pixel off centre and fades the borders, alpha too; a fractional s darkens, "
    "an s below 1 gives 0, and a z axis divides by 2s even in a flat picture"
)


def _mean(total: np.int32, count: np.float32) -> Byte:
    return wrap(np.float32(total) / count)


def _mean_by_product(total: np.int32, reciprocal: np.float32) -> Byte:
    return truncate32(np.float32(total) * reciprocal)


@lru_cache(maxsize=64)
def _exact_reciprocal(count: float, area: int) -> float | None:
    """One that gives the mean of every sum of `area` bytes just as the slower division does."""
    if not 1 <= area <= min(count, _LARGEST_TRIED_AREA):
        return None
    sums, nearest = np.arange(255 * area + 1, dtype=np.float32), np.float32(1 / count)
    means = np.trunc(sums / np.float32(count))
    tried = nearest, np.nextafter(nearest, np.float32(1))
    return next((float(each) for each in tried if (np.trunc(sums * each) == means).all()), None)


def _in_steps(level: np.float32, steps: np.float32) -> np.float32:
    return least(greatest(level, np.float32(-_BRIGHTEST)), np.float32(_BRIGHTEST)) * steps


def window_mean(
    graph: Graph,
    source: Node,
    spans: Sequence[Span | None],
    edges: Edges,
    count: float,
    mean: Callable[..., Any],
) -> Node:
    """`mean(sum, count)`. Floats are summed as whole numbers of the finest steps that fit."""
    area = math.prod(sum(span) for span in spans if span)
    if graph.is_float:
        steps = 2.0**62 / _BRIGHTEST / 2 ** min(area, 1 << 40).bit_length()
        source, count = graph.apply(_in_steps, source, *graph.numbers(edges, steps)), count * steps
    elif graph.effort is Effort.TAILORED and mean is _mean:
        if reciprocal := _exact_reciprocal(count, area):
            mean, count = _mean_by_product, reciprocal
    return graph.apply(mean, graph.window_sum(source, spans, edges), *graph.numbers(mean, count))


def _blur(axes: str) -> Instruction:
    def run(machine: Machine, source: Texture, s: float) -> None:
        side = np.float32(s)
        radius = max(int(side), 0)
        spans = [(radius, radius) if axis in axes else None for axis in "xyz"]
        with np.errstate(over="ignore", under="ignore"):
            count = float(np.prod([2 * side] * len(axes), dtype=np.float32))

        def blurred(graph: Graph, old: Node, channel: int) -> Node:
            return window_mean(graph, source.channels[channel], spans, "zero", count, _mean)

        paint(machine, blurred)

    help = f"The mean of the source over the offsets -s to s - 1 along {' and '.join(axes)}."
    parameters = parameters_of([("source", Sampler), ("s", Number)])
    return Instruction(f"blur_{axes}", parameters, run, help, GROUP, _TRAP, "box_blur")


register(map(_blur, ("x", "y", "z", "xy", "xz", "yz", "xyz")))
