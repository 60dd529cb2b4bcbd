"""The search, in the Python that Kvass compiles.

Two patterns may be neighbours if their facing edges, each a window less one row or column, are
equal. So a cell counts its patterns by edge, and a neighbour loses the patterns that face an edge
whose count reaches zero. Sides are numbered left, up, right, down.
"""

import math
from typing import NamedTuple

import numpy as np

_WORD = (1 << 64) - 1


class Rules(NamedTuple):
    columns: int
    rows: int
    wraps: bool
    ground: int
    limit: int
    weights: np.ndarray
    information: np.ndarray
    """Each weight times its logarithm."""
    edges: np.ndarray
    """[side, pattern]: the number of that edge."""
    by_edge: np.ndarray
    """[side]: the patterns in the order of their edges."""
    edge_starts: np.ndarray
    """[side, edge]: where in `by_edge` its patterns start."""


class State(NamedTuple):
    possible: np.ndarray
    """[cell, pattern]"""
    support: np.ndarray
    """[cell, side, edge]: how many possible patterns have it."""
    pending: np.ndarray
    """A stack of the cells and patterns that are banned, but whose neighbours do not know yet."""


def blank_state(rules: Rules) -> State:
    cells, patterns = rules.columns * rules.rows, len(rules.weights)
    counts = np.diff(rules.edge_starts)
    support = np.tile(counts.astype(np.min_scalar_type(patterns)), (cells, 1, 1))
    return State(np.ones((cells, patterns), bool), support, np.zeros(cells * patterns, np.int32))


def solve(
    rules: Rules, seed: int, possible: np.ndarray, support: np.ndarray, pending: np.ndarray
) -> bool:
    """Narrows `possible`. Returns whether every cell still has a pattern."""
    wave = _Wave(rules, seed, State(possible, support, pending))
    wave.apply_fixed_rules()
    observed = 0
    while wave.is_sound and (rules.limit == 0 or observed < rules.limit):
        cell = wave.least_uncertain_cell()
        if cell < 0:
            break
        wave.collapse(cell)
        observed += 1
    return wave.is_sound


class _Wave:
    def __init__(self, rules: Rules, seed: int, state: State) -> None:
        self.rules, self.state, self.random_state = rules, state, seed
        self.cells, self.patterns = state.possible.shape
        self.top, self.is_sound = 0, True
        weight, information = 0.0, 0.0
        for pattern in range(self.patterns):
            weight += float(rules.weights[pattern])
            information += float(rules.information[pattern])
        self.left = [self.patterns] * self.cells
        self.weight = [weight] * self.cells
        self.information = [information] * self.cells
        self.tie_breaks = [1e-9 * self.random() for _ in range(self.cells)]
        self.entropy = [0.0] * self.cells
        self.least_in_row = [-1] * rules.rows
        self.is_stale = [True] * rules.rows
        self.has_changed = [True] * self.cells

    def random(self) -> float:
        self.random_state = (self.random_state * 6364136223846793005 + 1442695040888963407) & _WORD
        return (self.random_state >> 11) / 2.0**53

    def apply_fixed_rules(self) -> None:
        rules = self.rules
        for cell in range(self.cells):
            for side in range(4):
                for edge in range(rules.edge_starts.shape[1] - 1):
                    if self.state.support[cell, side, edge] == 0:
                        self.withdraw(cell, side, edge)
            is_bottom = cell // rules.columns == rules.rows - 1
            for pattern in range(self.patterns if rules.ground else 0):
                if (pattern == rules.ground) != is_bottom:
                    self.ban(cell, pattern)
        self.propagate()

    def least_uncertain_cell(self) -> int:
        best, columns = -1, self.rules.columns
        for row in range(self.rules.rows):
            if self.is_stale[row]:
                self.is_stale[row], least = False, -1
                for cell in range(row * columns, (row + 1) * columns):
                    if self.left[cell] > 1:
                        self.refresh_entropy(cell)
                        least = self.less_uncertain(least, cell)
                self.least_in_row[row] = least
            best = self.less_uncertain(best, self.least_in_row[row])
        return best

    def refresh_entropy(self, cell: int) -> None:
        if self.has_changed[cell]:
            self.has_changed[cell], weight = False, self.weight[cell]
            entropy = math.log(weight) - self.information[cell] / weight
            self.entropy[cell] = entropy + self.tie_breaks[cell]

    def less_uncertain(self, one: int, other: int) -> int:
        if one < 0 or (other >= 0 and self.entropy[other] < self.entropy[one]):
            return other
        return one

    def collapse(self, cell: int) -> None:
        rest = math.floor(self.random() * self.weight[cell])
        for pattern in range(self.patterns):
            if self.state.possible[cell, pattern]:
                weight = int(self.rules.weights[pattern])
                if not 0 <= rest < weight:
                    self.ban(cell, pattern)
                rest -= weight
        self.propagate()

    def ban(self, cell: int, pattern: int) -> None:
        if not self.state.possible[cell, pattern]:
            return
        self.state.possible[cell, pattern] = False
        self.state.pending[self.top] = cell * self.patterns + pattern
        self.top += 1
        self.left[cell] -= 1
        self.weight[cell] -= float(self.rules.weights[pattern])
        self.information[cell] -= float(self.rules.information[pattern])
        self.has_changed[cell] = self.is_stale[cell // self.rules.columns] = True
        if self.left[cell] == 0:
            self.is_sound = False

    def propagate(self) -> None:
        support = self.state.support
        while self.top:
            self.top -= 1
            cell, pattern = divmod(int(self.state.pending[self.top]), self.patterns)
            for side in range(4):
                edge = int(self.rules.edges[side, pattern])
                support[cell, side, edge] -= 1
                if support[cell, side, edge] == 0:
                    self.withdraw(cell, side, edge)

    def withdraw(self, cell: int, side: int, edge: int) -> None:
        """Ban the neighbour's patterns that would face this edge."""
        rules, facing = self.rules, side ^ 2
        step = 1 if side >= 2 else -1
        x = cell % rules.columns + (0 if side & 1 else step)
        y = cell // rules.columns + (step if side & 1 else 0)
        if rules.wraps or (0 <= x < rules.columns and 0 <= y < rules.rows):
            neighbour = y % rules.rows * rules.columns + x % rules.columns
            for at in range(rules.edge_starts[facing, edge], rules.edge_starts[facing, edge + 1]):
                self.ban(neighbour, int(rules.by_edge[facing, at]))
