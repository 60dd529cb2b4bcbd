"""The types that inference gives to Python values, and how two of them join."""

from __future__ import annotations

import enum
import types
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from kvass import ir
from kvass.live.host import MISSING

if TYPE_CHECKING:
    from kvass.python.shapes import Shape
    from kvass.python.source import Source


class Type:
    @property
    def key(self) -> Hashable:
        """A union has one member for each key. Types with equal keys join into one."""
        return self

    @property
    def members(self) -> tuple[Type, ...]:
        return (self,)

    @property
    def python_class(self) -> type:
        """What `type()` gives for a value that is not a union."""
        raise NotImplementedError

    def __str__(self) -> str:
        return self.python_class.__name__


@dataclass(frozen=True)
class Union(Type):
    options: tuple[Type, ...] = field(compare=False)
    unordered: frozenset[Type]

    @property
    def members(self) -> tuple[Type, ...]:
        return self.options

    def __str__(self) -> str:
        return " | ".join(map(str, self.options)) or "never"


NEVER = Union((), frozenset())


@dataclass(frozen=True)
class Scalar(Type):
    """A number: bool, int, float, complex, or one of NumPy's."""

    cls: type

    @property
    def python_class(self) -> type:
        return self.cls

    @property
    def kind(self) -> str:
        """NumPy's letter: b, i, u, f or c."""
        return np.dtype(self.cls).kind

    @property
    def is_numpy(self) -> bool:
        return issubclass(self.cls, np.generic)


BOOL, INT, FLOAT, COMPLEX = map(Scalar, (bool, int, float, complex))


def is_number_class(cls: type) -> bool:
    if cls in (bool, int, float, complex):
        return True
    is_numpy = (
        issubclass(cls, np.generic) and cls.__module__ == "numpy" and cls in np.sctypeDict.values()
    )
    return is_numpy and np.dtype(cls).char in "?bBhHiIlLqQefdFD"


@dataclass(frozen=True, eq=False)
class Single(Type):
    """One object that is known while compiling: None, a class, a function, a module."""

    object: Any

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, Single) and self.object is other.object

    def __hash__(self) -> int:
        return id(self.object)

    @property
    def python_class(self) -> type:
        return type(self.object)

    def __str__(self) -> str:
        return getattr(self.object, "__qualname__", None) or str(self.object)


NONE, NOT_IMPLEMENTED = Single(None), Single(NotImplemented)
UNSET = Single(MISSING)
"""What a variable or an attribute holds before it is assigned."""


@dataclass(frozen=True)
class Member(Type):
    """A member of an enumeration, held as its position."""

    cls: type[enum.Enum]

    @property
    def python_class(self) -> type:
        return self.cls


@dataclass(frozen=True)
class Str(Type):
    """A literal has its `text`. Any other string is a place and a length."""

    text: str | None = None

    @property
    def key(self) -> Hashable:
        return str

    @property
    def python_class(self) -> type:
        return str


STR = Str()


@dataclass(frozen=True)
class Raw(Type):
    """A machine value that Python code never sees."""

    machine: ir.Type

    def __str__(self) -> str:
        return repr(self.machine)


WORD = Raw(ir.I64)


@dataclass(frozen=True)
class Opaque(Type):
    """A live value that compiled code cannot hold. Reading one is refused."""

    what: str

    def __str__(self) -> str:
        return self.what


@dataclass(frozen=True)
class Ref(Type):
    """The place of a record in the heap."""

    shape: Shape
    own: bool = False
    """It is the item itself."""

    @property
    def key(self) -> Hashable:
        return self.shape.key

    @property
    def python_class(self) -> type:
        return self.shape.python_class

    def __str__(self) -> str:
        return self.shape.root.describe()


@dataclass(frozen=True)
class Array(Type):
    """A NumPy array or, with no dimensions, one row of a structured array."""

    dtype: np.dtype[Any]
    ndim: int
    contiguous: bool
    """Its last axis has no gaps."""
    aligned: bool
    is_view: bool = False
    """Indexing may have made it, so it need not be all that its descriptor stands for."""
    may_be_new: bool = False
    may_be_hosts: bool = True

    @property
    def key(self) -> Hashable:
        return np.ndarray, self.dtype, self.ndim

    @property
    def python_class(self) -> type:
        return np.ndarray if self.ndim else np.void

    def __str__(self) -> str:
        return f"array[{self.dtype}, {self.ndim}-D]"


@dataclass(frozen=True)
class Draft(Type):
    """An instance whose `__init__` is running. Its attributes are still local variables."""

    cls: type
    serial: int

    @property
    def python_class(self) -> type:
        return self.cls


@dataclass(frozen=True)
class Product(Type):
    """An immutable value that is held as its parts, side by side."""

    items: tuple[Type, ...]

    @property
    def key(self) -> Hashable:
        return replace(self, items=()), len(self.items)


