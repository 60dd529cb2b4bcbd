"""Runs a script's variables, branches and calls on the host. Pixels are left to a canvas."""

import copy
import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple, cast

from kvass.fl import limits
from kvass.fl.canvas import Canvas, Texture
from kvass.fl.errors import Mistake, Place, Problem, ScriptError, suggestion
from kvass.fl.fusion.nodes import Edges
from kvass.fl.language import analysis, numbers, syntax, values
from kvass.fl.language.syntax import Function, Script, ScriptDefinition, Variable
from kvass.fl.table import Kind

ALL_CHANNELS = (0, 1, 2, 3)

_JUMPS_BEFORE_REHEARSAL = 500
_WATCHED_ROUNDS = frozenset(range(10_000, 10_016))
"""A loop that is back in the same state within these is refused there and then."""

Routine = Function | ScriptDefinition
Variables = dict[str, Decimal]
Activation = Iterator["Activation"]
"""A running function. It yields each function that it must wait for, so no Python stack grows."""


class Named(NamedTuple):
    """What `output` was given."""

    texture: Texture
    layout: str


class Share(float):
    """A fraction of the picture's width."""


class _Step(NamedTuple):
    """A statement, with all that can be decided before it runs."""

    place: Place
    run: Callable[..., Routine | None]
    readers: list[Any]
    """For each argument, a function that gives its value, or else the routine to call."""
    has_calls: bool
    paints: bool
    is_last: bool


class Instance:
    """The buffers and variables of one use of a script."""

    def __init__(self, script: Script, input: Texture, users_edges: Edges = "clamp") -> None:
        self.script = script
        self.edges = cast(Edges, script.option("Edges") or users_edges)
        self.buffers: dict[syntax.Definition, Any] = {script.input: input}
        self.globals: Variables = {}
        self.locals: dict[Function, Variables] = defaultdict(dict)


