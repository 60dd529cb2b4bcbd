"""LLVM instructions for the operations that only compute."""

from collections.abc import Callable, Sequence
from functools import partial

from kvass.backends.cpu import mathlib
from kvass.backends.cpu.text import Assembler, Operand, literal, spell, suffix, vector_of
from kvass.ir import BOOL, F64, I64, Constant, Op, Type, operands

_ROUNDER = 1.5 * 2.0**52
"""Adding this leaves a small whole number in the low bits of the double."""
_ROUNDER_BITS = 0x4338_0000_0000_0000

# For floats, signed integers, and unsigned integers or bools.
_INSTRUCTIONS = {
    "add": ("fadd", "add", "add"),
    "sub": ("fsub", "sub", "sub"),
    "mul": ("fmul", "mul", "mul"),
    "divide": ("fdiv", "", ""),
    "quotient": ("", "sdiv", "udiv"),
    "remainder": ("", "srem", "urem"),
    "and": ("", "and", "and"),
    "or": ("", "or", "or"),
    "xor": ("", "xor", "xor"),
    "shl": ("", "shl", "shl"),
    "shr": ("", "ashr", "lshr"),
    "eq": ("fcmp oeq", "icmp eq", "icmp eq"),
    "lt": ("fcmp olt", "icmp slt", "icmp ult"),
    "le": ("fcmp ole", "icmp sle", "icmp ule"),
}
_FLOAT_INTRINSICS = {"abs": "fabs"} | {n: n for n in "sqrt floor ceil trunc rint copysign".split()}


def compute(asm: Assembler, op: Op, args: Sequence[Operand]) -> Operand:
    code, result = op.code, op.results[0].type
    type = op.args[0].type if op.args else result
    target = spell(result)
    match code:
        case "shl" | "shr" if not isinstance(op.args[1], Constant) or op.args[1].value >= type.bits:
            args = [args[0], asm.binary("and", args[1], literal(type, type.bits - 1))]
        case "quotient" | "remainder" if _divides_as_doubles(op):
            return _divide_as_doubles(asm, code, type, *args)
        case "neg" if type.kind == "float":
            return asm.value(target, f"fneg {args[0]}")
        case "neg":
            return asm.binary("sub", literal(type, 0), args[0])
        case "select":
            # LLVM would turn a choice between loads back into a branch, which is seldom predicted.
            hint = ", !unpredictable !1" if operands(op.args[1], "load") else ""
            return asm.value(target, f"select {args[0]}, {args[1]}, {args[2]}{hint}")
        case "convert":
            return _convert(asm, args[0], type, result)
        case "convert_small":
            return _convert_small(asm, args[0], type, result)
        case "truncate32":
            return _truncate32(asm, args[0], type, result)
        case "bitcast":
            return asm.cast("bitcast", args[0], target)
        case "math":
            return _call_math(asm, op.attr, args, result.lanes)
        case "mulhigh":
            double = vector_of("i128", type.lanes)
            product = asm.binary("mul", *(asm.cast("zext", arg, double) for arg in args))
            shift = Operand(double, "64" if type.lanes == 1 else "splat (i128 64)")
            return asm.cast("trunc", asm.binary("lshr", product, shift), target)
        case "add_overflows" | "sub_overflows" | "mul_overflows":
            pair = f"{{{spell(type)}, {target}}}"
            both = asm.call(f"llvm.s{code[:3]}.with.overflow.{suffix(type)}", pair, args)
            return asm.value(target, f"extractvalue {both}, 1")
        case "splat":
            return asm.splat(args[0], result.lanes)
        case "iota":
            return Operand(target, f"<{', '.join(f'i64 {lane}' for lane in range(result.lanes))}>")
        case "pack":
            return asm.cast("zext", asm.cast("bitcast", args[0], f"i{type.lanes}"), target)
        case "unpack":
            return unpack(asm, args[0], result.lanes)
        case "scan":
            return _scan(asm, args[0], type)
        case "last":
            return asm.lane(args[0], type.lanes - 1, target)
        case "largest":
            return asm.call(f"llvm.vector.reduce.smax.{suffix(type)}", target, args)
        case _ if code in _FLOAT_INTRINSICS:
            return asm.call(f"llvm.{_FLOAT_INTRINSICS[code]}.{suffix(type)}", target, args)
    instruction = _INSTRUCTIONS[code][{"float": 0, "signed": 1}.get(type.kind, 2)]
    return asm.value(target, f"{instruction} {args[0]}, {args[1].name}")


def unpack(asm: Assembler, mask: Operand, lanes: int) -> Operand:
    return asm.cast("bitcast", asm.cast("trunc", mask, f"i{lanes}"), spell(BOOL.vector(lanes)))


