"""The passes over the IR, one in each file, and the order in which they run."""

from collections.abc import Sequence
from typing import NamedTuple

from kvass.ir import Function, clone
from kvass.ir.runtime import Site
from kvass.passes.blunt import blunt_failures
from kvass.passes.depth import limit_depth
from kvass.passes.driver import drive
from kvass.passes.failures import lower_failures
from kvass.passes.hypot import expand_hypot
from kvass.passes.inline import inline
from kvass.passes.integers import lower_integers
from kvass.passes.lanes import widen
from kvass.passes.layout import lay_out
from kvass.passes.promote import promote
from kvass.passes.prune import prune
from kvass.passes.services import lower_services
from kvass.passes.simplify import simplify
from kvass.passes.stackless import remove_recursion
from kvass.passes.tails import loop_tail_calls

_PROMOTION_ROUNDS = 4


def optimise(entries: Sequence[Function], *, wide: bool) -> None:
    """Run once over all the entries that share a heap, whatever the device."""
    prune(entries)
    inline(entries)
    prune(entries)
    for _ in range(_PROMOTION_ROUNDS):
        if not promote(entries):
            break
        simplify(entries)
        prune(entries)
    simplify(entries)
    expand_hypot(entries)
    lower_integers(entries, wide=wide)  # from here on there is no INT
    prune(entries)
    lay_out(entries)  # from here on every field has its offset
    prune(entries)


class Lowered(NamedTuple):
    """Functions that a back end can print as they are, and the sites that their failures name."""

    entries: Sequence[Function]
    sites: list[Site]


def lower_kernel(
    item: Function, *, lanes: int, explains: bool, has_stack: bool, chunks_at_once: int
) -> Lowered:
    """The loop over items that one device runs. `item` is left as it was.

    Unless it `explains`, it reports which item failed, and not why.
    """
    (item,) = clone(item)
    if not explains:
        blunt_failures([item])
        prune([item])
    limit_depth(item)
    if not (explains and has_stack):  # a traceback needs the frames
        loop_tail_calls(item)
    if not explains:
        simplify([item], speculates=True)
        prune([item])
    if lanes > 1:
        item = widen(item, lanes)
    if not has_stack:
        remove_recursion(item)
    entries = [drive(item)]
    lower_services(entries, chunks_at_once=chunks_at_once)
    sites = lower_failures(entries)
    prune(entries)
    return Lowered(entries, sites)


def lower_host_code(entries: Sequence[Function]) -> Lowered:
    """For functions that run on the host, in one thread, and allocate straight from the heap."""
    entries = clone(*entries)
    lower_services(entries, chunks_at_once=None)
    return Lowered(entries, lower_failures(entries))
