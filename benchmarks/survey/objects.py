"""Everyday classes. They are model-written, in the style of tutorials and exercises."""

import copy
import heapq
import math
from collections import OrderedDict
from dataclasses import dataclass, field, replace
from enum import Enum, Flag, StrEnum, auto
from functools import cached_property, total_ordering

import numpy as np
from cases import Call, case


class Tree:
    def __init__(self, key):
        self.key, self.left, self.right = key, None, None

    def insert(self, key):
        side = "left" if key < self.key else "right"
        if getattr(self, side) is None:
            setattr(self, side, Tree(key))
        else:
            getattr(self, side).insert(key)

    def __iter__(self):
        yield from self.left or ()
        yield self.key
        yield from self.right or ()


@case([5, 2, 8, 1])
def tree_sort(keys):
    root = Tree(keys[0])
    for key in keys[1:]:
        root.insert(key)
    return list(root)


@dataclass
class Link:
    value: int
    next: "Link | None" = None


@case([1, 2, 3])
def reverse_linked(values):
    head = previous = None
    for value in values:
        head = Link(value, head)
    while head:
        head.next, previous, head = previous, head, head.next
    return previous


class Recent:
    def __init__(self, capacity):
        self.capacity, self.data = capacity, OrderedDict()

    def touch(self, key):
        hit = key in self.data
        self.data[key] = None
        self.data.move_to_end(key)
        if len(self.data) > self.capacity:
            self.data.popitem(last=False)
        return hit


@case([1, 2, 1, 3, 2])
def cache_hits(keys):
    cache = Recent(2)
    return sum(map(cache.touch, keys))


class Overdrawn(Exception):
    pass


@dataclass
class Account:
    balance: float
    history: list = field(default_factory=list)

    def withdraw(self, amount):
        if amount > self.balance:
            raise Overdrawn(f"short by {amount - self.balance:.2f}")
        self.balance -= amount


@case(Account(50), Account(5.5))
def pay_bills(account):
    for bill in (20, 20):
        try:
            account.withdraw(bill)
        except Overdrawn as error:
            account.history.append(str(error))


@total_ordering
class Version:
    def __init__(self, *parts):
        self.parts = parts

    def __eq__(self, other):
        return self.parts == other.parts

    def __lt__(self, other):
        return self.parts < other.parts


@case(Version(1, 2), Version(2, 0))
def is_supported(version):
    return version >= Version(1, 5)


@dataclass(order=True)
class Event:
    time: float
    name: str = field(compare=False)


@case(3)
def simulate_queue(customers):
    events, log = [Event(i * 0.7, "arrive") for i in range(customers)], []
    while events:
        event = heapq.heappop(events)
        log.append(event.name)
        if event.name == "arrive":
            heapq.heappush(events, Event(event.time + 1, "leave"))
    return log


@dataclass(frozen=True)
class State:
    x: int = 0
    facing: complex = 1


@case("FRF")
def robot(commands):
    state = State()
    for c in commands:
        state = (
            replace(state, x=state.x + 1) if c == "F" else replace(state, facing=state.facing * 1j)
        )
    return state


class Light(Enum):
    RED = auto()
    GREEN = auto()

    def following(self):
        members = list(type(self))
        return members[(members.index(self) + 1) % len(members)]


@case("RED", "GREEN")
def next_light(name):
    return Light[name].following().name


class Access(Flag):
    READ = auto()
    WRITE = auto()


@case(Access.READ, Access.READ | Access.WRITE)
def can_write(access):
    return Access.WRITE in access


class Side(StrEnum):
    BUY = "buy"
    SELL = "sell"


@case(Side.BUY, Side.SELL)
def signed(side):
    return (1 if side == Side.BUY else -1), side == "sell"


class Polygon:
    def __init__(self, points):
        self.points = points

    @cached_property
    def area(self):
        edges = zip(self.points, self.points[1:] + self.points[:1], strict=True)
        return abs(sum(x0 * y1 - x1 * y0 for (x0, y0), (x1, y1) in edges)) / 2


@case(Polygon([(0, 0), (4, 0), (0, 3)]))
def double_area(polygon):
    return polygon.area + polygon.area


class Dual:
    def __init__(self, value, slope=0.0):
        self.value, self.slope = value, slope

    def __add__(self, other):
        other = other if isinstance(other, Dual) else Dual(other)
        return Dual(self.value + other.value, self.slope + other.slope)

    def __mul__(self, other):
        other = other if isinstance(other, Dual) else Dual(other)
        return self.__class__(
            self.value * other.value, self.value * other.slope + self.slope * other.value
        )

    __radd__, __rmul__ = __add__, __mul__


@case(2.0, 3)
def derivative(x):
    x = Dual(x, 1.0)
    return (3 * x * x + 2 * x + 1).slope


class Vector:
    def __init__(self, *components):
        self.components = tuple(components)

    def __sub__(self, other):
        return Vector(*(a - b for a, b in zip(self.components, other.components, strict=True)))

    def __abs__(self):
        return math.hypot(*self.components)

    def __repr__(self):
        return f"Vector{self.components}"


@case(Call(Vector(1, 2, 3), Vector(0, 0, 1.5)))
def gap(a, b):
    return abs(a - b), repr(a - b)


class Parser:
    def __init__(self, text):
        self.tokens = iter(text.replace("(", "( ").replace(")", " )").split())
        self.advance()

    def advance(self):
        self.token = next(self.tokens, None)

    def atom(self):
        token = self.token
        self.advance()
        if token != "(":
            return int(token)
        value = self.total()
        self.advance()
        return value

    def total(self):
        value = self.atom()
        while self.token in ("+", "*"):
            is_sum = self.token == "+"
            self.advance()
            value = value + self.atom() if is_sum else value * self.atom()
        return value


@case("2 * (3 + 4)")
def calculate(text):
    return Parser(text).total()


class Game:
    def __init__(self):
        self.piles, self.turn = [3, 2], 0


@case(0, 1)
def try_move(pile):
    game = Game()
    trial = copy.deepcopy(game)
    trial.piles[pile] -= 1
    return game.piles, trial.piles


class Body:
    def __init__(self, position, velocity):
        self.position, self.velocity = np.array(position), np.array(velocity)


@case(Body([0.0, 1.0], [1.0, 0.5]))
def drift(body):
    body.position += body.velocity * 0.1


class Neuron:
    def __init__(self, weights, activation=math.tanh):
        self.weights, self.activation = weights, activation

    def __call__(self, inputs):
        return self.activation(sum(w * x for w, x in zip(self.weights, inputs, strict=True)))


NETWORK = [[Neuron([0.5, -1.0]), Neuron([1.5, 0.2])], [Neuron([1.0, 1.0], lambda x: max(0, x))]]


@case([1.0, 0.5])
def forward(values):
    for layer in NETWORK:
        values = [neuron(values) for neuron in layer]
    return values[0]


@case(3)
def logged(n):
    print("working on", n)
    return n * n
