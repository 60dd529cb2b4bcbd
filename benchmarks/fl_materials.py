"""Times the gallery's materials after a changed number, and prints a Markdown table.

    python benchmarks/fl_materials.py [--side 1024] [--device cpu] [NAME...]

Each round edits the script's file, reads and checks it again, and computes all its outputs, as
`kvass run --watch` does before it encodes them. A time is the median of the rounds.
"""

import argparse
import re
import statistics
import tempfile
from pathlib import Path
from time import perf_counter

import kvass

MATERIALS = sorted((Path(__file__).parent.parent / "examples/fl/materials").glob("*.fl"))
ROUNDS = 15


def edited(text, round):
    """Another roughness for the first noise, which most of the outputs depend on."""
    changed = re.sub(r"(noise \d+ \d+ [2-9]) [\d.]+", rf"\1 {0.505 + round / 100}", text, count=1)
    assert changed != text
    return changed


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--side", type=int, default=1024)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    print("| material | outputs | first, ms | again, 8 bits, ms | again, 16 bits, ms |")
    print("|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for script in (each for each in MATERIALS if each.stem in (options.names or [each.stem])):
            copy, times = Path(folder, script.name), {"uint8": [], "uint16": []}
            for dtype, seconds in times.items():
                for round in range(1 + ROUNDS):
                    copy.write_text(edited(script.read_text(), round))
                    start = perf_counter()
                    maps = kvass.fl.compile(copy).outputs(
                        size=(options.side,) * 2, device=options.device, dtype=dtype
                    )
                    seconds.append(perf_counter() - start)
            figures = times["uint8"][0], *(statistics.median(each[1:]) for each in times.values())
            cells = script.stem, len(maps), *(f"{each * 1e3:.0f}" for each in figures)
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
