"""Nodes as rows of arrays. A block of pixels descends each tree in step, which avoids branches."""

import itertools
import runpy
from pathlib import Path

import numpy as np
from numba import njit, prange

ORIGINAL = runpy.run_path(str(Path(__file__).parents[2] / "examples" / Path(__file__).name))
BANDS, CLASSES = ORIGINAL["BANDS"], ORIGINAL["CLASSES"]
BLOCK = 128


@njit(error_model="numpy")
def classify(trees, pixels, labels, confidences):
    roots, depths, features, thresholds, children, probabilities = trees
    count = len(pixels)
    at, totals = np.empty(count, np.uint32), np.zeros((count, CLASSES))
    for tree in range(len(roots)):
        at[:] = roots[tree]
        for _ in range(depths[tree]):
            for i in range(count):
                node = at[i]
                at[i] = children[node] + (pixels[i, features[node]] > thresholds[node])
        for i in range(count):
            leaf = at[i]
            for label in range(CLASSES):
                totals[i, label] += probabilities[leaf, label]
    for i in range(count):
        best = totals[i].argmax()
        labels[i], confidences[i] = best, totals[i, best] / len(roots)


@njit(parallel=True)
def kernel(trees, pixels):
    n = len(pixels)
    labels, confidences = np.empty(n, np.int64), np.empty(n)
    for block in prange((n + BLOCK - 1) // BLOCK):
        a, b = block * BLOCK, min(n, (block + 1) * BLOCK)
        classify(trees, pixels[a:b], labels[a:b], confidences[a:b])
    return labels, confidences


def flatten(fn, items):
    roots = fn.__self__.trees
    nodes, rows, depths = [], [], [0] * len(roots)
    starts = []
    for tree, root in enumerate(roots):
        starts.append(len(nodes))
        nodes.append((root, 0))
        # Breadth first, so that siblings are adjacent and one link serves both.
        while len(rows) < len(nodes):
            node, depths[tree] = nodes[len(rows)]
            if hasattr(node, "probabilities"):
                # A leaf leads to itself, so pixels that arrive early stay there.
                rows.append((0, np.inf, len(rows), node.probabilities))
            else:
                rows.append((node.feature, node.threshold, len(nodes), [0.0] * CLASSES))
                nodes += [(node.left, depths[tree] + 1), (node.right, depths[tree] + 1)]
    features, thresholds, children, probabilities = zip(*rows, strict=True)
    trees = (
        np.array(starts, np.uint32),
        np.array(depths),
        np.array(features, np.uint8),
        np.array(thresholds),
        np.array(children, np.uint32),
        np.array(probabilities),
    )
    return trees, np.fromiter(itertools.chain.from_iterable(items), float).reshape(-1, BANDS)


def unpack(raw):
    return list(zip(*(column.tolist() for column in raw), strict=True))


def prepare(n, seed=0):
    args = flatten(*ORIGINAL["make"](n, seed))
    return lambda: kernel(*args)
