"""Times FL scripts against the same pictures made with OpenCV, and prints a Markdown table.

    python benchmarks/fl.py [--sides 256 2048 8192] [--device cpu] [NAME...]

A time is the best of several warm calls, from an array to a new array. Both sides compute every
pixel on every call, and may use all cores. The exit status is 1 if a picture differs.
"""

import argparse
import math
import sys
from functools import partial
from pathlib import Path
from time import perf_counter

import cv2
import fl_opencv
import numpy as np

import kvass

ROOT = Path(__file__).parent.parent
MIXED = sorted((ROOT / "tests/fl/conformance").glob("mix_*.fl"))
SCRIPTS = [*(ROOT / f"examples/fl/{name}.fl" for name in ("grade", "glow", "noise")), *MIXED]
DRAWN_ON_ZEROS = {"noise", "mix_clouds", "mix_checker", "mix_bars"}
LARGEST_MEAN_DIFFERENCE = {"noise": 5, "mix_clouds": 5}
"""In levels of 255. It is 1 where only the rounding differs; see `fl_opencv` for the rest."""


def photo_of(side):
    """Smooth patches of colour with some grain."""
    random = np.random.default_rng(0)
    photo = cv2.resize(random.integers(0, 240, (24, 24, 4), np.uint8), (side, side))
    photo += random.integers(0, 16, photo.shape, np.uint8)
    photo[..., 3] = 255
    return photo


def best_times(*contenders, rounds=5, seconds=0.1):
    """They take turns, so that a disturbance does not fall on one alone."""
    best = [math.inf] * len(contenders)
    for _ in range(rounds):
        for index, contender in enumerate(contenders):
            spent = 0.0
            while spent < seconds:
                start = perf_counter()
                contender()
                took = perf_counter() - start
                best[index], spent = min(best[index], took), spent + took
    return best


def row(name, side, ours, theirs, *rest):
    cells = name, f"{side}²", f"{ours * 1e3:.3g}", f"{theirs * 1e3:.3g}", f"{theirs / ours:.1f}x"
    print("|", " | ".join([*cells, *rest]), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--sides", type=int, nargs="+", default=[256, 2048, 8192])
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    print(
        "| script | size | Kvass, ms | OpenCV, ms | speed-up | first call, ms | mean difference |"
    )
    print("|---|---|--:|--:|--:|--:|--:|")
    wrong = []
    for side in options.sides:
        photo, mixed = photo_of(side), []
        for script in (each for each in SCRIPTS if each.stem in (options.names or [each.stem])):
            name, start = script.stem, perf_counter()
            image = None if name in DRAWN_ON_ZEROS else photo
            ours = partial(
                kvass.fl.compile(script), image, size=(side, side), device=options.device
            )
            picture, first = ours(), perf_counter() - start
            theirs = partial(getattr(fl_opencv, name), photo)
            difference = cv2.norm(picture, theirs(), cv2.NORM_L1) / picture.size
            times = best_times(ours, theirs)
            if difference > LARGEST_MEAN_DIFFERENCE.get(name, 1) or not (ours() == picture).all():
                wrong.append(f"{name} at {side}²")
            row(name, side, *times, f"{first * 1e3:.0f}", f"{difference:.2f}")
            mixed += [times] * (script in MIXED)
        if len(mixed) == len(MIXED):
            row("all mix_ scripts", side, *np.sum(mixed, axis=0), "", "")
    return f"These pictures differ: {', '.join(wrong)}" if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
