"""The materials tile, and the filters work on a photo."""

from pathlib import Path

import numpy as np
import pytest
from fl_helpers import noise

from kvass import fl
from kvass.fl.fusion import kernels

EXAMPLES = Path(__file__).parents[2] / "examples/fl"
MATERIALS, FILTERS = (sorted(EXAMPLES.glob(f"{kind}/*.fl")) for kind in ("materials", "filters"))
SIZE = 192, 192


@pytest.fixture(autouse=True)
def quick_builds(monkeypatch):
    monkeypatch.setattr(kernels, "_WORTH_OPTIMISING", np.inf)


def has_seam(picture):
    """Whether the step from the last row or column to the first stands out from all the others."""
    for axis in (0, 1):
        lines = np.moveaxis(np.asarray(picture), axis, 0).reshape(picture.shape[axis], -1)
        steps = np.abs(lines - np.roll(lines, 1, 0)).mean(1)
        if steps[0] > 1.25 * steps[1:].max() + 1e-4:
            return True
    return False


def test_the_gallery_is_whole():
    assert (len(MATERIALS), len(FILTERS)) == (8, 4)


@pytest.mark.parametrize("path", MATERIALS, ids=lambda path: path.stem)
def test_materials_tile_without_a_seam(path):
    maps = fl.compile(path).outputs(size=SIZE, seed=5, dtype=np.float32)
    assert maps.keys() >= {"albedo", "normal", "roughness", "height"}
    for name, picture in maps.items():
        assert picture.std() > 0.01, name
        assert not has_seam(picture), name


def test_a_seam_would_be_noticed():
    text = "Main:\n noise 4 4 3\n rotate 10"
    assert has_seam(fl.run(source=text, size=SIZE, dtype=np.float32))


@pytest.mark.parametrize("path", FILTERS, ids=lambda path: path.stem)
def test_filters_change_colour_and_keep_alpha(path):
    photo = noise(30, 40)
    picture = fl.run(path, photo)
    assert (picture[..., 3] == photo[..., 3]).all()
    assert (picture != photo)[..., :3].mean() > 0.5
