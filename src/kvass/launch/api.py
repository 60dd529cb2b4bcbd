"""`kvass.map`."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar, overload

import numpy as np

from kvass import devices
from kvass.devices.base import DeviceInfo
from kvass.launch import plain, request

T = TypeVar("T")


def map(fn, *iterables, out=None, device=None):
    prepared = request.prepare(fn, iterables, out)
    target = devices.resolve(device)
    if prepared.count == 0:
        return [] if out is None else out
    return plain.call(target, prepared)
