"""The expected figures are statistics of Decima's TPC-H profiles."""

from collections import Counter

import numpy as np
import pytest

from schedlab.traces.dag.generator import generate
from schedlab.traces.dag.graph import read_dags


@pytest.fixture(scope="module")
def pool():
    return generate(308, 0)


def all_stages(pool, *, roots):
    return [stage for job in pool.jobs for stage in job.stages if bool(stage.parents) != roots]


def depth(job):
    depths = []
    for stage in job.stages:
        depths.append(1 + max((depths[parent] for parent in stage.parents), default=0))
    return max(depths)


def work_s(job, executors):
    total = 0
    for stage in job.stages:
        fresh, first, rest = stage.profile[executors]
        opening = min(executors, stage.tasks)
        total += opening * np.concatenate([fresh, first]).mean()
        total += (stage.tasks - opening) * (rest.mean() if len(rest) else 0)
    return total / 1000


def test_a_seed_gives_one_pool():
    assert generate(5, 1).digest == generate(5, 1).digest != generate(5, 2).digest


def test_every_stage_has_samples_at_every_level(pool):
    assert (len(pool.jobs), pool.is_timed) == (308, False)
    for stage in (stage for job in pool.jobs for stage in job.stages):
        assert list(stage.profile) == [5, 10, 20, 40, 50, 60, 80, 100]
        assert all(np.concatenate(waves).min() >= 1 for waves in stage.profile.values())


def test_shapes(pool):
    counts = [4, 18, 6, 6, 14, 2, 13, 18, 14, 9, 11, 6, 7, 4, 7, 9, 6, 8, 4, 12, 16, 8]
    assert Counter(len(job.stages) for job in pool.jobs) == Counter(counts * 14)
    assert np.percentile([depth(job) for job in pool.jobs], [0, 50, 100]).tolist() == [2, 6, 9]
    degrees = [len(stage.parents) for job in pool.jobs for stage in job.stages]
    assert np.bincount(degrees) / len(degrees) == pytest.approx([0.39, 0.32, 0.28, 0.01], abs=0.04)
    children = [Counter(parent for stage in job.stages for parent in stage.parents) for job in pool.jobs]
    assert all(len(own) == len(job.stages) - 1 for own, job in zip(children, pool.jobs, strict=True))
    assert np.mean([count > 1 for own in children for count in own.values()]) == pytest.approx(0.03, abs=0.01)


def test_tasks(pool):
    roots, others = ([stage.tasks for stage in all_stages(pool, roots=roots)] for roots in (True, False))
    shares = [roots.count(2) / len(roots), others.count(200) / len(others), others.count(1) / len(others)]
    assert shares == pytest.approx([0.41, 0.78, 0.10], abs=0.03)
    assert (max(roots), sum(roots + others) / 308) == pytest.approx((590, 1155), rel=0.05)


@pytest.mark.parametrize(
    ("roots", "rest_ms", "cv", "first", "fresh_ms", "slowdown"),
    [
        (True, 1900, 0.09, [1.15, 1.15], [1900, 2100], [1.0, 1.02, 1.16, 1.35]),
        (False, 27, 0.39, [5.7, 3.4], [240, 480], [1.14, 1.38, 2.11, 3.22]),
    ],
)
def test_durations(pool, roots, rest_ms, cv, first, fresh_ms, slowdown):
    profiles = [stage.profile for stage in all_stages(pool, roots=roots) if stage.tasks > 100]

    def median(measure, level):
        waves = [(each[level], each[5].rest.mean()) for each in profiles]
        return np.median([found for pair in waves if (found := measure(*pair)) is not None])

    assert median(lambda _, base: base, 5) == pytest.approx(rest_ms, rel=0.15)
    assert median(lambda at, base: at.rest.std() / base, 5) == pytest.approx(cv, rel=0.15)
    for level, ratio, extra in zip((5, 50), first, fresh_ms, strict=True):
        found = median(lambda at, _: at.first.mean() / at.rest.mean() if len(at.first) else None, level)
        assert found == pytest.approx(ratio, rel=0.2)
        found = median(lambda at, _: at.fresh.mean() - at.rest.mean() if len(at.fresh) else None, level)
        assert found == pytest.approx(extra, rel=0.2)
    found = [median(lambda at, base: at.rest.mean() / base, level) for level in (10, 20, 50, 100)]
    assert found == pytest.approx(slowdown, rel=0.1)


@pytest.mark.parametrize(
    ("size", "work", "inflation"),
    [
        (2, 60, [1.77, 3.10]),
        (5, 98, [1.50, 2.50]),
        (10, 168, [1.33, 2.10]),
        (20, 313, [1.21, 1.70]),
        (50, 758, [1.11, 1.40]),
        (80, 1208, [1.09, 1.36]),
        (100, 1508, [1.08, 1.33]),
    ],
)
def test_work_and_its_inflation_by_size(pool, size, work, inflation):
    jobs = [job for job in pool.jobs if job.name.endswith(f"-{size}g")]
    assert np.median([work_s(job, 5) for job in jobs]) == pytest.approx(work, rel=0.15)
    found = [np.median([work_s(job, level) / work_s(job, 5) for job in jobs]) for level in (20, 50)]
    assert found == pytest.approx(inflation, rel=0.27 if size <= 5 else 0.12)


def test_the_load_is_that_of_the_real_profiles(pool, real_data):
    ours, real = ([job.work for job in log.jobs] for log in (pool, read_dags(real_data("dag/tpch.json.gz"))))
    assert np.mean(ours) == pytest.approx(np.mean(real), rel=0.03)
    assert np.percentile(ours, [25, 50, 75, 95]) == pytest.approx(
        np.percentile(real, [25, 50, 75, 95]), rel=0.15
    )
