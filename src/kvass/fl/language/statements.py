"""Resolves the words of an instruction, and matches them against its signature."""

import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal

from kvass.fl import limits
from kvass.fl.errors import Mistake, Report, suggestion
from kvass.fl.language import numbers, syntax, values
from kvass.fl.language.creators import Word
from kvass.fl.language.preprocessor import DIRECTIVES
from kvass.fl.language.syntax import Argument, Definition, Operand, Statement, Variable
from kvass.fl.table import Instruction, Kind, Parameter

Names = Mapping[str, Definition | Variable]
"""What a script defines. That takes precedence over the forms which the original FL lacks."""

CHANNEL_LETTERS = {"b": 0, "g": 1, "r": 2, "a": 3}

_FILE_SAFE = re.compile(r"\w[\w-]{0,63}")


def parse(
    words: Sequence[Word], names: Names, instructions: Mapping[str, Instruction], report: Report
) -> Statement | None:
    (name, place), *rest = words
    instruction = instructions.get(name)
    if not instruction:
        report.error(place, f"unknown instruction '{name}'{_hint(name, names, instructions)}")
    operands = []
    for word in rest:
        try:
            operands.append(_operand(word.text, names))
        except Mistake as mistake:
            report.note(mistake, word.place)
    if not instruction or len(operands) < len(rest):
        return None
    if instruction.parameters and instruction.parameters[-1].name == "channel":
        operands = _with_letters(instruction, operands, rest, names)
    try:
        arguments = list(_match(instruction, list(zip(operands, rest, strict=True)), names))
        if instruction.check:
            instruction.check(Statement(instruction, arguments, place))
    except Mistake as mistake:
        report.note(mistake, place)
        return None
    for argument in arguments:
        try:
            _check(argument)
        except Mistake as mistake:
            report.note(mistake, argument.place)
    return Statement(instruction, arguments, place)


def _with_letters(
    instruction: Instruction, operands: list[Operand], words: Sequence[Word], names: Names
) -> list[Operand]:
    """r, g, b and a are channels, unless the line has a meaning without that."""
    takes_texture = instruction.parameters[0].kind is Kind.PICTURE
    first = takes_texture and bool(operands) and isinstance(operands[0], Kind.PICTURE.operands)
    letters = {
        at: w.text for at, w in enumerate(words) if at >= first and w.text in CHANNEL_LETTERS
    }
    if all(letter in names for letter in letters.values()):
        return operands
    numbered = {at: Decimal(CHANNEL_LETTERS[letter]) for at, letter in letters.items()}
    return [numbered.get(at, operand) for at, operand in enumerate(operands)]


def _hint(name: str, names: Names, instructions: Mapping[str, Instruction]) -> str:
    if isinstance(names.get(name), Kind.TARGET.operands):
        return f"; did you mean 'jmp {name}'?"
    if name.startswith("~"):
        return suggestion(name, (f"~{directive}" for directive in DIRECTIVES))
    return suggestion(name, instructions)


def _operand(text: str, names: Names) -> Operand:
    if numbers.PLAIN.fullmatch(text):
        return numbers.parse(text)
    if text in names:
        return names[text]
    if values.COLOUR.fullmatch(text):
        return values.parse(text)
    if re.fullmatch("[^%]+%", text):
        if isinstance(number := _operand(text[:-1], names), Kind.NUMBER.operands):
            return syntax.Percent(number)
    if text.startswith("~"):
        return syntax.Length(_array(text[1:], names))
    if "[" in text or "]" in text:
        return _element(text, names)
    return numbers.parse(text) if numbers.SIGNED.fullmatch(text) else Variable(text)


def _array(name: str, names: Names) -> syntax.ArrayDefinition:
    found = names.get(name)
    if isinstance(found, syntax.ArrayDefinition):
        return found
    if isinstance(found, Definition):
        raise Mistake(f"'{name}' is {syntax.describe(found)}, not an array")
    raise Mistake(f"unknown array '{name}'{suggestion(name, _named(Kind.ARRAY, names))}")


def _element(text: str, names: Names) -> syntax.Element:
    name, _, inner = text.partition("[")
    if not (name and inner[:-1] and inner.endswith("]")) or text.count("[") != text.count("]"):
        raise Mistake(f"'{text}' is not an element: write a[3], a[i] or a[b[i]], with no spaces")
    if text.count("[") > limits.DEEPEST_NESTING:
        raise Mistake(f"brackets nest at most {limits.DEEPEST_NESTING} deep")
    array, index = _array(name, names), _operand(inner[:-1], names)
    if isinstance(index, Variable | syntax.Element | syntax.NumberParameter) or (
        isinstance(index, Decimal) and index == int(index)
    ):
        return syntax.Element(array, index)
    raise Mistake(f"an index is a whole number, a variable or an element, not '{inner[:-1]}'")


def _named(kind: Kind, names: Names) -> list[str]:
    return [name for name, each in names.items() if isinstance(each, kind.operands)]


def _match(
    instruction: Instruction, given: Sequence[tuple[Operand, Word]], names: Names
) -> Iterator[Argument]:
    usage, position = f"write this as: {instruction.usage}", 0
    open_parameters: list[Parameter] = []
    for parameter in instruction.parameters:
        first = position
        for operand, word in given[first : first + parameter.most]:
            if not isinstance(operand, parameter.kind.operands):
                break
            if parameter.kind is Kind.WORD:
                operand = _keyword(word, parameter)
            yield Argument(operand, parameter, word.text, word.place)
            position, open_parameters = position + 1, []
        if position - first < parameter.most:
            open_parameters.append(parameter)
        if position - first < parameter.least:
            if position == len(given):
                raise Mistake(f"{instruction.name} lacks its argument '{parameter.name}'; {usage}")
            break
    if position < len(given):
        operand, (text, place) = given[position]
        if not open_parameters:
            raise Mistake(f"{instruction.name} has too many arguments; {usage}", place)
        kind = open_parameters[-1].kind
        found = f"is {syntax.describe(operand)}"
        if isinstance(operand, Variable):
            found = f"is not defined{suggestion(text, _named(kind, names))}"
        raise Mistake(
            f"{instruction.name} needs {kind.description} here, but '{text}' {found}", place
        )


def _keyword(word: Word, parameter: Parameter) -> syntax.Keyword:
    text, choices = word.text, parameter.words
    if choices and text not in choices:
        message = f"the {parameter.name} is one of {', '.join(choices)}, not '{text}'"
        raise Mistake(message + suggestion(text, choices), word.place)
    if not _FILE_SAFE.fullmatch(text):
        raise Mistake("this name is at most 64 letters, digits, _ and -", word.place)
    return syntax.Keyword(text)


def _check(argument: Argument) -> None:
    operand, parameter, text, _ = argument
    if isinstance(operand, Decimal) and parameter.convert:
        parameter.convert(operand)
    if not isinstance(operand, Definition):
        return
    if parameter.is_written and "readonly" in operand.modifiers:
        raise Mistake(f"'{text}' is readonly")
    if parameter.kind is Kind.TARGET and "nojump" in operand.modifiers:
        cause = "static, which implies nojump" if "static" in operand.modifiers else "nojump"
        raise Mistake(f"cannot jump to '{text}': it is {cause}")
    if parameter.kind is not Kind.TARGET and "nocall" in operand.modifiers:
        raise Mistake(f"'{text}' cannot be an argument: it is nocall")
    if isinstance(operand, syntax.ScriptDefinition) and parameter.kind is not Kind.ANYTHING:
        if operand.script and not operand.script.main:
            raise Mistake(f"the script '{text}' has no function Main")
