"""Measures what a Dask cluster adds to a call, on a LocalCluster of two processes.

python benchmarks/cluster.py
"""

import statistics
import time

import distributed
import numpy as np

import kvass

WORKERS, CHUNKS = 2, 8


def churn(seed, rounds):
    for _ in range(rounds):
        seed = (seed * 1664525 + 1013904223) & 0xFFFFFFFF ^ seed >> 7
    return seed


def milliseconds(count, rounds, device):
    seeds, out, times = np.arange(count).tolist(), np.empty(count, np.int64), []
    for _ in range(7):
        start = time.perf_counter()
        kvass.map(lambda seed: churn(seed, rounds), seeds, out=out, device=device)
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[2:])


def main():
    settings = {"n_workers": WORKERS, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", **settings) as cluster,
        cluster.get_client() as client,
    ):
        print("| items | rounds each | this process | cluster | added | for each chunk |")
        print("|--:|--:|--:|--:|--:|--:|")
        for count, rounds in (1000, 1_000_000), (1000, 10), (1_000_000, 10):
            here, there = (milliseconds(count, rounds, device) for device in ("cpu", client))
            cells = here, there, there - here, (there - here) / CHUNKS
            print(f"| {count:,} | {rounds:,} |", " | ".join(f"{each:.1f}" for each in cells), "|")


if __name__ == "__main__":
    main()
