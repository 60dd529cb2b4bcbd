import os
import subprocess
import sys

import pytest
from oracle import check, check_raises
from typer.testing import CliRunner

import kvass
from kvass.cli.main import app
from kvass.store import cache

HELPERS = """
import enum
from dataclasses import dataclass, field
from typing import NamedTuple

SCALE = 2
TABLE = [1, 2]

class Mode(enum.Enum):
    LOW = 1
    HIGH = 2

class Pair(NamedTuple):
    left: int
    right: int = 5

class Base:
    def size(self):
        return 1

@dataclass
class Box(Base):
    value: int
    extra: int = field(default_factory=lambda: 3)

    @property
    def double(self):
        return 2 * self.value

def helper(n, offset=1):
    return 10 // (n - 7) + offset

def unrelated():
    return 1
"""
MAIN = """
import test_helpers as h

def work(n):
    box = h.Box(n)
    total = h.helper(n) * h.SCALE + h.TABLE[0] + box.double + box.size() + box.extra
    return total, h.Pair(n), h.Mode(1 + n % 2), box, isinstance(box, h.Base)
"""


@pytest.fixture
def warm(project):
    project.write(test_helpers=HELPERS, test_main=MAIN)
    check(project.start("test_main").work, range(4))
    return project


def test_comments_unrelated_functions_and_data_still_hit(warm):
    warm.edit("test_helpers", "def unrelated():\n    return 1", "def unrelated():\n    return 2")
    warm.edit("test_helpers", "offset=1):\n", "offset=1):\n    # why\n\n")
    warm.edit("test_helpers", "TABLE = [1, 2]", "# more\nTABLE = [9]")
    warm.edit("test_main", "    total", "    # sum\n    total")
    main = warm.start("test_main")
    check(main.work, range(4))
    check_raises(main.work, range(8))
    assert warm.compilations == 0


def test_every_kind_of_edit_is_noticed(warm):
    edits = [
        ("+ offset", "- offset"),
        ("offset=1", "offset=4"),
        ("SCALE = 2", "SCALE = 2.0"),
        ("LOW = 1\n    HIGH = 2", "HIGH = 2\n    LOW = 1"),
        ("right: int = 5", "right: int = 6"),
        ("lambda: 3", "lambda: 4"),
        ("2 * self.value", "3 * self.value"),
        ("    @property", "    def size(self):\n        return 8\n    @property"),
        ("class Box(Base)", "class Box"),
    ]
    for edit in edits:
        warm.edit("test_helpers", *edit)
        check(warm.start("test_main").work, range(4))
        assert warm.compilations == 1, edit


def test_local_classes_closures_and_new_types(project):
    source = """
def make(gain):
    class Local:
        def __init__(self, n):
            self.n = n
    inner = lambda item: item.n * gain
    return (lambda item: Local(inner(item)).n), Local
"""
    project.write(test_local=source)
    for gain, compilations in (2, 1), (3, 0), (0.5, 1), (4, 0), (1.5, 0):
        function, cls = project.start("test_local").make(gain)
        assert kvass.map(function, [cls(1), cls(2)]) == [gain, 2 * gain]
        assert project.compilations == compilations


def test_a_program_that_hoped_in_vain_is_not_kept(project, each_device):
    project.write(test_sums="totals = {0: 0}\ndef add(n):\n    totals[0] += n\n")
    for is_first in True, False:
        module = project.start("test_sums")
        kvass.map(module.add, range(10))
        assert (module.totals, bool(project.compilations)) == ({0: 45}, is_first)


def test_a_damaged_or_missing_file_costs_a_rebuild(project, cache_folder):
    project.write(test_small="def f(n):\n    return n + 1\n")
    assert kvass.map(project.start("test_small").f, [1]) == [2]
    for index, path in enumerate(
        sorted(cache_folder.glob("*/*"), key=lambda p: "program" in p.name)
    ):
        data = path.read_bytes()
        path.write_bytes([data[: len(data) // 2], data[:-1] + b"?", b""][index % 3])
        assert kvass.map(project.start("test_small").f, [1]) == [2]
        assert project.compilations == ("program" in path.name)


def test_a_folder_that_cannot_be_written_is_no_obstacle(cache_folder):
    cache_folder.write_text("a file is in the way")
    assert kvass.map(lambda n: n - 1, [1]) == [0]


def test_the_size_is_capped_and_other_files_are_spared(cache_folder, monkeypatch):
    monkeypatch.setenv("KVASS_CACHE_SIZE", "1")
    cache_folder.mkdir()
    (cache_folder / "notes.kvc").write_text("mine")
    for index in range(30):
        cache.write(cache.file(cache.place(index), "x"), None, [os.urandom(100_000)])
    assert 500_000 < cache.usage()[1] <= 1 << 20
    assert cache.read(cache.file(cache.place(29), "x"))
    assert str(cache_folder) in CliRunner().invoke(app, ["cache"]).output
    assert CliRunner().invoke(app, ["cache", "--clear"]).exit_code == 0
    assert [path.name for path in cache_folder.iterdir()] == ["notes.kvc"]


SCRIPT = """
import os, pathlib, sys
import kvass

def f(n):
    return n * n

def die_halfway(path, data):
    with open(path, "wb") as file:
        file.write(data[: len(data) // 2])
    os._exit(9)

if sys.argv[1:]:
    pathlib.Path.write_bytes = die_halfway
print(kvass.map(f, range(4)), [m for m in ("kvass.python", "kvass.passes") if m in sys.modules])
"""


def test_a_killed_writer_then_eight_cold_starts_then_a_warm_one(project):
    project.write(script=SCRIPT)
    command = [sys.executable, str(project.folder / "script.py")]
    assert subprocess.run([*command, "die"]).returncode == 9
    starts = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(8)]
    assert all(each.communicate()[0].startswith("[0, 1, 4, 9]") for each in starts)
    assert subprocess.check_output(command, text=True) == "[0, 1, 4, 9] []\n"