class Machine:
    """What an instruction sees: `active`, `mask`, `instance`, `locals`, `place` and `canvas`."""

    def __init__(
        self,
        canvas: Canvas,
        seed: int,
        log: Callable[[str], object],
        rehearse: Callable[[], object] = lambda: None,
        parameters: values.Bound = (),
    ) -> None:
        """`rehearse` runs the script without pixels. It is called once a run proves long, so that
        a runaway is refused at the speed of its arithmetic and not at that of its pictures.
        """
        self.canvas, self.log, self._rehearse = canvas, log, rehearse
        self.random = random.Random(f"arrays {seed}")
        self.mask: tuple[int, ...] = ALL_CHANNELS
        self.locals: Variables = {}
        self.outputs: dict[str, Named] = {}
        self.after_line: Callable[[], object] | None = None
        self._parameters = dict(parameters)
        self._jumps = 0
        self._steps: dict[Function, list[_Step]] = {}
        self._endless: dict[Script, set[Function]] = {}
        self._once: dict[tuple[Routine, Edges], Texture | None] = {}

    def run(self, script: Script, input: Texture) -> Texture:
        self.active, self.instance = input, Instance(script, input)
        self.main_instance = self.instance
        assert script.main
        self.place = script.main.place
        stack = [self._activate(script.main)]
        try:
            while stack:
                if callee := next(stack[-1], None):
                    stack.append(callee)
                else:
                    stack.pop()
                if len(stack) > limits.DEEPEST_RECURSION:
                    raise Mistake(
                        f"functions nest more than {limits.DEEPEST_RECURSION:,} deep; a loop needs "
                        "no depth if its branch is the last instruction of its function"
                    )
        except Mistake as mistake:
            place = mistake.place or self.place
            raise ScriptError([Problem(place, mistake.message)]) from mistake.__cause__
        return self.active

    def _activate(self, routine: Routine | None) -> Activation:
        instance, rounds, before = self.instance, 0, None
        while routine:
            if isinstance(routine, ScriptDefinition):
                assert routine.script and routine.script.main
                instance = Instance(routine.script, self.active, instance.edges)
                routine = routine.script.main
            rounds, self._jumps = rounds + 1, self._jumps + 1
            if rounds in _WATCHED_ROUNDS and not self.canvas.paints:
                before = self._refuse_repetition(routine, instance, before)
            if self._jumps == _JUMPS_BEFORE_REHEARSAL:
                self._rehearse()
            if rounds > limits.MOST_ROUNDS or self._jumps > limits.MOST_JUMPS:
                raise Mistake(
                    f"this seems never to end: the limits are {limits.MOST_ROUNDS:,} rounds for "
                    f"one loop, and {limits.MOST_JUMPS:,} jumps and calls in all"
                )
            steps = self._steps.get(routine) or self._prepare(instance.script, routine)
            self.instance = instance
            self.locals = variables = instance.locals[routine]
            routine = None
            for place, run, readers, has_calls, paints, is_last in steps:
                if has_calls:
                    arguments: list[Any] = []
                    self.place = place
                    for reader in readers:
                        if callable(reader):
                            arguments.append(reader())
                        else:
                            yield from self._call(reader, arguments)
                            self.instance, self.locals = instance, variables
                    self.place = place
                else:
                    self.place, arguments = place, [reader() for reader in readers]
                routine = run(self, *arguments)
                if paints or routine:
                    self.canvas.bound(self.active, at_jump=not paints)
                if self.after_line:
                    self.after_line()
                if routine and not is_last:
                    yield self._activate(routine)
                    self.instance, self.locals, routine = instance, variables, None

    def _refuse_repetition(self, function: Function, instance: Instance, before: Any) -> Any:
        """Returns the state to compare the next round with."""
        arrays = [each for each in instance.buffers.values() if isinstance(each, bytearray)]
        state = (
            function,
            self.random.getstate(),
            instance.globals,
            [*instance.locals.values()],
            arrays,
        )
        if state == before:
            raise Mistake("this loop never ends, since its rounds change no variable")
        return before or (*state[:2], *copy.deepcopy(state[2:]))

    def _prepare(self, script: Script, function: Function) -> list[_Step]:
        if script not in self._endless:
            self._endless[script] = analysis.endless_functions(script)
        if function in self._endless[script] and function is not script.main:
            raise Mistake(
                f"{function.name} never ends: it leads to a recursion that no branch can stop"
            )
        steps = self._steps[function] = []
        for instruction, arguments, place in function.body:
            readers = list(map(self._reader, arguments))
            is_skipped = instruction.paints and not self.canvas.paints
            run = (lambda *_: None) if is_skipped else instruction.run
            has_calls, is_last = (
                not all(map(callable, readers)),
                len(steps) + 1 == len(function.body),
            )
            steps.append(_Step(place, run, readers, has_calls, instruction.paints, is_last))
        return steps

    def _call(self, routine: Routine, results: list[Any]) -> Activation:
        key = routine, self.instance.edges
        if known := self._once.get(key):
            results.append(known.copy())
            return
        saved = self.active, self.mask
        self.active, self.mask = self.canvas.blank(), ALL_CHANNELS
        yield self._activate(routine)
        if "once" in routine.modifiers and key not in self._once:
            # A function that breaks its promise runs each time, since modifiers change no picture.
            is_safe = isinstance(routine, ScriptDefinition) or analysis.is_self_contained(routine)
            self._once[key] = self.active.copy() if is_safe else None
        results.append(self.active)
        self.active, self.mask = saved

    def _reader(self, argument: syntax.Argument) -> Callable[[], Any] | Routine:
        operand, parameter, text, place = argument
        kind, convert = parameter.kind, parameter.convert or (lambda number: number)
        if kind in (Kind.PICTURE, Kind.LEVEL) and isinstance(operand, Routine):
            return operand
        if kind is Kind.TARGET:
            return repeat(operand).__next__
        if isinstance(operand, syntax.ColourParameter):
            operand = self.value_of(operand)
            text = values.show(operand)
        if kind in (Kind.VARIABLE, Kind.WORD) or (
            kind is Kind.ANYTHING and not isinstance(operand, Kind.NUMBER.operands)
        ):
            return repeat(text).__next__
        if isinstance(operand, syntax.TextureDefinition | syntax.ArrayDefinition):
            return partial(self.buffer, operand)
        if isinstance(operand, syntax.Colour):
            return repeat(operand).__next__
        if isinstance(operand, syntax.Percent):
            operand, convert = operand.number, lambda number: Share(number / 100)
        if isinstance(operand, Decimal):
            return repeat(convert(operand)).__next__
        undefined = text if kind is Kind.ANYTHING else parameter.undefined
        truncates = parameter.truncates_variables and isinstance(operand, Variable)

        def read() -> Any:
            try:
                number = self._number(operand)
                if number is not None:
                    return convert(Decimal(int(number)) if truncates else number)
                if undefined is None:
                    raise self.no_variable(text.removesuffix("%"))
                return undefined
            except Mistake as mistake:
                raise Mistake(mistake.message, place) from None

        return read

    def value_of(self, parameter: syntax.ParameterDefinition) -> Any:
        return self._parameters.get(parameter, parameter.default)

    def no_variable(self, name: str) -> Mistake:
        hint = suggestion(name, [*self.locals, *self.instance.globals])
        if not hint and any(name in each for each in self.instance.locals.values()):
            hint = "; another function has it, and gdef would share it"
        return Mistake(f"the variable '{name}' is not defined{hint}")

    def _number(self, operand: syntax.Operand) -> Decimal | None:
        if type(operand) is Variable:
            number = self.locals.get(operand.name)
            return self.instance.globals.get(operand.name) if number is None else number
        if type(operand) is syntax.Element:
            index, array = self._number(operand.position), self.buffer(operand.array)
            return numbers.ZERO if index is None else Decimal(array[position_in(array, index)])
        if type(operand) is syntax.NumberParameter:
            return self.value_of(operand)
        return Decimal(operand.array.length) if type(operand) is syntax.Length else operand  # type: ignore[return-value]

    def buffer(self, definition: syntax.Definition) -> Any:
        """A `Texture` or a bytearray, which is filled at its first use."""
        buffers = self.instance.buffers
        if definition not in buffers:
            if isinstance(definition, syntax.ArrayDefinition):
                buffers[definition] = self._new_array(definition)
            else:
                assert isinstance(definition, syntax.TextureDefinition)
                buffers[definition] = self.canvas.create(definition)
        return buffers[definition]

    def _new_array(self, definition: syntax.ArrayDefinition) -> bytearray:
        if isinstance(definition.contents, bytes):
            return bytearray(definition.contents)
        array = bytearray(definition.length)
        if definition.contents is not None:
            self.randomise(array, ALL_CHANNELS, is_grey=definition.contents.is_grey)
        return array

    def randomise(self, array: bytearray, channels: tuple[int, ...], *, is_grey: bool) -> None:
        noise = b""
        for channel in channels:
            if not (is_grey and noise):
                noise = self.random.randbytes(len(array) // 4 + 1)
            array[channel::4] = noise[: len(range(channel, len(array), 4))]


def position_in(array: bytearray, index: Decimal) -> int:
    if not 0 <= int(index) < len(array):
        raise Mistake(f"the index {numbers.show(index)} is outside an array of {len(array)} bytes")
    return int(index)
