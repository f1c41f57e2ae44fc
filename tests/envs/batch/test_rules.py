import math

import numpy as np
import pandas as pd
import pytest

from schedlab import heuristic, replay
from schedlab.agents.catalogue import baselines
from schedlab.envs.kinds import STOP
from tests.logs import starts, world_of
from tests.plain import PlainSimulator, play_plainly

# On 4 processors the second job must wait for the first. The third would delay it, and the fourth wouldn't.
BLOCKED = [(0, 100, 3, 100), (1, 50, 4, 50), (2, 200, 1, 200), (3, 90, 1, 90)]


@pytest.mark.parametrize(
    ("policy", "expected"),
    [("fcfs", [0, 100, 150, 150]), ("easy", [0, 100, 150, 3]), ("conservative", [0, 100, 150, 3])],
)
def test_backfilling_never_delays_the_reservation(tmp_path, policy, expected):
    assert starts(world_of(tmp_path, BLOCKED, 4), policy) == expected


def test_a_long_job_backfills_into_processors_that_the_reservation_leaves(tmp_path):
    jobs = [(0, 100, 2, 100), (1, 50, 3, 50), (2, 500, 1, 500), (3, 500, 1, 500)]
    assert starts(world_of(tmp_path, jobs, 4), "easy") == [0, 100, 2, 150]


@pytest.mark.parametrize(
    ("objective", "expected"),
    [
        ("slowdown", -(1 + 149 / 50 + 348 / 200 + 1) / 4),
        ("wait", -(99 + 148) / 4),
        ("utilisation", (300 + 200 + 200 + 90) / (4 * 350)),
    ],
)
def test_rewards_add_up_to_the_objective(tmp_path, objective, expected):
    world = world_of(tmp_path, BLOCKED, 4, objective=objective)
    simulator = play_plainly(world, baselines("batch")["easy"])
    assert simulator.turns["total_reward"][0] == pytest.approx(expected)


def test_stop_is_legal_only_while_something_is_due(tmp_path):
    world = world_of(tmp_path, [(0, 10, 1, 10), (5, 10, 1, 10)], 1)
    simulator = PlainSimulator(world, 1, 2)
    simulator.reset(world.splits.full_replay("all"))
    offered = []
    for _ in range(2):
        offered.append(simulator.batch.legal[0, : simulator.turns["choices"][0]].tolist())
        simulator.step(np.array([1]))
    assert offered == [[0, STOP], [0, 1]]


@heuristic
def never(job, cluster):
    return math.inf


def test_a_policy_that_declines_everything_still_finishes(tmp_path):
    assert starts(world_of(tmp_path, BLOCKED, 4), never) == [3, 103, 153, 353]


@pytest.mark.parametrize(("guard_hours", "start"), [(0, 20 * 1800), (2, 5 * 1800)])
def test_the_guard_ends_starvation(tmp_path, guard_hours, start):
    short_jobs = [(max(0, 1800 * index - 1), 1800, 1, 1800) for index in range(20)]
    world = world_of(
        tmp_path, [short_jobs[0], (1, 9000, 1, 9000), *short_jobs[1:]], 1, guard_hours=guard_hours
    )
    assert starts(world, "sjf")[1] == start


def test_jobs_that_reach_their_estimate_together_fit_the_state(tmp_path):
    """In plain Python, which checks the indices that compiled code doesn't."""
    world = world_of(tmp_path, [(0, 3600, 1, 3600)] * 48, 16)
    assert starts(world, "fcfs") == [0] * 16 + [3600] * 16 + [7200] * 16


def test_a_queue_of_thousands(tmp_path):
    jobs = [(0, 10, 1, 10), *[(1, 10, 1, 5000 - index) for index in range(3000)]]
    assert starts(world_of(tmp_path, jobs, 1), "sjf") == [0, *range(30_000, 0, -10)]


@pytest.mark.parametrize("name", ["kth-sp2", "sdsc-sp2", "hpc2n"])
@pytest.mark.parametrize(
    ("policy", "column"),
    [
        ("fcfs", "fcfs"),
        ("easy", "easy"),
        ("easy-sjbf", "sjbf"),
        ("conservative", "conservative"),
        ("easy++", "easypp"),
    ],
)
def test_every_start_is_that_of_pyss(real_data, tmp_path, name, policy, column):
    trace = real_data(f"batch/peer-results/{name}-5000.swf")
    expected = pd.read_csv(real_data(f"batch/peer-results/{name}-5000.starts.csv"))[f"pyss_{column}"]
    jobs = replay("batch", policy, trace=trace, guard_hours=0, out=tmp_path / "jobs.csv").jobs
    assert len(jobs) == 5000
    assert jobs.start.tolist() == expected.tolist()
