import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from schedlab import SchedlabError, compare, train_agent
from schedlab.agents.decisions import Decisions
from schedlab.agents.graphs.encoders import NeighbourEncoder
from schedlab.agents.lookup import find_one
from schedlab.agents.network import NetworkPolicy
from schedlab.agents.scorer import as_policy
from schedlab.envs.engine.simulator import Observation
from schedlab.eval.rollout import mean_score, play
from schedlab.eval.tuning import tuned
from schedlab.train.beginning import new_learner
from schedlab.train.kais import recorder
from schedlab.train.kais.orchestration import round_gains
from schedlab.train.kais.trainer import lead_over_others
from schedlab.train.policy_gradient import clipped_losses
from schedlab.train.recipe import make_recipe
from tests.edges import SMALL, node, world_of

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("one_baseline")]

BRIEF = {
    "agent": "kais",
    "init": "none",
    "imitate": "none",
    "sequences": 4,
    "rollouts": 4,
    "episode_windows": 1,
    "threads": 1,
}


def learner(options):
    recipe = make_recipe("edge", BRIEF | options)
    torch.manual_seed(0)
    return new_learner(recipe, recipe.task())


def improved(kais, iterations):
    for iteration in range(iterations):
        kais.improve(iteration, iteration / iterations)
    world = kais.task.world
    return play(world, as_policy(kais.agent), world.splits.windows("test"))


def files(folder):
    return {"trace": folder / "requests.csv", "cluster": folder / "topology.toml"}


def test_dispatch_learns_to_keep_the_cloud_for_those_that_need_it(tmp_path):
    """Every 10 s, `s` comes and then `t`, which only the cloud holds. In the cloud, `s` blocks it."""
    requests = [
        (10 * at + late, "a", name, 4, 5) for at in range(200) for late, name in ((0, "s"), (0.1, "t"))
    ]
    world = world_of(tmp_path, requests, [node(speed=0.9)], cloud_cores=1, frame_seconds=1e6)
    episodes = world.splits.windows("test")
    assert mean_score(world, find_one(world, "cloud+static"), episodes) < 0.55
    kais = learner(
        files(tmp_path)
        | {"imitate": "cloud+static", "imitation_updates": 4, "cost_weight": 0, "learning_rate": 0.02}
    )
    assert improved(kais, 0).turns["score"].mean() < 0.55
    assert improved(kais, 25).turns["score"].mean() > 0.95


def test_orchestration_learns_to_keep_a_replica_of_each_service(tmp_path):
    """The cloud is too slow for either, and random weights remove replicas."""
    requests = [(at / 2, "a", "st"[at % 2], 0.3, 2) for at in range(400)]
    world_of(tmp_path, requests, [node(count=2)], cloud_speed=0.01, frame_seconds=5, wan_mb_per_s=1000)
    learning = {"window": 40, "cost_weight": 0, "frame_learning_rate": 0.005, "rollouts": 8}
    kais = learner(files(tmp_path) | learning)
    assert improved(kais, 0).turns["score"].mean() < 0.7
    assert improved(kais, 10).turns["score"].mean() > 0.95


def test_checkpoints_are_chosen_by_cost_too():
    kais = learner(SMALL | {"cost_weight": 0.1})
    played = improved(kais, 0)
    measures = kais.task.world.measure(played.schedule(0))
    assert measures["cost_mb"] > 0
    worth = measures["throughput_rate"] - 0.1 * measures["cost_mb"]
    assert kais.worth_of_episodes(played)[0] == pytest.approx(worth)


def dispatched(kais):
    """The arguments of each update of dispatch in an iteration, which then changes no weight."""
    seen = []
    kais.dispatch.update = lambda backward, count: seen.append(backward.args)
    kais.improve(0, 0)
    return seen


@pytest.mark.parametrize("init", ["none", "earliest-finish+gsp-ss"])
def test_dispatch_samples_from_the_network_that_learns_and_finds_torchs_gradient(monkeypatch, init):
    """With so little room, a frame is noted in several pieces."""
    monkeypatch.setattr(recorder, "STEPS", 40)
    kais = learner(SMALL | {"init": init, "minibatches": 1})
    actor, chances, hits = kais.dispatch.actor, [], []
    for noted, *_ in dispatched(kais):
        candidates, kinds = noted.candidates.reshape(noted.offsets[-1], -1), np.zeros_like(noted.actions)
        decisions = Decisions.of(Observation(candidates, noted.context, noted.offsets, kinds, kinds))
        logs = decisions.log_softmax(actor(decisions.candidates, decisions.context, decisions.owner))
        chosen = logs[noted.offsets[:-1] + noted.actions]
        assert chosen.detach().numpy() == pytest.approx(noted.log_probabilities, abs=1e-3)
        chances += logs[noted.offsets[:-1]].exp().tolist()
        hits += (noted.actions == 0).tolist()
    assert len(hits) > 2000
    assert np.mean(hits) == pytest.approx(np.mean(chances), abs=0.03)

    before, gains = chosen.detach() + 0.3 * torch.randn_like(chosen), torch.randn_like(chosen)
    loss = clipped_losses(chosen - before, gains, 0.2)[0].sum() + 0.1 * logs.exp() @ logs
    expected = torch.autograd.grad(loss / len(chosen), [*actor.parameters()])
    noted = noted._replace(log_probabilities=before.numpy(), gains=gains.numpy())
    kais.dispatch.gradient.backward(noted, np.arange(len(chosen)), 0.2, 0.1)
    torch.testing.assert_close([each.grad for each in actor.parameters()], [*expected], rtol=1e-3, atol=1e-4)


