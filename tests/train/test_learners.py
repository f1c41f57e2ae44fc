import math

import pytest
import torch

from schedlab import train_agent
from schedlab.agents import checkpoint
from schedlab.agents.lookup import find_one
from schedlab.eval.rollout import mean_score
from schedlab.train.policy_gradient import advantages
from tests.toy import TOY

SMALL = {
    "es": {"pairs": 32, "init": "none"},
    "ppo": {"envs": 32, "horizon": 24, "learning_rate": 0.02, "gamma": 0.5},
    "sb3-ppo": {"envs": 32, "horizon": 24, "learning_rate": 0.02, "gamma": 0.5},
}


def pay(world, run):
    return mean_score(world, find_one(world, run), world.splits.windows("test"))


def weights(run):
    return checkpoint.load(run.out / "last.safetensors").weights


@pytest.mark.parametrize("agent", SMALL)
def test_each_learner_finds_the_known_optimum(toy_world, tmp_path, agent):
    run = train_agent(TOY, agent=agent, steps=30_000, validations=3, out=tmp_path, **SMALL[agent])
    assert checkpoint.load(run.out / "last.safetensors").metadata.curve[0].validation < 0.8
    assert pay(toy_world, run) > 0.98


@pytest.mark.parametrize("agent", SMALL)
def test_a_seed_repeats(tmp_path, agent):
    first, again, other = (
        weights(train_agent(TOY, agent=agent, steps=2000, seed=seed, out=tmp_path / name, **SMALL[agent]))
        for name, seed in (("first", 1), ("again", 1), ("other", 2))
    )
    torch.testing.assert_close(first, again, rtol=0, atol=0)
    assert not torch.equal(first["networks.high.candidate"], other["networks.high.candidate"])


def test_imitation_alone_copies_the_teacher(tmp_path):
    run = train_agent(TOY, agent="ppo", imitate="perfect", steps=1, envs=2, out=tmp_path)
    assert checkpoint.load(run.out / "last.safetensors").metadata.curve[0].validation == pytest.approx(1)


def test_a_users_reward_is_what_is_learned(toy_world, tmp_path):
    (tmp_path / "reward.py").write_text(
        "def contrary(before, after):\n    return before.score - after.score\n"
    )
    run = train_agent(
        TOY,
        reward=f"{tmp_path}/reward.py:contrary",
        init="none",
        steps=30_000,
        pairs=32,
        out=tmp_path / "run",
    )
    assert pay(toy_world, run.out / "last.safetensors") < 0.05


def test_advantages_discount_by_time_and_stop_at_the_end_of_an_episode():
    rewards, values = torch.tensor([[1.0], [2], [3]]), torch.tensor([[10.0], [20], [30], [40]])
    durations, ended = torch.tensor([[2.0], [0], [1]]), torch.tensor([[False], [True], [False]])
    gains = advantages(rewards, values, durations, ended, gamma=0.5, gae_lambda=0.5)
    # A reward of 1 spread over t units is worth (1 - 2^-t) / (t ln 2).
    first, second, third = 0.75 / math.log(4) + 20 / 4 - 10, 2 - 20, 3 * 0.5 / math.log(2) + 40 / 2 - 30
    assert gains.flatten().tolist() == pytest.approx([first + second / 16, second, third])


def test_the_critics_head_start_leaves_the_imitation_alone(tmp_path):
    options = {"agent": "ppo", "imitate": "perfect", "critic_head_start": 2, "envs": 4, "horizon": 8}
    one, two, three = (
        weights(train_agent(TOY, steps=32 * rollouts, out=tmp_path / str(rollouts), **options))
        for rollouts in (1, 2, 3)
    )
    torch.testing.assert_close(one, two, rtol=0, atol=0)
    assert not torch.equal(two["networks.high.candidate"], three["networks.high.candidate"])

    train_agent(TOY, steps=128, resume=True, out=tmp_path / "3")
    state = checkpoint.load(tmp_path / "3" / "last.safetensors").learner_state
    torch.testing.assert_close({name: state[f"anchor.{name}"] for name in one}, one, rtol=0, atol=0)
