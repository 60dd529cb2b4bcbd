"""Prints lowered IR in a dialect of C, for devices that compile source."""

import math
import struct
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from kvass.ir import (
    BOOL,
    F64,
    U8,
    U32,
    U64,
    Constant,
    Field,
    Function,
    Label,
    Launch,
    Op,
    Type,
    Value,
    Variable,
    callees,
    operands,
    reachable,
    reachable_ops,
    types,
    walk,
)
from kvass.ir.grid import Space
from kvass.ir.opcodes import ATOMICS


@dataclass(frozen=True)
class Dialect:
    """The spellings that differ. In a template, {0} is an operand and {type} the result's type."""

    preamble: str
    function: str
    """What precedes the definition of a function that a kernel calls."""
    spaces: Mapping[Space, str]
    """What precedes the type that a pointer points to."""
    types: Mapping[Type, str]
    long_suffix: str
    """Marks a literal as unsigned and 64 bits wide."""
    operations: Mapping[str, str]
    atomics: Mapping[tuple[str, Type], str]
    """Their first operand is a pointer."""
    kernel: str
    """The entry point. It fills in a `Worker`'s `origin`, and passes the worker to `run`."""
    grid: str
    """The start of an explicit grid's kernel, whose groups have {0} by {1} by {2} threads."""
    storage: Mapping[Space, str]
    """Declares {size} bytes called {name}."""


_INFIX = {"and": "&", "or": "|", "xor": "^", "eq": "==", "lt": "<", "le": "<="}
_INFIX |= {"divide": "/", "quotient": "/", "remainder": "%", "add": "+", "sub": "-", "mul": "*"}
_TEMPLATES = {code: f"{{0}} {symbol} {{1}}" for code, symbol in _INFIX.items()} | {
    "neg": "-{0}",
    "abs": "fabs({0})",
    "copysign": "copysign({0}, {1})",
    "place_at": "{0} - ({type})worker->origin",
    "fma": "fma({0}, {1}, {2})",
    "select": "{0} ? {1} : {2}",
    "convert": "({type}){0}",
    "convert_small": "({type}){0}",
    "truncate32": "({type})(fabs({0}) < 0x1p31f ? {0} : -0x1p31f)",
    **{name: f"{name}({{0}})" for name in ("sqrt", "floor", "ceil", "trunc", "rint")},
}
_OVERFLOWS = {
    "add_overflows": "(({0} ^ {wrapped}) & ({1} ^ {wrapped})) < 0",
    "sub_overflows": "(({0} ^ {1}) & ({0} ^ {wrapped})) < 0",
    "mul_overflows": "{high} != {wrapped} >> 63",
}
_POLL_INTERVAL = 1024
"""A read of global memory takes hundreds of cycles, so most polls skip it."""

_LARGEST_INLINED_KERNEL = 8000
_DEEPEST_INDENT = 200
"""Clang refuses more than 256 nested braces, so a long `elif` chain goes on with gotos alone."""


def types_used(entry: Function) -> set[Type]:
    return {value.type for op in reachable_ops([entry]) for value in (*op.args, *op.results)}


def _kept_apart(functions: list[Function]) -> set[Function]:
    """NVIDIA's compiler inlines every call unless told not to, and then may take minutes."""
    calls = Counter(callee for function in functions for callee in callees(function))
    inlined_size: dict[Function, int] = {}
    for function in functions:
        own = sum(1 for _ in walk(function.body))
        inlined_size[function] = own + sum(inlined_size[each] for each in callees(function))
    if max(inlined_size.values()) <= _LARGEST_INLINED_KERNEL:
        return set()
    return {function for function, count in calls.items() if count > 1}


def _is_counted(loop: Op) -> bool:
    """Whether the only way out is one comparison of a value that the loop carries."""
    inner = {op.attr for op in walk(loop.body) if op.code == "block"}
    exits = [op for op in walk(loop.body) if op.code == "jump" and op.attr not in inner]
    tests = [op.args[0] for op in loop.body if op.code == "when" and op.body[-1:] == exits]
    if not tests:
        return False
    test = (operands(tests[0], "xor") or tests)[0]
    return any(side in loop.attr.params for side in operands(test, "lt") or operands(test, "le"))


def prelude(entry: Function, dialect: Dialect) -> list[str]:
    # Arenas and stacks put different types in one place over time.
    aliases = [
        f"typedef {dialect.types[type]} __attribute__((may_alias)) {type!r}_in_memory;"
        for type in sorted((types_used(entry) | {U8}) - {BOOL}, key=repr)
    ]
    return [dialect.preamble, *aliases]


