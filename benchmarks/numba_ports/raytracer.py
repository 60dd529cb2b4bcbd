"""Tuples for vectors, tags for classes, and a stack of weighted rays for the recursion."""

import inspect
import math
import runpy
from pathlib import Path

import numpy as np
from numba import get_num_threads, njit, prange

ORIGINAL = runpy.run_path(str(Path(__file__).parents[2] / "examples" / Path(__file__).name))
EPS, MAX_DEPTH = ORIGINAL["EPS"], ORIGINAL["MAX_DEPTH"]
MATTE, CHEQUER, MIRROR, GLASS = range(4)
jit = njit(error_model="numpy", forceinline=True)


@jit
def dot(a, b):
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@jit
def scale(a, s):
    return a[0] * s, a[1] * s, a[2] * s


@jit
def add(a, b):
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@jit
def sub(a, b):
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@jit
def mul(a, b):
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@jit
def unit(a):
    return scale(a, 1 / math.sqrt(dot(a, a)))


@jit
def load(table, row, col):
    return table[row, col], table[row, col + 1], table[row, col + 2]


@jit
def intersect(shapes, s, origin, direction):
    radius = shapes[s, 3]
    if radius == 0:
        t = -origin[1] / direction[1]
        return t if direction[1] <= -EPS and t > EPS else np.inf
    offset = sub(origin, load(shapes, s, 0))
    b = dot(offset, direction)
    disc = b * b - dot(offset, offset) + radius * radius
    if disc < 0:
        return np.inf
    root = math.sqrt(disc)
    if -b - root > EPS:
        return -b - root
    return -b + root if -b + root > EPS else np.inf


@jit
def direct_light(shapes, lights, base, point, mirrored, normal):
    total = scale(base, 0.1)
    for k in range(len(lights)):
        offset = sub(load(lights, k, 0), point)
        distance = math.sqrt(dot(offset, offset))
        towards = scale(offset, 1 / distance)
        lambert = dot(normal, towards)
        if lambert <= 0:
            continue
        for s in range(len(shapes)):
            if intersect(shapes, s, point, towards) < distance:
                break
        else:
            gloss = 0.4 * max(0.0, dot(mirrored, towards)) ** 40
            total = add(
                total, scale(add(scale(base, lambert), (gloss, gloss, gloss)), lights[k, 3])
            )
    return total


@jit
def push(stack, top, origin, direction, weight, depth):
    if depth > MAX_DEPTH:
        return top
    for k in range(3):
        stack[top, k], stack[top, 3 + k], stack[top, 6 + k] = origin[k], direction[k], weight[k]
    stack[top, 9] = depth
    return top + 1


@njit(error_model="numpy")
def trace(shapes, kinds, lights, stack, eye, view):
    colour = (0.0, 0.0, 0.0)
    top = push(stack, 0, eye, view, (1.0, 1.0, 1.0), 0.0)
    while top:
        top -= 1
        origin, ray, weight = load(stack, top, 0), load(stack, top, 3), load(stack, top, 6)
        depth = stack[top, 9] + 1
        hit, best = -1, np.inf
        for s in range(len(shapes)):
            t = intersect(shapes, s, origin, ray)
            if t < best:
                hit, best = s, t
        if hit < 0:
            colour = add(colour, mul(weight, scale((0.5, 0.7, 1.0), 0.6 + 0.4 * ray[1])))
            continue
        point = add(origin, scale(ray, best))
        normal = unit(sub(point, load(shapes, hit, 0))) if shapes[hit, 3] else (0.0, 1.0, 0.0)
        mirrored = sub(ray, scale(normal, 2 * dot(ray, normal)))
        base, kind = load(shapes, hit, 4), kinds[hit]
        if kind == GLASS:
            cosine, ratio = -dot(ray, normal), 1 / shapes[hit, 7]
            if cosine < 0:
                cosine, ratio, normal = -cosine, shapes[hit, 7], scale(normal, -1.0)
            k = 1 - ratio * ratio * (1 - cosine * cosine)
            fresnel = 1.0
            if k >= 0:
                fresnel = 0.04 + 0.96 * (1 - cosine) ** 5
                bent = add(scale(ray, ratio), scale(normal, ratio * cosine - math.sqrt(k)))
                top = push(stack, top, point, bent, scale(mul(weight, base), 1 - fresnel), depth)
            top = push(stack, top, point, mirrored, scale(weight, fresnel), depth)
            continue
        if kind == MIRROR:
            top = push(stack, top, point, mirrored, scale(weight, 0.7), depth)
            weight = scale(weight, 0.3)
        elif kind == CHEQUER and (math.floor(point[0]) + math.floor(point[2])) & 1:
            base = scale(base, 0.2)
        colour = add(
            colour, mul(weight, direct_light(shapes, lights, base, point, mirrored, normal))
        )
    return colour


@njit(parallel=True, error_model="numpy")
def kernel(shapes, kinds, lights, eye, side, lanes):
    out = np.empty((side * side, 3))
    for lane in prange(lanes):
        stack = np.empty((MAX_DEPTH + 2, 10))
        for row in range(lane, side, lanes):
            for col in range(side):
                view = unit(((col + 0.5) / side - 0.5, 0.2 - row / side, 1.0))
                colour = trace(shapes, kinds, lights, stack, (eye[0], eye[1], eye[2]), view)
                for k in range(3):
                    out[row * side + col, k] = colour[k]
    return out


def flatten(fn, items):
    env = inspect.getclosurevars(fn).nonlocals
    shapes, kinds = [], []

    def xyz(v):
        return float(v.x), float(v.y), float(v.z)

    for shape in env["scene"].shapes:
        ball = (*xyz(shape.centre), shape.radius) if hasattr(shape, "radius") else (0, 0, 0, 0)
        material = shape.material
        shapes.append((*ball, *xyz(material.colour), getattr(material, "index", 1)))
        kinds.append(["Material", "Chequer", "Mirror", "Glass"].index(type(material).__name__))
    lights = np.array([(*xyz(position), power) for position, power in env["scene"].lights])
    eye = np.array(xyz(env["eye"]))
    return np.array(shapes), np.array(kinds), lights, eye, env["side"], get_num_threads()


def unpack(raw):
    return [tuple(row) for row in raw.tolist()]


def prepare(n, seed=0):
    args = flatten(*ORIGINAL["make"](n, seed))
    return lambda: kernel(*args)
