import numpy as np
import pytest
import torch

from schedlab import Decisions
from schedlab.agents.catalogue import baselines
from schedlab.agents.scorer import as_policy
from schedlab.envs.engine.simulator import Simulator
from schedlab.eval.rollout import mean_score
from schedlab.train.beginning import new_learner
from schedlab.train.dl2.learner import mend_a_job, round_returns
from schedlab.train.learner import torch_set_up
from schedlab.train.recipe import make_recipe
from tests.gpus import with_servers, world_of

pytestmark = pytest.mark.slow

SMALL = {"agent": "dl2", "jobs": 12, "threads": 1, "envs": 32, "imitation_updates": 60}


def trained(iterations, **options):
    recipe = make_recipe("gpu", SMALL | options)
    task = recipe.task()
    with torch_set_up(task):
        learner = new_learner(recipe, task)
        for iteration in range(iterations):
            learner.improve(iteration, iteration / iterations)
    return learner


def over_drf(learner):
    world = learner.task.world
    episodes = world.splits.windows("validation")
    ours, drf = (
        mean_score(world, each, episodes) for each in (as_policy(learner.agent), baselines("gpu")["drf"])
    )
    return ours / drf


def test_it_begins_as_drf_and_learns_to_do_much_better():
    assert over_drf(trained(0)) == pytest.approx(1, abs=0.05)
    assert over_drf(trained(40)) < 0.7


def test_each_switch_changes_what_is_learned():
    def weights(**options):
        agent = trained(2, imitate="none", minibatches=2, horizon=8, **options).agent
        return tuple(torch.nn.utils.parameters_to_vector(agent.parameters()).tolist())

    runs = [weights(), weights(no_critic=True), weights(no_replay=True), weights(no_exploration=True)]
    assert len(set(runs)) == 4
    assert weights() == runs[0]


def test_a_return_ends_with_its_round():
    rewards, goes_on = torch.tensor([[1.0], [2], [4], [8]]), torch.tensor([[True], [False], [True], [True]])
    returns = round_returns(rewards, goes_on, torch.tensor([16.0]), gamma=0.5)
    assert returns.flatten().tolist() == [2, 2, 12, 16]


def test_a_round_that_is_cut_off_is_worth_what_the_critic_expects_of_its_rest():
    cut, whole = (trained(0, imitate="none", horizon=2) for _ in range(2))
    cut.envs.simulator.turns["step_limit"] = 2
    returns = [each._collect(np.random.default_rng(0)).returns for each in (cut, whole)]
    assert (cut.envs.simulator.turns["resets"] == 2).all()
    assert (whole.envs.simulator.turns["elapsed"] == 0).any()
    torch.testing.assert_close(*returns)


def test_exploration_adds_a_server_to_a_job_with_ten_workers_for_each():
    job = {"model": "m", "elastic": True, "workers": 0, "work": 1e6}
    world = world_of([job, job | {"submit": 9}], 16, {"m": with_servers(min, most=12)})
    simulator = Simulator(world, 1, 2)
    simulator.reset(world.splits.full_replay("all"))
    advice, (pair, worker, server, stop) = [], range(4)
    for action in (pair, *[worker] * 9):
        simulator.step([action])
        advice += mend_a_job.actor(simulator)().tolist()
    assert advice == [stop] * 9 + [server]


def test_decisions_are_taken_with_their_own_candidates():
    candidates, owner = torch.arange(6.0)[:, None], torch.tensor([0, 1, 1, 1, 2, 2])
    decisions = Decisions(candidates, torch.eye(3), torch.zeros(3), torch.tensor([0, 1, 4, 6]), owner)
    taken = decisions.take(torch.tensor([2, 0, 2]))
    assert taken.candidates.flatten().tolist() == [4, 5, 0, 4, 5]
    assert (taken.offsets.tolist(), taken.owner.tolist()) == ([0, 2, 3, 5], [0, 0, 1, 2, 2])
    np.testing.assert_array_equal(taken.context.argmax(1), [2, 0, 2])
