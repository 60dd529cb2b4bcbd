"""The passes for an explicit grid, which has no heap, and the order in which they run."""

from collections.abc import Container, Mapping
from typing import NamedTuple

from kvass import passes
from kvass.ir import Function, Type
from kvass.ir.grid import Parameter
from kvass.passes.grid.atomics import expand_atomics
from kvass.passes.grid.barriers import check_barriers
from kvass.passes.grid.bounds import decide_comparisons
from kvass.passes.grid.flatten import flatten
from kvass.passes.grid.regions import Usage, find_regions
from kvass.passes.grid.reports import Site, report_failures
from kvass.passes.grid.unroll import unroll
from kvass.passes.grid.votes import fail_together
from kvass.passes.prune import prune
from kvass.passes.simplify import simplify


class LoweredGrid(NamedTuple):
    function: Function
    usage: Usage
    sites: list[Site]


def lower_grid(
    entry: Function,
    known: Mapping[Parameter, int],
    *,
    wide: bool,
    atomics: Container[tuple[str, Type]],
) -> LoweredGrid:
    """One function that a back end can print. `entry` is left as it was."""
    function = flatten(entry, known)
    simplify([function])
    decide_comparisons(function, wide=wide)
    unroll(function)
    decide_comparisons(function, wide=wide)
    passes.optimise([function], wide=wide)
    sites = report_failures(function)
    expand_atomics(function, atomics)
    usage = find_regions(function)
    fail_together(function, check_barriers(function))  # from here on there is no `fail`
    prune([function])
    return LoweredGrid(function, usage, sites)
