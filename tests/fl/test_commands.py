"""`kvass run` and `kvass check`, and the documents that come from the code."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from fl_helpers import noise, write
from PIL import Image

from kvass import fl
from kvass.fl import reference
from kvass.fl.fusion import kernels

ROOT = Path(__file__).parents[2]


def test_run(kvass, tmp_path):
    write(
        tmp_path, a_fl="~warning mind; Main:; ~if A B; setactive 0; ~endif; rnd; Flip; print done"
    )
    Image.fromarray(noise(6, 8)).save("in.png")
    result = kvass("run a.fl -i in.png -o out.png --seed 3 -d A -d B --device cpu")
    assert result.exit_code == 0
    assert result.output.count("warning:") == 1
    assert "print: done" in result.output
    expected = fl.run("a.fl", "in.png", seed=3, defines=["A", "B"])
    assert np.array_equal(Image.open("out.png"), expected)


@pytest.mark.parametrize(
    ("options", "name", "format", "size"),
    [
        ("", "a.png", "PNG", (256, 256)),
        ("--size 8x4x3 -o v.bmp", "v.bmp", "BMP", (8, 12)),
        ("--size 8X4 -o v.JPG", "v.JPG", "JPEG", (8, 4)),
    ],
)
def test_outputs(kvass, tmp_path, options, name, format, size):
    write(tmp_path, a_fl="Main:; Set_v 1")
    assert kvass(f"run a.fl {options}").exit_code == 0
    with Image.open(name) as image:
        assert (image.format, image.size, np.min(image)) == (format, size, 255)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run bad.fl -o old.png", "bad.fl:2:1: error: unknown instruction 'Flpi'"),
        ("run late.fl -o old.png", "late.fl:3:1: error: division by zero"),
        ("check a.fl late.fl", "late.fl:3:1: error: division by zero"),
        ("run absent.fl", "cannot read absent.fl"),
        ("run old.png", "not UTF-8 text"),
        ("run a.fl -i a.fl -o old.png", "cannot read the image"),
        ("run a.fl --size big", "WxH"),
        ("run a.fl --size 99999x99999", "out of range"),
        ("run a.fl -o a.fl", "must end in"),
        ("run a.fl -o absent/a.png", "no folder"),
        ("run a.fl --device tpu", "unknown device"),
        ("run old.fl", "replace its own input"),
    ],
)
def test_failures(kvass, tmp_path, line, message):
    write(tmp_path, a_fl="Main:", bad_fl="Main:; Flpi", late_fl="Main:; def v 1; divide v 0")
    write(tmp_path, old_fl='--define texture t: "old.png"; Main:')
    Image.fromarray(noise(2, 2)).save("old.png")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    result = kvass(line)
    assert result.exit_code == 1
    assert message in result.output
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_check_points_at_traps(kvass, tmp_path):
    write(tmp_path, a_fl="Main:; print quiet; gradient_v 0 1")
    result = kvass("check a.fl")
    assert result.exit_code == 0
    assert "a.fl:3:1: warning: gradient_v runs from left to right" in result.output
    assert "quiet" not in result.output


@pytest.mark.parametrize(
    "script", sorted((ROOT / "examples/fl").glob("*.fl")), ids=lambda p: p.name
)
def test_examples(script):
    image = noise(40, 40)
    picture = fl.run(script, image)
    assert (picture == fl.run(script, image, fuse=False)).all()
    assert (picture != image).mean() > 0.5


def test_the_instruction_reference_is_current():
    assert (ROOT / "docs/fl-instructions.md").read_text(encoding="utf-8") == reference.page()


def test_the_manuals_examples_run(kvass, tmp_path, monkeypatch):
    monkeypatch.setattr(kernels, "_WORTH_OPTIMISING", np.inf)
    text = "".join((ROOT / f"docs/{page}.md").read_text("utf-8") for page in ("fl", "fl-extending"))
    blocks = re.findall(r"```(\w*)\n(.*?)```", text, re.DOTALL)
    wall, vignette, dots = (code for language, code in blocks if not language and "Main:" in code)
    python = "\n".join(code for language, code in blocks if language == "python")
    write(tmp_path, wall_fl=wall.encode(), vignette_fl=vignette, dots_fl=dots, manual_py=python)
    Path("photos").mkdir()
    for path in ("photo.jpg", "photos/a.jpg"):
        Image.fromarray(noise(6, 8)[..., :3]).save(path)
    for line in re.findall(r"^kvass ([^#\n]*)", text.partition("## The command line")[0], re.M):
        assert kvass(line).exit_code == 0, line
    assert all(Path(name).exists() for name in ("wall_normal.png", "grey_height.png", "out/a.jpg"))
    assert fl.run("dots.fl", size=(10, 2))[1, :, 0].tolist() == [0, 255] * 5
    names = runpy.run_path(str(tmp_path / "manual.py"))
    assert np.array_equal(names["pixels"], Image.open("result.png"))
    assert names["heights"].shape == (512, 512)
    assert names["volume"].shape == (16, 64, 64, 4)
    assert names["sheared"].shape == (6, 8, 4)


def test_fl_is_imported_on_first_use():
    code = "import sys, kvass.cli.main; assert 'numpy' not in sys.modules; kvass.fl.run"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
