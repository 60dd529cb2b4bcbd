"""Replaces INT with machine words: one where its range allows, two otherwise, checked if needed."""

from collections.abc import Iterable, Sequence

from kvass.ir import (
    BOOL,
    F64,
    I32,
    I64,
    INT,
    U32,
    U64,
    Constant,
    Field,
    Function,
    Label,
    Op,
    Reason,
    Rewriter,
    Type,
    Value,
    constant,
    reachable,
)
from kvass.ir.opcodes import COMPARISONS
from kvass.ir.types import EXACT_IN_DOUBLE
from kvass.passes import words
from kvass.passes.intervals import EVERY, SIGNED, UNSIGNED, Interval, product_plus
from kvass.passes.prune import Node
from kvass.passes.ranges import SMALL, Ranges
from kvass.passes.words import Words

_ZERO = constant(I64, 0)
_UNREACHED = Interval(0, 0)
_TWO_WORDS = Interval(-(1 << 126), 1 << 126)


def lower_integers(entries: Sequence[Function], *, wide: bool) -> None:
    functions = reachable(entries)
    lowering = _Lowering(Ranges(functions, wide))
    signatures = {
        function: (lowering.label_for(function.params), lowering.label_for(function.exit.params))
        for function in functions
    }
    for function in functions:
        entry, lowering.labels[function.exit] = signatures[function]
        lowering.run_with(function, entry.params)
    for function, (entry, exit) in signatures.items():
        function.params, function.exit = entry.params, exit


