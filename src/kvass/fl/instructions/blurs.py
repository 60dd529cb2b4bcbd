"""Box blurs along any of the axes."""

import numpy as np

from kvass.fl.canvas import Texture
from kvass.fl.fusion.graph import Graph
from kvass.fl.fusion.nodes import Node
from kvass.fl.instructions.forms import paint, parameters_of
from kvass.fl.machine import Machine
from kvass.fl.table import Instruction, register
from kvass.fl.vocabulary import Byte, Number, Sampler, wrap

GROUP = "Blurs"
_TRAP = (
    "is half a pixel off centre and fades the borders, alpha too; a fractional s darkens, "
    "an s below 1 gives 0, and a z axis divides by 2s even in a flat picture"
)


def _mean(total: np.int32, count: np.float32) -> Byte:
    return wrap(np.float32(total) / count)


def _blur(axes: str) -> Instruction:
    def run(machine: Machine, source: Texture, s: float) -> None:
        side = np.float32(s)
        radius = max(int(side), 0)
        spans = [(radius, radius) if axis in axes else None for axis in "xyz"]
        with np.errstate(over="ignore", under="ignore"):
            count = float(np.prod([2 * side] * len(axes), dtype=np.float32))

        def blurred(graph: Graph, old: Node, channel: int) -> Node:
            total = graph.window_sum(source.channels[channel], spans)
            return graph.apply(_mean, total, *graph.numbers(_mean, count))

        paint(machine, blurred)

    help = f"The mean of the source over the offsets -s to s - 1 along {' and '.join(axes)}."
    parameters = parameters_of([("source", Sampler), ("s", Number)])
    return Instruction(f"blur_{axes}", parameters, run, help, GROUP, _TRAP)


register(map(_blur, ("x", "y", "z", "xy", "xz", "yz", "xyz")))
