"""A padded flat board, and CPython's Mersenne Twister by hand (Numba seeds its own differently)."""

import runpy
from pathlib import Path

import numpy as np
from numba import njit, prange

ORIGINAL = runpy.run_path(str(Path(__file__).parents[2] / "examples" / Path(__file__).name))
COLUMNS, ROWS = ORIGINAL["COLUMNS"], ORIGINAL["ROWS"]
STRIDE = ROWS + 2
CELLS = (COLUMNS + 2) * STRIDE
N, M, WORD = 624, 397, 0xFFFFFFFF
jit = njit(error_model="numpy")


def base_state():
    state = [19650218]
    for i in range(1, N):
        state.append((1812433253 * (state[-1] ^ (state[-1] >> 30)) + i) & WORD)
    return np.array(state)


@jit
def reseed(mt, base, seed):
    previous = base[0]
    for i in range(1, N):
        previous = ((base[i] ^ ((previous ^ (previous >> 30)) * 1664525)) + seed) & WORD
        mt[i] = previous
    previous = ((mt[1] ^ ((previous ^ (previous >> 30)) * 1664525)) + seed) & WORD
    mt[1] = previous
    for i in range(2, N):
        previous = ((mt[i] ^ ((previous ^ (previous >> 30)) * 1566083941)) - i) & WORD
        mt[i] = previous
    mt[1] = ((mt[1] ^ ((previous ^ (previous >> 30)) * 1566083941)) - 1) & WORD
    mt[0], mt[N] = 0x80000000, 0


@jit
def below(mt, limit):
    shift = 31 if limit == 1 else 30 if limit < 4 else 29
    while True:
        i = mt[N]
        following = i + 1 if i + 1 < N else 0
        y = (mt[i] & 0x80000000) | (mt[following] & 0x7FFFFFFF)
        y = mt[i + M if i + M < N else i + M - N] ^ (y >> 1) ^ ((y & 1) * 0x9908B0DF)
        mt[i], mt[N] = y, following
        y ^= y >> 11
        y ^= (y << 7) & 0x9D2C5680
        y ^= (y << 15) & 0xEFC60000
        y ^= y >> 18
        if y >> shift < limit:
            return y >> shift


@jit
def play(cells, heights, col, player):
    heights[col] += 1
    at = (col + 1) * STRIDE + heights[col]
    cells[at] = player
    for step in (STRIDE, 1, STRIDE + 1, STRIDE - 1):
        ahead = behind = 1
        while cells[np.uint64(at + ahead * step)] == player:
            ahead += 1
        while cells[np.uint64(at - behind * step)] == player:
            behind += 1
        if ahead + behind >= 5:
            return player
    return 0


@jit
def evaluate(opening, seed, base, tally):
    mt, moves = np.empty(N + 1, np.int64), np.empty(COLUMNS + 1, np.int64)
    reseed(mt, base, seed)
    start, start_heights = np.zeros(CELLS, np.int8), np.zeros(COLUMNS, np.int64)
    first, decided = 1, 0
    for col in opening:
        if col >= 0:
            decided = play(start, start_heights, col, first) or decided
            first = 3 - first
    for _ in range(16):
        cells, heights, player, winner = start.copy(), start_heights.copy(), first, decided
        while not winner:
            legal = 0
            for col in range(COLUMNS):
                moves[legal] = col
                legal += heights[col] < ROWS
            if not legal:
                break
            winner = play(cells, heights, moves[below(mt, legal)], player)
            player = 3 - player
            tally[3] += 1
        tally[winner - 1 if winner else 2] += 1


@njit(parallel=True)
def kernel(openings, seeds, base):
    out = np.zeros((len(seeds), 4), np.int64)
    for i in prange(len(seeds)):
        evaluate(openings[i], seeds[i], base, out[i])
    return out


def flatten(fn, items):
    openings = np.array([opening + [-1] * (6 - len(opening)) for opening, _ in items])
    return openings, np.array([seed for _, seed in items]), base_state()


def unpack(raw):
    return [tuple(row) for row in raw.tolist()]


def prepare(n, seed=0):
    args = flatten(*ORIGINAL["make"](n, seed))
    return lambda: kernel(*args)
