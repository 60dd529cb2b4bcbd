"""The IR as data that JSON can hold. docs/formats.md describes it."""

from collections.abc import Sequence
from typing import Any

from kvass.ir import types
from kvass.ir.nodes import (
    Constant,
    Extern,
    Field,
    Function,
    Label,
    Layout,
    Location,
    Op,
    Trace,
    Value,
    Variable,
    constant,
    reachable,
)
from kvass.ir.runtime import Launch, Worker

_TYPES = {repr(each): each for each in vars(types).values() if isinstance(each, types.Type)}
_RUNTIME = {
    f"{owner.__name__}.{name}": each
    for owner in (Launch, Worker)
    for name, each in vars(owner).items()
    if isinstance(each, Field | Variable)
}
"""Passes know these by identity, and may move them from one release to the next."""
_RUNTIME_NAMES = {each: name for name, each in _RUNTIME.items()}


def trace_from(data: Sequence[Any]) -> Trace:
    return tuple(Location(str(file), str(function), int(line)) for file, function, line in data)


def dump(entries: Sequence[Function]) -> dict[str, Any]:
    """The functions must be scalar."""
    functions, writer = reachable(entries), _Writer()
    for function in functions:
        writer.attribute(function)
    return {
        "entries": [functions.index(entry) for entry in entries],
        "bodies": [writer.function(function) for function in functions],
        "attributes": writer.descriptions,
        "traces": list(writer.traces),
    }


def load(data: dict[str, Any]) -> list[Function]:
    reader = _Reader(data)
    for function, body in zip(reader.attributes, data["bodies"], strict=False):
        reader.fill(function, body)
    return [reader.attributes[index] for index in data["entries"]]


def _type_names(values: Sequence[Value]) -> str:
    return " ".join(repr(value.type) for value in values)


class _Writer:
    def __init__(self) -> None:
        self.attributes: dict[Any, int] = {}
        self.descriptions: list[Any] = []
        self.traces: dict[Trace, int] = {}
        self.numbers: dict[Value | Label, int] = {}

    def attribute(self, attr: Any) -> int:
        key = type(attr), attr
        if key not in self.attributes:
            self.descriptions.append(self._describe(attr))
            self.attributes[key] = len(self.descriptions) - 1
        return self.attributes[key]

    def _describe(self, attr: Any) -> list[Any]:
        match attr:
            case Field() | Variable() if attr in _RUNTIME_NAMES:
                return ["runtime", _RUNTIME_NAMES[attr]]
            case Function():
                signature = _type_names(attr.params), _type_names(attr.exit.params)
                return ["function", attr.name, *signature, attr.cold]
            case Layout():
                return ["layout", attr.name, attr.size, attr.lasting]
            case Field():
                place = self.attribute(attr.layout), attr.name, repr(attr.type), attr.offset
                return ["field", *place, attr.external, attr.volatile]
            case Variable():
                return ["variable", attr.name, repr(attr.type), attr.per_worker, attr.is_spilled]
            case Extern():
                return ["extern", *attr]
        return ["plain", attr]

    def _define(self, *defined: Value | Label) -> None:
        for each in defined:
            self.numbers[each] = len(self.numbers)

    def function(self, function: Function) -> list[Any]:
        self.numbers = {}
        self._define(function.exit, *function.params)
        return list(map(self._op, function.body))

    def _op(self, op: Op) -> list[Any]:
        args = [
            [repr(arg.type), arg.value] if isinstance(arg, Constant) else self.numbers[arg]
            for arg in op.args
        ]
        if op.code in ("block", "loop"):
            self._define(op.attr, *op.attr.params)
            results, attr = op.attr.params, 0
        else:
            self._define(*op.results)
            results = list(op.results)
            attr = self.numbers[op.attr] if isinstance(op.attr, Label) else self.attribute(op.attr)
        trace = self.traces.setdefault(op.trace, len(self.traces))
        return [op.code, args, _type_names(results), attr, trace, *map(self._op, op.body)]


def _types(names: str) -> list[types.Type]:
    return [_TYPES[name] for name in names.split()]


class _Reader:
    def __init__(self, data: dict[str, Any]) -> None:
        self.traces = list(map(trace_from, data["traces"]))
        self.defined: list[Any] = []
        self.attributes: list[Any] = []
        for description in data["attributes"]:
            self.attributes.append(self._attribute(description))

    def _attribute(self, description: list[Any]) -> Any:
        match description:
            case ["runtime", name]:
                return _RUNTIME[name]
            case ["function", name, params, results, cold]:
                values = list(map(Value, _types(params)))
                return Function(name, values, Label(_types(results)), cold=cold)
            case ["layout", *details]:
                return Layout(*details)
            case ["field", layout, name, type, *details]:
                return Field(self.attributes[layout], name, _TYPES[type], *details)
            case ["variable", name, type, *details]:
                return Variable(name, _TYPES[type], *details)
            case ["extern", *details]:
                return Extern(*details)
            case ["plain", attr]:
                return tuple(attr) if isinstance(attr, list) else attr
        raise ValueError(f"{description!r:.60} is no attribute of the IR")

    def fill(self, function: Function, body: list[Any]) -> None:
        self.defined = [function.exit, *function.params]
        function.body = list(map(self._op, body))

    def _op(self, data: list[Any]) -> Op:
        code, operands, results, attr, trace, *body = data
        args = [
            self.defined[arg] if isinstance(arg, int) else constant(_TYPES[arg[0]], arg[1])
            for arg in operands
        ]
        op = Op(code, args, None, self.traces[trace])
        if code in ("block", "loop"):
            op.attr = Label(_types(results))
            op.results = op.attr.params if code == "block" else ()
            self.defined += op.attr, *op.attr.params
        else:
            op.attr = (self.defined if code in ("jump", "repeat") else self.attributes)[attr]
            op.results = [Value(type, op) for type in _types(results)]
            self.defined += op.results
        if body:
            op.body = list(map(self._op, body))
        return op
