"""Random programs against CPython.

For a long run: PYTHONPATH=tests python tests/fuzz/test_random_programs.py FIRST_SEED STOP_SEED
"""

import ast
import copy
import importlib.util
import itertools
import random
import sys
import tempfile
import traceback
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import check, check_raises
from programs import make_columns, make_program


class OutOfRange(BaseException):
    """Raised, and also noted, since a `finally` may swallow it."""

    seen = False

    def __init__(self):
        OutOfRange.seen = True


def in_range(value):
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        raise OutOfRange
    return value


class WatchIntegers(ast.NodeTransformer):
    """Passes each result through `in_range`, except those that Kvass promises to wrap."""

    def visit_BinOp(self, node):
        wraps = isinstance(node.op, ast.BitAnd) and isinstance(node.right, ast.Constant)
        wraps |= isinstance(node.op, ast.Mod) and isinstance(getattr(node.left, "op", 0), ast.Mult)
        return self.watched(self.unwatched(node) if wraps else self.generic_visit(node))

    def unwatched(self, node):
        left = (
            self.generic_visit(node.left)
            if isinstance(node.left, ast.BinOp)
            else self.visit(node.left)
        )
        return ast.BinOp(left, node.op, self.visit(node.right))

    def visit_UnaryOp(self, node):
        return self.watched(self.generic_visit(node))

    visit_Call = visit_UnaryOp

    def visit_AugAssign(self, node):
        return [
            self.generic_visit(node),
            ast.parse(f"in_range({ast.unparse(node.target)})").body[0],
        ]

    def watched(self, node):
        return ast.Call(ast.Name("in_range", ast.Load()), [node], [])


def load(path, source):
    path.write_text(source)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def checked_sum(items):
    items = list(items)
    if len(items) > 1000:  # a list that doubles in a recursion would take for ever
        raise OutOfRange
    for partial in itertools.accumulate(items):
        in_range(partial)
    return sum(items)


def compare_with_cpython(seed, folder):
    rng = random.Random(seed)
    source = make_program(rng)
    module = load(Path(folder, f"test_program_{seed}.py"), source)
    watched = {"in_range": in_range, "sum": checked_sum}
    exec(ast.unparse(WatchIntegers().visit(ast.parse(source))), watched)
    good, bad = [], []
    for row in zip(*make_columns(rng, module), strict=True):
        *data, cell = copy.deepcopy(row)
        OutOfRange.seen, outcome = False, good
        try:
            watched["main"](*data, watched[type(cell).__name__](cell.value))
        except (Exception, OutOfRange):
            outcome = bad
        if not OutOfRange.seen:
            outcome.append(row)
    if good:
        check(module.main, *map(list, zip(*copy.deepcopy(good), strict=True)))
    if bad:
        check_raises(module.main, *map(list, zip(*good, *bad, strict=True)), with_lines=False)


@settings(max_examples=6)
@given(seed=st.integers(0, 2**32))
def test_random_programs(everywhere, tmp_path_factory, seed):
    compare_with_cpython(seed, tmp_path_factory.mktemp("program"))


if __name__ == "__main__":
    folder, failures, seeds = (
        tempfile.mkdtemp(prefix="kvass-fuzz-"),
        0,
        range(*map(int, sys.argv[1:])),
    )
    for seed in seeds:
        try:
            compare_with_cpython(seed, folder)
        except (Exception, pytest.fail.Exception) as error:
            failures += 1
            place = traceback.extract_tb(error.__traceback__)[-1]
            print(f"{folder}/test_program_{seed}.py: {place.name}: {error!r:.300}", flush=True)
        else:
            Path(folder, f"test_program_{seed}.py").unlink()
    print(f"{failures} of {len(seeds)} programs differed")
