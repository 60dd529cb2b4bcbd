"""The textures of one run. Each channel is a node of a graph, and is computed as late as can be."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from kvass import ir
from kvass.backends.base import Device
from kvass.fl import images
from kvass.fl.errors import Mistake
from kvass.fl.fusion.graph import Effort, Graph
from kvass.fl.fusion.launches import Schedule
from kvass.fl.fusion.nodes import Node, burden
from kvass.fl.fusion.schedule import Output, schedule
from kvass.fl.images import BYTE_OF_CHANNEL, Size
from kvass.fl.language import syntax
from kvass.fl.primitives import machine
from kvass.fl.vocabulary import Byte, Position, clamp, fraction, nearest_byte

_HEAVIEST_AT_JUMP = 72
_HEAVIEST = 160
"""A heavier graph is computed, which bounds memory and the size of kernels. That is done at a jump
if it can be, so that the rounds of a loop give the same kernel."""


@dataclass(eq=False)
class Texture:
    channels: list[Node]

    def copy(self) -> "Texture":
        return Texture(list(self.channels))


class Canvas:
    """This one has no pixels, for a run that only looks for errors."""

    paints = False

    def blank(self) -> Texture:
        return Texture([])

    def create(self, definition: syntax.TextureDefinition) -> Texture:
        return self.blank()

    def bound(self, texture: Texture, *, at_jump: bool) -> None:
        """Keep the work that `texture` still needs within bounds."""


class PixelCanvas(Canvas):
    paints = True

    def __init__(
        self, size: Size, device: Device, seed: int, effort: Effort, *, is_float: bool
    ) -> None:
        self.size, self.device, self.seed = size, device, seed
        self.graph = Graph(size, device, effort, is_float=is_float)
        self.random = random.Random(f"textures {seed}")
        self.schedules = 0
        """How many have been made."""
        self._stretched: dict[syntax.TextureDefinition, Texture] = {}

    def blank(self) -> Texture:
        return Texture([self.graph.zero] * 4)

    def load(self, pixels: np.ndarray) -> Texture:
        return self.adopt(images.layers(pixels, self.size, is_float=self.graph.is_float))

    def adopt(self, layers: Sequence[np.ndarray]) -> Texture:
        """See `images.layers`."""
        if len(layers) == 1:
            return Texture(self.graph.channels(layers[0]))
        return Texture(list(map(self.graph.plane, layers))) if layers else self.blank()

    def create(self, definition: syntax.TextureDefinition) -> Texture:
        match definition.contents:
            case None:
                return self.blank()
            case syntax.Noise(is_grey):
                return Texture(self.noise(is_grey=is_grey))
            case syntax.Tiling(solve):
                try:
                    return self.load(solve(self.random.getrandbits(64)))
                except Mistake as mistake:
                    raise Mistake(mistake.message, definition.place) from None
        if definition not in self._stretched:
            self._stretched[definition] = self.load(definition.contents)
        return self._stretched[definition].copy()

    def noise(self, *, is_grey: bool) -> list[Node]:
        """Four channels that are independent of all earlier ones."""
        graph = self.graph
        keys = graph.numbers("noise", *(self.random.getrandbits(31) for _ in range(2)))
        shifts = graph.numbers("shifts", 0, 8, 16, 24)[: 1 if is_grey else 4]
        channels = [graph.apply(_noise, graph.position, *keys, shift) for shift in shifts]
        return list(map(graph.held, channels)) * (4 // len(channels))

    def grey(self, texture: Texture) -> Node:
        """Its brightness, as a fraction."""
        blue, green, red, _ = texture.channels
        if blue is green is red:
            return green if green.type is ir.F32 else self.graph.apply(fraction, green)
        return self.graph.apply(_luma, red, green, blue)

    def bound(self, texture: Texture, *, at_jump: bool) -> None:
        most = _HEAVIEST_AT_JUMP if at_jump else _HEAVIEST
        most, channels = most if self.graph.effort else 0, texture.channels
        if sum([node.weight for node in channels]) <= most:
            return
        if burden(channels) <= most:
            for node in channels:
                node.weight = min(node.weight, most + 1)
            return
        if self.graph.is_float:
            pending = [*dict.fromkeys(node for node in channels if node.weight)]
            planes = self.schedule(Output([node], "float32") for node in pending).run()
            done = dict(zip(pending, map(self.graph.plane, planes), strict=True))
            computed = [done.get(node, node) for node in channels]
        else:
            computed = self.graph.channels(self.pixels(texture))
        texture.channels = [
            new if old.weight else old for old, new in zip(channels, computed, strict=True)
        ]
        self.graph.forget()

    def output(self, texture: Texture, layout: str = "rgba", dtype: str = "uint8") -> Output:
        """An "rgb" one has a fourth channel too, since whole words are quicker to store."""
        graph = self.graph
        if layout == "grey":
            levels = [self.grey(texture)]
        else:
            levels = [texture.channels[c] for c in BYTE_OF_CHANNEL]
            levels[3] = graph.zero if layout == "rgb" else levels[3]
        native = "float32" if levels[0].type is ir.F32 else "uint8"
        if dtype != native:
            levels = [graph.apply(_CONVERSIONS[dtype], level) for level in levels]
        return Output(graph.shared_tables(levels) if len(levels) == 4 else levels, dtype)

    def schedule(self, outputs: Iterable[Output]) -> Schedule:
        self.schedules += 1
        return schedule(list(outputs), self.size, self.device)

    def pixels(self, texture: Texture) -> np.ndarray:
        """As RGBA bytes."""
        return self.schedule([self.output(texture)]).run()[0]


def _luma(red: np.float32, green: np.float32, blue: np.float32) -> np.float32:
    """By the weights of Rec. 709, in a form that leaves a grey exactly as it is."""
    r, g, b = fraction(red), fraction(green), fraction(blue)
    return g + (r - g) * 0.2126 + (b - g) * 0.0722


def _nearest_word(level: np.float32) -> np.float32:
    return machine("rint", clamp(fraction(level)) * 65535)


_CONVERSIONS = {"uint8": nearest_byte, "uint16": _nearest_word, "float32": fraction}


def _noise(at: Position, first_key: np.int32, second_key: np.int32, shift: np.int32) -> Byte:
    """One byte of a hash of the pixel's number."""
    bits = scrambled(scrambled(np.uint32(at.number() ^ first_key)) + np.uint32(second_key))
    return Byte(machine("shr", bits, np.uint32(shift)))


def scrambled(bits: np.uint32) -> np.uint32:
    bits = (bits ^ bits >> 16) * np.uint32(0x85EBCA6B)
    bits = (bits ^ bits >> 13) * np.uint32(0xC2B2AE35)
    return bits ^ bits >> 16
