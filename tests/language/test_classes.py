import copy
import dataclasses
import functools
import math
from abc import ABC, abstractmethod
from collections import namedtuple
from dataclasses import InitVar, dataclass, field
from enum import Enum, IntEnum, StrEnum
from types import SimpleNamespace
from typing import NamedTuple

import pytest
from oracle import check, check_each, check_raises

pytestmark = pytest.mark.usefixtures("everywhere")


class Shape(ABC):
    sides = 0
    scale = 1.0

    def __init__(self, name):
        self.name = name
        self.__secret = len(name)

    @abstractmethod
    def area(self): ...

    def describe(self):
        return self.name, self.sides, self.area() * self.scale, self.__secret

    @classmethod
    def unit(cls):
        return cls(1)

    @staticmethod
    def double(x):
        return 2 * x


class Circle(Shape):
    def __init__(self, radius):
        super().__init__("circle")
        self.radius = radius

    def area(self):
        return math.pi * self.radius * self.radius


class Rectangle(Shape):
    sides = 4

    def __init__(self, width, height=2):
        Shape.__init__(self, "rectangle")
        self.width, self.height = width, height

    def area(self):
        return self.width * self.height


class Loud:
    def describe(self):
        return super().describe(), "!"


class Square(Loud, Rectangle):
    def __init__(self, side):
        super().__init__(side, height=side)


class Blob:
    """Not a Shape, but it has the method."""

    def describe(self):
        return None


def test_virtual_and_duck_typed_calls():
    special = Circle(2)
    special.scale = 10
    check(lambda shape: shape.describe(), [Circle(1.5), Rectangle(3), Square(2.5), Blob(), special])


def test_construction_class_methods_and_isinstance():
    def build(cls):
        shape = cls.unit()
        tests = (
            isinstance(shape, Rectangle),
            isinstance(shape, Circle | Loud),
            type(shape) is Square,
        )
        return (
            shape,
            tests,
            cls.double(shape.area()),
            hasattr(shape, "radius"),
            getattr(shape, "width", None),
        )

    check(build, [Circle, Rectangle, Square])


def test_an_abstract_class_cannot_be_made():
    check_raises(lambda n: Shape("x"), range(4))


def test_an_instance_may_hide_a_method():
    odd = Rectangle(1)
    odd.area = lambda: -1
    check(lambda shape: shape.area(), [Rectangle(2), Rectangle(3)])
    check(lambda shape: shape.area(), [Rectangle(2), odd])


class Money:
    __slots__ = ("cents",)

    def __init__(self, cents):
        self.cents = cents

    def __add__(self, other):
        return Money(self.cents + other.cents) if isinstance(other, Money) else NotImplemented

    def __radd__(self, other):
        return self if other == 0 else NotImplemented

    def __mul__(self, factor):
        return Money(round(self.cents * factor))

    __rmul__ = __mul__

    def __lt__(self, other):
        return self.cents < other.cents

    def __eq__(self, other):
        return isinstance(other, Money) and self.cents == other.cents

    def __bool__(self):
        return self.cents != 0

    def __float__(self):
        return self.cents / 100

    def __call__(self, times):
        return self.cents * times


def test_operator_overloading():
    def use(a, b):
        total = sum([a, b, 1.5 * a])
        return total, a > b, a != b, max(a, b), a or b, math.sqrt(b), a(3), a in [b], sorted([b, a])

    check(use, [Money(n) for n in (0, 5, 250, 7)], [Money(n) for n in (1, 5, 100, 9)])
    check_raises(lambda m: m + 1, [Money(1)])
    check_raises(lambda m: 1 + m, [Money(1)])
    check_raises(lambda m: m <= m, [Money(1)])
    check_raises(lambda m: m.euros, [Money(1)])


class Ring:
    def __init__(self, size):
        self.cells = [0] * size
        self._turns = 0

    def __len__(self):
        return len(self.cells)

    def __getitem__(self, index):
        return self.cells[index % len(self)]

    def __setitem__(self, index, value):
        self.cells[index % len(self)] = value

    def __iter__(self):
        return iter(self.cells)

    def __iadd__(self, value):
        self[self.turns] += value
        self.turns += 1
        return self

    @property
    def turns(self):
        return self._turns

    @turns.setter
    def turns(self, value):
        self._turns = value % 100


def test_containers_and_properties():
    def fill(ring, n):
        fresh = Ring(3)
        for i in range(n):
            ring += i
            fresh += ring[i - 1] / 2
        return fresh, 4 in ring, list(ring), ring.turns

    check(fill, [Ring(n) for n in range(1, 7)], range(6))


