"""What follows the colon in the definition of a texture or an array."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kvass.fl import images, limits
from kvass.fl.errors import Mistake, Place, suggestion
from kvass.fl.language.preprocessor import find_file, read_text
from kvass.fl.language.syntax import ArrayDefinition, Definition, Noise, TextureDefinition, Tiling
from kvass.fl.wfc import model

_NOISE = {"empty": None, "rnd": Noise(is_grey=False), "urnd": Noise(is_grey=True)}
_CREATORS = (*_NOISE, "csv", "wfc", "wfcf")
_WFC_USAGE = '"PATH" N w h pin pout sym ground limit'
_INTEGER = re.compile(r"[-+]?0*\d{1,18}", re.ASCII)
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
        texture.contents = Tiling(_wfc(texture, creator, rest))
    elif creator.text == "csv":
        raise Mistake("csv makes an array, not a texture", creator.place)
    elif creator.text in _NOISE:
        texture.contents = _NOISE[creator.text]  # a length may follow, and means nothing here
    else:
        texture.contents = _image(texture, creator, rest)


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
    else:
        array.contents = _image(array, creator, rest)[..., images.BYTE_OF_CHANNEL].tobytes()
    array.length = len(array.contents)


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


def _image(definition: Definition, path: Word, rest: Sequence[Word]) -> np.ndarray:
    if not path.text.startswith('"'):
        hint = suggestion(path.text, _CREATORS) or f"; use {', '.join(_CREATORS)} or a quoted path"
        raise Mistake(f"unknown creator '{path.text}'{hint}", path.place)
    pixels = _pixels(definition, path)
    if rest:
        raise Mistake("nothing may follow the path of an image", rest[0].place)
    return pixels


def _pixels(definition: Definition, path: Word) -> np.ndarray:
    definition.image = path_of(path)
    try:
        return images.pixels_of(definition.image)
    except images.ImageError as error:
        raise Mistake(str(error), path.place) from None


def _csv(path: Path) -> bytes:
    """Values are separated by a comma, a line end, or both."""
    values = bytearray()
    follows_comma = True
    for number, line in enumerate(read_text(path).split("\n"), 1):
        for token in re.finditer(r",|[^,\s](?:[^,]*[^,\s])?", line):
            text = token[0].strip('"')
            if text == "," and follows_comma:
                raise Mistake(f"{path}, line {number}, column {token.end()}: a value is missing")
            follows_comma = text == ","
            if not follows_comma:
                if not (len(text) < 20 and _INTEGER.fullmatch(text) and 0 <= int(text) <= 255):
                    raise Mistake(
                        f"{path}, line {number}, column {token.start() + 1}: '{text[:40]}' is not "
                        "a whole number from 0 to 255; values are separated by commas"
                    )
                values.append(int(text))
    if follows_comma:
        raise Mistake(f"{path} ends where a value is missing")
    return bytes(values)


def _wfc(texture: Definition, creator: Word, rest: Sequence[Word]) -> Callable[[int], np.ndarray]:
    path, n, width, height, pin, pout, symmetry, ground, limit = _arguments(
        creator, rest, _WFC_USAGE
    )
    settings = model.Settings(
        window=_integer(n, "N", 1, 16),
        width=_integer(width, "w", 1, limits.LONGEST_SIDE),
        height=_integer(height, "h", 1, limits.LONGEST_SIDE),
        wraps_input=_truth(pin, "pin"),
        wraps_output=_truth(pout, "pout"),
        symmetry=_integer(symmetry, "sym", 1, 8),
        ground=_integer(ground, "ground", -_INT32, _INT32),
        limit=_integer(limit, "limit", -_INT32, _INT32),
        retries=creator.text == "wfcf",
    )
    return model.Model(_pixels(texture, path)[0], settings).solve
