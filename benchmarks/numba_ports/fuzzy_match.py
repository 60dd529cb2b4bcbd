"""Latin-1 bytes for strings, a dense trigram table for the index, and an array of votes."""

import runpy
from pathlib import Path

import numpy as np
from numba import get_num_threads, njit, prange

ORIGINAL = runpy.run_path(str(Path(__file__).parents[2] / "examples" / Path(__file__).name))
WIDTH = 256
FOLD = np.array([ord(chr(c).lower()) if chr(c).isalnum() else 32 for c in range(256)], np.uint8)
REWRITES = dict.fromkeys(sorted(ORIGINAL["STOP_WORDS"]), "") | ORIGINAL["ABBREVIATIONS"]
jit = njit(error_model="numpy")


def pack(strings):
    text = np.frombuffer("".join(strings).encode("latin-1"), np.uint8).copy()
    return text, np.cumsum([0, *map(len, strings)])


@jit
def normalise(raw, rules, rule_at, key):
    """Write the key with a space on either side, and return its length without them."""
    key[0], end, i = 32, 1, 0
    while i < len(raw):
        start = end
        while i < len(raw) and FOLD[raw[i]] != 32:
            key[end] = FOLD[raw[i]]
            end, i = end + 1, i + 1
        i += 1
        for r in range(0, len(rule_at) - 1, 2):
            if rule_at[r + 1] - rule_at[r] != end - start:
                continue
            for k in range(end - start):
                if rules[rule_at[r] + k] != key[start + k]:
                    break
            else:
                end = start
                for k in range(rule_at[r + 1], rule_at[r + 2]):
                    key[end] = rules[k]
                    end += 1
                break
        if end > start:
            key[end] = 32
            end += 1
    return max(0, end - 2)


@jit
def edit_distance(a, b, row):
    for j in range(len(b) + 1):
        row[j] = j
    for i in range(len(a)):
        diagonal, left = i, i + 1
        for j in range(len(b)):
            above = row[j + 1]
            left = min(min(above + 1, diagonal + (a[i] != b[j])), left + 1)
            row[j + 1], diagonal = left, above
    return row[len(b)] if len(a) else len(b)


@jit
def match_range(first, last, tables, shortlist, threshold, found, scores):
    text, text_at, keys, key_at, rules, rule_at, letter, gram_id, rows, row_at = tables
    key, dp = np.empty(WIDTH, np.uint8), np.empty(WIDTH, np.int64)
    votes, touched = np.zeros(len(key_at), np.int64), np.empty(len(key_at), np.int64)
    seen, top = np.full(len(row_at), -1), np.empty(shortlist, np.int64)
    for q in range(first, last):
        length = normalise(text[text_at[q] : text_at[q + 1]], rules, rule_at, key)
        count = 0
        for i in range(length):
            gram = gram_id[letter[key[i]], letter[key[i + 1]], letter[key[i + 2]]]
            if gram >= 0 and seen[gram] != q:
                seen[gram] = q
                for row in rows[row_at[gram] : row_at[gram + 1]]:
                    touched[count] = row
                    count += votes[row] == 0
                    votes[row] += 1
        top[:] = 0
        for row in touched[:count]:
            rank, at = (votes[row] << 32) - row, shortlist - 1
            votes[row] = 0
            if rank > top[at]:
                while at and rank > top[at - 1]:
                    top[at] = top[at - 1]
                    at -= 1
                top[at] = rank
        best, best_score = -1, 0.0
        for rank in top[: min(count, shortlist)]:
            row = -rank & 0xFFFFFFFF
            other = keys[key_at[row] : key_at[row + 1]]
            score = 1 - edit_distance(key[1 : length + 1], other, dp) / max(length, len(other))
            if score > best_score:
                best, best_score = row, score
        found[q], scores[q] = best if best_score >= threshold else -1, best_score


@njit(parallel=True)
def search(tables, shortlist, threshold, lanes):
    n = len(tables[1]) - 1
    found, scores = np.empty(n, np.int64), np.empty(n)
    for lane in prange(lanes):
        first, last = lane * n // lanes, (lane + 1) * n // lanes
        match_range(first, last, tables, shortlist, threshold, found, scores)
    return found, scores


def kernel(names, *args):
    return names, *search(*args)


def flatten(fn, items):
    matcher = fn.__self__
    alphabet = sorted(set("".join(matcher.index)))
    letter = np.zeros(256, np.int64)
    letter[[ord(ch) for ch in alphabet]] = range(1, len(alphabet) + 1)
    gram_id = np.full((len(alphabet) + 1,) * 3, -1)
    for number, gram in enumerate(matcher.index):
        gram_id[tuple(letter[ord(ch)] for ch in gram)] = number
    postings = list(matcher.index.values())
    index = letter, gram_id, np.concatenate(postings), np.cumsum([0, *map(len, postings)])
    rules = pack([word for rule in REWRITES.items() for word in rule])
    tables = (*pack(items), *pack(matcher.keys), *rules, *index)
    return matcher.names, tables, matcher.shortlist, matcher.threshold, get_num_threads()


def unpack(raw):
    names, found, scores = raw
    return [(names[r] if r >= 0 else None, s) for r, s in zip(found, scores.tolist(), strict=True)]


def prepare(n, seed=0):
    args = flatten(*ORIGINAL["make"](n, seed))
    return lambda: kernel(*args)