@dataclass(order=True)
class Task:
    priority: int
    name: str = field(default="task", compare=False)
    tags: list = field(default_factory=list)
    boost: InitVar[int] = 0
    double: int = field(init=False)

    def __post_init__(self, boost):
        self.double = 2 * self.priority + boost


@dataclass(frozen=True, slots=True, kw_only=True)
class Size:
    width: float
    height: float = 1.0


def test_dataclasses():
    def use(n):
        task = Task(n, boost=n % 2)
        task.tags.append(n)
        return (
            task,
            Task(2, "x", [1]) < task,
            task == Task(n, "y", [n]),
            Size(width=n) == Size(width=2, height=1),
        )

    check(use, range(5))


def test_a_frozen_dataclass_cannot_change():
    def grow(size):
        size.width += 1

    check_raises(grow, [Size(width=1)])


class Pair(NamedTuple):
    left: int
    right: float = 0.5

    def flipped(self):
        return Pair(right=self.left, left=self.right)


Triple = namedtuple("Triple", "a b c")


def test_named_tuples():
    def use(pair):
        left, right = pair
        return (
            pair._replace(left=right),
            pair._asdict(),
            pair.flipped(),
            Pair(left),
            Triple(*pair, c=pair[-1]).c,
            pair < (1, right),
            pair + (1,),
        )

    check(use, [Pair(n, n / 4) for n in range(4)])


class Planet(Enum):
    EARTH = (5.97, 6.37)
    MARS = (0.64, 3.39)

    def __init__(self, mass, radius):
        self.mass, self.radius = mass, radius

    @property
    def gravity(self):
        return self.mass / self.radius / self.radius


class Level(IntEnum):
    LOW = 1
    HIGH = 5


def test_enumerations():
    def use(planet, level):
        facts = (
            planet.name,
            planet.value,
            planet.gravity,
            planet == Planet.MARS,
            [p.mass for p in Planet],
        )
        return (
            facts,
            level + 1,
            level > Level.LOW,
            level == 5,
            Level(6 - level),
            [10] * level,
            {planet: 1},
        )

    check(use, [*Planet, *Planet], [Level.LOW, Level.HIGH, Level.HIGH, Level.LOW])
    check_each(Level, zip(range(7)))


class Node:
    def __init__(self, value, parent=None):
        self.value, self.children = value, []
        if parent is not None:
            self.parent = parent
            parent.children.append(self)

    def depth(self):
        return 1 + self.parent.depth() if hasattr(self, "parent") else 0


def test_an_object_may_escape_from_its_constructor():
    def family(n):
        node = root = Node(0)
        for i in range(n):
            node = Node(i, node if i % 2 else root)
        return root, node, node.depth()

    check(family, range(6))
    check_raises(lambda n: Node(n).parent, range(4))


class Cons:
    def __init__(self, head, tail):
        self.head, self.tail = head, tail


def test_an_immutable_class_may_hold_itself():
    def build(n):
        chain = None
        for i in range(n):
            chain = Cons(i, chain)
        return chain

    check(build, range(5))


class Side(StrEnum):
    BUY = "buy"
    SELL = "sell"


def test_enumerations_of_strings():
    prices = {"buy": 1, Side.SELL: 2}
    check(
        lambda side: (
            side == "buy",
            side.upper(),
            len(side),
            prices[side],
            Side[side.name],
            f"{side}!",
        ),
        [*Side],
    )


class Slow:
    def __init__(self, n):
        self.n = n

    @functools.cached_property
    def double(self):
        return self.n * 2


def test_cached_properties():
    def use(slow):
        first = slow.double
        slow.n += 1
        return first, slow.double

    check(use, [Slow(n) for n in range(4)])


def test_copies():
    def branch(root):
        deep, shallow = copy.deepcopy({"tree": root, "again": (root.children,)}), copy.copy(root)
        deep["tree"].children.append(None)
        shallow.value = dataclasses.replace(Size(width=1), height=root.value)
        return deep, shallow

    trees = [Node(n, Node(-n)).parent for n in range(4)]
    check(branch, trees)
    trees[0].extra = 1.5
    check(branch, trees)


class Lazy:
    def __getattr__(self, name):
        return len(name)


def test_namespaces_and_fallback_attributes():
    settings, lazy = SimpleNamespace(gain=3, label="x"), Lazy()
    check(lambda n: SimpleNamespace(value=n * settings.gain + lazy.abc), range(4))
