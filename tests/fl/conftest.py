import pytest
from typer.testing import CliRunner

from kvass.cli.main import app
from kvass.fl import table


@pytest.fixture(autouse=True)
def restore_the_table():
    before = dict(table.INSTRUCTIONS)
    yield
    table.INSTRUCTIONS.clear()
    table.INSTRUCTIONS.update(before)
    table.CHECKS.clear()


@pytest.fixture
def kvass(tmp_path, monkeypatch):
    """Runs a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False)
