"""The benchmark's intervals and verdicts, against a table of the sign test."""

import math
import runpy
from pathlib import Path

import pytest

Interval = runpy.run_path(str(Path(__file__).parents[3] / "bench/intervals.py"))["Interval"]


@pytest.mark.parametrize("count, rank", [(8, 1), (11, 1), (12, 2), (15, 3), (20, 4), (100, 37)])
def test_an_interval_has_the_ranks_of_the_sign_test_at_one_percent(count, rank):
    interval = Interval.of_median(range(count, 0, -1))
    assert (interval.low, interval.high) == (rank, count + 1 - rank)


def test_too_few_rounds_decide_nothing():
    interval = Interval.of_median([0.5] * 7)
    assert (interval.low, interval.high) == (-math.inf, math.inf)
    assert interval.verdict(1, None) == "inconclusive"


@pytest.mark.parametrize("low, high, at_most, at_least, verdict", [
    (-0.3, 0.9, 1, None, "met"), (1.1, 3, 1, None, "MISSED"), (-14, 2, 1, None, "inconclusive"),
    (-13, -10, 1, None, "inconclusive"), (100, 120, None, 100, "met"),
    (90, 99, None, 100, "MISSED"), (90, 120, None, 100, "inconclusive"), (1, 2, None, None, None)])
def test_a_verdict_needs_the_whole_interval(low, high, at_most, at_least, verdict):
    assert Interval(low, (low + high) / 2, high).verdict(at_most, at_least) == verdict
