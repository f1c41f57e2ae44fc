"""The compiled rollout and gradient, against torch."""

from pathlib import Path

import numpy as np
import pytest
import torch

from schedlab.agents.checkpoint import new_agent
from schedlab.agents.compiled_scorer import padded
from schedlab.agents.critic import summarise
from schedlab.agents.decisions import Decisions
from schedlab.envs.engine.simulator import Observation
from schedlab.train.ppo import compiled
from schedlab.train.ppo.learner import Ppo
from schedlab.train.ppo.stepped import Stepped
from schedlab.train.recipe import make_recipe
from tests.toy import TOY

HORIZON = 40


def player_in(world, anchored=True, **options):
    options = {"agent": "ppo", "envs": 16, "horizon": HORIZON, "entropy": 0.3, "anchor": 0.5} | options
    task = make_recipe(world, options).task()
    torch.manual_seed(0)
    actor, anchor = (new_agent(task.world, task.settings.hidden, None) for _ in range(2))
    for scorer in actor.networks.values():
        scorer.centre.normal_()
        scorer.spread.uniform_(2, 4)
    return compiled.Compiled(task, actor, anchor.requires_grad_(False) if anchored else None)


def decisions_at(player, step):
    shape, places = player.shape, player.buffer.places[:, step]
    start, width = padded(shape.context), padded(shape.features)
    noted = [row[place.first :] for row, place in zip(player.buffer.inputs, places, strict=True)]
    rows = [each[start : start + place.choices * width] for each, place in zip(noted, places, strict=True)]
    candidates = np.concatenate(rows).reshape(-1, width)[:, : shape.features].copy()
    context, kinds = np.stack([each[: shape.context] for each in noted]), places["kind"].astype(np.int64)
    offsets = np.pad(places["choices"].cumsum(), (1, 0))
    return Decisions.of(Observation(candidates, context, offsets, kinds, kinds))


@pytest.mark.parametrize(
    ("world", "anchored", "hidden"),
    [pytest.param("batch", True, 16, marks=pytest.mark.slow), (TOY, False, 5)],
)
def test_the_compiled_gradient_is_autograds(world, anchored, hidden):
    player = player_in(world, anchored, hidden=hidden)
    rollout, actor = player.play(np.random.default_rng(0)), player.actor
    stepped = Stepped(player.task, actor, player.anchor)
    stepped.seen = [decisions_at(player, step) for step in range(HORIZON)]
    stepped.actions, stepped.chosen = (
        torch.tensor(player.buffer.places[name].T.tolist()) for name in ("action", "log_probability")
    )
    torch.testing.assert_close(
        rollout.summaries[:-1], torch.stack([summarise(each) for each in stepped.seen])
    )
    steps, gains = torch.arange(HORIZON).flip(0)[::3], torch.randn(HORIZON, 16)
    assert stepped.backward(steps, gains)["losses/kl"] == pytest.approx(0, abs=1e-6)

    for parameter in actor.parameters():  # Far enough that some ratios are clipped.
        parameter.data += (0.05 if world == "batch" else 0.5) * torch.randn_like(parameter)
    found = []
    for each in (stepped, player):
        actor.zero_grad()
        metrics = each.backward(steps, gains)
        assert metrics.pop("train/off_tape", 0) == 0
        found.append((metrics, [parameter.grad.clone() for parameter in actor.parameters()]))
    assert found[0][0]["losses/kl"] > 0.01
    torch.testing.assert_close(*found, atol=2e-5, rtol=1e-3)


@pytest.mark.slow
def test_actions_are_drawn_as_often_as_they_are_likely():
    player = player_in("batch", envs=256)
    player.play(np.random.default_rng(0))
    stops, expected = 0, 0.0
    for step in range(HORIZON):
        decisions = decisions_at(player, step)
        chances = decisions.log_softmax(player.actor(decisions)).detach().exp()
        taken = decisions.offsets.numpy()[:-1] + player.buffer.places["action"][:, step]
        stops += decisions.candidates[taken, 0].sum()
        expected += chances @ decisions.candidates[:, 0]
    assert 500 < expected < 256 * HORIZON - 500
    assert abs(stops - expected) < 4 * expected**0.5


