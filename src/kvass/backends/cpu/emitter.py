"""Prints lowered IR as an LLVM module."""

from collections.abc import Iterable, Sequence

from kvass.backends.cpu import arithmetic, memory
from kvass.backends.cpu.text import Assembler, Operand, literal, spell
from kvass.ir import Constant, Field, Function, Label, Op, Value, Variable, reachable, walk
from kvass.ir.opcodes import LOADS, STORES


def emit(entries: Sequence[Function]) -> str:
    """Each entry becomes a C function of the same name."""
    return _Module(entries).text()


def _returned(function: Function) -> str:
    return f"{{{', '.join(spell(result.type) for result in function.exit.params)}}}"


class _Module:
    def __init__(self, entries: Sequence[Function]) -> None:
        self.entries, self.functions = entries, reachable(entries)
        self.names = {
            function: f"@{function.name}" if function in entries else f"@f{index}"
            for index, function in enumerate(self.functions)
        }
        ops = [op for function in self.functions for op in walk(function.body)]
        self.stored = {op.attr for op in ops if op.code in STORES}
        shared = dict.fromkeys(
            op.attr for op in ops if op.code in ("get", "set") and op.attr.per_worker
        )
        self.worker_slots = {variable: 8 * index for index, variable in enumerate(shared)}
        self.declarations: dict[str, str] = {}
        self.metadata = [
            '!0 = !{!"fields"}',
            "!1 = !{}",
            '!2 = !{!"branch_weights", i32 1, i32 50}',
        ]
        self.alias_classes: dict[Field | Variable, int] = {}

    def text(self) -> str:
        definitions = [_Function(self, function).text() for function in self.functions]
        return "\n".join([*definitions, *self.declarations.values(), *self.metadata])

    def aliasing(self, place: Field | Variable) -> str:
        if isinstance(place, Field) and place.volatile:
            return ""
        if isinstance(place, Field) and place not in self.stored:
            return ", !invariant.load !1"
        if place not in self.alias_classes:
            node = len(self.metadata)
            self.metadata.append(f'!{node} = !{{!"{node}", !0, i64 0}}')
            self.metadata.append(f"!{node + 1} = !{{!{node}, !{node}, i64 0}}")
            self.alias_classes[place] = node + 1
        return f", !tbaa !{self.alias_classes[place]}"


