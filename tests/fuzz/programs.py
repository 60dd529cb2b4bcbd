"""Makes random programs. They are loosely typed on purpose, so some of their items raise."""

PRELUDE = """
import math

class Point:
    def __init__(self, x, y):
        self.x, self.y = x, y
    def __add__(self, other):
        return Point(self.x + other.x, self.y + other.y)
    def size(self):
        return abs(self.x) + abs(self.y)

class Cell:
    def __init__(self, value):
        self.value, self.link = value, None
    def size(self):
        return self.value
    def bump(self, by):
        self.value += by
        return self.value

class Doubler(Cell):
    def bump(self, by):
        return super().bump(by * 2)

def evens(limit):
    for i in range(limit):
        if i % 2 == 0:
            yield i
"""

EDGES = [0, 1, -1, 2, 3, 7, -5, 255, 2**31, 2**32 - 1, 2**53 + 1, 2**63 - 1, -(2**63), 2**64 - 1]

# {kind} is replaced by a random expression of that kind.
EXPRESSIONS = {
    "int": """
        ({int} + {int}) | ({int} - {int}) | ({int} * {int} % 1009) | ({int} // {small}) | ({int} % {small})
        ({int} & {int}) | ({int} // ({int} & 1)) | len(set({list})) | ({int} ^ {int}) | ({int} >> {small}) | ({int} << {small} & 0xFFFF) | (-{int})
        (({int} * {edge} + {edge}) & 0xFFFFFFFFFFFFFFFF) | ({int} * {edge} % ({small} + 2**61))
        len({list}) | len({str}) | min({int}, {int}) | int({float} % 1000) | ({int} if {bool} else {int})
        sum(i * {int} for i in range({small})) | sum(evens({small})) | d.get({small}, {int}) | abs({int})
    """,
    "small": "({int} % 5 + 1) | ({int} & 3) | (len({list}) + 1)",
    "float": """
        ({float} + {number}) | ({float} * {number}) | ({number} - {float}) | ({number} / {small})
        math.sqrt(abs({number})) | (-{float}) | float({int}) | ({float} // {small}) | max({float}, {float})
    """,
    "number": """
        {int} | {float} | ({number} if {bool} else {number}) | ({number} + {number}) | (-{number})
        {list}[{int} % 2 - 1] | {object}.size() | {cell}.bump({small}) | sum({list}) | {call}
        ({maybe} or {number}) | max({list}, default=0) | {point}.x | ({number}, {number})[{bool}]
    """,
    "bool": """
        ({number} < {number}) | ({int} == {int}) | ({bool} and {bool}) | ({bool} or {bool}) | (not {list})
        ({maybe} is None) | isinstance({object}, Cell) | ({number} in {list}) | ({str} < {str})
        any(v > {number} for v in {list}) | ({cell} is {cell}) | ({small} in d) | ({int} % 3 == 0)
    """,
    "maybe": "None | {number} | ({number} if {bool} else None)",
    "list": """
        [{number}, {number}] | ({list} + {list})[:6] | {list}[{small} - 2:] | sorted({list})
        [v + {number} for v in {list} if {bool}] | list(range({small})) | list(d.values())
    """,
    "str": "({str} + {str})[:5] | {str}[::-1] | ({str} if {bool} else {str}) | chr(97 + {small}) | str({number}) | {str}.upper()",
    "point": "Point({number}, {number}) | ({point} + {point}) | ({point} if {bool} else {point})",
    "cell": "Cell({number}) | Doubler({number}) | ({cell}.link or {cell})",
    "object": "{point} | {cell} | ({point} if {bool} else {cell})",
}
VARIABLES = {
    "int": "a b",
    "float": "x y",
    "number": "n a x",
    "bool": "flag",
    "maybe": "m",
    "list": "xs ys",
    "str": "s",
    "point": "p",
    "cell": "c item",
    "object": "p c",
}
LITERALS = {
    "small": ["1", "2", "3"],
    "int": ["0", "1", "-3", "10"],
    "float": ["0.5", "-0.0", "1e3"],
}
SIMPLE_STATEMENTS = """
    a = {int} | b = {int} | a, b = b, {int} | x = {float} | y += {number} | n = {number} | n += {number}
    flag = {bool} | m = {maybe} | xs = {list} | ys = xs | s = {str} | p = {point} | c = {cell}
    xs.append({number}) | ys[{int} % 2 - 1] = {number} | {cell}.value = {number} | c.link = {cell}
    d[{small}] = {int} | d.pop({small}, 0) | item.bump({number}) | n = (lambda k: k + n + a)({number})
"""
STATE = "a, b, x, y, n, flag, m, xs, ys, s, p, c, d"


