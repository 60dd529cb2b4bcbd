"""Writes pictures, at the depth of their array."""

import io
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from PIL import Image

from kvass.fl.images import ImageError
from kvass.store.writing import replacing

DTYPES = {8: "uint8", 16: "uint16", 32: "float32"}

_JPEG_QUALITY = 95
_LONGEST_JPEG_SIDE = 65_500
_PNG_HEADER, _JFIF_HEADER = 33, 20
"""The bytes that come before a profile."""
_PROFILE_PER_MARKER = 65_519


def png(pixels: np.ndarray, profile: bytes | None = None) -> bytes:
    """Pillow has no 16-bit colour."""
    import imagecodecs

    # Trying every filter, or a higher level, takes twice as long for much the same size.
    pixels, differences = np.ascontiguousarray(pixels), imagecodecs.PNG.FILTER.SUB
    data = bytes(imagecodecs.png_encode(pixels, level=1, filter=differences))
    if not profile:
        return data
    body = b"iCCP" + b"ICC profile\0\0" + zlib.compress(profile)
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    return data[:_PNG_HEADER] + chunk + data[_PNG_HEADER:]


def _write_png(file: BinaryIO, pixels: np.ndarray, profile: bytes | None) -> None:
    file.write(png(pixels, profile))


def _write_jpeg(file: BinaryIO, pixels: np.ndarray, profile: bytes | None) -> None:
    """Pillow would copy the pixels to drop alpha, and hold the GIL while it encodes."""
    import imagecodecs

    if max(pixels.shape) > _LONGEST_JPEG_SIDE:
        raise ValueError(f"a side of a JPEG is at most {_LONGEST_JPEG_SIDE:,} pixels")
    has_alpha = pixels.shape[2:] == (4,)
    spaces: dict[str, Any] = {"colorspace": "RGBA", "outcolorspace": "YCbCr"} if has_alpha else {}
    pixels = np.ascontiguousarray(pixels)
    data = memoryview(imagecodecs.jpeg8_encode(pixels, _JPEG_QUALITY, optimize=False, **spaces))
    file.write(data[:_JFIF_HEADER])
    starts = range(0, len(profile or b""), _PROFILE_PER_MARKER)
    for number, start in enumerate(starts, 1):
        part = (profile or b"")[start : start + _PROFILE_PER_MARKER]
        head = struct.pack(">HH12sBB", 0xFFE2, len(part) + 16, b"ICC_PROFILE", number, len(starts))
        file.write(head + part)
    file.write(data[_JFIF_HEADER:])


def _write_tiff(file: BinaryIO, pixels: np.ndarray, profile: bytes | None) -> None:
    import tifffile

    photometric = "minisblack" if pixels.ndim == 2 else "rgb"
    alpha = ["unassalpha"] if pixels.shape[2:] == (4,) else None
    tifffile.imwrite(
        file, pixels, photometric=photometric, extrasamples=alpha, iccprofile=profile, metadata=None
    )


def _write_by_pillow(
    file: BinaryIO, pixels: np.ndarray, profile: bytes | None, **options: Any
) -> None:
    Image.fromarray(pixels).save(file, icc_profile=profile, **options)


class Format(NamedTuple):
    write: Callable[[BinaryIO, np.ndarray, bytes | None], None]
    most_bits: int = 8


FORMATS = {
    ".png": Format(_write_png, 16),
    ".jpg": Format(_write_jpeg),
    ".jpeg": Format(_write_jpeg),
    ".webp": Format(partial(_write_by_pillow, format="WEBP", lossless=True, exact=True)),
    ".tif": Format(_write_tiff, 32),
    ".tiff": Format(_write_tiff, 32),
    ".bmp": Format(partial(_write_by_pillow, format="BMP")),
}


def format_of(path: Path, bits: int = 8) -> Format:
    """Also tells, before any work is done, whether `path` is a name that `save` can take."""
    if not (format := FORMATS.get(path.suffix.lower())):
        raise ImageError(f"cannot write {path}: its name must end in {', '.join(FORMATS)}")
    if bits > format.most_bits:
        raise ImageError(f"cannot write {path} with {bits} bits: PNG has 16, and TIFF 16 or 32")
    return format


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ImageError(f"cannot write {path}: {cause}") from None


def encode(pixels: np.ndarray, path: Path, profile: bytes | None = None) -> bytes:
    """What `save` would write."""
    format, file = format_of(path, 8 * pixels.itemsize), io.BytesIO()
    with _writing(path):
        format.write(file, np.asarray(pixels), profile if pixels.ndim == 3 else None)
    return file.getvalue()


def store(data: bytes, path: Path) -> None:
    with _writing(path), replacing(path) as file:
        file.write(data)


def save(pixels: np.ndarray, path: Path, profile: bytes | None = None) -> None:
    """`pixels` is (height, width), or has three or four channels after that."""
    store(encode(pixels, path, profile), path)