def print_kernel(entry: Function, dialect: Dialect) -> str:
    functions = reachable([entry])
    names = {function: f"f{index}" for index, function in enumerate(functions)} | {entry: "run"}
    ops = reachable_ops([entry])
    shared = dict.fromkeys(
        op.attr for op in ops if op.code in ("get", "set") and op.attr.per_worker
    )
    members = "".join(f" {dialect.types[each.type]} {each.name};" for each in shared)
    origin = f"{dialect.spaces['global']}char *origin;"
    worker = f"typedef struct {{ {origin} int polls;{members} }} Worker;"
    apart = _kept_apart(functions)
    bodies = [Printer(dialect, names, each).text(inline=each not in apart) for each in functions]
    return "\n".join([*prelude(entry, dialect), worker, *bodies, dialect.kernel])


class Printer:
    def __init__(
        self, dialect: Dialect, functions: dict[Function, str], function: Function
    ) -> None:
        self.dialect, self.functions, self.function = dialect, functions, function
        self.names: dict[Value | Label | Variable, str] = {}
        self.lines: list[str] = []
        self.indent = "  "

    def text(self, *, inline: bool) -> str:
        function, name = self.function, self.functions[self.function]
        params = ", ".join(["Worker *worker", *map(self.declaration, function.params)])
        statements = self.statements()
        prefix = self.dialect.function + ("" if inline else " __attribute__((noinline))")
        head = [f"{prefix} void {name}({params}) {{"]
        if results := function.exit.params:
            members = "".join(f" {self.spell(r.type)} r{i};" for i, r in enumerate(results))
            head = [
                f"typedef struct {{{members} }} {name}_results;",
                f"{prefix} {name}_results {name}({params}) {{",
            ]
        return "\n".join([*head, *statements, "}"])

    def statements(self) -> list[str]:
        self.body(self.function.body)
        variables = [f"  {self.declaration(v)} = 0;" for v in self.names if isinstance(v, Variable)]
        return [*variables, *self.lines]

    def spell(self, type: Type) -> str:
        return self.dialect.types[type]

    def name(self, node: Value | Label | Variable) -> str:
        if isinstance(node, Constant):
            return self.literal(node)
        if isinstance(node, Variable) and node.per_worker:
            return f"worker->{node.name}"
        return self.names.setdefault(node, f"v{len(self.names)}")

    def literal(self, constant: Constant) -> str:
        type, value = constant.type, constant.value
        if type.kind != "float":
            return f"(({self.spell(type)}){int(value) % (1 << 64):#x}{self.dialect.long_suffix})"
        if math.isfinite(value):
            return f"({value.hex()}{'' if type is F64 else 'f'})"
        bits = int.from_bytes(struct.pack(">d" if type is F64 else ">f", value))
        word = f"({self.spell(U64 if type is F64 else U32)}){bits:#x}{self.dialect.long_suffix}"
        return self.dialect.operations["bitcast"].format(word, type=self.spell(type))

    def declaration(self, node: Value | Variable) -> str:
        return f"{self.spell(node.type)} {self.name(node)}"

    def line(self, text: str) -> None:
        self.lines.append(self.indent + text)

    def braces(self, head: str, body: list[Op]) -> None:
        self.line(head + "{")
        self.indent += "  "
        self.body(body)
        self.indent = self.indent[:-2]
        self.line("}")

    def assign(self, targets: Iterable[Value], sources: Iterable[str]) -> None:
        for target, source in zip(targets, sources, strict=True):
            self.line(f"{self.name(target)} = {source};")

    def define(self, targets: Iterable[Value], sources: Iterable[str]) -> None:
        for target, source in zip(targets, sources, strict=True):
            if len(self.indent) > _DEEPEST_INDENT:  # C++ lets no goto cross an initialiser
                self.line(f"{self.declaration(target)}; {self.name(target)} = {source};")
            else:
                self.line(f"{self.declaration(target)} = {source};")

    def body(self, ops: list[Op]) -> None:
        for op in ops:
            self.statement(op, [self.name(arg) for arg in op.args])

    def statement(self, op: Op, args: list[str]) -> None:
        match op.code:
            case "when" if len(self.indent) > _DEEPEST_INDENT:
                skipped = self.name(Label())
                self.line(f"if (!{args[0]}) goto {skipped};")
                self.body(op.body)
                self.line(f"{skipped}:;")
            case "when":
                self.braces(f"if ({args[0]}) ", op.body)
            case "block":
                for result in op.results:
                    self.line(f"{self.declaration(result)};")
                if len(self.indent) > _DEEPEST_INDENT:
                    self.body(op.body)
                else:
                    self.braces("", op.body)
                self.line(f"{self.name(op.attr)}:;")
            case "loop":
                self.define(op.attr.params, args)
                self.hide_counters(op)
                self.braces("for (;;) ", op.body)
            case "repeat":  # through copies, since one parameter may be another's next value
                copies = [Value(arg.type) for arg in op.args]
                self.define(copies, args)
                self.assign(op.attr.params, map(self.name, copies))
            case "jump" if op.attr is self.function.exit:
                results = (
                    f"{self.functions[self.function]}_results results = {{{', '.join(args)}}};"
                )
                self.line(f"{{ {results} return results; }}" if args else "return;")
            case "jump":
                self.assign(op.attr.params, args)
                self.line(f"goto {self.name(op.attr)};")
            case "call":
                callee, results = self.functions[op.attr], self.name(Label())
                call = f"{callee}({', '.join(['worker', *args])});"
                kept = f"{callee}_results {results}; {results} = {call}"
                self.line(kept if op.results else call)
                self.define(op.results, (f"{results}.r{i}" for i in range(len(op.results))))
            case "store":
                self.line(f"*{self.pointer(op.attr, args[0])} = {args[1]};")
            case "set":
                self.line(f"{self.name(op.attr)} = {args[0]};")
            case "fence":
                pass  # the types in memory may alias, which says as much
            case _:
                self.define(op.results, [self.expression(op, args)])

    def hide_counters(self, loop: Op) -> None:
        template = self.dialect.operations["hide"]
        for param in loop.attr.params if template and not _is_counted(loop) else ():
            if param.type.is_machine_integer:
                self.line(template.format(self.name(param)))

    def pointer(self, field: Field, record: str, qualifier: str = "") -> str:
        space, start = self.locate(field)
        pointee = f"{self.dialect.spaces[space]}{U8 if field.type is BOOL else field.type!r}"
        return f"({qualifier}{pointee}_in_memory *)({start} + {record} + {field.offset})"

    def locate(self, field: Field) -> tuple[Space, str]:
        """Where the field's records are, and what their places count from."""
        return "global", "worker->origin"

    def expression(self, op: Op, args: Sequence[str]) -> str:
        code, result = op.code, op.results[0].type
        match code:
            case "load":
                return f"*{self.pointer(op.attr, args[0])}"
            case "get":
                return self.name(op.attr)
            case "math":
                return f"{op.attr}({', '.join(args)})"
            case "cancelled":
                lowest = self.pointer(
                    replace(Launch.lowest_failure, offset=0), args[0], "volatile "
                )
                return f"(++worker->polls & {_POLL_INTERVAL - 1}) == 0 && *{lowest} < {args[1]}"
            case _ if code in ATOMICS:
                pointer, template = (
                    self.pointer(op.attr, args[0]),
                    self.dialect.atomics[code, result],
                )
                return template.format(pointer, *args[1:], type=self.spell(result))
            case "add" | "sub" | "mul" | "neg" | "shl" if result.is_machine_integer:
                return self.wrapping(code, result, args)
            case "shr":
                return f"{args[0]} >> ({args[1]} & {result.bits - 1})"
            case _ if code in _OVERFLOWS:
                wrapped = self.wrapping(code[:3], op.args[0].type, args)
                high = self.dialect.operations["signed_mulhigh"].format(*args)
                return _OVERFLOWS[code].format(*args, wrapped=wrapped, high=high)
        template = self.dialect.operations.get(code) or _TEMPLATES[code]
        return template.format(*args, type=self.spell(result))

    def wrapping(self, code: str, type: Type, args: Sequence[str]) -> str:
        """Signed overflow is undefined in C, and narrow types are promoted to a signed one."""
        unsigned = self.spell(types.get("unsigned", max(type.bits, 32), 1))
        template = f"{{0}} << ({{1}} & {type.bits - 1})" if code == "shl" else _TEMPLATES[code]
        return f"({self.spell(type)})({template.format(*(f'({unsigned}){arg}' for arg in args))})"
