"""What holds in every world, on any small workload and cluster, under any legal actions."""

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from schedlab.agents.catalogue import baselines
from schedlab.envs.arrays import FINISHED
from schedlab.envs.pods.fill.splits import SPLITS
from schedlab.envs.registry import WORLDS
from schedlab.eval.explorer import Explorer
from schedlab.eval.rollout import play
from tests.envs import cases

# With a baseline that preempts, reserves or plans where the world has one.
CASES = {
    "batch": (cases.batch, "conservative"),
    "dag": (cases.dag, "srpt-cap"),
    "gpu": (cases.gpu, "tiresias"),
    "edge": (cases.edge, "earliest-finish+hpa"),
    "federation": (cases.federation, "earliest-finish"),
    "pods fill": (cases.fill_pods, "best-fit"),
    "pods timed": (cases.timed_pods, "best-fit"),
}


def check(world, policy, jobs, seed):
    """Two environments play the same episode, and one between them another."""
    episodes = world.splits.full_replay("all").repeat(3)
    episodes["seed"] += len(SPLITS) * np.array([seed, seed + 1, seed])  # In fill, the rest tells the part.
    played = play(world, policy, episodes, threads=1)
    assert list(played.turns["status"]) == [FINISHED] * 3
    assert world.audit(played.timeline(0), episodes[0]) == []

    schedule = played.schedule(0)
    measures = world.measure(schedule)
    objective = measures[world.objective.measure]
    assert played.turns["total_reward"][0] == pytest.approx(world.objective.sign * objective, 1e-6, 1e-9)
    assert objective >= measures.get("lower_bound_s", 0) - 0.001
    assert schedule.job_id.nunique() == len(schedule) == (jobs or len(schedule))
    assert not ((schedule.start < schedule.submit) | (schedule.end < schedule.start)).any()
    assert schedule.equals(played.schedule(2))


def test_every_built_in_world_has_its_cases():
    assert {name.split()[0] for name in CASES} == set(WORLDS)


@pytest.mark.parametrize("name", CASES)
@settings(
    max_examples=20,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],  # Shrinking would take minutes, and the cases are small.
    suppress_health_check=[HealthCheck.too_slow],
)
@given(data=st.data(), seed=st.integers(0, 1000))
def test_a_world_keeps_its_invariants(tmp_path_factory, name, data, seed):
    strategy, baseline = CASES[name]
    make, jobs = data.draw(strategy())
    world = make(tmp_path_factory.mktemp("world"))
    for policy in (Explorer(), baselines(world.name)[baseline]):
        check(world, policy, jobs, seed)
