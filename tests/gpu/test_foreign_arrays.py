import operator

import numpy as np
import pytest

import kvass
from kvass import thread


@kvass.kernel
def scale(source, target, factor):
    x, y = thread.index()
    target[y, x] = source[y, x] * factor


class Tensor:
    """Shares its memory through DLPack alone."""

    def __init__(self, array, kind=1):
        self.array, self.kind = array, kind

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.kind, 0


def test_host_tensors_are_used_where_they_lie():
    source, out = Tensor(np.arange(5.0)), Tensor(np.zeros(5))
    assert kvass.map(lambda x: x * x, source, out=out) is out
    assert out.array.tolist() == [0, 1, 4, 9, 16]
    with pytest.raises(kvass.DeviceError, match="is on cuda:0, and the call runs on cpu"):
        kvass.map(abs, Tensor(np.zeros(1), kind=2), device="cpu")
    with pytest.raises(kvass.DeviceError, match="cannot share memory"):
        kvass.map(abs, Tensor(np.zeros(1), kind=8))


def test_a_kernel_takes_pyopencl_arrays(opencl, monkeypatch):
    import pyopencl.array

    monkeypatch.delenv("KVASS_DEVICE")
    values = np.arange(12, dtype=np.float32).reshape(4, 3)
    source = pyopencl.array.to_device(kvass.opencl.queue(), values)
    target = pyopencl.array.to_device(kvass.opencl.queue(), values * 0)
    scale(source[1:], target[:3], 2.0, grid=(3, 3))
    assert (target.get()[:3] == 2 * values[1:]).all()
    with pytest.raises(kvass.DeviceError, match="only a kernel"):
        kvass.map(sum, source)


@pytest.fixture(params=["torch", "cupy", "jax"])
def upload(request, cuda, monkeypatch):
    monkeypatch.delenv("KVASS_DEVICE")  # the arrays choose the device
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    library = pytest.importorskip(request.param)
    if request.param == "jax":
        return library.numpy.array
    return library.array if request.param == "cupy" else lambda a: library.tensor(a, device="cuda")


def test_cuda_arrays_go_in_and_come_out(upload):
    values = np.arange(12, dtype=np.float32).reshape(4, 3)
    source, target = upload(values), upload(np.zeros((3, 4), np.float32))
    scale(source.T, target, 2.0, grid=(4, 3))
    assert target.tolist() == (2 * values.T).tolist()

    offsets, pairs = {"a": 1, "b": 2}, upload(np.zeros((4, 2), np.int32))
    kvass.map(lambda key, row: (offsets[key], row.sum()), "abab", source, out=pairs)
    assert pairs.tolist() == [[1, 3], [2, 12], [1, 21], [2, 30]]
    assert kvass.reduce(operator.add, max, source, initial=0) == 26

    # The list outgrows its arena, so the call is run again, and must see the same input.
    line = upload(np.arange(4, dtype=np.float32))
    assert kvass.map(lambda x: len([0] * int(1000 * x)) + 1, line, out=line) is line
    assert line.tolist() == [1, 1001, 2001, 3001]
    with kvass.resident(line, source):
        for _ in range(3):
            kvass.map(lambda x, row: x + row[0], line, source, out=line)
    assert (line + 0).tolist() == [1, 1010, 2019, 3028]
    with pytest.raises(ValueError, match="read-only"):
        kvass.map(lambda row: row.fill(0), source)


def test_a_call_waits_for_the_cuda_stream_that_fills_its_input(cuda):
    torch = pytest.importorskip("torch")
    source, target = torch.zeros(2, 64, 64, device="cuda")
    scale(source, target, 2.0, grid=(64, 64))
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        source.fill_(3)
        scale(source, target, 2.0, grid=(64, 64))
    assert (target == 6).all()
