from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
import pytest

from schedlab import SchedlabError
from schedlab.agents.catalogue import baselines
from schedlab.envs.pods.timed import queue
from schedlab.envs.registry import make_world
from schedlab.eval.rollout import play
from tests.plain import PlainSimulator, play_plainly
from tests.pods import files_of, node, pod, replayed, world_of

WHOLE = -1


def timed(folder, pods, nodes, policy="best-fit"):
    world = world_of(folder, pods, nodes, scenario="timed")
    played = replayed(world, policy)
    assert world.audit(played.timeline(0), played.episodes[0]) == []
    return played


def test_a_pod_that_waits_holds_nobody_up(tmp_path):
    played = timed(tmp_path, [pod(3), pod(2, at=1), pod(1, at=2, lives=5)], [node(4)])
    jobs = played.schedule(0)
    assert (jobs.start.tolist(), jobs.end.tolist()) == ([0, 10, 2], [10, 20, 7])
    assert played.scores[0] == -3
    assert played.world.measure(jobs) == pytest.approx(
        {
            "mean_pending_s": 3,
            "p99_pending_s": 8.82,
            "max_wait_s": 9,
            "utilisation": (0.75 + 0.75 + 1) / 3,
            "nodes_in_use": 1,
            "evicted_pct": 0,
            "lower_bound_s": 3,
        }
    )


def test_the_bound_holds_back_the_largest_of_the_pods_that_are_too_many(tmp_path):
    played = timed(tmp_path, [pod(4), *[pod(1, at=2, lives=5)] * 3], [node(4)])
    measures = played.world.measure(played.schedule(0))
    assert (measures["mean_pending_s"], measures["lower_bound_s"]) == (3 * 8 / 4, 5 / 4)


def test_the_queue_goes_by_priority_and_then_by_arrival(tmp_path):
    pods = [pod(4, priority=9), pod(4, at=1), pod(4, at=2, priority=1), pod(4, at=3, priority=1)]
    assert timed(tmp_path, pods, [node(4)]).schedule(0).start.tolist() == [0, 30, 10, 20]


def test_an_evicted_pod_waits_and_then_lives_out_the_rest(tmp_path):
    played = timed(tmp_path, [pod(4), pod(4, at=3, lives=5, priority=1)], [node(4)])
    assert played.timeline(0)[["pod", "start", "end"]].to_numpy().tolist() == [
        [0, 0, 3],
        [0, 8, 15],
        [1, 3, 8],
    ]
    assert played.schedule(0)[["pending_s", "evictions"]].to_numpy().tolist() == [[5, 1], [0, 0]]


def test_as_few_pods_are_evicted_as_need_be_and_the_lowest(tmp_path):
    pods = [pod(1, priority=each) for each in (2, 0, 1, 0)] + [pod(1, at=1, priority=3)]
    assert timed(tmp_path, pods, [node(4)]).schedule(0).evictions.tolist() == [0, 0, 0, 1, 0]


@pytest.mark.parametrize(
    ("first", "second", "evicted"),
    [((1,), (0, 0), [0, 1, 1]), ((0,), (0, 0), [1, 0, 0]), ((5,), (5, 0), [0, 0, 0])],
)
def test_preemption_takes_the_node_with_the_lowest_and_then_the_fewest_victims(
    tmp_path, first, second, evicted
):
    pods = [
        pod(4, priority=first[0]),
        *(pod(2, at=1, priority=each) for each in second),
        pod(4, at=2, priority=5),
    ]
    assert timed(tmp_path, pods, [node(4)] * 2).schedule(0).evictions.tolist()[:3] == evicted


def test_a_share_evicts_from_one_gpu_only(tmp_path):
    pods = [
        pod(1, gpus=0.6, priority=1),
        pod(1, gpus=0.6),
        pod(1, gpus=0.3),
        pod(1, gpus=0.7, at=1, priority=1),
    ]
    jobs = timed(tmp_path, pods, [node(8, gpus=2)]).schedule(0)
    assert (jobs.evictions.tolist(), jobs.start[3], jobs.card[3]) == ([0, 1, 0, 0], 1, 1)


def test_a_gpu_is_idle_again_only_when_its_last_pod_has_left(tmp_path):
    pods = [
        pod(1, gpus=0.5, lives=5),
        pod(1, gpus=0.5, lives=8),
        pod(1, gpus=1, lives=20),
        pod(1, gpus=1, at=1),
    ]
    assert timed(tmp_path, pods, [node(8, gpus=2)]).schedule(0).start[3] == 8


