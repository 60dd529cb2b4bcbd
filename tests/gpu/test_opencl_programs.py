import numpy as np
import pyopencl as cl
import pyopencl.array
import pytest

import kvass
from kvass import backends

SOURCE = """\
#include "types.h"
__kernel void scale(__global const real *from, __global real *to, real factor, uchar shift) {
  to[get_global_id(0)] = from[get_global_id(0)] * factor + shift + BIAS;
}
__kernel void flip(__global int *data, __local int *stage, int3 add) {
  size_t me = get_local_id(0);
  stage[me] = data[me];
  barrier(CLK_LOCAL_MEM_FENCE);
  data[me] = stage[get_local_size(0) - 1 - me] + add.z;
}
__kernel void sample(__read_only image2d_t image, sampler_t sampler, __global float4 *out) {
  out[0] = read_imagef(image, sampler, (float2)(1.0f, 0.5f));
}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("my kernels")
    (made / "types.h").write_text("typedef float real;\n")
    (made / "all.cl").write_bytes(SOURCE.replace("\n", "\r\n").encode("utf-8-sig"))
    return made


@pytest.fixture
def program(folder, opencl):
    return kvass.opencl.build(folder / "all.cl", options="-D BIAS=100")


def test_numpy_device_and_image_arguments(program):
    source, target = np.arange(4, dtype=np.float32), np.zeros(8, np.float32)
    program.scale(source, target[::2], 2, 1, grid=4)
    assert target.tolist() == [101, 0, 103, 0, 105, 0, 107, 0]

    queue = kvass.opencl.queue()
    data = cl.array.to_device(queue, np.arange(4, dtype=np.int32))
    event = program.flip(data, cl.LocalMemory(16), (0, 0, 10), grid=4, group=4)
    assert data.get().tolist() == [13, 12, 11, 10] and event.profile.end >= event.profile.start

    pixels, colour = np.array([[[0, 2, 4, 6], [2, 4, 6, 8]]], np.float32), np.zeros(4, np.float32)
    image = cl.image_from_array(queue.context, pixels, 4)
    sampler = cl.Sampler(queue.context, False, cl.addressing_mode.CLAMP, cl.filter_mode.LINEAR)
    program.sample(image, sampler, colour, grid=1)
    assert colour.tolist() == [1, 3, 5, 7]


def test_arguments_are_checked_against_the_signature(program):
    floats, ints = np.zeros(4, np.float32), np.zeros(4, np.int32)
    frozen = np.broadcast_to(np.float32(0), 4)
    for error, words, kernel, args in [
        (TypeError, r"scale\(__global const float \*from, .* takes 4", "scale", (floats,)),
        (
            TypeError,
            r"float32 for `__global float \*to`, not .* int32",
            "scale",
            (floats, ints, 1, 1),
        ),
        (TypeError, "an integer for `uchar shift`", "scale", (floats, floats, 1, 1.5)),
        (OverflowError, "0 to 255", "scale", (floats, floats, 1, 256)),
        (ValueError, "read-only", "scale", (floats, frozen, 1, 1)),
        (ValueError, "overlaps", "scale", (floats[1:], floats, 1, 1)),
        (TypeError, "LocalMemory", "flip", (ints, ints, (1, 2, 3))),
        (TypeError, "3 numbers", "flip", (ints, cl.LocalMemory(16), 1)),
        (kvass.DeviceError, "local memory", "flip", (ints, cl.LocalMemory(1 << 28), (1, 2, 3))),
        (TypeError, "Image", "sample", (floats, None, floats)),
    ]:
        with pytest.raises(error, match=words):
            program.kernels[kernel](*args, grid=3)
    assert not floats.any()


def test_a_failed_build_names_the_lines(tmp_path, opencl):
    (tmp_path / "bad.h").write_text("\nint twice(int x) { return 2 * y; }\n")
    with pytest.raises(kvass.CompileError) as caught:
        kvass.opencl.build('#include "bad.h"\n\n__kernel void k() { nope = 1; }', includes=tmp_path)
    lines = str(caught.value).splitlines()
    assert lines[0].startswith(f"{tmp_path / 'bad.h'}:2:31: ") and "twice" in lines[1]
    assert lines[3].startswith("<source>:3:21: ") and lines[5].index("^") == lines[4].index("nope")


def test_an_exported_program_keeps_its_signatures(program, monkeypatch):
    exported, values = program.export(), np.ones(2, np.float32)
    loaded = kvass.opencl.load(exported)
    assert repr(loaded.flip) == "flip(__global int *data, __local int *stage, int3 add)"
    loaded.scale(values, values, 3, 0, grid=2)
    assert values.tolist() == [103, 103]
    middle = len(exported) // 2
    for damaged in b"", exported[:middle], exported[:middle] + b"oops" + exported[middle + 4 :]:
        with pytest.raises(kvass.FormatError):
            kvass.opencl.load(damaged)
    monkeypatch.setattr(backends.resolve(None), "compiler_version", "another")
    with pytest.raises(kvass.DeviceError, match="no binary for"):
        kvass.opencl.load(exported)


@pytest.mark.parametrize("sync", ["0", "1"])
def test_python_takes_its_turn_between_opencl_kernels(program, monkeypatch, sync):
    monkeypatch.setenv("KVASS_SYNC", sync)
    queue = kvass.opencl.queue()
    data, side = cl.array.to_device(queue, np.ones(2, np.float32)), cl.CommandQueue(queue.context)

    def negate():
        seen = np.empty(2, np.float32)
        cl.enqueue_copy(side, seen, data.data)
        cl.enqueue_copy(side, data.data, -seen)
        return seen.tolist()

    program.scale(data, data, 2, 0, grid=2)
    future = kvass.opencl.enqueue(negate)
    last = program.scale(data, data, 2, 0, grid=2)
    assert sync == "0" or last.command_execution_status == cl.command_execution_status.COMPLETE
    assert data.get().tolist() == [-104, -104] and future.result() == [102, 102]