def test_threads_change_no_weight():
    first, states = learner(SMALL), []
    for threads in (1, 3):
        torch.manual_seed(0)
        kais = type(first)(replace(first.task, threads=threads), copy.deepcopy(first.agent))
        kais.improve(0, 0)
        states.append(kais.state())
    torch.testing.assert_close(*states, rtol=0, atol=0)


def test_it_starts_as_a_rule_exactly():
    kais = learner(SMALL | {"init": "earliest-finish+gsp-ss"})
    world = kais.task.world
    rule = tuned(world, find_one(world, "earliest-finish+gsp-ss"))
    assert improved(kais, 0).timeline(0).equals(play(world, rule, world.splits.windows("test")).timeline(0))


def test_the_papers_preset_learns_from_its_critic_alone():
    """The gains of paired rollouts cancel out."""
    sums = {}
    for preset in ({}, {"preset": "paper", "hidden": 16}):
        kais = learner(SMALL | preset | {"sequences": 1, "rollouts": 2, "minibatches": 1})
        sums[kais.settings.paper_reward] = abs(dispatched(kais)[0][0].gains.mean())
    assert sums[False] < 1e-4 < sums[True]


def test_a_lead_is_over_the_others_of_the_group():
    leads = lead_over_others(np.array([1.0, 2, 6, 50]), np.array([0, 0, 0, 2]))
    assert leads.tolist() == [-3, -1.5, 4.5, 0]


def test_a_change_answers_for_its_own_pull_and_for_later_frames():
    """Rollout 0 pays 3 for an image in the first round's first step, and leads by 4 in each frame."""
    rounds = [np.array([[-3.0, 0], [0, 0]]), np.zeros((1, 2))]
    first, second = round_gains(rounds, [np.array([4.0, 0])] * 2, gamma=0.5, rollouts=2)
    assert (first.tolist(), second.tolist()) == ([[3, -3], [6, -6]], [[4, -4]])


def test_a_node_hears_from_its_neighbours_alone():
    torch.manual_seed(0)
    nodes, edges = torch.randn(3, 4, requires_grad=True), torch.tensor([[0, 1], [1, 0]])
    (heard,) = torch.autograd.grad(NeighbourEncoder(4, 16)(nodes, edges)[0].sum(), nodes)
    assert (heard.abs().sum(1) > 0).tolist() == [True, True, False]


def test_the_compiled_dispatcher_plays_as_torch_does():
    kais = learner(SMALL | {"imitate": "greedy+hpa", "imitation_updates": 20})
    world = kais.task.world
    episodes = world.splits.windows("test")[:2]
    fast, slow = (
        play(world, policy, episodes) for policy in (as_policy(kais.agent), NetworkPolicy(kais.agent))
    )
    assert fast.timeline(1).equals(slow.timeline(1))


def test_a_resumed_run_is_an_unbroken_one():
    first, second = learner(SMALL | {"paper_reward": True}), learner(SMALL | {"paper_reward": True})
    first.improve(0, 0)
    second.restore({name: value.clone() for name, value in first.state().items()})
    for kais in (first, second):
        kais.improve(1, 0.5)
    torch.testing.assert_close(first.actor.state_dict(), second.actor.state_dict(), rtol=0, atol=0)


def test_either_half_of_a_run_pairs_with_a_heuristic(tmp_path):
    requests = [(at / 2, "a", "st"[at % 2], 1, 3) for at in range(400)]
    world_of(tmp_path, requests, [node(count=2)], frame_seconds=5)
    run = train_agent("edge", steps=1, out=tmp_path / "run", **BRIEF, **files(tmp_path)).out
    named = [run, f"{run}+static", f"cloud+{run}", "cloud+static"]
    results = compare("edge", *named, out=tmp_path / "out", **files(tmp_path)).results.set_index("policy")
    kinds = {"run": "learned", "run+static": "learned", "cloud+run": "learned", "cloud+static": "baseline"}
    assert results.kind.to_dict() == kinds
    assert results.loc["run+static", "pulled_mb"] == 0
    assert results.loc["cloud+run", "mean"] == results.loc["cloud+static", "mean"]


def test_a_network_of_the_users_is_refused():
    network = f"{Path(__file__).parents[2]}/examples/own_network.py:DeepSet"
    with pytest.raises(SchedlabError, match="takes no --network"):
        learner(SMALL | {"network": network})
