"""The run-time library, written in the Python that Kvass compiles.

Importing it registers each function as the replacement for a built-in one.
"""

from kvass.library import arrays, builtins, dicts, maths, scalars, sequences, strings

__all__ = ["arrays", "builtins", "dicts", "maths", "scalars", "sequences", "strings"]
