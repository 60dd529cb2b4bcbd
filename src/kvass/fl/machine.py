"""Runs a script's variables, branches and calls on the host. Pixels are left to a canvas."""

import random
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from kvass.fl import limits
from kvass.fl.canvas import Canvas, Texture
from kvass.fl.errors import Mistake, Problem, ScriptError, suggestion
from kvass.fl.language import analysis, numbers, syntax
from kvass.fl.language.syntax import Function, Script, ScriptDefinition, Statement, Variable
from kvass.fl.table import Kind

ALL_CHANNELS = (0, 1, 2, 3)

_JUMPS_BEFORE_REHEARSAL = 500

Routine = Function | ScriptDefinition
Variables = dict[str, Decimal]
Activation = Iterator["Activation"]
"""A running function. It yields each function that it must wait for, so no Python stack grows."""


class Instance:
    """The buffers and variables of one use of a script."""

    def __init__(self, script: Script, input: Texture) -> None:
        self.script = script
        self.buffers: dict[syntax.Definition, Any] = {script.input: input}
        self.globals: Variables = {}
        self.locals: dict[Function, Variables] = {}


class Machine:
    """What an instruction sees: `active`, `mask`, `instance`, `locals` and `canvas`."""

    def __init__(
        self,
        canvas: Canvas,
        seed: int,
        log: Callable[[str], object],
        rehearse: Callable[[], object] = lambda: None,
    ) -> None:
        """`rehearse` runs the script without pixels. It is called once a run proves long, so that
        a runaway is refused at the speed of its arithmetic and not at that of its pictures.
        """
        self.canvas, self.log, self._rehearse = canvas, log, rehearse
        self.random = random.Random(f"arrays {seed}")
        self.mask: tuple[int, ...] = ALL_CHANNELS
        self.locals: Variables = {}
        self._jumps = 0
        self._endless: dict[Script, set[Function]] = {}
        self._once: dict[Routine, Texture | None] = {}

    def run(self, script: Script, input: Texture) -> Texture:
        self.active, self.instance = input, Instance(script, input)
        assert script.main
        self._statement_place = script.main.place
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
            place = mistake.place or self._statement_place
            raise ScriptError([Problem(place, mistake.message)]) from mistake.__cause__
        return self.active

    def _activate(self, routine: Routine | None) -> Activation:
        instance, paints = self.instance, self.canvas.paints
        while routine:
            if isinstance(routine, ScriptDefinition):
                assert routine.script and routine.script.main
                instance, routine = Instance(routine.script, self.active), routine.script.main
            self._enter(instance.script, routine)
            variables, body, routine = instance.locals.setdefault(routine, {}), routine.body, None
            for statement in body:
                arguments: list[Any] = []
                for argument in statement.arguments:
                    self.instance, self.locals = instance, variables
                    operand, kind = argument.operand, argument.parameter.kind
                    if kind is Kind.PICTURE and isinstance(operand, Routine):
                        self._statement_place = argument.place
                        yield from self._call(operand, arguments)
                    else:
                        arguments.append(self._evaluate(argument))
                self.instance, self.locals = instance, variables
                if not paints and statement.instruction.paints:
                    continue
                routine = self._execute(statement, arguments)
                if routine and statement is not body[-1]:
                    yield self._activate(routine)
                    routine = None

    def _execute(self, statement: Statement, arguments: list[Any]) -> Routine | None:
        self._statement_place = statement.place
        target: Routine | None = statement.instruction.run(self, *arguments)
        if statement.instruction.paints or target:
            self.canvas.bound(self.active, at_jump=bool(target))
        return target

    def _enter(self, script: Script, function: Function) -> None:
        self._jumps += 1
        if self._jumps == _JUMPS_BEFORE_REHEARSAL:
            self._rehearse()
        if self._jumps > limits.MOST_JUMPS:
            raise Mistake(f"this is past the limit of {limits.MOST_JUMPS:,} jumps and calls")
        if script not in self._endless:
            self._endless[script] = analysis.endless_functions(script)
        if function in self._endless[script] and function is not script.main:
            raise Mistake(
                f"{function.name} never ends: it leads to a recursion that no branch can stop"
            )

    def _call(self, routine: Routine, results: list[Any]) -> Activation:
        if known := self._once.get(routine):
            results.append(known.copy())
            return
        saved = self.active, self.mask
        self.active, self.mask = self.canvas.blank(), ALL_CHANNELS
        yield self._activate(routine)
        if "once" in routine.modifiers and routine not in self._once:
            # A function that breaks its promise runs each time, since modifiers change no picture.
            is_safe = isinstance(routine, ScriptDefinition) or analysis.is_self_contained(routine)
            self._once[routine] = self.active.copy() if is_safe else None
        results.append(self.active)
        self.active, self.mask = saved

    def _evaluate(self, argument: syntax.Argument) -> Any:
        operand, parameter, text, place = argument
        kind = parameter.kind
        if kind is Kind.VARIABLE:
            return text
        if kind is Kind.TARGET:
            return operand
        if isinstance(operand, syntax.Definition):
            return text if kind is Kind.ANYTHING else self.buffer(operand)
        try:
            number = self._number(operand)
            if number is None:
                number = self._undefined(argument)
            elif parameter.truncates_variables and isinstance(operand, Variable):
                number = Decimal(int(number))
            return parameter.convert(number) if parameter.convert else number
        except Mistake as mistake:
            raise Mistake(mistake.message, place) from None

    def _undefined(self, argument: syntax.Argument) -> Any:
        if argument.parameter.kind is Kind.ANYTHING:
            return argument.text
        if argument.parameter.undefined is None:
            raise self.no_variable(argument.text)
        return argument.parameter.undefined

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
