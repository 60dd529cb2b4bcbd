"""The function that a device runs for each item: fetch its arguments, call, store the result."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from typing import Any, Literal, NamedTuple

import numpy as np

from kvass import ir
from kvass.library.intrinsics import Buffer
from kvass.python import arrays, calls, records, tuples, values
from kvass.python import types as t
from kvass.python.captures import Arguments
from kvass.python.context import Context
from kvass.python.shapes import Access, Cell, Fact, Shape
from kvass.python.values import Value
from kvass.python.world import World, reachable

ColumnKind = Literal["objects", "range", "array"]


class Signature(NamedTuple):
    columns: tuple[ColumnKind, ...]
    """A column of objects holds each item. The others hold one range or array to index."""
    out: np.dtype[Any] | None
    """The type of one row of `out=`."""
    out_is_column: bool = False
    """The `out=` array stays on the device, as a last column that the function is not given."""
    folds: bool = False
    """The function is a pair, `(op, fn)`, and each result is the fold of a block of items."""


class Reach(Fact):
    """The attributes that a kernel uses, and whether its writes depend on who else reaches what."""

    attributes: Set[tuple[Shape, str]] = frozenset()
    needs_owners = False

    def update(self, attributes: Set[tuple[Shape, str]], needs_owners: bool) -> None:
        if (attributes, needs_owners) != (self.attributes, self.needs_owners):
            self.attributes, self.needs_owners = attributes, needs_owners
            self.changed()


class Kernel:
    def __init__(self, world: World, index: int, signature: Signature) -> None:
        self.world, self.signature = world, signature
        self.function_slot = f"function{index}"
        self.columns = [Shape(Buffer) for _ in signature.columns]
        self.results, self.printed = Shape(Buffer), Shape(Buffer)
        self.spec = world.specialise(self, "item", [t.WORD, t.WORD], self._lower)
        self.item_types: list[t.Type] = []
        self.result_type: t.Type = t.NEVER
        self.defined_at: ir.Trace = ()
        self.writes: list[Access] = []
        self.writes_arrays = False
        self.reach = Reach()
        self._contested: dict[Shape, tuple[ir.Trace, str]] = {}

    def observe(self, function: Any, columns: Sequence[Any]) -> None:
        observer = self.world.observer
        if function is not None:
            observer.observe(self.world.captures.roots.cell(self.function_slot), [function])
        for shape, kind, column in zip(self.columns, self.signature.columns, columns, strict=True):
            if column is not None:
                observer.observe(shape.cell("item"), column if kind == "objects" else [column])

    def _lower(self, cx: Context, arguments: Value, index: Value) -> Value:
        b = cx.b
        function = records.load(cx, cx.world.captures.record(cx), self.function_slot)
        run = self._fold_block if self.signature.folds else self._run_item
        result = run(cx, function, arguments.leaf, index.leaf)
        self.result_type = result.type
        b.trace = self.defined_at = calls.where_defined(function.type)
        place, row = b.load(Arguments.results, arguments.leaf), self.signature.out
        if row is None:
            results = Value(t.Ref(self.results), [place])
            records.store(cx, records.element(cx, results, index.leaf), "item", result)
        else:
            place = b.add(place, b.mul(index.leaf, row.itemsize))
            arrays.assign(
                cx, row, place, result, aligned=row.base.names is None or row.base.isalignedstruct
            )
        return values.NONE

    def _run_item(
        self, cx: Context, function: Value, arguments: ir.Value, index: ir.Value
    ) -> Value:
        given = len(self.columns) - self.signature.out_is_column
        items = [self._item(cx, arguments, position, index) for position in range(given)]
        self.item_types = [item.type for item in items]
        state = records.allocate(cx, self.world.item_state, {"index": tuples.as_size(cx, index)})
        cx.item_state = values.word(state.leaf)
        result = calls.call(cx, function, items)
        if cx.read(self.world.prints):
            printed = Value(t.Ref(self.printed), [cx.b.load(Arguments.printed, arguments)])
            records.store(
                cx, records.element(cx, printed, index), "item", records.load(cx, state, "printed")
            )
        return result

    def _fold_block(self, cx: Context, pair: Value, arguments: ir.Value, block: ir.Value) -> Value:
        b, (op, function) = cx.b, values.unpack(cx, pair)
        size, count = b.load(Arguments.block_size, arguments), b.load(Arguments.count, arguments)
        first, total = b.mul(block, size), (self, "total")
        rest = b.sub(b.select(b.lt(size, left := b.sub(count, first)), size, left), 1)

        def add(offset: ir.Value) -> None:
            result = self._run_item(cx, function, arguments, b.add(first, b.add(offset, 1)))
            cx.env[total] = calls.call(cx, op, [cx.env[total], result])

        cx.env[total] = self._run_item(cx, function, arguments, first)
        cx.count(self, rest, add)
        return cx.env.pop(total)

    def _item(self, cx: Context, arguments: ir.Value, position: int, index: ir.Value) -> Value:
        b, shape, kind = cx.b, self.columns[position], self.signature.columns[position]
        column = Value(
            t.Ref(shape), [b.load(Arguments.column, b.add(arguments, Arguments.offset(position)))]
        )
        if kind == "objects":
            return self._own(cx, records.load(cx, records.element(cx, column, index), "item"))
        whole = records.load(cx, column, "item")
        if kind == "array":
            return cx.dispatch(whole, lambda one: arrays.get_row(cx, one, index))
        _, start, _, step = whole.leaves
        low, high = shape.cells["item"].int_bounds
        if high - low >= 1 << 64:
            return values.integer(b.add(start, b.mul(b.convert(index, ir.INT), step)))
        word = b.add(b.convert(start, ir.I64), b.mul(index, b.convert(step, ir.I64)))
        exact = b.convert(b.convert(word, ir.I64 if low else ir.U64), ir.INT)
        return values.integer(b.compute("assume", ir.INT, exact, attr=(low, high)))

    def _own(self, cx: Context, item: Value) -> Value:
        for member in item.type.members:
            if isinstance(member, t.Ref) and (contest := self._contested.get(member.shape.root)):
                cx.b.trace, what = contest
                with cx.join() as safe:
                    safe.arrive_if(cx.b.not_(values.is_among(cx, item, [member])))
                    record = values.project(cx, item, member).leaf
                    records.require_unshared(
                        cx, cx.b.load(records.shared_field(cx, member.shape.root), record), what
                    )
                cx.b.trace = ()
        owned = t.union_of(
            t.Ref(m.shape, own=True) if isinstance(m, t.Ref) else m for m in item.type.members
        )
        return Value(
            owned,
            cx.b.emit("own", [ir.REF], item.leaves) if isinstance(owned, t.Ref) else item.leaves,
        )

    def review_writes(self) -> bool:
        """Distinct items own themselves, unless a field that they write is reached another way.

        Then no other item may reach them at all. Returns whether that adds a check.
        """
        accesses = [
            access._replace(shape=access.shape.root, trace=callers + access.trace)
            for spec, callers in reachable([self.spec])
            for access in spec.accesses
        ]
        self.writes = [access for access in accesses if access.writes]
        foreign = {
            (each.shape, each.name): each.trace for each in accesses if not each.through_item
        }
        for write in self.writes:
            other = foreign.get((write.shape, write.name))
            if write.through_item and other is not None and write.shape not in self._contested:
                what = f"{write.shape.python_class.__name__}.{write.name}"
                where = (
                    f" (also used at line {other[-1].line} of {other[-1].file})" if other else ""
                )
                self._contested[write.shape] = write.trace, f"{what}{where} of an item"
                self.spec.stale = True
        self.writes_arrays = any(spec.writes_arrays for spec, _ in reachable([self.spec]))
        is_simple = all(write.through_item for write in self.writes) and not self._contested
        used = {(each.shape, each.name) for each in accesses}
        used.add((self.world.captures.roots, self.function_slot))
        self.reach.update(used, needs_owners=self.writes_arrays or not is_simple)
        return self.spec.stale

    def written_cells(self) -> Iterator[Cell]:
        """The places in host objects that this kernel may change."""
        for write in self.writes:
            for name, cell in write.shape.cells.items():
                if name == write.name or (
                    write.name == "contents" and records.is_buffer(cell.type)
                ):
                    yield cell
