"""Compressed adjacency rows, arrays for the dictionaries, and a binary heap in two arrays."""

import runpy
from pathlib import Path

import numpy as np
from numba import get_num_threads, njit, prange

ORIGINAL = runpy.run_path(str(Path(__file__).parents[2] / "examples" / Path(__file__).name))
U = np.uint64
jit = njit(error_model="numpy", forceinline=True)


@jit
def before(time, node, other_time, other_node):
    return (time < other_time) | ((time == other_time) & (node < other_node))


@jit
def push(times, nodes, size, time, node):
    """Slots count from 1, and are unsigned to spare the test for a negative index."""
    at = U(size + 1)
    while at > U(1):
        parent = at >> U(1)
        if not before(time, node, times[parent], nodes[parent]):
            break
        times[at], nodes[at] = times[parent], nodes[parent]
        at = parent
    times[at], nodes[at] = time, node
    return size + 1


@jit
def drop_first(times, nodes, size):
    last, at, child = U(size), U(1), U(2)
    time, node = times[last], nodes[last]
    while child < last:
        right = child + U(1)
        child += U(before(times[right], nodes[right], times[child], nodes[child]))
        if not before(times[child], nodes[child], time, node):
            break
        times[at], nodes[at] = times[child], nodes[child]
        at, child = child, child + child
    times[at], nodes[at] = time, node
    return size - 1


@njit(error_model="numpy")
def route(graph, origin, destination, quickest, came_by, times, nodes):
    road_at, starts, ends, metres, seconds = graph
    quickest[:] = np.inf
    quickest[origin] = 0.0
    size, searched = push(times, nodes, 0, 0.0, origin), 0
    while size:
        elapsed, junction = times[1], nodes[1]
        size = drop_first(times, nodes, size)
        if elapsed > quickest[junction]:
            continue
        searched += 1
        if junction == destination:
            length = 0.0
            while junction != origin:
                length += metres[came_by[junction]]
                junction = starts[came_by[junction]]
            return elapsed, length, searched
        for road in range(road_at[junction], road_at[junction + 1]):
            end, arrival = ends[road], elapsed + seconds[road]
            if arrival < quickest[end]:
                quickest[end], came_by[end] = arrival, road
                size = push(times, nodes, size, arrival, end)
    return np.inf, np.inf, searched


@njit(parallel=True)
def kernel(graph, trips, lanes):
    n, junctions, roads = len(trips), len(graph[0]) - 1, len(graph[1])
    seconds, metres, searched = np.empty(n), np.empty(n), np.empty(n, np.int64)
    for lane in prange(lanes):
        quickest, came_by = np.empty(junctions), np.empty(junctions, np.uint32)
        times, nodes = np.empty(roads + 2), np.empty(roads + 2, np.uint32)
        for i in range(lane * n // lanes, (lane + 1) * n // lanes):
            seconds[i], metres[i], searched[i] = route(
                graph, trips[i, 0], trips[i, 1], quickest, came_by, times, nodes
            )
    return seconds, metres, searched


def flatten(fn, items):
    roads_from = fn.__self__.roads_from
    degrees = [len(roads) for roads in roads_from]
    roads = [road for roads in roads_from for road in roads]
    graph = (
        np.cumsum([0, *degrees]).astype(np.uint32),
        np.repeat(np.arange(len(degrees), dtype=np.uint32), degrees),
        np.array([road.end for road in roads], np.uint32),
        np.array([road.metres for road in roads]),
        np.array([road.seconds for road in roads]),
    )
    return graph, np.array(items, np.uint32), get_num_threads()


def unpack(raw):
    return list(zip(*(column.tolist() for column in raw), strict=True))


def prepare(n, seed=0):
    args = flatten(*ORIGINAL["make"](n, seed))
    return lambda: kernel(*args)
