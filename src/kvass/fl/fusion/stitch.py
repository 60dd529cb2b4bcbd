"""Joins the formulas of a recipe into one function that computes one pixel."""

from collections.abc import Iterator, Sequence
from functools import reduce

from kvass import ir
from kvass.fl.fusion import filters, windows
from kvass.fl.fusion.access import element, unpacked
from kvass.fl.fusion.recipe import Recipe, Source, Term, Word, argument, field, in_register
from kvass.ir import I32, I64, U8, U32, Value


def stitch(recipe: Recipe) -> ir.Function:
    """`pixel(arguments, scratch, slice, row, column)`. The row is counted within its slice."""
    function, b = ir.define("pixel", [I64] * 5, ())
    stitcher = _Stitcher(b, recipe, *function.params)
    values: list[Value] = []
    for term in recipe.terms:
        values.append(stitcher.term(term, [values[index] for index in term.inputs]))
    for target, place, _, members in stitcher.stores():
        b.store(target, place, _packed(b, [values[index] for index in members], target.type))
    b.jump(function.exit)
    return function


def copy_from_above(recipe: Recipe) -> ir.Function:
    """Stands in for `stitch(recipe)` in a row that is known to equal the one before."""
    function, b = ir.define("copy", [I64] * 5, ())
    stitcher = _Stitcher(b, recipe, *function.params)
    for target, place, pitch, _ in stitcher.stores():
        above = b.add(place, b.mul(stitcher.word(Word.COLUMNS), -pitch))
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
        self, first: Value, pitch: int, at: Sequence[Value], columns: int, rows: int
    ) -> Value:
        """In an array whose sides are the arguments `columns` and `rows`, with `pitch` bytes to a
        pixel.
        """
        b, (x, y, z) = self.b, at
        row = b.mul(b.add(b.mul(z, self.word(rows)), y), self.word(columns))
        return b.add(b.add(first, b.mul(row, pitch)), b.mul(x, pitch))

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
                place = self.place(self.word(word), term.type.size, self.coordinates, *sides)
                return b.convert(b.load(field("input", term.type), place), type)
            case "channel":
                return unpacked(b, inputs[0], Source(U32, term.attr), I32)
            case "lookup":
                table = b.add(self.arguments, 8 * word)
                return b.load(field("input", type), element(b, table, inputs[0], type))
            case "corner":
                return self.corner(word, term.type, *term.attr)
            case "window":
                return windows.Window(b, self.arguments, self.scratch, term).sum_at(self.indexes[0])
            case "filter":
                return filters.result_at(b, self.arguments, self.scratch, term, self.indexes[0])
            case "taps":
                return filters.along_axis(b, self.arguments, term, *self.coordinates)
        return self.apply(term, inputs)

    def apply(self, term: Term, inputs: Sequence[Value]) -> Value:
        """Copying the body through one builder shares the work that formulas have in common."""
        copier, function = ir.Rewriter(), term.attr.lowered.function
        copier.b = self.b
        copier.bind(function.params, inputs)
        (result,) = copier.block(function.exit, function.body)
        return self.b.and_(result, 255) if term.type is U8 else result

    def corner(self, word: int, type: ir.Type, axis: int, after: int) -> Value:
        b, at = self.b, list(self.indexes)
        lattice = b.shr(b.convert(at[axis], I32), self.word(word + 1, I32))
        at[axis] = b.convert(b.add(lattice, after), I64)
        place = self.place(self.word(word), type.size, at, word + 2, word + 3)
        return b.convert(b.load(field("input", type), place), in_register(type))

    def stores(self) -> Iterator[tuple[ir.Field, Value, int, Sequence[int]]]:
        """The field and place of each store, the bytes to the next pixel's, and its terms."""
        sides = Word.COLUMNS, Word.ROWS_PER_SLICE
        for word, (terms, type) in enumerate(self.recipe.targets, self.recipe.first_place):
            pitch = len(terms) * type.size
            place = self.place(self.word(word), pitch, self.indexes, *sides)
            if len(terms) > 1 and type.kind != "float":
                yield field("output", I32 if pitch == 4 else I64), place, pitch, terms
                continue
            for position, term in enumerate(terms):
                yield field("output", type), self.b.add(place, position * type.size), pitch, [term]


def _packed(b: ir.Builder, members: Sequence[Value], type: ir.Type) -> Value:
    """Side by side in one value of `type`. A float that goes into an integer is a whole one."""
    if type.kind == "float":
        return members[0]
    whole = [b.convert(each, I32) if each.type.kind == "float" else each for each in members]
    bits = type.bits // len(members)
    shifted = (b.shl(b.convert(each, type), bits * at) for at, each in enumerate(whole))
    return reduce(b.or_, shifted)
