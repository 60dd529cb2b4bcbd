"""One table row per trade, tags for payoffs, and running statistics instead of path lists."""

import math
import runpy
from pathlib import Path

import numpy as np
from numba import njit, prange

ORIGINAL = runpy.run_path(str(Path(__file__).parents[2] / "examples" / Path(__file__).name))
VANILLA, ASIAN, LOOKBACK, DIGITAL = range(4)
U = np.uint64


@njit(error_model="numpy")
def uniform(x):
    x ^= x >> U(12)
    x ^= x << U(25)
    x ^= x >> U(27)
    return x, np.int64((x * U(0x2545F4914F6CDD1D)) >> U(11)) * 2.0**-53


@njit(error_model="numpy")
def price(terms, style, is_call, trade_id, rate, steps, cash):
    spot, vol, expiry, strike, lower, upper, rebate = terms
    state = U(trade_id) * U(0x9E3779B97F4A7C15) + U(1)
    spare, has_spare = 0.0, False
    dt = expiry / steps
    drift, shock = (rate - 0.5 * vol * vol) * dt, vol * math.sqrt(dt)
    for p in range(len(cash)):
        level = low = high = spot
        total = 0.0
        for _ in range(steps):
            if has_spare:
                z = spare
            else:
                state, u = uniform(state)
                state, v = uniform(state)
                radius, angle = math.sqrt(-2 * math.log(1 - u)), 2 * math.pi * v
                z, spare = radius * math.cos(angle), radius * math.sin(angle)
            has_spare = not has_spare
            level *= math.exp(drift + shock * z)
            low, high, total = min(low, level), max(high, level), total + level
        if style == ASIAN:
            level = total / steps
        elif style == LOOKBACK:
            level = high if is_call else low
        paid = max(level - strike if is_call else strike - level, 0.0)
        if style == DIGITAL:
            paid = 10.0 if paid > 0 else 0.0
        cash[p] = rebate if low <= lower or high >= upper else paid
    mean, squares = cash.sum() / len(cash), 0.0
    for c in cash:
        squares += (c - mean) ** 2
    discount = math.exp(-rate * expiry)
    return discount * mean, discount * math.sqrt(squares / (len(cash) - 1) / len(cash))


@njit(parallel=True, error_model="numpy")
def kernel(terms, tags, rate, paths, steps):
    out = np.empty((len(terms), 2))
    for i in prange(len(terms)):
        cash = np.empty(paths)
        out[i, 0], out[i, 1] = price(
            terms[i], tags[i, 0], tags[i, 1], tags[i, 2], rate, steps, cash
        )
    return out


def flatten(fn, items):
    terms, tags = [], []
    for trade in items:
        payoff, barrier = trade.payoff, (-math.inf, math.inf, 0.0)
        if hasattr(payoff, "underlying"):
            lower = -math.inf if payoff.lower is None else payoff.lower
            upper = math.inf if payoff.upper is None else payoff.upper
            payoff, barrier = payoff.underlying, (lower, upper, payoff.rebate)
        style = ["Vanilla", "Asian", "Lookback", "Digital"].index(type(payoff).__name__)
        terms.append((trade.spot, trade.vol, trade.expiry, payoff.strike, *barrier))
        tags.append((style, payoff.kind == "call", trade.trade_id))
    pricer = fn.__self__
    return np.array(terms), np.array(tags), pricer.rate, pricer.paths, pricer.steps


def unpack(raw):
    return [tuple(row) for row in raw.tolist()]


def prepare(n, seed=0):
    args = flatten(*ORIGINAL["make"](n, seed))
    return lambda: kernel(*args)
