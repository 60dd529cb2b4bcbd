"""The Fourier transform: straight from its definition, and as an FFT of each row of a matrix."""

import math

import numpy as np

import kvass
from kvass import thread

STAGES = 10
LENGTH = 1 << STAGES
HALF = LENGTH // 2
ROOTS = np.exp(-2j * np.pi * np.arange(HALF) / LENGTH).astype(np.complex64)


@kvass.kernel
def transform(signal, spectrum):
    frequency = thread.index()
    step = -2 * math.pi * frequency / len(signal)
    real = imaginary = 0.0
    for time in range(len(signal)):
        angle = step * time
        real = thread.fma(signal[time], np.cos(angle), real)
        imaginary = thread.fma(signal[time], np.sin(angle), imaginary)
    spectrum[frequency] = complex(real, imaginary)


@kvass.kernel
def fft(signals, roots, spectra):
    """Stockham's FFT. A group takes one row, and each of its threads a pair of points."""
    me, row = thread.local_index(), thread.group_index()
    points = thread.local_array(LENGTH, np.complex64)
    even, odd = signals[row, me], signals[row, me + HALF]
    for stage in range(STAGES):
        span = 1 << stage
        within = me & (span - 1)
        odd *= roots[within * (HALF >> stage)]
        first = me // span * 2 * span + within
        points[first], points[first + span] = even + odd, even - odd
        thread.barrier()
        even, odd = points[me], points[me + HALF]
        thread.barrier()
    spectra[row, me], spectra[row, me + HALF] = even, odd


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    signal, spectrum = rng.random(300), np.empty(300, complex)
    transform(signal, spectrum, grid=300)
    np.testing.assert_allclose(spectrum, np.fft.fft(signal), atol=1e-9)

    signals = rng.random((4, 2 * LENGTH), np.float32).view(np.complex64)
    spectra = np.empty_like(signals)
    fft(signals, ROOTS, spectra, grid=4 * HALF, group=HALF)
    np.testing.assert_allclose(spectra, np.fft.fft(signals), atol=1e-3)
    print("Both transforms agree with NumPy's.")
