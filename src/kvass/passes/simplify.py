"""Tidies each function: folds, shares loads, and turns small branches into selects."""

from collections import Counter
from collections.abc import Iterable, Sequence

from kvass.ir import (
    OPCODES,
    Builder,
    Effect,
    Field,
    Function,
    Label,
    Op,
    Rewriter,
    Value,
    reachable,
    walk,
)
from kvass.passes.summaries import Writes

_WASTE_ALLOWED = 10
"""How much more than its cheapest arm a branch may cost once it is made of selects."""


def simplify(entries: Sequence[Function], *, speculates: bool = False) -> None:
    """If it `speculates`, a branch between two fields of one record becomes two loads."""
    functions = reachable(entries)
    writes = Writes(functions)
    for function in functions:
        if not speculates or any(map(_reads_a_record, walk(function.body))):
            Simplifier(writes, speculates).run(function)


def _reads_a_record(op: Op) -> bool:
    """As opposed to an array, whose size is not its layout's."""
    return op.code == "load" and not op.attr.external


class Simplifier(Rewriter):
    def __init__(self, writes: Writes, speculates: bool = False) -> None:
        super().__init__()
        self.writes, self.speculates = writes, speculates
        # A load is known under the number of stores to its field so far, so a store hides it.
        self.stores: Counter[Field] = Counter()

    def rewrite(self, op: Op) -> Sequence[Value]:
        match op.code:
            case "load" if not op.attr.volatile:
                (record,) = self.new(op.args)
                key = (op.attr, record, self.stores[op.attr])
                if key not in self.b.known:
                    self.b.known[key] = self.b.load(op.attr, record)
                    if self.speculates and _reads_a_record(op):
                        self.b.known[op.attr.layout, record] = record  # so all of it can be read
                return (self.b.known[key],)
            case "store":
                record, value = self.new(op.args)
                self.stores[op.attr] += 1
                self.b.known[op.attr, record, self.stores[op.attr]] = value
            case "call":
                self.stores.update(self.writes.of[op.attr])
            case "loop":
                self.loop(op)
                return ()
        return super().rewrite(op)

    def loop(self, op: Op) -> None:
        initial, last = self.new(op.args), op.body[-1]
        if last.code != "repeat":
            self.bind(op.attr.params, initial)
            self.body(op.body)
            return
        self.stores.update(self.writes.within(op.body))
        with self.b.loop(*initial) as label:
            self.labels[op.attr] = label
            for index, param in enumerate(op.attr.params):
                invariant = last.args[index] in (param, op.args[index])
                self.values[param] = (initial if invariant else label.params)[index]
            self.body(op.body)

    def block(self, old: Label, body: list[Op]) -> Sequence[Value]:
        b, first_jump = self.b, len(self.b.jumps)
        results = super().block(old, body)
        label = self.labels[old]
        if not b.body or b.body[-1].attr is not label:
            return results
        jumps = [jump for jump in b.jumps[first_jump:] if jump.attr is label]
        reshaped = _unnest(b, jumps) if len(jumps) == 1 else _flatten(b)
        if reshaped is not None:
            return reshaped
        columns = zip(*(jump.args for jump in jumps), strict=True)
        return [
            column[0] if len(set(column)) == 1 and column[0].age < label.age else result
            for result, column in zip(results, columns, strict=True)
        ]


def _unnest(b: Builder, jumps: list[Op]) -> Sequence[Value] | None:
    """Dissolve the last block if its only way out is the end of one `when`."""
    body = b.body[-1].body
    for index, op in enumerate(body):
        if op.code == "when" and op.body[-1] is jumps[0]:
            b.body.pop()
            b.extend(body[:index])
            with b.when(b.not_(op.args[0])):
                b.extend(body[index + 1 :])
            b.extend(op.body[:-1])
            return jumps[0].args
    return None


def _cost(ops: Iterable[Op]) -> int:
    return sum(OPCODES[op.code].cost for op in ops)


def _flatten(b: Builder) -> Sequence[Value] | None:
    """Replace the last block with selects, if its arms are safe to run and little is wasted.

    The arms of a dispatch on a tag are often the same arithmetic, and then nothing is left of it.
    """
    block = b.body[-1]
    for op in walk(block.body):
        local = op.code == "when" or (op.code == "jump" and op.attr is block.attr)
        is_safe = op.code == "load" and (op.attr.layout, op.args[0]) in b.known
        if not (local or is_safe or op.effect is Effect.PURE):
            return None
    copier = Rewriter()
    copier.b = b
    outer, known = b.body, len(b.known)
    flat: list[Op] = []
    b.body = flat
    results, cheapest = _selects(copier, block.body)
    b.body = outer
    if _cost(flat) > cheapest + len(results) + _WASTE_ALLOWED:
        b.forget_since(known)
        return None
    outer[-1:] = flat
    return results


def _selects(copier: Rewriter, body: list[Op]) -> tuple[Sequence[Value], int]:
    """What `body` jumps out with, and the cost of the cheapest way through it."""
    index = next(index for index, op in enumerate(body) if op.effect is Effect.CONTROL)
    prefix, op = body[:index], body[index]
    copier.body(prefix)
    if op.code == "jump":
        return copier.new(op.args), _cost(prefix)
    (test,) = copier.new(op.args)
    taken, taken_cost = _selects(copier, op.body)
    other, other_cost = _selects(copier, body[index + 1 :])
    results = [copier.b.select(test, x, y) for x, y in zip(taken, other, strict=True)]
    return results, _cost(prefix) + min(taken_cost, other_cost)
