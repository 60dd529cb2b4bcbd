"""Vetting candidate Sudoku puzzles by backtracking, always on the cell with the fewest options.
Each item is a puzzle as 81 characters; the result is the number of solutions (the search stops at
two), the number of digits placed on the way, and the top row of the first solution as an integer.
"""

import random

SMALL = 130
LARGE = 48_000
RTOL = 0

DIGITS = frozenset(range(1, 10))


def box_of(row, col):
    return row // 3 * 3 + col // 3


class Solver:
    def __init__(self, puzzle):
        self.grid = [[0] * 9 for _ in range(9)]
        self.rows = [set() for _ in range(9)]
        self.cols = [set() for _ in range(9)]
        self.boxes = [set() for _ in range(9)]
        self.blanks = []
        self.solutions = []
        self.tried = 0
        for index, char in enumerate(puzzle):
            row, col = divmod(index, 9)
            if char == ".":
                self.blanks.append((row, col))
            else:
                self.place(row, col, int(char))

    def place(self, row, col, digit):
        self.grid[row][col] = digit
        self.rows[row].add(digit)
        self.cols[col].add(digit)
        self.boxes[box_of(row, col)].add(digit)

    def erase(self, row, col, digit):
        self.grid[row][col] = 0
        self.rows[row].remove(digit)
        self.cols[col].remove(digit)
        self.boxes[box_of(row, col)].remove(digit)

    def most_constrained(self):
        best = None
        for row, col in self.blanks:
            if self.grid[row][col]:
                continue
            options = DIGITS - self.rows[row] - self.cols[col] - self.boxes[box_of(row, col)]
            if best is None or len(options) < len(best[2]):
                best = row, col, options
                if len(options) <= 1:
                    break
        return best

    def search(self, limit):
        choice = self.most_constrained()
        if choice is None:
            self.solutions.append([row[:] for row in self.grid])
            return
        row, col, options = choice
        for digit in sorted(options):
            self.tried += 1
            self.place(row, col, digit)
            self.search(limit)
            self.erase(row, col, digit)
            if len(self.solutions) >= limit:
                return


def vet(puzzle):
    solver = Solver(puzzle)
    solver.search(limit=2)
    top_row = 0
    if solver.solutions:
        for digit in solver.solutions[0][0]:
            top_row = 10 * top_row + digit
    return len(solver.solutions), solver.tried, top_row


def candidate(rng):
    """Shuffle a patterned solution in ways that keep it valid, then blank most of it."""

    def lines():
        return [3 * band + i for band in rng.sample(range(3), 3) for i in rng.sample(range(3), 3)]

    digits, rows, cols = rng.sample("123456789", 9), lines(), lines()
    cells = [digits[(3 * row + row // 3 + col) % 9] for row in rows for col in cols]
    for index in rng.sample(range(81), rng.randint(44, 54)):
        cells[index] = "."
    return "".join(cells)


def make(n, seed=0):
    rng = random.Random(seed)
    return vet, [candidate(rng) for _ in range(n)]
