"""Why one job waited, in logs that can be scheduled by hand."""

import math
from pathlib import Path

import numpy as np
import pytest

import schedlab
from schedlab import SchedlabError
from schedlab.agents.catalogue import playable, standard_in
from schedlab.envs.narrator import narrator_of
from schedlab.envs.registry import make_world
from schedlab.eval.explain.following import follow
from schedlab.eval.rollout import play
from tests import gpu_cases
from tests.logs import world_of

SERVERLESS = f"{Path(__file__).parents[2]}/examples/own_world.py:Serverless"


def story(folder, policy, jobs, job, **options):
    """Each job is (submit, runtime, processors, estimate), on four processors."""
    world = world_of(folder, jobs, 4)
    options |= {"trace": world.options.trace, "processors": 4}
    return schedlab.explain(policy, world="batch", job=world.jobs().job_id[job], **options).text


def name(folder, jobs, job):
    return world_of(folder, jobs, 4).jobs().job_id[job]


def test_a_job_that_didnt_fit_and_then_lost_on_its_estimate(tmp_path):
    jobs = [(0, 600, 4, 600), (60, 100, 4, 7200), (120, 300, 4, 300)]
    told = story(tmp_path, "sjf", jobs, 1)
    assert "started 14.0 min later. For 14.0 min it didn't fit: fewer than its 4 processors" in told
    assert f"It lost to job {name(tmp_path, jobs, 2)}." in told
    assert "It lost on `estimate` (2.0 h against 5.0 min; 100% of the reason)." in told


def test_a_job_that_a_reservation_held(tmp_path):
    jobs = [(0, 600, 2, 600), (10, 120, 4, 120), (60, 900, 1, 900), (70, 30, 1, 30)]
    told = story(tmp_path, "easy", jobs, 2)
    assert "For 9.0 min it fitted, but starting it could have delayed another job's reservation." in told
    assert "For 2.0 min it didn't fit: no processor was free." in told
    assert f"was that of job {name(tmp_path, jobs, 1)}." in told
    assert "it got a reservation" in story(tmp_path, "easy", jobs, 1)


def test_a_job_that_was_passed_over_until_the_guard_came(tmp_path):
    def never_narrow(job, cluster):
        return math.inf if job.width == 1 else 0

    jobs = [(0, 9000, 2, 9000), (60, 10, 1, 10), (7260, 10, 1, 10)]
    told = story(tmp_path, never_narrow, jobs, 1, guard_hours=1)
    assert "For 2.0 h enough processors were free, but the policy passed it over." in told
    assert "stopped without serving it once" in told
    assert "the guard put it ahead" in told


def test_an_unknown_job_is_refused_with_the_ids_that_there_are(small_trace):
    with pytest.raises(SchedlabError, match="Its jobs run from"):
        schedlab.explain("easy", world="batch", trace=small_trace, job="x")


@pytest.mark.slow
def test_a_world_of_ones_own_tells_where_a_job_was_put(tmp_path):
    jobs = schedlab.replay(SERVERLESS, "least-loaded", out=tmp_path / "jobs.csv").jobs
    job = jobs.loc[(jobs.start - jobs.submit).idxmax()]
    told = schedlab.explain("least-loaded", world=SERVERLESS, job=int(job.job_id)).text
    assert f"the policy chose candidate {job.worker:.0f}." in told
    assert "It won on `backlog`" in told


@pytest.mark.exhaustive
@pytest.mark.parametrize("case", sorted(gpu_cases.WORLDS.keys() - {"own"}))
def test_every_narrator_agrees_with_the_schedule(case):
    # On the two nodes of the small case, a pod seldom has a choice.
    world = make_world("pods", {}) if case == "pods-timed" else gpu_cases.small(case)
    policy, episode = playable(world)[standard_in(world)], world.splits.windows("train")[:1]
    schedule = play(world, policy, episode, 1).schedule(0)
    narrator, agrees = narrator_of(world, schedule), []
    places = schedule.filter(["node", "cluster"])
    for job in np.linspace(0, len(schedule) - 1, 40).astype(int):
        journey = follow(world, policy, episode, narrator, job)
        placed = [names[each.taken[0]] for each, names in journey.placings if not each.stopped[0]]
        if placed and places.size and not schedule.filter(["evictions"]).iloc[job].any():
            agrees.append(placed[-1] == places.iloc[job, 0])
        elif journey.picked:
            agrees.append(np.isclose(journey.picked, schedule.start[job], atol=5, rtol=0).any())
    # A job may also start, or be placed at last, without a choice.
    assert len(agrees) >= 4
    assert np.mean(agrees) >= 0.8
