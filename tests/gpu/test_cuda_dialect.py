"""NVRTC needs no GPU, so every machine can check that the generated CUDA compiles."""

import math
import os
import re

import numpy as np
import pytest

import kvass
from kvass import backends, thread
from kvass.backends.base import DeviceInfo
from kvass.backends.cuda.dialect import CUDA


@pytest.fixture
def nvrtc(monkeypatch):
    """A device that compiles and cannot run. It keeps the machine code."""
    from kvass.backends.accelerator import Accelerator

    if not os.environ.get("KVASS_TESTS_NEED_NVRTC"):
        pytest.importorskip("cuda.core", reason="pip install 'kvass[cuda]'")
    from kvass.backends.cuda import compiler

    class Compiled(Exception):
        pass

    class Offline(Accelerator):
        title, dialect, compiler_version = "CUDA", CUDA, compiler.version()
        load = pinned = copy = copy_out = None

        def compile(self, source, parameters):
            raise Compiled(source, compiler.compile_for(source, 90))

        def buffer(self, size):
            return 0

        def copy_in(self, buffer, offset, data):
            pass

        def mailbox(self, words):
            return 0, None

    limits = {"local_memory": 48 << 10, "max_group_size": 1024}
    device = Offline(DeviceInfo("cuda:7", "gpu", "none", 1, True, 1 << 30, 1 << 30, **limits))
    monkeypatch.setitem(backends._named, "cuda:7", device)

    def compile_call(call, *args, **options):
        with pytest.raises(Compiled) as caught:
            call(*args, device="cuda:7", **options)
        source, binary = caught.value.args
        assert binary.startswith(b"\x7fELF")
        return source

    return compile_call


def depth(n):
    return 0 if n < 2 else 1 + max(depth(n // 2), depth(n // 3))


def everything(n, x, small):
    words = {f"{k}": pow(k, n, 2**61 - 1) for k in range(n)}
    try:
        wave = math.erf(x) + math.atan2(x, n) + x**2.5 + math.fmod(x, 0.3) + math.ldexp(x, n)
    except ValueError:
        wave = -math.inf
    return sorted(words.values()), depth(n), wave, np.sqrt(np.float32(small)), small * small


def test_a_map_compiles(nvrtc):
    source = nvrtc(kvass.map, everything, [5], [0.5], np.ones(1, np.int8))
    assert "__global__" in source and "mul_hi" in source


def test_a_chain_too_deep_for_braces_compiles(nvrtc, tmp_path):
    arms = "".join(f"    elif n == {k}:\n        return depth(n) // n\n" for k in range(1, 120))
    path = tmp_path / "deep.py"
    path.write_text(f"def deep(n):\n    if n < 0:\n        return 0\n{arms}    return 1\n")
    namespace = {"depth": depth}
    exec(compile(path.read_text(), path, "exec"), namespace)
    assert "__global__" in nvrtc(kvass.map, namespace["deep"], [1])


def test_a_kernel_compiles(nvrtc):
    @kvass.kernel
    def cooperate(arrays, locks):
        (x, _), shared = thread.local_index(), thread.local_array(32, np.int32)
        own = thread.private_array(4, np.float32)
        shared[x] = locks[x]
        thread.barrier()
        own[x % 4] = thread.fma(np.float32(thread.atomic_xor(shared, 0, x)), 2, 1)
        for cells in arrays:
            thread.atomic_add(cells, 0, thread.atomic_min(cells, 1, x))
            thread.atomic_compare_exchange(cells, 2, thread.atomic_exchange(cells, 3, 1), 2)
        with thread.lock(locks):
            arrays[4][0] += own[0]

    arrays = tuple(np.zeros(4, code) for code in "iIqQfd")
    source = nvrtc(cooperate, arrays, arrays[0], grid=(32, 2), group=(32, 2))
    assert all(word in source for word in ("__shared__", "__syncthreads_or", "__threadfence"))


def test_nvrtc_keeps_a_loop_that_tests_its_counter_against_its_start(nvrtc):
    from cuda.bindings import nvrtc as api

    @kvass.kernel
    def fill(values, start, stop):
        at = start
        while start <= at < stop:
            values[0] = values[0] * 3 + 1
            at += 1

    source = nvrtc(fill, np.zeros(1), 2**40, 2**41, grid=1)
    program = api.nvrtcCreateProgram(source.encode(), b"fill.cu", 0, [], [])[1]
    api.nvrtcCompileProgram(program, 1, [b"-arch=compute_90"])
    ptx = bytes(api.nvrtcGetPTXSize(program)[1])
    api.nvrtcGetPTX(program, ptx)
    assert re.search(rb"(?s)(\$L\w+):.*bra\S*\s+\1;", ptx)  # a branch backwards
