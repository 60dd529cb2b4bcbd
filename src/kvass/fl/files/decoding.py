"""Reads pictures at their own depth. Pillow reads all that no other codec does better."""

import os
import warnings
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from kvass.fl import images
from kvass.fl.files import reading
from kvass.fl.images import ImageError

ImageLike = np.ndarray | Image.Image | str | os.PathLike[str]

_TIFF_MARKS = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
_PNG_MARK, _PNG_DEPTH_AND_COLOUR = b"\x89PNG", slice(24, 26)
_JPEG_END = b"\xff\xd9"
_DEEP_COLOUR = b"\x10\x02", b"\x10\x04", b"\x10\x06"

# Kvass has a limit of its own. A filter that is set around each read would not be thread-safe.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class Decoded(NamedTuple):
    pixels: np.ndarray
    profile: bytes | None = None
    """An ICC profile that describes the pixels, so never a grey or CMYK one."""


def pixels_of(image: ImageLike) -> np.ndarray:
    if isinstance(image, np.ndarray):
        return images.from_array(image)
    if isinstance(image, Image.Image):
        images.checked_size(image.size)
        return _from_pillow(ImageOps.exif_transpose(image) or image)
    if not isinstance(image, str | os.PathLike):
        raise TypeError(f"an image is an array, a PIL image or a path, not {type(image).__name__}")
    return read(Path(image)).pixels


def read(path: Path) -> Decoded:
    try:
        # Given a name, Pillow maps the file, and then scrambles a rotated TIFF.
        with reading.open_file(path) as file:
            return decode(file)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ImageError(f"cannot read the image {path}: {cause}") from None


def decode(file: BinaryIO) -> Decoded:
    head = file.read(32)
    try:
        file.seek(0)
        pixels, profile = (head.startswith(_TIFF_MARKS) and _deep_tiff(file)) or _other(file, head)
    except UnidentifiedImageError:
        raise ImageError("unknown format") from None
    except MemoryError:
        raise
    except Exception as error:  # a damaged file brings all kinds out of the codecs
        raise ImageError(str(error) or "it is damaged") from None
    return Decoded(pixels, profile if profile and profile[16:20] == b"RGB " else None)


def _other(file: BinaryIO, head: bytes) -> Decoded:
    with Image.open(file) as image:
        images.checked_size(image.size)
        profile = image.info.get("icc_profile")
        if (array := _by_imagecodecs(image, file, head)) is not None:
            orientation = image.getexif().get(ExifTags.Base.Orientation)
            return Decoded(_upright(array, orientation), profile)
        ImageOps.exif_transpose(image, in_place=True)
        return Decoded(_from_pillow(image), profile)


def _by_imagecodecs(image: Image.Image, file: BinaryIO, head: bytes) -> np.ndarray | None:
    """Pillow has no 16-bit colour, and takes a quarter longer to make an array of a JPEG."""
    is_deep = head.startswith(_PNG_MARK) and head[_PNG_DEPTH_AND_COLOUR] in _DEEP_COLOUR
    if not is_deep and (image.format, image.mode) != ("JPEG", "RGB"):
        return None
    import imagecodecs

    file.seek(0)
    data = file.read()
    if is_deep:
        return imagecodecs.png_decode(data)
    # Only Pillow notices that a JPEG is truncated.
    return (
        imagecodecs.jpeg8_decode(data, outcolorspace="RGBA") if data.endswith(_JPEG_END) else None
    )


def _deep_tiff(file: BinaryIO) -> Decoded | None:
    import tifffile

    with tifffile.TiffFile(file) as tiff:
        page, kinds = tiff.pages.first, tifffile.PHOTOMETRIC
        is_deep = page.sampleformat == 3 or (page.sampleformat == 1 and page.bitspersample == 16)
        if not is_deep or page.photometric not in (kinds.MINISBLACK, kinds.RGB):
            return None
        images.checked_size((page.imagewidth, page.imagelength))
        if page.samplesperpixel > 4 or page.imagedepth > 1:
            raise ImageError("it has more than four channels, or more than one slice")
        samples = page.asarray(squeeze=False)[:, 0]
        array = np.concatenate(list(samples), axis=-1)  # the channels may be separate planes
        if tifffile.EXTRASAMPLE.ASSOCALPHA in page.extrasamples:
            array = images.as_floats(array)
            np.divide(array[..., :-1], array[..., -1:], array[..., :-1], where=array[..., -1:] > 0)
        orientation = page.tags.valueof("Orientation")
        return Decoded(_upright(array, orientation), page.tags.valueof("InterColorProfile"))


def _upright(array: np.ndarray, orientation: Any) -> np.ndarray:
    """By the numbers of EXIF."""
    if orientation in (5, 6, 7, 8):
        array = array.swapaxes(0, 1)
    rows = -1 if orientation in (3, 4, 7, 8) else 1
    return images.from_array(array[::rows, :: -1 if orientation in (2, 3, 6, 7) else 1])


def _from_pillow(image: Image.Image) -> np.ndarray:
    # Pillow would clip these modes to 255 instead of scaling them.
    if image.mode.startswith("I"):
        grey = np.asarray(image).clip(0, 65535).astype(np.uint16)
        opaque = grey != image.info.get("transparency", -1)
        return images.from_array(np.dstack([grey, opaque * np.uint16(65535)]))
    is_ready = image.mode in ("F", "RGBA")
    return images.from_array(np.asarray(image if is_ready else image.convert("RGBA")))
