"""Small NumPy arrays inside an item."""

from kvass.library.arrays import methods  # noqa: F401 - which imports the rest
