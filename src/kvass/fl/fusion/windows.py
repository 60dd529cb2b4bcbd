"""Sums over a box of pixels, at a cost that does not depend on its size.

A CPU works down a band of rows. It keeps, in cache, the running totals along x of the rows of the
box, which gain one row and lose one at each step; a pixel's sum is the difference of two totals.
A GPU needs many short items instead, so there each axis is a pass that slides along its lines.
"""

from collections.abc import Callable, Sequence
from functools import partial

from kvass import ir
from kvass.fl.fusion.access import element, load_run, spread, store_run, unpacked, within
from kvass.fl.fusion.nodes import Edges
from kvass.fl.fusion.recipe import Slide, Term, Word, argument, field
from kvass.ir import I64, U32, U64, Value

LANES = 16
_SPARE_ELEMENTS = 4 * LANES
"""For alignment, and since lanes write past the last total."""
_WIDEST_SUM = 8

Reader = Callable[[Value, int], Value]


def scratch_size(columns: int, left: int, right: int) -> int:
    """The bytes that one window needs."""
    return (left + columns + right + _SPARE_ELEMENTS) * _WIDEST_SUM


class Window:
    def __init__(self, b: ir.Builder, arguments: Value, scratch: Value, term: Term) -> None:
        self.b, self.sum_type = b, term.type
        self.source, self.edges, is_short = term.attr
        self.type = ir.U16 if is_short else term.type
        """Of the totals. They may overflow, as long as their differences fit."""
        self.first, offset, self.left, self.right, self.above, self.below = (
            argument(b, arguments, term.word + index) for index in range(6)
        )
        self.width = argument(b, arguments, Word.COLUMNS)
        self.height = argument(b, arguments, Word.ROWS_PER_SLICE)
        unaligned = element(b, b.add(scratch, offset), self.left, self.type)
        # Lanes are stored from entry 1 on, which therefore starts a cache line.
        self.totals = b.add(b.and_(unaligned, -64), 128 - self.type.size)
        self.field = field("scratch", self.type)
        # Within one group of lanes, sums of bytes fit 16 bits, so twice as many fit a register.
        self.narrow = ir.I16 if self.source.type in (ir.U8, U32) else self.type

    def total(self, column: Value) -> Value:
        """The place of the sum of all before `column`, which is from -left to width + right."""
        return element(self.b, self.totals, column, self.type)

    def sum_at(self, column: Value) -> Value:
        b = self.b
        after, before = (
            b.load(self.field, element(b, self.total(offset), column, self.type))
            for offset in (self.right, b.unary("neg", self.left))
        )
        return b.convert(b.sub(after, before), self.sum_type)

    def start(self, z: Value, y: Value, lanes: int) -> None:
        """Make the totals those of the row before `y`: sum each column, and then run along them."""
        b, zero = self.b, ir.constant(self.type, 0)
        self.fill(b.unary("neg", self.left), b.add(b.add(self.width, self.left), 1), zero, lanes)
        top, stop = b.sub(b.sub(y, 1), self.above), b.add(b.sub(y, 1), self.below)
        if self.edges == "zero":
            top = b.select(b.lt(top, 0), 0, top)
            stop = b.select(b.lt(stop, self.height), stop, self.height)
        with b.count(stop, top) as row:
            self.sweep(lanes, partial(self.add_columns, self.reader(z, row)))
        self.sweep(lanes, lambda x, old, carried: self.running(old, carried))

    def add_columns(
        self, read: Reader, x: Value, old: Value, carried: Value
    ) -> tuple[Value, Value]:
        return self.b.add(old, self.b.convert(read(x, old.type.lanes), old.type)), carried

    def advance(self, z: Value, y: Value, lanes: int) -> None:
        """Move the totals on to row `y`."""
        b = self.b
        entering = self.reader(z, b.sub(b.add(y, self.below), 1))
        leaving = self.reader(z, b.sub(b.sub(y, self.above), 1))

        def step(x: Value, old: Value, carried: Value) -> tuple[Value, Value]:
            changes = b.sub(entering(x, old.type.lanes), leaving(x, old.type.lanes))
            running, carried = self.running(changes, carried)
            return b.add(old, running), carried

        self.sweep(lanes, step)
        if self.edges == "zero":
            whole_row = b.load(self.field, self.total(self.width))
            self.fill(b.add(self.width, 1), self.right, whole_row, lanes)
        else:
            period = self.width if self.edges == "wrap" else ir.constant(I64, 1)
            self.extend(self.width, 1, self.right, period)
            self.extend(ir.constant(I64, 0), -1, self.left, period)

    def extend(self, edge: Value, direction: int, count: Value, period: Value) -> None:
        """Continue the totals beyond an edge, where the pixels repeat with that period."""
        b, back = self.b, self.b.mul(period, -direction)
        outer, inner = (b.load(self.field, self.total(x)) for x in (edge, b.add(edge, back)))
        with b.count(b.add(count, 1), 1) as distance:
            column = b.add(edge, b.mul(distance, direction))
            earlier = b.load(self.field, self.total(b.add(column, back)))
            b.store(self.field, self.total(column), b.add(earlier, b.sub(outer, inner)))

    def running(self, values: Value, carried: Value) -> tuple[Value, Value]:
        """The running totals from `carried` on, and what to carry to the next group."""
        b, lanes = self.b, values.type.lanes
        within = b.convert(b.unary("scan", values) if lanes > 1 else values, carried.type)
        return b.add(within, carried), b.add(carried, spread(b, _last(b, within), lanes))

    def reader(self, z: Value, y: Value) -> Reader:
        """Reads lanes of row `y`, which may be beyond the picture."""
        b, stored = self.b, self.source.type
        exists = _exists(b, y, self.height, self.edges)
        row = b.add(b.mul(z, self.height), within(b, y, self.height, self.edges))
        first = element(b, self.first, b.mul(row, self.width), stored)
        mask = b.select(exists, ir.constant(self.narrow, -1), 0)

        def read(x: Value, lanes: int) -> Value:
            loaded = load_run(b, field("input", stored), element(b, first, x, stored), lanes)
            return b.and_(unpacked(b, loaded, self.source, self.narrow), spread(b, mask, lanes))

        return read

    def sweep(
        self, widest: int, step: Callable[[Value, Value, Value], tuple[Value, Value]]
    ) -> None:
        """`step(x, totals, carried)` renews both, for groups of lanes and then for the rest."""
        b = self.b
        state: Sequence[Value] = ir.constant(I64, 0), ir.constant(self.type, 0)
        for lanes in dict.fromkeys((widest, 1)):
            initial = state[0], spread(b, state[1], lanes)
            with b.block(I64, self.type) as done, b.loop(*initial) as again:
                x, carried = again.params
                with b.when(b.lt(self.width, b.add(x, lanes))):
                    b.jump(done, x, _last(b, carried))
                place = self.total(b.add(x, 1))
                totals, carried = step(x, load_run(b, self.field, place, lanes), carried)
                store_run(b, self.field, place, totals)
                b.repeat(again, b.add(x, lanes), carried)
            state = done.params

    def fill(self, column: Value, count: Value, value: Value, lanes: int) -> None:
        b, values = self.b, spread(self.b, value, lanes)
        with b.count(b.add(b.shr(count, lanes.bit_length() - 1), 1)) as group:
            store_run(b, self.field, self.total(b.add(column, b.mul(group, lanes))), values)


def _exists(b: ir.Builder, index: Value, extent: Value, edges: Edges) -> Value:
    if edges != "zero":
        return ir.constant(ir.BOOL, True)
    return b.lt(b.convert(index, U64), b.convert(extent, U64))


def _last(b: ir.Builder, values: Value) -> Value:
    return b.compute("last", values.type.scalar, values) if values.type.lanes > 1 else values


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
        stored, nearest = slide.source.type, within(b, index, length, slide.edges)
        loaded = b.load(field("input", stored), pixel(source, nearest, stored))
        value = unpacked(b, loaded, slide.source, slide.type)
        return b.select(_exists(b, index, length, slide.edges), value, 0)

    # The span starts empty, and loses no pixel until it has its full length.
    with b.loop(b.unary("neg", b.add(before, after)), ir.constant(slide.type, 0)) as again:
        index, total = again.params
        b.jump_if(b.le(length, index), function.exit)
        with b.if_(b.le(0, index)):
            b.store(field("output", slide.type), pixel(target, index, slide.type), total)
        leaving = b.select(b.le(0, index), read(b.sub(index, before)), 0)
        b.repeat(again, b.add(index, 1), b.add(total, b.sub(read(b.add(index, after)), leaving)))
    return function
