"""Escape analysis: keeps the fields of a record in registers where nothing else can see them.

A new record qualifies if its place is only ever used to load and store. The item's own record
qualifies field by field: those are loaded once at the start and stored once at the end.
"""

from collections import defaultdict
from collections.abc import Sequence

from kvass.ir import Field, Function, Label, Op, Rewriter, Value, constant, number, reachable, walk
from kvass.ir.opcodes import LOADS, STORES

Slot = tuple[Value, Field]


def promote(entries: Sequence[Function]) -> bool:
    """Returns whether anything changed. That can expose more, as when one record held another."""
    changed = False
    for function in reachable(entries):
        records = _local_records(function)
        if function in entries:
            records |= _own_records(function)
        if records:
            _Promoter(function, records).run(function)
            changed = True
    return changed


def _local_records(function: Function) -> dict[Value, list[Field]]:
    records: dict[Value, dict[Field, None]] = {}
    for op in walk(function.body):
        escaping = op.args
        if op.code == "alloc" and number(op.args[0]) == 1:
            records[op.results[0]] = {}
        elif op.code in ("load", "store"):
            records.get(op.args[0], {})[op.attr] = None
            escaping = op.args[1:]
        for value in escaping:
            records.pop(value, None)
    return {record: list(fields) for record, fields in records.items()}


def _own_records(entry: Function) -> dict[Value, list[Field]]:
    owned = [op.results[0] for op in entry.body if op.code == "own"]
    if not owned:
        return {}
    through: dict[Field, set[Value]] = defaultdict(set)
    stored = set()
    for function in reachable([entry]):
        for op in walk(function.body):
            if op.code in LOADS or op.code in STORES:
                through[op.attr].add(op.args[0])
            if op.code in STORES:
                stored.add(op.attr)
    return {
        record: [
            field
            for field, records in through.items()
            if record in records and (len(records) == 1 or field not in stored)
        ]
        for record in owned
    }


class _Promoter(Rewriter):
    def __init__(self, function: Function, records: dict[Value, list[Field]]) -> None:
        super().__init__()
        self.records = records
        self.current: dict[Slot, Value] = {}
        self.carried: dict[Label, list[Slot]] = {}
        self.exit = function.exit
        self.stored_at_exit: list[Slot] = []
        self.all_stored = _stored_slots(function.body)

    def rewrite(self, op: Op) -> Sequence[Value]:
        b, current = self.b, self.current
        match op.code:
            case "alloc" if op.results[0] in self.records:
                for field in self.records[op.results[0]]:
                    current[op.results[0], field] = constant(field.type, 0)
                return ()
            case "own" if op.results[0] in self.records:
                place = self.new(op.args)
                for field in self.records[op.results[0]]:
                    slot = op.results[0], field
                    current[slot] = b.load(field, *place)
                    if slot in self.all_stored:
                        self.stored_at_exit.append(slot)
                return place
            case "load" if (op.args[0], op.attr) in current:
                return (current[op.args[0], op.attr],)
            case "store" if (op.args[0], op.attr) in current:
                current[op.args[0], op.attr] = self.new(op.args)[1]
                return ()
            case "jump" if op.attr is self.exit:
                for record, field in self.stored_at_exit:
                    b.store(field, self.values[record], current[record, field])
            case "jump" | "repeat":
                carried = [current[slot] for slot in self.carried[op.attr]]
                leave = b.jump if op.code == "jump" else b.repeat
                leave(self.labels[op.attr], *self.new(op.args), *carried)
                return ()
            case "when":
                self.current = dict(current)
                super().rewrite(op)
                self.current = current
                return ()
            case "block" | "loop":
                return self.nest(op)
        return super().rewrite(op)

    def nest(self, op: Op) -> Sequence[Value]:
        """Slots that change inside become extra parameters of the label."""
        outside, stored = self.current, _stored_slots(op.body)
        slots = self.carried[op.attr] = [slot for slot in outside if slot in stored]
        initial, count = [outside[slot] for slot in slots], len(op.attr.params)
        self.current = dict(outside)
        if op.code == "loop":
            with self.b.loop(*self.new(op.args), *initial) as label:
                self.labels[op.attr] = label
                self.bind(op.attr.params, label.params[:count])
                self.current.update(zip(slots, label.params[count:], strict=True))
                self.body(op.body)
            return ()
        with self.b.block(*(value.type for value in (*op.results, *initial))) as label:
            self.labels[op.attr] = label
            self.body(op.body)
        self.current = outside | dict(zip(slots, label.params[count:], strict=True))
        return label.params[:count]


def _stored_slots(body: list[Op]) -> set[Slot]:
    return {(op.args[0], op.attr) for op in walk(body) if op.code == "store"}
