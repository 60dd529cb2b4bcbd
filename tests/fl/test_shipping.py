"""The cache, and saved modules, for scripts."""

import os
import subprocess
import sys

import numpy as np
import pytest
from fl_helpers import render, write
from PIL import Image

from kvass import Error, fl
from kvass.fl.fusion import formulas, kernels

REPORTING = """
import sys
from kvass.cli.main import app
app(standalone_mode=False)
compiler = "kvass.python", "kvass.library", "kvass.passes"
print("compiled" if any(name in sys.modules for name in compiler) else "loaded")
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("KVASS_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("KVASS_CACHE_SIZE")


def in_new_process(line, folder):
    """Whether the command imported the compiler."""
    command = [sys.executable, "-c", REPORTING, *line.split()]
    return subprocess.check_output(command, cwd=folder, env=os.environ, text=True).split()[-1]


def pixels(path):
    return np.asarray(Image.open(path))


def test_a_second_run_imports_no_compiler_even_with_other_numbers(cache, tmp_path):
    text = "Main:; setactive 0 1 2 3; fill {}; Add_v 0.125; gaussian_blur 1.5"
    for level, outcome in (0.25, "compiled"), (0.5, "loaded"):
        write(tmp_path, a_fl=text.format(level))
        assert in_new_process("run a.fl --size 4x3", tmp_path) == outcome
        assert (pixels(tmp_path / "a.png") == render(text.format(level))).all()


def test_a_users_instruction_never_goes_stale(cache):
    for divisor in 2, 5, 0, 2, 0:
        formulas._formulas.clear()
        kernels.kernels_for.cache_clear()

        @fl.instruction
        def share(position: fl.Position):
            return 100 // (int(position.x) + divisor)  # noqa: B023

        if divisor:
            assert render("Main:; share")[0, 0, 0] == 100 // divisor
        else:
            with pytest.raises(Error, match="share raised ZeroDivisionError, at line"):
                render("Main:; share")