class _Lowering(Rewriter):
    """An INT becomes its low word. Its high word is kept only if its range does not imply it."""

    def __init__(self, ranges: Ranges) -> None:
        super().__init__()
        self.ranges = ranges
        self.highs: dict[Value, Value] = {}
        self.fields: dict[Field, list[Field]] = {}

    def run_with(self, function: Function, params: Sequence[Value]) -> None:
        self.receive(function.params, params)
        self.run(function)

    def bounds(self, node: Node) -> Interval:
        if isinstance(node, Constant):
            return Interval(node.value, node.value)
        return self.ranges.of.get(node, _UNREACHED)

    def is_wide(self, node: Node) -> bool:
        if node.type is not INT or node not in self.ranges.exact:
            return False
        return not (self.bounds(node).within(SIGNED) or self.bounds(node).within(UNSIGNED))

    def types(self, nodes: Iterable[Node]) -> list[Type]:
        return [
            I64 if node.type is INT else node.type
            for node in nodes
            for _ in range(1 + self.is_wide(node))
        ]

    def label_for(self, params: Iterable[Value]) -> Label:
        return Label(self.types(params))

    def low(self, value: Value) -> Value:
        if isinstance(value, Constant) and value.type is INT:
            return constant(I64, value.value)
        return self.new([value])[0]

    def words(self, value: Value, bounds: Interval) -> Words:
        low = self.low(value)
        if isinstance(value, Constant):
            return Words(low, constant(I64, value.value >> 64))
        if bounds.low >= 0:
            return Words(low, _ZERO)
        return Words(low, self.b.shr(low, 63) if bounds.within(SIGNED) else self.highs[value])

    def send(self, sources: Sequence[Value], targets: Sequence[Node]) -> list[Value]:
        sent: list[Value] = []
        for source, target in zip(sources, targets, strict=True):
            if source.type is INT and target in self.ranges.exact:
                self.require_within([self.bounds(source)], EVERY)
            sent += (
                self.words(source, self.bounds(source))
                if self.is_wide(target)
                else [self.low(source)]
            )
        return sent

    def receive(
        self, old: Iterable[Value], new: Iterable[Value], like: Iterable[Node] = ()
    ) -> None:
        parts, models = iter(new), iter(like)
        for value in old:
            self.values[value] = next(parts)
            if self.is_wide(next(models, value)):
                self.highs[value] = next(parts)

    def require_within(self, bounds: Iterable[Interval], limit: Interval) -> None:
        """Only a constant can be too large from the start."""
        if not all(each.within(limit) for each in bounds):
            self.b.fail(Reason.OVERFLOW)

    def rewrite(self, op: Op) -> Sequence[Value]:
        b = self.b
        match op.code:
            case "block":
                with b.block(*self.types(op.results)) as label:
                    self.labels[op.attr] = label
                    self.body(op.body)
                self.receive(op.results, label.params)
            case "loop":
                with b.loop(*self.send(op.args, op.attr.params)) as label:
                    self.labels[op.attr] = label
                    self.receive(op.attr.params, label.params)
                    self.body(op.body)
            case "jump":
                b.jump(self.labels[op.attr], *self.send(op.args, op.attr.params))
            case "repeat":
                b.repeat(self.labels[op.attr], *self.send(op.args, op.attr.params))
            case "call":
                args, returned = self.send(op.args, op.attr.params), op.attr.exit.params
                self.receive(
                    op.results, b.emit("call", self.types(returned), args, op.attr), returned
                )
            case "load" if op.attr.type is INT:
                parts = [b.load(part, self.low(op.args[0])) for part in self.parts(op.attr)]
                self.receive(op.results, [b.convert(part, I64) for part in parts], [op.attr])
            case "store" if op.attr.type is INT:
                sent = self.send(op.args[1:], [op.attr])
                for part, word in zip(self.parts(op.attr), sent, strict=True):
                    b.store(part, self.low(op.args[0]), b.convert(word, part.type))
            case _ if op.results and op.results[0].type is INT:
                self.values[op.results[0]], self.highs[op.results[0]] = self.arithmetic(op)
            case _ if op.args and op.args[0].type is INT:
                return (self.observation(op),)
            case _:
                return super().rewrite(op)
        return ()

    def parts(self, field: Field) -> list[Field]:
        if field not in self.fields:
            small = field in self.ranges.exact and self.bounds(field).within(I32.bounds)
            parts = [Field(field.layout, field.name, I32 if small else I64)]
            if self.is_wide(field):
                parts.append(Field(field.layout, f"{field.name}.high", I32))
            self.fields[field] = parts
        return self.fields[field]

    def operands(self, op: Op) -> tuple[list[Words], list[Interval]]:
        args = [arg for arg in op.args if arg.type is INT]
        bounds = self.ranges.at_use.get(op, [])
        if len(bounds) != len(args):
            bounds = [self.bounds(arg) for arg in args]
        return [self.words(*pair) for pair in zip(args, bounds, strict=True)], bounds

    def observation(self, op: Op) -> Value:
        """An operation that takes INTs and gives something else."""
        b, target = self.b, op.results[0].type
        args, bounds = self.operands(op)
        if op.code in COMPARISONS:
            return self.compare(op.code, args, bounds)
        (x,), (limits,) = args, bounds
        if op.code == "embed" and not limits.within((-EXACT_IN_DOUBLE, EXACT_IN_DOUBLE)):
            inexact = b.lt(EXACT_IN_DOUBLE, words.magnitude(b, x))
            b.fail_if(inexact, Reason.OVERFLOW)
            limits = SIGNED
        if target.kind != "float":
            return b.convert(x.low, target)
        if limits.within(SMALL):
            return b.convert(b.compute("convert_small", F64, x.low), target)
        if limits.within(SIGNED):
            return b.convert(x.low, target)
        as_unsigned = b.convert(words.unsigned(b, x.low), target)
        return b.select(words.is_negative(b, x), b.convert(x.low, target), as_unsigned)

    def compare(self, code: str, args: list[Words], bounds: list[Interval]) -> Value:
        (x, y), (left, right) = args, bounds
        strict = int(code == "lt")
        if left.low + strict > right.high or (code == "eq" and left.high < right.low):
            return constant(BOOL, False)
        if code != "eq" and left.high + strict <= right.low:
            return constant(BOOL, True)
        if left.within(SIGNED) and right.within(SIGNED):
            return self.b.compute(code, BOOL, x.low, y.low)
        return words.compare(self.b, code, x, y)

    def arithmetic(self, op: Op) -> Words:
        b, code = self.b, op.code
        if code in ("convert", "extract"):
            return self.from_machine(op)
        if op.results[0] not in self.ranges.exact or self.ranges.masked(op):
            return Words(self.wrapped(op), _ZERO)
        args, bounds = self.operands(op)
        two_words_suffice = code in ("add", "sub", "and", "or", "xor")
        self.require_within(bounds, _TWO_WORDS if two_words_suffice else EVERY)
        limit = self.ranges.limits.get(op)
        if limit is SIGNED and code in ("add", "sub", "mul"):
            b.fail_if(self.overflows_signed(code, args, bounds), Reason.OVERFLOW)
            return Words(self.wrapped(op), _ZERO)
        result = self.exactly(op, args, bounds)
        if limit:
            fits = words.fits_signed(b, result)
            if limit is EVERY:
                fits = b.or_(fits, b.eq(result.high, 0))
            b.fail_if(b.not_(fits), Reason.OVERFLOW)
        return result

    def wrapped(self, op: Op) -> Value:
        """The low word of the result, from the low words of the operands."""
        b, args = self.b, [self.low(arg) for arg in op.args]
        if op.code == "shl":
            self.require_within([self.bounds(op.args[1])], EVERY)
            if self.bounds(op.args[1]).high < 64:
                return b.shl(*args)
            return b.select(b.le(64, words.unsigned(b, args[1])), 0, b.shl(*args))
        if op.code in ("add", "sub", "mul", "neg", "and", "or", "xor", "select"):
            return b.compute(op.code, I64, *args)
        return self.exactly(op, *self.operands(op)).low

    def overflows_signed(self, code: str, args: list[Words], bounds: list[Interval]) -> Value:
        b, (x, y) = self.b, (args[0].low, args[1].low)
        if isinstance(y, Constant):  # comparisons are cheaper than a general test in lanes
            step = -y.value if code == "sub" else y.value
            if code != "mul":
                return b.lt(SIGNED.high - step, x) if step > 0 else b.lt(x, SIGNED.low - step)
            if step > 0:
                too_low = (
                    b.lt(x, -(-SIGNED.low // step)) if bounds[0].low < 0 else constant(BOOL, 0)
                )
                return b.or_(b.lt(SIGNED.high // step, x), too_low)
        return b.compute(f"{code}_overflows", BOOL, x, y)

    def exactly(self, op: Op, args: list[Words], bounds: list[Interval]) -> Words:
        """Both words of the result. Where those could not hold it, this fails first."""
        b, code, x, y = self.b, op.code, args[0], args[-1]
        match code:
            case "assume":
                return x
            case "select":
                return words.select(b, self.low(op.args[0]), x, y)
            case "add":
                return words.add(b, x, y)
            case "sub":
                return words.subtract(b, x, y)
            case "neg":
                return words.negate_if(b, constant(BOOL, True), x)
            case "abs":
                return words.negate_if(b, words.is_negative(b, x), x)
            case "and" | "or" | "xor":
                return Words(*(b.compute(code, I64, *pair) for pair in zip(x, y, strict=True)))
            case "mul" | "shl":
                return self.scaled(op, x, y)
            case "shr":
                return self.shifted_right(x, y.low, bounds)
            case "mulmod":
                dividend = product_plus(*bounds[:3])
                if not dividend.within(SIGNED):
                    return words.multiply_add_modulo(b, *args)
                low = b.add(b.mul(x.low, args[1].low), args[2].low)
                x = Words(low, _ZERO if dividend.low >= 0 else b.shr(low, 63))
                return self.divide(x, y, [dividend, bounds[-1]])[1]
        return self.divide(x, y, bounds)[code == "mod"]

    def scaled(self, op: Op, x: Words, y: Words) -> Words:
        b = self.b
        if op not in self.ranges.limits and not self.is_wide(op.results[0]):
            return Words(self.wrapped(op), _ZERO)
        size, negative = words.magnitude(b, x), words.is_negative(b, x)
        if op.code == "mul":
            factor = words.magnitude(b, y)
            lost = b.ne(b.compute("mulhigh", U64, size, factor), 0)
            result, negative = b.mul(size, factor), b.xor(negative, words.is_negative(b, y))
        else:
            count = words.unsigned(b, y.low)
            result = b.select(b.le(64, count), 0, b.shl(size, count))
            lost = b.ne(b.shr(result, count), size)
        b.fail_if(lost, Reason.OVERFLOW)
        return words.with_sign(b, negative, result)

    def shifted_right(self, x: Words, count: Value, bounds: list[Interval]) -> Words:
        b = self.b
        if bounds[0].low < 0 and bounds[0].within(SIGNED):
            low = b.shr(x.low, count)
        else:
            logical = words.shift_right_logically(b, x.low, count)
            low = b.select(words.is_negative(b, x), b.shr(x.low, count), logical)
        if bounds[1].high >= 64:
            low = b.select(b.le(64, words.unsigned(b, count)), x.high, low)
        return Words(low, x.high)

    def divide(self, x: Words, y: Words, bounds: list[Interval]) -> tuple[Words, Words]:
        b, both = self.b, bounds[0].join(bounds[1])
        if both.low < 0 and not (both.within(SIGNED) and bounds[1].low >= 0):
            return words.divide(b, x, y)
        # The narrowest type is the fastest to divide.
        type = next(type for type in (I32, U32, U64, I64) if both.within(type.bounds))
        args = b.convert(x.low, type), b.convert(y.low, type)
        quotient = b.convert(b.compute("quotient", type, *args), I64)
        left = b.convert(b.compute("remainder", type, *args), I64)
        if both.low >= 0:
            return Words(quotient, _ZERO), Words(left, _ZERO)
        correction = b.shr(left, 63)
        quotient, left = b.add(quotient, correction), b.add(left, b.and_(correction, y.low))
        return Words(quotient, b.shr(quotient, 63)), Words(left, _ZERO)

    def from_machine(self, op: Op) -> Words:
        """The high word is only read if the range is wide, as a truncated float's may be."""
        b, (x,) = self.b, self.new(op.args)
        if x.type.kind != "float" or op.code == "extract":
            return Words(b.convert(x, I64), _ZERO)
        x = b.convert(x, F64)
        if self.ranges.limits.get(op) is SMALL:
            b.fail_if(b.le(float(SMALL.high), b.unary("abs", x)), Reason.OVERFLOW)
            return Words(b.compute("convert_small", I64, x), _ZERO)
        b.fail_if(b.or_(b.lt(x, float(EVERY.low)), b.le(2.0**64, x)), Reason.OVERFLOW)
        return words.with_sign(b, b.lt(x, 0.0), b.convert(b.unary("abs", x), U64))
