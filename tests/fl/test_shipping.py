"""The cache, and saved modules, for scripts."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from fl_helpers import noise, render, write
from PIL import Image

from kvass import Error, FormatError, fl, load
from kvass.fl.fusion import formulas, kernels
from kvass.store import archive

VERSION_1 = Path(__file__).with_name("script-version-1.kvm")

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


def test_the_vocabulary_compiles_before_any_instruction_has(tmp_path):
    text = "import kvass.fl; print(kvass.map(lambda x: int(kvass.fl.sat(x)), [1.5, 300.0]))"
    write(tmp_path, a_py=text)
    assert subprocess.check_output([sys.executable, tmp_path / "a.py"], text=True) == "[1, 255]\n"


PROJECT = {
    "art__main_fl": """~include parts/levels.fl
--define parameter gain: 0.5; --define texture paper: "../paper.png"
--define array table: csv "table.csv"; --define script veil: "parts/veil.fl"
Main:; setactive 0 1 2; Set_t paper; Mul_v gain; Add_c_t Lifted; Add_c_t veil; print table[1]
~if DARK; Mul_v 0.75; ~endif""",
    "art__parts__levels_fl": "Lifted:; Set_v 0.125",
    "art__parts__veil_fl": "Main:; Set_v 0.0625",
    "art__table_csv": "3,7",
}


@pytest.fixture
def project(tmp_path):
    Image.fromarray(noise(3, 4)).save(tmp_path / "paper.png")
    return write(tmp_path, **PROJECT)


def test_a_module_runs_without_its_files_or_a_compiler(kvass, project):
    assert kvass("build art/main.fl -d DARK -o a.kvm").exit_code == 0
    wanted = fl.run("art/main.fl", defines="DARK", size=(4, 3), parameters={"gain": 1})
    shutil.rmtree("art")
    write(project, paper_png=b"no longer a picture")
    assert in_new_process("run a.kvm -p gain=1 --size 4x3", project) == "loaded"
    assert (pixels("a.png") == wanted).all()
    report = kvass("inspect a.kvm").output
    assert "parameter gain = 0.5" in report and "file art/table.csv" in report
    assert "already built" in kvass("run a.kvm -d LIGHT").output
    assert "cannot hold OpenCL" in kvass("build b.fl --kernels . -o b.kvm").output


def test_version_1_still_runs(capsys):
    program = load(VERSION_1)
    assert isinstance(program, fl.Program)
    assert program(size=(4, 3))[0, :2].tolist() == [[69, 83, 107, 0], [111, 122, 39, 0]]
    assert capsys.readouterr().out == "print: 7\n"


def edited(folder, **changes):
    """With checksums that hold."""
    old = archive.Archive.open(VERSION_1)
    members = {name: old.read(name) for name in old.manifest["members"]}
    (folder / "edited.kvm").write_bytes(archive.assemble(old.manifest | changes, members))
    return folder / "edited.kvm"


def test_a_module_reads_nothing_outside_itself(project, monkeypatch):
    monkeypatch.chdir(project)
    files = archive.Archive.open(VERSION_1).manifest["files"]
    for lost in files:
        assert Path(lost).is_file()
        with pytest.raises(FormatError, match=Path(lost).name):
            load(edited(project, files={name: files[name] for name in files if name != lost}))


@pytest.mark.parametrize(
    "changes",
    [{"files": []}, {"files": {"art/main.fl": "absent"}}, {"script": 1}, {"defines": [[]]}],
)
def test_a_bad_manifest_is_a_format_error(tmp_path, changes):
    with pytest.raises(FormatError, match="damaged"):
        load(edited(tmp_path, **changes))


def test_a_damaged_module_is_a_format_error(tmp_path):
    data = VERSION_1.read_bytes()
    for damaged in data[:-30], data[:200] + b"\0\0" + data[202:]:
        with pytest.raises(FormatError):
            load(write(tmp_path, bad_kvm=damaged) / "bad.kvm")
