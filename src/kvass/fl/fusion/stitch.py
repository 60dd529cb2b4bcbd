"""Joins the formulas of a recipe into one function that computes one pixel."""

from collections.abc import Iterator, Sequence
from functools import reduce

from kvass import ir
from kvass.fl.fusion import windows
from kvass.fl.fusion.recipe import (
    Recipe,
    Source,
    Term,
    Word,
    argument,
    element,
    field,
    in_register,
    unpacked,
)
from kvass.ir import I32, I64, U8, U32, Value


def stitch(recipe: Recipe) -> ir.Function:
    """`pixel(arguments, scratch, slice, row, column)`. The row is counted within its slice."""
    function, b = ir.define("pixel", [I64] * 5, ())
    stitcher = _Stitcher(b, recipe, *function.params)
    values: list[Value] = []
    for term in recipe.terms:
        values.append(stitcher.term(term, [values[index] for index in term.inputs]))
    stitcher.store([values[index] for index in recipe.outputs])
    b.jump(function.exit)
    return function


def copy_from_above(recipe: Recipe) -> ir.Function:
    """Stands in for `stitch(recipe)` in a row that is known to equal the one before."""
    function, b = ir.define("copy", [I64] * 5, ())
    stitcher = _Stitcher(b, recipe, *function.params)
    for target, place in stitcher.targets():
        above = b.add(place, b.mul(stitcher.word(Word.COLUMNS), -target.type.size))
        b.store(target, place, b.load(target, above))
    b.jump(function.exit)
    return function


class _Stitcher:
    def __init__(
        self, b: ir.Builder, recipe: Recipe, arguments: Value, scratch: Value, *indexes: Value
    ) -> None:
        self.b, self.recipe, self.arguments, self.scratch = b, recipe, arguments, scratch
        self.indexes = indexes[::-1]
        self.coordinates = [self.coordinate(axis) for axis in range(3)]
        self.windows = 0

    def word(self, word: int, type: ir.Type = I64) -> Value:
        return argument(self.b, self.arguments, word, type)

    def coordinate(self, axis: int) -> Value:
        b, index = self.b, self.indexes[axis]
        if not self.recipe.is_coarse[axis]:
            return index
        beyond = b.shl(b.convert(index, I32), self.word(Word.OCTAVES + axis, I32))
        extent = self.word(Word.EXTENTS + axis, I32)
        return b.convert(b.compute("remainder", I32, beyond, extent), I64)

    def place(
        self, first: Value, type: ir.Type, at: Sequence[Value], columns: int, rows: int
    ) -> Value:
        """In an array whose sides are the arguments `columns` and `rows`."""
        b, (x, y, z) = self.b, at
        row = b.mul(b.add(b.mul(z, self.word(rows)), y), self.word(columns))
        return element(b, element(b, first, row, type), x, type)

    def term(self, term: Term, inputs: Sequence[Value]) -> Value:
        b, word, type = self.b, term.word, in_register(term.type)
        match term.op:
            case "number":
                return self.word(word, type)
            case "coordinate":
                return b.convert(self.coordinates[term.attr], I32)
            case "extent":
                return self.word(Word.EXTENTS + term.attr, I32)
            case "load":
                sides = Word.EXTENTS, Word.EXTENTS + 1
                place = self.place(self.word(word), term.type, self.coordinates, *sides)
                return b.convert(b.load(field("input", term.type), place), type)
            case "channel":
                return unpacked(b, inputs[0], Source(U32, term.attr), I32)
            case "lookup":
                table = b.add(self.arguments, 8 * word)
                return b.load(field("input", type), element(b, table, inputs[0], type))
            case "corner":
                return self.corner(word, *term.attr)
            case "window":
                self.windows += 1
                window = windows.Window(b, self.arguments, self.scratch, self.windows - 1, term)
                return window.sum_at(self.indexes[0])
        return self.apply(term, inputs)

    def apply(self, term: Term, inputs: Sequence[Value]) -> Value:
        """Copying the body through one builder shares the work that formulas have in common."""
        copier, function = ir.Rewriter(), term.attr.function
        copier.b = self.b
        copier.bind(function.params, inputs)
        (result,) = copier.block(function.exit, function.body)
        return self.b.and_(result, 255) if term.type is U8 else result

    def corner(self, word: int, axis: int, after: int) -> Value:
        b, at = self.b, list(self.indexes)
        lattice = b.shr(b.convert(at[axis], I32), self.word(word + 1, I32))
        at[axis] = b.convert(b.add(lattice, after), I64)
        place = self.place(self.word(word), U8, at, word + 2, word + 3)
        return b.convert(b.load(field("input", U8), place), I32)

    def targets(self) -> Iterator[tuple[ir.Field, Value]]:
        """Where this pixel's results go."""
        recipe, sides = self.recipe, (Word.COLUMNS, Word.ROWS_PER_SLICE)
        types = [I32] if recipe.packs else [recipe.terms[index].type for index in recipe.outputs]
        for word, type in enumerate(types, recipe.first_place):
            yield field("output", type), self.place(self.word(word), type, self.indexes, *sides)

    def store(self, outputs: Sequence[Value]) -> None:
        b = self.b
        if self.recipe.packs:
            outputs = [reduce(b.or_, (b.shl(byte, 8 * at) for at, byte in enumerate(outputs)))]
        for value, (target, place) in zip(outputs, self.targets(), strict=True):
            b.store(target, place, b.convert(value, target.type))
