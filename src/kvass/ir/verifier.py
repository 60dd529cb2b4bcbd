"""Checks the rules of the IR. A broken rule is the compiler's fault, never the user's."""

from collections.abc import Sequence

from kvass.ir.nodes import Constant, Function, Label, Op, Value, reachable
from kvass.ir.opcodes import COMPARISONS, OPCODES, TERMINATORS
from kvass.ir.printer import show
from kvass.ir.types import BOOL, REF, Type

_SAME_TYPED = frozenset(
    "add sub mul and or xor shl shr copysign neg abs floor ceil trunc rint sqrt divide math "
    "quotient remainder mulhigh floordiv mod mulmod assume".split()
)


class InvalidIR(AssertionError):
    pass


def verify(*entries: Function) -> None:
    for function in reachable(entries):
        try:
            _check_body(function.body, set(function.params), {function.exit}, None)
        except InvalidIR as error:
            raise InvalidIR(f"{error}, in\n{show(function)}") from None


def _require(holds: bool, op: Op, rule: str) -> None:
    if not holds:
        raise InvalidIR(f"'{op.code}' of {_types(op.args)} breaks the rule that {rule}")


def _types(values: Sequence[Value]) -> list[Type]:
    return [value.type for value in values]


def _check_body(
    body: list[Op], visible: set[Value], labels: set[Label], loop: Label | None
) -> None:
    if not body:
        raise InvalidIR("a body is empty")
    visible = set(visible)
    for op in body:
        _require((op.code in TERMINATORS) == (op is body[-1]), op, "terminators end bodies")
        _require(OPCODES[op.code].arity in (None, len(op.args)), op, "the operands are counted")
        defined = all(isinstance(arg, Constant) or arg in visible for arg in op.args)
        _require(defined, op, "operands are visible")
        _require(_is_well_typed(op), op, "the types agree")
        match op.code:
            case "jump":
                _require(op.attr in labels, op, "a jump leaves an enclosing block")
            case "repeat":
                _require(op.attr is loop, op, "a repeat ends the body of its loop")
            case "when":
                _check_body(op.body, visible, labels, None)
            case "block":
                _check_body(op.body, visible, labels | {op.attr}, None)
            case "loop":
                _check_body(op.body, visible | set(op.attr.params), labels, op.attr)
        visible.update(op.results)


def _is_well_typed(op: Op) -> bool:
    args, results = _types(op.args), _types(op.results)
    if op.code in _SAME_TYPED:
        return len({*args, *results}) == 1
    if op.code in COMPARISONS:
        return args[0] is args[1] and results[0].scalar is BOOL
    match op.code:
        case "select":
            return args[0].scalar is BOOL and args[1] is args[2] is results[0]
        case "when":
            return args == [BOOL]
        case "jump" | "repeat" | "loop":
            return args == _types(op.attr.params)
        case "call":
            return args == _types(op.attr.params) and results == _types(op.attr.exit.params)
        case "load" | "load_run":
            return args[0].scalar is REF and results[0].scalar is op.attr.type
        case "store" | "store_run":
            return args[0].scalar is REF and args[1].scalar is op.attr.type
        case "set":
            return args[0] is op.attr.type
    return True
