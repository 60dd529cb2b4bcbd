"""The function that a device runs for each item: fetch its arguments, call, store the result."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from typing import Any

from kvass import ir
from kvass.errors import RaceError
from kvass.library.intrinsics import Buffer
from kvass.library.iterators import check_finished
from kvass.live.protocol import Arguments, Signature
from kvass.python import arrays, calls, deferral, intrinsics, raising, records, tuples, values
from kvass.python import types as t
from kvass.python.context import Context
from kvass.python.shapes import Access, Cell, Fact, Shape
from kvass.python.values import Value
from kvass.python.world import World, reachable

_HEAD, _LAST = (None, "head"), (None, "last")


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
        self.replay = world.specialise((self, "replay"), "replay", [t.WORD, t.WORD], self._replay)
        """Runs the updates that a wave of items has left waiting."""
        self.specs = [self.spec, self.replay] if world.lessons.sharing else [self.spec]
        self.item_types: list[t.Type] = []
        self.result_type: t.Type = t.NEVER
        self.defined_at: ir.Trace = ()
        self.writes: list[Access] = []
        self.writes_arrays = False
        self.reach = Reach()
        self._contested: set[Shape] = set()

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
        if cx.world.lessons.sharing:
            index = self._start_log(cx, arguments.leaf, index.leaf)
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

    def _start_log(self, cx: Context, arguments: ir.Value, in_wave: ir.Value) -> Value:
        """Returns the item's index in the whole call."""
        b = cx.b
        head = b.element(deferral.HEAD.layout, b.load(Arguments.heads, arguments), in_wave)
        b.store(deferral.HEAD, head, 0)
        cx.env[_HEAD], cx.env[_LAST] = values.word(head), values.word(ir.constant(ir.REF, 0))
        first = b.load(ir.Launch.first_item, b.get(ir.Worker.launch))
        return values.word(b.add(b.convert(first, ir.I64), in_wave))

    def _replay(self, cx: Context, arguments: Value, _: Value) -> Value:
        b = cx.b
        state = self._new_state(cx, b.load(Arguments.count, arguments.leaf))
        deferral.open_log(cx, 0, 0)
        heads = b.load(Arguments.heads, arguments.leaf)
        cx.count(
            self,
            b.load(Arguments.wave_size, arguments.leaf),
            lambda index: deferral.replay(cx, b.element(deferral.HEAD.layout, heads, index)),
        )
        if cx.read(self.world.prints):
            is_quiet = values.is_among(cx, records.load(cx, state, "printed"), [t.UNSET])
            raising.throw_if(cx, b.not_(is_quiet), RaceError, "an update of a shared object prints")
        return values.NONE

    def _new_state(self, cx: Context, index: ir.Value) -> Value:
        state = records.allocate(cx, self.world.item_state, {"index": tuples.as_size(cx, index)})
        cx.item_state = values.word(state.leaf)
        return state

    def _run_item(
        self, cx: Context, function: Value, arguments: ir.Value, index: ir.Value
    ) -> Value:
        given = len(self.columns) - self.signature.out_is_column
        items = [self._item(cx, arguments, position, index) for position in range(given)]
        self.item_types = [item.type for item in items]
        state = self._new_state(cx, index)
        if _HEAD in cx.env:
            deferral.open_log(cx, cx.env[_HEAD].leaf, cx.env[_LAST].leaf)
        result = calls.call(cx, function, items)
        if cx.read(self.world.suspends):
            calls.call_library(cx, check_finished, intrinsics.unfinished_blocks(cx))
        self._note_last_entry(cx)
        if cx.read(self.world.prints):
            printed = Value(t.Ref(self.printed), [cx.b.load(Arguments.printed, arguments)])
            records.store(
                cx, records.element(cx, printed, index), "item", records.load(cx, state, "printed")
            )
        return result

    def _note_last_entry(self, cx: Context) -> None:
        """The items of a block share one log."""
        if _HEAD in cx.env:
            cx.env[_LAST] = values.word(deferral.last_entry(cx))

    def _fold_block(self, cx: Context, pair: Value, arguments: ir.Value, block: ir.Value) -> Value:
        b, (op, function) = cx.b, values.unpack(cx, pair)
        size, count = b.load(Arguments.block_size, arguments), b.load(Arguments.count, arguments)
        first, total = b.mul(block, size), (self, "total")
        rest = b.sub(b.select(b.lt(size, left := b.sub(count, first)), size, left), 1)

        def add(offset: ir.Value) -> None:
            result = self._run_item(cx, function, arguments, b.add(first, b.add(offset, 1)))
            cx.env[total] = calls.call(cx, op, [cx.env[total], result])
            self._note_last_entry(cx)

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
        if cx.world.lessons.sharing:
            return item
        for member in item.type.members:
            if isinstance(member, t.Ref) and member.shape.root in self._contested:
                with cx.join() as safe:
                    safe.arrive_if(cx.b.not_(values.is_among(cx, item, [member])))
                    record = values.project(cx, item, member).leaf
                    shared = cx.b.load(records.shared_field(cx, member.shape.root), record)
                    records.require_unshared(cx, shared)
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
        specs = [spec for spec, _ in reachable(self.specs)]
        accesses = [
            each._replace(shape=each.shape.root) for spec in specs for each in spec.accesses
        ]
        self.writes = [access for access in accesses if access.writes]
        foreign = {(each.shape, each.name) for each in accesses if not each.through_item}
        for write in self.writes:
            is_contested = write.through_item and (write.shape, write.name) in foreign
            if is_contested and write.shape not in self._contested:
                self._contested.add(write.shape)
                self.spec.stale = True
        self.writes_arrays = any(spec.writes_arrays for spec in specs)
        is_simple = all(write.through_item for write in self.writes) and not self._contested
        used = {(each.shape, each.name) for each in accesses}
        used.add((self.world.captures.roots, self.function_slot))
        self.reach.update(used, needs_owners=self.writes_arrays or not is_simple)
        return self.spec.stale

    def written_layouts(self) -> set[ir.Layout]:
        """The kinds of record in which items may change the host's data."""
        shapes = [write.shape for write in self.writes]
        for write in self.writes:
            held = (cell.type for cell in write.shape.cells.values())
            shapes += [
                each.shape for each in held if isinstance(each, t.Ref) and records.is_buffer(each)
            ]
        return {shape.root.layout for shape in shapes} | (
            {arrays.ELEMENTS} if self.writes_arrays else set()
        )

    def written_cells(self) -> Iterator[Cell]:
        """The places in host objects that this kernel may change."""
        for write in self.writes:
            for name, cell in write.shape.cells.items():
                if name == write.name or (
                    write.name == "contents" and records.is_buffer(cell.type)
                ):
                    yield cell
