import numpy as np
import pytest

from schedlab.agents.catalogue import baselines
from schedlab.envs.edge.replicas import addition, removal
from schedlab.envs.edge.state import DISPATCH_TURN
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.registry import make_world
from tests.edges import SMALL, node, played, schedule, scripted, world_of
from tests.plain import PlainSimulator
from tests.queueing import erlang_c_wait, poisson_jobs

NAN = float("nan")


def same(values):
    return pytest.approx(values, abs=1e-5, nan_ok=True)


def test_a_node_serves_the_earliest_deadline_and_drops_what_would_be_late(tmp_path):
    requests = [(0, "a", "s", 4, 9), (1, "a", "s", 2, 20), (2, "a", "s", 3, 6), (3, "a", "s", 2, 2.5)]
    world = world_of(tmp_path, requests, [node()])
    jobs = schedule(world, "local+static")
    assert jobs.start.tolist() == same([0, 7, 4, NAN])
    measures = world.measure(jobs)
    assert (measures["throughput_rate"], measures["cost_mb"], measures["p50_latency_s"]) == (0.75, 0, 5)


def test_a_link_carries_one_request_at_a_time_and_none_that_is_hopeless(tmp_path):
    """10 MB take 2 s. The third would arrive at 6.75 s, too late, and so leaves the link to the fourth."""
    requests = [
        (0, "a", "s", 1, 9, 10),
        (0.1, "a", "s", 1, 9, 10),
        (0.2, "a", "s", 1, 6, 10),
        (0.3, "a", "s", 3, 9, 5),
    ]
    world = world_of(tmp_path, requests, [node()], wan_ms=500, wan_mb_per_s=5, cloud_speed=2)
    jobs = schedule(world, "cloud+static")
    assert jobs.arrive.tolist() == same([2.5, 4.5, NAN, 5.5])
    assert jobs.end.tolist() == same([3, 5, NAN, 7])
    assert jobs.forwarded_mb.tolist() == [10, 10, 0, 5]


@pytest.mark.parametrize("policy", ["local+static", "cloud+static"], ids=["in a queue", "before a link"])
def test_in_the_tail_that_training_weighs_a_dropped_request_waits_until_its_deadline(tmp_path, policy):
    requests = [(0, "a", "s", 4, 9, 0), (1, "a", "s", 2, 3, 10)]
    simulator = played(world_of(tmp_path, requests, [node()], wan_mb_per_s=5), policy)
    assert simulator.schedule(0).start.tolist() == same([0, NAN])
    assert simulator.world.rms_delays(simulator.batch)[0] == same(np.sqrt(3**2 / 2))


def test_requests_wait_for_the_end_of_their_slot(tmp_path):
    requests = [(time, "a", "s", 1, 9) for time in (0, 0.1, 0.25, 0.3)]
    jobs = schedule(world_of(tmp_path, requests, [node()], slot_seconds=0.25), "cloud+static")
    assert jobs.start.tolist() == same([0, 0.25, 0.25, 0.5])


def test_another_access_points_node_is_reached_over_the_backhaul(tmp_path):
    links = {"backhaul_ms": 100, "backhaul_ms_per_km": 20, "backhaul_mb_per_s": 4, "lan_ms": 1}
    nodes = [node("a"), node("b", x_km=3, y_km=4)]
    world = world_of(tmp_path, [(0, "a", "s", 1, 9, 2), (5, "a", "s", 1, 9, 2)], nodes, **links)
    jobs = scripted(world, [0, 1]).schedule(0)
    assert (jobs.start.tolist(), jobs.forwarded_mb.tolist()) == (same([0.001, 5.7]), [0, 2])


def test_a_replica_serves_one_request_at_a_time(tmp_path):
    requests = [
        (0, "a", "s", 2, 9),
        (0, "a", "s", 2, 9),
        (0, "a", "t", 3, 20),
        (0, "a", "t", 1, 30),
        (9, "a", "t", 1, 9),
    ]
    jobs = schedule(world_of(tmp_path, requests, [node(cores=2, memory_mb=2000)]), "local+static")
    assert jobs.start.tolist() == same([0, 2, 0, 3, 9])


