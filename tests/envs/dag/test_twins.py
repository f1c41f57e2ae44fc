"""In a very deep queue only the first of twins is offered, which changes no schedule."""

import numpy as np
import pytest

from schedlab import heuristic
from schedlab.agents.catalogue import baselines
from schedlab.envs.narrator import BEHIND_TWINS, narrator_of
from tests.dags import played, world_of
from tests.plain import PlainSimulator

GRAPHS = {"chain": ["a,,3,7", "b,a,2,5"], "fork": ["a,,1,11", "b,,2,3", "c,a b,4,2"], "lone": ["a,,5,13"]}
NAMES = [*GRAPHS] * 4


def burst(folder, deep, **options):
    """Twelve jobs of three graphs at once, and twelve more while those run."""
    jobs = enumerate((name, submit) for submit in (0, 40) for name in NAMES)
    rows = [f"j{job},{submit},{stage}" for job, (name, submit) in jobs for stage in GRAPHS[name]]
    world = world_of(folder, rows, executors=4, estimates="exact", **options)
    world._config["deep"] = deep
    return world


def begun(world):
    simulator = PlainSimulator(world, 1, 2 * len(NAMES))
    simulator.reset(world.splits.full_replay("all"))
    return simulator


@heuristic
def by_rank(stage, cluster):
    return stage.job_rank + stage.job_executors * cluster.backlog / cluster.jobs - stage.runnable


@pytest.mark.parametrize("guard_hours", [0, 0.01])
@pytest.mark.parametrize("policy", [by_rank, *sorted(set(baselines("dag")) - {"random"})])
def test_a_schedule_is_the_same_as_with_every_job_offered(tmp_path, policy, guard_hours):
    folded, whole = (played(burst(tmp_path, deep, guard_hours=guard_hours), policy) for deep in (2, 99))
    assert folded.timeline(0).equals(whole.timeline(0))


def test_only_a_deep_queue_hides_twins(tmp_path):
    for deep, jobs in {len(NAMES): len(GRAPHS), len(NAMES) + 1: len(NAMES)}.items():
        simulator = begun(burst(tmp_path, deep))
        assert simulator.turns["choices"][0] == 1 + 4 * jobs // 3
        assert simulator.turns["parts"][0] == jobs


def test_features_and_the_outlook_count_the_hidden_jobs(tmp_path):
    folded, whole = (begun(burst(tmp_path, deep)) for deep in (2, 99))
    for _ in range(30):
        seen, everything = folded.describe(), whole.describe()
        places = [
            whole.batch.legal[0].tolist().index(each) for each in folded.batch.legal[0, : seen.offsets[1]]
        ]
        np.testing.assert_array_equal(seen.candidates, everything.candidates[places])
        np.testing.assert_array_equal(seen.context, everything.context)
        assert folded.batch.cluster["work_to_ends"] == whole.batch.cluster["work_to_ends"]
        choice = max(len(places) - 2, 0)
        folded.step(np.array([choice]))
        whole.step(np.array([places[choice]]))


def test_a_job_that_was_not_on_offer_is_told_so(tmp_path):
    for deep, told in {12: [[], [BEHIND_TWINS]], 13: [[], []]}.items():
        world = burst(tmp_path, deep)
        narrator = narrator_of(world, played(world).schedule(0))
        assert [narrator.remarks(job, []) for job in (2, 3)] == told
