"""The copier's entry points, generated for one program."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from kvass import ir
from kvass.heap import cpython as py
from kvass.heap import ledger
from kvass.heap.inward import ALL_OWN, NO, NOBODY_OWNS, YES, Reader, Way
from kvass.heap.ledger import STATE_OFFSET, Entry, Ledger, State
from kvass.heap.outward import Writer
from kvass.live.protocol import Arguments, Descriptor
from kvass.python import records, values
from kvass.python import types as t
from kvass.python.context import Context
from kvass.python.kernel import Kernel
from kvass.python.refusal import Refusal
from kvass.python.shapes import Fact, Shape
from kvass.python.values import Value
from kvass.python.world import Specialisation, World, reachable


class Copier:
    """Each entry takes the copier's launch record, and leaves any answer in `State.result`."""

    def __init__(self, world: World, kernels: Sequence[Kernel], *, resident: bool) -> None:
        self.world, self.kernels = world, kernels
        self.resident = resident
        self.constants, self.ledger = py.Constants(), Ledger()
        self._kinds: dict[Shape, int] = {}
        self._claimed: dict[Shape, None] = {}
        self._made: dict[Shape, None] = {}
        self._shapes = Fact()
        self._literals: set[str] = set()
        self._literals_grew = Fact()
        self.common: list[Specialisation] = []
        self.rare: list[Specialisation] = []
        """Only compiled to machine code when one is needed."""
        for index, kernel in enumerate(kernels):
            self._define(self.common, f"copy_roots_{index}", 1, partial(self._copy_roots, kernel))
            for position in range(len(kernel.columns)):
                self._define(
                    self.common,
                    f"copy_column_{index}_{position}",
                    3,
                    partial(self._copy_column, kernel, position),
                )
            if kernel.signature.out is None:
                make = partial(self._make_list, kernel, kernel.results)
                self._define(self.common, f"make_results_{index}", 3, make)
            make = partial(self._make_list, kernel, kernel.printed)
            self._define(self.rare, f"make_printed_{index}", 3, make)
        self._define(self.common, "write_back", 1, self._write_back)
        self._define(self.rare, "make_exception", 2, self._make_exception)
        if resident:
            self._define(self.common, "forget", 1, lambda cx, kept: self.ledger.forget(cx.b, kept))
            self._define(self.rare, "refresh", 1, self._refresh)

    def _define(
        self, group: list[Specialisation], name: str, arity: int, body: Callable[..., None]
    ) -> None:
        def build(cx: Context, launch: Value, *args: Value) -> Value:
            b = cx.b
            b.set(ir.Worker.launch, launch.leaf)
            b.set(ir.Worker.item, 0)
            b.set(State.current, b.add(launch.leaf, STATE_OFFSET))
            b.set(py.Constants.items, ledger.read(b, State.constants))
            b.set(ir.Worker.arena_top, ledger.read(b, State.top))
            b.set(ir.Worker.arena_end, ledger.read(b, State.end))
            if name.startswith(("copy", "refresh")):
                self._provide_literals(cx, launch.leaf)
            body(cx, *(arg.leaf for arg in args))
            ledger.write(b, State.top, b.get(ir.Worker.arena_top))
            return values.NONE

        group.append(self.world.specialise(name, name, [t.WORD] * (1 + arity), build))

    def _provide_literals(self, cx: Context, launch: ir.Value) -> None:
        """Hashing a key runs compiled code, which finds its literals through the launch."""
        b, captures = cx.b, self.world.captures
        cx.read(self._literals_grew)
        if self._literals:
            roots = Value(t.Ref(captures.roots), [b.alloc(captures.roots.layout)])
            b.store(ir.Launch.arguments, launch, arguments := b.alloc(Arguments.layout))
            b.store(Arguments.roots, arguments, roots.leaf)
            for slot in sorted(self._literals & captures.getters.keys()):
                live = self.constants.get(b, captures.getters[slot]())
                Reader(cx, self).copy_into(roots, slot, live, Way(ALL_OWN, NO))

    def settle(self) -> bool:
        """Returns whether anything had to be lowered."""
        worked = self.world.settle(self.common + self.rare)
        literals = {slot for spec, _ in reachable(self.common) for slot in spec.literals}
        if not literals <= self._literals:
            self._literals |= literals
            self._literals_grew.changed()
            return True
        return worked

    def kind(self, shape: Shape, *, is_new: bool = False) -> int:
        """The number by which the ledger knows a shape."""
        shapes = self._made if is_new else self._claimed
        if shape not in shapes:
            shapes[shape] = None
            self._shapes.changed()
        return self._kinds.setdefault(shape, ledger.FIRST_SHAPE + len(self._kinds))

    def is_followed(self, cx: Context, kernels: Sequence[Kernel], shape: Shape, name: str) -> bool:
        """Whether an item that reaches this attribute counts as reaching what it holds."""
        reaches = [cx.read(kernel.reach) for kernel in kernels]
        return any(each.needs_owners and (shape, name) in each.attributes for each in reaches)

    def _switch(
        self, cx: Context, entry: ir.Value, cases: Mapping[int, Callable[[], None]]
    ) -> None:
        kind = cx.b.load(Entry.kind, entry)
        with cx.join() as done:
            for number, case in cases.items():
                done.arrive_if(cx.b.eq(kind, number), case)

    def _current(self, cx: Context, shapes: dict[Shape, None]) -> list[Shape]:
        cx.read(self._shapes)
        return [cx.read(shape) for shape in shapes if shape.root is shape]

    def _call(self, cx: Context, name: str, body: Callable[[Context], None]) -> None:
        def build(cx: Context) -> Value:
            body(cx)
            return values.NONE

        self.world.call(cx, self.world.specialise(name, name, [], build), [])

    # Into the heap

    def drain_in(self, cx: Context, *, only_if: bool = True) -> None:
        if only_if:
            self._call(cx, "fill_queued", lambda cx: _drain(cx, partial(self._fill, cx)))

    def _fill(self, cx: Context, entry: ir.Value) -> None:
        b, reader = cx.b, Reader(cx, self)

        def mark_array() -> None:
            shared = b.convert(b.lt(b.load(Entry.owner, entry), 0), ir.I64)
            b.store(Descriptor.shared, b.load(Entry.record, entry), shared)

        cases = {
            self._kinds[shape]: partial(reader.fill, shape, entry)
            for shape in self._current(cx, self._claimed)
        }
        self._switch(cx, entry, {**cases, ledger.ARRAY: mark_array})

    def _copy_roots(self, kernel: Kernel, cx: Context, objects: ir.Value) -> None:
        """From a tuple of the function and then each capture."""
        captures, reader = self.world.captures, Reader(cx, self)
        roots = Value(t.Ref(cx.read(captures.roots)), [cx.b.alloc(captures.roots.layout)])
        for index, slot in enumerate([kernel.function_slot, *captures.getters]):
            object = py.peek(cx.b, objects, py.TUPLE_ITEMS + 8 * index)
            is_followed = self.is_followed(cx, [kernel], captures.roots, slot)
            reader.copy_into(roots, slot, object, Way(ALL_OWN if is_followed else NOBODY_OWNS, NO))
        self.drain_in(cx)
        ledger.write(cx.b, State.result, roots.leaf)

    def _copy_column(
        self,
        kernel: Kernel,
        position: int,
        cx: Context,
        source: ir.Value,
        count: ir.Value,
        owner: ir.Value,
    ) -> None:
        """From a list of the items, or from a list of one range or array, which has `owner`."""
        shape = cx.read(kernel.columns[position])
        column = records.new_buffer(cx, shape, count)
        holds_items = kernel.signature.columns[position] == "objects"
        is_only_way = self.is_only_way(cx, shape) if holds_items else NO
        has_records = any(
            isinstance(part, t.Ref | t.Array | t.Str)
            for part in t.parts_of(shape.cells["item"].type)
        )
        cares = cx.read(kernel.reach).needs_owners
        Reader(cx, self).fill_buffer(
            column,
            py.list_items(cx.b, source),
            count,
            lambda index: Way(
                (index if holds_items else owner) if cares else NOBODY_OWNS, is_only_way
            ),
            lambda: self.drain_in(cx, only_if=has_records),  # while the item is still in the cache
        )
        ledger.write(cx.b, State.result, column.leaf)

    def is_only_way(self, cx: Context, buffer: Shape) -> ir.Value:
        """The ledger does not know the list behind a column, so that list can be met twice.

        Then its items have one reference and still two ways lead to them.
        """

        def keys(shape: Shape) -> set[object]:
            parts = t.parts_of(cx.read(shape.cell("item")).observed)
            return {part.key for part in parts if isinstance(part, t.Ref | t.Array)}

        rivals = [shape for kernel in self.kernels for shape in kernel.columns]
        if buffer in rivals:
            for shape in self._current(cx, self._claimed):
                parts = (cell.type for cell in shape.cells.values())
                rivals += [
                    p.shape.root for p in parts if isinstance(p, t.Ref) and records.is_buffer(p)
                ]
        return (
            NO if any(keys(buffer) & keys(each) for each in rivals if each is not buffer) else YES
        )

    def _refresh(self, cx: Context, object: ir.Value) -> None:
        """Copy a resident object again, into the same record. Gives that, or zero, and its size."""
        b = cx.b
        _, index = b.call(self.ledger.find, object)
        ledger.write(b, State.result, 0)
        with cx.join() as done:
            done.arrive_if(b.lt(index, 0))
            entry = ledger.entry_at(b, index)
            ledger.write(b, State.result, b.load(Entry.record, entry))
            shapes = self._current(cx, self._claimed)
            sizes = {
                self._kinds[s]: partial(ledger.write, b, State.result_size, b.sizeof(s.layout))
                for s in shapes
            }
            self._switch(cx, entry, sizes)
            self._fill(cx, entry)
            self.drain_in(cx)

    # Out of it

    def drain_out(self, cx: Context) -> None:
        self._call(cx, "publish_queued", lambda cx: _drain(cx, partial(self._publish, cx)))

    def _publish(self, cx: Context, entry: ir.Value) -> None:
        b, writer = cx.b, Writer(cx, self, keeps_numpy=True)

        def copy_array_back() -> None:
            descriptor = b.load(Entry.record, entry)
            with b.if_(b.ne(b.load(Descriptor.dirty, descriptor), 0)):
                py.call(
                    b,
                    "memcpy",
                    *(
                        b.load(field, descriptor)
                        for field in (Descriptor.low, Descriptor.place, Descriptor.size)
                    ),
                )

        cases: dict[int, Callable[[], None]] = {ledger.ARRAY: copy_array_back}
        for shape in self._current(cx, self._claimed):
            if shape.written:
                cases[self._kinds[shape]] = partial(writer.publish, shape, entry, is_new=False)
        for shape in self._current(cx, self._made):
            cases[-self._kinds[shape]] = partial(writer.publish, shape, entry, is_new=True)
        self._switch(cx, entry, cases)

    def _write_back(self, cx: Context, first: ir.Value) -> None:
        ledger.write(cx.b, State.cursor, first)
        self.drain_out(cx)

    def _make_list(
        self,
        kernel: Kernel,
        buffer: Shape,
        cx: Context,
        place: ir.Value,
        count: ir.Value,
        holder: ir.Value,
    ) -> None:
        """Appends a list of the buffer's items to `holder`."""
        b = cx.b
        b.trace = kernel.defined_at
        results = py.new(b, "PyList_New", count)
        py.checked(b, "PyList_Append", holder, results)
        py.decref(b, results)
        Writer(cx, self, keeps_numpy=False).fill_items(
            py.list_items(b, results), Value(t.Ref(buffer), [place]), count
        )

    def _make_exception(self, cx: Context, place: ir.Value, reason: ir.Value) -> None:
        """Appends a function that makes it to the objects that are kept alive."""
        b, roots = cx.b, Value(t.Ref(cx.read(self.world.captures.roots)), [place])

        def make(slot: str) -> None:
            writer = Writer(cx, self, keeps_numpy=True, raising=True)
            ledger.write(b, State.cursor, ledger.read(b, State.length))
            parts = writer.write(records.load(cx, roots, slot))
            self.drain_out(cx)
            ledger.keep_alive(b, parts)
            py.decref(b, parts)

        with cx.join() as done:
            for number, failure in self.world.failures.values():
                if failure.slot:
                    done.arrive_if(b.eq(reason, number), partial(make, failure.slot))

    def require_self_contained(self) -> None:
        """Filling a dict or a set calls its keys' methods, before the rest has been copied."""
        for spec, callers in reachable(self.common):
            if spec.needs_launch_at is not None:
                raise Refusal(
                    "the keys of one of the host's dicts or sets have a __hash__ or __eq__ that "
                    "uses other objects",
                    "Store what is compared in an attribute, or use tuples as keys.",
                ).error(callers + spec.needs_launch_at)

    def mark_lasting(self) -> None:
        """Records that a result or a host object can reach must outlive their item's arena."""
        pending = [
            cell.type
            for kernel in self.kernels
            for cell in (
                *kernel.written_cells(),
                *kernel.results.cells.values(),
                *kernel.printed.cells.values(),
            )
        ]
        pending.append(t.Ref(self.world.log.entries))
        seen: set[Shape] = set()
        while pending:
            for part in t.parts_of(pending.pop()):
                if part == t.STR:
                    self.world.text_layout.lasting = True
                elif isinstance(part, t.Array) and part.may_be_new:
                    self.world.array_layout.lasting = True
                elif isinstance(part, t.Ref) and (shape := part.shape.root) not in seen:
                    seen.add(shape)
                    shape.layout.lasting = True
                    pending += [cell.type for cell in shape.cells.values()]

    def host_shapes(self) -> list[Shape]:
        return [shape for shape in self._claimed if shape.root is shape]


def holds_places(type: t.Type) -> bool:
    return any(isinstance(part, t.Ref | t.Array) or part == t.STR for part in t.parts_of(type))


def _drain(cx: Context, handle: Callable[[ir.Value], None]) -> None:
    """Handle each entry from the cursor on, and those that handling them adds."""
    b = cx.b
    with cx.join() as done:

        def step() -> None:
            cursor = ledger.read(b, State.cursor)
            done.arrive_if(b.le(ledger.read(b, State.length), cursor))
            ledger.write(b, State.cursor, b.add(cursor, 1))
            handle(ledger.entry_at(b, cursor))

        cx.loop(None, step)
