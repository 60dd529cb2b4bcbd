"""Times the first call on programs of several shapes, at 200 and at 2,000 lines.

python benchmarks/compile_time.py [SHAPE ...]
"""

import os
import runpy
import sys
import tempfile
import time
from pathlib import Path

import kvass


def straight(lines):
    steps = (f"    x = (x * {n % 7 + 2} + {n}) % 1009" for n in range(lines))
    return ["def main(x):", *steps, "    return x"]


def variables(lines):
    steps = (f"    v{n + 1} = v{n} * 0.5 + {n} if v{n} > {n} else v{n // 2}" for n in range(lines))
    return ["def main(x):", "    v0 = x * 1.5", *steps, f"    return v{lines}"]


def branches(lines):
    arms = (f"    elif x == {n}:\n        y = x * {n} + 1" for n in range(lines // 2))
    return [
        "def main(x):",
        "    if x < 0:\n        y = 0",
        *arms,
        "    else:\n        y = 1",
        "    return y",
    ]


def loops(lines):
    loop = (
        "    for i in range(x % 3):\n        if i != {n}:\n            xs.append(i + total)\n"
        "    total = (total + len(xs)) % 99"
    )
    return [
        "def main(x):",
        "    xs, total = [], 0",
        *(loop.format(n=n) for n in range(lines // 4)),
        "    return total",
    ]


def functions(lines):
    function = (
        "def f{n}(x):\n    y = x * 1.5 + {n}\n    if y > 9:\n        y /= x + 1\n"
        "    return f{below}(y) + 1"
    )
    count = lines // 5
    chain = (function.format(n=n + 1, below=n) for n in range(count))
    return ["def f0(x):\n    return x", *chain, f"def main(x):\n    return f{count}(x * 1.0)"]


def classes(lines):
    cls = (
        "class C{n}:\n    def __init__(self, x):\n        self.x, self.seen = x, [x]\n"
        "    def step(self, by):\n        self.x += by\n        self.seen.append(self.x)\n"
        "        return sum(self.seen) % {n}"
    )
    numbers = range(2, lines // 8 + 2)
    uses = (f"    x = C{n}(x).step({n})" for n in numbers)
    return [*(cls.format(n=n) for n in numbers), "def main(x):", *uses, "    return x"]


def seconds(shape, lines, folder):
    path = Path(folder, f"{shape.__name__}{lines}.py")
    path.write_text("\n".join(shape(lines)))
    function = runpy.run_path(str(path))["main"]
    start = time.process_time()
    found = kvass.map(function, range(4))
    elapsed = time.process_time() - start
    assert found == list(map(function, range(4)))
    return elapsed


def main():
    os.environ["KVASS_CACHE_SIZE"] = "0"
    sys.setrecursionlimit(10_000)  # CPython's own compiler needs that for a long chain of elifs
    print("| shape | 200 lines | 2,000 lines | ratio |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for shape in straight, variables, branches, loops, functions, classes:
            if shape.__name__ in (sys.argv[1:] or [shape.__name__]):
                _, small, large = (seconds(shape, lines, folder) for lines in (10, 200, 2000))
                print(
                    f"| {shape.__name__} | {small:.2f} s | {large:.2f} s | {large / small:.1f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
