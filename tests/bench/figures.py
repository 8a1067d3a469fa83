"""Rounds, robust statistics, and the lines that the benchmark prints."""

import random
import statistics
import time
from fractions import Fraction
from math import ceil, comb
from typing import NamedTuple

FEWEST_FOR_AN_INTERVAL = 6
DEFAULT_SECONDS = 15
missed = []
row = None


class Estimate(NamedTuple):
    median: float
    low: float
    high: float


def estimate(values):
    """The median and its 95% interval, from order statistics: no distribution is assumed.

    Fewer than six values have no such interval, and give their range.
    """
    values = sorted(values)
    count = len(values)
    trimmed, below = 0, 1
    while Fraction(below := below + comb(count, trimmed + 1), 2**count) <= Fraction(1, 40):
        trimmed += 1
    return Estimate(statistics.median(values), values[trimmed], values[-1 - trimmed])


def divide(dividends, divisors):
    return [one / other for one, other in zip(dividends, divisors, strict=True)]


def subtract(minuends, subtrahends):
    return [one - other for one, other in zip(minuends, subtrahends, strict=True)]


def interleave(turns, seconds):
    """Calls each of the named turns once a round, in a new order, until the time is up."""
    rounds, order, shuffler = [], list(turns), random.Random(0)
    at_least = max(2, ceil(FEWEST_FOR_AN_INTERVAL * min(1, seconds / DEFAULT_SECONDS)))
    deadline = time.monotonic() + seconds
    while len(rounds) < at_least or time.monotonic() < deadline:
        shuffler.shuffle(order)
        rounds.append({name: turns[name]() for name in order})
    return rounds


def heading(text, rounds=None):
    global row
    row = text.partition(":")[0]
    print(f"\n{text}" + (f" ({len(rounds)} rounds)" if rounds else ""), flush=True)


def digits(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def show(label, values, unit="", verdict=""):
    median, low, high = estimate(values)
    spread = f"[{digits(low)}, {digits(high)}]" if low != high else ""
    line = f"  {label:<46}{digits(median):>9} {unit:<5}{spread:<22}{verdict}"
    print(line.rstrip(), flush=True)


def judge(label, values, unit, target, met, remark=""):
    if 1 < len(values) < FEWEST_FOR_AN_INTERVAL:
        remark = " (too few rounds to tell)"
    if not met:
        missed.append(f"{row}: {label}")
    show(label, values, unit, f"{target}: {'met' if met else 'MISSED'}{remark}")


def at_most(limit, label, values, unit=""):
    values = list(values)
    median, low, high = estimate(values)
    remark = " (within noise)" if low <= limit < high else ""
    judge(label, values, unit, f"at most {limit:g}", median <= limit, remark)


def not_above_noise(label, differences, unit):
    differences = list(differences)
    judge(label, differences, unit, "not told from 0", estimate(differences).low <= 0)
