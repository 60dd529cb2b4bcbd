"""LLVM instructions for loads and stores, of one lane or of many."""

from collections.abc import Callable

from kvass.backends.cpu.arithmetic import unpack
from kvass.backends.cpu.text import Assembler, Operand, literal, spell, suffix, vector_of
from kvass.ir import BOOL, I32, I64, U8, Field, Op, Type, Value, number, operands


def pointer(asm: Assembler, record: Operand, offset: int | None, lanes: int = 1) -> Operand:
    start = asm.cast("inttoptr", record, vector_of("ptr", lanes))
    return asm.value(start.type, f"getelementptr i8, {start}, i64 {offset}") if offset else start


def _pointers(
    asm: Assembler, records: Value, offset: int | None, operand: Callable[[Value], Operand]
) -> Operand:
    """Given one base and an index for each lane, LLVM can gather with narrow indexes."""
    terms = operands(records, "add")
    for shared, distances in zip(terms, terms[::-1], strict=True):
        if base := operands(shared, "splat"):
            start, step = pointer(asm, operand(base[0]), offset), 1
            if (factors := operands(distances, "mul")) and number(factors[1]) in (2, 4, 8):
                distances, step = factors[0], number(factors[1])
            places = f"getelementptr i{8 * step}, {start}, {operand(distances)}"
            return asm.value(vector_of("ptr", records.type.lanes), places)
    return pointer(asm, operand(records), offset, records.type.lanes)


def access(
    asm: Assembler, op: Op, operand: Callable[[Value], Operand], metadata: str
) -> Operand | None:
    """`metadata` tells LLVM which other accesses this one may alias."""
    field: Field = op.attr
    args = list(map(operand, op.args))
    is_load = op.code.startswith("load")
    type = (op.results[0] if is_load else op.args[1]).type
    stored = (U8 if field.type is BOOL else field.type).vector(type.lanes)
    value = None if is_load else asm.cast("zext", args[1], spell(stored))
    if op.code.endswith("_run") and number(op.args[-1]) != field.type.size:
        loaded = _strided(asm, field, args[0], args[-1], stored, value, metadata)
    elif op.code.endswith("_run") or type.lanes == 1:
        loaded = _plain(asm, pointer(asm, args[0], field.offset), stored, value, metadata)
    elif is_load and stored.size >= 4:
        places = _pointers(asm, op.args[0], field.offset, operand)
        loaded = _gather(asm, places, unpack(asm, args[-1], type.lanes), stored)
    else:
        loaded = _scattered(asm, field, args[0], args[-1], stored, value)
    return loaded and asm.cast("trunc", loaded, spell(type))


def _plain(
    asm: Assembler, place: Operand, type: Type, value: Operand | None, metadata: str
) -> Operand | None:
    # The fields of a structured array need not be aligned, and claiming so would gain nothing.
    if value is None:
        return asm.value(spell(type), f"load {spell(type)}, {place}, align 1{metadata}")
    asm.do(f"store {value}, {place}, align 1{metadata}")
    return None


def _strided(
    asm: Assembler,
    field: Field,
    record: Operand,
    stride: Operand,
    type: Type,
    values: Operand | None,
    metadata: str,
) -> Operand | None:
    loaded = []
    for lane in range(type.lanes):
        value = values and asm.lane(values, lane, spell(type.scalar))
        if result := _plain(asm, pointer(asm, record, field.offset), type.scalar, value, metadata):
            loaded.append(result)
        record = asm.binary("add", record, stride)
    return asm.from_lanes(loaded) if loaded else None


def _scattered(
    asm: Assembler,
    field: Field,
    records: Operand,
    mask: Operand,
    type: Type,
    values: Operand | None,
) -> Operand | None:
    lanes = type.lanes
    active = unpack(asm, mask, lanes)
    if values is not None:
        args = [values, pointer(asm, records, field.offset, lanes), Operand("i32", "1"), active]
        asm.call(f"llvm.masked.scatter.{suffix(type)}.v{lanes}p0", "void", args)
        return None
    # Hardware gathers no less than 32 bits. The aligned word around a byte is on the same page.
    places, words = I64.vector(lanes), I32.vector(lanes)
    exact = asm.binary("add", records, literal(places, field.offset or 0))
    aligned = pointer(asm, asm.binary("and", exact, literal(places, -4)), 0, lanes)
    byte = asm.binary("and", asm.cast("trunc", exact, spell(words)), literal(words, 3))
    shift = asm.binary("shl", byte, literal(words, 3))
    return asm.cast(
        "trunc", asm.binary("lshr", _gather(asm, aligned, active, words), shift), spell(type)
    )


def _gather(asm: Assembler, places: Operand, active: Operand, type: Type) -> Operand:
    args = [places, Operand("i32", "1"), active, literal(type, 0)]
    return asm.call(f"llvm.masked.gather.{suffix(type)}.v{type.lanes}p0", spell(type), args)
