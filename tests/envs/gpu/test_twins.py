"""In a very deep queue only the first of twins is offered, which changes no schedule."""

import pytest

from schedlab.agents.catalogue import baselines
from schedlab.envs.gpu.cluster import Nodes
from schedlab.envs.gpu.exclusive.twins import DEEP
from schedlab.envs.narrator import BEHIND_TWINS, narrator_of
from schedlab.errors import SchedlabError
from tests.gpus import by_workers, world_of
from tests.plain import PlainSimulator, play_plainly

MODELS = {"m": by_workers(1, 1.8, 2.2)}
ELASTIC = {"model": "m", "elastic": True, "workers": 2, "work": 70}
ARRAYS = [ELASTIC, ELASTIC | {"work": 31}, ELASTIC | {"tenant": "b"}, ELASTIC | {"elastic": False}]


def burst(deep, **rules):
    """Twelve jobs of four arrays at once, and twelve more while those run."""
    jobs = [job | {"submit": submit} for submit in (0, 50) for job in ARRAYS * 3]
    nodes = [Nodes(3, type="fast"), Nodes(2, type="slow", speed=0.5)]
    world = world_of(jobs, nodes, MODELS, round_seconds=60, restart_seconds=2, **rules)
    world._config["deep"] = deep
    return world


def offers(world):
    simulator = PlainSimulator(world, 1, len(world.log.jobs))
    simulator.reset(world.splits.full_replay("all"))
    return simulator.turns["choices"][0]


@pytest.mark.parametrize("guard_hours", [0, 0.02])
@pytest.mark.parametrize("name", ["fifo", "drf", "tetris", "tiresias", "steepest", "srtf", "gandiva-fair"])
def test_a_schedule_is_the_same_as_with_every_job_offered(name, guard_hours):
    policy = baselines("gpu")[name]
    folded, whole = (play_plainly(burst(deep, guard_hours=guard_hours), policy) for deep in (2, 99))
    assert folded.timeline(0).equals(whole.timeline(0))


def test_only_a_deep_queue_hides_twins():
    assert [offers(world_of([ELASTIC] * jobs, 2, MODELS)) for jobs in (DEEP - 1, DEEP)] == [DEEP - 1, 1]


def test_a_later_burst_changes_nothing_that_is_offered_before_it():
    def second_offer(burst):
        submits = [0] * (DEEP - 1) + [1] * 3 + [1000] * burst
        world = world_of([ELASTIC | {"submit": submit} for submit in submits], 2, MODELS)
        simulator = PlainSimulator(world, 1, len(submits))
        simulator.reset(world.splits.full_replay("all"))
        simulator.step(simulator.turns["choices"] - 1)
        return simulator.turns["choices"][0]

    assert second_offer(DEEP) == second_offer(1) == DEEP + 3


def test_jobs_of_unknown_duration_have_no_twins():
    world = world_of([{"work": 10}] * DEEP, 2)
    assert (offers(world), world.hides_twins(DEEP)) == (DEEP, False)


def test_a_planner_refuses_a_world_that_hides_jobs_from_it():
    with pytest.raises(SchedlabError, match="such a burst"):
        baselines("gpu")["optimus"].play(PlainSimulator(burst(2), 1, 24))


def test_a_job_that_was_not_on_offer_is_told_so():
    for deep, told in {12: [[], [BEHIND_TWINS]], 13: [[], []]}.items():
        world = burst(deep)
        narrator = narrator_of(world, play_plainly(world, baselines("gpu")["fifo"]).schedule(0))
        assert [narrator.remarks(job, []) for job in (2, 4)] == told
