"""Whole-program inference: lowers each function once for each set of argument types.

A specialisation goes stale when something that it relied on grows, such as a callee's result or the
type of an attribute. The world lowers stale ones again until none is left.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NoReturn

from kvass import ir
from kvass.errors import CompileError
from kvass.live.lessons import Lessons
from kvass.live.protocol import Failure
from kvass.python import raising, values
from kvass.python import types as t
from kvass.python.captures import Captures
from kvass.python.classes import Classes
from kvass.python.context import Context, Unreachable, settle_jumps
from kvass.python.deferral import Log
from kvass.python.observe import Observer
from kvass.python.refusal import Rebind, Refusal
from kvass.python.shapes import Access, Cell, Flag, Shape
from kvass.python.source import Source
from kvass.python.values import Representation, Value

_MOST_SPECIALISATIONS = 2000


Builder = Callable[..., Value]


class Specialisation:
    def __init__(self, name: str, params: Sequence[t.Type], build: Builder) -> None:
        self.params, self.build = params, build
        self.function = ir.Function(name)
        self.result = Cell()
        self.stale = True
        self.active = False
        self.source: Source | None = None
        self.first_caller: Specialisation | None = None
        self.refusal: Refusal | None = None
        self.calls: dict[Specialisation, ir.Trace] = {}
        self.accesses: list[Access] = []
        self.writes_arrays = False
        self.literals: set[str] = set()
        """The slots of the roots that it uses for its own literals and exceptions."""
        self.needs_launch_at: ir.Trace | None = None
        """A place that uses something which only a running kernel has."""
        self.loop_variables: dict[Hashable, set[str]] = {}
        """The names that each loop was found to change, which saves a round next time."""
        self.maybe_unbound: set[tuple[Source, str]] = set()


class World:
    def __init__(self, lessons: Lessons) -> None:
        self.lessons = lessons
        self.representation = Representation(embeds_ints=not lessons.wide_integers)
        self.captures = Captures(self)
        self.classes = Classes(self)
        self.observer = Observer(self)
        self.failures: dict[Hashable, tuple[int, Failure]] = {}
        self.origins: dict[ir.Trace, int] = {(): 0}
        """The places that raise exceptions which may be caught and raised again."""
        self.item_state = Shape(object, layout=ir.Layout("item"))
        self.tuple_lengths: dict[Hashable, set[int]] = defaultdict(set)
        self.array_layout = ir.Layout("array", size=1)
        self.text_layout = ir.Layout("text", size=4)
        self.tracks_owners = Flag()
        """Whether some write depends on knowing which objects more than one item can reach."""
        self.writes_arrays = Flag()
        self.uses_random = False
        self.prints = Flag()
        self.suspends = Flag()
        """Whether a generator yields inside `try`/`finally` or `with`."""
        self.log = Log()
        self._specialisations: dict[Hashable, Specialisation] = {}
        self._counts: Counter[str] = Counter()
        self._sites: dict[Hashable, Shape] = {}
        self._fields: dict[Hashable, ir.Field] = {}

    def specialise(
        self, key: Hashable, name: str, params: Sequence[t.Type], build: Builder
    ) -> Specialisation:
        """`build(cx, *arguments)` lowers the body and returns the result."""
        key = key, *params
        if key not in self._specialisations:
            self._counts[name] += 1
            if self._counts[name] > _MOST_SPECIALISATIONS:
                raise Refusal(
                    f"{name} is called with ever new types of arguments",
                    "Collect the growing part in a list rather than a tuple.",
                )
            self._specialisations[key] = Specialisation(name, params, build)
        return self._specialisations[key]

    def site_shape(self, site: Hashable, cls: type) -> Shape:
        """For the containers that one expression makes."""
        if (site, cls) not in self._sites:
            self._sites[site, cls] = Shape(cls)
        return self._sites[site, cls].root

    def field(self, layout: ir.Layout, name: str, type: ir.Type, index: int = 0) -> ir.Field:
        key = layout, name, type, index
        if key not in self._fields:
            self._fields[key] = ir.Field(layout, f"{name}.{index}" if index else name, type)
        return self._fields[key]

    def call(self, cx: Context, spec: Specialisation, args: Sequence[Value]) -> Value:
        spec.first_caller = spec.first_caller or cx.spec
        cx.spec.calls.setdefault(spec, cx.b.trace)
        self.refresh(spec)
        type = cx.read(spec.result).type
        leaves = [leaf for arg in args for leaf in arg.leaves]
        results = cx.b.emit("call", self.representation.leaves(type), leaves, spec.function)
        return cx.stop() if type == t.NEVER else Value(type, results)

    def refuse_if_run(self, cx: Context, refusal: Refusal) -> NoReturn:
        raising.throw(cx, CompileError, f"{refusal.problem}\n{refusal.remedy}")

    def refresh(self, spec: Specialisation) -> None:
        while spec.stale and not spec.active:
            spec.stale, spec.active = False, True
            try:
                self._lower(spec)
            except Rebind:
                spec.stale = True
            finally:
                spec.active = False

    def _lower(self, spec: Specialisation) -> None:
        cx, function, held = Context(self, spec), spec.function, self.representation
        spec.calls, spec.accesses, spec.refusal = {}, [], None
        function.params = [ir.Value(leaf) for type in spec.params for leaf in held.leaves(type)]
        function.exit, function.body = ir.Label(), cx.b.body
        try:
            result = spec.build(cx, *values.split(cx, spec.params, function.params))
            spec.result.widen(result.type)
            cx.check_size(spec.result.type)
            cx.b.jump(function.exit, *values.convert(cx, result, spec.result.type).leaves)
        except Unreachable:
            pass
        except Refusal as refusal:
            refusal.trace = cx.b.trace
            spec.refusal = refusal
        except (AssertionError, AttributeError, LookupError, TypeError, ValueError) as fault:
            problem = f"Kvass has failed to compile this, through a fault of its own: {fault!r}"
            spec.refusal = Refusal(problem, "Please report it, and meanwhile write it another way.")
            spec.refusal.trace, spec.refusal.__cause__ = cx.b.trace, fault
        function.exit.params = [ir.Value(leaf) for leaf in held.leaves(spec.result.type)]

    def settle(self, entries: Sequence[Specialisation]) -> bool:
        """Lower until nothing that the entries reach is stale. Returns whether anything was."""
        worked = False
        while stale := [spec for spec, _ in reachable(entries) if spec.stale]:
            worked = True
            for spec in reversed(stale):
                self.refresh(spec)
        self.classes.require_unassigned()
        for spec, callers in reachable(entries):
            if spec.refusal:
                raise spec.refusal.error(callers)
        return worked

    def finish(self, entries: Sequence[Specialisation]) -> list[ir.Function]:
        for spec, _ in reachable(entries):
            spec.function.body = settle_jumps(spec.function.body)
        return [spec.function for spec in entries]


def reachable(entries: Sequence[Specialisation]) -> Iterator[tuple[Specialisation, ir.Trace]]:
    """Callers first, each with the shortest chain of calls that leads to it."""
    chains: dict[Specialisation, ir.Trace] = dict.fromkeys(entries, ())
    order: list[Any] = list(chains)
    for spec in order:
        yield spec, chains[spec]
        for callee, trace in spec.calls.items():
            if callee not in chains:
                chains[callee] = chains[spec] + trace
                order.append(callee)
