"""The example programs, unchanged, against CPython."""

import runpy
from pathlib import Path

import pytest
from depth import skip_unless_scalar_or_thorough
from oracle import assert_same

import kvass

PROGRAMS = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))
SLOW_TO_BUILD = "alignment filters orbits queueing routing sudoku".split()


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_results_and_mutations(path, everywhere):
    if path.stem in SLOW_TO_BUILD:
        skip_unless_scalar_or_thorough(everywhere)
    program = runpy.run_path(str(path))
    observe = program.get("observe", lambda items: None)
    for seed in (0, 1):
        fn, items = program["make"](program["SMALL"], seed)
        expected = list(map(fn, items)), observe(items)
        fn, items = program["make"](program["SMALL"], seed)
        assert_same((kvass.map(fn, items), observe(items)), expected, program["RTOL"])
