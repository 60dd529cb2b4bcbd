"""The instructions against their formulas in NumPy, where the original gave no sound picture."""

import itertools

import numpy as np
import pytest
from fl_helpers import BGRA, noise, render

from kvass.fl import instructions, vocabulary

F = np.float32
FLAT, VOLUME = (1, 21, 37), (5, 6, 19)
shapes = pytest.mark.parametrize("shape", [FLAT, VOLUME], ids=["flat", "volume"])
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def wrap(value):
    return np.where(np.abs(value) < 2**31, value, 0).astype(np.int64).astype(np.uint8)


def sat(value):
    return np.nan_to_num(value).clip(0, 255).astype(np.uint8)


def mix(a, b, t):
    return a * (1 - t) + b * t


def fractions(shape):
    """X, Y and Z, shaped to broadcast against a picture."""
    return [(i.astype(F) / F(n))[..., None] for i, n in zip(np.indices(shape), shape, strict=True)][
        ::-1
    ]


def test_the_original_has_169_instructions():
    assert sum(each.is_original for each in instructions.table().values()) == 169


def test_unit_is_the_exact_quotient():
    assert all(vocabulary.unit(np.int32(byte)) == F(byte) / F(255) for byte in range(256))


@pytest.mark.parametrize(
    ("name", "formula"),
    [("Div", np.divide), ("Mod", np.fmod), ("Mul", np.multiply), ("Sub", np.subtract)],
)
def test_extreme_operands_follow_wrap_and_sat(name, formula, everywhere):
    ramp = np.arange(256, dtype=np.uint8).reshape(4, 64, 1).repeat(4, 2)
    for a in ("0", "-3.7", "1e-9", "8421504", "1e7", "1e28"):
        value = formula(ramp / F(255), F(a)) * F(255)
        picture = render(f"Main:; setactive 0 1; {name}_v {a}; setactive 2 3; {name}_c_v {a}", ramp)
        assert (picture[..., [2, 1]] == wrap(value)[..., :2]).all(), a
        assert (picture[..., [0, 3]] == sat(value)[..., :2]).all(), a


@pytest.mark.parametrize("name", ["Set", "Add", "Sub", "Mul", "Min", "Max"])
def test_cheaper_formulas_hold_for_every_pair_of_bytes(name):
    pairs = np.dstack([*np.indices((256, 256), np.uint8)] * 2)
    text = f"Main:; setactive 0 1; {name}_t Swap; setactive 2 3; "
    text += f"{name}_c_t Swap; Swap:; Set_t in; arrange 1 2 3 0"
    assert (render(text, pairs) == render(text, pairs, fuse=False)).all()


def test_zero_radius_and_strength(each_device):
    image = noise(4, 4)
    assert not render("Main:; crush 0", image).any()
    assert not render("Main:; blur_xy in 0", image).any()
    assert not render("Main:; blur_x in -2", image).any()
    assert (render("Main:; point2d 0.5 0.5 0", image) == image).all()


def test_a_huge_exponent_ends():
    assert render("Main:; Set_v 0.999; SmoothStartf_v 1e20").max() == 0


def box_sum(image, axis, radius):
    totals = np.insert(image.cumsum(axis, np.int64), 0, 0, axis)
    at = np.arange(image.shape[axis])
    return totals.take(at + radius, axis, mode="clip") - totals.take(at - radius, axis, mode="clip")


@shapes
def test_blurs_read_the_picture_as_it_was(shape, everywhere):
    image = noise(*shape)
    for axes, s in itertools.product(
        ["x", "y", "z", "xy", "xz", "yz", "xyz"], [0.5, 1, 2.5, 9, 400]
    ):
        total = image
        for axis in axes:
            total = box_sum(total, "zyx".index(axis), int(s))
        expected = wrap(total.astype(F) / F((2 * s) ** len(axes)))
        assert (render(f"Main:; blur_{axes} in {s}", image) == expected).all(), (axes, s)


def test_blur_of_a_large_picture_across_bands():
    image = noise(1, 700, 531)
    expected = wrap(box_sum(box_sum(image, 1, 17), 2, 17).astype(F) / F(34 * 34))
    assert (render("Main:; blur_xy in 17", image) == expected).all()


def test_blur_whose_sums_pass_32_bits():
    picture = render("Main:; setactive 1; Set_v 1; blur_xy in 2000", size=(3000, 3000))
    assert picture[1500, 1500, 1] == int(255 * 3000**2 / 4000**2)