@pytest.mark.parametrize(("work", "swapped_at"), [(1, 14), (7, 16)])
def test_a_new_replica_waits_for_its_image_and_for_the_old_one_to_drain(tmp_path, work, swapped_at):
    """The frame ends at 10 s, and the image takes 4 s."""
    requests = [(0, "a", "s", 1, 9), (9, "a", "s", work, 9), (13, "a", "t", 1, 9), (17, "a", "t", 1, 9)]
    world = world_of(tmp_path, requests, [node()], frame_seconds=10, wan_mb_per_s=25)
    simulator = scripted(world, [0, 0, 1, 0], changes=[(0, removal(0)), (0, addition(1))])
    changes = simulator.timeline(0).dropna(subset="replicas")
    expected = [[0, "s", 1], [9 + work, "s", -1], [swapped_at, "t", 1]]
    assert changes[["start", "service", "replicas"]].to_numpy().tolist() == expected
    assert world.measure(simulator.schedule(0))["cost_mb"] == (100 + 1) / 4


def test_a_replica_has_drained_once_its_last_request_is_dropped(tmp_path):
    requests = [(0, "a", "s", 20, 99), (1, "a", "s", 10, 25), (40, "a", "t", 1, 9)]
    world = world_of(tmp_path, requests, [node()], frame_seconds=10)
    timeline = scripted(world, [0, 0, 0], changes=[(0, removal(0)), (0, addition(1))]).timeline(0)
    assert timeline.dropna(subset="replicas").start.tolist() == [0, 20, 20]


def test_frames_without_requests_ask_nothing(tmp_path):
    requests = [(time, "a", "s", 1, 9) for time in (0, 1010, 1011, 5000)]
    assert played(world_of(tmp_path, requests, [node()]), "local+static").turns["steps"][0] == 4 + 2


def test_a_projection_is_what_happens_if_no_more_requests_come():
    world = make_world("edge", SMALL | {"load": 2})
    episodes = world.splits.sample(np.random.default_rng(0), 200)
    episodes["length"] = np.arange(20, 220)
    simulator = Simulator(world, 200, 220)
    simulator.reset(episodes)
    act, cluster = baselines("edge")["random+static"].actor(simulator), simulator.batch.cluster
    foreseen = {}
    while simulator.running.any():
        seen, actions = simulator.describe(), act()
        is_last = (
            simulator.running & (cluster["next"] == episodes["length"] - 1) & (seen.kinds == DISPATCH_TURN)
        )
        for env in np.flatnonzero(is_last):
            target = world.rules.kinds[0].candidate(*seen.candidates[seen.offsets[env] + actions[env], 1:16])
            total = cluster["on_time"][env] + cluster["promised"][env] + target.on_time - target.displaced
            foreseen[env] = (total, target, simulator.turns["elapsed"][env])
        simulator.step(actions)
    assert 5 < sum(target.displaced > 0 for _, target, _ in foreseen.values()) < len(foreseen)
    for env, (total, target, now) in foreseen.items():
        jobs = simulator.schedule(env)
        assert jobs.end.count() == total
        assert jobs.end.iloc[-1] - jobs.submit[0] == same(now + target.finish if target.on_time else NAN)


def test_shaped_rewards_add_up_to_the_score_while_replicas_change():
    world = make_world("edge", SMALL)
    simulator = PlainSimulator(world, 2, 300, reward=world.rules.shaped_reward)
    simulator.reset(world.splits.sample(np.random.default_rng(0), 2))
    act = baselines("edge")["random+gsp-ss"].actor(simulator)
    while simulator.running.any():
        simulator.step(act())
    assert simulator.batch.cluster["events"].min() > 0
    assert simulator.turns["total_reward"] == pytest.approx(simulator.turns["score"])


def test_an_m_m_c_queue_waits_as_erlang_c_says(tmp_path):
    """With equal windows, the earliest deadline is the earliest arrival."""
    submit, work = poisson_jobs(500_000, servers=3, load=0.6, service=10)
    requests = [
        (time, "a", "s", max(seconds, 0.001), 1e5)
        for time, seconds in zip(submit.round(3), work.round(3), strict=True)
    ]
    world = world_of(tmp_path, requests, [node(cores=3, memory_mb=3000)], cloud_cores=3, frame_seconds=1e8)
    for policy in ("local+static", "cloud+static"):
        jobs = played(world, policy).schedule(0)
        wait = (jobs.start - jobs.submit).mean()
        print(f"{policy}: mean wait {wait:.3f} s, Erlang C {erlang_c_wait(3, 0.6, 10):.3f} s")
        assert wait == pytest.approx(erlang_c_wait(3, 0.6, 10), rel=0.02)
