"""The state of lowering one function, and control flow over typed values.

Types are inferred by lowering: every expression yields a typed `Value` and emits its IR at once.
Where paths meet, their types join. A loop is lowered again until its variables' types hold still.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeVar

from kvass import ir
from kvass.python import types as t
from kvass.python import values
from kvass.python.refusal import Refusal
from kvass.python.shapes import Fact
from kvass.python.source import Source
from kvass.python.values import Value

if TYPE_CHECKING:
    from kvass.python.raising import Handler
    from kvass.python.world import Specialisation, World

F = TypeVar("F", bound=Fact)

_DEEPEST_TYPE = 12
_MOST_STRUCT_LEAVES = 40


class Unreachable(Exception):
    """Control does not get past this point. The IR already has its terminator."""


@dataclass(eq=False)
class Frame:
    """One Python function's part in the IR function. Generators and `__init__` are inlined."""

    source: Source
    namespace: dict[str, Any]
    function: Value
    caller: Frame | None
    trace: ir.Trace
    node: ast.AST
    returns: Join | None = None
    loops: list[tuple[Join, Join, int]] = field(default_factory=list)
    """Where `break` and `continue` go, and how many of the cleanups are outside that loop."""
    cleanups: tuple[Callable[[], None], ...] = ()
    """Each lowers what a `finally` or a `with` does when control leaves it."""
    handling: list[Value] = field(default_factory=list)
    consumer: Callable[[Value], None] | None = None
    """Lowers the body of the loop that takes what this generator yields."""


Variable = tuple[Hashable, str]
"""A name in a frame, or an attribute of a draft."""
Environment = dict[Variable, Value]


class _Arrival(NamedTuple):
    join: Join
    jump: ir.Op
    env: Environment
    value: Value


class Join:
    """A point where paths meet. Afterwards, `value` is whichever of their values arrived."""

    def __init__(self, cx: Context, label: ir.Label) -> None:
        self.cx, self.label = cx, label
        self.value = values.NONE

    def arrive(self, value: Value = values.NONE) -> NoReturn:
        cx = self.cx
        if not cx.b.closed:
            cx.b.jump(self.label)
            cx.arrivals.append(_Arrival(self, cx.b.body[-1], dict(cx.env), value))
        raise Unreachable

    def arrive_if(
        self, test: ir.Value, value: Value | Callable[[], Value | None] = values.NONE
    ) -> None:
        """A function is only called, for its effects and its value, on the path that arrives."""
        self.cx.when(
            test, lambda: self.arrive((value() if callable(value) else value) or values.NONE)
        )

    def arrive_unless(self, test: Value) -> None:
        """Go on only where the test holds, with variables narrowed on both paths."""
        self.arrive_if(self.cx.b.not_(test.leaf), lambda: self.cx.assume(test, False))
        self.cx.assume(test, True)