def _scan(asm: Assembler, x: Operand, type: Type) -> Operand:
    """Each half of a span takes the total of the half before it. Few steps cross 128 bits."""
    for half in (1 << step for step in range(type.lanes.bit_length() - 1)):
        totals = [
            lane // half * half - 1 if lane & half else type.lanes for lane in range(type.lanes)
        ]
        x = asm.binary("add", x, asm.shuffle(x, literal(type, 0), totals))
    return x


def _convert(asm: Assembler, x: Operand, source: Type, target: Type) -> Operand:
    grows, sign = target.bits > source.bits, "s" if source.kind == "signed" else "u"
    if source.kind == "float" and target.kind != "float":
        # An idle lane, or an arm that is not chosen, may be out of range. That must stay harmless.
        whole = asm.cast(f"fpto{'s' if target.kind == 'signed' else 'u'}i", x, spell(target))
        return asm.value(whole.type, f"freeze {whole}")
    if source.kind == "float":
        instruction = "fpext" if grows else "fptrunc"
    elif target.kind == "float":
        instruction = f"{sign}itofp"
    else:
        instruction = ("sext" if sign == "s" else "zext") if grows else "trunc"
    return asm.cast(instruction, x, spell(target))


def _truncate32(asm: Assembler, x: Operand, source: Type, target: Type) -> Operand:
    if source.lanes % 8 == 0 and mathlib.host_features().get("avx"):  # which does just that
        instruction = partial(asm.call, "llvm.x86.avx.cvtt.ps2dq.256", vector_of("i32", 8))
        return _in_parts(asm, instruction, [x], source.lanes, 8)
    size = asm.call(f"llvm.fabs.{suffix(source)}", x.type, [x])
    fits = asm.value(
        spell(BOOL.vector(source.lanes)), f"fcmp olt {size}, {literal(source, 2**31).name}"
    )
    safe = asm.value(x.type, f"select {fits}, {x}, {literal(source, -(2**31))}")
    return _convert(asm, safe, source, target)


def _convert_small(asm: Assembler, x: Operand, source: Type, target: Type) -> Operand:
    """Before AVX-512, no vector instruction converts between doubles and 64-bit integers."""
    if source.lanes == 1:
        return _convert(asm, x, source, target)
    rounder = literal(F64.vector(source.lanes), _ROUNDER)
    bits = literal(I64.vector(source.lanes), _ROUNDER_BITS)
    if target.kind == "float":
        shifted = asm.cast("bitcast", asm.binary("add", x, bits), rounder.type)
        return asm.binary("fsub", shifted, rounder)
    shifted = asm.binary("fadd", asm.call(f"llvm.trunc.{suffix(source)}", x.type, [x]), rounder)
    return asm.binary("sub", asm.cast("bitcast", shifted, bits.type), bits)


def _divides_as_doubles(op: Op) -> bool:
    """Vector units cannot divide integers, but doubles give the exact quotient of 32-bit ones."""
    type = op.results[0].type
    return type.lanes > 1 and type.bits <= 32 and not isinstance(op.args[1], Constant)


def _divide_as_doubles(asm: Assembler, code: str, type: Type, x: Operand, y: Operand) -> Operand:
    double = F64.vector(type.lanes)
    ratio = asm.binary("fdiv", _convert(asm, x, type, double), _convert(asm, y, type, double))
    quotient = _convert(asm, ratio, double, type)
    return quotient if code == "quotient" else asm.binary("sub", x, asm.binary("mul", quotient, y))


def _call_math(asm: Assembler, name: str, args: Sequence[Operand], lanes: int) -> Operand:
    symbol, step = mathlib.routine(name, len(args))

    def call(parts: Sequence[Operand]) -> Operand:
        return asm.call(
            symbol, vector_of("double", step), parts, "memory(none) nounwind willreturn"
        )

    if step == 1 and lanes == 1:
        return call(args)
    if lanes == 1:
        return asm.lane(call([asm.splat(arg, step) for arg in args]), 0, "double")
    if step == 1:
        scalars = ([asm.lane(arg, lane, "double") for arg in args] for lane in range(lanes))
        return asm.from_lanes([call(each) for each in scalars])
    return _in_parts(asm, call, args, lanes, step)


def _in_parts(
    asm: Assembler,
    call: Callable[[Sequence[Operand]], Operand],
    args: Sequence[Operand],
    lanes: int,
    step: int,
) -> Operand:
    """For a function that takes only `step` lanes at a time."""
    spans = (range(first, first + step) for first in range(0, lanes, step))
    parts = [call([asm.shuffle(arg, arg, span) for arg in args]) for span in spans]
    while len(parts) > 1:
        joined = range(2 * lanes // len(parts))
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [asm.shuffle(x, y, joined) for x, y in pairs]
    return parts[0]
