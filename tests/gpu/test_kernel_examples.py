import re
import runpy
from pathlib import Path

import pytest

PROGRAMS = sorted((Path(__file__).parents[2] / "examples" / "kernels").glob("*.py"))


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_it_agrees_with_numpy(path, accelerator, capsys):
    runpy.run_path(str(path), run_name="__main__")
    assert "agree with NumPy's" in capsys.readouterr().out


@pytest.mark.parametrize("subject", ["@kvass.kernel", "kvass.opencl.build"])
def test_the_programs_in_the_manual_run_on_opencl(subject, opencl, tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "gpu.md").read_text(encoding="utf-8")
    (program,) = [
        each for each in re.findall(r"(?s)```python\n(.*?)```", manual) if subject in each
    ]
    (tmp_path / "program.py").write_text(program)
    assert "assert" in program and runpy.run_path(str(tmp_path / "program.py"))
