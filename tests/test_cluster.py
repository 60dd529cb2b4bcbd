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
from PIL import Image
from typer.testing import CliRunner

import kvass
from kvass.cli.main import app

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


def test_a_batch_of_pictures_needs_no_shared_disk(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # the workers stay where they were, so no path holds for them
    os.mkdir("in")
    for name in range(6):
        Image.new("RGB", (4, 3), (40 * name, 9, 0)).save(f"in/{name}.png")
    (tmp_path / "in/bad.png").write_text("no picture")
    (tmp_path / "half.fl").write_text("Half:\nSet_t in\nMul_v 0.5")
    (tmp_path / "a.fl").write_text("~include half.fl\nMain:\nSet_t Half\nprint done")

    def run(line):
        return CliRunner().invoke(app, f"run a.fl -i in {line}".split(), catch_exceptions=False)

    address = client.scheduler.address
    for result in run("-o here"), run(f"-o there --cluster {address}"):
        assert result.exit_code == 1 and "6/7 done" in result.output
        assert "cannot read the image in/bad.png: unknown format" in result.output
        assert result.output.count("print: done") == 6
    here, there = (
        {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}
        for name in ("here", "there")
    )
    assert here == there
    assert "would replace its own input" in run(f"-o in --cluster {address}").output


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
