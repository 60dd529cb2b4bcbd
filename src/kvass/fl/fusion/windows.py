"""Sums over a box of pixels, at a cost that does not depend on its size.

A CPU works down a band of rows. It keeps each column's sum over the rows of the box, and the
running totals of those along the row, in cache; a pixel's sum is the difference of two totals.
A GPU needs many short items instead, so there each axis is a pass that slides along its lines.
"""

from collections.abc import Callable, Sequence

from kvass import ir
from kvass.fl.fusion.recipe import Slide, Term, Word, argument, element, field, unpacked
from kvass.ir import I64, U32, U64, Value

_SPARE_ELEMENTS = 48
"""Lanes may write this far past the last total."""
_WIDEST_SUM = 8


def scratch_size(columns: int) -> int:
    """The bytes that one window needs."""
    return (4 * columns + _SPARE_ELEMENTS) * _WIDEST_SUM


class Window:
    def __init__(
        self, b: ir.Builder, arguments: Value, scratch: Value, number: int, term: Term
    ) -> None:
        self.b, self.type, self.source = b, term.type, term.attr
        self.first, self.left, self.right, self.above, self.below = (
            argument(b, arguments, term.word + index) for index in range(5)
        )
        self.width = argument(b, arguments, Word.COLUMNS)
        self.height = argument(b, arguments, Word.ROWS_PER_SLICE)
        size = b.add(b.mul(self.width, scratch_size(1) - scratch_size(0)), scratch_size(0))
        self.column_sums = b.add(scratch, b.mul(size, number))
        self.totals = element(b, self.column_sums, b.add(self.width, self.left), self.type)
        """Entry x is the total of the columns before x, from -left to width + right."""
        self.field = field("scratch", self.type)

    def sum_at(self, column: Value) -> Value:
        b = self.b
        after, before = (
            b.load(self.field, element(b, self.total(offset), column, self.type))
            for offset in (self.right, b.unary("neg", self.left))
        )
        return b.sub(after, before)

    def total(self, index: Value) -> Value:
        return element(self.b, self.totals, index, self.type)

    def start(self, z: Value, y: Value, lanes: int) -> None:
        """Make the column sums those of the row before `y`."""
        b, zero = self.b, ir.constant(I64, 0)
        self.fill(self.column_sums, b.add(b.add(self.width, self.left), 1), zero, lanes)
        top, bottom = b.sub(b.sub(y, 1), self.above), b.add(b.sub(y, 1), self.below)
        top = b.select(b.lt(top, 0), zero, top)
        with b.count(b.select(b.lt(bottom, self.height), bottom, self.height), top) as row:
            read = self.reader(z, row)
            self.along_row(lanes, lambda x, n, _: self.add_to_columns(x, read(x, n)))

    def advance(self, z: Value, y: Value, lanes: int) -> None:
        """Move the column sums on to row `y`, and total them."""
        b = self.b
        entering = self.reader(z, b.sub(b.add(y, self.below), 1))
        leaving = self.reader(z, b.sub(b.sub(y, self.above), 1))

        def step(x: Value, lanes: int, carried: Value) -> Value:
            sums = self.add_to_columns(x, b.sub(entering(x, lanes), leaving(x, lanes)))
            running = b.unary("scan", sums) if lanes > 1 else sums
            _store(b, self.field, self.total(b.add(x, 1)), b.add(running, carried))
            return b.add(carried, _spread(b, _last(b, running), lanes))

        whole_row = self.along_row(lanes, step)
        self.fill(self.total(b.add(self.width, 1)), self.right, whole_row, lanes)

    def reader(self, z: Value, y: Value) -> Callable[[Value, int], Value]:
        """Reads lanes of row `y`, or zeros if there is no such row."""
        b, stored = self.b, self.source.type
        exists = b.lt(b.convert(y, U64), b.convert(self.height, U64))
        row = b.add(b.mul(z, self.height), b.select(exists, y, 0))
        first = element(b, self.first, b.mul(row, self.width), stored)
        mask = b.select(exists, ir.constant(self.type, -1), 0)

        def read(x: Value, lanes: int) -> Value:
            loaded = _load(b, field("input", stored), element(b, first, x, stored), lanes)
            return b.and_(unpacked(b, loaded, self.source, self.type), _spread(b, mask, lanes))

        return read

    def add_to_columns(self, x: Value, amounts: Value) -> Value:
        b, place = self.b, element(self.b, self.column_sums, x, self.type)
        sums = b.add(_load(b, self.field, place, amounts.type.lanes), amounts)
        _store(b, self.field, place, sums)
        return sums

    def along_row(self, lanes: int, step: Callable[[Value, int, Value], Value]) -> Value:
        """`step(x, lanes, carried)` for groups of lanes, and then for each pixel that is left."""
        b = self.b
        state: Sequence[Value] = ir.constant(I64, 0), ir.constant(self.type, 0)
        for count in dict.fromkeys((lanes, 1)):
            initial = state[0], _spread(b, state[1], count)
            with b.block(I64, self.type) as done, b.loop(*initial) as again:
                x, carried = again.params
                with b.when(b.lt(self.width, b.add(x, count))):
                    b.jump(done, x, _last(b, carried))
                b.repeat(again, b.add(x, count), step(x, count, carried))
            state = done.params
        return state[1]

    def fill(self, first: Value, count: Value, value: Value, lanes: int) -> None:
        b = self.b
        values = _spread(b, b.convert(value, self.type), lanes)
        with b.count(b.add(b.shr(count, lanes.bit_length() - 1), 1)) as group:
            _store(b, self.field, element(b, first, b.mul(group, lanes), self.type), values)


