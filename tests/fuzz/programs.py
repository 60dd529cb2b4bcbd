"""Makes random programs. They are loosely typed on purpose, so some of their items raise."""

import re

PRELUDE = """
import bisect, heapq, itertools, math
from collections import Counter, deque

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

class Refused(ValueError):
    def __init__(self, amount):
        super().__init__("refused")
        self.amount = amount

class Counted:
    def __init__(self, cell):
        self.cell = cell
    def __enter__(self):
        return self.cell.bump(1)
    def __exit__(self, kind, error, trace):
        return kind is Refused

def pick(first, *rest, scale=1):
    return (rest[-1] if rest else first) * scale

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
        {str}.find({str}) | {str}.count({str}) | ord({str}[-1]) | int({str}) | round({float} % 1000)
        divmod({int}, {small})[{bool}] | pow({int}, {small}, {small} + 6) | {small} ** {small} | (~{int})
        ({int}).bit_length() | len({set}) | len({dict}) | {dict}[{small}] | {list}.index({number}) | ({bool} + {bool})
        bisect.bisect(sorted({list}), {number}) | math.gcd({int}, {small}) | Counter({str})['a'] | math.floor({float} % 99)
    """,
    "small": "({int} % 5 + 1) | ({int} & 3) | (len({list}) + 1)",
    "float": """
        ({float} + {number}) | ({float} * {number}) | ({number} - {float}) | ({number} / {small})
        math.sqrt(abs({number})) | (-{float}) | float({int}) | ({float} // {small}) | max({float}, {float})
        ({int} / {int}) | ({float} % {number}) | round({float}, {small}) | math.copysign({number}, {float}) | float({str})
    """,
    "number": """
        {int} | {float} | ({number} if {bool} else {number}) | ({number} + {number}) | (-{number})
        {list}[{int} % 2 - 1] | {object}.size() | {cell}.bump({small}) | sum({list}) | {call}
        ({maybe} or {number}) | max({list}, default=0) | {point}.x | ({number}, {number})[{bool}]
        {tuple}[{int} % 2] | min({number}, {number}) | abs({number}) | ({number} // {number}) | ({number} % {small})
        pick({number}, scale={small}) | pick(*{tuple}) | next(iter({list}), 0) | ({number} and {number}) | deque({list}).pop()
    """,
    "bool": """
        ({number} < {number}) | ({int} == {int}) | ({bool} and {bool}) | ({bool} or {bool}) | (not {list})
        ({maybe} is None) | isinstance({object}, Cell) | ({number} in {list}) | ({str} < {str})
        any(v > {number} for v in {list}) | ({cell} is {cell}) | ({small} in d) | ({int} % 3 == 0)
        ({number} == {number}) | ({int} <= {float} < {int}) | ({list} < {list}) | ({tuple} == {tuple}) | ({tuple} >= {tuple})
        ({str} in {str}) | {str}.isdigit() | {str}.startswith({str}) | ({set} <= {set}) | ({dict} == {dict}) | all({list})
        isinstance({number}, int) | ({number} in {set}) | bool({maybe})
    """,
    "maybe": "None | {number} | ({number} if {bool} else None)",
    "list": """
        [{number}, {number}] | ({list} + {list})[:6] | {list}[{small} - 2:] | sorted({list})
        [v + {number} for v in {list} if {bool}] | list(range({small})) | list(d.values())
        {list}[{int} % 7 - 3::-{small}] | ({list} * {small})[:5] | sorted({set}) | list({dict}) | [*{tuple}, {number}]
        sorted({list}, key=abs, reverse={bool}) | [u - v for u, v in zip({list}, {tuple})] | list(reversed({list}))
        list(itertools.accumulate({list}, max)) | [i for i, v in enumerate({list}) if v] | list(map(len, {str}.split('a')))
    """,
    "tuple": "({number}, {number}) | ({number}, {int}, {float}) | {tuple}[::-1] | divmod({number}, {small}) | tuple({list})",
    "dict": "dict(d) | dict(zip(range(4), range({small}, 6))) | ({dict}|{dict}) | dict((k, v) for k, v in {dict}.items() if v)",
    "set": "set({list}) | set(range({small})) | ({set}|{set}) | ({set} - {set}) | set({dict})",
    "str": """
        ({str} + {str})[:5] | {str}[::-1] | ({str} if {bool} else {str}) | chr(97 + {small}) | str({number}) | {str}.upper()
        {str}.replace('a', {str})[:9] | {str}.strip('a1') | {str}.center({small} + 3, '*') | '-'.join({str})[:7] | {str}.title()
        format({number}, '.2f') | format({int}, '+05d') | ('%s:%d' % ({maybe}, {int})) | repr({str}) | hex({int}) | {str}.zfill(4)
        {str}.partition('b')[{int} % 3] | str({tuple}) | max({str}) | format({float}, 'g')
    """,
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
    "tuple": "t",
    "dict": "d",
    "set": "e",
    "str": "s",
    "point": "p",
    "cell": "c item",
    "object": "p c",
}
LITERALS = {
    "small": ["1", "2", "3"],
    "int": ["0", "1", "-3", "10"],
    "float": ["0.5", "-0.0", "1e3"],
    "str": ["''", "' 12'", "'bañ€𝄞'"],
}
SIMPLE_STATEMENTS = """
    a = {int} | b = {int} | a, b = b, {int} | x = {float} | y += {number} | n = {number} | n += {number}
    flag = {bool} | m = {maybe} | xs = {list} | ys = xs | s = {str} | p = {point} | c = {cell}
    xs.append({number}) | ys[{int} % 2 - 1] = {number} | {cell}.value = {number} | c.link = {cell}
    d[{small}] = {int} | d.pop({small}, 0) | item.bump({number}) | n = (lambda k: k + n + a)({number})
    t = {tuple} | n, *ys = {list} | s += {str} | d = {dict} | e = {set} | e.add({number}) | e.discard({number})
    xs.insert({int} % 5 - 2, {number}) | n = xs.pop() | del ys[{small}:] | xs[:{small}] = {list} | xs.sort() | xs += {tuple}
    heapq.heappush(xs, {number}) | d.setdefault({small}, {int}) | d[{small}] += 1 | a //= {small} | b ^= {int}
    assert {bool} | m = {object}.size() if {bool} else m | xs.remove({number})
"""
COMPOUND_STATEMENTS = """
    if {bool}:/else: | if {bool}:/elif {bool}: | if {maybe}: | with Counted({cell}) as n: | try:/finally:
    try:/except (ZeroDivisionError, IndexError): | try:/except Exception: | try:/except ValueError:/else:
    match {maybe}:/ case None:/ case int(a) if a:/ case _: | match {tuple}:/ case (0, n):/ case (n, _, *_):
"""
LOOPS = """
    for a in range({small}): | for n in {list}[:3]: | for b in evens({small}): | for n in ({int}, {float}):
    for a, b in list({dict}.items()): | for s in {str}[:3]: | for a, n in enumerate({tuple}):
"""
ARGUMENTS = ["a", "x", "xs", "item"]
INITIAL = {
    "b": "a % 7",
    "y": "1.5",
    "n": "a & 15",
    "flag": "x > 1",
    "m": "None",
    "ys": "[1, x]",
    "s": "'ab'",
    "t": "(a % 3, x)",
    "d": "{1: a}",
    "e": "{1, a % 3}",
    "p": "Point(a % 7, x)",
    "c": "Cell(a % 7)",
}


