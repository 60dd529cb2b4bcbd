"""People as table rows; new state goes to fresh arrays, not back into the objects."""

import math
import runpy
from pathlib import Path

import numpy as np
from numba import njit, prange

ORIGINAL = runpy.run_path(str(Path(__file__).parents[2] / "examples" / Path(__file__).name))
NAMES = [health.name for health in ORIGINAL["Health"]]
SUSCEPTIBLE, EXPOSED, INFECTIOUS, RECOVERED, DEAD = range(5)


@njit(error_model="numpy")
def draw(state):
    state = (1664525 * state + 1013904223) & 0xFFFFFFFF
    return state, state * 2.0**-32


@njit(parallel=True, error_model="numpy")
def kernel(reals, ints, contamination, fatality):
    n = len(reals)
    new_reals, new_ints = np.empty((n, 3)), np.empty((n, 4), np.int64)
    for i in prange(n):
        x, y, dose = reals[i, 0], reals[i, 1], reals[i, 2]
        health, days, state, age = ints[i, 0], ints[i, 1], ints[i, 2], ints[i, 3]
        caught = False
        if health != DEAD:
            commutes = ints[i, 5] != 0 and health != INFECTIOUS
            speed, shield = 6.0 if age >= 70 else 14.0, 0.3 if ints[i, 4] else 1.0
            for hour in range(24):
                goal = 5 if commutes and 8 <= hour < 17 else 3
                dx, dy = reals[i, goal] - x, reals[i, goal + 1] - y
                if dx * dx + dy * dy > speed * speed:
                    distance = math.sqrt(dx * dx + dy * dy)
                    dx, dy = dx * speed / distance, dy * speed / distance
                state, u = draw(state)
                state, v = draw(state)
                x = x + (dx + u - 0.5)
                y = y + (dy + v - 0.5)
                dose = dose + contamination[int(y), int(x)] * shield
            days = days + 1
            if health == SUSCEPTIBLE:
                state, u = draw(state)
                caught = u < 1 - math.exp(-dose)
                if caught:
                    health, days = EXPOSED, 0
            elif health == EXPOSED and days >= 3:
                health, days = INFECTIOUS, 0
            elif health == INFECTIOUS and days >= 7:
                state, u = draw(state)
                health, days = DEAD if u < fatality[age // 10] else RECOVERED, 0
            dose = dose * 0.5
        new_reals[i, 0], new_reals[i, 1], new_reals[i, 2] = x, y, dose
        new_ints[i, 0], new_ints[i, 1], new_ints[i, 2], new_ints[i, 3] = health, days, state, caught
    return new_reals, new_ints


def flatten(fn, items):
    town = fn.__self__
    reals = (
        (p.x, p.y, p.dose, p.home.x, p.home.y, (p.work or p.home).x, (p.work or p.home).y)
        for p in items
    )
    ints = (
        (p.health.value - 1, p.days_in_state, p.rng_state, p.age, p.masked, p.work is not None)
        for p in items
    )
    fatality = np.array([town.fatality_by_decade.get(decade, 0.001) for decade in range(13)])
    reals, ints = np.fromiter(reals, (float, 7)), np.fromiter(ints, (np.int64, 6))
    return reals, ints, town.contamination, fatality


def unpack(raw):
    return raw[1][:, 3].astype(bool).tolist()


def unpack_state(raw):
    rows = zip(raw[0].tolist(), raw[1].tolist(), strict=True)
    return [(x, y, NAMES[h], days, dose, state) for (x, y, dose), (h, days, state, _) in rows]


def prepare(n, seed=0):
    args = flatten(*ORIGINAL["make"](n, seed))
    return lambda: kernel(*args)
