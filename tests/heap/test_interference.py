from dataclasses import dataclass

import numpy as np
import pytest
from oracle import check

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


def refused(fn, *iterables, match):
    with pytest.raises(kvass.RaceError, match=match) as caught:
        kvass.map(fn, *iterables)
    assert caught.traceback[-1].name == fn.__name__


def test_writing_to_a_captured_object_is_refused():
    total, log, counts = Cell(0), [], np.zeros(4)

    def add(n):
        total.value += n

    def note(n):
        log.append(n)

    def count(n):
        counts[n % 2] += 1

    refused(add, range(8), match="Cell.value")
    refused(note, range(8), match="a list")
    refused(count, range(8), match="an array")
    assert (total.value, log, counts.sum()) == (0, [], 0)


def test_an_item_listed_twice_is_refused():
    def bump(cell):
        cell.value += 1

    cells = [Cell(n) for n in range(8)]
    refused(bump, [*cells, cells[2]], match="items 2 and 8")
    assert [cell.value for cell in cells] == list(range(8))


def test_a_part_that_two_items_reach_is_refused():
    def bump(cell):
        cell.other.other.value += 1

    cells = [Cell(0, other=Cell(0, other=Cell(n))) for n in range(8)]
    check(bump, cells)
    cells[6].other = cells[1].other
    refused(bump, cells, match="Cell.value")


def test_a_part_inside_a_shared_tuple_is_refused():
    def note(pair):
        pair[1].append(pair[0])

    refused(note, [(1, [])] * 4, match="a list")


def test_reading_a_neighbours_field_while_writing_another():
    def pull(cell):
        cell.force = cell.other.value - cell.value

    check(pull, ring(8))


def test_reading_a_field_that_a_neighbour_writes_is_refused():
    def diffuse(cell):
        cell.value = cell.other.value

    refused(diffuse, ring(8), match=f"also used at line {diffuse.__code__.co_firstlineno + 1}")


def test_reading_the_items_through_the_captured_list_is_refused():
    cells = [Cell(n) for n in range(8)]

    def centre(cell):
        cell.value -= cells[0].value

    refused(centre, cells, match="Cell.value")


def test_a_shared_object_of_the_same_class_may_be_read():
    wind = Cell(2.0)

    def blow(cell):
        cell.value += wind.value

    check(blow, [Cell(n) for n in range(8)])


def test_overlapping_views_are_refused():
    def clear(row):
        row[0] = 0

    base = np.ones(12)
    refused(clear, [base[n : n + 3] for n in range(8)], match="an array")
    refused(clear, np.lib.stride_tricks.as_strided(base, (8, 3), (8, 8)), match="an array")
    kvass.map(clear, [base[n : n + 3] for n in range(0, 12, 3)])
    assert base.tolist() == [0, 1, 1] * 4
