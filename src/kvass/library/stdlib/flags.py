"""`enum.Flag` and `enum.IntFlag`. A flag is held as its value."""

import enum
import operator
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from kvass.errors import CompileError, Error
from kvass.library.intrinsics import as_int, is_constant, message, new_flag, on_host
from kvass.library.registry import inlined

_MOST_LISTED = 1 << 10


@cache
def class_for(cls: type[enum.Flag]) -> type:
    base = IntFlag if issubclass(cls, int) else Flag
    return type(cls.__name__, (base,), {"STANDS_FOR": cls, "__module__": __name__})


def _mask(cls: Any) -> int:
    """Of the members that are one bit each."""
    return sum(member.value for member in cls)


@cache
def _table(cls: Any, describe: Callable[[Any], Any]) -> list[Any]:
    if _mask(cls) >= _MOST_LISTED:
        raise CompileError(f"the name or the text of a flag as large as {cls.__name__}")
    return [describe(cls(value & _mask(cls))) for value in range(_mask(cls) + 1)]


def _name(flag: Any) -> str | None:
    return flag.name


def _complement(cls: Any) -> int:
    if (everything := (~cls(0)).value) != _mask(cls) or ~cls(everything):
        raise CompileError(f"the complement of a {cls.__name__}, whose bits are not all named")
    return everything


@inlined
def _checked(cls: Any, value: int) -> int:
    """What other bits mean depends on the class's boundary and on the release."""
    if value & ~on_host(_mask, cls):
        raise Error(message("{} has bits that no single member of {} has", value, cls.__name__))
    return value


def _value_of(cls: Any, value: int) -> int:
    return cls(value).value


@inlined
def make(cls: Any, value: Any) -> Any:
    if isinstance(value, cls):
        return value
    if is_constant(value):
        return new_flag(cls, on_host(_value_of, cls, value))
    return new_flag(cls, _checked(cls, as_int(value)))


@inlined
def _described(flag: Any, describe: Any) -> Any:
    return on_host(_table, type(flag), describe)[_checked(type(flag), flag.value)]


@inlined
def _combined(flag: Any, other: Any, combine: Any) -> Any:
    if isinstance(other, type(flag)):
        return new_flag(type(flag), combine(flag.value, other.value))
    if isinstance(flag, int) and isinstance(other, int):
        return make(type(flag), combine(int(flag), int(other)))
    return NotImplemented


class Flag:
    PARTS = ("value",)
    value: int
    make = make

    @inlined
    def __or__(self, other: Any) -> Any:
        return _combined(self, other, operator.or_)

    @inlined
    def __and__(self, other: Any) -> Any:
        return _combined(self, other, operator.and_)

    @inlined
    def __xor__(self, other: Any) -> Any:
        return _combined(self, other, operator.xor)

    __ror__, __rand__, __rxor__ = __or__, __and__, __xor__

    def __invert__(self) -> Any:
        cls = type(self)
        return new_flag(cls, on_host(_complement, cls) ^ _checked(cls, self.value))

    @inlined
    def __bool__(self) -> bool:
        return self.value != 0

    def __eq__(self, other: Any) -> Any:
        return self.value == other.value if isinstance(other, type(self)) else NotImplemented

    def __hash__(self) -> int:
        return self.value

    def __contains__(self, other: Any) -> bool:
        if not isinstance(other, type(self)):
            template = "unsupported operand type(s) for 'in': {!r} and {!r}"
            raise TypeError(message(template, type(other).__qualname__, type(self).__qualname__))
        return other.value & self.value == other.value

    def __iter__(self: Any) -> Iterator[Any]:
        for member in type(self):
            if member.value & _checked(type(self), self.value):
                yield member

    def __len__(self) -> int:
        return self.value.bit_count()

    @property
    def name(self) -> str | None:
        return _described(self, _name)

    def __repr__(self) -> str:
        return _described(self, repr)

    def __str__(self) -> str:
        return _described(self, str)


class IntFlag(Flag):
    """Arithmetic and comparisons use the int, as they do for an IntEnum."""

    @inlined
    def __index__(self) -> int:
        return self.value

    __int__ = __index__

    def __float__(self) -> float:
        return float(self.value)