def _options(text):
    return [
        option.strip()
        for line in text.splitlines()
        for option in line.split(" | ")
        if option.strip()
    ]


class Generator:
    def __init__(self, rng):
        self.rng = rng

    def fill(self, template, depth):
        head, brace, rest = template.partition("{")
        if not brace:
            return template
        kind, _, tail = rest.partition("}")
        return head + self.expression(kind, depth) + self.fill(tail, depth)

    def expression(self, kind, depth):
        rng = self.rng
        if kind == "edge":
            return f"({rng.choice(EDGES)})"
        if kind == "call":
            call = "helper({int}, {float}, {list}, {cell}, fuel - 1)"
            return f"({self.fill(call, depth)} if fuel > 0 else 1)"
        if depth <= 0 or rng.random() < 0.25:
            return rng.choice([*VARIABLES.get(kind, "").split() * 3, *LITERALS.get(kind, [])])
        return self.fill(rng.choice(_options(EXPRESSIONS[kind])), depth - 1)

    def block(self, depth, in_loop, exit):
        count = self.rng.randint(1, 3)
        return [
            f"    {line}" for _ in range(count) for line in self.statement(depth, in_loop, exit)
        ]

    def statement(self, depth, in_loop, exit):
        rng, roll = self.rng, self.rng.random()
        if depth <= 0 or roll < 0.5:
            return [self.fill(rng.choice(_options(SIMPLE_STATEMENTS)), 2)]
        test = self.expression("bool", 2)
        if roll < 0.62:
            return [
                f"if {test}:",
                f"    {self.fill(rng.choice([exit, *['break', 'continue'] * in_loop]), 1)}",
            ]
        if roll < 0.68:
            clause = rng.choice(
                ["except (ZeroDivisionError, IndexError):", "except Exception:", "finally:"]
            )
            return [
                "try:",
                *self.block(depth - 1, in_loop, exit),
                clause,
                *self.block(depth - 1, in_loop, exit),
            ]
        if roll < 0.8:
            return [
                f"if {test}:",
                *self.block(depth - 1, in_loop, exit),
                "else:",
                *self.block(depth - 1, in_loop, exit),
            ]
        if roll < 0.94:
            head = [
                self.fill(
                    rng.choice(
                        [
                            "for a in range({small}):",
                            "for n in {list}[:3]:",
                            "for b in evens({small}):",
                            "for n in ({int}, {float}):",
                        ]
                    ),
                    1,
                )
            ]
        else:
            head = [f"left{depth} = 3", f"while left{depth} and {test}:", f"    left{depth} -= 1"]
        tail = ["else:", *self.block(depth - 1, in_loop, exit)] if rng.random() < 0.2 else []
        return [*head, *self.block(depth - 1, True, exit), *tail]

    def function(self, name, exit, statements):
        lines = [
            f"def {name}(a, x, xs, item, fuel=2):",
            "    b, y, n, flag, m, ys, s, d = a % 7, 1.5, a & 15, x > 1, None, [1, x], 'ab', {1: a}",
            "    p, c = Point(b, x), Cell(b)",
        ]
        for _ in range(statements):
            lines += self.block(2, False, exit)
        return "\n".join([*lines, f"    {self.fill(exit, 1)}", ""])


def make_program(rng):
    """The source of a module whose `main` takes the items of `make_columns`."""
    generator = Generator(rng)
    helper = generator.function("helper", "return {number}", 1)
    main = generator.function("main", f"return {STATE}", 2)
    return "\n".join([PRELUDE, helper, main])


def make_columns(rng, module, count=24):
    ints = EDGES if rng.random() < 0.25 else range(-20, 50)
    return [
        [rng.choice(ints) for _ in range(count)],
        [rng.choice([0.0, -1.5, 2.25, rng.uniform(-9, 9)]) for _ in range(count)],
        [[rng.choice([1, 2.5, -4]) for _ in range(rng.randint(1, 4))] for _ in range(count)],
        [rng.choice([module.Cell, module.Doubler])(rng.randint(0, 9)) for _ in range(count)],
    ]
