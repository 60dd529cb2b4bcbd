"""Times examples/kernels on an NVIDIA GPU against gpu_kernels.cu, and the fixed costs of calls.

It needs CuPy, which launches the CUDA C; PyTorch, whose profiler reads the GPU's own clock; OpenCV.
"""

import math
import runpy
import statistics
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

import kvass
from kvass import thread

HERE = Path(__file__).parent
EXAMPLES = {
    name: value
    for path in (HERE.parent / "examples" / "kernels").glob("*.py")
    for name, value in runpy.run_path(str(path)).items()
}


class Case(NamedTuple):
    name: str
    arrays: tuple
    """The last is the result."""
    sizes: tuple
    """What the CUDA C takes besides."""
    grid: object
    group: object

    def call(self, **options):
        EXAMPLES[self.name](*self.arrays, grid=self.grid, group=self.group, **options)


def cases():
    rng, n = np.random.default_rng(0), 2048
    matrices = *rng.random((2, n, n), np.float32), np.zeros((n, n), np.float32)
    signal = rng.random(1 << 15)
    rows = rng.random((8192, 2048), np.float32).view(np.complex64)
    picture = rng.integers(0, 80, (1200, 1600), np.uint8)
    data = rng.integers(0, 256, 1 << 27, np.uint8)
    roots = EXAMPLES["ROOTS"]
    return [
        Case("multiply", matrices, (n, n, n), (n, n), (32, 8)),
        Case("multiply_in_tiles", matrices, (n, n, n), (n, n), (32, 32)),
        Case("transform", (signal, np.zeros(len(signal), complex)), signal.shape, len(signal), 256),
        Case("fft", (rows, roots, np.zeros_like(rows)), (), 8192 * 512, 512),
        Case("sobel", (picture, np.zeros_like(picture)), picture.shape, (1600, 1200), (32, 8)),
        Case("histogram", (data, np.zeros(256, np.uint32)), data.shape, 1024 * 256, 256),
    ]


def median_us(call, seconds=0.12):
    times, end = [], time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1e6 * statistics.median(times)


def warm_us(call):
    """A kernel is compiled again for its sizes after 0.1 s of running."""
    call()
    median_us(call, 0.25)
    return median_us(call)


def by_hand(case, check=True):
    """A call of the CUDA C, with its wait."""
    import cupy

    kernel = cupy.RawModule(code=(HERE / "gpu_kernels.cu").read_text()).get_function(case.name)
    grid, group = (each if isinstance(each, tuple) else (each,) for each in (case.grid, case.group))
    groups = tuple(math.ceil(extent / size) for extent, size in zip(grid, group, strict=True))
    args = (*map(cupy.asarray, case.arrays), *map(np.int32, case.sizes))

    def call():
        kernel(groups, group, args)
        cupy.cuda.Stream.null.synchronize()

    call()
    if check:
        case.call(device="cuda")
        np.testing.assert_allclose(case.arrays[-1], args[len(case.arrays) - 1].get(), 1e-4, 1e-3)
    return call


def on_gpu_us(call):
    from torch.profiler import ProfilerActivity, profile

    with profile(activities=[ProfilerActivity.CUDA]) as recording:
        for _ in range(9):
            call()
    kernels = [each for each in recording.events() if each.device_type.name == "CUDA"]
    return statistics.median(each.time_range.elapsed_us() for each in kernels)


def row(*cells):
    texts = (f"{cell:,.1f}" if isinstance(cell, float) else cell for cell in cells)
    print("| " + " | ".join(texts) + " |", flush=True)


def table(*headings):
    print()
    row(*headings)
    print("|---|" + "--:|" * (len(headings) - 1))


@kvass.kernel
def increment(values, amount):
    values[thread.index()] += amount


def fixed_costs(every):
    import cv2

    sobel = next(case for case in every if case.name == "sobel")
    slopes, sizes = np.empty((2, 1200, 1600), np.int16), np.empty((3, 1200, 1600), np.uint8)

    def with_opencv():
        cv2.spatialGradient(sobel.arrays[0], *slopes)
        return cv2.add(*map(cv2.convertScaleAbs, slopes, sizes), sizes[2])

    def per_device(measure):
        return [measure(device) for device in ("cuda", "opencl")]

    def resident_kernel(device):
        with kvass.resident(values, device=device):
            return warm_us(lambda: increment(values, 0.5, grid=1024))

    def resident_map(device):
        with kvass.resident(values, out, device=device):
            return warm_us(lambda: kvass.map(abs, values, out=out))

    def streamed_map(device):
        kvass.map(abs, large, out=large_out, device=device)
        return median_us(lambda: kvass.map(abs, large, out=large_out, device=device))

    values, out = np.ones((2, 1024), np.float32)
    large, large_out = np.random.default_rng(0).random((2, 1 << 27), np.float32)
    cv2.setNumThreads(1)
    table("call, in µs", "CUDA", "OpenCL")
    row("a tiny kernel, resident", *per_device(resident_kernel))
    row("a tiny map, resident", *per_device(resident_map))
    row("Sobel, host to host", *per_device(lambda d: warm_us(lambda: sobel.call(device=d))))
    row("a map of 512 MiB, host to host", *per_device(streamed_map))
    print(f"\nSobel on one core of OpenCV {cv2.__version__}: {warm_us(with_opencv):,.1f} µs")
    np.testing.assert_array_equal(with_opencv()[1:-1, 1:-1], sobel.arrays[1][1:-1, 1:-1])


def whole_calls(every):
    table("whole call, in µs", "CUDA C", "Kvass", "ratio", "at first", "through OpenCL")
    for case in every:
        theirs = warm_us(by_hand(case))
        with kvass.resident(*case.arrays, device="cuda"):
            case.call()
            first, ours = median_us(case.call, 0.02), warm_us(case.call)
        with kvass.resident(*case.arrays, device="opencl"):
            row(case.name, theirs, ours, f"{theirs / ours:.2f}x", first, warm_us(case.call))


def kernels_alone(every):
    table("on the GPU's clock, in µs", "CUDA C", "Kvass", "ratio")
    for case in every:
        theirs = on_gpu_us(by_hand(case, check=False))
        with kvass.resident(*case.arrays, device="cuda"):
            case.call()
            ours = on_gpu_us(case.call)
        row(case.name, float(theirs), float(ours), f"{theirs / ours:.2f}x")


def main():
    print(*kvass.devices(kind="gpu"), sep="\n")
    every = cases()
    for part in whole_calls, fixed_costs, kernels_alone:  # profiling slows later launches
        part(every)


if __name__ == "__main__":
    main()
