from copy import deepcopy

import numpy as np
import pytest

from schedlab.agents.catalogue import baselines
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.federation.features import Cluster, Job
from schedlab.envs.federation.forecast import forecast_waits
from schedlab.envs.federation.rules import shaped_reward, totals
from schedlab.envs.registry import make_world
from schedlab.traces.federation import generate
from tests.federations import world_of
from tests.logs import schedule
from tests.plain import PlainSimulator, play_plainly
from tests.queueing import erlang_c_wait, poisson_jobs

PAIR = [
    {"name": "large", "cpus": 4, "memory_gb": 8},
    {"name": "quick", "cpus": 2, "memory_gb": 8, "speed": 2},
]
BY_HAND = [
    (0, 100, 120, 2, 6),  # To large.
    (10, 50, 50, 2, 4),  # To large, where its CPUs are free and its memory isn't.
    (20, 30, 40, 1, 2),  # To large, where it backfills.
    (30, 41, 60, 2, 2),  # To quick.
    (40, 10, 10, 4, 1),  # Only large is large enough.
]


def begun(world, kind=PlainSimulator):
    simulator = kind(world, 1, len(world.log.jobs), threads=1)
    simulator.reset(world.splits.full_replay("all"))
    return simulator


def shown(simulator):
    seen = simulator.describe()
    return [Cluster(*row[1:]) for row in seen.candidates], Job(*seen.context[0])


def test_a_case_worked_by_hand(tmp_path):
    world = world_of(tmp_path, BY_HAND, PAIR)
    simulator = begun(world)
    rewards = [simulator.step([action])["reward"][0] for action in (0, 0, 0, 1)]
    jobs = simulator.schedule(0)
    assert jobs.cluster.tolist() == ["large", "large", "large", "quick", "large"]
    assert (jobs.start.tolist(), jobs.end.tolist()) == ([0, 100, 20, 30, 150], [100, 150, 50, 51, 160])
    assert rewards == pytest.approx([-10 / 5, -20 / 5, -30 / 5, -351 / 5])
    # Large's shares of CPUs and memory, and quick's, change at 20, 30, 50, 51, 100 and 150 s.
    seconds = np.array([20, 10, 20, 1, 49, 50, 10])
    large = np.array([[2, 3, 3, 2, 2, 2, 4], [6, 8, 8, 6, 6, 4, 1]]) / [[4], [8]]
    quick = np.array([[0, 0, 2, 2, 0, 0, 0], [0, 0, 2, 2, 0, 0, 0]]) / [[2], [8]]
    assert world.measure(jobs) == pytest.approx(
        {
            "mean_jct_s": (100 + 140 + 30 + 21 + 120) / 5,
            "mean_wait_s": (90 + 110) / 5,
            "p99_jct_s": 139.2,
            "max_wait_s": 110,
            "makespan_s": 160,
            "lower_bound_s": (100 / 2 + 50 / 2 + 30 / 2 + 41 / 2 + 10) / 5,
            "utilisation": (412 / 6 + 912 / 16) / 2 / 160,
            "imbalance_between": abs(large.mean(0) - quick.mean(0)) @ seconds / 160,
            "imbalance_within": (abs(large[0] - large[1]) + abs(quick[0] - quick[1])) @ seconds / 2 / 160,
        }
    )


def test_what_a_policy_and_a_reward_see_in_that_case(tmp_path):
    simulator = begun(world_of(tmp_path, BY_HAND, PAIR))
    for _ in range(3):
        simulator.step([0])
    (large, quick), job = shown(simulator)
    # Memory is the scarcer in large: 6 GB for 90 s more, 4 GB for 50 s and 2 GB for 30 s.
    assert large == pytest.approx((30, 60, 90, 1, 4 / 6, 0.5, 0.75, 1, 0, 0, 1.5, 1.75, 800 / 8, 1, 1))
    assert quick == pytest.approx((0, 30, 30, 2, 2 / 6, 1, 0, 0, 0, 0, 0, 1, 0, 0, 0))
    assert job == pytest.approx((60, 2 / 6, 2 / 16, 0, 5 / 6, 1))
    now = totals(simulator.world.rules.view(simulator.batch, 0))
    assert now == pytest.approx((60 / 5, 30, 20 / 5, 0, 0.875 / 2, 0.875, 0.25 / 2))


@pytest.mark.parametrize(
    ("scheduler", "starts"), [("easy", [0, 100, 2, 150, 4]), ("fcfs", [0, 100, 100, 150, 150])]
)
def test_a_job_backfills_only_where_it_cannot_delay_the_head_in_any_resource(tmp_path, scheduler, starts):
    jobs = [
        (0, 100, 100, 5, 1),
        (1, 50, 50, 6, 6),  # Reserves for 100 s, and leaves 4 CPUs and 4 GB over.
        (2, 500, 500, 1, 3),  # Takes 3 of those GB.
        (3, 500, 500, 1, 2),  # Fits now, but would hold memory that the head needs.
        (4, 96, 96, 3, 5),  # Ends just in time.
    ]
    world = world_of(tmp_path, jobs, [{"cpus": 10, "memory_gb": 10, "scheduler": scheduler}])
    assert schedule(world, "random").start.tolist() == starts


