"""Pictures on the host: arrays (depth, height, width, RGBA) of uint8, uint16 or float32."""

import math
import operator
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from kvass.errors import Error
from kvass.fl import limits

BYTE_OF_CHANNEL = (2, 1, 0, 3)
"""FL's channels are blue, green, red and alpha. The mapping is its own inverse."""


class ImageError(Error, ValueError):
    """A picture cannot be read or written, or has an impossible size."""


class Size(NamedTuple):
    width: int
    height: int
    depth: int = 1

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return self.depth, self.height, self.width, 4


def checked_size(sides: Sequence[int]) -> Size:
    try:
        return _checked_size(*sides)
    except TypeError:
        raise ImageError(
            f"a size is (width, height) or (width, height, depth) in whole numbers, not {sides!r}"
        ) from None


@lru_cache(maxsize=64, typed=True)
def _checked_size(*sides: int) -> Size:
    size = Size(*map(operator.index, sides))
    if min(size) < 1 or max(size) > limits.LONGEST_SIDE or math.prod(size) > limits.MOST_PIXELS:
        raise ImageError(
            f"the size {'x'.join(map(str, sides))} is out of range: a side is from 1 to "
            f"{limits.LONGEST_SIDE:,}, and there are at most {limits.MOST_PIXELS:,} pixels"
        )
    return size


def size_of(pixels: np.ndarray) -> Size:
    return _checked_size(*pixels.shape[2::-1])


def from_array(array: np.ndarray) -> np.ndarray:
    shape = array.shape
    if array.ndim in (2, 3):
        array = array[None] if array.ndim == 3 else array[None, ..., None]
    if array.ndim != 4 or not 1 <= array.shape[3] <= 4:
        raise ImageError(
            f"an image is (height, width) or ([depth,] height, width, 1 to 4), not {shape}"
        )
    size, channels = size_of(array), array.shape[3]
    if array.dtype.kind in "fb":
        with np.errstate(over="ignore"):
            array = np.nan_to_num(array.astype(np.float32), copy=False)
    elif array.dtype.type not in (np.uint8, np.uint16):
        raise ImageError(f"an image holds uint8, uint16 or floats from 0 to 1, not {array.dtype}")
    if channels == 4:
        return np.ascontiguousarray(array)
    pixels = np.full(size.shape, _full_scale(array), array.dtype)
    pixels[..., :3] = array if channels == 3 else array[..., :1]
    if channels == 2:
        pixels[..., 3] = array[..., 1]
    return pixels


def _full_scale(pixels: np.ndarray) -> int:
    return 1 if pixels.dtype.kind == "f" else (1 << 8 * pixels.itemsize) - 1


def as_bytes(pixels: np.ndarray) -> np.ndarray:
    if pixels.itemsize == 1:
        return pixels
    if pixels.dtype.kind == "u":
        return np.asarray(pixels >> 8, np.uint8)
    return np.rint(pixels.clip(0, 1) * 255).astype(np.uint8)


def as_floats(pixels: np.ndarray) -> np.ndarray:
    return np.divide(pixels, _full_scale(pixels), dtype=np.float32, order="C")


def layers(pixels: np.ndarray, size: Size, *, is_float: bool) -> list[np.ndarray]:
    """What kernels read: one array of RGBA bytes, or a plane of floats for each of FL's channels.

    The picture is stretched bilinearly, with alpha a channel like any other. Slices are repeated
    or left out.
    """
    if pixels.itemsize == 1 and pixels.shape == size.shape:
        return [pixels]
    if is_float:
        return [_stretched(as_floats(pixels[..., byte]), size) for byte in BYTE_OF_CHANNEL]
    pixels = as_bytes(pixels)
    if pixels.shape == size.shape:
        return [pixels]
    return [np.stack([_stretched(pixels[..., byte], size) for byte in range(4)], axis=-1)]


def _stretched(plane: np.ndarray, size: Size) -> np.ndarray:
    if plane.shape[1:] != size.shape[1:3]:
        slices = (Image.fromarray(each) for each in plane)
        plane = np.stack(
            [np.asarray(s.resize(size[:2], Image.Resampling.BILINEAR)) for s in slices]
        )
    if len(plane) != size.depth:
        plane = plane[np.arange(size.depth) * len(plane) // size.depth]
    return plane
