"""Finds bounds for every INT in the program, and which of them only need their low 64 bits."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from kvass.ir import INT, Constant, Function, Op, Value, number, operands, walk
from kvass.ir.types import EXACT_IN_DOUBLE
from kvass.passes.intervals import EVERY, SIGNED, TRANSFER, UNSIGNED, Interval, widen
from kvass.passes.prune import Node, closure, flows

SMALL = Interval(-(1 << 51) + 1, (1 << 51) - 1)
"""These integers convert to and from doubles cheaply in any vector instruction set."""

_EXACT_STEPS = 3
_LOW_BITS_SUFFICE = frozenset({"add", "sub", "mul", "neg", "and", "or", "xor", "select"})

Facts = dict[Value, Interval | None]
"""Tighter bounds that hold at one point, from the tests on the way there."""


class Ranges:
    """Unless `wide`, signed operands are assumed to give a signed result.

    That is nearly always true and keeps integers in one word. The assumption is checked like any
    other overflow, and the host answers an overflow by compiling again with `wide`.
    """

    def __init__(self, functions: list[Function], wide: bool) -> None:
        self.wide = wide
        self.of: dict[Node, Interval] = {}
        self.at_use: dict[Op, list[Interval]] = {}
        """The bounds of each INT operand where the operation uses it."""
        self.limits: dict[Op, Interval] = {}
        """The operations that may overflow, and the bounds that they must check."""
        self._growths: Counter[Node] = Counter()
        outlines = [_outline(function.body) for function in reversed(functions)]
        self._changed = True
        while self._changed:
            self._changed = False
            for outline in outlines:
                self._visit(outline, {})
        self.exact = self._find_exact(functions)

    def _bounds(self, node: Node, facts: Facts) -> Interval | None:
        """None if no value has been seen to get here."""
        if isinstance(node, Constant):
            return Interval(node.value, node.value)
        return facts[node] if node in facts else self.of.get(node)

    def _include(self, node: Node, new: Interval | None, *, merges: bool) -> None:
        old = self.of.get(node)
        if new is None or (old and new.within(old)):
            return
        self._changed = True
        self._growths[node] += 1
        if old is None:
            self.of[node] = new
        elif merges and self._growths[node] > _EXACT_STEPS:
            self.of[node] = widen(old, new)
        else:
            self.of[node] = old.join(new)

    def _visit(self, outline: "Outline", facts: Facts) -> None:
        for op, passed, inside in outline:
            for target, source in passed:
                bounds = self._bounds(source, facts)
                self._include(target, bounds and bounds.meet(EVERY), merges=op.code != "load")
            if op.code == "when":
                self._visit(inside, self._refined(facts, op.args[0], True))
                facts = self._refined(facts, op.args[0], False)
            elif op.body:
                self._visit(inside, facts)
            elif not passed:
                self._evaluate(op, facts)

    def _evaluate(self, op: Op, facts: Facts) -> None:
        found = [self._bounds(arg, facts) for arg in op.args if arg.type is INT]
        bounds = [each for each in found if each]
        if len(bounds) < (1 if op.code == "select" else len(found)):
            return
        self.at_use[op] = bounds
        if op.results[0].type is INT:
            self._include(op.results[0], self._result(op, bounds), merges=False)

    def _result(self, op: Op, bounds: list[Interval]) -> Interval | None:
        match op.code:
            case "select":
                return bounds[0].join(bounds[-1]).meet(EVERY)
            case "assume":
                return bounds[0].meet(op.attr)
            case "extract":
                return Interval(-EXACT_IN_DOUBLE, EXACT_IN_DOUBLE)
            case "convert" if op.args[0].type.kind == "float":
                self.limits[op] = EVERY if self.wide else SMALL
                return self.limits[op]
            case "convert":
                return Interval(*op.args[0].type.bounds)
            case "and" if (mask := bounds[_mask_position(op)]).within(UNSIGNED):
                return Interval(0, mask.high)
        result = TRANSFER[op.code](*bounds)
        narrow = not self.wide and all(each.within(SIGNED) for each in bounds)
        limit = SIGNED if narrow else EVERY
        if result.within(limit):
            self.limits.pop(op, None)
            return result
        self.limits[op] = limit
        return result.meet(limit) or limit

    def _refined(self, facts: Facts, test: Value, truth: bool) -> Facts:
        op = test.op
        if op is None:
            return facts
        if op.code == "xor" and number(op.args[1]):
            return self._refined(facts, op.args[0], not truth)
        if op.code == ("and" if truth else "or"):
            return self._refined(self._refined(facts, op.args[0], truth), op.args[1], truth)
        if op.code not in ("lt", "le") or op.args[0].type is not INT:
            return facts
        lesser, greater = op.args if truth else op.args[::-1]
        gap = int((op.code == "lt") == truth)
        below, above = self._bounds(lesser, facts), self._bounds(greater, facts)
        if below is None or above is None:
            return facts
        return facts | {
            lesser: below.meet((below.low, above.high - gap)),
            greater: above.meet((below.low + gap, above.high)),
        }

    def masked(self, op: Op) -> Value | None:
        """The operand of an `and` whose upper bits the other operand is sure to clear."""
        if op.code != "and" or op not in self.at_use:
            return None
        mask = _mask_position(op)
        return op.args[1 - mask] if self.at_use[op][mask].within(UNSIGNED) else None

    def _find_exact(self, functions: list[Function]) -> set[Node]:
        """Everything else may wrap, because only a mask ever sees it."""
        roots: list[Node] = []
        needs: dict[Node, list[Node]] = defaultdict(list)
        for op in (op for function in functions for op in walk(function.body)):
            if passed := list(flows(op)):
                for target, source in passed:
                    needs[target].append(source)
            elif op.code in _LOW_BITS_SUFFICE and op.results[0].type is INT:
                needs[op.results[0]] += op.args
                if masked := self.masked(op):
                    needs[op.results[0]].remove(masked)
            elif op.code == "shl" and op.results[0].type is INT:
                needs[op.results[0]].append(op.args[0])
                roots.append(op.args[1])
            else:
                roots += [arg for arg in op.args if arg.type is INT]
        return closure(roots, needs)


def _mask_position(op: Op) -> int:
    """Which operand of an `and` looks like the mask. Any answer is correct, if it never changes."""
    if isinstance(op.args[1], Constant):
        return 1
    suspicion = [_overflow_suspicion(arg, depth=3) for arg in op.args]
    return 0 if suspicion[0] < suspicion[1] else 1


def _overflow_suspicion(value: Value, depth: int) -> int:
    if value.op is None or value.op.code not in _LOW_BITS_SUFFICE | {"shl"} or depth == 0:
        return 0
    if (terms := operands(value, "sub")) and number(terms[1]) == 1:
        return 0  # size - 1
    return 1 + sum(_overflow_suspicion(arg, depth - 1) for arg in value.op.args)


Outline = list[tuple[Op, Sequence[tuple[Node, Node]], "Outline"]]


def _outline(body: list[Op]) -> Outline:
    """The operations that matter here, each with the INTs that it passes on and its own body."""
    outline: Outline = []
    for op in body:
        passed = [(target, source) for target, source in flows(op) if target.type is INT]
        if op.body or passed or any(value.type is INT for value in (*op.args, *op.results)):
            outline.append((op, passed, _outline(op.body)))
    return outline
