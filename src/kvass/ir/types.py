"""The types of IR values: machine scalars, vectors of them, and the exact integer."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

Kind = Literal["bool", "signed", "unsigned", "float", "exact"]


@dataclass(frozen=True, eq=False)
class Type:
    """Types are interned by `get`, so they compare by identity."""

    kind: Kind
    bits: int
    lanes: int

    @property
    def size(self) -> int:
        """Bytes that one lane takes in memory."""
        return max(1, self.bits // 8)

    @property
    def scalar(self) -> "Type":
        return self.vector(1)

    @property
    def is_machine_integer(self) -> bool:
        return self.kind in ("signed", "unsigned")

    @property
    def bounds(self) -> tuple[int, int]:
        """The least and greatest value of a bool or machine integer."""
        if self.kind == "signed":
            return -(1 << self.bits - 1), (1 << self.bits - 1) - 1
        return 0, (1 << self.bits) - 1

    def vector(self, lanes: int) -> "Type":
        return get(self.kind, self.bits, lanes)

    def __repr__(self) -> str:
        prefix = {"signed": "i", "unsigned": "u", "float": "f"}.get(self.kind)
        name = f"{prefix}{self.bits}" if prefix else "int" if self.kind == "exact" else "bool"
        return name if self.lanes == 1 else f"{name}x{self.lanes}"


@cache
def get(kind: Kind, bits: int, lanes: int, /) -> Type:
    return Type(kind, bits, lanes)


BOOL = get("bool", 1, 1)
I8, I16, I32, I64 = (get("signed", bits, 1) for bits in (8, 16, 32, 64))
U8, U16, U32, U64 = (get("unsigned", bits, 1) for bits in (8, 16, 32, 64))
F32, F64 = get("float", 32, 1), get("float", 64, 1)

INT = get("exact", 64, 1)
"""A mathematical integer. The `integers` pass replaces it with machine words and checks."""

REF = I64
"""A place in the heap, in bytes from an origin that the device chooses. Zero is never a place."""

INT_MIN, INT_MAX = -(1 << 63), (1 << 64) - 1
"""Outside these bounds an INT overflows."""

EXACT_IN_DOUBLE = 1 << 53
"""A double holds every integer up to this magnitude."""
