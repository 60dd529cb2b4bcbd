import pytest

from kvass.fl import table


@pytest.fixture(autouse=True)
def restore_the_table():
    before = dict(table.INSTRUCTIONS)
    yield
    table.INSTRUCTIONS.clear()
    table.INSTRUCTIONS.update(before)
    table.CHECKS.clear()
