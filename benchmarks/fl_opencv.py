"""The pictures of the FL benchmark, made the way that OpenCV makes them fastest.

Each function takes an RGBA photo and returns a new picture. Runs of pointwise steps are one table,
which is made in advance; grey work is done on one channel; and results are written in place.
OpenCV rounds where FL truncates, and `resize` puts its lattice half a pixel from FL's.
"""

import cv2
import numpy as np

_BYTES = np.arange(256, dtype=np.float32)


def _table(*steps):
    """Each step maps fractions to fractions, and is truncated to a byte as in FL."""
    values = _BYTES
    for step in steps:
        values = np.trunc(np.clip(step(values / 255) * 255, 0, 255))
    return values.astype(np.uint8)


def _grade_table(*tint):
    return _table(
        lambda u: u - 0.03,
        lambda u: u * 1.12,
        lambda u: u * 0.65 + (1 - (1 - u) ** 2) * 0.35,
        lambda u: u * u * (1 - u) + (1 - (1 - u) ** 2) * u,
        *tint,
        lambda u: u * 0.92 + 0.04,
        lambda u: np.clip(u, 0.04, 0.97),
    )


_GRADE = np.dstack(
    [
        _grade_table(lambda u: u * 1.06, lambda u: u + 0.01),
        _grade_table(),
        _grade_table(lambda u: u * 0.9, lambda u: u + 0.04),
        _table(),
    ]
)
_CLOUDS = _table(lambda u: 1 - (1 - u) ** 2)
_SEPIA = np.array(
    [[*(gain * np.array([0.299, 0.587, 0.114])), 0, 15 - 1.5 * gain] for gain in (1, 0.78, 0.55)]
    + [[0, 0, 0, 1, 0]],
    np.float32,
)


def _opaque(red, green, blue):
    return cv2.merge([red, green, blue, np.full_like(red, 255)])


def _spot(side, radius):
    squares = np.square((np.arange(side, dtype=np.float32) / side - 0.5) / radius)
    distance = squares + squares[:, None]
    return cv2.convertScaleAbs(cv2.sqrt(distance, distance), alpha=-255, beta=255)


def _darkened(picture, lens):
    mask = cv2.cvtColor(lens, cv2.COLOR_GRAY2RGBA)
    return cv2.multiply(picture, mask, mask, scale=1 / 255)


def _lattice(side, pitch, a, b):
    """What `urnd_gpu a b` gives at every `pitch`th pixel, and once more beyond the edge."""
    points = np.arange(0, side + 1, pitch, dtype=np.uint32) % side
    index = (points[:, None] * side + points) * 4
    x = 17 * (a >> 13 ^ index >> 5) + 13123 * (b - (a ^ index))
    hashed = (15731 * x * x + 74323) * x + 871483
    return hashed.astype(np.float32) * np.float32(255 * 2.0**-32)


def _layers(side, layers):
    total = None
    for pitch, a, b, weight in layers:
        lattice = cv2.convertScaleAbs(_lattice(side, pitch, a, b), alpha=weight)
        layer = cv2.resize(lattice, None, fx=pitch, fy=pitch, interpolation=cv2.INTER_LINEAR)
        layer = layer[pitch // 2 :, pitch // 2 :][:side, :side]
        total = layer if total is None else cv2.add(total, layer, layer)
    return total


def _filled(side, colour):
    pixel = np.array(colour, np.uint8).view(np.uint32)[0]
    return np.full((side, side, 1), pixel).view(np.uint8)


def _rectangle(picture, x, y, width, height, colour):
    first = np.ceil(np.array([x, y]) * len(picture)).astype(int)
    last = (np.array([x + width, y + height]) * len(picture)).astype(int)
    cv2.rectangle(picture, first, last, colour, cv2.FILLED)


def grade(photo):
    return _darkened(cv2.LUT(photo, _GRADE), _spot(len(photo), 1.4))


def glow(photo):
    halo = cv2.subtract(photo, (102, 102, 102, 255))
    spread = cv2.blur(halo, (24, 24), borderType=cv2.BORDER_CONSTANT)
    cv2.blur(spread, (24, 24), halo, borderType=cv2.BORDER_CONSTANT)
    return cv2.add(photo, halo, halo)


def noise(photo):
    grey = _layers(len(photo), [(1 << k, k * 7654321, 77, 0.5 ** (8 - k)) for k in range(7, 2, -1)])
    return _opaque(grey, *(cv2.convertScaleAbs(grey, alpha=gain) for gain in (0.8, 0.55)))


def mix_sepia(photo):
    return cv2.transform(photo, _SEPIA)


def mix_unsharp(photo):
    soft = cv2.blur(photo, (4, 4), borderType=cv2.BORDER_CONSTANT)
    cv2.addWeighted(photo, 2, soft, -1, 0, soft)
    cv2.mixChannels([photo], [soft], [3, 3])
    return soft


def mix_clouds(photo):
    layers = [(16, 9001, 77, 0.5), (8, 555555, 1234, 0.25), (4, 31415926, 2718, 0.125)]
    grey = cv2.LUT(_layers(len(photo), layers), _CLOUDS)
    return _opaque(grey, grey, cv2.max(grey, 216))


def mix_checker(photo):
    picture = _filled(len(photo), (0, 0, 0, 255))
    for row, column in np.ndindex(4, 4):
        _rectangle(picture, column / 4 + row % 2 / 8, row / 4, 0.12, 0.24, (153, 229, 76, 255))
    return picture


def mix_vignette(photo):
    return _darkened(photo, cv2.max(_spot(len(photo), 0.83), 76))


def mix_bars(photo):
    picture = _filled(len(photo), (25, 25, 25, 255))
    for bar in range(6):
        value = int(35 * 1.45**bar)
        x, height = 0.03 + 0.16 * bar, value / 255
        _rectangle(picture, x, 1 - height, 0.11, height, (value, value, 25, 255))
    return picture
