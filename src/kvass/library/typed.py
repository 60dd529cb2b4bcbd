"""array.array."""

import array
from typing import Any

import numpy as np

from kvass.errors import Error
from kvass.library.intrinsics import as_int, cast, fail_like, message, modify, position, refuse
from kvass.library.ranges import slice_bounds
from kvass.library.registry import inlined, replaces
from kvass.library.sequences import List, Row, Sequence

_WHOLE = "bBhHiIlLqQ"
_SIZES = tuple(array.array(code).itemsize for code in _WHOLE)


class TypedArray(Row):
    STANDS_FOR = array.array

    def __init__(self, count: int, typecode: str) -> None:
        Row.__init__(self, count)
        self.typecode = typecode

    put = Row.push

    def converted(self, value: Any) -> Any:
        if self.typecode in ("f", "d"):
            if isinstance(value, str):
                fail_like(array.array, "d", ("",))
            return float(cast(np.float32, float(value)) if self.typecode == "f" else value)
        if (kind := _WHOLE.find(self.typecode)) < 0:
            raise Error(message("compiled code has no arrays of type {!r}", self.typecode))
        number, sign_bits = as_int(value), 1 - kind % 2
        if number >> 8 * _SIZES[kind] - sign_bits not in (0, -sign_bits):
            raise OverflowError(message("{} does not fit the type {!r}", number, self.typecode))
        return number

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            first, step, count = slice_bounds(index, len(self))
            return make_array(self.typecode, [self[first + at * step] for at in range(count)])
        return self.elements[position(as_int(index), len(self), "array index out of range")]

    def __setitem__(self, index: Any, value: Any) -> None:
        modify(self)
        if isinstance(index, slice):
            refuse("compiled code cannot assign to a slice of an array.array", "Use a loop.")
        offset = position(as_int(index), len(self), "array assignment index out of range")
        self.elements[offset] = self.converted(value)

    def append(self, value: Any, /) -> None:
        modify(self)
        self.push(self.converted(value))

    def extend(self, values: Any, /) -> None:
        if isinstance(values, array.array) and values.typecode != self.typecode:
            raise TypeError("can only extend with array of same kind")
        for value in list(values):
            self.append(value)

    def tolist(self) -> list[Any]:
        return list(self)

    def __mul__(self, times: Any) -> Any:
        return make_array(self.typecode, list(self) * times)

    def __eq__(self, other: Any) -> Any:
        return list(self) == list(other) if isinstance(other, array.array) else NotImplemented

    __rmul__, __contains__, count = __mul__, Sequence.__contains__, Sequence.count
    pop, close_gaps, reverse = List.pop, List.close_gaps, List.reverse


@replaces(array.array)
@inlined
def make_array(typecode: str, items: Any = (), /) -> TypedArray:
    if isinstance(items, (bytes, bytearray, str)) and typecode != "B":
        refuse("compiled code fills an array.array from numbers only", "Use struct.unpack.")
    result = TypedArray(0, typecode)
    result.converted(0)  # which checks the type
    for item in items:
        result.push(result.converted(item))
    return result
