"""The IR as text, for people."""

from collections.abc import Iterable, Iterator

from kvass.ir.nodes import Constant, Extern, Field, Function, Label, Op, Value, reachable


def show(*entries: Function) -> str:
    """The entries and all that they call."""
    return "\n\n".join("\n".join(_Printer().function(f)) for f in reversed(reachable(entries)))


class _Printer:
    def __init__(self) -> None:
        self.values: dict[Value, str] = {}
        self.labels: dict[Label, str] = {}

    def function(self, function: Function) -> Iterator[str]:
        self.labels[function.exit] = "exit"
        results = ", ".join(repr(result.type) for result in function.exit.params)
        yield f"function {function.name}({self.declare(function.params)}) -> ({results})"
        yield from self.body(function.body, "  ")

    def body(self, ops: list[Op], indent: str) -> Iterator[str]:
        for op in ops:
            results = f"{self.declare(op.results)} = " if op.results else ""
            words = [op.code, self.attribute(op), ", ".join(map(self.value, op.args))]
            yield indent + results + " ".join(filter(None, words))
            yield from self.body(op.body, indent + "  ")

    def attribute(self, op: Op) -> str:
        match attr := op.attr:
            case None:
                return ""
            case Label():
                name = self.labels.setdefault(attr, f"L{len(self.labels)}")
                return f"{name}({self.declare(attr.params)}) from" if op.code == "loop" else name
            case Field():
                return f"{attr.layout.name}.{attr.name}"
            case Extern():
                return attr.name
        return str(getattr(attr, "name", attr))

    def declare(self, values: Iterable[Value]) -> str:
        return ", ".join(f"{self.value(value)}: {value.type!r}" for value in values)

    def value(self, value: Value) -> str:
        if isinstance(value, Constant):
            return repr(value.value)
        return self.values.setdefault(value, f"%{len(self.values)}")
