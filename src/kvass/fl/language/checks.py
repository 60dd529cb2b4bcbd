"""Points at lines that are legal but seldom do what their author meant, and runs users' checks."""

from kvass.fl.errors import Report, suggestion
from kvass.fl.language import analysis, syntax
from kvass.fl.language.statements import CHANNEL_LETTERS
from kvass.fl.language.syntax import Function, Script, Statement
from kvass.fl.table import CHECKS, Kind


def check(script: Script, report: Report) -> None:
    shared = {name for each in script.statements() for name in analysis.defined_by(each, "gdef")}
    for function in script.functions():
        _check_variables(script, function, shared, report)
    explained = set()
    for statement in script.statements():
        instruction = statement.instruction
        if instruction.trap and instruction.name not in explained:
            explained.add(instruction.name)
            report.trap(statement.place, instruction.warning)
        if _selects_nothing(statement):
            report.trap(
                statement.place,
                "this switches all channels off, so what follows changes nothing; "
                "end the line with 0 1 2 3 for all of them",
            )
        if letters := _shadowed_letters(statement):
            report.trap(statement.place, f"'{letters[0]}' is this script's variable, not a channel")
        for users_check in CHECKS.values():
            if message := users_check(statement):
                report.error(statement.place, message)


def _shadowed_letters(statement: Statement) -> list[str]:
    channels = (each.operand for each in statement.arguments if each.parameter.name == "channel")
    return [
        c.name for c in channels if isinstance(c, syntax.Variable) and c.name in CHANNEL_LETTERS
    ]


def _selects_nothing(statement: Statement) -> bool:
    kinds = (argument.parameter.kind for argument in statement.arguments)
    return statement.instruction.name == "setactive" and Kind.NUMBER not in kinds


def _check_variables(script: Script, function: Function, shared: set[str], report: Report) -> None:
    own = {name for each in function.body for name in analysis.defined_by(each, "def")}
    known = set(shared)
    for statement in function.body:
        for name, (operand, parameter, _, place) in analysis.reads(statement):
            if name in known:
                continue
            if name in own:
                report.trap(place, f"'{name}' has the value from the last run of {function.name}")
                continue
            is_zero = parameter.undefined is not None or isinstance(operand, syntax.Element)
            outcome = "so this counts as 0" if is_zero else "so this line fails if it runs"
            hint = suggestion(name, [*own, *shared, *script.definitions])
            report.trap(place, f"'{name}' is never defined here, {outcome}{hint}")
        known |= analysis.defined_by(statement, "def")