@pytest.mark.parametrize("scheduler", ["easy", "fcfs"])
def test_the_forecast_is_the_wait_of_a_last_job_when_estimates_are_exact(tmp_path, scheduler):
    clusters = [{"cpus": 64, "memory_gb": 512, "gpus": 8, "speed": 1.3, "scheduler": scheduler}] * 2
    forecasts, waits = [], []
    for seed in range(25):
        drawn = generate(40, seed).eval("submit = submit * 20 // 1").eval("memory_mb = memory_mb / 1024")
        jobs = drawn[["submit", "runtime", "runtime", "cpus", "memory_mb", "gpus"]].to_numpy().tolist()
        simulator = begun(world_of(tmp_path, jobs, clusters), Simulator)
        for job in range(39):
            simulator.step([job % 2])
        forecasts.append(shown(simulator)[0][1].start_in)
        simulator.step([1])
        waits.append(simulator.schedule(0).eval("start - submit").iloc[-1])
    assert forecasts == waits
    assert np.count_nonzero(waits) > 12


def test_behind_a_very_long_queue_the_backlog_is_the_forecast(tmp_path):
    simulator = begun(world_of(tmp_path, [(0, 10, 10, 2)] * 201, [{"cpus": 3}] * 2), Simulator)
    forecasts = []
    for _ in range(200):
        forecasts.append(shown(simulator)[0][0].start_in)
        simulator.step([0])
    assert (forecasts[90], forecasts[150]) == (900, 1000)


def test_an_array_is_backfilled_only_as_far_as_it_fits_beside_the_head(tmp_path):
    """The head leaves 2 CPUs over. Each of the array keeps its own run time."""
    array = [(2, runtime, 500, 1) for runtime in (10, 20, 300, 400, 30)]
    world = world_of(tmp_path, [(0, 100, 100, 5), (1, 50, 50, 8), *array], [{"cpus": 10}])
    simulator = play_plainly(world, baselines("federation")["random"])
    assert simulator.schedule(0).start.tolist() == [0, 100, 2, 2, 12, 22, 150]


def test_a_kept_forecast_is_what_a_new_one_would_be():
    world, kept = make_world("federation", {"load": 3}), 0
    simulator = PlainSimulator(world, 1, 150)
    simulator.reset(world.splits.sample(np.random.default_rng(0), 1, length=150))
    sites = simulator.batch.sites[0]
    while simulator.running.any():
        forecasts, passes = sites["start_in"].copy(), sites["passes"].copy()
        afresh = deepcopy(simulator.batch._replace(table=None))._replace(table=simulator.batch.table)
        afresh.sites["passes"] = 0
        forecast_waits(world.rules.view(afresh, 0))
        assert afresh.sites["start_in"][0].tolist() == forecasts.tolist()
        kept += (passes > afresh.sites["passes"][0]).any()
        simulator.step(simulator.turns["steps"] % simulator.turns["choices"])
    assert kept > 10


def test_no_feature_tells_a_true_run_time(tmp_path):
    def seen(runtime):
        simulator = begun(world_of(tmp_path, [(at, runtime, 90, 2) for at in range(8)], PAIR))
        for job in range(7):
            simulator.step([job % 2])
        return shown(simulator)

    assert seen(30) == seen(90)


def test_the_shaped_reward_adds_up_to_the_score_less_the_mean_run_time():
    world = make_world("federation", {})
    simulator = PlainSimulator(world, 1, 100, reward=shaped_reward)
    simulator.reset(world.splits.sample(np.random.default_rng(0), 1, length=100))
    while simulator.running.any():
        simulator.step(simulator.turns["steps"] % simulator.turns["choices"])
    runtime = world.log.jobs.runtime[simulator.episodes[0].first :][:100].mean()
    assert simulator.turns[0].total_reward == pytest.approx(simulator.turns[0].score + runtime)


@pytest.mark.slow
@pytest.mark.parametrize(
    "clusters", [[{"cpus": 3, "scheduler": "fcfs"}], [{"cpus": 1}] * 3], ids=["one queue", "least work left"]
)
def test_an_m_m_c_queue_waits_as_erlang_c_says(tmp_path, clusters):
    """Sending each job to the server that frees first is the same as keeping one queue."""
    jobs, service, load = 500_000, 1000, 0.6
    submit, runtime = poisson_jobs(jobs, 3, load, service)
    submit, runtime = submit.astype(int), runtime.round().clip(1).astype(int)
    world = world_of(tmp_path, np.column_stack([submit, runtime, runtime, np.ones(jobs, int)]), clusters)
    wait = world.measure(schedule(world, "earliest-start"))["mean_wait_s"]
    print(f"mean wait {wait:.1f} s, Erlang C {erlang_c_wait(3, load, service):.1f} s")
    assert wait == pytest.approx(erlang_c_wait(3, load, service), rel=0.02)
