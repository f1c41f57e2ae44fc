import math
from pathlib import Path

import numpy as np
import pytest
import torch

from schedlab import SchedlabError, replay, train_agent
from schedlab.agents import checkpoint
from schedlab.agents.lookup import find_one
from schedlab.envs.registry import make_world
from schedlab.eval.rollout import play
from schedlab.eval.trial import audited_schedule
from schedlab.train.beginning import new_learner
from schedlab.train.decima.learner import Reservoir, returns_to_go, shared_baseline_gains
from schedlab.train.recipe import make_recipe
from tests.dags import trace_of

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("one_baseline")]

OWN_ENCODER = f"{Path(__file__).parents[2]}/examples/own_encoder.py:Sage"
BRIEF = {"imitate": "none", "validations": 1, "threads": 1}


@pytest.fixture
def alike_roots(tmp_path):
    """Eight alike roots on four executors. One leads to a task of 40 s, and the rest to 40 tasks of 1 s.

    The job ends after 50 s if that one starts at once, and otherwise after 60 s at best. It comes first in
    one job of the pool and last in the other, so only the edges tell which it is.
    """
    rows = []
    for job, urgent in (("first", 0), ("last", 7)):
        others = " ".join(f"r{root}" for root in range(8) if root != urgent)
        rows += [f"{job},,r{root},,1,10" for root in range(8)]
        rows += [f"{job},,long,r{urgent},1,40", f"{job},,wide,{others},40,1"]
    return {"trace": trace_of(tmp_path, rows), "executors": 4, "jobs": 1, "move_seconds": 0}


@pytest.mark.parametrize(("encoder", "expected"), [("decima", [50, 50]), ("edgeless", [50, 60])])
def test_only_a_network_with_edges_tells_alike_stages_apart(alike_roots, tmp_path, encoder, expected):
    learning = {"steps": 40_000, "minibatches": 2, "learning_rate": 0.01, "curriculum": 0, "validations": 4}
    run = train_agent(
        "dag", agent="decima", encoder=encoder, out=tmp_path / "run", **alike_roots, **BRIEF | learning
    )
    world = make_world("dag", alike_roots)
    played = play(world, find_one(world, run), world.splits.windows("test"))
    by_job = {played.schedule(env).job_id[0]: -played.turns["score"][env] for env in range(played.envs)}
    assert [by_job["1:first"], by_job["1:last"]] == expected


def test_the_papers_preset_has_its_features_and_settings_under_the_flags():
    recipe = make_recipe("dag", {"agent": "decima", "preset": "Paper", "rollouts": 4})
    chosen, stage = recipe.settings, recipe.world.rules.kinds[0]
    assert (chosen.init, chosen.sequences, chosen.rollouts) == ("none", 1, 4)
    shown = (stage.candidate_inputs | stage.context_inputs).keys() - chosen.without.split(",")
    assert shown == {"stop", "local", "tasks", "work", "job_executors", "group"}


@pytest.mark.parametrize(("agent", "message"), [("es", "es has no --preset.*decima"), ("decima", "'paper'")])
def test_a_preset_that_the_agent_lacks_is_refused(agent, message):
    with pytest.raises(SchedlabError, match=message):
        make_recipe("dag", {"agent": agent, "preset": "papers"})


def test_returns_stop_at_the_horizon_and_are_discounted_by_time():
    rewards, times = np.array([[-4.0], [0], [-6]]), np.array([[0.0], [2], [2], [5]])
    assert returns_to_go(rewards, times, np.array([4.0]), 0).ravel() == pytest.approx([-8, -4, -4, 0])
    # A cost of 2 a second, for 5 and for 3 seconds.
    far, near = (-2 * 10 * (1 - math.exp(-seconds / 10)) for seconds in (5, 3))
    assert returns_to_go(rewards, times, np.array([99.0]), 10).ravel() == pytest.approx([far, near, near, 0])


