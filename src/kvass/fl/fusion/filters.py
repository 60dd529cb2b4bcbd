"""Separable filters: the weighted sum, or maximum, of the pixels along y and then along x.

A CPU filters one row at a time, in cache: it folds the columns into a row that has margins, and
then folds along that. On a GPU each axis is a pass. Both take the same steps, so they round alike.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from kvass import ir
from kvass.fl.fusion.access import element, load_run, spread, store_run, unpacked, within
from kvass.fl.fusion.nodes import Edges, Fold
from kvass.fl.fusion.recipe import Source, Term, Word, argument, field
from kvass.ir import F32, I64, Value

LANES = 32
"""Each tap waits for the one before, so it takes several registers to keep a core busy."""

_SCRATCH = field("scratch", F32)


def scratch_size(columns: int, taps_across: int) -> int:
    """The finished row, and then the one with margins."""
    return (2 * columns + taps_across) * F32.size


class _Taps(NamedTuple):
    first: Value
    length: Value
    weights: Value

    @staticmethod
    def at(b: ir.Builder, arguments: Value, word: int) -> "_Taps":
        return _Taps(*(argument(b, arguments, word + index) for index in range(3)))


def _folded(
    b: ir.Builder,
    taps: _Taps,
    fold: Fold,
    read: Callable[[Value], Value],
    start: Value,
    lanes: int,
    period: Value | None = None,
) -> Value:
    """Reads from `start` on. The index goes back to 0 at `period`, which spares a division."""
    type = F32.vector(lanes)
    nothing = spread(b, ir.constant(F32, 0 if fold == "sum" else float("-inf")), lanes)
    with b.block(type) as done, b.loop(ir.constant(I64, 0), start, nothing) as again:
        tap, index, total = again.params
        b.jump_if(b.le(taps.length, tap), done, total)
        weight = b.load(field("input", F32), element(b, taps.weights, tap, F32))
        value = b.mul(read(index), spread(b, weight, lanes))
        total = b.add(total, value) if fold == "sum" else b.select(b.lt(total, value), value, total)
        index = b.add(index, 1)
        b.repeat(
            again,
            b.add(tap, 1),
            b.select(b.eq(index, period), 0, index) if period else index,
            total,
        )
    return done.params[0]


def _along_line(
    b: ir.Builder,
    taps: _Taps,
    kind: tuple[Source, Fold, Edges],
    line: tuple[Value, Value, Value],
    index: Value,
    lanes: int,
) -> Value:
    """Around `index`, on the line (place of its first pixel, pixels between two, length)."""
    (source, fold, edges), (first, step, length) = kind, line

    def read(index: Value) -> Value:
        index = index if edges == "wrap" else within(b, index, length, edges)
        place = element(b, first, b.mul(index, step), source.type)
        return unpacked(b, load_run(b, field("input", source.type), place, lanes), source, F32)

    start = b.add(index, taps.first)
    if edges == "wrap":
        return _folded(b, taps, fold, read, within(b, start, length, edges), lanes, length)
    return _folded(b, taps, fold, read, start, lanes)


def along_axis(b: ir.Builder, arguments: Value, term: Term, x: Value, y: Value, z: Value) -> Value:
    """The term "taps" at one pixel."""
    source, fold, edges, axis = term.attr
    width, height = (argument(b, arguments, Word.EXTENTS + each) for each in (0, 1))
    top = b.mul(b.mul(z, height), width)
    pixel = b.add(top, x if axis else b.mul(y, width))
    first = element(b, argument(b, arguments, term.word), pixel, source.type)
    line = (first, width, height) if axis else (first, ir.constant(I64, 1), width)
    taps = _Taps.at(b, arguments, term.word + 1)
    return _along_line(b, taps, (source, fold, edges), line, y if axis else x, 1)


def result_at(b: ir.Builder, arguments: Value, scratch: Value, term: Term, column: Value) -> Value:
    """The term "filter" in the row that `prepare_row` was last called for."""
    row = b.add(scratch, argument(b, arguments, term.word + 1))
    return b.load(_SCRATCH, element(b, row, column, F32))


def prepare_row(
    b: ir.Builder, arguments: Value, scratch: Value, term: Term, z: Value, y: Value, lanes: int
) -> None:
    sides = (argument(b, arguments, word) for word in (Word.COLUMNS, Word.ROWS_PER_SLICE))
    b.call(_row_filter(term.attr, lanes), b.add(arguments, 8 * term.word), scratch, *sides, z, y)


@cache
def _row_filter(kind: tuple[Source, Fold, Edges], widest: int) -> ir.Function:
    function, b = ir.define("filter_row", [I64] * 6, ())
    words, scratch, width, height, z, y = function.params
    source, fold, edges = kind
    top = element(b, argument(b, words, 0), b.mul(b.mul(z, height), width), source.type)
    across, down = _Taps.at(b, words, 2), _Taps.at(b, words, 5)
    finished = b.add(scratch, argument(b, words, 1))
    margined = element(b, finished, width, F32)
    """Its first element is the column `across.first`, which is not above 0."""
    columns = element(b, margined, b.unary("neg", across.first), F32)

    def fill(row: Value, compute: Callable[[Value, int], Value]) -> None:
        done_up_to: Value = ir.constant(I64, 0)
        for lanes in dict.fromkeys((widest, 1)):
            with b.block(I64) as done, b.loop(done_up_to) as again:
                (x,) = again.params
                b.jump_if(b.lt(width, b.add(x, lanes)), done, x)
                store_run(b, _SCRATCH, element(b, row, x, F32), compute(x, lanes))
                b.repeat(again, b.add(x, lanes))
            (done_up_to,) = done.params

    def down_columns(x: Value, lanes: int) -> Value:
        line = element(b, top, x, source.type), width, height
        return _along_line(b, down, kind, line, y, lanes)

    def along_row(x: Value, lanes: int) -> Value:
        def read(index: Value) -> Value:
            return load_run(b, _SCRATCH, element(b, margined, index, F32), lanes)

        return _folded(b, across, fold, read, x, lanes)

    fill(columns, down_columns)
    beyond = b.add(width, b.sub(b.add(across.first, across.length), 1))
    for start, stop in ((across.first, ir.constant(I64, 0)), (width, beyond)):
        with b.count(stop, start) as x:
            nearest = b.load(_SCRATCH, element(b, columns, within(b, x, width, edges), F32))
            b.store(_SCRATCH, element(b, columns, x, F32), nearest)
    fill(finished, along_row)
    b.jump(function.exit)
    return function
