"""Local alignment of sequencing reads with affine gap costs (Smith-Waterman-Gotoh). Each item is
a noisy read and the name of the amplicon it should come from. Both strands are tried; the result
is the best score, where in the amplicon that alignment ends, and the strand (1 or -1).
"""

import random
from typing import NamedTuple

SMALL = 7
LARGE = 9_000
RTOL = 0

BASES = "ACGT"
COMPLEMENT = {"A": "T", "C": "G", "G": "C", "T": "A", "N": "N"}
PURINES = {"A", "G"}


class Read(NamedTuple):
    amplicon: str
    bases: str


def reverse_complement(bases):
    return "".join(COMPLEMENT[base] for base in reversed(bases))


def substitution_score(a, b):
    if "N" in (a, b):
        return -1
    if a == b:
        return 2
    # Transitions are commoner than transversions, so they cost less.
    return -2 if (a in PURINES) == (b in PURINES) else -4


class Aligner:
    def __init__(self, amplicons, gap_open=5, gap_extend=1):
        self.amplicons = amplicons
        self.gap_open = gap_open
        self.gap_extend = gap_extend
        self.matrix = {a: {b: substitution_score(a, b) for b in COMPLEMENT} for a in COMPLEMENT}

    def align(self, query, target):
        """Only the previous row is kept, since no traceback is wanted."""
        previous = [0] * (len(target) + 1)
        insertion = [0] * (len(target) + 1)
        best, best_end = 0, 0
        for base in query:
            scores = self.matrix[base]
            current = [0]
            deletion = 0
            for j, other in enumerate(target, start=1):
                insertion[j] = max(previous[j] - self.gap_open, insertion[j] - self.gap_extend)
                deletion = max(current[j - 1] - self.gap_open, deletion - self.gap_extend)
                score = max(0, previous[j - 1] + scores[other], insertion[j], deletion)
                current.append(score)
                if score > best:
                    best, best_end = score, j
            previous = current
        return best, best_end

    def place(self, read):
        target = self.amplicons[read.amplicon]
        forward, forward_end = self.align(read.bases, target)
        reverse, reverse_end = self.align(reverse_complement(read.bases), target)
        if reverse > forward:
            return reverse, reverse_end, -1
        return forward, forward_end, 1


def sequence(template, rng):
    """Read part of either strand, with wrong, missing, extra and uncalled bases."""
    length = rng.randint(50, 90)
    start = rng.randrange(len(template) - length)
    called = []
    for base in template[start : start + length]:
        if rng.random() < 0.08:
            extra = "".join(rng.choices(BASES, k=rng.randint(1, 4)))
            base = rng.choice([rng.choice(BASES), "", base + extra, "N"])
        called.append(base)
    bases = "".join(called)
    return bases if rng.random() < 0.5 else reverse_complement(bases)


def make(n, seed=0):
    rng = random.Random(seed)
    names = [f"amplicon_{i}" for i in range(48)]
    amplicons = {name: "".join(rng.choices(BASES, k=rng.randint(140, 220))) for name in names}
    reads = [Read(name, sequence(amplicons[name], rng)) for name in rng.choices(names, k=n)]
    return Aligner(amplicons).place, reads
