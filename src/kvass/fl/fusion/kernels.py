"""Puts a recipe's function for one pixel into the loops that suit a device, and builds it."""

from functools import lru_cache

from kvass import ir
from kvass.backends.base import Device, Kernel
from kvass.backends.code import Code
from kvass.backends.cpu.bands import BandKernel
from kvass.backends.cpu.mathlib import host_features
from kvass.fl.fusion import filters, windows
from kvass.fl.fusion.recipe import Recipe, Slide, Word, argument
from kvass.fl.fusion.repeats import row_key
from kvass.fl.fusion.stitch import copy_from_above, stitch
from kvass.interpreter import compiling
from kvass.ir import I64, U32, Value
from kvass.passes.lanes import widen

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
            with compiling():
                if isinstance(self.recipe, Slide):
                    kernel = self.device.build(Code.of(windows.slide_item(self.recipe)))
                elif self.has_bands:
                    kernel = BandKernel(
                        Code.of(_band_item(self.recipe, lanes or 1)), is_draft=not lanes
                    )
                else:
                    kernel = self.device.build(Code.of(_pixel_item(self.recipe)))
            self._built.setdefault(lanes, kernel)
        return self._built[lanes]


kernels_for = lru_cache(maxsize=512)(Kernels)


def _divided(b: ir.Builder, number: Value, by: Value) -> tuple[Value, Value]:
    quotient = b.compute("quotient", U32, b.convert(number, U32), b.convert(by, U32))
    quotient = b.convert(quotient, I64)
    return quotient, b.sub(number, b.mul(quotient, by))


def _pixel_item(recipe: Recipe) -> ir.Function:
    function, b = ir.define("item", (I64, I64), ())
    arguments, index = function.params
    row, column = _divided(b, index, argument(b, arguments, Word.COLUMNS))
    z, y = _divided(b, row, argument(b, arguments, Word.ROWS_PER_SLICE))
    b.call(stitch(recipe), arguments, ir.constant(I64, 0), z, y, column)
    b.jump(function.exit)
    return function


def _band_item(recipe: Recipe, lanes: int) -> ir.Function:
    """Rows are at least `lanes` wide."""
    function, b = ir.define("item", (I64, I64), ())
    arguments, band = function.params
    columns, rows, per_slice, per_band = (argument(b, arguments, word) for word in list(Word)[:4])
    scratch = b.get(ir.Worker.arena_top)
    boxes = [windows.Window(b, arguments, scratch, t) for t in recipe.terms if t.op == "window"]
    separable = [term for term in recipe.terms if term.op == "filter"]
    pixel, box_lanes = stitch(recipe), 1 if lanes == 1 else windows.LANES
    key_of = None if boxes or separable else row_key(pixel)

    def along_row(pixel: ir.Function) -> None:
        # No pass writes what it reads, so the last group of lanes may overlap the one before.
        last = b.sub(columns, lanes)
        with b.block() as done, b.loop(ir.constant(I64, 0)) as again:
            (column,) = again.params
            b.call(widen(pixel, lanes) if lanes > 1 else pixel, arguments, scratch, z, y, column)
            b.jump_if(b.eq(column, last), done)
            following = b.add(column, lanes)
            b.repeat(again, b.select(b.lt(following, last), following, last))

    first = b.mul(band, per_band)
    stop = b.add(first, per_band)
    with b.loop(first, ir.constant(I64, -1)) as next_row:
        row, key_before = next_row.params
        b.jump_if(b.or_(b.le(stop, row), b.le(rows, row)), function.exit)
        z, y = _divided(b, row, per_slice)
        for box in boxes:
            with b.if_(b.or_(b.eq(row, first), b.eq(y, 0))):
                box.start(z, y, box_lanes)
            box.advance(z, y, box_lanes)
        for term in separable:
            filters.prepare_row(
                b, arguments, scratch, term, z, y, filters.LANES if lanes > 1 else 1
            )
        key = b.call(key_of, arguments, scratch, z, y)[0] if key_of else key_before
        with b.block() as drawn:
            if key_of:
                with b.when(b.eq(key, key_before)):
                    along_row(copy_from_above(recipe))
                    b.jump(drawn)
            along_row(pixel)
            b.jump(drawn)
        b.repeat(next_row, b.add(row, 1), key)
    return function
