"""An iteration: try settings on a few sequences of pods, and move towards the better ones."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Normal

from schedlab.agents.pods.kube import Profile
from schedlab.agents.pods.stock_settings import Profiles, StockSettings, profile_of
from schedlab.train.learn_to_score.spec import LearnToScoreSettings, LearnToScoreSpec
from schedlab.train.learner import Learner, Task
from schedlab.train.optimiser import Adam, descend

# Less would seldom change a setting that is a whole number.
LEAST_SPREAD = 0.1


class LearnToScore(LearnToScoreSpec, Learner):
    agent: StockSettings

    def __init__(self, task: Task, agent: StockSettings) -> None:
        super().__init__(task, agent)
        self.settings: LearnToScoreSettings = task.settings
        self.simulator = task.simulator(self.settings.sequences * (self.settings.trials + 1))
        self.log_spread = torch.full_like(agent.settings, math.log(self.settings.sigma), requires_grad=True)
        self.optimiser = Adam([agent.settings, self.log_spread], self.settings.learning_rate)

    def improve(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        task, rng = self.task, self.task.rng(iteration)
        shape = self.settings.sequences, self.settings.trials
        policy = Normal(self.agent.settings, self.log_spread.exp(), validate_args=False)
        noise = torch.from_numpy(rng.standard_normal((*shape, len(self.log_spread)), np.float32))
        tried = (policy.mean + policy.stddev * noise).detach()
        with task.timing("simulation"):
            self.simulator.reset(np.repeat(task.episodes(rng, shape[0]), shape[1] + 1))
            profiles = [each for row in tried.tolist() for each in (Profile(), *map(profile_of, row))]
            Profiles(profiles).play(self.simulator)
        with task.timing("learning"):
            returns = torch.tensor(self.simulator.turns["total_reward"].reshape(shape[0], -1).tolist())
            # Where nobody waits under the defaults, there is nothing to take a percentage of.
            reference = returns[:, :1].abs().maximum(returns.abs().mean(1, keepdim=True) / 2) + 1e-9
            rewards = 100 * (returns[:, 1:] - returns[:, :1]) / reference
            self._learn(policy, tried, rewards)
        metrics = {
            "train/improvement_pct": float(rewards.mean()),
            "train/spread": policy.stddev.mean().item(),
        }
        return int(self.simulator.turns["steps"].sum()), metrics

    def _learn(self, policy: Normal, tried: Tensor, rewards: Tensor) -> None:
        gains = rewards - rewards.mean(1, keepdim=True)
        gains /= gains.std() + 1e-6
        descend(self.optimiser, -(policy.log_prob(tried).sum(-1) * gains).mean())  # type: ignore[no-untyped-call]
        with torch.no_grad():
            self.agent.settings.clamp_(-1, 1)
            self.log_spread.clamp_(math.log(LEAST_SPREAD), 0)
