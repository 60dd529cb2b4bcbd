"""Coefficients designed once into a table, and one pass per tone that stores no signal."""

import math
import runpy
from pathlib import Path

import numpy as np
from numba import njit, prange

ORIGINAL = runpy.run_path(str(Path(__file__).parents[2] / "examples" / Path(__file__).name))
SAMPLE_RATE, MAINS = ORIGINAL["SAMPLE_RATE"], ORIGINAL["MAINS"]


@njit(error_model="numpy")
def measure(tone, length, state, sections, mains):
    frequency, level, hum, hiss = tone
    step = math.tau * frequency / SAMPLE_RATE
    delays = np.zeros((len(sections), 2))
    dry = wet = peak = 0.0
    for i in range(length):
        state = (69069 * state + 1) & 0xFFFFFFFF
        x = level * math.sin(step * i) + hum * mains[i] + hiss * (state * 2.0**-31 - 1)
        dry += x * x
        for s in range(len(sections)):
            y = sections[s, 0] * x + delays[s, 0]
            delays[s, 0] = sections[s, 1] * x - sections[s, 3] * y + delays[s, 1]
            delays[s, 1] = sections[s, 2] * x - sections[s, 4] * y
            x = y
        wet += x * x
        peak = max(peak, abs(x))
    return 10 * math.log10(wet / dry), peak


@njit(parallel=True, error_model="numpy")
def kernel(reals, lengths, seeds, sections):
    # Every tone has the same hum but for its level.
    mains = np.sin(math.tau * MAINS / SAMPLE_RATE * np.arange(lengths.max()))
    out = np.empty((len(reals), 2))
    for i in prange(len(reals)):
        out[i, 0], out[i, 1] = measure(reals[i], lengths[i], seeds[i], sections, mains)
    return out


def flatten(fn, items):
    cascade = [band.design() for band in fn.__self__.bands]
    sections = np.array([(f.b0, f.b1, f.b2, f.a1, f.a2) for f in cascade])
    reals = np.array([(t.frequency, t.level, t.hum, t.hiss) for t in items])
    return reals, np.array([t.length for t in items]), np.array([t.seed for t in items]), sections


def unpack(raw):
    return [tuple(row) for row in raw.tolist()]


def prepare(n, seed=0):
    args = flatten(*ORIGINAL["make"](n, seed))
    return lambda: kernel(*args)
