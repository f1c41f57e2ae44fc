import math

import msgspec
import numpy as np
import pytest
import torch

from schedlab import SchedlabError, settings, train_agent
from schedlab.agents import checkpoint
from schedlab.train.decima.learner import returns_to_go
from schedlab.train.options import TrainOptions
from schedlab.train.registry import LEARNERS, find_learner, spec_of
from tests.toy import TOY

SMALL = {"es": {"pairs": 2}, "ppo": {"envs": 4, "horizon": 8}, "sb3-ppo": {"envs": 4, "horizon": 8}}


@pytest.mark.parametrize("kind", [TrainOptions, *(spec_of(name).Settings for name in LEARNERS)])
def test_no_number_may_be_absurdly_large(kind):
    numbers = (msgspec.inspect.IntType, msgspec.inspect.FloatType)
    for field in msgspec.inspect.type_info(kind).fields:
        plain = [getattr(each, "type", each) for each in getattr(field.type, "types", [field.type])]
        if any(isinstance(each, numbers) for each in plain):
            for value in ("1e300", "1e39", 10**39, "nan", "-1"):
                with pytest.raises(SchedlabError, match=f"{settings.flag(field.name)} can't be"):
                    settings.build(kind, {field.name: value})


@pytest.mark.parametrize("flags", ["--learning-rate 1e300", "--sigma 1e300", "--sigma 1e-300"])
def test_an_absurd_setting_gets_one_line(cli, flags):
    status, _, errors = cli("train", TOY, "--steps", 1, *flags.split())
    assert (status, len(errors.splitlines()), flags.split()[0] in errors) == (2, 1, True)


def spoil_weights(value):
    return lambda learner: next(learner.agent.parameters()).data.fill_(value)


def spoil_moment(learner):
    next(iter(learner.optimiser.state.values()))["exp_avg_sq"].fill_(math.inf)


def spoil_sampling(learner):
    """SB3 raises before the iteration is over."""
    next(learner.model.policy.mlp_extractor.actor.parameters()).data.fill_(math.nan)
    torch.distributions.Categorical(logits=torch.full((2,), math.nan), validate_args=True)


@pytest.mark.parametrize(
    ("agent", "spoil"),
    [
        ("es", spoil_weights(math.nan)),
        ("es", spoil_weights(1e30)),
        ("es", spoil_moment),
        ("ppo", lambda learner: next(learner.critic.parameters()).data.fill_(math.nan)),
        ("sb3-ppo", spoil_sampling),
    ],
)
def test_divergence_in_the_last_iteration_fails_and_leaves_the_checkpoints(
    tmp_path, monkeypatch, agent, spoil
):
    steps = train_agent(TOY, agent=agent, steps=1, out=tmp_path, **SMALL[agent]).steps
    before = {path: path.read_bytes() for path in tmp_path.glob("*.safetensors")}

    def improve(self, *order, improve=find_learner(agent).improve):  # noqa: B008
        result = improve(self, *order)
        spoil(self)
        return result

    monkeypatch.setattr(find_learner(agent), "improve", improve)
    with pytest.raises(SchedlabError, match=f"diverged after ({steps}|{2 * steps}) steps"):
        train_agent(TOY, resume=True, steps=steps + 1, out=tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.glob("*.safetensors")} == before
    assert checkpoint.load(tmp_path / "last.safetensors").metadata.steps == steps


def test_imitation_that_diverges_saves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("schedlab.train.warm_start.LEARNING_RATE", 1e30)
    with pytest.raises(SchedlabError, match="aren't finite"):
        train_agent(TOY, imitate="perfect", imitation_updates=2, steps=1, out=tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_a_lookahead_of_a_millisecond_discounts_by_e():
    times, rewards = np.array([[0.0], [0.001], [0.001]]), np.array([[0.0], [1.0]])
    assert returns_to_go(rewards, times, np.array([1.0]), 0.001)[0, 0] == pytest.approx(1 / math.e)
