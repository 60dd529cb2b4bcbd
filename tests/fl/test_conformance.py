"""The pictures that the original FL made, and the scripts that it refused."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from kvass import fl

FOLDER = Path(__file__).parent / "conformance"


def cases(name):
    listed = json.loads((FOLDER / name).read_text())
    return pytest.mark.parametrize("case", listed, ids=[case["script"] for case in listed])


def assert_picture(case, **options):
    image = case["input"] and FOLDER / case["input"]
    size = case["width"], case["height"]
    picture = fl.run(FOLDER / case["script"], image, size=size, **options)
    expected = np.asarray(Image.open(FOLDER / case["expected"]).convert("RGBA"))
    assert picture.shape == expected.shape
    assert np.abs(picture.astype(int) - expected).max() <= case["tolerance"]


@cases("cases.json")
def test_picture(case, everywhere):
    assert_picture(case)


@cases("kernel_cases.json")
@pytest.mark.parametrize("device", ["cpu", "opencl"])
def test_picture_with_opencl_kernels(case, device, opencl):
    assert_picture(case, kernels=FOLDER / "kernels", device=device)


# The line to blame, where that is not the last one.
LINES = {
    "err_no_main.fl": 1,
    "err_duplicate_function.fl": 7,
    "err_buffer_function_clash.fl": 5,
    "err_reserved_current.fl": 3,
    "err_bad_function_modifier.fl": 3,
    "err_static_dynamic.fl": 3,
    "err_nocall_nojump.fl": 3,
    "err_once_alone.fl": 3,
    "err_jump_nojump.fl": 2,
    "err_branch_static.fl": 2,
    "err_call_nocall.fl": 2,
    "err_pp_unclosed.fl": 2,
    "err_error_in_script.fl": 2,
} | {
    f"err_{name}.fl": 1
    for name in """redefine_in buffer_named_main unknown_creator no_creator define_no_colon
    missing_texture missing_script csv_texture csv_range array_no_size wfc_args wfc_array
    readonly_readwrite texture_array only_import no_import""".split()
}


@cases("errors.json")
def test_refusal(case, each_device):
    script = FOLDER / case["script"]
    with pytest.raises(fl.ScriptError) as caught:
        fl.run(script, size=(4, 4))
    (problem,) = caught.value.problems
    file, line, text, _ = problem.place
    assert line == LINES.get(script.name, len(script.read_text().splitlines()))
    assert text == Path(file).read_text().splitlines()[line - 1]
    assert Path(file).name == ("part_bad.fl" if "error_in_script" in script.name else script.name)
