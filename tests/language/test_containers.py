import itertools

import pytest
from oracle import check, check_each, check_raises

pytestmark = pytest.mark.usefixtures("everywhere")

BOUNDS = [None, -9, -2, 0, 1, 3, 9]
SLICES = list(itertools.product(BOUNDS, BOUNDS, [None, 0, -2, -1, 2]))


def test_indexing():
    rows = list(itertools.product([[], [1.5], [1, 2, 3]], range(-4, 5)))
    check_each(lambda xs, i: xs[i], rows)
    check_each(lambda xs, i: (10, "b", None)[i], rows)
    check_each(lambda xs, i: xs[:].pop(i), rows)


def test_slicing():
    check_each(lambda a, b, c: ([0, 1, 2, 3, 4][a:b:c], "héllo"[a:b:c], (1, 2.0, 3)[a:b:c]), SLICES)


def test_assigning_and_deleting_slices():
    def splice(a, b, c):
        assigned, deleted = list(range(5)), list(range(5))
        del deleted[a:b:c]
        assigned[a:b:c] = [7, 8]
        return assigned, deleted

    check_each(splice, SLICES)


def test_list_methods():
    def churn(xs):
        alias = xs
        xs.extend(xs)
        xs.insert(-1, 9)
        xs.insert(99, 4)
        xs += (5, 6)
        xs.remove(9)
        xs.reverse()
        copy = xs.copy() * 2 + [xs.pop(), xs.index(5), xs.count(1)]
        del xs[0]
        return alias, copy, 6 in xs, xs < copy, xs == alias, [xs] * 2

    check(churn, [[], [1], [3, 1, 2], [1.5, None, 1]])


def test_sorting_is_stable():
    def order(xs):
        by_size = sorted(enumerate(xs), key=lambda pair: abs(pair[1]), reverse=True)
        xs.sort()
        return by_size, min(xs, key=abs, default=None), max(xs, default=0)

    check(order, [[(i * 7919) % 11 - 5 for i in range(n)] for n in (0, 1, 2, 5, 16, 37)])


def test_errors_of_built_ins():
    check_raises(min, [[1], []])
    check_raises(lambda xs: xs.index(2), [[2], [1]])
    check_raises(lambda xs: list(zip(xs, (1, 2), strict=True)), [[1, 2], [1]])
    check_raises(lambda xs: list(zip(xs, (1, 2), strict=True)), [[1, 2], [1, 2, 3]])
    check_raises(lambda xs: xs.length, [[1]])


def test_unpacking():
    def pair(xs):
        a, b = xs
        return b, a

    def ends(xs):
        first, *middle, last = xs
        return first, middle, last

    rows = [[1, 2], (1.0, 2), [], (1,), [1, 2, 3, 4], "ab"]
    check_each(pair, zip(rows))
    check_each(ends, zip(rows))


def test_nested_comprehensions_make_separate_rows():
    def table(n):
        rows = [[r * c for c in range(n)] for r in range(n)]
        same = [[0] * 2] * 2
        same[0][0] = n
        return rows, same, [x for row in rows for x in row if x % 2]

    check(table, range(5))


def test_tuples_of_any_length():
    rows = [tuple(range(n)) for n in (0, 1, 2, 3, 5, 40)]
    check(
        lambda xs: (
            xs,
            len(xs),
            xs + (1,),
            xs[1:],
            xs < (0, 1, 3),
            tuple(x * 2 for x in xs),
            2 in xs,
        ),
        rows,
    )


def test_a_list_may_grow_while_it_is_iterated():
    def spread(n):
        queue = [n]
        for x in queue:
            if x > 1:
                queue += [x // 2, x // 3]
        return queue

    check(spread, range(1, 30, 3))


TABLE = {1: "one", 2.5: None, "k": (1, 2), (1, "a"): 4, None: 5}


def test_looking_up_in_the_hosts_dict():
    keys = [1, 1.0, True, 2.5, "k", "x", (1, "a"), (1, "b"), None, 7]
    check(lambda key: (TABLE.get(key, 0), key in TABLE, len(TABLE)), keys)
    check_each(lambda key: TABLE[key], zip(keys))
    check_raises(lambda key: TABLE[[key]], [1])


def test_building_dicts():
    def tally(n):
        counts, groups = {}, {"all": []}
        for i in range(n):
            counts[i * i % 23] = counts.get(i * i % 23, 0) + 1
            groups.setdefault("odd" if i % 2 else "all", []).append(i)
        inverse = {count: key for key, count in counts.items()}
        return (
            counts,
            groups,
            inverse,
            sum(counts.values()),
            list(counts.keys()),
            counts == dict(counts),
        )

    check(tally, [0, 1, 5, 60])


def test_the_items_own_dict_is_written_back():
    def visit(seen, n):
        seen[n] = seen.get(1, 0) + 0.5

    check(visit, [{}, {1: 2}, {0: 1, 1: 1}, {5: 5}], range(4))


def test_a_tuple_may_grow():
    def grow(n):
        path = ()
        for i in range(n):
            path += (i,)
        return path, (*path, n)

    check(grow, range(8))


def test_bytes():
    def pack(text, data):
        buffer = bytearray(2) + text.encode()
        buffer[0] = data[-1]
        buffer.append(len(data))
        return buffer, data[::2] * 2, data == b"abc", data.hex(), {data: 1}

    check(pack, ["", "aé", "€😀", "z"], [b"abc", b"\x00", b"\xff\x01", b"q"])


def test_strings():
    def study(word):
        tests = (
            word == "call",
            word < "m",
            "al" in word,
            word.startswith(("c", "π")),
            word.endswith("t"),
        )
        built = "-".join(reversed(word)) + word * 2 + chr(960 + len(word))
        return tests, built, word.find("l"), word.count("l"), [ord(c) for c in word], bool(word)

    check(study, ["call", "put", "", "πι😀", "ball"])
