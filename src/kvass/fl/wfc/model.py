"""Finds a sample's patterns, has the compiled solver place them, and paints the outcome."""

import random
from typing import NamedTuple

import numpy as np

import kvass
from kvass.fl import limits
from kvass.fl.errors import Mistake
from kvass.fl.wfc import solver

_MOST_WINDOW_PIXELS = 1 << 25


class Settings(NamedTuple):
    window: int
    width: int
    height: int
    wraps_input: bool
    wraps_output: bool
    symmetry: int
    ground: int
    limit: int
    retries: bool


class Model:
    def __init__(self, sample: np.ndarray, settings: Settings) -> None:
        self.settings = settings
        self.patterns, self.weights = _patterns(sample.view(np.uint32)[..., 0], settings)
        self.margin = 0 if settings.wraps_output else settings.window - 1
        """The last columns and rows, whose windows would stick out, have no cells."""
        if min(settings.width, settings.height) <= self.margin:
            raise Mistake("w and h must be at least N, unless the output wraps")
        cells = settings.width * settings.height
        if cells > limits.MOST_WFC_CELLS or cells * len(self.weights) > limits.MOST_WFC_STATES:
            raise Mistake(
                f"{settings.width}x{settings.height} cells with {len(self.weights):,} patterns "
                f"each are too many: the limit is {limits.MOST_WFC_CELLS:,} cells, and "
                f"{limits.MOST_WFC_STATES:,} patterns in all"
            )

    def solve(self, seed: int) -> np.ndarray:
        seeds, rules = random.Random(seed), self._rules()
        for _ in range(limits.MOST_WFC_ATTEMPTS):
            # Always on the CPU: the search is serial, and every device gets the same picture.
            state = solver.blank_state(rules)
            rows = (array[None] for array in state)
            (is_sound,) = kvass.map(
                solver.solve, [rules], [seeds.getrandbits(63)], *rows, device="cpu"
            )
            if is_sound or not self.settings.retries:
                return self._picture(state.possible.reshape(rules.rows, rules.columns, -1))[None]
        raise Mistake(
            f"wfcf met a contradiction in each of {limits.MOST_WFC_ATTEMPTS} attempts; "
            "try a smaller output or N, or another sample"
        )

    def _rules(self) -> solver.Rules:
        settings, patterns, count = self.settings, self.patterns, len(self.patterns)
        edges = np.empty((4, count), np.int32)
        for side, turned in enumerate((patterns, patterns.swapaxes(1, 2))):
            both = np.concatenate([turned[:, :, :-1], turned[:, :, 1:]])
            edges[[side, side + 2]] = _classes(both)[1].reshape(2, count)
        kinds = int(edges.max()) + 1
        order = np.argsort(edges, axis=1, kind="stable")
        starts = [
            np.searchsorted(row[by], np.arange(kinds + 1))
            for row, by in zip(edges, order, strict=True)
        ]
        return solver.Rules(
            columns=settings.width - self.margin,
            rows=settings.height - self.margin,
            wraps=settings.wraps_output,
            ground=settings.ground % count,
            limit=settings.limit,
            weights=self.weights.astype(float),
            information=self.weights * np.log(self.weights),
            edges=edges,
            by_edge=order.astype(np.int32),
            edge_starts=np.array(starts, np.int32),
        )

    def _picture(self, possible: np.ndarray) -> np.ndarray:
        """Each pixel is the mean of the colours that the windows over it may still have."""
        n, width, height = self.settings[:3]
        colours = self.patterns[..., None].view(np.uint8).astype(float)
        colours[..., 3] = 1  # so that alpha counts them
        totals = np.zeros((height, width, 4))
        for row, cells in enumerate(possible):
            sums = np.tensordot(cells.astype(float), colours, 1)
            for dy, dx in np.ndindex(n, n):
                totals[(row + dy) % height, (np.arange(len(cells)) + dx) % width] += sums[:, dy, dx]
        pixels: np.ndarray = (totals // np.maximum(totals[..., 3:], 1)).astype(np.uint8)
        pixels[..., 3] *= 255
        return pixels


def _patterns(sample: np.ndarray, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """The distinct windows in order of first appearance, and how often each appears."""
    n = settings.window
    if sample.size * n * n * settings.symmetry > _MOST_WINDOW_PIXELS:
        raise Mistake(
            f"this sample is too large: its pixels times N * N * sym may be {_MOST_WINDOW_PIXELS:,}"
        )
    if settings.wraps_input:
        sample = np.pad(sample, (0, n - 1), "wrap")
    elif min(sample.shape) < n:
        raise Mistake("the sample is smaller than N, and does not wrap")
    windows = np.lib.stride_tricks.sliding_window_view(sample, (n, n)).reshape(-1, n, n)
    turns = (np.rot90(windows, quarter, (1, 2)) for quarter in range(4))
    variants = [each for turned in turns for each in (turned, turned[:, :, ::-1])]
    everything = np.stack(variants[: settings.symmetry], axis=1).reshape(-1, n, n)
    firsts, classes = _classes(everything)
    order = np.argsort(firsts)
    return everything[firsts[order]], np.bincount(classes)[order]


def _classes(blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first of each set of equal blocks, and the number of each block's set."""
    rows = np.pad(blocks.reshape(len(blocks), -1), ((0, 0), (0, 1)))  # a block may be empty
    keys = np.ascontiguousarray(rows).view(f"V{rows[0].nbytes}")[:, 0]
    return np.unique(keys, return_index=True, return_inverse=True)[1:]
