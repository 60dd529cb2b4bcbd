"""Times a new process from its first `kvass.map` to the result, with a cold and a warm cache.

python benchmarks/startup.py [PROGRAM ...]
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"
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


def main():
    print("| program | cold: imports | call | warm: imports | call |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        # As in an installed package, Python's own bytecode is ready.
        ready = {"PYTHONPYCACHEPREFIX": f"{folder}/bytecode", "PYTHONDONTWRITEBYTECODE": ""}
        for name in sys.argv[1:] or sorted(path.stem for path in EXAMPLES.glob("*.py")):
            milliseconds(name, KVASS_CACHE=f"{folder}/warm", **ready)
            cold = [
                milliseconds(name, KVASS_CACHE=f"{folder}/{name}{n}", **ready) for n in range(3)
            ]
            warm = [milliseconds(name, KVASS_CACHE=f"{folder}/warm", **ready) for _ in range(RUNS)]
            columns = [*zip(*cold, strict=True), *zip(*warm, strict=True)]
            cells = " | ".join(f"{statistics.median(each):.0f} ms" for each in columns)
            print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
