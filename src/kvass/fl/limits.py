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
MOST_WFC_CELLS = 1 << 20
MOST_WFC_STATES = 1 << 25
"""Cells times patterns."""
MOST_WFC_ATTEMPTS = 100
