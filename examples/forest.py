"""Classifying land cover with a forest of extremely randomised trees. Each item is one pixel's
reflectance in eight spectral bands, which is passed down sixty trees; the result is the class with
the highest mean probability, and that probability.
"""

import random
from collections import Counter

SMALL = 1_000
LARGE = 360_000
RTOL = 0

BANDS, CLASSES = 8, 5


class Leaf:
    def __init__(self, probabilities):
        self.probabilities = probabilities

    def predict(self, features):
        return self.probabilities


class Split:
    def __init__(self, feature, threshold, left, right):
        self.feature = feature
        self.threshold = threshold
        self.left = left
        self.right = right

    def predict(self, features):
        child = self.left if features[self.feature] <= self.threshold else self.right
        return child.predict(features)


class Forest:
    def __init__(self, trees):
        self.trees = trees

    def classify(self, features):
        totals = [0.0] * CLASSES
        for tree in self.trees:
            for label, probability in enumerate(tree.predict(features)):
                totals[label] += probability
        best = max(range(CLASSES), key=lambda label: totals[label])
        return best, totals[best] / len(self.trees)


def impurity(rows):
    """Gini impurity, weighted by size so that the two sides of a split can be added."""
    counts = Counter(label for _, label in rows)
    return len(rows) - sum(count * count for count in counts.values()) / max(1, len(rows))


def random_split(rows, rng):
    feature = rng.randrange(BANDS)
    values = [features[feature] for features, _ in rows]
    threshold = rng.uniform(min(values), max(values))
    left = [row for row in rows if row[0][feature] <= threshold]
    right = [row for row in rows if row[0][feature] > threshold]
    return feature, threshold, left, right


def grow(rows, depth, rng):
    counts = Counter(label for _, label in rows)
    if depth > 0 and len(rows) >= 6 and len(counts) > 1:
        candidates = [random_split(rows, rng) for _ in range(3)]
        feature, threshold, left, right = min(
            candidates, key=lambda split: impurity(split[2]) + impurity(split[3])
        )
        if left and right:
            return Split(
                feature, threshold, grow(left, depth - 1, rng), grow(right, depth - 1, rng)
            )
    return Leaf([counts[label] / len(rows) for label in range(CLASSES)])


def make(n, seed=0):
    rng = random.Random(seed)
    signatures = [[rng.uniform(0.25, 0.65) for _ in range(BANDS)] for _ in range(CLASSES)]

    def pixel(label):
        return [rng.gauss(mean, 0.11) for mean in signatures[label]]

    survey = [(pixel(label), label) for label in rng.choices(range(CLASSES), k=3_000)]
    forest = Forest([grow(rng.sample(survey, 500), 12, rng) for _ in range(60)])
    return forest.classify, [pixel(rng.randrange(CLASSES)) for _ in range(n)]
