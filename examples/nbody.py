"""The kick of a leapfrog step for a star cluster, by direct summation. Each item is a star, which
adds up the softened pull of all the others and updates its own acceleration and velocity in place;
the result is its share of the cluster's energy. Positions move in a separate pass, not run here.
"""

import math
import random
from dataclasses import dataclass

SMALL = 550
LARGE = 15_000
RTOL = 1e-12


@dataclass(slots=True)
class Star:
    mass: float
    x: float
    y: float
    z: float
    vx: float
    vy: float
    vz: float
    ax: float = 0.0
    ay: float = 0.0
    az: float = 0.0

    def kinetic_energy(self):
        return 0.5 * self.mass * (self.vx * self.vx + self.vy * self.vy + self.vz * self.vz)


class Cluster:
    """In units where G is 1."""

    def __init__(self, stars, softening=0.01, dt=1 / 128):
        self.stars = stars
        self.softening = softening
        self.dt = dt

    def field_at(self, star):
        ax = ay = az = potential = 0.0
        eps2 = self.softening * self.softening
        for other in self.stars:
            if other is star:
                continue
            dx, dy, dz = other.x - star.x, other.y - star.y, other.z - star.z
            inverse = 1 / math.sqrt(dx * dx + dy * dy + dz * dz + eps2)
            depth = other.mass * inverse
            pull = depth * inverse * inverse
            ax += pull * dx
            ay += pull * dy
            az += pull * dz
            potential -= depth
        return ax, ay, az, potential

    def kick(self, star):
        star.ax, star.ay, star.az, potential = self.field_at(star)
        star.vx += star.ax * self.dt
        star.vy += star.ay * self.dt
        star.vz += star.az * self.dt
        # Halved because each pair's potential energy is shared between its two stars.
        return star.kinetic_energy() + 0.5 * star.mass * potential


def isotropic(rng, length):
    cosine, azimuth = rng.uniform(-1, 1), rng.uniform(0, math.tau)
    across = length * math.sqrt(1 - cosine * cosine)
    return across * math.cos(azimuth), across * math.sin(azimuth), length * cosine


def make(n, seed=0):
    rng = random.Random(seed)
    stars = []
    for _ in range(n):
        # A Plummer sphere, cut off so that no star starts very far out.
        radius = 1 / math.sqrt(rng.uniform(0.001, 0.99) ** (-2 / 3) - 1)
        escape_speed = math.sqrt(2) * (1 + radius * radius) ** -0.25
        velocity = isotropic(rng, escape_speed * rng.betavariate(3, 3.4))
        stars.append(Star(rng.uniform(0.2, 1.8) / n, *isotropic(rng, radius), *velocity))
    return Cluster(stars).kick, stars


def observe(items):
    return [(s.vx, s.vy, s.vz, s.ax, s.ay, s.az) for s in items]
