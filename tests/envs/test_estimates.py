"""Jobs without an estimate, in the two worlds that plan by estimates."""

import numpy as np
import pandas as pd
import pytest

from schedlab import replay
from schedlab.envs.registry import make_world
from schedlab.traces.batch import lublin
from tests.logs import schedule, starts, world_of, write_jobs

HOUR, DAY = 3600, 86_400
UNTOLD = [(0, 100, 4, None, "ann"), (1, 5000, 4, None, "bo"), (2, 20, 4, None, "bo")]


def test_nothing_tells_jobs_without_estimates_apart(tmp_path):
    world = world_of(tmp_path, UNTOLD, 4)
    assert (starts(world, "sjf"), world.reveals_future) == ([0, 100, 5100], False)


def test_exact_estimates_are_a_choice_that_reveals_the_future(tmp_path):
    world = world_of(tmp_path, UNTOLD, 4, estimates="exact")
    assert (starts(world, "sjf"), world.reveals_future) == ([0, 120, 100], True)
    assert "every policy is an oracle" in world.caveats[-1]


def test_a_guess_goes_by_jobs_that_have_ended_and_cuts_none(tmp_path):
    jobs = [(0, 100, 1, None, "ann"), (50, 400, 1, None, "ann"), (DAY, 9 * DAY, 1, None, "ann")]
    played = schedule(world_of(tmp_path, [*jobs, (DAY, 5, 1, 60, "bo")], 4), "easy")
    assert played.predicted.tolist() == [HOUR, HOUR, 200, 60]
    assert (played.end - played.start).tolist() == [100, 400, 9 * DAY, 5]
    assert played.estimate.isna().tolist() == [True, True, True, False]


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    """One log with half of its estimates, and the same with the run times in their place."""
    log, folder = lublin.generate(400, 32, 1.2, 0), tmp_path_factory.mktemp("logs")
    log.jobs.loc[::2, "estimate"] = 0
    partial = write_jobs(log, folder / "partial.csv")
    log.jobs["estimate"] = log.jobs.runtime
    return partial, write_jobs(log, folder / "filled.csv")


@pytest.mark.parametrize(
    ("name", "policy"),
    [("batch", each) for each in ("easy", "conservative", "saf+okcm", "easy++")]
    + [("federation", each) for each in ("earliest-finish", "least-load")],
)
def test_plans_hold_though_guesses_are_outlived(logs, name, policy):
    played = schedule(make_world(name, {"trace": logs[0]}), policy)
    assert (len(played), bool((played.start > played.submit).any())) == (400, True)


@pytest.mark.parametrize("name", ["batch", "federation"])
def test_a_log_whose_estimates_are_its_run_times_reveals_the_future(logs, name):
    partial, filled = (make_world(name, {"trace": log}) for log in logs)
    assert (partial.reveals_future, filled.reveals_future) == (False, True)
    exact = make_world(name, {"trace": logs[0], "estimates": "exact"})
    policy = "sjf" if name == "batch" else "earliest-finish"
    assert schedule(exact, policy).equals(schedule(filled, policy))


def test_the_details_of_a_workload_cover_its_users_and_missing_estimates(tmp_path):
    def identity(jobs):
        world = world_of(tmp_path, jobs, 4)
        return world.workload_id, world.workload_details

    renamed = [(*job[:4], job[4].upper()) for job in UNTOLD]
    assert identity(UNTOLD) == identity(renamed)
    others = [[job[:4] for job in UNTOLD], [(*job[:3], job[1], job[4]) for job in UNTOLD]]
    ids, details = zip(*map(identity, [UNTOLD, *others]), strict=True)
    assert (len(set(ids)), len(set(details))) == (1, 3)


def test_a_real_log_without_estimates(real_data, tmp_path):
    trace = real_data("batch/NASA-iPSC-1993-3.1-cln.swf.gz")
    jobs = replay("batch", "sjf", trace=trace, out=tmp_path / "jobs.csv").jobs
    assert pd.read_csv(tmp_path / "jobs.csv").estimate.isna().all()
    assert np.mean(jobs.predicted == jobs.end - jobs.start) < 0.1
