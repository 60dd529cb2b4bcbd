"""Times a warm call through each interface, at 1, 1,000 and 10 million items, with peak memory.

    python benchmarks/interfaces.py [CASE ...]

Each cell is a process of its own. The items do next to nothing, so this shows what a call adds.
"""

import contextlib
import math
import operator
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import kvass

SIZES = 1, 1000, 10_000_000
SCRIPT = Path(__file__).parents[1] / "examples" / "fl" / "grade.fl"


class Particle:
    def __init__(self, x):
        self.x, self.speed = x, 0.5

    def step(self):
        self.x += self.speed * 0.01


def wave(x):
    return x * x + 1.5


def floats(count):
    return np.arange(float(count)).tolist()


def particles(count):
    return list(map(Particle, floats(count)))


def cpython_numbers(count, stack):
    items = floats(count)
    return lambda: list(map(wave, items))


def map_numbers(count, stack):
    items = floats(count)
    return lambda: kvass.map(wave, items)


def map_arrays(count, stack):
    items, out = np.arange(float(count)), np.empty(count)
    return lambda: kvass.map(wave, items, out=out)


def cpython_objects(count, stack):
    items = particles(count)
    return lambda: list(map(Particle.step, items))


def map_objects(count, stack):
    items = particles(count)
    return lambda: kvass.map(Particle.step, items)


def resident_objects(count, stack):
    stack.enter_context(kvass.resident(items := particles(count)))
    return lambda: kvass.map(Particle.step, items)


def reduce_range(count, stack):
    return lambda: kvass.reduce(operator.add, wave, range(count), initial=0.0)


def module_numbers(count, stack):
    path, items = Path(stack.enter_context(tempfile.TemporaryDirectory()), "m.kvm"), floats(count)
    kvass.compile(wave, [0.5]).save(path)
    module = kvass.load(path)
    return lambda: module.map(items)


def resident_kernel(count, stack):
    @kvass.kernel
    def waves(values):
        if (index := kvass.thread.index()) < len(values):
            values[index] = values[index] * 0.5 + 1.5

    stack.enter_context(kvass.resident(values := np.ones(count), device="opencl"))
    return lambda: waves(values, grid=count)


def picture(count):
    side = math.isqrt(count)
    return np.random.default_rng(0).integers(0, 256, (side, side, 4), np.uint8)


def fl_call(count, stack):
    program, image = kvass.fl.compile(SCRIPT), picture(count)
    return lambda: program(image)


def fl_command(count, stack):
    from PIL import Image

    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    Image.fromarray(picture(count)).save(folder / "in.bmp")
    kvass_command = Path(sys.executable).with_name("kvass")
    command = [kvass_command, "run", SCRIPT, "-i", folder / "in.bmp", "-o", folder / "out.bmp"]
    return lambda: subprocess.run(command, check=True)


CASES = [
    *(cpython_numbers, map_numbers, module_numbers, map_arrays, reduce_range),
    *(cpython_objects, map_objects, resident_objects, resident_kernel, fl_call, fl_command),
]


def cell(case, count):
    with contextlib.ExitStack() as stack:
        call, times = case(count, stack), []
        while len(times) < 5 or (sum(times[1:]) < 0.5 and len(times) < 20_000):
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
    who = resource.RUSAGE_CHILDREN if case is fl_command else resource.RUSAGE_SELF
    seconds, peak = np.median(times[len(times) // 2 :]), resource.getrusage(who).ru_maxrss >> 10
    shown = f"{seconds * 1e6:.3g} µs" if seconds < 0.999e-3 else f"{seconds * 1e3:,.0f} ms"
    return f"{shown}, {peak:,} MiB"


def main():
    if sys.argv[1:2] == ["--cell"]:
        print(cell(globals()[sys.argv[2]], int(sys.argv[3])))
        return
    print("| case |", " | ".join(f"{size:,}" for size in SIZES), "|\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["KVASS_CACHE"] = folder
        for name in sys.argv[1:] or [case.__name__ for case in CASES]:
            commands = ([sys.executable, __file__, "--cell", name, str(size)] for size in SIZES)
            cells = [subprocess.check_output(each, text=True).strip() for each in commands]
            print(f"| {name.replace('_', ' ')} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
