"""Runs several items at once, one in each vector lane.

Values that are the same in every lane stay scalar, and branches on them stay branches. Otherwise
both ways are run, each under a mask of the lanes that chose it. Code runs only while its mask has a
lane set, so a uniform load is as safe as it was before. If any lane fails the whole group does; the
host then runs those items one at a time to learn why.
"""

from collections.abc import Sequence

from kvass.ir import (
    BOOL,
    I64,
    U32,
    Builder,
    Function,
    Label,
    Op,
    Reason,
    Rewriter,
    Type,
    Value,
    Variable,
    constant,
    define,
    number,
)
from kvass.passes.uniformity import Uniformity, is_dead_end

_NEED_TAME_OPERANDS = frozenset({"quotient", "remainder", "math"})
"""Leftovers in idle lanes could trap, or send a library function down its slow path."""


def widen(item: Function, width: int) -> Function:
    """From `item(..., index)`, a function that runs the items from `index` on."""
    index = item.params[-1]
    plan = Uniformity(item, index)
    wide = {function: _declare(function, plan, width) for function in plan.functions}
    entry, b = define(item.name, [param.type for param in item.params], ())
    wide[item] = entry
    for function, target in wide.items():
        widener = _Widener(plan, width, wide)
        if function is item:
            widener.b = b
            widener.bind(item.params, entry.params)
            first = entry.params[-1]
            widener.values[index] = widener.series(first, constant(I64, 1))
            widener.runs[index] = first, constant(I64, 1)
        else:
            *params, widener.mask = target.params
            widener.bind(function.params, params)
        widener.b.jump(target.exit, *widener.block(function.exit, function.body))
        target.body = widener.b.body
    return entry


def _types(values: Sequence[Value], plan: Uniformity, width: int) -> list[Type]:
    return [value.type.vector(width) if value in plan.varying else value.type for value in values]


def _declare(function: Function, plan: Uniformity, width: int) -> Function:
    params = [*_types(function.params, plan, width), U32]
    wide, _ = define(function.name, params, _types(function.exit.params, plan, width))
    wide.cold = function.cold
    return wide


class _Meeting:
    """Collects the lanes that have reached a label, and what each of them brought."""

    def __init__(self, b: Builder, types: list[Type], spans_loop: bool) -> None:
        self.arrived = Variable("arrived", U32)
        # Truth values wait as masks, which is what they are nearly always wanted as.
        self.slots = [
            Variable("slot", U32 if type.scalar is BOOL else type, is_spilled=spans_loop)
            for type in types
        ]
        self.first = True
        for variable in (self.arrived, *self.slots):
            b.set(variable, 0)


