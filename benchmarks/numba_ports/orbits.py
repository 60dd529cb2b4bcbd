"""Tuples for state vectors, so that they stay in registers, and the stages written out."""

import inspect
import math
import runpy
from pathlib import Path

import numpy as np
from numba import njit, prange

ORIGINAL = runpy.run_path(str(Path(__file__).parents[2] / "examples" / Path(__file__).name))
MU, RADIUS, J2 = ORIGINAL["MU"], ORIGINAL["RADIUS"], ORIGINAL["J2"]
A1, A2, A3, A4, A5 = map(tuple, ORIGINAL["STAGES"][1:])
FIFTH, FOURTH = tuple(ORIGINAL["FIFTH_ORDER"]), tuple(ORIGINAL["FOURTH_ORDER"])
jit = njit(error_model="numpy", forceinline=True)


@jit
def derivative(state, area):
    x, y, z, vx, vy, vz = state
    r2 = x * x + y * y + z * z
    r = math.sqrt(r2)
    gravity = -MU / (r2 * r)
    bulge = 1.5 * J2 * RADIUS * RADIUS / r2
    equatorial = gravity * (1 + bulge * (1 - 5 * z * z / r2))
    polar = equatorial + 2 * gravity * bulge
    density = 2.4e-11 * math.exp((300 - (r - RADIUS)) / 54)
    drag = 500 * density * area * math.sqrt(vx * vx + vy * vy + vz * vz)
    return vx, vy, vz, equatorial * x - drag * vx, equatorial * y - drag * vy, polar * z - drag * vz


@jit
def advance(state, h, weights, slopes):
    x, y, z, vx, vy, vz = state
    for s in range(len(weights)):
        if weights[s] != 0:
            w, k = h * weights[s], slopes[s]
            x, y, z = x + w * k[0], y + w * k[1], z + w * k[2]
            vx, vy, vz = vx + w * k[3], vy + w * k[4], vz + w * k[5]
    return x, y, z, vx, vy, vz


@jit
def relative_error(vector, estimate):
    x, y, z = vector
    dx, dy, dz = x - estimate[0], y - estimate[1], z - estimate[2]
    return math.sqrt((dx * dx + dy * dy + dz * dz) / (x * x + y * y + z * z))


@njit(error_model="numpy")
def propagate(row, duration, tolerance):
    state, area = (row[0], row[1], row[2], row[3], row[4], row[5]), row[6]
    remaining, h = duration, 10.0
    steps = 0
    while remaining > 0:
        h = min(h, remaining)
        k0 = derivative(state, area)
        k1 = derivative(advance(state, h, A1, (k0,)), area)
        k2 = derivative(advance(state, h, A2, (k0, k1)), area)
        k3 = derivative(advance(state, h, A3, (k0, k1, k2)), area)
        k4 = derivative(advance(state, h, A4, (k0, k1, k2, k3)), area)
        k5 = derivative(advance(state, h, A5, (k0, k1, k2, k3, k4)), area)
        slopes = k0, k1, k2, k3, k4, k5
        fine, coarse = advance(state, h, FIFTH, slopes), advance(state, h, FOURTH, slopes)
        error = max(relative_error(fine[:3], coarse[:3]), relative_error(fine[3:], coarse[3:]))
        if error <= tolerance:
            state = fine
            remaining -= h
            steps += 1
        h *= min(5.0, max(0.2, 0.9 * (tolerance / error) ** 0.2))
    x, y, z, vx, vy, vz = state
    altitude = math.sqrt(x * x + y * y + z * z) - RADIUS
    return altitude, math.sqrt(vx * vx + vy * vy + vz * vz), steps


@njit(parallel=True)
def kernel(satellites, duration, tolerance):
    n = len(satellites)
    altitudes, speeds = np.empty(n), np.empty(n)
    steps = np.empty(n, np.int64)
    for i in prange(n):
        altitudes[i], speeds[i], steps[i] = propagate(satellites[i], duration, tolerance)
    return altitudes, speeds, steps


def flatten(fn, items):
    env = inspect.getclosurevars(fn).nonlocals
    rows = ((*s.position, *s.velocity, s.drag_area_per_kg) for s in items)
    return np.fromiter(rows, (float, 7)), env["duration"], env["tolerance"]


def unpack(raw):
    return list(zip(*(column.tolist() for column in raw), strict=True))


def prepare(n, seed=0):
    args = flatten(*ORIGINAL["make"](n, seed))
    return lambda: kernel(*args)
