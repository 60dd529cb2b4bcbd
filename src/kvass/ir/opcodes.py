"""Every operation of the IR, with what passes may assume about it."""

from enum import IntEnum
from typing import NamedTuple


class Effect(IntEnum):
    """What an operation does besides computing its results, from least to most."""

    PURE = 0
    """Nothing: it may be shared, dropped, or run where the program would not have run it."""
    GUARDED = 1
    """Nothing, but it is only safe behind the checks that precede it."""
    READ = 2
    """Depends on memory or a variable."""
    FRESH = 3
    """Gives a new result each time; it may be dropped if that is unused."""
    WRITE = 4
    CONTROL = 5


class Opcode(NamedTuple):
    effect: Effect
    arity: int | None
    """The number of operands, or None if it varies."""
    cost: int = 1
    """Roughly, in additions."""


def _group(names: str, opcode: Opcode) -> dict[str, Opcode]:
    return dict.fromkeys(names.split(), opcode)


OPCODES: dict[str, Opcode] = {
    # Machine integers wrap, and their shift counts are taken modulo the width. On INT these are
    # exact or overflow, and a shift count is never negative.
    **_group("add sub mul and or xor shl shr", Opcode(Effect.PURE, 2)),
    **_group("eq ne lt le copysign", Opcode(Effect.PURE, 2)),
    **_group("neg abs floor ceil trunc rint", Opcode(Effect.PURE, 1)),
    "select": Opcode(Effect.PURE, 3),
    "sqrt": Opcode(Effect.PURE, 1, cost=10),
    "hypot": Opcode(Effect.PURE, 2, cost=15),  # F64, within an ulp
    "divide": Opcode(Effect.PURE, 2, cost=10),  # floats
    "math": Opcode(Effect.PURE, None, cost=40),  # the C function that the attribute names
    # Machine integers: truncating division, a product's upper word, and signed overflow.
    **_group("quotient remainder", Opcode(Effect.GUARDED, 2, cost=20)),
    **_group("mulhigh add_overflows sub_overflows mul_overflows", Opcode(Effect.PURE, 2, cost=3)),
    # INT: Python's // and % by a divisor that is not zero, and (a * b + c) % m in 128 bits.
    **_group("floordiv mod", Opcode(Effect.GUARDED, 2, cost=20)),
    "mulmod": Opcode(Effect.GUARDED, 4, cost=30),
    "assume": Opcode(Effect.GUARDED, 1, cost=0),  # the INT lies within the attribute's bounds
    # Conversion as in C, except that INT to a machine integer wraps.
    "convert": Opcode(Effect.PURE, 1),
    "convert_small": Opcode(Effect.PURE, 1),  # between I64 and F64, for magnitudes below 2**51
    "truncate32": Opcode(Effect.PURE, 1),  # F32 to I32, giving the least if it does not fit
    "bitcast": Opcode(Effect.PURE, 1, cost=0),
    "embed": Opcode(Effect.GUARDED, 1),  # INT to F64, overflowing unless that is exact
    "extract": Opcode(Effect.PURE, 1),  # the inverse of embed
    # Memory. The attribute is a Field or a Layout.
    "sizeof": Opcode(Effect.PURE, 0, cost=0),
    "load": Opcode(Effect.READ, None),  # (record), or in lanes (records, mask)
    "store": Opcode(Effect.WRITE, None),  # (record, value), or in lanes (records, values, mask)
    **_group("atomic_add atomic_min", Opcode(Effect.WRITE, 2, cost=20)),  # give the old value
    "alloc": Opcode(Effect.FRESH, 1, cost=4),  # (count), uninitialised
    "own": Opcode(Effect.FRESH, 1, cost=0),  # names the record that is this item's alone
    "place_at": Opcode(Effect.PURE, 1),  # the place of an address in a GPU's own memory
    "serial": Opcode(Effect.FRESH, 0),  # an odd I64 that no other object has
    "fence": Opcode(Effect.WRITE, 0, cost=0),  # memory before and after may differ in layout
    "get": Opcode(Effect.READ, 0, cost=0),
    "set": Opcode(Effect.WRITE, 1, cost=0),
    # Calls to the C function that the attribute names, on the host only.
    "extern": Opcode(Effect.WRITE, None, cost=5),
    # Lanes. A mask is a U32 with one bit for each lane.
    **_group("splat pack unpack largest", Opcode(Effect.PURE, 1)),
    **_group("scan last", Opcode(Effect.PURE, 1)),  # each lane's running sum; the last lane
    "iota": Opcode(Effect.PURE, 0),
    "load_run": Opcode(Effect.READ, 2),  # (first record, stride), for every lane
    "store_run": Opcode(Effect.WRITE, 3),  # (first record, values, stride), for every lane
    # Grids, whose records are in `ir.grid`. The attribute of an index is its axis.
    **_group("argument thread_index group_index", Opcode(Effect.PURE, 0, cost=0)),
    "storage": Opcode(Effect.FRESH, 0, cost=0),  # the place of a local or private Region
    "fma": Opcode(Effect.PURE, 3),
    **_group("atomic_max atomic_and atomic_or atomic_xor", Opcode(Effect.WRITE, 2, cost=20)),
    "atomic_exchange": Opcode(Effect.WRITE, 2, cost=20),
    "atomic_compare_exchange": Opcode(Effect.WRITE, 3, cost=20),  # (record, expected, new)
    **_group("barrier device_fence", Opcode(Effect.WRITE, 0, cost=20)),
    "vote": Opcode(Effect.WRITE, 1, cost=20),  # a barrier that gives whether any operand was true
    "opaque": Opcode(Effect.FRESH, 1),  # its operand, of which no compiler may know anything
    "note": Opcode(Effect.WRITE, None),  # I64 words for the host, about the `fail` that follows
    # Control. A body never runs off its end; see `nodes.Op`.
    "block": Opcode(Effect.CONTROL, 0, cost=0),
    "loop": Opcode(Effect.CONTROL, None),
    "when": Opcode(Effect.CONTROL, 1),
    **_group("jump repeat", Opcode(Effect.CONTROL, None, cost=0)),
    "call": Opcode(Effect.CONTROL, None, cost=5),
    "fail": Opcode(Effect.CONTROL, 0),  # ends the item, for the reason in the attribute
    "poll": Opcode(Effect.WRITE, 0),  # a point at which the item may be cancelled
    "cancelled": Opcode(Effect.FRESH, 2),  # (place of the lowest failed index, this item's)
}

TERMINATORS = frozenset({"jump", "repeat", "fail", "loop"})
COMPARISONS = frozenset({"eq", "ne", "lt", "le"})
COMMUTATIVE = frozenset({"add", "mul", "and", "or", "xor", "eq", "ne"})
LOADS = frozenset({"load", "load_run"})
ATOMICS = frozenset(code for code in OPCODES if code.startswith("atomic_"))
STORES = frozenset({"store", "store_run", *ATOMICS})
