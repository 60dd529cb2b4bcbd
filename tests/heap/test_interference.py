import operator
import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pytest
from oracle import assert_same, check

import kvass

pytestmark = pytest.mark.usefixtures("everywhere")


@dataclass
class Cell:
    value: float
    force: float = 0.0
    other: "Cell | None" = None


def ring(count):
    cells = [Cell(n) for n in range(count)]
    for index, cell in enumerate(cells):
        cell.other = cells[index - 1]
    return cells


def refused(fn, *iterables, lines):
    """`lines` are the two sides of the race, counted from the `def`."""
    with pytest.raises(kvass.RaceError) as caught:
        kvass.map(fn, *iterables)
    assert caught.traceback[-1].name == fn.__name__
    named = map(int, re.findall(r"line (\d+) of", str(caught.value)))
    assert sorted(line - fn.__code__.co_firstlineno for line in named) == lines


def check_shared(make, items):
    """`make` gives a function, and the objects that its items share."""
    (ours, found), (theirs, expected) = make(), make()
    assert_same((kvass.map(ours, items), found), (list(map(theirs, items)), expected))


def test_totals_are_the_plain_loops():
    def make():
        total, best, counts, log = Cell(0), Cell(-1), np.zeros(4), []

        def add(n):
            total.value += n / 7
            total.force = min(total.force, -(n % 50))
            counts[n % 3] += 0.1
            if n % 90 > best.value:
                best.value, best.force = n % 90, n
            if n % 40 == 0:
                log.append(n)
            return -n

        return add, (total, best, counts, log)

    check_shared(make, range(300))


def test_updates_of_dicts_keep_the_order_of_their_keys():
    def make():
        counts, groups = {}, defaultdict(list)

        def add(n):
            counts[n * n % 11] = counts.get(n * n % 11, 0) + 1
            groups[-n % 3].append(made := Cell(n))
            made.force = 1.5

        return add, (counts, groups)

    check_shared(make, range(100))


def test_items_may_use_their_own_elements_of_shared_data():
    def make():
        cells, grid = [Cell(n) for n in range(100)], np.ones((100, 2), np.uint8)

        def step(n):
            cell = cells[n]
            cell.value += 1
            grid[n, 0] += cell.value
            grid[n, 1] = grid[n, 0] * 2

        return step, (cells, grid)

    check_shared(make, range(100))


def test_a_total_that_is_also_read_is_refused():
    total = Cell(0)

    def number(n):
        total.value += 1
        return total.value

    refused(number, range(8), lines=[1, 2])
    assert total.value == 0


def test_a_race_between_distant_items_is_found():
    row = np.zeros(200)

    def shift(n):
        before = row[0] if n == 199 else 1
        row[n] = before

    refused(shift, range(200), lines=[1, 2])
    assert not row.any()


def test_the_earliest_failure_counts_even_if_it_is_an_update():
    counts = {0: 0, 1: 0}

    def count(n):
        counts[n // 40] += 1
        return 1 / (n - 90)

    with pytest.raises(KeyError) as caught:
        kvass.map(count, range(100))
    assert caught.traceback[-1].lineno == count.__code__.co_firstlineno
    assert counts == {0: 0, 1: 0}


def test_an_item_listed_twice():
    def bump(cell):
        cell.value += 1

    def double(cell):
        old = cell.value
        cell.value = 2 * old

    cells = [Cell(n) for n in range(7)]
    check(bump, [*cells, cells[2]])
    refused(double, [*cells, cells[2]], lines=[1, 2])


def test_a_part_that_two_items_reach():
    def swap(cell):
        part = cell.other
        part.value, part.force = part.force, part.value

    cells = [Cell(0, other=Cell(n)) for n in range(8)]
    check(swap, cells)
    cells[6].other = cells[1].other
    refused(swap, cells, lines=[2, 2])


def test_an_operand_that_changes_later_counts_as_it_was():
    def make():
        found = []

        def gather(n):
            part = [n]
            found.extend(part)
            part.append(0)

        return gather, found

    check_shared(make, range(8))


def test_an_operand_that_updates_the_target_is_refused():
    total = Cell(0)

    def inner():
        total.value += 1
        return 1

    def outer(n):
        total.value += inner()

    with pytest.raises(kvass.RaceError):
        kvass.map(outer, range(8))


def test_updates_of_resident_objects():
    total, cells = Cell(0), [Cell(n) for n in range(8)]

    def add(cell):
        total.value += cell.value
        return 1

    with kvass.resident(total, cells):
        kvass.map(add, cells)
        assert kvass.reduce(operator.add, add, cells, initial=0) == 8
        assert total.value == 0
    assert total.value == 56


def test_reading_a_neighbours_field_while_writing_another():
    def pull(cell):
        cell.force = cell.other.value - cell.value

    check(pull, ring(8))


def test_reading_a_field_that_a_neighbour_writes_is_refused():
    def diffuse(cell):
        cell.value = cell.other.value

    refused(diffuse, ring(8), lines=[1, 1])


def test_reading_the_items_through_the_captured_list_is_refused():
    cells = [Cell(n) for n in range(8)]

    def centre(cell):
        cell.value -= cells[0].value

    refused(centre, cells, lines=[1, 1])


def test_a_shared_object_of_the_same_class_may_be_read():
    wind = Cell(2.0)

    def blow(cell):
        cell.value += wind.value

    check(blow, [Cell(n) for n in range(8)])


def test_overlapping_views_are_refused():
    def clear(row):
        row[0] = 0

    base = np.ones(12)
    with pytest.raises(kvass.RaceError, match="overlaps"):
        kvass.map(clear, [base[n : n + 3] for n in range(8)])
    kvass.map(clear, [base[n : n + 3] for n in range(0, 12, 3)])
    assert base.tolist() == [0, 1, 1] * 4
