"""The methods and operators of an array."""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from kvass.library.arrays import algebra, indexing, sorting  # noqa: F401 - they register functions
from kvass.library.arrays.making import array, assign_all, elementwise
from kvass.library.arrays.shaping import flat, flattened, reshaped, transposed
from kvass.library.intrinsics import message, on_host
from kvass.library.registry import REPLACEMENTS, inlined, methods_of


@methods_of(np.ndarray)
class ArrayMethods:
    astype, fill, flatten, __matmul__ = array, assign_all, flattened, algebra.dot

    @inlined
    def __len__(self: Any) -> int:
        return self.shape[0]

    def __iter__(self: Any) -> Iterator[Any]:
        index = 0
        while index < len(self):
            yield self[index]
            index += 1

    def __bool__(self: Any) -> bool:
        if self.size != 1:
            raise ValueError("The truth value of an array with more than one element is ambiguous.")
        return bool(flat(self)[0])

    def __contains__(self: Any, wanted: Any) -> bool:
        return bool(np.any(self == wanted))

    def __rmatmul__(self: Any, other: Any) -> Any:
        return algebra.dot(other, self)

    @property
    def size(self: Any) -> int:
        count = 1
        for extent in self.shape:
            count *= extent
        return count

    def tolist(self: Any) -> list[Any]:
        return [row.tolist() if isinstance(row, np.ndarray) else row.item() for row in self]

    def reshape(self: Any, first: Any, /, *rest: int) -> Any:
        return reshaped(self, (first, *rest) if rest else first)

    def transpose(self: Any, first: Any = None, /, *rest: int) -> Any:
        return transposed(self, (first, *rest) if rest else first)

    def sort(self: Any, axis: int = -1, kind: Any = None) -> None:
        assign_all(self, sorting.in_order(self, axis))


for _name in """all any argmax argmin argsort clip copy cumprod cumsum dot max mean min nonzero prod
ravel repeat round searchsorted std sum trace var""".split():
    setattr(ArrayMethods, _name, REPLACEMENTS[id(getattr(np, _name))])


def _add_operator(name: str, function: Any) -> None:
    def forward(*operands: Any) -> Any:
        return elementwise(function, *operands)

    def reflected(self: Any, other: Any) -> Any:
        return elementwise(function, other, self)

    def in_place(self: Any, other: Any) -> Any:
        result = elementwise(function, self, other)
        if not on_host(np.can_cast, result.dtype, self.dtype, "same_kind"):
            raise TypeError(
                message("Cannot cast the output from {} to {}", result.dtype, self.dtype)
            )
        assign_all(self, result)
        return self

    setattr(ArrayMethods, f"__{name}__", forward)
    if hasattr(np.ndarray, f"__i{name}__"):
        setattr(ArrayMethods, f"__r{name}__", reflected)
        setattr(ArrayMethods, f"__i{name}__", in_place)


for _name in """add sub mul truediv floordiv mod pow lshift rshift and or xor
eq ne lt le gt ge neg pos abs invert""".split():
    _add_operator(_name, getattr(operator, f"__{_name}__"))
