import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image
from typer.testing import CliRunner

from kvass.cli.main import app

ROOT = Path(__file__).parents[1]


def run(*args):
    return CliRunner().invoke(app, list(map(str, args)))


def test_demo_renders_a_picture_and_says_that_cpython_was_sampled(tmp_path):
    result = run("demo", "--size", 48, "-o", tmp_path / "picture.png")
    assert result.exit_code == 0
    assert "estimated from a sample" in result.output
    pixels = np.asarray(Image.open(tmp_path / "picture.png"))
    assert pixels.shape == (48, 48, 3)
    assert pixels[0, 0, 2] > pixels[0, 0, 0]  # the sky is blue


def test_an_error_is_one_message_and_status_1(tmp_path):
    result = run("demo", "--device", "abacus", "-o", tmp_path / "picture.png")
    assert (result.exit_code, type(result.exception)) == (1, SystemExit)
    assert "unknown device 'abacus'" in result.output


def test_devices_lists_the_cpu():
    assert "cpu" in run("devices").output.split()


def test_importing_loads_no_compiler():
    script = (
        "import sys, kvass.cli.main; print({'llvmlite', 'pyopencl', 'kvass.ir'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_packaging_puts_the_demo_in_the_wheel(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path)
    script = "import kvass.cli.main as main; print(main.__file__); main.app()"
    command = [sys.executable, "-c", script, "demo", "--size", "16"]
    output = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert output.partition("\n")[0].count(str(tmp_path)) >= 1
    assert (tmp_path / "kvass_examples" / "raytracer.py").exists()
    assert (tmp_path / "kvass-demo.png").exists()