def test_episodes_follow_each_other_within_a_rollout():
    rollout = player_in(TOY).play(np.random.default_rng(0))
    assert rollout.ended.all(1).nonzero().flatten().tolist() == [11, 23, 35]
    assert rollout.ended.sum() == 3 * 16
    assert (rollout.durations == 1).all()
    assert set((rollout.rewards * 36).round().flatten().tolist()) == {0, 1, 2, 3}


@pytest.mark.parametrize("kind", [compiled.Compiled, Stepped])
def test_a_cut_off_episode_is_worth_what_the_critic_expects_of_its_next_decision(kind):
    task = player_in(TOY).task
    cut, whole = (Ppo(task, new_agent(task.world, 16, None)) for _ in range(2))
    cut.player, whole.player = (kind(task, cut.actor, None) for _ in range(2))
    cut.player.simulator.turns["step_limit"] = 5
    rollout, played_on = (each.player.play(np.random.default_rng(0)) for each in (cut, whole))
    assert rollout.ended.all(1).nonzero().flatten().tolist() == list(range(4, HORIZON, 5))
    assert (rollout.summaries[5] != played_on.summaries[5]).any()
    torch.testing.assert_close(rollout.unanswered[4], played_on.summaries[5])

    _, returns = cut._targets(rollout, cut._unplayed(rollout), 0)
    _, if_finished = cut._targets(rollout, torch.zeros_like(returns), 0)
    expected = task.settings.gamma * cut.critic(played_on.summaries[5]).detach()
    torch.testing.assert_close(returns[4] - if_finished[4], expected)
    assert not whole._unplayed(played_on).any()


def test_a_full_buffer_changes_nothing_that_is_played(monkeypatch):
    whole = player_in(TOY).play(np.random.default_rng(0))
    monkeypatch.setattr(compiled, "BUFFER_BYTES", 0)
    monkeypatch.setattr(compiled, "LEAST_CANDIDATES", 1)
    player = player_in(TOY)
    torch.testing.assert_close(player.play(np.random.default_rng(0)), whole, rtol=0, atol=0)
    # A decision takes five rows, and the buffer has two for each.
    assert player.backward(torch.arange(HORIZON), whole.rewards)["train/off_tape"] == pytest.approx(0.6)


def test_learning_stays_on_the_players_device(monkeypatch):
    """Torch's `meta` device refuses CPU tensors as a GPU does, and has no values for the host to wait on."""
    monkeypatch.setattr(compiled, "as_tensor", lambda array: torch.from_numpy(array).to("meta"))
    monkeypatch.setattr(
        "schedlab.train.ppo.learner.Adam", lambda parameters, rate, fused: torch.optim.SGD(parameters, rate)
    )
    task = make_recipe(TOY, {"agent": "ppo", "envs": 2, "horizon": 4, "imitate": "perfect"}).task()
    learner, rng = Ppo(task, new_agent(task.world, 16, None)), np.random.default_rng(0)
    rollout = learner.player.play(rng)
    metrics = learner._learn(rollout, torch.zeros_like(rollout.rewards), 9, rng)
    assert {figure.device.type for figure in metrics.values()} == {"meta"}
    assert all(parameter.grad.is_meta for parameter in learner.actor.parameters())


def test_it_says_when_it_plays_in_torch(cli):
    network = f"{Path(__file__).parents[2]}/examples/own_network.py:DeepSet"
    command = ("train", TOY, "--agent", "ppo", "--envs", 2, "--horizon", 2, "--steps", 1)
    assert ["in torch" in cli(*command, *more)[2] for more in ((), ("--network", network))] == [False, True]
