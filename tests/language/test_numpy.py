import itertools
import math

import numpy as np
import pytest
from depth import thorough
from oracle import assert_same, check, check_raises, plain

import kvass

pytestmark = pytest.mark.usefixtures("everywhere")

INTEGER_TYPES = [np.int8, np.uint8, np.int16, np.uint32, np.int64, np.uint64]


def crossed(values, dtype):
    return np.array(list(itertools.product(values, values)), dtype).T


@pytest.mark.parametrize("dtype", INTEGER_TYPES)
def test_integers_wrap(dtype):
    info = np.iinfo(dtype)
    a, b = crossed([0, 1, 2, 7, 100, info.min, info.max, info.min // 2 + 3], dtype)
    check(
        lambda a, b: (a + b, a - b, a * b, a // b, a % b, a / b, a & b, ~a, -a, abs(a), a < b), a, b
    )
    check(
        lambda a, b: (a << b, a >> b, a ** (b & 7), a + 1, a * 0.5, int(a) - 1 if a > 0 else 0),
        a,
        b,
    )


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_floats_round_to_their_own_precision(dtype):
    a, b = crossed([0, -0.0, 0.1, -3.7, 6e-8, 60000, math.inf, math.nan], dtype)
    check(
        lambda a, b: (
            a + b,
            a * b + a,
            a / b,
            a // b,
            a % b,
            a * 0.1,
            a < 0.1,
            np.sqrt(a),
            float(a),
        ),
        a,
        b,
    )


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_numbers(dtype):
    a, b = crossed([1, 0.5j, -2 + 3j, 0.25 - 8j], dtype)
    check(lambda a, b: (a + b, a * b, a / b, a * 2, a**2, abs(a), a.real, a == b), a, b, rtol=1e-6)


def test_promotion_follows_numpy():
    def mix(small, large, single, flag):
        return (
            small + large,
            small * single,
            large + single,
            flag + flag,
            flag * small,
            np.uint8(large),
        )

    values = np.array([0, 1, 100, 127])
    check(mix, values.astype(np.int8), values * 3, values.astype(np.float32), values > 5)


def test_a_python_int_must_fit():
    check_raises(lambda x: x + 300, np.arange(4, dtype=np.uint8))


def test_ufuncs_take_scalars():
    check(
        lambda x: (np.exp(x), np.floor(x), np.arctan2(x, 2), np.log(-x), np.abs(x)),
        [0.5, 2.0, -3.25],
        rtol=1e-14,
    )


GRID = np.arange(60.0).reshape(4, 3, 5) ** 1.5
LAYOUTS = {
    "plain": GRID,
    "fortran": np.asfortranarray(GRID),
    "reversed": GRID[::-1, :, ::-2],
    "broadcast": np.broadcast_to(GRID[0], GRID.shape),
    "big-endian": GRID.astype(">f4"),
    "unaligned": np.frombuffer(b"x" + GRID.tobytes(), offset=1).reshape(GRID.shape),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_any_strides(name):
    grid = LAYOUTS[name]

    def probe(plane, i):
        column = grid[:, 1, -1]
        return (
            plane[i % 3, -1],
            grid[i][2][0],
            sum(column[1:]),
            plane.T[0, 1],
            plane.shape,
            plane.size,
            len(column),
        )

    check(probe, grid, range(4))


def test_index_errors():
    check_raises(lambda i: GRID[0, i, 0], [0, 1, -3, -4])
    check_raises(lambda i: GRID[i / 1], range(4))


@pytest.mark.parametrize("align", [False, True])
def test_structured_arrays(align):
    table = np.zeros(4, np.dtype([("id", "u1"), ("mass", "f8"), ("at", "i2", (2,))], align=align))
    table["id"], table["mass"], table["at"] = (
        [9, 8, 7, 6],
        [0.5, 1, 2, 4],
        np.arange(8).reshape(4, 2),
    )
    found = kvass.map(lambda row: row["id"] * row["mass"] + row["at"][1] + table["mass"][0], table)
    assert found == [6.0, 11.5, 19.5, 31.5]


def test_rows_are_written_in_place():
    def smooth(row, k):
        for i in range(1, len(row)):
            row[i] += row[i - 1] * k
        row[:2] = 7.9
        row[-2:] = (k, row[2])

    check(smooth, np.arange(48).reshape(8, 6), range(8))
    whole = np.arange(96, dtype=np.float32).reshape(8, 12)
    expected = whole.copy()
    plain(smooth, expected[:, ::2], range(8))
    kvass.map(smooth, whole[:, ::2], range(8))
    assert_same(whole, expected)


def test_a_read_only_array_stays_so():
    def clear(row):
        row[0] = 0

    frozen = np.ones((4, 2))
    frozen.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        kvass.map(clear, frozen)


def test_small_arrays_made_inside_an_item():
    turn = np.array([[0.0, -1.0], [1.0, 0.0]])

    def geometry(point, n):
        moved = turn @ point + np.array([n, 0.5]) * 2
        moved /= np.linalg.norm(moved)
        grid = np.zeros((2, 3), dtype=np.int32)
        grid[1] = np.arange(3) - n
        grid[:, 0] += 1
        picks = (
            np.where(grid > 0, grid, 0.5),
            np.clip(point, 1, 4),
            np.cross((1, 2, n), [0, 1.0, 0]),
        )
        return (
            moved,
            grid,
            picks,
            -np.sqrt(point),
            grid.sum(),
            grid.argmin(),
            (grid != 0).any(),
            grid.T @ turn,
        )

    check(geometry, np.arange(16.0).reshape(8, 2), range(8), rtol=1e-14)


def test_sums_are_numpys():
    rows = [np.random.default_rng(n).normal(size=n) for n in (1, 7, 8, 9, 127, 129, 1000, 2)]
    check(lambda row: (row.sum(), row[::2].mean(), row.max(), np.sum(row.astype(np.float32))), rows)


class Body:
    def __init__(self, n):
        self.position, self.velocity = np.zeros(2), np.array([n, 1.0])


def test_arrays_as_attributes():
    def drift(body):
        body.position += body.velocity * 0.1
        body.velocity = body.velocity * 0.5
        return body.velocity

    check(drift, [Body(n) for n in range(4)])


def test_arrays_of_objects_and_of_strings_are_iterables():
    assert kvass.map(
        lambda x, s: x * len(s), np.array([1, 2.5], object), np.array(["ab", "c"])
    ) == [2, 2.5]


TABLE = np.array([[3.0, -1.5, 2.25, 8.0], [0.5, 7.0, -4.0, 1.0], [6.5, 2.0, 9.0, -3.0]])
TABLES = [TABLE, TABLE[::-1] * 2, TABLE[:, ::-1].copy(), TABLE + 0.125]


def test_masks_index_arrays_axes_and_views(everywhere):
    def rearrange(table):
        made = table.copy()
        made[made < 0] = 0
        return made[[2, 0], 1:], made.sum(axis=0), made.reshape(2, -1)[1], table[1, ::2]

    check(rearrange, TABLES)


def test_views_that_are_returned_share_their_memory():
    def split(table):
        made = table + 1
        return made[1:], made, made.T, table[:, 1]

    ((rest, made, turned, column),) = kvass.map(split, [TABLE])
    made[1, 0] = 99
    assert rest[0, 0] == turned[0, 1] == 99
    assert np.shares_memory(column, TABLE)


def indexing(m):
    z, rows = m.copy(), m[:, 0] > 1
    z[rows, 1] += 10
    z[:, [0, 3]] = [1, 2]
    picks = m[rows], m[[0, 1], [2, -1]], m[:, np.array([[0], [2]])], m[None, ..., 1]
    return z, picks, np.where(m > 2), np.argwhere(m < 0), np.flatnonzero(m[0] > 2), 7.0 in m


def shaping(m):
    v, view = m[0], m.copy()
    view.ravel()[5] = view.reshape(4, 3)[0, 1] = -9
    joined = np.concatenate([v, [1]]), np.vstack((m, v)), np.stack([v, v], 1), np.append(v, 5)
    moved = np.roll(m, 1, axis=1), np.flip(m), m.T.ravel(), np.tile(v, 2), np.repeat(v, 2)
    return view, joined, moved, np.eye(2), np.diag(m), np.outer(v, v), np.trace(m)


def reducing(m):
    v = m[1]
    spreads = m.std(ddof=1), m.mean(axis=1, keepdims=True), m.argmax(0), np.linalg.norm(m, axis=1)
    running = np.cumsum(v), np.diff(m, axis=0), np.minimum.accumulate(v), v.prod()
    return spreads, running, np.count_nonzero(v > 0), np.average(v, weights=abs(v))


def ordering(m):
    v, counts = m[2], (m[0] > 0) + np.arange(4) // 2
    ranks = np.sort(v), np.argsort(v), np.median(m), np.percentile(v, [10, 62.5])
    found = np.searchsorted([0, 2, 7], v), np.isin(counts, [1]), np.interp(v, [0, 7], [1, 3])
    return ranks, found, np.unique(counts, return_counts=True), np.bincount(counts)


def computing(m):
    v = m[0]
    each = np.round(v / 3, 2), np.radians(v), np.sign(v), np.clip(v, None, 2), np.hypot(v, 1)
    ramps = np.linspace(v[0], 1, 7), np.arange(0, abs(v[0]), 0.7), np.isclose(v, 3)
    return each, ramps, np.convolve(v, [1, 2, 4, 8], "same"), np.polyval([1, 2], v)


@pytest.mark.parametrize("fn", [indexing, shaping, reducing, ordering, computing])
@thorough
def test_whole_array_functions(fn):
    check(fn, TABLES)


def test_lists_make_the_arrays_that_numpy_makes():
    check(lambda items: np.array(items), [[1, 2.5], [1, 2], [], [True]])


def test_argsort_does_not_guess_the_order_of_ties():
    with pytest.raises(kvass.Error, match="stable"):
        kvass.map(lambda v: np.argsort(v), [np.ones(3)])


def test_an_arrow_column_gives_its_values():
    class Column:
        """The parts of Arrow's interface that matter: it offers DLPack even when it has nulls."""

        def __dlpack_device__(self):
            return 1, 0

        def to_pylist(self):
            return [1, None]

    assert kvass.map(lambda n: n and n + 1, Column()) == [2, None]
