"""Checks the grid and the group of a launch against the device."""

import math
import operator
from functools import lru_cache
from typing import Any, NamedTuple

from kvass.backends.accelerator import Accelerator
from kvass.backends.sizes import extents_of, group_for
from kvass.errors import DeviceError
from kvass.ir.grid import Extents

_USUAL_GROUPS = {1: (256,), 2: (32, 8), 3: (32, 4, 2)}
_MOST_GROUPS = ((1 << 31) - 1, 65535, 65535)
"""In one launch, along each axis. These are CUDA's limits, which NVIDIA's OpenCL has too."""
_THREADS_PER_UNIT = 2048


class Form(NamedTuple):
    """The part of a geometry that is compiled in."""

    group: Extents
    rank: int
    is_tuple: bool


class Geometry(NamedTuple):
    form: Form
    grid: tuple[int, ...]
    groups: Extents
    is_ragged: bool
    """Whether the last groups hang over the edge of the grid."""
    layers: tuple[int, int, int]
    """Along the last axis: how many groups there are, fill the device, and fit one launch."""


def _padded(extents: tuple[int, ...]) -> Any:
    return (*extents, 1, 1)[:3]


@lru_cache(maxsize=256)
def geometry_of(grid: Any, group: Any, device: Accelerator) -> Geometry:
    info, threads = device.info, extents_of("grid", grid)
    rank, largest = len(threads), info.max_group_size or 1
    if group is None:
        usual = _USUAL_GROUPS[rank]
        group = usual if math.prod(usual) <= largest else (largest, 1, 1)[:rank]
    sizes = group_for(threads, group)
    if math.prod(sizes) > largest or any(map(operator.gt, sizes, info.max_group_shape or ())):
        raise DeviceError(
            f"group={group} is too large for {info}, which allows {largest} threads in a group "
            f"and {info.max_group_shape} along its axes"
        )
    groups = tuple(-(-extent // size) for extent, size in zip(threads, sizes, strict=True))
    if any(map(operator.gt, groups[:-1], _MOST_GROUPS)):
        raise ValueError(f"grid={grid} has too many groups. Make its longest axis the last.")
    layer = math.prod(sizes) * math.prod(groups[:-1]) or 1
    filling = -(-info.compute_units * _THREADS_PER_UNIT // layer)
    return Geometry(
        Form(_padded(sizes), rank, isinstance(grid, tuple)),
        threads,
        _padded(groups),
        is_ragged=any(map(operator.mod, threads, sizes)),
        layers=(0 if 0 in groups else groups[-1], filling, _MOST_GROUPS[rank - 1]),
    )
