"""Bit masks for the sets of digits, and an explicit stack for the recursion."""

import runpy
from pathlib import Path

import numpy as np
from numba import get_num_threads, njit, prange

ORIGINAL = runpy.run_path(str(Path(__file__).parents[2] / "examples" / Path(__file__).name))
ALL, LIMIT = 0x1FF, 2
COUNT = np.array([mask.bit_count() for mask in range(ALL + 1)], np.uint8)
# Each cell's row, column and box, as indices into one array of 27 masks.
UNITS = np.array(
    [(r, 9 + c, 18 + ORIGINAL["box_of"](r, c)) for r in range(9) for c in range(9)], np.uint8
)
jit = njit(error_model="numpy", forceinline=True)


@jit
def toggle(grid, used, cell, bit):
    grid[cell] ^= bit
    for k in range(3):
        used[UNITS[cell, k]] ^= bit


@njit(error_model="numpy")
def vet(puzzle, grid, used, blanks, cells, untried):
    grid[:] = 0
    used[:] = 0
    count = 0
    for index in range(81):
        if puzzle[index] == ord("."):
            blanks[count] = index
            count += 1
        else:
            toggle(grid, used, index, 1 << (puzzle[index] - ord("1")))
    solutions = tried = top_row = depth = 0
    while True:
        options = 0
        if depth == count:
            solutions += 1
            if solutions == 1:
                for col in range(9):
                    top_row = 10 * top_row + COUNT[grid[col] - 1] + 1
            if solutions == LIMIT:
                return solutions, tried, top_row
        else:
            fewest = 10
            for b in range(count):
                cell = blanks[b]
                if grid[cell]:
                    continue
                free = ALL ^ (used[UNITS[cell, 0]] | used[UNITS[cell, 1]] | used[UNITS[cell, 2]])
                if COUNT[free] < fewest:
                    fewest, options, cells[depth] = COUNT[free], free, cell
                    if fewest <= 1:
                        break
        while not options:
            if depth == 0:
                return solutions, tried, top_row
            depth -= 1
            toggle(grid, used, cells[depth], grid[cells[depth]])
            options = untried[depth]
        bit = options & -options
        untried[depth] = options ^ bit
        toggle(grid, used, cells[depth], bit)
        tried += 1
        depth += 1


@njit(parallel=True)
def kernel(puzzles, lanes):
    n = len(puzzles)
    out = np.empty((n, 3), np.int64)
    for lane in prange(lanes):
        grid, used = np.empty(81, np.uint16), np.empty(27, np.uint16)
        blanks, cells = np.empty(81, np.uint8), np.empty(81, np.uint8)
        untried = np.empty(81, np.uint16)
        for i in range(lane * n // lanes, (lane + 1) * n // lanes):
            out[i, 0], out[i, 1], out[i, 2] = vet(puzzles[i], grid, used, blanks, cells, untried)
    return out


def flatten(fn, items):
    return np.frombuffer("".join(items).encode(), np.uint8).reshape(-1, 81), get_num_threads()


def unpack(raw):
    return [tuple(row) for row in raw.tolist()]


def prepare(n, seed=0):
    args = flatten(*ORIGINAL["make"](n, seed))
    return lambda: kernel(*args)