def lattice(image, pitch):
    for axis in (2, 0, 1):
        side = image.shape[axis]
        at = np.arange(side)
        before = at // pitch * pitch
        weight = ((at - before) / pitch).astype(F).reshape([-1] + [1] * (3 - axis))
        corners = (image.take(each, axis).astype(F) for each in (before, (before + pitch) % side))
        image = mix(*corners, weight).astype(np.uint8)
    return image


@shapes
def test_smooth_and_perlin_on_sides_that_the_pitch_does_not_divide(shape, everywhere):
    image = noise(*shape)
    for k in (0, 1, 3, 7, 30):
        assert (render(f"Main:; smooth {k}", image) == lattice(image, 2**k)).all(), k
    total, weight, weights = image.astype(F), F(1), F(0)
    for k in (3, 2, 1):
        total, weights = total + weight * lattice(image, 2**k), weights + weight
        weight *= F(0.6)
    assert (render("Main:; setactive 1; perlin 0.6 3", image) == sat(total / weights))[..., 1].all()


@shapes
def test_worley_uses_complete_points_only(shape, everywhere, tmp_path):
    points = [200, 13, 90, 250, 128, 3]
    (tmp_path / "p.csv").write_text(",".join(map(str, points)))
    least = F(np.inf)
    for j, offsets in itertools.product(range(4), itertools.product([-1, 0, 1], repeat=3)):
        at = np.array(points[j : j + 3], F) / F(255) + np.array(offsets, F)
        dx, dy, dz = (axis - each for axis, each in zip(fractions(shape), at, strict=True))
        least = np.minimum(least, np.sqrt(dx * dx + dy * dy + dz * dz))
    text = f'--define array a: csv "{tmp_path}/p.csv"; Main:; worley a ~a 0.7'
    assert (render(text, size=shape[::-1]) == sat(np.minimum(least / F(0.7), 1) * 255)).all()


@shapes
def test_crop_repeats_the_edge(shape, everywhere):
    image = noise(*shape)
    x, y, z = (
        ((F(-0.3) + axis[..., 0] * F(1.7)) * F(side)).astype(int).clip(0, side - 1)
        for axis, side in zip(fractions(shape), shape[::-1], strict=True)
    )
    assert (render("Main:; crop in -0.3 -0.3 -0.3 1.7 1.7 1.7", image) == image[z, y, x]).all()


def test_shapes_and_gradients_in_a_volume(everywhere):
    x, y, z = fractions(VOLUME)
    size = VOLUME[::-1]
    assert (render("Main:; gradient_d 0.2 1", size=size) == wrap(mix(F(0.2), 1, z) * 255)).all()
    inside = (x <= F(0.5)) & (y >= F(0.3)) & (z >= F(0.3)) & (z <= F(0.3) + F(0.4))
    assert (render("Main:; box1 0 0.3 0.3 0.5 1 0.4 0", size=size) == inside * 255).all()
    distance = np.sqrt((x - F(0.5)) ** 2 + (y - F(0.5)) ** 2 + (z - F(0.5)) ** 2)
    ball = wrap(np.where(distance <= F(0.4), 1 - distance / F(0.4), 0) * F(255))
    assert (render("Main:; point3d 0.5 0.5 0.5 0.4", size=size) == ball).all()


def test_draws_in_a_volume(everywhere):
    index = np.arange(np.prod(VOLUME), dtype=np.int32).reshape(VOLUME) * 4
    s, t = ((-70001 >> 13) ^ (index >> 5)).view(np.uint32), (5 - (-70001 ^ index)).view(np.uint32)
    picture = render("Main:; setactive 3 0 2; rnd_gpu -70001 5", size=VOLUME[::-1])[..., BGRA]
    for channel in (0, 2, 3):
        x = 17 * s + 13123 * t
        s, t = x ^ x << 13, t ^ x << 7
        hashed = 15731 * x**3 + 74323 * x + 871483
        assert (picture[..., channel] == wrap(hashed.astype(F) * F(2**-32) * F(255))).all()


def test_the_mask_is_exact_above_2048_squared():
    picture = render("Main:; setactive 1; Set_v 1", size=(2300, 2100))
    assert (picture.view(np.uint32) == 0xFF00).all()
