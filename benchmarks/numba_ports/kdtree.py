"""Nodes as rows of two arrays, and an explicit stack for the recursion."""

import itertools
import math
import runpy
from pathlib import Path

import numpy as np
from numba import get_num_threads, njit, prange

ORIGINAL = runpy.run_path(str(Path(__file__).parents[2] / "examples" / Path(__file__).name))


@njit(error_model="numpy")
def nearest(points, links, target, pending, gaps):
    best, best_distance = -1, np.inf
    pending[0], gaps[0], top = 0, 0.0, 1
    while top:
        top -= 1
        if gaps[top] >= best_distance:
            continue
        node = pending[top]
        while node >= 0:
            distance = 0.0
            for k in range(3):
                distance += (points[node, k] - target[k]) ** 2
            if distance < best_distance:
                best, best_distance = node, distance
            axis = links[node, 2]
            gap = target[axis] - points[node, axis]
            side = np.int64(gap >= 0)
            pending[top], gaps[top] = links[node, 1 - side], gap * gap
            top += pending[top] >= 0
            node = links[node, side]
    return links[best, 3], math.sqrt(best_distance)


@njit(parallel=True, error_model="numpy")
def kernel(points, links, queries, lanes):
    n = len(queries)
    found, distances = np.empty(n, np.int64), np.empty(n)
    for lane in prange(lanes):
        pending, gaps = np.empty(64, np.int64), np.empty(64)
        for i in range(lane * n // lanes, (lane + 1) * n // lanes):
            found[i], distances[i] = nearest(points, links, queries[i], pending, gaps)
    return found, distances


def flatten(fn, items):
    points, links = [], []

    def add(node):
        if node is None:
            return -1
        row = len(points)
        points.append(node.point)
        links.append(None)
        links[row] = (add(node.left), add(node.right), node.axis, node.index)
        return row

    add(fn.__self__.root)
    queries = np.fromiter(itertools.chain.from_iterable(items), float).reshape(-1, 3)
    return np.array(points), np.array(links), queries, get_num_threads()


def unpack(raw):
    return list(zip(*(column.tolist() for column in raw), strict=True))


def prepare(n, seed=0):
    args = flatten(*ORIGINAL["make"](n, seed))
    return lambda: kernel(*args)
