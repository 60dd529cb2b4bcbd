"""The same loop, comparing squared moduli so that no iteration calls hypot."""

import inspect
import math
import runpy
from pathlib import Path

import numpy as np
from numba import get_num_threads, njit, prange

ORIGINAL = runpy.run_path(str(Path(__file__).parents[2] / "examples" / Path(__file__).name))
BAILOUT = ORIGINAL["BAILOUT"]
BLOCK = 256


@njit(error_model="numpy")
def shade(c, limit, pixel_size):
    x, y = c.real, c.imag
    q = (x - 0.25) ** 2 + y * y
    if q * (q + x - 0.25) <= 0.25 * (y * y) or (x + 1) ** 2 + y * y <= 0.0625:
        return limit, 0.0
    zr = zi = dr = di = 0.0
    for count in range(limit):
        dr, di = 2 * zr * dr - 2 * zi * di + 1, 2 * zr * di + 2 * zi * dr
        zr, zi = zr * zr - zi * zi + x, 2 * zr * zi + y
        if zr * zr + zi * zi > BAILOUT * BAILOUT:
            modulus = math.sqrt(zr * zr + zi * zi)
            log = math.log(modulus)
            smooth = count + 1 - math.log2(log)
            distance = 2 * modulus * log / math.hypot(dr, di)
            edge = math.sqrt(math.sqrt(min(1.0, distance / pixel_size)))
            return count, edge * (0.6 + 0.4 * math.cos(0.15 * smooth))
    return limit, 0.0


@njit(parallel=True, error_model="numpy")
def kernel(points, limit, pixel_size, lanes):
    n = len(points)
    counts, levels = np.empty(n, np.int64), np.empty(n)
    for lane in prange(lanes):
        for start in range(lane * BLOCK, n, lanes * BLOCK):
            for i in range(start, min(n, start + BLOCK)):
                counts[i], levels[i] = shade(points[i], limit, pixel_size)
    return counts, levels


def flatten(fn, items):
    env = inspect.getclosurevars(fn).nonlocals
    return items, env["limit"], env["pixel_size"], get_num_threads()


def unpack(raw):
    return list(zip(*(column.tolist() for column in raw), strict=True))


def prepare(n, seed=0):
    args = flatten(*ORIGINAL["make"](n, seed))
    return lambda: kernel(*args)
