import math

import numpy as np
import pytest

from schedlab.agents.heuristic import PythonHeuristic
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.gpu.cluster import Nodes
from schedlab.envs.gpu.exclusive.features import Grant
from schedlab.errors import SchedlabError
from schedlab.traces.gpu.model import ANY_TYPE, Model
from tests.gpus import by_type, by_workers, ends, run, with_servers, world_of
from tests.plain import PlainSimulator

LONG_THEN_SHORT = [{"work": 100}, {"submit": 10, "work": 20}]
FAST_AND_SLOW = [Nodes(1, type="fast"), Nodes(1, type="slow", speed=0.5)]


def begun(world):
    simulator = Simulator(world, 1, len(world.log.jobs))
    simulator.reset(world.splits.full_replay("all"))
    return simulator


def offered(simulator):
    return [Grant(*row[1:]) for row in simulator.describe().candidates if not row[0]]


def test_a_preempted_job_keeps_its_work_and_pays_a_restart():
    schedule, timeline = run(world_of(LONG_THEN_SHORT, 1, restart_seconds=5), "srtf")
    assert schedule.end.tolist() == [125, 30]
    assert schedule.preemptions.tolist() == [1, 0]
    assert schedule.gpu_seconds.tolist() == [105, 20]
    assert timeline.start.tolist() == [0, 10_000, 30_000]


def test_a_job_preempted_while_it_restarts_gains_nothing():
    jobs = [*LONG_THEN_SHORT, {"submit": 32, "work": 8}]
    assert ends(world_of(jobs, 1, restart_seconds=5), "srtf") == [135, 30, 40]


def test_a_job_that_gets_back_what_it_yielded_loses_nothing():
    """The wide job displaces the long one, and still doesn't fit beside the short one."""
    jobs = [{"work": 20}, {"work": 100}, {"submit": 1, "work": 30, "workers": 2}]
    schedule, _ = run(world_of(jobs, 2, restart_seconds=5), "srtf")
    assert schedule.end.tolist() == [20, 135, 50]
    assert schedule.preemptions.tolist() == [0, 1, 0]


def test_without_reacting_everything_waits_for_a_round():
    jobs = [{"work": 70}, {"submit": 10, "work": 20}, {"submit": 1001, "work": 5}]
    assert ends(world_of(jobs, 1, round_seconds=60, react=False), "fifo") == [70, 140, 1006]


def test_rounds_with_nothing_to_decide_pass_and_keep_the_beat():
    jobs = [{"work": 200}, {"submit": 130, "work": 5}]
    assert ends(world_of(jobs, 2, round_seconds=60, react=False), "fifo") == [200, 185]


def test_on_unequal_nodes_a_gang_that_needs_them_all_is_not_spread():
    world = world_of([{"work": 10, "workers": 12}], [Nodes(2, count=2), Nodes(8)], spread_speed=0.5)
    assert [grant.speed for grant in offered(begun(world))] == [1]
    assert ends(world, "fifo") == [10]


def test_no_job_beats_its_lower_bound_by_being_spread():
    model = Model({ANY_TYPE: np.array([[[0, 1, 2]], [[0, 1, 4]]])})
    jobs = [{"work": 100, "workers": 3}] * 2 + [{"work": 10, "workers": 2, "model": "m"}]
    schedule, _ = run(world_of(jobs, [Nodes(4, count=2)], {"m": model}, spread_speed=0.9), "fifo")
    assert schedule.end[2] == schedule.fastest_seconds[2] == 5


def test_a_gang_on_more_nodes_than_it_needs_is_slower():
    jobs = [{"work": 100, "workers": 3}, {"work": 100, "workers": 3}, {"work": 10, "workers": 2}]
    schedule, timeline = run(world_of(jobs, [Nodes(4, count=2)], spread_speed=0.5), "fifo")
    assert schedule.end.tolist() == [100, 100, 20]
    assert timeline.sort_values("job").spread.tolist() == [0, 0, 1]
    assert ends(world_of([{"work": 10, "workers": 8}], [Nodes(4, count=2)], spread_speed=0.5), "fifo") == [10]


def test_a_measured_spread_speed_overrides_the_clusters():
    model = Model({ANY_TYPE: np.array([[[0, 1, 2]], [[0, 1, 0.5]]])})
    jobs = [{"work": 100, "workers": 3}] * 2 + [{"work": 10, "workers": 2, "model": "m"}]
    assert ends(world_of(jobs, [Nodes(4, count=2)], {"m": model}, spread_speed=0.9), "fifo")[2] == 20


def test_speed_follows_the_type_and_a_move_costs_a_restart():
    world = world_of([{"work": 10}, {"work": 25}], FAST_AND_SLOW, restart_seconds=2)
    assert ends(world, "fifo") == [10, 50]
    assert ends(world, "best-shape") == [10, 32]


def test_an_elastic_job_grows_at_the_cost_of_a_restart():
    jobs = [{"work": 10}, {"work": 50, "model": "m", "elastic": True, "workers": 0}]
    schedule, _ = run(world_of(jobs, 2, {"m": by_workers(1, 2)}, restart_seconds=3), "best-shape")
    assert schedule.end.tolist() == [10, 33]
    assert (schedule.resizes.tolist(), schedule.preemptions.tolist()) == ([0, 1], [0, 0])


