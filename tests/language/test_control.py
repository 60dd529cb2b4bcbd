import functools
import math
import operator
from dataclasses import dataclass
from enum import Enum

import pytest
from oracle import check, check_each, check_raises

import kvass

pytestmark = pytest.mark.usefixtures("everywhere")


def test_loops_with_break_continue_and_else():
    def search(n):
        total = 0
        for i in range(n):
            if i % 3 == 0:
                continue
            j = i
            while j > 0:
                j -= 4
                if j == 1:
                    break
            else:
                total += 100
            if total > 700:
                break
            total += j
        else:
            return -total
        return total, i

    check(search, range(40))


def test_a_variable_may_change_type_in_a_loop():
    def halve(n):
        x, last = n, None
        while x > 1:
            x, last = (x // 2 if x % 2 == 0 else x / 3), x
        return x, last

    check(halve, range(32))


def test_variables_may_swap_in_a_loop():
    def rotate(n):
        a, b, c = 1, 2.0, None
        for _ in range(n):
            a, b, c = b, c, a
        return a, b, c

    check(rotate, range(8))


def test_unbound_variables():
    def sometimes(n):
        if n > 1:
            value = n
        for i in range(n):
            if i:
                value += previous  # noqa: F821
            previous = i  # noqa: F841
        return value

    check(sometimes, range(2, 10))
    check_raises(sometimes, [3, 2, 1, 0])


def test_short_circuits_give_their_operand():
    values = [0, 2, 0.0, None, "", "a", (), (1,)]
    check_each(
        lambda a, b: (a and b, a or b, not a, b if a else a),
        [(a, b) for a in values for b in values],
    )


def test_chained_comparisons_evaluate_once():
    def between(n):
        seen = []

        def note(x):
            seen.append(x)
            return x

        return note(1) < note(n) <= note(3) != note(n + 1), seen

    check(between, range(5))


def test_ranges():
    def describe(start, stop, step):
        span = range(start, stop, step)
        return list(span), len(span), 4 in span, list(reversed(span)), list(span[1::2]), span

    check_each(describe, [(a, b, c) for a in (-3, 0, 7) for b in (-4, 0, 9) for c in (-2, 0, 1, 3)])


def test_recursion():
    def is_even(n):
        return n == 0 or is_odd(n - 1)

    def is_odd(n):
        return n != 0 and is_even(n - 1)

    def ackermann(m, n):
        if m == 0:
            return n + 1
        return ackermann(m - 1, ackermann(m, n - 1) if n else 1)

    check(lambda n: (is_even(n * 30), ackermann(n % 3, n)), range(12))


def test_recursion_inside_loops_with_lists():
    def permutations(items):
        if len(items) <= 1:
            return [items]
        return [
            [x, *rest]
            for i, x in enumerate(items)
            for rest in permutations(items[:i] + items[i + 1 :])
        ]

    check(lambda n: permutations(list(range(n))), range(5))


def test_endless_recursion_is_an_error():
    def forever(n):
        return forever(n + 1) + 1 if n > 1 else 0

    with pytest.raises(RecursionError):
        kvass.map(forever, range(4))


def test_arguments():
    def blend(a, b=2, /, c=3.5, *rest, d, e=(1, 2)):
        return a + b * c + sum(rest) + d + e[1]

    def forward(*args, **kwargs):
        return blend(*args, **kwargs) + kwargs.get("d", 5) + kwargs.get("z", 5) + len(kwargs)

    check(
        lambda n: (blend(n, d=1), blend(n, 1, 2, 3, 4, e=(0, n), d=2), forward(*(n, n), c=1, d=0)),
        range(4),
    )
    check_raises(lambda n: blend(n), range(4))
    check_raises(lambda n: blend(n, d=1, f=2), range(4))


def test_closures_see_later_assignments():
    def counters(n):
        count = 0

        def bump(by=n):
            nonlocal count
            count += by
            return count

        late = [lambda: i for i in range(3)]  # noqa: B023
        scale = 1
        scaled = (x * scale for x in range(n))
        scale = 10
        return bump(), bump(2), count, [f() for f in late], sum(scaled), sum(scaled)

    check(counters, range(5))


def test_functions_are_values():
    def twice(f):
        @functools.wraps(f)
        def wrapper(x):
            return f(f(x))

        return wrapper

    @twice
    def grow(x):
        return x * 3 + 1

    functions = [grow, abs, math.sqrt, lambda x: -x, operator.neg, float]
    check(lambda f, x: (f(x), f is grow), functions, range(6))


def test_closures_of_one_definition_keep_their_own_variables():
    check(lambda f: f(3), [lambda x, k=k: x * k + offset for k in range(3) for offset in (0.5,)])  # noqa: B023


def test_generators():
    def evens(limit):
        yield from (-2, -1)
        for n in range(limit):
            if n > 9:
                return
            if n % 2 == 0:
                yield n

    def consume(n):
        pairs = [(i, a, b) for i, (a, b) in enumerate(zip(evens(n), range(4), strict=False), 1)]
        first = next((x for x in evens(n) if x > 2), None)
        return pairs, first, list(map(operator.mul, [1, 2], evens(n))), list(filter(None, evens(n)))

    check(consume, range(14))


def test_a_generator_may_be_resumed():
    def skip_first(n):
        numbers, squares = (i for i in range(n)), (i * i for i in range(n))
        next(numbers)
        for square in squares:
            if square > 2:
                break
        return sum(numbers), list(squares), next(numbers, None)

    check(skip_first, range(2, 6))


def test_assignment_expressions():
    def last_large(n):
        found = any((square := i * i) > 10 for i in range(n + 1))
        return found, square, [y for x in range(n) if (y := x * 2) > 2]

    check(last_large, range(8))


class Colour(Enum):
    RED = 1
    GREEN = 2


@dataclass
class Point:
    x: int
    y: int


def test_match():
    def classify(value):
        match value:
            case None | False:
                return "nothing"
            case 0 | 1 as bit:
                return bit
            case Colour.RED:
                return "red"
            case Point(0, y) | Point(y=0, x=y):
                return y
            case Point() if value.x > 3:
                return "far"
            case (a, b):
                return a + b
            case [first, *rest]:
                return first, rest
            case {"size": size}:
                return size
            case float(x):
                return -x
            case "word":
                return 4
        return "other"

    points = [Point(0, 5), Point(6, 0), Point(4, 4), Point(1, 1)]
    check(
        classify,
        [
            None,
            False,
            1,
            7,
            2.5,
            *Colour,
            *points,
            (1, 2),
            [3, 4],
            [5],
            [],
            "word",
            "ab",
            {"size": 2},
            {1: 2},
        ],
    )


class TooBig(Exception):
    def __init__(self, value, point):
        super().__init__(f"{value} at {point.x}")
        self.value = value


def test_raising():
    def guard(n):
        if n == 3:
            raise TooBig(n * 1.5, Point(n, 0))
        if n == 4:
            message = f"{n:03d} is {'odd' if n % 2 else 'even'}: {(n, None)!r}"
            raise ValueError(message)
        if n == 5:
            raise KeyError("%d and %.1f" % (n, n / 2))  # noqa: UP031
        if n == 6:
            raise NotImplementedError
        return n

    assert check_raises(guard, range(8)).value == 4.5
    for n in range(4, 7):
        check_raises(guard, [0, n, 1, 3])


def test_the_lowest_failing_item_decides():
    def risky(n):
        if n == 70:
            for _ in range(200_000):
                n = n * 7 % 1001
            return [1][n + 1]
        return 1 // (n - 71) // (n - 300)

    check_raises(risky, range(400))


def test_tracebacks_pass_through_calls_and_recursion(everywhere):
    def descend(depth, divisor):
        if depth == 0:
            return sum(1 / d for d in (1, divisor))
        return descend(depth - 1, divisor) + 1

    depth = 0 if everywhere in ("opencl", "cuda") else 3  # they leave recursive calls out
    check_raises(lambda n: descend(depth, n), [2, 1, 0, 5])


@pytest.mark.parametrize(
    "fn",
    [
        lambda x: x + 1,
        lambda x: -x,
        lambda x: x < 2,
        lambda x: x.real,
        lambda x: (1, 2)[x],
        lambda x: len(x or x) if x is None else 0,
        lambda x: x() if x is None else 0,
        lambda x: list(x) if x is None else 0,
        lambda x: math.sqrt(x),
        lambda x: int(x),
        lambda x: missing if x is None else 0,  # noqa: F821
    ],
)
def test_none_where_a_number_is_needed(fn):
    check_raises(fn, [1, 0, None, 1])


class Countdown:
    def __init__(self, start):
        self.left = start

    def __iter__(self):
        return self

    def __next__(self):
        if self.left == 0:
            raise StopIteration
        self.left -= 1
        return self.left


class Squares:
    def __getitem__(self, index):
        return (0, 1, 4)[index]


def test_the_iterator_protocol():
    def consume(n):
        countdown, letters = Countdown(n), iter("abcdef")
        first = next(countdown, None)
        pairs = list(zip(letters, letters, (x * 2 for x in countdown), strict=False))
        return first, pairs, list(letters), list(Squares())

    check(consume, range(8))


def test_recursive_generators():
    def subsets(items):
        if not items:
            yield []
            return
        for rest in subsets(items[1:]):
            yield rest
            yield [items[0], *rest]

    check(lambda n: list(subsets(list(range(n)))), range(4))


@functools.cache
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def test_functools_and_operator():
    triple = functools.partial(operator.mul, 3)

    def use(n):
        @functools.lru_cache(maxsize=None)  # noqa: UP033
        def paths(a, b):
            return 1 if a == 0 or b == 0 else paths(a - 1, b) + paths(a, b - 1)

        points = sorted([Point(n, 1), Point(2, 2)], key=operator.attrgetter("x"))
        product = functools.reduce(operator.mul, range(1, n), 1)
        shifted = functools.partial(pow, mod=7)(n, 5)
        return fibonacci(n * 10), paths(n, 12), points, product, triple(n), shifted

    check(use, range(8))


def test_spreading_a_list():
    def volume(a, b, c=1):
        return a * b * c

    check_each(
        lambda xs: (volume(*xs), max(*xs), Point(*xs[:2])), zip([[1, 2], [2, 3, 4], [5], []])
    )