@dataclass(frozen=True)
class Tuple(Product):
    cls: type = tuple

    @property
    def python_class(self) -> type:
        return self.cls

    def __str__(self) -> str:
        return f"{self.cls.__name__}[{', '.join(map(str, self.items))}]"


@dataclass(frozen=True)
class Keywords(Product):
    """A `**` parameter, which can be passed on."""

    names: tuple[str, ...]

    @property
    def python_class(self) -> type:
        return dict


@dataclass(frozen=True)
class Struct(Product):
    """An instance of a class that nothing changes after `__init__`: its identity, then its fields.

    The identity is the host object's address, or an odd serial number for a new object.
    """

    cls: type
    names: tuple[str, ...]

    @property
    def python_class(self) -> type:
        return stands_for(self.cls)

    def __str__(self) -> str:
        fields = (f"{name}: {item}" for name, item in zip(self.names, self.items[1:], strict=True))
        return f"{self.python_class.__name__}({', '.join(fields)})"


@dataclass(frozen=True)
class Closure(Product):
    """A function that compiled code made: what it captured, then its default arguments."""

    source: Source
    namespace: Single
    captured: tuple[str, ...]

    @property
    def python_class(self) -> type:
        return types.FunctionType

    def __str__(self) -> str:
        return self.source.qualname


@dataclass(frozen=True)
class Method(Product):
    """A function and the receiver that is bound to it."""

    @property
    def key(self) -> Hashable:
        # Receivers that share a function join, so a virtual call has one arm for each target.
        return Method, self.items[0] if isinstance(self.items[0], Single) else None

    @property
    def python_class(self) -> type:
        return types.MethodType


@dataclass(frozen=True)
class Super(Product):
    """The class to look beyond, and the receiver."""

    @property
    def python_class(self) -> type:
        return super


@dataclass(frozen=True)
class Generator(Product):
    """A call that has not started: its progress (or None), its function, its arguments."""

    source: Source

    @property
    def python_class(self) -> type:
        return types.GeneratorType


@dataclass(frozen=True)
class Deferred(Product):
    """An exception's message, not yet formatted: a value and a format spec for each piece."""

    conversions: tuple[str, ...]

    @property
    def python_class(self) -> type:
        return str


@dataclass(frozen=True)
class Thrown(Product):
    """An exception: its class's arguments, its keyword arguments, and its attributes."""

    cls: type

    @property
    def key(self) -> Hashable:
        return self.cls, *(item.key for item in self.items)

    @property
    def python_class(self) -> type:
        return self.cls


@dataclass(frozen=True)
class Raised(Product):
    """An exception on its way to a handler, and the number of the place that raised it."""

    def __str__(self) -> str:
        return f"raises {self.items[0]}"


def stands_for(cls: type) -> type:
    """The built-in class that a library class implements. Any other class stands for itself."""
    return vars(cls).get("STANDS_FOR", cls)


def union_of(members: Iterable[Type]) -> Type:
    """The members must have distinct keys."""
    options = tuple(members)
    return options[0] if len(options) == 1 else Union(options, frozenset(options))


def join(*types: Type) -> Type:
    """The least type that holds all of them. Containers that meet here come to share a shape."""
    first = types[0] if types else NEVER
    if all(other == first for other in types[1:]):
        return first
    by_key: dict[Hashable, Type] = {}
    for member in (member for type in types for member in type.members):
        known = by_key.get(key := member.key, member)
        by_key[key] = known if known == member else _join_alike(known, member)
    return union_of(by_key.values())


def _join_alike(a: Type, b: Type) -> Type:
    match a, b:
        case Product(), Product():
            return replace(a, items=tuple(map(join, a.items, b.items)))
        case Ref(), Ref():
            return Ref(a.shape.merge(b.shape), a.own and b.own)
        case Array(), Array():
            flags = a.contiguous and b.contiguous, a.aligned and b.aligned, a.is_view or b.is_view
            origins = a.may_be_new or b.may_be_new, a.may_be_hosts or b.may_be_hosts
            return Array(a.dtype, a.ndim, *flags, *origins)
    return STR


def parts_of(type: Type) -> Iterator[Type]:
    """The members of a type and, at any depth, of its items. It does not look into the heap."""
    for member in type.members:
        yield member
        if isinstance(member, Product):
            for item in member.items:
                yield from parts_of(item)


def transformed(type: Type, change: Callable[[Type], Type]) -> Type:
    """`type`, with `change` applied to each part that is not made of others."""
    if isinstance(type, Union):
        return union_of(transformed(member, change) for member in type.members)
    if isinstance(type, Product):
        return replace(type, items=tuple(transformed(item, change) for item in type.items))
    return change(type)


def depth(type: Type) -> int:
    products = (member for member in type.members if isinstance(member, Product))
    return max((1 + max(map(depth, member.items), default=0) for member in products), default=0)
