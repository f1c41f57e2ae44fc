import numpy as np
import pytest

from schedlab.traces.batch.lublin import generate


@pytest.fixture(scope="module")
def log():
    return generate(20_000, processors=128, load=0.8, seed=0)


def test_the_load_is_met(log):
    assert log.load == pytest.approx(0.8, abs=0.005)


def test_widths_follow_the_model(log):
    assert (log.jobs.processors == 1).mean() == pytest.approx(0.244, abs=0.03)
    assert np.isin(log.jobs.processors, 2 ** np.arange(8)).mean() == pytest.approx(0.86, abs=0.04)


def test_days_are_busier_than_nights(log):
    hours = log.jobs.submit // 3600 % 24
    assert hours.between(10, 15).mean() > 3 * hours.between(1, 6).mean()


def test_no_job_is_dropped_or_outlives_its_estimate(log):
    assert (len(log.jobs), log.dropped, log.adjusted) == (20_000, {}, {})


def test_a_seed_repeats():
    first, again, other = (generate(300, 16, 0.8, seed).jobs for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)
