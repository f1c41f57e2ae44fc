import numpy as np
import pytest

from schedlab.eval.statistics import Ratio, Sample, combined, mean_of, ratio_of

TRIALS = 400


def sample(values):
    """From [seeds, replays, stretches]."""
    values = np.array(values, float, ndmin=3)
    return Sample(values.mean(2), values.mean(1))


def covers(ratio, truth):
    return ratio.estimate.low <= truth <= ratio.estimate.high


def noisy(rng, level, seeds=1):
    return sample(level * rng.gamma(25, 1 / 25, (seeds, 6, 10)))


def test_intervals_cover_what_differs_from_one_stretch_to_the_next():
    rng = np.random.default_rng(0)
    covered = [covers(mean_of(noisy(rng, rng.gamma(4, 1 / 4, 10))), 1) for _ in range(TRIALS)]
    assert 0.92 <= np.mean(covered) <= 0.985


def test_intervals_cover_what_moves_a_whole_replay():
    rng = np.random.default_rng(0)
    covered = [covers(mean_of(noisy(rng, rng.normal(1, 0.3, (6, 1)).clip(0))), 1) for _ in range(TRIALS)]
    assert 0.9 <= np.mean(covered) <= 0.985


@pytest.mark.parametrize("seeds", [2, 3, 5])
def test_intervals_cover_the_truth_although_seeds_are_few(seeds):
    rng = np.random.default_rng(0)
    covered = [
        covers(mean_of(noisy(rng, rng.normal(1, 0.15, (seeds, 1, 1)), seeds)), 1) for _ in range(TRIALS)
    ]
    assert 0.92 <= np.mean(covered) <= 0.99


def test_intervals_cover_what_differs_from_one_trace_to_the_next():
    rng = np.random.default_rng(0)
    suites = [
        combined([ratio_of(noisy(rng, 0.8 * rng.lognormal(0, 0.2)), noisy(rng, 1)) for _ in range(5)])
        for _ in range(TRIALS)
    ]
    assert 0.92 <= np.mean([covers(each, 0.8) for each in suites]) <= 0.985


def test_a_seed_that_is_lucky_on_every_trace_counts_once():
    ones = np.ones((1, 6, 10))
    one = ratio_of(sample(ones * [[[0.7]], [[0.9]], [[1.1]]]), sample(ones))
    assert one.gain(-1).low < -10 < 30 < one.gain(-1).high
    assert combined([one] * 7).estimate == pytest.approx(one.estimate)


def test_gains_are_paired_and_traces_join_by_their_geometric_mean():
    reference = np.random.default_rng(0).lognormal(size=(1, 6, 10))
    ratios = [ratio_of(sample(factor * reference), sample(reference)) for factor in (0.8, 0.2)]
    assert ratios[0].gain(sign=-1) == pytest.approx((20, 20, 20))
    assert ratios[0].gain(sign=1) == pytest.approx((-20, -20, -20))
    assert combined(ratios).value == pytest.approx(0.4)


@pytest.mark.parametrize(("floor", "burst"), [(1, 500), (0, 0)])
def test_a_gain_that_rests_on_one_burst_proves_nothing(floor, burst):
    own, rival = (sample([[floor] * 9 + [last]] * 6) for last in (burst, 1000))
    gain = ratio_of(own, rival).gain(-1)
    assert gain.low < 0 < 45 < gain.value


def test_intervals_stay_within_what_is_possible():
    bursty, steady = sample([[1] * 9 + [30]] * 6), sample([[2] * 10] * 6)
    assert mean_of(bursty).estimate.low < mean_of(bursty, least=1).estimate.low == 1
    assert ratio_of(bursty, steady, least=1).gain(-1).high == 50
    served, usual = sample([[1] * 9 + [0.5]] * 6), sample([[0.96] * 10] * 6)
    assert mean_of(served, most=1).estimate.high == 1
    ratio = ratio_of(served, usual, most=1)
    assert ratio.estimate.high == combined([ratio, ratio]).estimate.high == pytest.approx(1 / 0.96)


def test_an_interval_does_not_depend_on_the_unit():
    days, seconds = (mean_of(noisy(np.random.default_rng(0), level)).estimate for level in (20, 20 * 86_400))
    assert seconds == pytest.approx([86_400 * each for each in days])


def test_policies_that_never_make_a_job_wait_are_equal():
    idle = sample(np.zeros((2, 6, 10)))
    assert ratio_of(idle, idle).gain(sign=-1) == combined([ratio_of(idle, idle)] * 2).gain(-1) == (0, 0, 0)


def test_one_log_that_is_listed_several_times_narrows_no_interval():
    ratio = Ratio(0.92, 0.1, np.ones(1))
    assert combined([ratio] * 4, ["kth"] * 4).estimate == pytest.approx(ratio.estimate)
    assert combined([ratio] * 4, list("abcd")).estimate.high < 1 < ratio.estimate.high