def test_nodes_and_pods_that_differ_by_a_byte_are_told_apart(tmp_path):
    """The search for room and for identical nodes begins with whole MiB."""
    byte = 2**-30
    pods = [pod(1, gib=1 + 2 * byte), pod(1, gib=1 + 2 * byte), pod(1, gib=1 + byte)]
    jobs = timed(tmp_path, pods, [node(4, gib=1 + byte), node(4, gib=1 + 2 * byte)]).schedule(0)
    assert (jobs.node.tolist(), jobs.start.tolist()) == (["b", "b", "a"], [0, 10, 0])


def could_run(asked, held, machine):
    shares = Counter()
    for each in held:
        shares[each.card] += each.gpu_milli * each.gpus
    idle = machine.gpus - shares.pop(WHOLE, 0) // 1000 - len(shares)
    has_gpus = idle >= asked.gpus or any(share + asked.gpu_milli <= 1000 for share in shares.values())
    return has_gpus and sum(each.cpu_milli for each in held) + asked.cpu_milli <= machine.cpu_milli


@pytest.mark.parametrize("seed", range(2))
def test_no_pod_waits_while_it_could_run_or_preempt(tmp_path, seed):
    rng = np.random.default_rng(seed)
    pods = [
        pod(rng.integers(1, 5), 1, rng.choice([0, 0.3, 0.6, 1, 2]), at, rng.integers(1, 14), rng.integers(3))
        for at in np.sort(rng.integers(30, size=45))
    ]
    played = timed(tmp_path, pods, [node(8, gpus=2), node(8, gpus=2), node(6, gpus=1)], "random")
    stays = played.timeline(0).join(played.world.workload.pods.priority, on="row")
    stays["queued"], checked = stays.groupby("pod").end.shift().fillna(stays.submit), 0
    rows, machines = (
        list(stays.fillna({"card": WHOLE}).itertuples()),
        list(played.world.workload.nodes.itertuples()),
    )
    for now, asked, machine in product(range(stays.start.max()), rows, machines):
        if asked.queued <= now < asked.start:
            running = (each for each in rows if each.start <= now < each.end and each.node == machine.name)
            assert not could_run(
                asked, [each for each in running if each.priority >= asked.priority], machine
            )
            checked += 1
    assert (checked > 100, stays.pod.duplicated().sum() > 2) == (True, True)


@pytest.mark.parametrize("seed", range(3))
def test_an_array_is_one_entry_of_the_queue_and_plays_as_its_pods_would(tmp_path, monkeypatch, seed):
    rng, pods = np.random.default_rng(seed), []
    for at in (0, 0, 0, 900, 900, 2000):
        cores, gpus, priority = rng.integers(1, 5), rng.choice([0, 0.3, 0.6, 1]), rng.integers(3)
        pods += [pod(cores, 1, gpus, at, rng.integers(500, 3000), priority) for _ in range(7)]
    world = world_of(tmp_path, pods, [node(8, gpus=2), node(6, gpus=1)], scenario="timed", guard_hours=1)
    simulator = PlainSimulator(world, 1, len(pods))
    simulator.reset(world.splits.full_replay("all"))
    assert simulator.batch.cluster["entries"][0] <= 3 < simulator.batch.cluster["pending"][0] == 21
    together = play_plainly(world, baselines("pods")["fgd"]).timeline(0)
    monkeypatch.setattr(queue, "_ask_the_same", lambda *pair: False)
    pd.testing.assert_frame_equal(together, play_plainly(world, baselines("pods")["fgd"]).timeline(0))
    assert together.pod.duplicated().any()


def test_arrivals_are_paced_to_the_load(tmp_path):
    pods = [pod(1, at=1000 * index, lives=500) for index in range(400)]
    light = world_of(tmp_path, pods, [node(10)], scenario="timed")
    assert light.caveats == [
        "the pods offer these nodes a load of only 0.10. Use fewer nodes, or set --load."
    ]
    paced = world_of(tmp_path, pods, [node(10)], scenario="timed", load=0.8)
    window = play(paced, baselines("pods")["best-fit"], paced.splits.windows("train")).schedule(0)
    assert paced.measure(window)["utilisation"] == pytest.approx(0.8, abs=0.05)


def test_the_pace_owes_nothing_to_held_out_pods(tmp_path):
    arrivals = []
    for lives in (500, 90_000):
        pods = [pod(1, at=1000 * index, lives=500 if index < 240 else lives) for index in range(400)]
        arrivals.append(world_of(tmp_path, pods, [node(10)], scenario="timed", load=0.8).workload.pods.submit)
    assert arrivals[0].equals(arrivals[1])


def test_a_list_without_times_serves_only_fill(tmp_path):
    files = files_of(tmp_path, [pod(1)], [node(4)])
    pd.read_csv(files["trace"]).iloc[:, :5].to_csv(files["trace"], index=False)
    assert replayed(make_world("pods", files)).scores[0] == 100
    with pytest.raises(SchedlabError, match="serves only --scenario fill"):
        make_world("pods", files | {"scenario": "timed"})