def test_the_baseline_is_what_the_other_rollouts_of_the_same_arrivals_had_ahead():
    times = np.array([[0, 0, 0, 0], [2, 1, 5, 5], [4, 2, 9, 9]], float)
    returns = np.array([[-8, -6, -90, -90], [-2, -1, -40, -40], [0, 0, 0, 0]], float)
    assert shared_baseline_gains(returns, times, rollouts=2).tolist() == [[-2, 2, 0, 0], [-2, 4, 0, 0]]


def test_past_its_budget_a_rollout_keeps_whole_blocks_from_all_along():
    reservoir = Reservoir(np.random.default_rng(0), budget=100 * 8)
    for first in range(1000):
        reservoir.add(first, np.array([first], np.int64))
    assert 90 < len(reservoir.blocks) <= 100
    assert np.mean([*reservoir.blocks]) == pytest.approx(500, rel=0.15)
    assert all(block.item() == first for first, block in reservoir.blocks.items())


def test_horizons_grow_until_episodes_are_whole():
    recipe = make_recipe(
        "dag", {"agent": "decima", "jobs": 2, "sequences": 24, "rollouts": 2, "curriculum": 0.5} | BRIEF
    )
    learner, finished = new_learner(recipe, recipe.task()), []
    for progress in (0, 0.45, 0.5):
        learner.improve(0, progress)
        finished.append((learner.simulator.turns["status"] == 1).mean())
    assert finished[0] < finished[1] < finished[2] == 1


def test_a_seed_repeats_and_a_run_goes_on(alike_roots, tmp_path):
    options = {"agent": "decima", "sequences": 2, "curriculum": 0, **alike_roots, **BRIEF}
    whole = train_agent("dag", steps=1, out=tmp_path / "once", **options)
    again = train_agent("dag", steps=1, out=tmp_path / "again", **options)
    torch.testing.assert_close(
        *(checkpoint.load(run.out / "last.safetensors").weights for run in (whole, again))
    )
    train_agent("dag", steps=whole.steps + 1, resume=True, out=again.out)
    last = checkpoint.load(again.out / "last.safetensors")
    assert last.metadata.iterations == 2
    assert (
        last.learner_state["optimiser.0.step"]
        > checkpoint.load(whole.out / "last.safetensors").learner_state["optimiser.0.step"]
    )


@pytest.mark.parametrize(
    "options",
    [
        {"agent": "es", "pairs": 2},
        {"agent": "ppo", "envs": 4, "horizon": 8},
        {"agent": "ppo", "envs": 4, "horizon": 8, "encoder": "GATv2"},
        {"agent": "sb3-ppo", "envs": 4, "horizon": 8},
        {"agent": "decima", "sequences": 2, "encoder": "gin"},
        {"agent": "decima", "sequences": 2, "encoder": "none"},
    ],
    ids=lambda options: f"{options['agent']}-{options.get('encoder')}",
)
def test_every_learner_trains_here_and_its_checkpoint_runs_on_a_larger_cluster(
    alike_roots, tmp_path, options
):
    usual = alike_roots | {"executors": 50, "jobs": 20}
    run = train_agent("dag", steps=1, out=tmp_path / "run", **usual, **BRIEF, **options)
    larger = make_world("dag", alike_roots | {"executors": 200, "jobs": 100})
    played = play(larger, find_one(larger, run), larger.splits.windows("test")[:1])
    assert audited_schedule(played, 0).tasks.tolist() == [49] * 100


def test_an_encoder_of_ones_own_runs_only_when_it_is_named(alike_roots, tmp_path):
    run = train_agent(
        "dag", agent="decima", encoder=OWN_ENCODER, steps=1, out=tmp_path / "run", **alike_roots, **BRIEF
    )
    with pytest.raises(SchedlabError, match=r"add --encoder .*own_encoder\.py:Sage"):
        replay("dag", run, out=tmp_path / "jobs.csv", **alike_roots)
    assert len(replay("dag", run, encoder=OWN_ENCODER, out=tmp_path / "jobs.csv", **alike_roots).jobs) == 2
