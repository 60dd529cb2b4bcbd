"""Quickest routes across a city, by Dijkstra's algorithm. Each item is a trip between two of 2,500
junctions joined by streets, avenues and one-way roads; the result is its time in seconds, its
length in metres (both infinite if there is no route) and the number of junctions searched.
"""

import heapq
import math
import random
from dataclasses import dataclass

SMALL = 60
LARGE = 3_000
RTOL = 0


@dataclass(frozen=True)
class Road:
    end: int
    metres: float
    seconds: float


class RoadMap:
    def __init__(self, positions):
        self.positions = positions
        self.roads_from = [[] for _ in positions]

    def connect(self, start, end, km_per_hour, one_way=False):
        metres = math.dist(self.positions[start], self.positions[end])
        seconds = 3.6 * metres / km_per_hour
        self.roads_from[start].append(Road(end, metres, seconds))
        if not one_way:
            self.roads_from[end].append(Road(start, metres, seconds))

    def route(self, trip):
        origin, destination = trip
        quickest = {origin: 0.0}
        came_by = {}
        frontier = [(0.0, origin)]
        searched = 0
        while frontier:
            elapsed, junction = heapq.heappop(frontier)
            # heapq cannot lower a key, so superseded entries stay in the heap.
            if elapsed > quickest[junction]:
                continue
            searched += 1
            if junction == destination:
                return elapsed, route_length(came_by, destination), searched
            for road in self.roads_from[junction]:
                arrival = elapsed + road.seconds
                if arrival < quickest.get(road.end, math.inf):
                    quickest[road.end] = arrival
                    came_by[road.end] = (junction, road)
                    heapq.heappush(frontier, (arrival, road.end))
        return math.inf, math.inf, searched


def route_length(came_by, junction):
    metres = 0.0
    while junction in came_by:
        junction, road = came_by[junction]
        metres += road.metres
    return metres


def build_city(rng, side=50, block=120):
    """An uneven grid with an avenue every eighth line, and some side streets missing."""
    cells = [divmod(junction, side) for junction in range(side * side)]
    city = RoadMap([tuple(block * (c + rng.uniform(-0.3, 0.3)) for c in cell) for cell in cells])

    def lay(a, b, line):
        if line % 8 == 0:
            city.connect(a, b, 60)
        elif rng.random() < 0.88:
            start, end = rng.sample([a, b], 2)
            city.connect(start, end, rng.choice([20, 30, 40]), one_way=rng.random() < 0.2)

    for junction, (row, col) in enumerate(cells):
        if col + 1 < side:
            lay(junction, junction + 1, row)
        if row + 1 < side:
            lay(junction, junction + side, col)
    return city


def make(n, seed=0):
    rng = random.Random(seed)
    city = build_city(rng)
    junctions = len(city.positions)
    return city.route, [(rng.randrange(junctions), rng.randrange(junctions)) for _ in range(n)]
