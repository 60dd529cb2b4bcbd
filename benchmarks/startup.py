"""Times a new process from its first `kvass.map` to the result, with a cold and a warm cache.
Then it times the whole of `kvass run`, for a PNG of 512 by 512.

python benchmarks/startup.py [PROGRAM ...] [SCRIPT.fl ...]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"
SCRIPTS = [str(EXAMPLES / "fl" / name) for name in ("noise.fl", "glow.fl")]
RUNS = 7
CHILD = """
import importlib, sys, time
import numpy, kvass
program = importlib.import_module(sys.argv[1])
function, *iterables = program.make(program.SMALL)
start = time.perf_counter()
kvass.map
imported = time.perf_counter()
kvass.map(function, *iterables)
print(imported - start, time.perf_counter() - imported)
"""


def milliseconds(name, **settings):
    """Of importing what a call needs, and of the call."""
    command = [sys.executable, "-c", CHILD, name]
    output = subprocess.check_output(command, cwd=EXAMPLES, env=os.environ | settings)
    return [1e3 * float(each) for each in output.split()]


def command_milliseconds(script, output, **settings):
    command = [sys.executable, "-c", "from kvass.cli.main import main; main()", "run", script]
    start = time.perf_counter()
    subprocess.check_output(
        [*command, "--size", "512x512", "-o", output], env=os.environ | settings
    )
    return [1e3 * (time.perf_counter() - start)]


def print_row(name, measure, folder):
    # As in an installed package, Python's own bytecode is ready.
    ready = {"PYTHONPYCACHEPREFIX": f"{folder}/bytecode", "PYTHONDONTWRITEBYTECODE": ""}
    measure(KVASS_CACHE=f"{folder}/warm", **ready)
    cold = [measure(KVASS_CACHE=tempfile.mkdtemp(dir=folder), **ready) for _ in range(3)]
    warm = [measure(KVASS_CACHE=f"{folder}/warm", **ready) for _ in range(RUNS)]
    columns = [*zip(*cold, strict=True), *zip(*warm, strict=True)]
    cells = " | ".join(f"{statistics.median(each):.0f} ms" for each in columns)
    print(f"| {name} | {cells} |", flush=True)


def main():
    names = sys.argv[1:] or [*sorted(path.stem for path in EXAMPLES.glob("*.py")), *SCRIPTS]
    with tempfile.TemporaryDirectory() as folder:
        print("| program | cold: imports | call | warm: imports | call |\n|---|--:|--:|--:|--:|")
        for name in names:
            if not name.endswith(".fl"):
                print_row(name, partial(milliseconds, name), folder)
        print("\n| script | cold | warm |\n|---|--:|--:|")
        for name in names:
            if name.endswith(".fl"):
                measure = partial(command_milliseconds, name, f"{folder}/picture.png")
                print_row(Path(name).stem, measure, folder)


if __name__ == "__main__":
    main()
