"""Satellite orbits under the Earth's oblateness and atmospheric drag. Each item is a satellite,
propagated for six hours by the adaptive Cash-Karp Runge-Kutta method; the result is its final
altitude and speed, and the number of steps taken.
"""

import math
import random
from dataclasses import dataclass

SMALL = 14
LARGE = 8_000
RTOL = 1e-9

# Kilometres and seconds.
MU, RADIUS, J2 = 398_600.4418, 6378.137, 1.08263e-3

STAGES = [
    [],
    [1 / 5],
    [3 / 40, 9 / 40],
    [3 / 10, -9 / 10, 6 / 5],
    [-11 / 54, 5 / 2, -70 / 27, 35 / 27],
    [1631 / 55296, 175 / 512, 575 / 13824, 44275 / 110592, 253 / 4096],
]
FIFTH_ORDER = [37 / 378, 0.0, 250 / 621, 125 / 594, 0.0, 512 / 1771]
FOURTH_ORDER = [2825 / 27648, 0.0, 18575 / 48384, 13525 / 55296, 277 / 14336, 1 / 4]


def air_density(altitude):
    """In kg/m^3, from an exponential fit around 300 km."""
    return 2.4e-11 * math.exp((300 - altitude) / 54)


@dataclass
class Satellite:
    position: tuple[float, float, float]
    velocity: tuple[float, float, float]
    drag_area_per_kg: float

    def derivative(self, state):
        x, y, z, vx, vy, vz = state
        r2 = x * x + y * y + z * z
        r = math.sqrt(r2)
        gravity = -MU / (r2 * r)
        bulge = 1.5 * J2 * RADIUS * RADIUS / r2
        equatorial = gravity * (1 + bulge * (1 - 5 * z * z / r2))
        polar = equatorial + 2 * gravity * bulge
        speed = math.sqrt(vx * vx + vy * vy + vz * vz)
        # The usual one half, times 1000 m/km.
        drag = 500 * air_density(r - RADIUS) * self.drag_area_per_kg * speed
        ax, ay, az = equatorial * x - drag * vx, equatorial * y - drag * vy, polar * z - drag * vz
        return [vx, vy, vz, ax, ay, az]


def advance(state, h, weights, slopes):
    for weight, slope in zip(weights, slopes, strict=True):
        state = [y + h * weight * k for y, k in zip(state, slope, strict=True)]
    return state


def relative_error(vector, estimate):
    """Of the whole vector, or the step would shrink whenever one component crossed zero."""
    return math.dist(vector, estimate) / math.hypot(*vector)


def integrate(derivative, state, duration, tolerance):
    remaining, h = duration, 10.0
    steps = 0
    while remaining > 0:
        h = min(h, remaining)
        slopes = []
        for weights in STAGES:
            slopes.append(derivative(advance(state, h, weights, slopes)))
        fine = advance(state, h, FIFTH_ORDER, slopes)
        coarse = advance(state, h, FOURTH_ORDER, slopes)
        error = max(relative_error(fine[:3], coarse[:3]), relative_error(fine[3:], coarse[3:]))
        if error <= tolerance:
            state = fine
            remaining -= h
            steps += 1
        h *= min(5.0, max(0.2, 0.9 * (tolerance / error) ** 0.2)) if error else 5.0
    return state, steps


def launch(rng):
    """A satellite at its perigee, over the equator."""
    r, eccentricity = RADIUS + rng.uniform(250, 1200), 0.7 * rng.random() ** 3
    speed = math.sqrt(MU * (1 + eccentricity) / r)
    node, inclination = rng.uniform(0, math.tau), math.radians(rng.uniform(0, 100))
    east, north = speed * math.cos(inclination), speed * math.sin(inclination)
    position = (r * math.cos(node), r * math.sin(node), 0.0)
    velocity = (-east * math.sin(node), east * math.cos(node), north)
    return Satellite(position, velocity, rng.uniform(0.005, 0.05))


def make(n, seed=0):
    rng = random.Random(seed)
    duration, tolerance = 6 * 3600.0, 1e-8

    def propagate(satellite):
        start = [*satellite.position, *satellite.velocity]
        end, steps = integrate(satellite.derivative, start, duration, tolerance)
        return math.hypot(*end[:3]) - RADIUS, math.hypot(*end[3:]), steps

    return propagate, [launch(rng) for _ in range(n)]
