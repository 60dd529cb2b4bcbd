"""The types and helpers that instructions are written with, in the Python that Kvass compiles.

The annotation of a parameter says where its value comes from. Arithmetic is in single precision,
since a Python number takes the type of the NumPy scalar beside it.

In float precision, what is called a byte here is an np.float32 on the same scale.
"""

from typing import Annotated, Any, NamedTuple, TypeVar

import numpy as np

from kvass.fl.primitives import byte_at, cast, float_at, in_float, truncate32

T = TypeVar("T", np.int32, np.float32)

Byte = np.int32
"""From 0 to 255."""

Old = Annotated[np.int32, "the byte's value before the instruction"]
Channel = Annotated[np.int32, "0 for blue, 1 for green, 2 for red and 3 for alpha"]
Rank = Annotated[np.int32, "how many lower channels are active"]
Number = Annotated[np.float32, "an argument: a number"]
Whole = Annotated[np.int32, "an argument: a number, rounded half to even"]
Texel = Annotated[np.int32, "an argument: a texture's byte at the same pixel and channel"]


class Position(NamedTuple):
    """The pixel that is being computed, and the size of the picture."""

    x: np.int32
    y: np.int32
    z: np.int32
    width: np.int32
    height: np.int32
    depth: np.int32

    def fractions(self) -> tuple[np.float32, np.float32, np.float32]:
        """X, Y and Z: the pixel's corner, from 0 up to 1."""
        return (
            np.float32(self.x) / np.float32(self.width),
            np.float32(self.y) / np.float32(self.height),
            np.float32(self.z) / np.float32(self.depth),
        )

    def number(self) -> np.int32:
        """Pixels are numbered row by row, from 0."""
        return (self.z * self.height + self.y) * self.width + self.x


class Sampler(NamedTuple):
    """An argument: the same channel of a texture, at any pixel."""

    place: np.int64
    step: np.int32
    width: np.int32
    height: np.int32
    depth: np.int32

    def at(self, x: Any, y: Any, z: Any = 0) -> Byte:
        """Fractions are dropped, and beyond the picture its edge repeats."""
        place = self._place(x, y, z)
        return float_at(place) * 255 if in_float() else np.int32(byte_at(place))  # type: ignore[return-value]

    def level(self, x: Any, y: Any, z: Any = 0) -> np.float32:
        """The same, as a fraction."""
        place = self._place(x, y, z)
        return float_at(place) if in_float() else unit(byte_at(place))

    def _place(self, x: Any, y: Any, z: Any) -> np.int64:
        row = _index(z, self.depth) * self.height + _index(y, self.height)
        return self.place + np.int64((row * self.width + _index(x, self.width)) * self.step)


class Array(NamedTuple):
    """An argument: an array of bytes."""

    place: np.int64
    length: np.int32

    def at(self, index: Any) -> Byte:
        """Beyond its ends, the first or last byte repeats."""
        return np.int32(byte_at(self.place + np.int64(_index(index, self.length))))


def _index(number: Any, count: np.int32) -> np.int32:
    if isinstance(number, (float, np.floating)):
        return least(cast(np.int32, _limited(number, 2.0**30)), count - 1)
    return least(cast(np.int32, _limited(number, 1 << 30)), count - 1)


def _limited(number: Any, top: Any) -> Any:
    """From 0 to `top`. NaN gives 0."""
    raised = number if number > 0 else type(number)(0)
    return raised if raised < top else type(number)(top)


def least(a: T, b: T) -> T:
    return a if a < b else b


def greatest(a: T, b: T) -> T:
    return a if a > b else b


def unit(byte: Byte) -> np.float32:
    """`byte / 255`. For each of the 256 bytes these two products round just as that does."""
    return np.float32(byte) * 3 * (1 / 765)


def fraction(level: Any) -> Any:
    """A byte becomes a fraction, and anything else stays as it is."""
    return unit(level) if isinstance(level, np.int32) else level


def wrap(value: np.float32) -> Byte:
    """Truncated, modulo 256. NaN, infinities and magnitudes from 2**31 give 0.

    In float precision, a finite value is kept as it is.
    """
    if in_float():
        return finite(np.float32(value))  # type: ignore[return-value]
    return truncate32(np.float32(value)) & 255


def sat(value: np.float32) -> Byte:
    """Limited to 0...255, and truncated unless the precision is float. NaN gives 0."""
    if in_float():
        return _limited(np.float32(value), 255)
    return greatest(truncate32(least(np.float32(255), np.float32(value))), Byte(0))


def finite(value: np.float32) -> np.float32:
    return value if abs(value) < np.inf else np.float32(0)


def clamp(level: np.float32) -> np.float32:
    """From 0 to 1. NaN gives 0."""
    return _limited(level, 1)


def nearest_byte(level: np.float32) -> Byte:
    return truncate32(clamp(level) * 255 + 0.5)


def mix(a: np.float32, b: np.float32, t: np.float32) -> np.float32:
    return a * (1 - t) + b * t
