"""The primitives that the library is built on. `kvass.python.intrinsics` lowers them."""

from collections.abc import Callable
from typing import Any, Generic, NoReturn, TypeVar

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

LONGEST = 1 << 40
"""No container is longer, which tells range analysis that lengths and indexes cannot overflow."""

PRIMITIVES: dict[str, Callable[..., Any]] = {}


def _primitive(function: F) -> F:
    PRIMITIVES[function.__name__] = function
    return function


class Buffer(Generic[T]):
    """A run of elements of one inferred type. Indexes are not checked."""

    def __getitem__(self, index: int) -> T: ...
    def __setitem__(self, index: int, item: T) -> None: ...


class _Omitted:
    """As a default, this class stands for an argument that was not given."""


OMITTED: Any = _Omitted


@_primitive
def machine(name: str, *operands: T) -> T:
    """The IR operation or C maths function of that name, with no checks."""


@_primitive
def cast(cls: type[T], *parts: Any) -> T:
    """A number of that class, as C would convert it. A complex one is made from two parts."""


@_primitive
def reinterpret(cls: type[T], number: Any) -> T:
    """The number of that class with the same bits."""


@_primitive
def is_constant(value: object) -> bool:
    """Whether the value is known while compiling."""


@_primitive
def is_literal(value: object) -> bool:
    """Whether it is a str that is known, once the user's functions pass their literals on."""


@_primitive
def is_exactly(value: object, cls: type) -> bool:
    """`type(value) is cls`, narrowing `value`."""


@_primitive
def same_or_equal(x: object, y: object) -> bool:
    """`x is y or x == y`, as containers compare their items."""


@_primitive
def as_int(value: object, message: str | None = None) -> int:
    """`operator.index(value)`. The TypeError's message is formatted with the name of the class."""


@_primitive
def size(count: int) -> int:
    """`count`, which is promised to lie between 0 and LONGEST."""


@_primitive
def position(index: int, length: int, message: str) -> int:
    """The offset for an index that may be negative, or else an IndexError."""


@_primitive
def custom_hash(value: object) -> int:
    """What the key's own `__hash__` gives, or else a number for its identity."""


@_primitive
def is_defining_hash() -> bool:
    """Whether this is inside a `__hash__`, where any hash will do that agrees with equality."""


@_primitive
def pull(iterable: Any) -> Any:
    """An iterator that `iterators.advance` can take one item from."""


@_primitive
def is_fleeting(value: object) -> bool:
    """Whether it is a generator that nothing else can see, so that it need not be resumable."""


@_primitive
def by_cases(function: Callable[..., T], value: object, *rest: object) -> T:
    """`function(value, *rest)`, compiled apart for each type that the value may have."""


@_primitive
def on_host(function: Callable[..., T], *constants: object) -> T:
    """CPython's result or exception for the call, worked out while compiling.

    A CompileError names what cannot be compiled.
    """


@_primitive
def at_each_call(function: Callable[..., T], *constants: object) -> T:
    """CPython's result for the call, which may change between calls of the program."""


@_primitive
def new_flag(cls: Any, value: int) -> Any:
    """The member of an `enum.Flag`, or the combination of members, that has this value."""


@_primitive
def keyword_pairs(named: dict[str, Any]) -> tuple[tuple[str, Any], ...]:
    """The items of a `**` parameter."""


@_primitive
def keywords_from(pairs: tuple[tuple[str, Any], ...]) -> dict[str, Any]:
    """The inverse of `keyword_pairs`. Of two equal names, the later one counts."""


@_primitive
def new_array(cls: Any, shape: tuple[int, ...]) -> Any:
    """A contiguous array of that class of scalar, which holds nothing yet."""


@_primitive
def strides_of(array: Any) -> tuple[int, ...]:
    """In bytes."""


@_primitive
def new_view(array: Any, shape: tuple[int, ...], strides: tuple[int, ...]) -> Any:
    """It starts at the array's first element. There are no checks."""


@_primitive
def clone(record: Any) -> Any:
    """A new record of the same type, with the same attributes."""


@_primitive
def map_attributes(record: object, function: Callable[..., Any], *rest: object) -> None:
    """Replaces each attribute of a clone with `function(attribute, *rest)`."""


@_primitive
def place_of(record: object) -> int:
    """A number that `at_place` turns back into the record."""


@_primitive
def at_place(model: T, place: int) -> T:
    """The record at `place`, which has the type of `model`."""


@_primitive
def printed() -> list[str]:
    """What the current item has printed. The host writes it out once the call has succeeded."""


@_primitive
def unfinished_blocks() -> list[None]:
    """The current item's, with an entry for each generator that is inside `try` or `with`."""


@_primitive
def item_index() -> int:
    """The position of the current item."""


@_primitive
def random_seed() -> Any:
    """A uint64 that follows from the state of the host's `random` module."""


@_primitive
def buffer(count: int) -> Buffer[Any]:
    """Room for `count` elements, whose type is particular to this call."""


@_primitive
def buffer_like(model: Buffer[T], count: int) -> Buffer[T]:
    """Room for `count` elements of the same type as those of `model`."""


@_primitive
def modify(container: object) -> None:
    """Comes before any change to a container, which may be the host's, or another item's."""


@_primitive
def plain_container(holder: T) -> T:
    """In an update that waits: `holder`, which has to be a built-in container or an array."""


@_primitive
def plain_instance(holder: T, attribute: str) -> T:
    """Likewise: `holder`, where using that attribute must run none of the user's code."""


@_primitive
def code_at(text: str, index: int) -> int:
    """`ord(text[index])`, with no checks."""


@_primitive
def set_code(text: str, index: int, code: int) -> None:
    """Fills in one character of a `blank_text`."""


@_primitive
def substring(text: str, start: int, length: int) -> str:
    """Shares its characters with `text`. There are no checks."""


@_primitive
def blank_text(length: int) -> str:
    """A new string, to be filled in before anything reads it."""


@_primitive
def message(template: str, *parts: object) -> str:
    """`template.format(*parts)`, for the argument of an exception."""


@_primitive
def fail_like(function: Callable[..., Any], *constants: object) -> NoReturn:
    """Raises what CPython raises for that call."""


@_primitive
def refuse(problem: str, remedy: str) -> NoReturn:
    """A CompileError, if the types of the arguments can lead here."""


@_primitive
def rarely() -> None:
    """What follows is only compiled once a run has got here, since it would widen a type."""


@_primitive
def usually(value: T, key: Callable[[Any], Any]) -> T:
    """`value`, a class or a tuple, as that one of its types for which `key` is greatest.

    The others are only compiled once a run has met one.
    """


@_primitive
def poll() -> None:
    """A point at which a long loop can be cancelled."""
