"""Products of vectors and matrices."""

import math
from typing import Any

import numpy as np

from kvass.errors import Error
from kvass.library.arrays.making import array, as_array, example_of, operand_of, zeros
from kvass.library.arrays.reductions import reduced
from kvass.library.arrays.shaping import diagonal, flat
from kvass.library.intrinsics import message, new_array, refuse
from kvass.library.registry import inlined, replaces


@replaces(np.dot, np.matmul)
def dot(left: Any, right: Any, /) -> Any:
    x, y = as_array(left), as_array(right)
    if x.ndim > 2 or y.ndim > 2:
        refuse("compiled code multiplies vectors and matrices only", "Use a loop over the rest.")
    if x.shape[-1] != len(y):
        raise ValueError(message("shapes {} and {} are not aligned", x.shape, y.shape))
    cls = type(example_of(x) * example_of(y))
    if x.ndim == 1 and y.ndim == 1:
        return sum((p * q for p, q in zip(x, y, strict=False)), cls(0))
    result = new_array(cls, x.shape[:-1] + y.shape[1:])
    for index in range(len(result)):
        result[index] = dot(x[index], y) if x.ndim == 2 else dot(x, y[:, index])
    return result


def _norm(items: Any, degree: Any) -> Any:
    sizes = abs(items / 1)
    if degree is None or degree == 2:
        return np.sqrt(dot(sizes, sizes))
    if degree != 1 and degree != math.inf:
        raise Error("compiled code has the norms of order 1, 2 and infinity only")
    return np.sum(sizes) if degree == 1 else np.max(sizes)


@replaces(np.linalg.norm)
@inlined
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    if ord is not None and axis is None and as_array(x).ndim > 1:
        refuse("compiled code has one norm of a matrix", "Leave ord out, or give an axis.")
    return reduced(_norm, x, axis, keepdims, ord)


@replaces(np.cross)
def cross(x: Any, y: Any, /) -> Any:
    if as_array(x).ndim > 1 or as_array(y).ndim > 1:
        refuse("compiled code's np.cross takes two vectors", "Use a loop.")
    (a, b, c), (d, e, f) = as_array(x), as_array(y)
    return array((b * f - c * e, c * d - a * f, a * e - b * d))


@replaces(np.outer)
def outer(x: Any, y: Any, /) -> Any:
    return flat(x)[:, None] * flat(y)


@replaces(np.trace)
def trace(matrix: Any, /) -> Any:
    if as_array(matrix).ndim != 2:
        refuse("compiled code's np.trace takes a matrix", "Use a loop.")
    return np.sum(diagonal(matrix))


@replaces(np.polyval)
def polynomial_at(coefficients: Any, x: Any, /) -> Any:
    points = operand_of(x)
    total = np.multiply(points, 0)
    for coefficient in as_array(coefficients):
        total = total * points + coefficient
    return total


@replaces(np.convolve)
def convolved(a: Any, v: Any, mode: str = "full") -> Any:
    x, y = as_array(a), as_array(v)
    if not (len(x) and len(y)) or mode not in ("full", "same", "valid"):
        raise ValueError("np.convolve needs two arrays that are not empty, and a known mode")
    result = zeros(len(x) + len(y) - 1, type(example_of(x) * example_of(y)))
    for i, p in enumerate(x):
        for j, q in enumerate(y):
            result[i + j] += p * q
    spare = min(len(x), len(y)) - 1
    if mode == "same":
        return array(result[spare // 2 : len(result) - (spare + 1) // 2])
    return array(result[spare : len(result) - spare]) if mode == "valid" else result
