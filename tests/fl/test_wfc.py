"""Wave Function Collapse."""

import numpy as np
import pytest
from fl_helpers import refusal, render
from PIL import Image

from kvass.fl import limits

MAZE = np.array([[0, 0, 0, 0], [0, 1, 1, 1], [0, 1, 2, 1], [0, 1, 1, 1]]) * 100
STRIPES = np.array([[0, 200]] * 2)


@pytest.fixture
def collapse(tmp_path):
    def run(sample, creator, arguments, action=render, **options):
        Image.fromarray(sample.astype(np.uint8)).save(tmp_path / "s.png")
        text = f'--define texture t: {creator} "{tmp_path}/s.png" {arguments}; Main:; Set_t t'
        return action(text, size=tuple(map(int, arguments.split()[1:3])), **options)

    return run


def windows(picture, n, wraps):
    padded = np.pad(picture, (0, n - 1), "wrap") if wraps else picture
    views = np.lib.stride_tricks.sliding_window_view(padded, (n, n)).reshape(-1, n * n)
    return set(map(tuple, views.tolist()))


@pytest.mark.parametrize(("n", "wraps"), [(2, True), (3, False), (1, True)])
def test_every_window_comes_from_the_sample(collapse, n, wraps):
    first, again, other = (
        collapse(MAZE, "wfcf", f"{n} 24 18 true {wraps} 8 0 0", seed=seed) for seed in (1, 1, 2)
    )
    turns = [np.rot90(each, k) for each in (MAZE, MAZE[:, ::-1]) for k in range(4)]
    assert windows(first[..., 0], n, wraps) <= set().union(*(windows(t, n, True) for t in turns))
    assert (first[..., 3] == 255).all()
    assert (first == again).all()
    assert (first != other).any()


def test_patterns_are_drawn_by_weight(collapse):
    picture = collapse(np.array([[0, 0, 0, 255]]), "wfc", "1 40 40 false false 1 0 0")
    assert 0.2 < (picture[..., 0] == 255).mean() < 0.3


def test_the_ground_pattern_is_the_bottom_row_and_no_other(collapse):
    picture = collapse(np.array([[10], [20], [30]]), "wfc", "1 6 6 true true 1 -1 0")[..., 0]
    assert (picture[-1] == 30).all()
    assert (picture[:-1] != 30).all()


def test_undecided_pixels_are_the_mean(collapse):
    picture = collapse(np.array([[0, 101]]), "wfc", "1 4 4 true true 1 0 3")[..., 0]
    assert (picture == 50).sum() == 16 - 3


def test_a_sample_of_many_colours(collapse):
    sample = np.dstack([*np.indices((20, 20)) * 10, np.zeros((20, 20))])
    picture = collapse(sample, "wfc", "3 20 20 true true 1 0 0").astype(int)
    assert (np.diff(picture[..., 0], axis=0) % 200 == 10).all()
    assert (np.diff(picture[..., 1], axis=1) % 200 == 10).all()


def test_a_contradiction_is_transparent_and_retries_are_bounded(collapse):
    assert not collapse(STRIPES, "wfc", "2 5 4 true true 1 0 0").any()
    message = collapse(STRIPES, "wfcf", "2 5 4 true true 1 0 0", refusal)
    assert f"{limits.MOST_WFC_ATTEMPTS} attempts" in message


def test_an_absurd_grid_is_refused(collapse):
    assert "limit" in collapse(MAZE, "wfc", "3 9000 9000 true true 8 0 0", refusal)
