from itertools import takewhile

import numpy as np
import pytest

from schedlab.agents.catalogue import baselines
from schedlab.envs.batch.features import Job
from schedlab.envs.registry import make_world
from schedlab.traces.batch.entries import read_jobs
from schedlab.traces.splits import make_episodes
from tests.logs import world_of, write_jobs
from tests.plain import PlainSimulator


def decisions(world, episode):
    """(time, candidates, context) at each decision under EASY."""
    simulator = PlainSimulator(world, 1, int(episode["length"][0]))
    simulator.reset(episode)
    act = baselines("batch")["easy"].actor(simulator)
    while simulator.running[0]:
        seen = simulator.describe()
        yield simulator.batch.machine["now"][0], seen.candidates, seen.context
        simulator.step(act())


HISTORY = [
    (0, 100, 1, 900, "ann"),
    (200, 400, 2, 900, "ann"),
    (700, 800, 1, 900, "bob"),
    (1000, 5, 1, 900, "ann"),
]


@pytest.mark.parametrize("first", [0, 3])
def test_a_users_history_is_known_even_from_before_the_episode(tmp_path, first):
    world = world_of(tmp_path, [*HISTORY, (5000, 1, 1, 1, "eve")], 4)
    seen = {now: rows for now, rows, _ in decisions(world, make_episodes([first], 5 - first))}
    job = Job(*seen[1000][0, 1:])
    assert (job.last2, job.user_last, job.user_idle, job.user_gap) == (250, 400, 400, 800)
    assert (job.alike_finished, job.alike_last, job.user_typical) == (1, 100, pytest.approx(200))


@pytest.mark.parametrize("first", [0, 300])
def test_nothing_from_the_future_shows(small_trace, tmp_path, first):
    """Changing what happens after a moment changes no feature before it."""
    log = read_jobs(small_trace)
    jobs, moment = log.jobs, log.jobs.submit[first + 60]
    jobs["user"] = jobs.user.astype(str)
    unfinished = jobs.submit + jobs.runtime > moment
    jobs.loc[unfinished, "runtime"] = jobs.estimate
    jobs.loc[jobs.submit > moment, ["processors", "user"]] = (1, "other")
    jobs.loc[jobs.submit > moment, "submit"] += 777
    worlds = [
        make_world("batch", {"trace": path}) for path in (small_trace, write_jobs(log, tmp_path / "new.csv"))
    ]
    real, changed = (
        list(takewhile(lambda each: each[0] <= moment, decisions(world, make_episodes([first], 200))))
        for world in worlds
    )
    assert len(real) > 30
    np.testing.assert_equal(changed, real)
