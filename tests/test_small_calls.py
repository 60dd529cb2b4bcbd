"""From its second call on, a small call takes a shorter way."""

import signal
from dataclasses import dataclass

import numpy as np
import pytest
from oracle import check, check_raises

import kvass
from kvass.launch import attempts, express

GAIN = 2


@dataclass
class Tally:
    count: int
    notes: list


def note(tally, n):
    tally.count += GAIN * n
    tally.notes.append(str(10 // n))
    return tally, [n] * n


def tallies(count):
    return [Tally(n, ["x"]) for n in range(count)]


def test_small_calls_skip_the_general_way(monkeypatch):
    general, attempt = [], attempts.PlainCall.attempt
    monkeypatch.setattr(express, "MOST_SECONDS", 60)
    monkeypatch.setattr(
        attempts.PlainCall, "attempt", lambda *args: general.append(1) or attempt(*args)
    )
    for count in [4, 8] * 10:
        check(note, tallies(count), range(1, count + 1))
    assert len(general) < 10


def test_whatever_the_short_way_cannot_do_still_works(monkeypatch):
    def warm():
        for _ in range(20):
            kvass.map(note, tallies(1), range(1, 2))

    for unusual in (
        lambda: check_raises(note, tallies(4), range(-1, 3)),
        lambda: check(note, tallies(4), range(100_000, 100_004)),
        lambda: check(note, tallies(4), range(1, 9)),
        lambda: check(note, [Tally(0.5, [])] * 4, range(1, 5)),
        lambda: monkeypatch.setitem(globals(), "GAIN", 3) or check(note, tallies(4), range(1, 5)),
    ):
        warm()
        unusual()


def test_out_may_be_the_input():
    values = np.arange(3.0)
    for _ in range(4):
        assert kvass.map(lambda x: x + 1, values, out=values) is values
    assert values.tolist() == [4, 5, 6]


def test_ctrl_c_stops_a_small_call_that_never_ends():
    def halve(n):
        while n != 1:
            n //= 2
        return n

    for _ in range(4):
        assert kvass.map(halve, [5]) == [1]
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.02, 2)
            kvass.map(halve, [0])
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert kvass.map(halve, [9]) == [1]
