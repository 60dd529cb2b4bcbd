"""Hopeful assumptions that have proved wrong for a function. Later compilations drop them."""

from collections.abc import Hashable
from dataclasses import dataclass, field

Line = tuple[str, int]


@dataclass
class Choices:
    """Which updates wait. Each is known by its first line."""

    guesses: bool = True
    """Those that look like totals do, until one of them turns out to be read."""
    waiting: set[Line] = field(default_factory=set)
    """Items have clashed over these."""
    immediate: set[Line] = field(default_factory=set)
    """These cannot wait."""


@dataclass
class Lessons:
    records: set[type] = field(default_factory=set)
    """Classes whose instances cannot be held as immutable values."""
    allocated_first: set[type] = field(default_factory=set)
    """Classes whose `__init__` needs a real record from the start."""
    changing: set[Hashable] = field(default_factory=set)
    """Globals and class attributes that are not constant."""
    resumable: set[Hashable] = field(default_factory=set)
    """The definitions of generators that cannot be inlined into one loop."""
    long_tuples: set[Hashable] = field(default_factory=set)
    """The expressions whose tuples have no fixed length."""
    resumes_generators: bool = False
    """Some generator has been taken up again after a loop left it."""
    keeps_literals: bool = False
    """A function needs to know which literal it was given, such as a regular expression."""
    scans_everything: bool = False
    """A sample of a long list has missed one of its types."""
    takes_any_size: bool = False
    """The ints and the arrays' strides may be unlike those that were observed."""
    wide_integers: bool = False
    types_vary: bool = False
    """A negative exponent has made a float of an int, or a fractional one a complex of a float.

    Or a list has made an array of a narrower type than its items could have.
    """
    sharing: Choices | None = None
    """Set once an item has written to something that others can reach."""
