import operator
import os
import random
import signal
import threading
from dataclasses import dataclass

import distributed
import numpy as np
import pytest
from oracle import assert_same

import kvass

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", **settings) as cluster:
        with distributed.Client(cluster) as client:
            yield client


@dataclass
class Walker:
    place: float
    path: list


def walk(walker, row):
    walker.place += random.random()
    walker.path.append(Walker(1 / (walker.path[0] - 77), []))
    row[0] += 1
    return walker.place > 5


def crowd(count):
    return [Walker(n, [n]) for n in range(count)], np.zeros((count, 1), np.uint8)


def test_order_mutations_and_random_streams_are_those_of_one_machine(client):
    outcomes = []
    for device in client, "cpu":
        random.seed(1)
        outcomes.append((kvass.map(walk, *(given := crowd(50)), device=device), given))
    assert_same(*outcomes)


def test_the_lowest_failing_item_counts_and_nothing_changes(client):
    walkers, rows = crowd(100)
    walkers[90].path = []
    with pytest.raises(ZeroDivisionError) as caught:
        kvass.map(walk, walkers, rows, device=client)
    assert caught.traceback[-1].name == "walk"
    assert walkers[:90] == crowd(90)[0] and not rows.any()


def test_reductions_and_shared_totals(client):
    total = Walker(0, [])

    def add(n):
        total.place += n
        return n / 3

    expected = kvass.reduce(operator.add, lambda n: n / 3, range(300), initial=0)
    assert kvass.reduce(operator.add, add, range(300), initial=0, device=client) == expected
    assert total.place == sum(range(300))


def spin(n):
    for _ in range(300_000):
        n = (n * 5 + 1) & 0xFFFFFFF
    return n


def test_killing_a_worker_in_mid_job_changes_nothing(client):
    expected, killed = kvass.map(spin, range(1000)), []

    def kill_a_busy_worker():
        pids = client.run(os.getpid)
        while not killed and not finished.is_set():
            killed.extend(worker for worker, tasks in client.processing().items() if tasks)
        os.kill(pids[killed[0]], signal.SIGKILL)

    finished, killer = threading.Event(), threading.Thread(target=kill_a_busy_worker)
    killer.start()
    found = kvass.map(spin, range(1000), device=client)
    finished.set()
    killer.join()
    assert killed and found == expected