def _spread(b: ir.Builder, value: Value, lanes: int) -> Value:
    return b.compute("splat", value.type.vector(lanes), value) if lanes > 1 else value


def _last(b: ir.Builder, values: Value) -> Value:
    return b.compute("last", values.type.scalar, values) if values.type.lanes > 1 else values


def _load(b: ir.Builder, field: ir.Field, place: Value, lanes: int) -> Value:
    if lanes == 1:
        return b.load(field, place)
    stride = ir.constant(I64, field.type.size)
    return b.emit("load_run", [field.type.vector(lanes)], (place, stride), field)[0]


def _store(b: ir.Builder, field: ir.Field, place: Value, values: Value) -> None:
    if values.type.lanes == 1:
        b.store(field, place, values)
    else:
        b.emit("store_run", (), (place, values, ir.constant(I64, field.type.size)), field)


def slide_item(slide: Slide) -> ir.Function:
    """`item(arguments, line)`. Neighbouring lines start at neighbouring pixels, where they can."""
    function, b = ir.define("item", (I64, I64), ())
    arguments, line = function.params
    source, target, length, step, before, after = (
        argument(b, arguments, Word.FIRST_FREE + index) for index in range(6)
    )
    sheet = b.convert(b.compute("quotient", U32, b.convert(line, U32), b.convert(step, U32)), I64)
    first = b.add(line, b.mul(b.mul(sheet, step), b.sub(length, 1)))

    def pixel(array: Value, index: Value, type: ir.Type) -> Value:
        return element(b, array, b.add(first, b.mul(index, step)), type)

    def read(index: Value) -> Value:
        exists, stored = b.lt(b.convert(index, U64), b.convert(length, U64)), slide.source.type
        loaded = b.load(field("input", stored), pixel(source, b.select(exists, index, 0), stored))
        return b.select(exists, unpacked(b, loaded, slide.source, slide.type), 0)

    with b.loop(b.unary("neg", after), ir.constant(slide.type, 0)) as again:
        index, total = again.params
        b.jump_if(b.le(length, index), function.exit)
        with b.if_(b.le(0, index)):
            b.store(field("output", slide.type), pixel(target, index, slide.type), total)
        change = b.sub(read(b.add(index, after)), read(b.sub(index, before)))
        b.repeat(again, b.add(index, 1), b.add(total, change))
    return function
