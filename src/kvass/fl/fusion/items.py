"""Puts a recipe's function for one pixel into the loops that suit a device."""

from kvass import ir
from kvass.fl.fusion import filters, windows
from kvass.fl.fusion.recipe import Recipe, Slide, Word, argument
from kvass.fl.fusion.repeats import row_key
from kvass.fl.fusion.stitch import copy_from_above, stitch
from kvass.ir import I64, U32, Value
from kvass.passes.lanes import widen


def item(recipe: Recipe | Slide, lanes: int, *, has_bands: bool) -> ir.Function:
    if isinstance(recipe, Slide):
        return windows.slide_item(recipe)
    return _band_item(recipe, lanes) if has_bands else _pixel_item(recipe)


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