class Context:
    def __init__(self, world: World, spec: Specialisation) -> None:
        self.world, self.spec, self.held = world, spec, world.representation
        self.b = ir.Builder()
        self.env: Environment = {}
        self.frames: Frame | None = None
        self.arrivals: list[_Arrival] = []
        self.handlers: tuple[Handler, ...] = ()
        self.item_state = values.word(ir.constant(ir.REF, 0))
        """The record of what each item has of its own, such as a stream of random numbers."""
        self.copies = 1
        """How many times the code being lowered is repeated by unrolling."""

    @property
    def frame(self) -> Frame:
        assert self.frames
        return self.frames

    def read(self, fact: F) -> F:
        """Lower this function again if the fact changes."""
        fact.readers.add(self.spec)
        return fact

    def locate(self, frame: Frame, node: ast.AST) -> None:
        self.frames, frame.node = frame, node
        source, line = frame.source, getattr(node, "lineno", 0)
        if source.is_library:
            self.b.trace = frame.trace
        elif name := source.definition.name:
            self.b.trace = (*frame.trace, ir.Location(source.file, name, line))
        else:
            self.b.trace = frame.trace

    def site(self) -> Hashable:
        """Identifies the expression being lowered, in this specialisation."""
        nodes, frame = [], self.frames
        while frame:
            nodes.append(frame.node)
            frame = frame.caller
        return self.spec, *nodes

    def refuse(self, problem: str, remedy: str) -> NoReturn:
        raise Refusal(problem, remedy)

    def stop(self, reason: int = ir.Reason.CANCELLED) -> NoReturn:
        self.b.fail(reason)
        raise Unreachable

    # Branches

    def decided(self, test: ir.Value) -> bool | None:
        return ir.number(self.b.known.get(test, test))

    def when(self, test: ir.Value, body: Callable[[], Any]) -> None:
        """`body` must not return: it arrives somewhere, or raises."""
        outcome = self.decided(test)
        if outcome is None:
            with self._attempt(), self.b.when(test), suppress(Unreachable):
                body()
        elif outcome:
            body()

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        env, frame, trace = self.env, self.frames, self.b.trace
        node = frame and frame.node
        self.env = dict(env)
        yield
        self.env, self.frames, self.b.trace = env, frame, trace
        if frame and node:
            frame.node = node

    def assume(self, test: Value, truth: bool) -> None:
        """Narrow the variables that `test` says something about."""
        for implied in test.implies:
            if implied.truth != truth:
                continue
            for variable, value in self.env.items():
                if value.origin is implied.subject.origin:
                    members = [
                        member for member in value.type.members if member.key in implied.keys
                    ]
                    if not members:
                        self.stop()
                    self.env[variable] = values.narrow(self, value, members)

    def branch(
        self, test: Value, then: Callable[[], Value], otherwise: Callable[[], Value]
    ) -> Value:
        def arm(truth: bool) -> Value:
            self.assume(test, truth)
            return then() if truth else otherwise()

        if (outcome := self.decided(test.leaf)) is not None:
            return arm(outcome)
        with self.join() as done:
            done.arrive_if(test.leaf, lambda: arm(True))
            done.arrive(arm(False))
        return done.value

    def dispatch(self, value: Value, action: Callable[[Value], Value]) -> Value:
        """Lower `action` once for each member of the value's type."""
        if not isinstance(value.type, t.Union):
            return action(value)

        refusals: list[Refusal] = []

        def arm(member: t.Type) -> Value:
            return self._unless_refused(
                lambda: action(values.narrow(self, value, [member])), refusals
            )

        *first, last = value.type.members
        try:
            with self.join() as done:
                for member in first:
                    done.arrive_if(values.is_among(self, value, [member]), partial(arm, member))
                done.arrive(arm(last))
        except Unreachable:
            if refusals:
                self.b.trace = refusals[0].trace
                raise refusals[0] from refusals[0].__cause__
            raise
        return done.value

    def _unless_refused(self, lower: Callable[[], Value], refusals: list[Refusal]) -> Value:
        """A value may never have this one of its types, so the arm only fails if it runs."""
        if not self.frames:
            return lower()
        b, frame = self.b, self.frames
        before = b.body, len(b.body), b.closed, len(b.known), len(b.jumps), len(self.arrivals)
        state = dict(self.env), frame.node, b.trace, self.handlers
        try:
            return lower()
        except Refusal as refusal:
            refusal.trace = b.trace
            refusals.append(refusal)
            b.body, length, b.closed, known, jumps, arrivals = before
            del b.body[length:], b.jumps[jumps:], self.arrivals[arrivals:]
            b.forget_since(known)
            self.frames, (self.env, frame.node, b.trace, self.handlers) = frame, state
            self.world.refuse_if_run(self, refusal)

    def dispatch_all(self, operands: Sequence[Value], action: Callable[..., Value]) -> Value:
        at = next((i for i, each in enumerate(operands) if isinstance(each.type, t.Union)), None)
        if at is None:
            return action(*operands)
        before, after = operands[:at], operands[at + 1 :]
        return self.dispatch(
            operands[at], lambda one: self.dispatch_all([*before, one, *after], action)
        )

    # Joins

    @contextmanager
    def join(self) -> Iterator[Join]:
        """Reaching the end of the body counts as arriving."""
        first, entry = len(self.arrivals), dict(self.env)
        with self.b.block() as label:
            meeting = Join(self, label)
            with self._attempt(), suppress(Unreachable):
                yield meeting
                meeting.arrive()
            arrivals = [arrival for arrival in self.arrivals[first:] if arrival.join is meeting]
            self.arrivals[first:] = [
                each for each in self.arrivals[first:] if each.join is not meeting
            ]
            narrowed: Environment = {}
            if len(arrivals) == 1 and self.b.body[-1] is arrivals[0].jump:
                self.env, meeting.value = arrivals[0].env, arrivals[0].value
            elif arrivals:
                narrowed = self._meet(meeting, entry, arrivals)
        if not arrivals:
            raise Unreachable
        for variable, seen in narrowed.items():
            keys = {member.key for each in arrivals for member in each.env[variable].type.members}
            members = [member for member in seen.origin.type.members if member.key in keys]
            same = keys == {member.key for member in seen.type.members}
            self.env[variable] = seen if same else values.narrow(self, seen.origin, members)

    def _meet(self, meeting: Join, entry: Environment, arrivals: list[_Arrival]) -> Environment:
        """Pass what differs through the label. Returns the variables that were only narrowed."""
        envs = [each.env for each in arrivals]
        # Set operations spare a loop over the variables, of which few have changed as a rule.
        touched = {name for env in envs for name, _ in env.items() ^ entry.items()}
        in_order = filter(touched.__contains__, envs[0])
        shared = [name for name in in_order if all(name in env for env in envs)]
        self._check_drafts(envs, touched.difference(shared))
        narrowed = {
            name: entry[name]
            for name in shared
            if name in entry and all(env[name].origin is entry[name].origin for env in envs)
        }
        changed = [name for name in shared if name not in narrowed]
        rows = [[each.value, *(each.env[name] for name in changed)] for each in arrivals]
        types = [
            self.joined([value.type for value in column]) for column in zip(*rows, strict=True)
        ]
        builder = self.b
        for arrival, row in zip(arrivals, rows, strict=True):
            self.b = ir.Builder()
            arrival.jump.args = self._leaves_as(row, types)
            arrival.jump.body = self.b.body  # `settle_jumps` moves these in front of the jump
        self.b = builder
        meeting.label.params = [ir.Value(leaf.type) for leaf in arrivals[0].jump.args]
        meeting.value, *merged = values.split(self, types, meeting.label.params)
        results = [each.value for each in arrivals]
        if all(_is_same_constant(each, results[0]) for each in results):
            meeting.value = Value(results[0].type, results[0].leaves)
        self.env = dict(entry)
        for name in touched:
            self.env.pop(name, None)
        self.env.update(zip(changed, merged, strict=True))
        return narrowed

    def _check_drafts(self, envs: list[Environment], partial: Iterable[Variable]) -> None:
        """An attribute that `__init__` sets on some paths only needs a record that can lack it."""
        for owner, _ in partial:
            if isinstance(owner, t.Draft) and all((owner, "") in env for env in envs):
                self.world.classes.allocate_first(owner.cls)

    def _leaves_as(self, row: Sequence[Value], types: Sequence[t.Type]) -> list[ir.Value]:
        pairs = zip(row, types, strict=True)
        return [leaf for value, type in pairs for leaf in values.convert(self, value, type).leaves]

    def joined(self, types: Sequence[t.Type]) -> t.Type:
        type = t.join(*types)
        if type is not types[0]:
            self.check_size(type)
        return type

    def check_size(self, type: t.Type) -> None:
        """A value that can hold one of its own kind has to live in the heap."""
        for part in t.parts_of(type):
            if isinstance(part, t.Struct):
                inner = (each for item in part.items for each in t.parts_of(item))
                nests = any(isinstance(each, t.Struct) and each.cls is part.cls for each in inner)
                if nests or len(self.held.leaves(part)) > _MOST_STRUCT_LEAVES:
                    self.world.classes.make_record(part.cls)
        if t.depth(type) > _DEEPEST_TYPE:
            self.refuse(
                "tuples, closures or generators are nested here without a limit",
                "Link instances of a class instead, or use a list.",
            )

    # Loops

    def loop(self, key: Hashable, body: Callable[[], None]) -> NoReturn:
        """Repeat `body` until it arrives at an outer join."""
        hints = self.spec.loop_variables.setdefault(key, set())
        carried = {name: value.type for name, value in self.env.items() if name[1] in hints}
        while True:
            arrivals, jumps = len(self.arrivals), len(self.b.jumps)
            with self._attempt(), self.b.nested() as code:
                grown = self._try_loop(carried, body)
            if not grown:
                self.b.extend(code)
                raise Unreachable
            del self.arrivals[arrivals:], self.b.jumps[jumps:]
            carried |= grown
            hints.update(name for _, name in grown)

    def _try_loop(
        self, carried: dict[Variable, t.Type], body: Callable[[], None]
    ) -> dict[Variable, t.Type]:
        """Returns the variables for which `carried` was not enough."""
        types, grown = list(carried.values()), {}
        with self.b.loop(*self._leaves_as([self.env[name] for name in carried], types)) as label:
            self.env.update(zip(carried, values.split(self, types, label.params), strict=True))
            head = dict(self.env)
            with suppress(Unreachable):
                body()
                self._check_drafts([self.env, head], self.env.keys() - head.keys())
                for name, before in head.items():
                    after = self.env[name]
                    type = (
                        before.type if after is before else self.joined([before.type, after.type])
                    )
                    if type != before.type or (
                        name not in carried and after.origin is not before.origin
                    ):
                        grown[name] = type
                if not grown:
                    self.b.repeat(
                        label, *self._leaves_as([self.env[name] for name in carried], types)
                    )
        return grown

    def count(self, key: Hashable, stop: ir.Value, body: Callable[[ir.Value], Any]) -> None:
        """Run `body` for each I64 index below `stop`."""
        counter: Variable = (body, "index")
        self.env[counter] = values.word(ir.constant(ir.I64, 0))
        with self.join() as done:

            def step() -> None:
                index = self.env[counter].leaf
                done.arrive_if(self.b.le(stop, index))
                body(index)
                self.env[counter] = values.word(self.b.add(index, 1))

            self.spec.loop_variables.setdefault(key, {"index"})
            self.loop(key, step)
        del self.env[counter]


def _is_same_constant(x: Value, y: Value) -> bool:
    is_whole = x.type == y.type and x.type in (t.INT, t.BOOL)
    return is_whole and ir.number(x.leaf) is not None and ir.number(x.leaf) == ir.number(y.leaf)


def settle_jumps(body: list[ir.Op]) -> list[ir.Op]:
    """Put the conversions that a join has left on each jump in front of it."""
    for op in body:
        if op.body and op.code != "jump":
            op.body = settle_jumps(op.body)
    last = body[-1]
    if last.code != "jump" or not last.body:
        return body
    conversions, last.body = last.body, []
    return [*body[:-1], *conversions, last]
