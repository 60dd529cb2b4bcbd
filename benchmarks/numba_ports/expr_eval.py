"""Trees as postfix code, run over all rows at once (SIMD), with NaN standing for an exception."""

import inspect
import math
import runpy
from pathlib import Path

import numpy as np
from numba import get_num_threads, njit, prange

ORIGINAL = runpy.run_path(str(Path(__file__).parents[2] / "examples" / Path(__file__).name))
CONST, VAR, ADD, SUB, MUL, DIV, ABS, SQRT, SELECT = range(9)
BINARY = {"+": ADD, "-": SUB, "*": MUL, "/": DIV}


@njit(error_model="numpy")
def fitness(ops, operands, columns, targets, stack):
    rows, top = len(targets), 0
    for pc in range(len(ops)):
        op = ops[pc]
        if op == CONST:
            stack[top, :] = operands[pc]
            top += 1
        elif op == VAR:
            a, b = stack[top], columns[int(operands[pc])]
            for r in range(rows):
                a[r] = b[r]
            top += 1
        elif op == ABS:
            a = stack[top - 1]
            for r in range(rows):
                a[r] = abs(a[r])
        elif op == SQRT:
            a = stack[top - 1]
            for r in range(rows):
                a[r] = math.sqrt(a[r])
        elif op == SELECT:
            top -= 2
            a, b, c = stack[top - 1], stack[top], stack[top + 1]
            for r in range(rows):
                test, then, otherwise = a[r], b[r], c[r]
                a[r] = then if test > 0 else otherwise if test <= 0 else test
        else:
            top -= 1
            a, b = stack[top - 1], stack[top]
            if op == ADD:
                for r in range(rows):
                    a[r] += b[r]
            elif op == SUB:
                for r in range(rows):
                    a[r] -= b[r]
            elif op == MUL:
                for r in range(rows):
                    a[r] *= b[r]
            else:
                for r in range(rows):
                    quotient = a[r] / b[r]
                    a[r] = quotient if b[r] != 0 else np.nan
    total, failures = 0.0, 0
    for r in range(rows):
        error = stack[0, r] - targets[r]
        failed = math.isnan(error)
        failures += failed
        total += 0.0 if failed else error * error
    return (np.inf if failures == rows else total / (rows - failures)), failures


@njit(parallel=True)
def kernel(ops, operands, starts, columns, targets, lanes):
    n = len(starts) - 1
    errors, failures = np.empty(n), np.empty(n, np.int64)
    for lane in prange(lanes):
        stack = np.empty((16, len(targets)))
        for i in range(lane * n // lanes, (lane + 1) * n // lanes):
            a, b = starts[i], starts[i + 1]
            errors[i], failures[i] = fitness(ops[a:b], operands[a:b], columns, targets, stack)
    return errors, failures


def flatten(fn, items):
    rows = inspect.getclosurevars(fn).nonlocals["rows"]
    names = list(rows[0][0])
    ops, operands, starts = [], [], [0]

    def emit(node):
        kind, operand = type(node).__name__, 0.0
        if kind == "Const":
            op, operand = CONST, node.value
        elif kind == "Var":
            op, operand = VAR, names.index(node.name)
        elif kind == "BinOp":
            emit(node.left)
            emit(node.right)
            op = BINARY[node.symbol]
        elif kind == "Call":
            emit(node.argument)
            op = ABS if node.function is abs else SQRT
        else:
            for child in (node.test, node.then, node.otherwise):
                emit(child)
            op = SELECT
        ops.append(op)
        operands.append(operand)

    for tree in items:
        emit(tree)
        starts.append(len(ops))
    columns = np.array([[env[name] for env, _ in rows] for name in names])
    targets = np.array([target for _, target in rows])
    return np.array(ops), np.array(operands), np.array(starts), columns, targets, get_num_threads()


def unpack(raw):
    return list(zip(*(column.tolist() for column in raw), strict=True))


def prepare(n, seed=0):
    args = flatten(*ORIGINAL["make"](n, seed))
    return lambda: kernel(*args)
