"""Pictures on their way in and out. Inside, one is a uint8 array (depth, height, width, RGBA)."""

import math
import operator
import os
import secrets
import shutil
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from kvass.errors import Error
from kvass.fl import limits

ImageLike = np.ndarray | Image.Image | str | os.PathLike[str]

BYTE_OF_CHANNEL = (2, 1, 0, 3)
"""FL's channels are blue, green, red and alpha. The mapping is its own inverse."""

_SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    ".png": {"format": "PNG", "compress_level": 3},
    ".jpg": {"format": "JPEG", "quality": 95},
    ".jpeg": {"format": "JPEG", "quality": 95},
    ".webp": {"format": "WEBP", "lossless": True, "exact": True},
    ".tif": {"format": "TIFF"},
    ".tiff": {"format": "TIFF"},
    ".bmp": {"format": "BMP"},
}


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
        size = Size(*map(operator.index, sides))
    except TypeError:
        raise ImageError(
            f"a size is (width, height) or (width, height, depth) in whole numbers, not {sides!r}"
        ) from None
    if min(size) < 1 or max(size) > limits.LONGEST_SIDE or math.prod(size) > limits.MOST_PIXELS:
        raise ImageError(
            f"the size {'x'.join(map(str, sides))} is out of range: a side is from 1 to "
            f"{limits.LONGEST_SIDE:,}, and there are at most {limits.MOST_PIXELS:,} pixels"
        )
    return size


def size_of(pixels: np.ndarray) -> Size:
    depth, height, width, _ = pixels.shape
    return Size(width, height, depth)


def pixels_of(image: ImageLike) -> np.ndarray:
    if isinstance(image, np.ndarray):
        return _from_array(image)
    if isinstance(image, Image.Image):
        return _from_pillow(image)
    if not isinstance(image, str | os.PathLike):
        raise TypeError(f"an image is an array, a PIL image or a path, not {type(image).__name__}")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # we have a limit too
            # Given a name, Pillow maps the file, and then scrambles a rotated TIFF.
            with open(image, "rb") as file, Image.open(file) as opened:
                return _from_pillow(opened)
    except UnidentifiedImageError:
        raise ImageError(f"cannot read the image {os.fspath(image)}: unknown format") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ImageError(f"cannot read the image {os.fspath(image)}: {cause}") from None


def _from_pillow(image: Image.Image) -> np.ndarray:
    checked_size(image.size)
    image = ImageOps.exif_transpose(image) or image
    # Pillow would clip these modes to 255 instead of scaling them.
    if image.mode == "F":
        return _from_array(np.asarray(image))
    if image.mode.startswith("I"):
        grey = np.asarray(image).clip(0, 65535).astype(np.uint16)
        opaque = grey != image.info.get("transparency", -1)
        return _from_array(np.dstack([grey, opaque * np.uint16(65535)]))
    return _from_array(np.asarray(image.convert("RGBA")))


def _from_array(array: np.ndarray) -> np.ndarray:
    shape = array.shape
    if array.ndim in (2, 3):
        array = array[None] if array.ndim == 3 else array[None, ..., None]
    if array.ndim != 4 or not 1 <= array.shape[3] <= 4:
        raise ImageError(
            f"an image is (height, width) or ([depth,] height, width, 1 to 4), not {shape}"
        )
    checked_size(size_of(array))
    array = _as_bytes(array)
    channels = array.shape[3]
    if channels == 4:
        return np.ascontiguousarray(array)
    pixels = np.full(size_of(array).shape, 255, np.uint8)
    pixels[..., :3] = array if channels == 3 else array[..., :1]
    if channels == 2:
        pixels[..., 3] = array[..., 1]
    return pixels


def _as_bytes(array: np.ndarray) -> np.ndarray:
    if array.dtype == np.uint8:
        return array
    if array.dtype.type is np.uint16:
        return np.asarray(array >> 8, np.uint8)
    if array.dtype.kind not in "fb":
        raise ImageError(f"an image holds uint8, uint16 or floats from 0 to 1, not {array.dtype}")
    return np.rint(np.nan_to_num(array.astype(np.float32)).clip(0, 1) * 255).astype(np.uint8)


def stretched(pixels: np.ndarray, size: Size) -> np.ndarray:
    """Bilinear, with alpha a channel like any other. Slices are repeated or left out."""
    if pixels.shape[1:] != size.shape[1:]:
        pixels = np.stack([_stretched_slice(each, size) for each in pixels])
    if len(pixels) != size.depth:
        pixels = pixels[np.arange(size.depth) * len(pixels) // size.depth]
    return pixels


def _stretched_slice(pixels: np.ndarray, size: Size) -> np.ndarray:
    bands = Image.fromarray(pixels).split()
    return np.dstack(
        [np.asarray(each.resize(size[:2], Image.Resampling.BILINEAR)) for each in bands]
    )


def save_options(path: Path) -> dict[str, Any]:
    """Also tells, before any work is done, whether `path` is a name that `save` can take."""
    if path.suffix.lower() not in _SAVE_OPTIONS:
        raise ImageError(f"cannot write {path}: its name must end in {', '.join(_SAVE_OPTIONS)}")
    if not path.parent.is_dir():
        raise ImageError(f"cannot write {path}: there is no folder {path.parent}")
    return _SAVE_OPTIONS[path.suffix.lower()]


def save(pixels: np.ndarray, path: Path) -> None:
    """Replaces `path` in one step. A volume's slices go one below the other."""
    options, target = save_options(path), path.resolve()
    image = Image.fromarray(pixels.reshape(-1, *pixels.shape[-2:]))
    if options["format"] == "JPEG":
        image = image.convert("RGB")
    draft = target.with_name(f".kvass-{secrets.token_hex(8)}")
    try:
        image.save(draft, **options)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ImageError(f"cannot write {path}: {cause}") from None
    finally:
        draft.unlink(missing_ok=True)
