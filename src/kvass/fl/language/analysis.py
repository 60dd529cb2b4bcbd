"""Facts about functions that follow from their text alone."""

from collections.abc import Iterator

from kvass.fl.language import syntax
from kvass.fl.language.syntax import Function, Operand, Script, Statement, Variable
from kvass.fl.table import Kind


def variables_in(operand: Operand) -> Iterator[Variable]:
    if isinstance(operand, syntax.Percent):
        operand = operand.number
    while isinstance(operand, syntax.Element):
        operand = operand.position
    if isinstance(operand, Variable):
        yield operand


def defined_by(statement: Statement, *instructions: str) -> set[str]:
    return {statement.arguments[0].text} if statement.instruction.name in instructions else set()


def reads(statement: Statement) -> Iterator[tuple[str, syntax.Argument]]:
    """The variables whose values a statement needs."""
    skipped = len(defined_by(statement, "def", "gdef"))
    for argument in statement.arguments[skipped:]:
        if argument.parameter.kind is not Kind.ANYTHING:
            for variable in variables_in(argument.operand):
                yield variable.name, argument


def is_self_contained(function: Function) -> bool:
    """Whether calling it neither depends on, nor changes, any state of the script."""
    order = [function]
    for each in order:
        fresh: set[str] = set()
        for statement in each.body:
            if defined_by(statement, "gdef") or any(n not in fresh for n, _ in reads(statement)):
                return False
            if statement.instruction.name == "output":
                return False
            fresh |= defined_by(statement, "def")
            for operand, *_ in statement.arguments:
                operand = operand.number if isinstance(operand, syntax.Percent) else operand
                if isinstance(operand, (*Kind.BUFFER.operands, syntax.Element)):
                    return False
                if isinstance(operand, Function) and operand not in order:
                    order.append(operand)
    return True


def endless_functions(script: Script) -> set[Function]:
    """Those that lead to a cycle of jumps and calls in which there is no branch."""
    waits_for = {function: set(_always_run_by(function)) for function in script.functions()}
    awaited_by: dict[Function, list[Function]] = {function: [] for function in waits_for}
    for function, others in waits_for.items():
        for other in others:
            awaited_by[other].append(function)
    ending = [function for function, others in waits_for.items() if not others]
    for function in ending:
        for waiter in awaited_by[function]:
            waits_for[waiter].remove(function)
            if not waits_for[waiter]:
                ending.append(waiter)
    return waits_for.keys() - ending


def _always_run_by(function: Function) -> Iterator[Function]:
    for statement in function.body:
        for operand, parameter, *_ in statement.arguments:
            is_sure = (
                parameter.kind in (Kind.PICTURE, Kind.LEVEL) or statement.instruction.name == "jmp"
            )
            if is_sure and isinstance(operand, Function):
                yield operand