def _options(text):
    return [
        option.strip()
        for line in text.splitlines()
        for option in line.split(" | ")
        if option.strip()
    ]


class Generator:
    def __init__(self, rng, is_tiny):
        """Tiny programs try the most combinations for their time."""
        self.rng, self.is_tiny = rng, is_tiny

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
        count = 1 if self.is_tiny else self.rng.choice([1, 1, 1, 2, 2, 3])
        return [
            f"    {line}" for _ in range(count) for line in self.statement(depth, in_loop, exit)
        ]

    def statement(self, depth, in_loop, exit):
        rng, roll = self.rng, self.rng.random()
        if depth <= 0 or roll < 0.5:
            return [self.fill(rng.choice(_options(SIMPLE_STATEMENTS)), 2)]
        if roll < 0.6:
            jump = rng.choice([exit, "raise Refused({number})", *["break", "continue"] * in_loop])
            return [self.fill("if {bool}:", 2), f"    {self.fill(jump, 1)}"]
        if roll < 0.8:
            return self.compound(rng.choice(_options(COMPOUND_STATEMENTS)), depth, in_loop, exit)
        head, left = [self.fill(rng.choice(_options(LOOPS)), 1)], f"left{depth}"
        if roll > 0.94:
            head = [f"{left} = 3", self.fill(f"while {left} and {{bool}}:", 2), f"    {left} -= 1"]
        tail = ["else:", *self.block(depth - 1, in_loop, exit)] if rng.random() < 0.2 else []
        return [*head, *self.block(depth - 1, True, exit), *tail]

    def compound(self, template, depth, in_loop, exit):
        """Slashes part the clauses, and each but a `match` gets a block."""
        lines = []
        for clause in template.split("/"):
            lines.append(self.fill(clause, 1))
            if not clause.startswith("match"):
                lines += self.block(depth - 1, in_loop, exit)
        return lines

    def function(self, name, exit, depth):
        """It sets up the variables that it uses, and no others. STATE stands for them all."""
        body = "\n".join([*self.block(depth, False, exit), f"    {self.fill(exit, 1)}", ""])
        used = [each for each in [*ARGUMENTS, *INITIAL] if re.search(rf"(?<![\w'%]){each}\b", body)]
        setup = "".join(f"    {each} = {INITIAL[each]}\n" for each in used if each in INITIAL)
        state = f"({''.join(each + ', ' for each in used)})"
        return f"def {name}(a, x, xs, item, fuel=2):\n{setup}{body.replace('STATE', state)}"


def make_program(rng):
    """The source of a module whose `main` takes the items of `make_columns`."""
    generator = Generator(rng, is_tiny=rng.random() < 0.7)
    helper = generator.function("helper", "return {number}", 0)
    main = generator.function(
        "main", "return STATE", rng.choice([0, 0, 0, 1] if generator.is_tiny else [0, 1, 1, 2])
    )
    return "\n".join([PRELUDE, helper, main])


def make_columns(rng, module, count=24):
    ints = EDGES if rng.random() < 0.25 else range(-20, 50)
    return [
        [rng.choice(ints) for _ in range(count)],
        [rng.choice([0.0, -1.5, 2.25, rng.uniform(-9, 9)]) for _ in range(count)],
        [[rng.choice([1, 2.5, -4]) for _ in range(rng.randint(1, 4))] for _ in range(count)],
        [rng.choice([module.Cell, module.Doubler])(rng.randint(0, 9)) for _ in range(count)],
    ]
