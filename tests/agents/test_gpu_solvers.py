"""The solvers of `gavel` and `allox` find the optimum that general solvers find."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment, linprog

from schedlab.agents.gpu.shares import SURPLUS_WEIGHT
from schedlab.envs.gpu.state import NOBODY
from tests.solvers import fair_shares, matched

# HiGHS's tolerances are absolute, and would swallow the surplus.
COST_SCALE = 1e5


def random_speeds(rng, jobs, types):
    """Round numbers make ties. Some jobs can't run on some types."""
    speeds = rng.integers(1, 4, (jobs, types)) if rng.random() < 0.5 else rng.lognormal(0, 1, (jobs, types))
    usable = rng.random((jobs, types)) < 0.85
    usable[np.arange(jobs), rng.integers(types, size=jobs)] = True
    return speeds * usable


def check_shares(rng, types, most_groups=30):
    count = rng.integers(1, most_groups)
    speeds, gpus = random_speeds(rng, count, types), rng.choice([0, 1, 1, 1, 2, 4, 8], count)
    weights = rng.choice([1, 1, 2, 50][: rng.integers(1, 5)], count)
    alike, capacity = rng.integers(1, 4, count), rng.integers(1, rng.choice([3, 12, 60]), types)
    shares = fair_shares(speeds, gpus, weights, capacity, alike)
    shares, speeds, gpus, weights = (each.repeat(alike, 0) for each in (shares, speeds, gpus, weights))
    assert shares.min() >= 0
    assert shares.sum(1).max() <= 1 + 1e-9
    assert (gpus @ shares <= capacity + 1e-7).all()
    assert not shares[speeds == 0].any()

    jobs, relative = len(speeds), speeds / (speeds @ capacity / capacity.sum())[:, None]
    values = relative * (np.maximum(gpus, 1) * weights.min() / weights)[:, None]
    by_job, by_type = np.kron(np.eye(jobs), np.ones(types)), np.kron(gpus, np.eye(types))
    matrix = np.vstack([-by_job * values.ravel(), by_job, by_type])
    gains = np.append(SURPLUS_WEIGHT / jobs * relative, 1)
    limits = np.concatenate([np.zeros(jobs), np.ones(jobs), capacity])
    best = linprog(-COST_SCALE * gains, np.column_stack([matrix, np.arange(len(matrix)) < jobs]), limits).x
    ours = np.append(shares, (values * shares).sum(1).min())
    assert gains @ ours == pytest.approx(gains @ best, abs=1e-8)


@pytest.mark.parametrize("types", [1, 2, 3, 5, 8])
def test_gavels_shares_are_the_optimum_of_its_linear_program(types):
    rng = np.random.default_rng(types)
    for _ in range(60):
        check_shares(rng, types)


def test_gavels_shares_are_those_of_its_papers_example():
    shares = fair_shares([[4, 1], [3, 1], [2, 1]], gpus=1, weights=1, capacity=[1, 1])
    np.testing.assert_allclose(shares, [[0.45, 0], [0.45, 0.09], [0.09, 0.91]], atol=0.01)


@pytest.mark.parametrize("types", [1, 2, 3, 8])
def test_alloxs_matching_has_the_least_cost_and_starts_the_heads_of_idle_gpus(types):
    rng = np.random.default_rng(types)
    for _ in range(60):
        jobs = rng.integers(1, 40)
        speeds, gpus = random_speeds(rng, jobs, types), rng.choice([1, 1, 2, 4], jobs)
        work = rng.integers(1, rng.choice([3, 1000]), (jobs, 1))
        times = np.divide(work, speeds, out=np.full(speeds.shape, np.inf), where=speeds > 0)
        delays = [np.sort(rng.integers(-300, 600, rng.integers(4, 7)).clip(0)) for _ in range(types)]
        ready = np.transpose([each[gpus - 1] for each in delays])
        waiters, places = matched(times, gpus, delays, ready)

        def cost(job, gpu_type, delay, behind):
            return (1 + behind * gpus[job]) * times[job, gpu_type] + np.maximum(delay, ready[job, gpu_type])  # noqa: B023

        gpu_types = np.repeat(range(types), list(map(len, delays)))
        job, behind = np.ogrid[:jobs, :jobs]
        costs = cost(job[..., None], gpu_types, np.concatenate(delays), behind[..., None]).reshape(jobs, -1)
        taken = places[places["waiter"] != NOBODY]
        assert sorted(taken["waiter"]) == list(range(jobs))
        ours = cost(taken["waiter"], taken["type"], taken["delay"], taken["behind"]).sum()
        assert ours == pytest.approx(costs[linear_sum_assignment(costs)].sum(), rel=1e-8)
        heads = np.delete(places, taken["follower"][taken["behind"] > 0])
        heads = heads[(heads["waiter"] != NOBODY) & (heads["delay"] == 0)]
        starts = {job: gpu_type for job, gpu_type in enumerate(waiters["starts_on"]) if gpu_type != NOBODY}
        assert starts == dict(zip(heads["waiter"], heads["type"], strict=True))


def test_allox_gives_an_idle_gpu_the_shorter_of_two_jobs_that_could_swap():
    waiters, _ = matched([[10], [20]], 1, [[0, 1]])
    assert waiters["starts_on"].tolist() == [0, NOBODY]


def test_allox_leaves_out_a_job_that_can_run_nowhere():
    waiters, _ = matched([[10], [np.inf]], 1, [[0, 0]])
    assert waiters["starts_on"].tolist() == [0, NOBODY]
