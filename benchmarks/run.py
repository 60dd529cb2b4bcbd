"""Times the example programs in CPython, as hand-flattened Numba ports, and in Kvass.

    python benchmarks/run.py [--device D] [--scale X] [PROGRAM ...]

Every Kvass result that is timed is also checked: all of it against the port's, and a sample
against CPython's. docs/performance.md explains the columns.
"""

import argparse
import gc
import os
import runpy
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import kvass

ROOT = Path(__file__).parents[1]
SHARED = (
    "raytracer option_pricing fractal kdtree agents expr_eval fuzzy_match game_rollouts".split()
)
ADDED = "orbits nbody alignment routing forest sudoku queueing filters".split()
REPEATS = 5
WARM_SECONDS = 1.5

FIRST_CALL = """
import os
import runpy, sys, time
import kvass
program = runpy.run_path(sys.argv[1])
fn, items = program["make"](program["SMALL"])
start = time.perf_counter()
kvass.map(fn, items, device=sys.argv[2])
print(time.perf_counter() - start)
"""


def timed(action):
    gc.collect()
    start = time.perf_counter()
    result = action()
    return time.perf_counter() - start, result


def warm_up(action):
    """Kvass optimises a kernel once it has run for a while. The time of that is not counted."""
    times = []
    while len(times) * min(times, default=0) < WARM_SECONDS and len(times) < 200:
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)


def medians(*actions):
    """The actions take turns, so that a change in the machine's speed hits them all alike."""
    rounds = [[timed(action)[0] for action in actions] for _ in range(REPEATS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def check(found, expected, rtol):
    if not isinstance(expected[0], tuple):
        found, expected = zip(found), zip(expected)
    columns = zip(zip(*found, strict=True), zip(*expected, strict=True), strict=True)
    for ours, theirs in columns:
        if isinstance(theirs[0], float):
            np.testing.assert_allclose(ours, theirs, rtol=rtol, atol=rtol * 1e-3)
        elif ours != theirs:
            raise AssertionError("the results differ")


def out_for(sample, count):
    """An array for results like those in the sample, or None if they hold text."""
    is_tuple = isinstance(sample[0], tuple)
    columns = [
        np.array(each).dtype for each in (zip(*sample, strict=True) if is_tuple else [sample])
    ]
    if any(each.kind not in "bif" for each in columns):
        return None
    return np.empty(count, [("", each) for each in columns] if is_tuple else columns[0])


def first_call(name, device):
    command = [sys.executable, "-c", FIRST_CALL, ROOT / "examples" / f"{name}.py", device]
    runs = (subprocess.run(command, capture_output=True, text=True, check=True) for _ in range(3))
    return statistics.median(float(run.stdout) for run in runs)


def measure(name, device, scale):
    port = runpy.run_path(str(ROOT / "benchmarks" / "numba_ports" / f"{name}.py"))
    program = port["ORIGINAL"]
    size, rtol, observe = int(program["LARGE"] * scale), program["RTOL"], program.get("observe")
    row = {"first call": first_call(name, device)}

    fn, items = program["make"](size)
    stride = max(1, len(items) // program["SMALL"])
    sample = list(items[::stride])
    seconds, expected = timed(lambda: list(map(fn, sample)))
    row["CPython"] = seconds * len(items) / len(sample)

    def port_whole():
        raw = port["kernel"](*port["flatten"](fn, items))
        return port["unpack"](raw), observe and port["unpack_state"](raw)

    fn, items = program["make"](size)
    ported, ported_state = port_whole()
    results = kvass.map(fn, items, device=device)
    check(results[::stride], expected, rtol)
    check(results, ported, 1e-6)
    if observe:
        check(observe(items), ported_state, 1e-6)
    del results, ported_state
    warm_up(lambda: kvass.map(fn, items, device=device))
    row["port whole"], row["Kvass whole"] = medians(
        port_whole, lambda: kvass.map(fn, items, device=device)
    )

    fn, items = program["make"](size)
    flat, out = port["flatten"](fn, items), out_for(expected, len(items))
    with kvass.resident(fn, items, out, device=device) as block:
        results = kvass.map(fn, items, out=out)
        block.sync()
        check(results if out is None else out.tolist(), ported, 1e-6)
        warm_up(lambda: kvass.map(fn, items, out=out))
        row["port kernel"], row["Kvass kernel"] = medians(
            lambda: port["kernel"](*flat), lambda: kvass.map(fn, items, out=out)
        )
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("programs", nargs="*", default=SHARED + ADDED)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--scale", type=float, default=1, help="multiplies each program's LARGE")
    options = parser.parse_args()
    os.environ["KVASS_CACHE_SIZE"] = "0"
    for info in kvass.devices():
        print(f"{info.name}: {info.model}, {info.compute_units} units")
    print(f"Python {sys.version.split()[0]}; Kvass on {options.device}; times in ms\n")
    print("| program | CPython | port kernel | Kvass kernel | ratio ", end="")
    print("| port whole | Kvass whole | ratio | first call |\n|---|" + "--:|" * 8)
    ratios = {"kernel": [], "whole": []}
    for name in options.programs:
        row = measure(name, options.device, options.scale)
        cells = [name, f"{row['CPython'] * 1e3:,.0f}"]
        for mode, found in ratios.items():
            port, ours = row[f"port {mode}"], row[f"Kvass {mode}"]
            found.append(port / ours)
            cells += [f"{port * 1e3:,.1f}", f"{ours * 1e3:,.1f}", f"{port / ours:.2f}x"]
        print("|", " | ".join([*cells, f"{row['first call'] * 1e3:,.0f}"]), "|", flush=True)
    for title, names in ("the first eight", SHARED), ("the other eight", ADDED):
        if chosen := [index for index, name in enumerate(options.programs) if name in names]:
            kernel, whole = (
                statistics.geometric_mean(found[index] for index in chosen)
                for found in ratios.values()
            )
            print(f"| geometric mean of {title} | | | | {kernel:.2f}x | | | {whole:.2f}x | |")


if __name__ == "__main__":
    main()
