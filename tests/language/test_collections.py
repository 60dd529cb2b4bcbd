import bisect
import heapq
import itertools
import random
from collections import Counter, OrderedDict, defaultdict, deque
from dataclasses import dataclass

import pytest
from oracle import check, check_raises

import kvass

pytestmark = pytest.mark.usefixtures("everywhere")

PRIMES = frozenset({2, 3, 5, 7})


def test_sets():
    def algebra(n, own):
        a, b = {i * i % 7 for i in range(n)}, {1, 2, n}
        a.discard(4)
        own |= a
        own.remove(9)
        return (
            own,
            a | b,
            a & PRIMES,
            b - a,
            a ^ b,
            a <= b,
            a == set(a),
            frozenset(b),
            {frozenset(a): 1},
        )

    check(lambda n: algebra(n, {9}), range(8))
    check(
        lambda own, n: own.update(range(n), [n + 0.5]), [set(), {1, 9}, {2.0}, set("ab")], range(4)
    )


def test_deleting_from_a_dict_keeps_the_order():
    def churn(table, n):
        for i in range(n * 9):
            table[i % 11] = i
            if i % 3 == 0:
                table.pop((i * 5) % 11, None)
        table["last"] = table.popitem()[0] if table else None
        return (
            list(reversed(table)),
            table | {0: 0},
            dict.fromkeys(table),
            dict(table, a=n),
            table.keys() & {1, 2},
        )

    check(churn, [{k: k for k in range(n)} for n in range(8)], range(8))
    check_raises(lambda table: [table.pop(key) for key in table], [{1: 1, 2: 2}])


def test_dicts_of_collections():
    def tally(word, groups):
        counts, recent = Counter(word), OrderedDict()
        for index, letter in enumerate(word):
            groups[letter].append(index)
            recent[letter] = index
            recent.move_to_end(letter)
            if len(recent) > 2:
                recent.popitem(last=False)
        nested = defaultdict(lambda: defaultdict(int))
        nested[1][2] += 3
        return (
            counts,
            counts.most_common(2),
            counts["?"],
            counts - Counter("ss"),
            recent,
            nested[1][2],
        )

    check(tally, ["mississippi", "", "abc", "sass"], [defaultdict(list, s=[9]) for _ in range(4)])


def test_deques():
    def shuffle(queue, n):
        window = deque(maxlen=3)
        for i in range(n * 5):
            queue.appendleft(i) if i % 3 else queue.append(-i)
            window.append(queue.pop() if i % 4 == 0 else queue[-1])
        queue.rotate(n - 3)
        return list(queue), list(window), window.maxlen

    check(shuffle, [deque(range(n)) for n in range(8)], range(8))


@dataclass(frozen=True)
class Spot:
    x: int
    y: int


class Name:
    def __init__(self, text):
        self.text = text

    def __hash__(self):
        return hash(self.text.lower())

    def __eq__(self, other):
        return self.text.lower() == other.text.lower()


AGES = {Name("Ada"): 36}


def test_objects_as_keys():
    def visit(n):
        seen = {Spot(i % 3, i % 2) for i in range(n)}
        return seen, Spot(1, 1) in seen, AGES.get(Name("ADA" if n % 2 else "x")), hash(-n)

    check(visit, range(8))


def test_heapq_and_bisect():
    def arrange(numbers):
        heap, ordered = numbers[:], []
        heapq.heapify(heap)
        for number in numbers:
            heapq.heappush(heap, heapq.heappop(heap) + 3)
            bisect.insort(ordered, number)
        return heap, ordered, bisect.bisect_left(ordered, 4), heapq.nsmallest(3, numbers)

    check(arrange, [[(i * 7) % 10 for i in range(n)] for n in range(8)])


def test_a_seeded_generator_is_exact():
    def draw(seed):
        rng, cards = random.Random(seed), list(range(9))
        rng.shuffle(cards)
        plain = [rng.random() for _ in range(400)][-1], rng.getrandbits(45), rng.uniform(2, 3)
        return (
            plain,
            cards,
            rng.randint(1, 6),
            rng.choice("abc"),
            rng.sample(cards, 3),
            rng.choices(cards, k=2),
        )

    check(draw, [0, 1, -7, 2**40 + 3])
    check(lambda seed: [random.Random(seed).gauss(0, 1)], range(4), rtol=1e-13)


def test_an_item_may_seed_the_module():
    def draw(seed):
        random.seed(seed)
        return random.random(), random.randrange(100)

    check(draw, range(4))


def test_the_modules_streams_follow_its_state():
    def run():
        return kvass.map(lambda _: random.random(), range(4000))

    random.seed(1)
    first, second = run(), run()
    random.seed(1)
    assert run() == first != second
    assert len(set(first)) == 4000
    assert sum(first) / 4000 == pytest.approx(0.5, abs=0.02)
    random.seed(1)
    assert kvass.map(lambda _: random.random(), range(4000), device="cpu") == first


def test_itertools():
    def combine(n):
        items = list(range(n))
        return [
            list(itertools.product(items, "ab")),
            list(itertools.product(items, repeat=2)),
            list(itertools.permutations(items)),
            list(itertools.permutations(items, 2)),
            list(itertools.combinations(items, n // 2)),
            list(itertools.combinations_with_replacement(items, 2)),
            list(itertools.zip_longest(items, "ab", fillvalue=-1)),
        ]

    def stream(n):
        items = [i // 2 for i in range(n)]
        return (
            list(itertools.islice(itertools.count(5), 1, n, 2)),
            list(itertools.accumulate(itertools.chain(items, [9]))),
            list(itertools.chain.from_iterable(itertools.pairwise(items))),
            [(key, len(list(group))) for key, group in itertools.groupby(items)],
            list(itertools.takewhile(lambda x: x < 2, itertools.cycle([0, 1, n + 2]))),
            list(zip(*[items, items[::-1]], strict=True)),
        )

    check(combine, range(4))
    check(stream, range(8))