class _Widener(Rewriter):
    def __init__(self, plan: Uniformity, width: int, wide: dict[Function, Function]) -> None:
        super().__init__()
        self.plan, self.width, self.wide = plan, width, wide
        self.full: Value = constant(U32, (1 << width) - 1)
        self.mask: Value = self.full
        self.idle = Label()
        """Where control goes when the mask is empty."""
        self.meetings: dict[Label, _Meeting] = {}
        self.runs: dict[Value, tuple[Value, Value]] = {}
        """Values that go up by a fixed step from lane to lane: (first, step)."""

    def spread(self, value: Value) -> Value:
        if value.type.lanes > 1:
            return value
        return self.b.compute("splat", value.type.vector(self.width), value)

    def series(self, first: Value, step: Value) -> Value:
        lanes = self.b.compute("iota", I64.vector(self.width))
        return self.b.add(self.spread(first), self.b.mul(lanes, self.spread(step)))

    def blend(self, active: Value, inactive: Value) -> Value:
        if self.mask is self.full:
            return active
        lanes = self.b.compute("unpack", BOOL.vector(self.width), self.mask)
        return self.b.select(lanes, active, inactive)

    def send(self, args: Sequence[Value], params: Sequence[Value]) -> list[Value]:
        pairs = zip(self.new(args), params, strict=True)
        return [self.spread(arg) if param in self.plan.varying else arg for arg, param in pairs]

    def rewrite(self, op: Op) -> Sequence[Value]:
        b = self.b
        match op.code:
            case "when":
                self.when(op)
            case "block":
                return self.block(op.attr, op.body)
            case "loop":
                self.loop(op)
            case "jump" if op.attr in self.plan.meetings:
                self.wait_at(self.meetings[op.attr], self.send(op.args, op.attr.params))
            case "jump" | "repeat":
                args = self.send(op.args, op.attr.params) + self.carried_mask(op.attr)
                (b.jump if op.code == "jump" else b.repeat)(self.labels[op.attr], *args)
            case "call":
                return b.call(self.wide[op.attr], *self.send(op.args, op.attr.params), self.mask)
            case _ if self.plan.varying.isdisjoint((*op.args, *op.results)):
                return super().rewrite(op)
            case "load" | "store":
                return self.access(op)
            case "alloc":
                return (self.alloc(op),)
            case "serial":
                serials = [b.emit("serial", (I64,), ())[0] for _ in range(self.width)]
                return (self.series(serials[0], b.sub(serials[1], serials[0])),)
            case "own":
                return self.new(op.args)
            case _:
                return (self.arithmetic(op),)
        return ()

    def arithmetic(self, op: Op) -> Value:
        self.track_run(op)
        args = self.new(op.args)
        keeps_test = op.code == "select" and args[0].type.lanes == 1
        args[keeps_test:] = map(self.spread, args[keeps_test:])
        if op.code in _NEED_TAME_OPERANDS:
            args = [arg if number(arg) else self.blend(arg, constant(arg.type, 1)) for arg in args]
        return self.b.compute(op.code, op.results[0].type.vector(self.width), *args, attr=op.attr)

    def track_run(self, op: Op) -> None:
        if op.code not in ("add", "mul"):
            return
        for run, other in (op.args, op.args[::-1]):
            if run in self.runs and other not in self.plan.varying:
                (first, step), (scalar,), b = self.runs[run], self.new([other]), self.b
                if op.code == "add":
                    self.runs[op.results[0]] = b.add(first, scalar), step
                else:
                    self.runs[op.results[0]] = b.mul(first, scalar), b.mul(step, scalar)

    def access(self, op: Op) -> Sequence[Value]:
        types = [result.type.vector(self.width) for result in op.results]
        records, *stored = map(self.spread, self.new(op.args))
        if op.args[0] in self.runs and self.mask is self.full:
            first, step = self.runs[op.args[0]]
            return self.b.emit(f"{op.code}_run", types, (first, *stored, step), op.attr)
        return self.b.emit(op.code, types, (records, *stored, self.mask), op.attr)

    def alloc(self, op: Op) -> Value:
        """One allocation for all lanes, with the largest share for each."""
        b, (count,) = self.b, self.new(op.args)
        if count.type.lanes > 1:
            count = b.compute("largest", I64, self.blend(count, constant(count.type, 0)))
        first, step = b.alloc(op.attr, b.mul(count, self.width)), b.mul(count, op.attr.size)
        self.runs[op.results[0]] = first, step
        return self.series(first, step)

    def when(self, op: Op) -> None:
        b, mask, idle, (test,) = self.b, self.mask, self.idle, self.new(op.args)
        varies = op.args[0] in self.plan.varying
        if varies:
            chosen = b.and_(b.compute("pack", U32, self.spread(test)), mask)
            test = b.ne(chosen, 0)
        if is_dead_end(op.body):
            b.fail_if(test, Reason.CANCELLED)
            return
        is_rare = bool(op.attr) or op in self.plan.loop_exits
        if not varies:
            with b.when(test, rare=is_rare):
                self.body(op.body)
            self.mask = mask
            return
        with b.block() as self.idle:
            with b.when(test, rare=is_rare):
                self.mask = chosen
                self.body(op.body)
            b.jump(self.idle)
        self.mask, self.idle = b.xor(mask, chosen), idle
        with b.when(b.eq(self.mask, 0), rare=is_rare):
            b.jump(idle)

    def carried_mask(self, label: Label) -> list[Value]:
        return [self.mask] if label in self.plan.leaky else []

    def loop(self, op: Op) -> None:
        params = op.attr.params
        with self.b.loop(*self.send(op.args, params), *self.carried_mask(op.attr)) as label:
            self.labels[op.attr] = label
            self.bind(params, label.params[: len(params)])
            if op.attr in self.plan.leaky:
                self.mask = label.params[-1]
            for meeting in self.meetings.values():
                meeting.first = False  # an earlier round may have left lanes there
            self.body(op.body)

    def block(self, old: Label, body: list[Op]) -> Sequence[Value]:
        b, mask, idle = self.b, self.mask, self.idle
        types, leaky = _types(old.params, self.plan, self.width), old in self.plan.leaky
        if old not in self.plan.meetings:
            with b.block(*types, *[U32] * leaky) as label:
                self.labels[old] = label
                self.body(body)
            self.mask = label.params[-1] if leaky else mask
            return label.params[: len(types)]
        meeting = self.meetings[old] = _Meeting(b, types, old in self.plan.after_loops)
        with b.block() as self.idle:
            self.body(body)
        del self.meetings[old]
        self.mask, self.idle = b.get(meeting.arrived) if leaky else mask, idle
        if leaky:
            b.jump_if(b.eq(self.mask, 0), idle)
        return [
            b.get(slot) if slot.type is type else b.compute("unpack", type, b.get(slot))
            for slot, type in zip(meeting.slots, types, strict=True)
        ]

    def wait_at(self, meeting: _Meeting, values: list[Value]) -> None:
        b = self.b
        for slot, value in zip(meeting.slots, values, strict=True):
            if slot.type is not value.type:
                b.set(slot, b.or_(b.get(slot), b.and_(b.compute("pack", U32, value), self.mask)))
            else:
                b.set(slot, value if meeting.first else self.blend(value, b.get(slot)))
        b.set(meeting.arrived, b.or_(b.get(meeting.arrived), self.mask))
        meeting.first = False
        b.jump(self.idle)
