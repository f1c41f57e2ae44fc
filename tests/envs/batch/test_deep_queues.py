"""In a deep queue, jobs whose features are equal are offered one at a time."""

import numpy as np
import pandas as pd
import pytest

from schedlab.agents.heuristic import heuristic
from schedlab.envs.batch.narrator import PoolNarrator
from schedlab.envs.batch.state import DEEP_QUEUE
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.kinds import STOP
from tests.logs import schedule, world_of


def arrays(folder, seed, **options):
    """Twelve of 20 jobs each, whose run times differ. A queue of over 10 counts as deep."""
    rng, jobs = np.random.default_rng(seed), []
    for submit in np.sort(rng.choice([0, 300, 2000], 12)):
        width, estimate, user = rng.integers(1, 9), rng.choice([0, 200, 900]), rng.choice(["a", "b", "c"])
        jobs += [(submit, rng.integers(20, 200), width, estimate or None, user) for _ in range(20)]
    world = world_of(folder, jobs, 12, guard_hours=2, **options)
    world.deep_queue = 10
    return world


@pytest.mark.parametrize("predictor", ["estimate", "last2", "okcm"])
@pytest.mark.parametrize("policy", ["easy", "saf-probe", "conservative"])
def test_a_schedule_is_that_of_a_queue_which_offers_every_job(tmp_path, policy, predictor):
    for seed in range(3):
        world = arrays(tmp_path, seed, predictor=predictor)
        pd.testing.assert_frame_equal(schedule(world, policy), schedule(world.for_oracles(), policy))


def test_a_queue_is_folded_only_once_it_is_deep(tmp_path):
    world = world_of(tmp_path, [(0, 10, 1, 10)] * 2000 + [(0, 10, 1, 20)] * 2, 1)
    simulator, offered = Simulator(world, 1, 2002), []
    simulator.reset(world.splits.full_replay("all"))
    for _ in range(2002):
        offered.append(simulator.batch.legal[0, : simulator.turns["choices"][0]].tolist())
        simulator.step([len(offered[-1]) - 1])
        if STOP not in offered[-1]:
            break
    assert offered[DEEP_QUEUE - 1] == [*range(DEEP_QUEUE), STOP]
    assert (offered[DEEP_QUEUE], offered[-1]) == ([0, STOP], [0, 2000])


def test_a_users_oracle_starts_the_shortest_job_of_an_array(tmp_path):
    @heuristic(oracle=True)
    def shortest(job, cluster, future):
        return future.runtime

    world = world_of(tmp_path, [(0, 100, 1, 100)] + [(1, 90 - job, 1, 100) for job in range(30)], 1)
    world.deep_queue = 10
    assert list(schedule(world, shortest).sort_values("start").index) == [0, *range(30, 0, -1)]


def test_a_job_that_was_not_on_offer_is_told_so(tmp_path):
    world = world_of(tmp_path, [(0, 10, 1, 10)] * 6 + [(0, 10, 1, 20)], 1)
    narrator = PoolNarrator(world, schedule(world, "easy"))
    assert narrator.remarks(4, []) == []
    world.deep_queue = 3
    assert ("identical jobs" in narrator.remarks(4, [])[0], narrator.remarks(6, [])) == (True, [])
