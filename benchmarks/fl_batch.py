"""Times a folder of JPEG photos through `kvass run` and through pyvips, from files to files.

    python benchmarks/fl_batch.py [--count 200] [--size 2000 1500] [NAME...]

Each side is a new process, so start-up and compilation count. Both write JPEG at quality 95 with
4:2:0 chroma, and keep the profile. The exit status is 1 if their pictures differ.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import perf_counter

EXAMPLES = Path(__file__).parent.parent / "examples/fl"
SCRIPTS = {"sharpen": EXAMPLES / "filters/sharpen.fl", "glow": EXAMPLES / "glow.fl"}
LARGEST_MEAN_DIFFERENCE = 1.5


def vips_filters():
    """They stay in bytes where they can, which is what libvips has vector code for."""
    import pyvips

    pyvips.cache_set_max(0)
    curve = [round(255 * min(max((v / 255 - 0.02) / 0.94, 0), 1) ** (1 / 1.08)) for v in range(256)]
    levels = pyvips.Image.new_from_memory(bytes(curve), 256, 1, 1, "uchar")
    box = pyvips.Image.new_from_array([[1] * 24], scale=24)

    def sharpen(photo):
        detail = photo - photo.gaussblur(1.2)
        return (photo + detail.linear(1.2, 0.5)).cast("uchar").maplut(levels)

    def glow(photo):
        halo = photo.linear(1, -102, uchar=True)
        halo = halo.convsep(box, precision="integer").convsep(box, precision="integer")
        return (photo + halo).cast("uchar")

    return {"sharpen": sharpen, "glow": glow}


def run_vips(name, photos, results):
    """One file for each core at a time, with one thread each, is its fastest arrangement."""
    os.environ["VIPS_CONCURRENCY"] = "1"
    import pyvips

    def convert(path):
        photo = pyvips.Image.new_from_file(path, access="sequential")
        apply(photo).jpegsave(results / path.name, Q=95, subsample_mode="on", keep="icc")

    apply = vips_filters()[name]
    results.mkdir(exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(convert, sorted(photos.iterdir())))


def make_photos(folder, count, size):
    """Shifted copies of the gallery's photo, enlarged, with a sensor's noise."""
    import numpy as np
    from PIL import Image

    photo = np.asarray(Image.open(EXAMPLES / "photo.jpg").resize(size, Image.Resampling.BICUBIC))
    photo = (photo + np.random.default_rng(0).normal(0, 3, photo.shape)).clip(0, 255).astype("u1")
    folder.mkdir()
    for number in range(count):
        Image.fromarray(np.roll(photo, 7 * number, 1)).save(folder / f"{number}.jpg", quality=90)


def seconds(*command):
    start = perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return perf_counter() - start


def main():
    import numpy as np
    from PIL import Image

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--size", type=int, nargs=2, default=[2000, 1500])
    options, wrong = parser.parse_args(), []
    kvass = Path(sys.executable).with_name("kvass")
    print("| filter | Kvass, s | pyvips, s | speed-up | mean difference |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        photos, ours, theirs = (Path(scratch, name) for name in ("photos", "ours", "theirs"))
        make_photos(photos, options.count, options.size)
        for name in options.names or SCRIPTS:
            own = seconds(kvass, "run", SCRIPTS[name], "-i", photos, "-o", ours)
            peer = seconds(sys.executable, __file__, "--vips", name, photos, theirs)
            a, b = (np.asarray(Image.open(each / "0.jpg"), int) for each in (ours, theirs))
            difference = np.abs(a - b).mean()
            wrong += [name] * int(difference > LARGEST_MEAN_DIFFERENCE)
            print(f"| {name} | {own:.1f} | {peer:.1f} | {peer / own:.1f}x | {difference:.2f} |")
    return f"These pictures differ: {', '.join(wrong)}" if wrong else 0


if __name__ == "__main__":
    if sys.argv[1:2] == ["--vips"]:
        run_vips(sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4]))
    else:
        sys.exit(main())
