"""Bases as small integers, a score profile per amplicon, and each row in passes that suit SIMD."""

import runpy
from pathlib import Path

import numpy as np
from numba import get_num_threads, njit, prange

ORIGINAL = runpy.run_path(str(Path(__file__).parents[2] / "examples" / Path(__file__).name))
ALPHABET = "".join(ORIGINAL["COMPLEMENT"])
ENCODE = bytes.maketrans(ALPHABET.encode(), bytes(range(len(ALPHABET))))
COMPLEMENT = np.array([ALPHABET.index(ORIGINAL["COMPLEMENT"][b]) for b in ALPHABET], np.uint8)
I32 = np.int32


def encode(bases):
    return np.frombuffer(bases.encode().translate(ENCODE), np.uint8)


@njit(error_model="numpy")
def align(query, profile, length, gap_open, gap_extend, row, insertion, partial):
    row[: length + 1] = 0
    insertion[:length] = 0
    best = best_end = 0
    for base in query:
        scores = profile[base]
        # Matches and insertions depend only on the previous row, so this loop vectorises.
        top = I32(0)
        for j in range(length):
            inserted = max(I32(row[j + 1] - gap_open), I32(insertion[j] - gap_extend))
            score = max(I32(0), I32(row[j] + scores[j]), inserted)
            insertion[j], partial[j], top = inserted, score, max(top, score)
        # Opening a gap costs at least as much as extending one, so none opens from a deletion.
        # Adding back the cost of extension leaves a bare running maximum, held as a float
        # because LLVM turns an integer max here into a branch that is often mispredicted.
        deletion = 0.0
        for j in range(length):
            row[j + 1] = deletion
            opened = float(partial[j] - gap_open + (j + 1) * gap_extend)
            deletion = opened if opened > deletion else deletion
        for j in range(length):
            row[j + 1] = max(partial[j], I32(row[j + 1] - j * gap_extend))
        # A deletion only lowers a score, so the best cell never ends in one.
        if top > best:
            best, best_end = top, 1
            while row[best_end] != top:
                best_end += 1
    return best, best_end


@njit(parallel=True)
def kernel(reads, read_at, sources, profiles, lengths, gap_open, gap_extend, lanes):
    n, width, longest = len(sources), profiles.shape[2], np.diff(read_at).max()
    out = np.empty((n, 3), np.int64)
    for lane in prange(lanes):
        row, insertion, partial = (
            np.empty(width + 1, I32),
            np.empty(width, I32),
            np.empty(width, I32),
        )
        flipped = np.empty(longest, np.uint8)
        for i in range(lane * n // lanes, (lane + 1) * n // lanes):
            read = reads[read_at[i] : read_at[i + 1]]
            profile, length = profiles[sources[i]], lengths[sources[i]]
            for k in range(len(read)):
                flipped[k] = COMPLEMENT[read[len(read) - 1 - k]]
            other = flipped[: len(read)]
            forward = align(read, profile, length, gap_open, gap_extend, row, insertion, partial)
            reverse = align(other, profile, length, gap_open, gap_extend, row, insertion, partial)
            out[i, 0], out[i, 1] = reverse if reverse[0] > forward[0] else forward
            out[i, 2] = -1 if reverse[0] > forward[0] else 1
    return out


def flatten(fn, items):
    aligner = fn.__self__
    number = {name: i for i, name in enumerate(aligner.amplicons)}
    reads = encode("".join(read.bases for read in items))
    read_at = np.cumsum([0, *(len(read.bases) for read in items)])
    sources = np.array([number[read.amplicon] for read in items])
    matrix = np.array([[aligner.matrix[a][b] for b in ALPHABET] for a in ALPHABET])
    lengths = np.array([len(bases) for bases in aligner.amplicons.values()])
    profiles = np.zeros((len(lengths), len(ALPHABET), lengths.max()), I32)
    for profile, bases in zip(profiles, aligner.amplicons.values(), strict=True):
        profile[:, : len(bases)] = matrix[:, encode(bases)]
    gaps = aligner.gap_open, aligner.gap_extend
    return reads, read_at, sources, profiles, lengths, *gaps, get_num_threads()


def unpack(raw):
    return [tuple(row) for row in raw.tolist()]


def prepare(n, seed=0):
    args = flatten(*ORIGINAL["make"](n, seed))
    return lambda: kernel(*args)
