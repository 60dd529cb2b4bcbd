"""Counts bytes. Each group counts its share in local memory, and adds that to the total once."""

import numpy as np

import kvass
from kvass import thread

BINS = 256


@kvass.kernel
def histogram(data, counts):
    """A group has a thread for each bin."""
    mine, ours = thread.local_index(), thread.local_array(BINS, np.uint32)
    ours[mine] = 0
    thread.barrier()
    for position in range(thread.index(), len(data), thread.grid_size()):
        thread.atomic_add(ours, data[position], 1)
    thread.barrier()
    thread.atomic_add(counts, mine, ours[mine])


if __name__ == "__main__":
    data = np.random.default_rng(0).integers(0, BINS, 100_000, np.uint8)
    counts = np.zeros(BINS, np.uint32)
    with kvass.resident(data, counts):
        for _ in range(3):
            histogram(data, counts, grid=16 * BINS, group=BINS)
    np.testing.assert_array_equal(counts, 3 * np.bincount(data))
    print("The counts agree with NumPy's.")
