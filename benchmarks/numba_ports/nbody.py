"""One array per field, and a block of stars in the inner loop: SIMD without reordering any sum."""

import math
import runpy
from pathlib import Path

import numpy as np
from numba import njit, prange

ORIGINAL = runpy.run_path(str(Path(__file__).parents[2] / "examples" / Path(__file__).name))
BLOCK = 128
# One scratch array with constant offsets, so that LLVM can see that its parts do not overlap.
X, Y, Z, AX, AY, AZ, POTENTIAL = range(0, 7 * BLOCK, BLOCK)


@njit(error_model="numpy")
def kick_block(first, columns, eps2, dt, energies, state):
    mass, x, y, z = columns[0], columns[1], columns[2], columns[3]
    count = min(BLOCK, len(mass) - first)
    work = np.zeros(7 * BLOCK)
    for k in range(count):
        work[X + k], work[Y + k], work[Z + k] = x[first + k], y[first + k], z[first + k]
    for j in range(len(mass)):
        mj, xj, yj, zj, own = mass[j], x[j], y[j], z[j], j - first
        for k in range(BLOCK):
            dx, dy, dz = xj - work[X + k], yj - work[Y + k], zj - work[Z + k]
            inverse = 1 / math.sqrt(dx * dx + dy * dy + dz * dz + eps2)
            depth = (0.0 if k == own else mj) * inverse
            pull = depth * inverse * inverse
            work[AX + k] += pull * dx
            work[AY + k] += pull * dy
            work[AZ + k] += pull * dz
            work[POTENTIAL + k] -= depth
    for k in range(count):
        i, squared_speed = first + k, 0.0
        for axis in range(3):
            acceleration = work[AX + axis * BLOCK + k]
            velocity = columns[4 + axis, i] + acceleration * dt
            state[i, axis], state[i, 3 + axis] = velocity, acceleration
            squared_speed += velocity * velocity
        energies[i] = 0.5 * mass[i] * squared_speed + 0.5 * mass[i] * work[POTENTIAL + k]


@njit(parallel=True)
def kernel(columns, softening, dt):
    n = columns.shape[1]
    energies, state = np.empty(n), np.empty((n, 6))
    for block in prange((n + BLOCK - 1) // BLOCK):
        kick_block(block * BLOCK, columns, softening * softening, dt, energies, state)
    return energies, state


def flatten(fn, items):
    cluster = fn.__self__
    rows = np.fromiter(((s.mass, s.x, s.y, s.z, s.vx, s.vy, s.vz) for s in items), (float, 7))
    return np.ascontiguousarray(rows.T), cluster.softening, cluster.dt


def unpack(raw):
    return raw[0].tolist()


def unpack_state(raw):
    return [tuple(row) for row in raw[1].tolist()]


def prepare(n, seed=0):
    args = flatten(*ORIGINAL["make"](n, seed))
    return lambda: kernel(*args)
