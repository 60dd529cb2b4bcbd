"""What follows the colon in the definition of a texture or an array."""

import csv
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kvass.fl import images, limits
from kvass.fl.errors import Mistake, Place, suggestion
from kvass.fl.files import decoding
from kvass.fl.language.preprocessor import find_file, read_text
from kvass.fl.language.syntax import ArrayDefinition, Noise, TextureDefinition, Tiling
from kvass.fl.wfc import model

_NOISE = {"empty": None, "rnd": Noise(is_grey=False), "urnd": Noise(is_grey=True)}
_CREATORS = (*_NOISE, "csv", "wfc", "wfcf")
_WFC_USAGE = '"PATH" N w h pin pout sym ground limit'
_INTEGER = re.compile(r"[-+]?0*\d{1,18}", re.ASCII)
_CSV_NUMBER = re.compile(r"(?![1-9]\d{0,2}[.,]000$)\+?\d+([.,]\d*)?([eE][-+]?\d{1,3})?", re.ASCII)
"""Not 1,000 or 1.000, which may be a thousand."""
_INT32 = (1 << 31) - 1


class Word(NamedTuple):
    text: str
    place: Place


def path_of(word: Word) -> Path:
    """Relative to the file that names it, or else to the working directory."""
    if word.text.count('"') % 2:
        raise Mistake('this path lacks its closing "; note that # starts a comment', word.place)
    try:
        return find_file(word.text.strip('"'), [Path(word.place.file).parent, Path()])
    except Mistake as mistake:
        raise Mistake(mistake.message, word.place) from None


def fill_texture(texture: TextureDefinition, creator: Word, rest: Sequence[Word]) -> None:
    if creator.text in ("wfc", "wfcf"):
        texture.contents = _wfc(creator, rest)
    elif creator.text == "csv":
        raise Mistake("csv makes an array, not a texture", creator.place)
    elif creator.text in _NOISE:
        texture.contents = _NOISE[creator.text]  # a length may follow, and means nothing here
    else:
        texture.contents = _image(creator, rest)


def fill_array(array: ArrayDefinition, creator: Word, rest: Sequence[Word]) -> None:
    if creator.text in ("wfc", "wfcf"):
        raise Mistake(f"{creator.text} makes a texture, not an array", creator.place)
    if creator.text in _NOISE:
        (length,) = _arguments(creator, rest, "LENGTH")
        array.length = _integer(length, "an array's length", 1, limits.LONGEST_ARRAY)
        array.contents = _NOISE[creator.text]
        return
    if creator.text == "csv":
        array.contents = _csv(path_of(*_arguments(creator, rest, '"PATH"')))
        array.length = len(array.contents)
    else:
        fill_from_picture(array, _image(creator, rest))


def fill_from_picture(array: ArrayDefinition, pixels: np.ndarray) -> None:
    array.picture, array.length = pixels, pixels.size
    array.contents = images.as_bytes(pixels)[..., images.BYTE_OF_CHANNEL].tobytes()


def _arguments(creator: Word, rest: Sequence[Word], usage: str) -> Sequence[Word]:
    if len(rest) != len(usage.split()):
        raise Mistake(f"write this as: {creator.text} {usage}", creator.place)
    return rest


def _integer(word: Word, what: str, low: int, high: int) -> int:
    if not (_INTEGER.fullmatch(word.text[:64]) and low <= int(word.text[:64]) <= high):
        message = f"{what} is a whole number from {low:,} to {high:,}, not '{word.text}'"
        raise Mistake(message, word.place)
    return int(word.text[:64])


def _truth(word: Word, what: str) -> bool:
    if word.text.lower() not in ("true", "false"):
        raise Mistake(f"{what} is true or false, not '{word.text}'", word.place)
    return word.text.lower() == "true"


def _image(path: Word, rest: Sequence[Word]) -> np.ndarray:
    if not path.text.startswith('"'):
        hint = suggestion(path.text, _CREATORS) or f"; use {', '.join(_CREATORS)} or a quoted path"
        raise Mistake(f"unknown creator '{path.text}'{hint}", path.place)
    pixels = pixels_at(path)
    if rest:
        raise Mistake("nothing may follow the path of an image", rest[0].place)
    return pixels


def pixels_at(path: Word) -> np.ndarray:
    try:
        return decoding.read(path_of(path)).pixels
    except images.ImageError as error:
        raise Mistake(str(error), path.place) from None


def _csv(path: Path) -> bytes:
    """Values are separated by commas, semicolons, tabs or line ends.

    A spreadsheet pads short and empty rows with empty fields, so a row may end in any number of
    those. One before a value is an error.
    """
    text = read_text(path)
    hint = re.match(r"sep=(.)\n", text)  # how Excel is told the separator
    # Beside semicolons a comma is a decimal point, and must not split a number.
    separator = hint[1] if hint else ";" if ";" in text else "," if "," in text else "\t"
    rows = csv.reader(text.split("\n"), delimiter=separator, skipinitialspace=True)
    values = bytearray()
    try:
        for row in itertools.islice(rows, bool(hint), None):
            fields = [field.strip() for field in row]
            while fields and not fields[-1]:
                fields.pop()
            for column, field in enumerate(fields, 1):
                number = float(field.replace(",", ".")) if _CSV_NUMBER.fullmatch(field) else -1.0
                if not (number.is_integer() and 0 <= number <= 255):
                    wrong = f"'{field[:40]}' is not a whole number from 0 to 255"
                    where = f"{path}, line {rows.line_num}, field {column}"
                    raise Mistake(f"{where}: {wrong if field else 'a value is missing'}")
                values.append(int(number))
    except csv.Error as error:
        raise Mistake(f"{path}, line {rows.line_num}: {error}") from None
    if not values:
        raise Mistake(f"{path} is missing its values")
    return bytes(values)


def _wfc(creator: Word, rest: Sequence[Word]) -> Tiling:
    path, *words = _arguments(creator, rest, _WFC_USAGE)
    return tiling(pixels_at(path), words, retries=creator.text == "wfcf")


def tiling(pixels: np.ndarray, words: Sequence[Word], *, retries: bool) -> Tiling:
    n, width, height, pin, pout, symmetry, ground, limit = words
    settings = model.Settings(
        window=_integer(n, "N", 1, 16),
        width=_integer(width, "w", 1, limits.LONGEST_SIDE),
        height=_integer(height, "h", 1, limits.LONGEST_SIDE),
        wraps_input=_truth(pin, "pin"),
        wraps_output=_truth(pout, "pout"),
        symmetry=_integer(symmetry, "sym", 1, 8),
        ground=_integer(ground, "ground", -_INT32, _INT32),
        limit=_integer(limit, "limit", -_INT32, _INT32),
        retries=retries,
    )
    sample = images.as_bytes(pixels)[0]
    return Tiling(model.Model(sample, settings).solve, sample, settings)
