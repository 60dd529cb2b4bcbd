"""Gives a kernel a parameter for each word of its arguments, and makes values of them."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any

from kvass import ir
from kvass.backends.arrays import ArrayKind
from kvass.ir.grid import Parameter
from kvass.python import types as t
from kvass.python import values
from kvass.python.context import Context
from kvass.python.refusal import Refusal
from kvass.python.values import Value

Loader = Callable[[Context], Value]


def read(cx: Context, parameter: Parameter) -> ir.Value:
    return cx.b.compute("argument", parameter.type, attr=parameter)


def array_type(dtype: Any, ndim: int, *, contiguous: bool = True, aligned: bool = True) -> t.Array:
    """With no heap there is no descriptor, and so no identity and no check for other writers."""
    return t.Array(dtype, ndim, contiguous, aligned, is_view=True, may_be_hosts=False)


class Parameters:
    def __init__(self, first: list[Parameter]) -> None:
        self.all = list(first)
        self.sizes: list[int] = []
        """The positions of offsets, extents, strides and ints, which are worth compiling in."""
        self.read_only: set[Parameter] = set()

    def new(self, name: str, type: ir.Type = ir.I64, *, is_size: bool = False) -> Parameter:
        self.sizes += [len(self.all)] * is_size
        self.all.append(Parameter(name, type))
        return self.all[-1]

    def bind(self, kinds: Iterator[Hashable]) -> Loader:
        """Takes the kinds of one value."""
        match kind := next(kinds):
            case ArrayKind():
                return self._array(kind)
            case ir.Type():
                number = self.new("int", kind, is_size=True)
                return lambda cx: values.integer(cx.b.convert(read(cx, number), ir.INT))
            case type():
                return self._number(t.Scalar(kind))
            case t.Member():
                position = self.new("member", ir.I32, is_size=True)
                return lambda cx: Value(kind, [read(cx, position)])
            case t.Type():
                return lambda cx: Value(kind)
            case (type() as cls, int() as length):
                items = [self.bind(kinds) for _ in range(length)]
                return lambda cx: values.pack([item(cx) for item in items], cls=cls)
            case (type() as cls, tuple() as names):
                return self._instance(cls, names, kinds)
        raise AssertionError(f"{kind} is not a kind")

    def _number(self, type: t.Scalar) -> Loader:
        held = values.machine_type(type)
        passed = ir.U8 if held is ir.BOOL else held
        parts = [self.new("number", passed) for _ in range(2 if type.kind == "c" else 1)]
        return lambda cx: Value(type, [cx.b.convert(read(cx, part), held) for part in parts])

    def _array(self, kind: ArrayKind) -> Loader:
        if not kind.ndim or not (kind.dtype.names or t.is_number_class(kind.dtype.type)):
            problem = f"a kernel cannot take a {kind.ndim}-D array of {kind.dtype}"
            raise Refusal(problem, "Use an array of numbers with one dimension or more.")
        buffer, offset = self.new("buffer"), self.new("offset", is_size=True)
        buffer.is_buffer = True
        axes = [self.new("axis", is_size=True) for _ in range(2 * kind.ndim)]
        if not kind.is_writeable:
            self.read_only.add(buffer)
        type = array_type(
            kind.dtype, kind.ndim, contiguous=kind.is_contiguous, aligned=kind.is_aligned
        )

        def load(cx: Context) -> Value:
            first = cx.b.add(read(cx, buffer), read(cx, offset))
            return Value(type, [ir.constant(ir.REF, 0), first, *(read(cx, each) for each in axes)])

        return load

    def _instance(self, cls: type, names: tuple[str, ...], kinds: Iterator[Hashable]) -> Loader:
        identity, attributes = self.new("identity"), [self.bind(kinds) for _ in names]

        def load(cx: Context) -> Value:
            if cls in cx.world.lessons.records:
                cx.refuse(
                    f"the kernel assigns to an attribute of a {cls.__name__}, or that has too many",
                    "Write to the elements of arrays, and pass a large object's arrays one by one.",
                )
            items = [values.word(read(cx, identity)), *(each(cx) for each in attributes)]
            return values.pack(items, t.Struct, cls=cls, names=names)

        return load
