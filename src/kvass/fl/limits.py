"""The limits past which a script is refused. docs/fl.md states them."""

LONGEST_SIDE = 65_536
MOST_PIXELS = 1 << 28
LONGEST_ARRAY = 1 << 28
LARGEST_SOURCE = 16 << 20
"""In bytes, for one script, kernel or CSV file."""
MOST_FILES = 1_000
"""The includes of one script, and the external scripts of one program."""
DEEPEST_NESTING = 32
"""Of includes, external scripts, parentheses and brackets."""
MOST_ROUNDS = 2_000_000
"""Of one loop."""
MOST_JUMPS = 10_000_000
"""Jumps, taken branches and calls, in one run."""
DEEPEST_RECURSION = 50_000
"""Functions that wait for another to end. One whose last instruction jumps does not wait."""
MOST_OCTAVES = 30
MOST_STEPS = 500
"""On the page of `--steps`."""
MOST_OUTPUTS = 32
LARGEST_RADIUS = 4096
"""In pixels, of a filter. That of a Gaussian is three deviations, or four in float precision."""
MOST_CELLS = 65_536
"""Of a pattern, along one side."""
MOST_STOPS = 16
LARGEST_KERNEL_SIDE = 15
LARGEST_FLC = 64 << 20
"""In bytes, with all that unzipping adds."""
MOST_FLC_WORDS = 100_000
MOST_FLC_PIXELS = 1 << 26
LARGEST_PACK = 1 << 30
"""In bytes, unpacked."""
MOST_PACK_ENTRIES = 10_000
DEEPEST_PACK = 4
MOST_WFC_CELLS = 1 << 20
MOST_WFC_STATES = 1 << 25
"""Cells times patterns."""
MOST_WFC_ATTEMPTS = 100
