import numpy as np
import pytest

import kvass

pytestmark = pytest.mark.usefixtures("everywhere")

PACKED = np.dtype([("tag", "u1"), ("value", "f8")])


@pytest.mark.parametrize(
    ("fn", "out"),
    [
        (lambda n: n / 4, np.empty(9)),
        (lambda n: n / 4, np.empty(9, np.int16)),
        (lambda n: n % 3, np.empty(9, bool)),
        (lambda n: n * 0.1, np.empty(9, np.float16)),
        (lambda n: n * 1j if n % 2 else n, np.empty(9, np.complex64)),
        (lambda n: n if n % 2 else None, np.empty(9)),
        (lambda n: n, np.empty(18)[::-2]),
        (lambda n: (n, n / 2, True), np.empty((9, 3))),
        (lambda n: [n, -n], np.empty((2, 9), int).T),
        (lambda n: ((n, 1), (2, n)), np.empty((9, 2, 2), ">i4")),
        (lambda n: (n, n / 2), np.empty(9, PACKED)),
    ],
)
def test_rows_are_assigned_as_numpy_would(fn, out):
    expected = out.copy()
    for n in range(9):
        expected[n] = fn(n)
    assert kvass.map(fn, range(9), out=out) is out
    np.testing.assert_array_equal(out, expected)


def test_out_may_be_an_input():
    values = np.arange(64.0)
    kvass.map(lambda x, i: x + values[i - 1], values, range(64), out=values)
    np.testing.assert_array_equal(values, np.arange(64.0) + np.roll(np.arange(64.0), 1))


@pytest.mark.parametrize(
    ("fn", "out", "error", "message"),
    [
        (abs, np.empty(3), ValueError, "there are 4 items"),
        (abs, [0] * 4, TypeError, "NumPy array"),
        (abs, np.empty(4, object), TypeError, "numbers"),
        (abs, np.broadcast_to(0.0, 4), ValueError, "read-only"),
        (lambda n: n * 100, np.empty(4, np.uint8), OverflowError, "300 out of bounds"),
        (lambda n: (n, n), np.empty(4), ValueError, "sequence"),
        (lambda n: (n, n), np.empty((4, 3)), ValueError, "expected 3"),
        (lambda n: n, np.empty((4, 3)), ValueError, "3 values are needed"),
    ],
)
def test_what_does_not_fit_is_an_error(fn, out, error, message):
    with pytest.raises(error, match=message):
        kvass.map(fn, range(4), out=out)
