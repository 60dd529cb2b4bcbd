"""Sobel's edge filter on a grey picture of 1600 by 1200 pixels. Its border is left black."""

import numpy as np

import kvass
from kvass import thread


@kvass.kernel
def sobel(picture, edges):
    (x, y), (height, width) = thread.index(), picture.shape

    def at(right, down):
        return np.int32(picture[y + down, x + right])

    if 0 < x < width - 1 and 0 < y < height - 1:
        across = at(1, -1) + 2 * at(1, 0) + at(1, 1) - at(-1, -1) - 2 * at(-1, 0) - at(-1, 1)
        down = at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) - 2 * at(0, -1) - at(1, -1)
        edges[y, x] = np.minimum(abs(across) + abs(down), 255)
    else:
        edges[y, x] = 0


def with_numpy(picture):
    grey, edges = picture.astype(int), np.zeros_like(picture)
    rows, columns = (
        grey[:-2] + 2 * grey[1:-1] + grey[2:],
        grey[:, :-2] + 2 * grey[:, 1:-1] + grey[:, 2:],
    )
    strength = abs(rows[:, 2:] - rows[:, :-2]) + abs(columns[2:] - columns[:-2])
    edges[1:-1, 1:-1] = np.minimum(strength, 255)
    return edges


if __name__ == "__main__":
    picture = np.random.default_rng(0).integers(0, 80, (1200, 1600), np.uint8)
    edges = np.empty_like(picture)
    sobel(picture, edges, grid=(1600, 1200))
    np.testing.assert_array_equal(edges, with_numpy(picture))
    print("The edges agree with NumPy's.")
