"""Chooses a recipe's kernel, and takes it from a shelf or builds it."""

from functools import lru_cache, partial

from kvass import ir
from kvass.backends.base import Device, Kernel
from kvass.backends.code import Code
from kvass.backends.cpu.bands import BandKernel
from kvass.backends.cpu.mathlib import host_features
from kvass.fl.fusion.recipe import Recipe, Slide
from kvass.fl.fusion.shelves import KeyedShelf

_WORTH_OPTIMISING = 20_000_000
"""Operations on pixels, done or in sight. Until then, unoptimised scalar code is there sooner."""
_SIZE_OF_A_FILTER = 40
_LARGEST_DOUBLED = 4000
"""Two registers of lanes hide latency, but take LLVM twice as long."""


class Kernels:
    """The forms of one recipe on one device. All give the same bytes."""

    def __init__(self, recipe: Recipe | Slide, device: Device) -> None:
        self.recipe, self.device = recipe, device
        terms = recipe.terms if isinstance(recipe, Recipe) else ()
        self.formulas = [term.attr for term in terms if term.op == "apply"]
        self.can_fail = any(formula.failures for formula in self.formulas)
        self.size = 4 * len(terms) + sum(formula.size for formula in self.formulas)
        self.size += _SIZE_OF_A_FILTER * sum(term.op in ("filter", "taps") for term in terms)
        self.has_bands = isinstance(recipe, Recipe) and device.shares_host_memory
        """An item is a band of rows. Otherwise it is a pixel, or a line to slide along."""
        registers = 2 if self.size < _LARGEST_DOUBLED else 1
        self._lanes = min(16, registers * (16 if host_features().get("avx512f") else 8))
        self._work = 0
        self._built: dict[int | None, Kernel] = {}

    def choose(self, columns: int, rows: int, forced_lanes: int | None, *, is_hot: bool) -> Kernel:
        self._work += _WORTH_OPTIMISING if is_hot else columns * rows * self.size
        if not self.has_bands:
            return self.draft()
        lanes = forced_lanes or (self._lanes if self._work > _WORTH_OPTIMISING else None)
        return self._build(1 if lanes and columns < lanes else lanes)

    def draft(self) -> Kernel:
        """It can say why it failed."""
        return self._build(None)

    def _build(self, lanes: int | None) -> Kernel:
        if lanes not in self._built:
            code = Code(
                partial(self._entries, lanes or 1), KeyedShelf(self.recipe, self.has_bands, lanes)
            )
            kernel = (
                BandKernel(code, is_draft=not lanes) if self.has_bands else self.device.build(code)
            )
            self._built.setdefault(lanes, kernel)
        return self._built[lanes]

    def _entries(self, lanes: int) -> list[ir.Function]:
        from kvass.fl.fusion.items import item  # which imports the passes

        return [item(self.recipe, lanes, has_bands=self.has_bands)]


kernels_for = lru_cache(maxsize=512)(Kernels)
