"""Pictures as they come, and as they are saved."""

import numpy as np
import pytest
from fl_helpers import noise, render
from PIL import Image

from kvass import fl
from kvass.fl.files import decoding, encoding

GREY = np.arange(0, 240, 20, dtype=np.uint8).reshape(3, 4)


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("grey.png", Image.fromarray(GREY)),
        ("grey_alpha.png", Image.fromarray(GREY).convert("LA")),
        ("palette.gif", Image.fromarray(GREY).convert("P")),
        ("deep.png", Image.fromarray(GREY.astype(np.uint16) * 257)),
        ("deep.tiff", Image.fromarray((GREY.astype(np.uint16) * 257).astype(">u2"))),
        ("float.tiff", Image.fromarray(GREY / np.float32(255))),
        ("cmyk.tiff", Image.fromarray(GREY).convert("CMYK")),
        ("rgb.bmp", Image.fromarray(GREY).convert("RGB")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_modes(tmp_path, name, image):
    image.save(tmp_path / name)
    expected = np.dstack([GREY, GREY, GREY, np.full_like(GREY, 255)])
    assert (render("Main:", tmp_path / name) == expected).all()
    assert (render("Main:", image) == expected).all()


def test_a_transparent_palette_entry(tmp_path):
    Image.fromarray(GREY).convert("P").save(tmp_path / "a.png", transparency=20)
    assert (render("Main:", tmp_path / "a.png")[..., 3] == 255 * (GREY != 20)).all()


@pytest.mark.parametrize("suffix", ["png", "tiff"])
def test_exif_rotation(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(GREY).save(tmp_path / f"a.{suffix}", exif=exif)
    assert np.array_equal(render("Main:", tmp_path / f"a.{suffix}")[..., 0], np.rot90(GREY, -1))


def test_arrays_of_any_layout_are_left_as_they_were():
    image = noise(6, 8)
    before = image.copy()
    for view in (image, image[::-1, ::2], image.transpose(1, 0, 2), image[..., :3]):
        result = render("Main:; arrange 2 1 0", view)
        assert (result[..., :3] == view[..., 2::-1]).all()
        assert not np.shares_memory(result, image)
    assert (image == before).all()


def test_stretching_is_bilinear_and_keeps_colour_under_alpha():
    image = np.array([[[0, 200, 0, 0], [100, 200, 0, 0]]], np.uint8)
    picture = render("Main:", image, size=(4, 2, 3))
    assert picture.shape == (3, 2, 4, 4)
    assert (picture[..., 0] == [0, 25, 75, 100]).all()
    assert (picture[..., 1] == 200).all()


@pytest.mark.parametrize("size", [(0, 4), (4, -1), (10**6, 1), (20000, 20000), (4,), (2.5, 2), 7])
def test_absurd_sizes(size):
    with pytest.raises(fl.ImageError, match="size"):
        render("Main:", size=size)


def test_unusable_images(tmp_path):
    Image.fromarray(noise(64, 64)).save(tmp_path / "whole.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "whole.png").read_bytes()[:900])
    for image, cause in [
        (tmp_path / "cut.png", "truncated"),
        (tmp_path / "absent.png", "No such file"),
        (np.zeros((2, 2, 7), np.uint8), r"\(2, 2, 7\)"),
        (np.zeros((2, 2), np.int64), "int64"),
    ]:
        with pytest.raises(fl.ImageError, match=cause):
            render("Main:", image)


@pytest.mark.parametrize("suffix", ["png", "webp", "tif", "TIFF"])
def test_lossless_formats(tmp_path, suffix):
    image = noise(16, 16)
    encoding.save(image, tmp_path / f"a.{suffix}")
    assert (decoding.pixels_of(tmp_path / f"a.{suffix}") == image).all()


def test_a_failed_save_leaves_the_old_file(tmp_path):
    target = tmp_path / "a.webp"
    target.write_bytes(b"old")
    with pytest.raises(fl.ImageError, match="cannot write"):
        encoding.save(noise(1, 20000), target)  # wider than the format allows
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
