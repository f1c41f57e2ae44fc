from dataclasses import replace

import numpy as np
import pytest

from schedlab.agents.catalogue import baselines
from schedlab.agents.federation import heuristics
from schedlab.envs.registry import make_world
from schedlab.eval.rollout import mean_score
from tests.federations import world_of
from tests.logs import schedule
from tests.plain import PlainSimulator

BASELINES = baselines("federation")


def choice(folder, policy, clusters, sent, job, **knobs):
    """Where `job` goes at time 0, after each of `sent`: a (cluster, seconds, CPUs)."""
    jobs = [(0, seconds, seconds, cpus) for *_, seconds, cpus in [*sent, job]]
    simulator = PlainSimulator(world := world_of(folder, jobs, clusters), 1, len(jobs))
    simulator.reset(world.splits.full_replay("all"))
    for cluster, *_ in sent:
        simulator.step([cluster])
    return replace(BASELINES[policy], chosen=knobs).actor(simulator)()[0]


def test_round_robin_passes_over_a_cluster_that_is_too_small(tmp_path):
    world = world_of(
        tmp_path, [(0, 5, 5, cpus) for cpus in (1, 4, 1, 1, 1)], [{"cpus": n} for n in (4, 2, 4)]
    )
    assert schedule(world, "round-robin").cluster.cat.codes.tolist() == [0, 2, 0, 1, 2]


def test_first_fit_takes_the_first_with_room_or_else_the_shortest_queue(tmp_path):
    clusters = [{"cpus": 4}] * 3
    assert choice(tmp_path, "first-fit", clusters, [(0, 9, 3), (1, 9, 2)], (5, 2)) == 1
    full = [(cluster, 9, 4) for cluster in (0, 0, 1, 1, 2)]
    assert choice(tmp_path, "first-fit", clusters, full, (5, 2)) == 2


@pytest.mark.parametrize(
    ("knobs", "expected"),
    [
        ({"measure": heuristics.ASKED}, 0),
        ({"measure": heuristics.ASKED_WITH_JOB}, 1),
        ({"measure": heuristics.WORK}, 2),
        ({"measure": heuristics.ASKED, "haste": 2}, 3),
    ],
)
def test_least_load_follows_its_measure(tmp_path, knobs, expected):
    clusters = [{"cpus": 8}, {"cpus": 40}, {"cpus": 8}, {"cpus": 8, "speed": 3}]
    sent = [(0, 900, 1), (1, 900, 8), (2, 10, 4), (3, 900, 4)]
    assert choice(tmp_path, "least-load", clusters, sent, (100, 4), **knobs) == expected


def test_power_of_two_takes_the_better_of_two_different_clusters(tmp_path):
    world = world_of(tmp_path, [(10 * at, 5, 5, 1) for at in range(3000)], [{"cpus": n} for n in (1, 4, 2)])
    shares = schedule(world, "power-of-two").cluster.value_counts(normalize=True, sort=False)
    assert shares.tolist() == pytest.approx([0, 2 / 3, 1 / 3], abs=0.03)


def test_earliest_start_sees_a_hole_that_the_load_hides(tmp_path):
    clusters, sent = [{"cpus": 4}] * 2, [(0, 50, 4), (1, 100, 3), (1, 100, 4)]
    assert choice(tmp_path, "earliest-start", clusters, sent, (100, 1)) == 1
    assert choice(tmp_path, "earliest-start", clusters, sent, (101, 1)) == 0


@pytest.mark.parametrize("ties", [heuristics.EMPTIEST, heuristics.FULLEST, heuristics.FASTEST])
def test_earliest_start_settles_ties_by_its_knob(tmp_path, ties):
    clusters = [{"cpus": 8}, {"cpus": 2}, {"cpus": 4, "speed": 2}]
    assert choice(tmp_path, "earliest-start", clusters, [], (100, 2), ties=ties) == ties


def test_earliest_finish_waits_for_a_fast_cluster_unless_the_toll_forbids(tmp_path):
    case = [{"cpus": 40}, {"cpus": 4, "speed": 2}], [(1, 40, 4)], (100, 4)
    assert [choice(tmp_path, "earliest-finish", *case, toll=toll) for toll in (0, 1)] == [1, 0]


def test_the_default_scenario_tells_policies_apart():
    world = make_world("federation", {})
    episodes = world.splits.sample(np.random.default_rng(0), 8, "validation")
    jct = {name: -mean_score(world, policy, episodes) for name, policy in BASELINES.items()}
    assert jct["earliest-start"] < jct["least-load"] < jct["power-of-two"] < 0.85 * jct["random"]
