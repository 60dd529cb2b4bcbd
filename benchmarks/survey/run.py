"""Counts how many functions that were not written for Kvass run unchanged.

    python benchmarks/survey/run.py [NAME ...]

A function may run or be refused. A different answer, or any other exception, fails the survey.
"""

import bisect
import calendar
import colorsys
import contextlib
import copy
import difflib
import heapq
import io
import itertools
import keyword
import posixpath
import statistics
import string
import sys
import textwrap
from pathlib import Path

import algorithms  # noqa: F401
import commerce  # noqa: F401
import games  # noqa: F401
import numeric  # noqa: F401
import objects  # noqa: F401
import office  # noqa: F401
import science  # noqa: F401
import text  # noqa: F401
import wrangling  # noqa: F401
from cases import CASES, Call

import kvass

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from oracle import assert_same

COLOUR, SORTED = [Call(0.2, 0.7, 0.4), Call(0.5, 0.5, 0.5)], [Call([1, 3, 5.5], 4)]
STANDARD_LIBRARY = [
    *((getattr(colorsys, name), COLOUR) for name in colorsys.__all__),
    (calendar.isleap, [Call(2024)]),
    (calendar.leapdays, [Call(1900, 2027)]),
    (calendar.monthrange, [Call(2027, 2)]),
    (bisect.bisect_right, SORTED),
    (bisect.insort_left, SORTED),
    (heapq.heappushpop, SORTED),
    (heapq.nlargest, [Call(2, [3, 1, 2])]),
    (lambda a, b: list(heapq.merge(a, b)), [Call([1, 4], [2, 3])]),
    (lambda a, b: difflib.SequenceMatcher(None, a, b).ratio(), [Call("kitten", "sitting")]),
    (difflib.get_close_matches, [Call("appel", ["ape", "apple", "peach"])]),
    (textwrap.indent, [Call("a\n\nb", "> ")]),
    (textwrap.wrap, [Call("a few words", 5)]),
    (string.capwords, [Call("the  quick fox")]),
    (keyword.iskeyword, [Call("if")]),
    (posixpath.splitext, [Call("a/b.tar.gz")]),
    (statistics.median, [Call([3, 1, 2, 8])]),
    (statistics.median_low, [Call([3, 1, 2, 8])]),
    (statistics.fmean, [Call([3, 1, 2.5])]),
    (statistics.mode, [Call([3, 1, 3])]),
    (statistics.quantiles, [Call([3, 1, 2, 8, 9])]),
]


def outcome(function, rows):
    """None if it runs, and otherwise the reason for its refusal."""
    ours, theirs = (
        [list(column) for column in zip(*(copy.deepcopy(tuple(row)) for row in rows), strict=True)]
        for _ in "ab"
    )
    with contextlib.redirect_stdout(io.StringIO()):
        expected = list(map(function, *theirs))
    try:
        found = kvass.map(function, *ours)
    except (kvass.Error, OverflowError) as error:
        return str(error).partition("\n")[0]
    assert_same((found, ours), (expected, theirs), rtol=1e-9)
    return None


def main():
    faults = 0
    for title, cases in (("everyday functions", CASES), ("the standard library", STANDARD_LIBRARY)):
        chosen = [
            each for each in cases if each[0].__name__ in (sys.argv[1:] or [each[0].__name__])
        ]
        ran = 0
        for function, rows in chosen:
            try:
                by_arity = itertools.groupby(sorted(rows, key=len), len)
                refusal = next(filter(None, (outcome(function, [*g]) for _, g in by_arity)), None)
            except Exception as error:
                if sys.argv[1:]:
                    raise
                faults, refusal = faults + 1, f"FAULT {error!r}"
            ran += refusal is None
            if refusal:
                print(f"  {function.__name__}: {refusal}", flush=True)
        print(f"{title}: {ran} of {len(chosen)} run")
    sys.exit(faults > 0)


if __name__ == "__main__":
    main()
