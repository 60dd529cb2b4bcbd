"""Users' own instructions in OpenCL C."""

import numpy as np
import pytest
from fl_helpers import noise, refusal, render, write

import kvass
from kvass import fl

FIXED = "__global uchar* px, int3 size, int n, float top, __global uchar* on"

AWKWARD = f"""
typedef float real;
typedef unsigned char byte;
typedef __global byte* bytes;
kernel void tally({FIXED}, /* a comment (with a bracket) */ real gain,
    const byte  amount, bytes arrayOut)
{{
    int i = get_global_id(0);
    if (i == 0) arrayOut[0] = size.z;
    if (on[i % n]) px[i] = px[i] * gain + amount;
}}
__kernel void _hidden({FIXED}) {{}}
__kernel void vector({FIXED}, float2 at) {{}}
""".encode()

STOCK = f"""
#include ../utils/indexconversion.cle
#include convert/gconvert.cle int3 float3
#include shapes/masks.cle
#include interpolator/curves.cle
#include random/random.cle
#includeinl dynamic/dyn_no_arg.cle Arch Arch2
#includeinl dynamic/dyn_1_arg.cle Plus plus
#includeinl dynamic/dyn_1_arg_c.cle Plus plus
#includeinl dynamic/dyn_2_arg_c.cle Blend Mix
float plus(float u, float a) {{ return u + a; }}
__kernel void ball({FIXED})
{{
    int i = get_global_id(0);
    float3 at = int3TOfloat3(Get3DimensionalIndex(size.x, size.y, i / n)) / int3TOfloat3(size);
    px[i] = Lerp(0, 255, SphereMask(at, (float3)(0.5f), 0.33f));
}}
__kernel void grain({FIXED})
{{
    uint2 state = StartDraws(5, 6, get_global_id(0) / n);
    px[get_global_id(0)] = Draw(&state);
}}
""".encode()


def test_parameters_come_from_the_compiler(tmp_path, opencl):
    kernels, lines = write(tmp_path, a_cl=AWKWARD), []
    text = "--define array a: empty 1; Main:; Set_v 0.4; setactive 0; tally 0.5 2.5 a; print a[0]"
    picture = render(text, size=(2, 2, 3), kernels=kernels, log=lines.append, device="cpu")
    assert (picture == [102, 102, 53, 102]).all()
    assert lines == ["print: 3"]
    assert "from 0 to 255" in refusal(text.replace("2.5", "256"), kernels=kernels)
    assert "unknown instruction" in refusal("Main:; _hidden", kernels=kernels)
    with pytest.raises(fl.ScriptError, match="cannot pass the float2 'at'"):
        render("Main:; vector 1", kernels=kernels)


def test_the_stock_includes(tmp_path, opencl):
    kernels, image = write(tmp_path, mine__a_cl=STOCK), noise(3, 6, 8)
    for theirs, ours in [
        (
            "Arch; Plus_v 0.9; Plus_c_t in; Blend_c_tv in 2",
            "Arch2; Add_v 0.9; Add_c_t in; Mix_c_tv in 2",
        ),
        ("ball", "Set_v 0; sphere1 0.5 0.5 0.5 0.33"),
        ("grain", "urnd_gpu 5 6"),
    ]:
        picture = render(f"Main:; {theirs}", image, kernels=kernels)
        assert np.array_equal(picture, render(f"Main:; {ours}", image, device="cpu")), theirs


def test_a_compiler_error_is_at_the_users_line(tmp_path, opencl):
    source = f"#include utils/indexconversion.cle\n__kernel void k({FIXED})\n{{ px[0] = nope;}}"
    with pytest.raises(fl.ScriptError) as caught:
        render("Main:; k", kernels=write(tmp_path, bad_cl=source.encode()))
    (problem,) = caught.value.problems
    assert (problem.place.line, problem.place.column) == (3, 11)
    assert problem.place.file.endswith("bad.cl")
    assert "nope" in problem.message


def test_without_a_device_the_error_says_how_to_get_one(tmp_path, no_opencl_driver):
    with pytest.raises(kvass.DeviceError, match=r"need an OpenCL device.*pocl"):
        render("Main:", kernels=tmp_path)


def test_an_opencl_kernel_may_have_a_newer_name_and_spares_other_channels(tmp_path, opencl):
    (tmp_path / "a.cl").write_text(
        "__kernel void invert(__global uchar* p, int3 size, int n, float top, __global uchar* on)"
        "{ int i = get_global_id(0); if (on[i % n]) p[i] = 51; }"
    )
    text = "Main:; Set_v 0.123; setactive r; invert"
    picture = render(text, kernels=tmp_path, precision="float", dtype="f4")
    assert picture[0, 0].tolist() == pytest.approx([0.2, 0.123, 0.123, 0.123])
