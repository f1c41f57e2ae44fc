from pathlib import Path

import pandas as pd
import pytest

from benchmarks.realism import of_workload
from schedlab.envs.registry import make_world
from schedlab.traces.batch.bursty import generate


def test_the_default_workload_lies_among_the_real_logs():
    """The file has the range over seven logs, as `python -m benchmarks.realism` prints it."""
    ranges = pd.read_csv(Path(__file__).with_name("realism.csv"), index_col="statistic")
    for name, value in of_workload(make_world("batch", {})).items():
        assert ranges.lowest[name] <= value <= ranges.highest[name], name


@pytest.mark.parametrize("jobs", [2, 3000])
@pytest.mark.parametrize("processors", [1, 100, 10**9])
def test_every_job_is_valid_on_any_machine(jobs, processors):
    log = generate(jobs, processors, 0.6, seed=0)
    assert (len(log.jobs), log.dropped, log.adjusted) == (jobs, {}, {})


def test_a_larger_machine_gets_wider_jobs_and_more_of_them():
    small, large = (generate(20_000, processors, 0.7, seed=0) for processors in (64, 4096))
    assert (small.load, large.load) == pytest.approx((0.7, 0.7), rel=1e-4)
    assert large.jobs.processors.mean() > 4 * small.jobs.processors.mean()
    assert large.span_s < small.span_s / 2


def test_a_seed_repeats():
    first, again, other = (generate(300, 16, 0.8, seed).jobs for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)