class _Function:
    def __init__(self, module: _Module, function: Function) -> None:
        self.module, self.function = module, function
        self.asm = Assembler(module.declarations)
        self.operands: dict[Value, Operand] = {}
        self.locals: dict[Variable, str] = {}
        self.block = "entry"
        self.targets: dict[Label, str] = {}
        self.arrivals: dict[Label, list[tuple[str, list[Operand]]]] = {}

    def text(self) -> str:
        function, module = self.function, self.module
        params = list(map(str, self.name(function.params)))
        self.body(function.body)
        prologue = [f"  {name} = alloca {spell(local.type)}" for local, name in self.locals.items()]
        if function in module.entries:
            head = f"define void {module.names[function]}({', '.join(params)}) nounwind"
            prologue.append(f"  %worker = alloca [{len(module.worker_slots)} x i64]")
        else:
            signature = ", ".join(["ptr noalias %worker", *params])
            name = module.names[function]
            head = f"define internal fastcc {_returned(function)} {name}({signature})"
            head += " nounwind cold noinline" if function.cold else " nounwind"
        return "\n".join(
            [f"; {function.name!a}", head + " {", "entry:", *prologue, *self.asm.lines, "}"]
        )

    def name(self, values: Iterable[Value]) -> list[Operand]:
        named = {value: Operand(spell(value.type), self.asm.fresh()) for value in values}
        self.operands |= named
        return list(named.values())

    def operand(self, value: Value) -> Operand:
        return (
            literal(value.type, value.value)
            if isinstance(value, Constant)
            else self.operands[value]
        )

    def start(self, block: str) -> None:
        self.block = block
        self.asm.lines.append(f"{block}:")

    def body(self, ops: list[Op]) -> None:
        for op in ops:
            results = self.op(op, [self.operand(arg) for arg in op.args])
            if results:
                self.operands.update(zip(op.results, results, strict=False))

    def op(self, op: Op, args: list[Operand]) -> Sequence[Operand]:
        asm = self.asm
        match op.code:
            case "when":
                self.when(op, args[0])
            case "block" | "loop":
                self.nest(op, args)
            case "jump" if op.attr is self.function.exit:
                self.leave(args)
            case "jump" | "repeat":
                self.branch(op.attr, args)
            case "call":
                returned, passed = _returned(op.attr), ", ".join(["ptr %worker", *map(str, args)])
                call = asm.value(
                    returned, f"call fastcc {returned} {self.module.names[op.attr]}({passed})"
                )
                return [
                    asm.value(spell(result.type), f"extractvalue {call}, {index}")
                    for index, result in enumerate(op.results)
                ]
            case "extern":
                return [
                    asm.call(
                        op.attr.name, spell(op.results[0].type) if op.results else "void", args
                    )
                ]
            case "get":
                type = spell(op.attr.type)
                return [
                    asm.value(
                        type,
                        f"load {'volatile ' * op.attr.is_spilled}{type}, {self.variable(op.attr)}",
                    )
                ]
            case "set":
                asm.do(
                    f"store {'volatile ' * op.attr.is_spilled}{args[0]}, {self.variable(op.attr)}"
                )
            case "fence":
                asm.do('fence syncscope("singlethread") seq_cst')
            case "atomic_add" | "atomic_min":
                place = memory.pointer(asm, args[0], op.attr.offset)
                return [asm.value("i32", f"atomicrmw {op.code[7:]} {place}, {args[1]} monotonic")]
            case "cancelled":
                lowest = asm.value("i32", f"load volatile i32, {memory.pointer(asm, args[0], 0)}")
                return [asm.value("i1", f"icmp slt {lowest}, {args[1].name}")]
            case code if code in LOADS or code in STORES:
                loaded = memory.access(asm, op, self.operand, self.module.aliasing(op.attr))
                return [loaded] if loaded else []
            case _:
                return [arithmetic.compute(asm, op, args)]
        return ()

    def variable(self, variable: Variable) -> str:
        if not variable.per_worker:
            return f"ptr {self.locals.setdefault(variable, f'%local{len(self.locals)}')}"
        offset = self.module.worker_slots[variable]
        slot = self.asm.value("ptr", f"getelementptr i8, ptr %worker, i64 {offset}")
        return f"{slot}{self.module.aliasing(variable)}"

    def when(self, op: Op, test: Operand) -> None:
        inside, after = self.asm.fresh("b"), self.asm.fresh("b")
        self.asm.do(f"br {test}, label %{inside}, label %{after}{', !prof !2' if op.attr else ''}")
        self.start(inside)
        self.body(op.body)
        self.start(after)

    def nest(self, op: Op, args: list[Operand]) -> None:
        label, lines = op.attr, self.asm.lines
        self.targets[label], self.arrivals[label] = self.asm.fresh("b"), []
        params = self.name(label.params)
        if op.code == "loop":
            self.branch(label, args)
        else:
            self.body(op.body)
        self.start(self.targets[label])
        head = len(lines)
        if op.code == "loop":
            self.body(op.body)
        lines[head:head] = [
            f"  {param.name} = phi {param.type} "
            + ", ".join(f"[{sent[index].name}, %{block}]" for block, sent in self.arrivals[label])
            for index, param in enumerate(params)
        ]

    def branch(self, label: Label, args: list[Operand]) -> None:
        self.arrivals[label].append((self.block, args))
        self.asm.do(f"br label %{self.targets[label]}")

    def leave(self, args: list[Operand]) -> None:
        if self.function in self.module.entries:
            self.asm.do("ret void")
            return
        results = Operand(_returned(self.function), "poison" if args else "zeroinitializer")
        for index, arg in enumerate(args):
            results = self.asm.value(results.type, f"insertvalue {results}, {arg}, {index}")
        self.asm.do(f"ret {results}")
