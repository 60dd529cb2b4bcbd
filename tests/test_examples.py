"""The example programs, unchanged, against CPython."""

import runpy
from pathlib import Path

import pytest
from oracle import assert_same

import kvass

PROGRAMS = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_results_and_mutations(path, everywhere):
    program = runpy.run_path(str(path))
    observe = program.get("observe", lambda items: None)
    for seed in (0, 1):
        fn, items = program["make"](program["SMALL"], seed)
        expected = list(map(fn, items)), observe(items)
        fn, items = program["make"](program["SMALL"], seed)
        assert_same((kvass.map(fn, items), observe(items)), expected, program["RTOL"])
