"""The product of two matrices: a thread for each element, and then in tiles of local memory."""

import numpy as np

import kvass
from kvass import thread

TILE = 32


@kvass.kernel
def multiply(a, b, product):
    column, row = thread.index()
    total = np.float32(0)
    for k in range(len(b)):
        total = thread.fma(a[row, k], b[k, column], total)
    product[row, column] = total


@kvass.kernel
def multiply_in_tiles(a, b, product):
    """The group fetches a square of each matrix once, and every thread uses it TILE times."""
    (column, row), (x, y) = thread.index(), thread.local_index()
    (rows, columns), depth = product.shape, len(b)
    left = thread.local_array((TILE, TILE), np.float32)
    right = thread.local_array((TILE, TILE), np.float32)
    total = zero = np.float32(0)
    for tile in range((depth + TILE - 1) // TILE):
        across, down = tile * TILE + x, tile * TILE + y
        left[y, x] = a[row, across] if row < rows and across < depth else zero
        right[y, x] = b[down, column] if down < depth and column < columns else zero
        thread.barrier()
        for k in range(TILE):
            total = thread.fma(left[y, k], right[k, x], total)
        thread.barrier()
    if row < rows and column < columns:
        product[row, column] = total


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    a, b = rng.random((70, 100), np.float32), rng.random((100, 50), np.float32)
    plain, tiled = np.empty((2, 70, 50), np.float32)
    multiply(a, b, plain, grid=(50, 70))
    multiply_in_tiles(a, b, tiled, grid=(2 * TILE, 3 * TILE), group=(TILE, TILE))
    np.testing.assert_allclose([plain, tiled], [a @ b, a @ b], rtol=1e-5)
    print("Both products agree with NumPy's.")