def test_cpus_limit_tasks_too():
    jobs = [{"work": 60, "model": "m", "elastic": True, "workers": 0}]
    _, timeline = run(world_of(jobs, [Nodes(8, cpus=6)], {"m": with_servers(min)}), "drf")
    assert timeline[["workers", "servers", "end"]].values.tolist() == [[3, 3, 20_000]]


def test_jobs_that_cant_run_are_dropped_by_reason():
    jobs = [{"work": 1, "model": "small"}, {"work": 1, "workers": 3}, {"work": 1, "model": "large"}]
    models = {"small": by_type(gpu=1), "large": by_type(a100=1)}
    assert world_of(jobs, 2, models).log.dropped == {
        "more GPUs or CPUs than the cluster has": 1,
        "no speed on the cluster's GPU types": 1,
    }
    with pytest.raises(
        SchedlabError, match=r"can run on the cluster: .*1 \(no speed on the cluster's GPU types\)"
    ):
        world_of(jobs[1:], 2, models)


def test_on_a_type_that_nobody_measured_a_job_runs_as_on_its_fastest_and_a_note_says_so():
    models = {"m": by_type(k80=1, v100=4)}
    world = world_of([{"work": 80, "model": "m"}], [Nodes(1, type="h100", speed=2)], models)
    assert ends(world, "fifo") == [10]
    assert "no speed on the type 'h100'" in world.caveats[0]


def test_a_policy_that_declines_everything_still_ends():
    assert ends(world_of(LONG_THEN_SHORT, 1), PythonHeuristic(lambda grant, cluster: math.inf)) == [110, 130]


def test_a_plain_function_preempts_by_its_own_score():
    newest_first = PythonHeuristic(lambda grant, cluster: -grant.order)
    assert ends(world_of(LONG_THEN_SHORT, 1), newest_first) == [120, 30]


def test_an_unknown_duration_shows_in_no_feature():
    seen = []
    for work in (1000, 9000):
        simulator = begun(world_of([{"work": work}, {"submit": 50, "work": 500}], 1))
        simulator.step([0])
        simulator.step([0])
        seen.append(offered(simulator))
    assert seen[0] == seen[1]
    assert [grant.ran for grant in seen[0]] == [0, 50]


def test_features_look_past_a_dip_in_speed():
    jobs = [{"work": 400, "model": "m", "elastic": True, "workers": 0}, {"submit": 9, "work": 1}]
    simulator = begun(world_of(jobs, 8, {"m": by_workers(2, 1, 4, 3)}))
    for expected in [(0.5, 0.5, 0), (-0.25, 0.25, 0), (0.75, 0.75, 0), (-0.25, -0.25, 0.25)]:
        (grant,) = offered(simulator)
        assert (grant.gain, grant.slope, grant.forgone, grant.remaining) == (*expected, 100)
        simulator.step([0])


def test_the_shaped_reward_adds_up_to_the_time_that_jobs_lost():
    world = world_of(LONG_THEN_SHORT, 1, restart_seconds=5)
    simulator = PlainSimulator(world, 1, 2, reward=world.rules.shaped_reward)
    simulator.reset(world.splits.full_replay("all"))
    PythonHeuristic(lambda grant, cluster: -grant.order).play(simulator)
    assert simulator.turns["total_reward"][0] == pytest.approx(-(20 + 5) / 2)


def test_measures():
    world = world_of([{"work": 10}, {"work": 30}], 1)
    measures = world.measure(run(world, "fifo")[0])
    assert measures["mean_jct_s"] == 25
    assert (measures["makespan_s"], measures["utilisation"], measures["lower_bound_s"]) == (40, 1, 20)
    # The jobs have 2 and 1.25 jobs in the cluster on average, so their fair times are 20 and 37.5 s.
    assert measures["p99_unfairness"] == pytest.approx(np.percentile([10 / 20, 40 / 37.5], 99))


@pytest.mark.parametrize(
    ("column", "value", "fault"),
    [
        ("start", 5_000, "started before it arrived"),
        ("start", 5_000, "more GPUs of the type 'gpu'"),
        ("end", 29_000, "exactly its work"),
        ("workers", 0, "can't run at"),
        ("job", 0, "never ran"),
        ("submit", 9_000, "aren't those of the episode"),
    ],
)
def test_the_audit_finds_faults(column, value, fault):
    world = world_of(LONG_THEN_SHORT, 1)
    _, timeline = run(world, "srtf")
    timeline.loc[timeline.job == 1, column] = value
    assert fault in "; ".join(world.audit(timeline, world.splits.full_replay("all")[0]))


def test_a_spread_gang_is_packed_once_there_is_room():
    """It runs at half speed for 20 s, and restarts for 5."""
    jobs = [{"work": work, "workers": size} for work, size in ((20, 3), (100, 3), (30, 2))]
    schedule, _ = run(world_of(jobs, [Nodes(4, count=2)], spread_speed=0.5, restart_seconds=5), "fifo")
    assert (schedule.end.tolist(), schedule.preemptions.tolist()) == ([20, 100, 45], [0, 0, 1])


def test_a_gang_that_would_be_spread_shows_its_slower_speed():
    jobs = [{"work": 50, "workers": 3}] * 2 + [{"submit": 1, "work": 9, "workers": size} for size in (2, 1)]
    simulator = begun(world_of(jobs, [Nodes(4, count=2)], spread_speed=0.5))
    simulator.step([0])
    simulator.step([0])
    assert [grant.speed for grant in offered(simulator)] == [0.5, 1]
