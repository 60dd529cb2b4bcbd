"""`random.Random`, and the stream that each item has in place of the module's own instance."""

import math
import random
from typing import Any

import numpy as np

from kvass.library.intrinsics import Buffer, buffer, item_index, random_seed, refuse, size
from kvass.library.registry import cold, inlined, replaces

_WORDS, _REACH = 624, 397
_MASK32 = 2**32 - 1
_GOLDEN = 0x9E3779B97F4A7C15


class Random:
    """The Mersenne Twister."""

    STANDS_FOR = random.Random
    CONTENTS = ()

    state: Buffer[int]

    def __init__(self) -> None:
        self.state = buffer(_WORDS)
        self.position = _WORDS
        self.spare: float | None = None

    def seed(self, a: Any) -> None:
        if not isinstance(a, int):
            refuse("compiled code can only seed a generator with an int", "Pass one.")
        state, low, high = self.state, abs(a) & _MASK32, abs(a) >> 32
        word = state[0] = 19650218
        for at in range(1, _WORDS):
            word = state[at] = (1812433253 * (word ^ (word >> 30)) + at) & _MASK32
        word, at = state[0], 1
        for step in range(2 * _WORDS - 1):
            if step < _WORDS:
                factor, added = 1664525, high + 1 if high and step & 1 else low
            else:
                factor, added = 1566083941, -at
            word = state[at] = ((state[at] ^ (word ^ (word >> 30)) * factor) + added) & _MASK32
            at = at + 1 if at + 1 < _WORDS else 1
        state[0], self.position, self.spare = 0x80000000, _WORDS, None

    @cold
    def twist(self) -> None:
        state = self.state
        for at in range(_WORDS):
            joined = state[at] & 0x80000000 | state[(at + 1) % _WORDS] & 0x7FFFFFFF
            state[at] = state[(at + _REACH) % _WORDS] ^ joined >> 1 ^ (joined & 1) * 0x9908B0DF

    def word(self) -> int:
        if self.position == _WORDS:
            self.twist()
            self.position = 0
        word = self.state[self.position]
        self.position = size(self.position + 1)
        word ^= word >> 11
        word ^= word << 7 & 0x9D2C5680
        word ^= word << 15 & 0xEFC60000
        return word ^ word >> 18

    def random(self) -> float:
        return ((self.word() >> 5) * 2**26 + (self.word() >> 6)) / 2**53

    def getrandbits(self, count: int, /) -> int:
        if count < 0:
            raise ValueError("number of bits must be non-negative")
        result = 0
        for done in range(0, count, 32):
            result |= self.word() >> max(done + 32 - count, 0) << done
        return result

    def _randbelow(self, limit: int) -> int:
        bits = limit.bit_length()
        while (candidate := self.getrandbits(bits)) >= limit:
            pass
        return candidate

    def gauss(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        normal, self.spare = self.spare, None
        if normal is None:
            angle = self.random() * math.tau
            radius = math.sqrt(-2.0 * math.log(1.0 - self.random()))
            normal, self.spare = math.cos(angle) * radius, math.sin(angle) * radius
        return mu + normal * sigma


# These are written in Python over the methods above, so the running Python's own are compiled.
for _name in """randrange randint choice choices shuffle sample uniform triangular normalvariate
lognormvariate expovariate vonmisesvariate gammavariate betavariate paretovariate
weibullvariate""".split():
    setattr(Random, _name, getattr(random.Random, _name))


class ItemStream(Random):
    """SplitMix64 from the item's own starting point, until the item seeds it."""

    def __init__(self, start: np.uint64) -> None:
        Random.__init__(self)
        self.counter: np.uint64 | None = start

    def seed(self, a: Any) -> None:
        Random.seed(self, a)
        self.counter = None

    def word(self) -> int:
        if (counter := self.counter) is None:
            return Random.word(self)
        self.counter = counter + np.uint64(_GOLDEN)
        return int(_mixed(counter) >> 32)


def _mixed(word: np.uint64) -> np.uint64:
    word = (word ^ word >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ word >> 27) * np.uint64(0x94D049BB133111EB)
    return word ^ word >> 31


def item_stream() -> ItemStream:
    return ItemStream(_mixed(random_seed() + np.uint64(item_index()) * np.uint64(_GOLDEN)))


@replaces(random.Random)
@inlined
def make_random(x: Any = None) -> Any:
    result = Random()
    result.seed(random.getrandbits(62) if x is None else x)
    return result
