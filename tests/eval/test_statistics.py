import numpy as np
import pytest

from schedlab.eval.statistics import Bootstrap
from schedlab.traces.splits import Splits


@pytest.mark.parametrize("jobs", [20_000, 60_000, 400_000])
def test_intervals_cover_the_truth_although_windows_overlap(jobs):
    windows, block = Splits(jobs, 1024, "log").windows("test")
    first = windows["first"] - windows["first"][0]
    bootstrap, rng, covered = Bootstrap(len(windows), block, resamples=2000), np.random.default_rng(0), []
    for _ in range(300):
        totals = np.cumsum(rng.exponential(1, first[-1] + 1025))
        estimate = bootstrap.mean((totals[first + 1024] - totals[first])[None])
        covered.append(estimate.low <= 1024 <= estimate.high)
    assert 0.91 <= np.mean(covered) <= 0.985


@pytest.mark.parametrize("seeds", [2, 3, 5])
def test_intervals_cover_the_truth_although_seeds_are_few(seeds):
    bootstrap, rng, covered = Bootstrap(30, 4, resamples=2000), np.random.default_rng(0), []
    for _ in range(300):
        estimate = bootstrap.mean(rng.normal(1, 0.08, (seeds, 1)) + rng.normal(0, 0.02, 30))
        covered.append(estimate.low <= 1 <= estimate.high)
    assert 0.92 <= np.mean(covered) <= 0.99


def test_gains_are_paired():
    reference = np.random.default_rng(0).lognormal(size=(1, 30))
    assert Bootstrap(30, 4).gain(0.8 * reference, reference, sign=-1) == pytest.approx((20, 20, 20))
    assert Bootstrap(30, 4).gain(0.8 * reference, reference, sign=1) == pytest.approx((-20, -20, -20))


def test_the_spread_across_seeds_is_in_the_interval():
    reference = np.ones((1, 30))
    gain = Bootstrap(30, 4).gain(reference * [[0.7], [0.9], [1.1]], reference, sign=-1)
    assert gain.value == pytest.approx(10)
    assert gain.low < -10 < 30 < gain.high


def test_policies_that_never_make_a_job_wait_are_equal():
    assert Bootstrap(30, 4).gain(np.zeros((1, 30)), np.zeros((1, 30)), sign=-1) == (0, 0, 0)
