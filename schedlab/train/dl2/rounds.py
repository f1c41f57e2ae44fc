"""Experience as in the paper: a grant's return is the progress that it and the rest of its round add."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from schedlab.agents.decisions import Decisions
from schedlab.agents.network import Agent
from schedlab.envs.arrays import CUT_OFF, RUNNING
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.simulator import Observation
from schedlab.envs.gpu.exclusive.rules import Totals, shaped_reward
from schedlab.train.dl2.player import Played, Player
from schedlab.train.learner import Task


@rule
def speed_gain(before: Totals, after: Totals) -> float:
    """What a grant adds to the progress that jobs make in a round."""
    return after.speed_granted - before.speed_granted


class RoundsPlayer(Player):
    def __init__(self, task: Task, actor: Agent) -> None:
        reward = speed_gain if task.reward is shaped_reward else task.reward
        self.envs = replace(task, reward=reward).endless(task.settings.envs)
        self.observation: Observation | None = None
        super().__init__(task, actor, self.envs.simulator)

    def play(self, rng: np.random.Generator, value: Callable[[Decisions], Tensor]) -> Played:
        observation = self.observation or self.envs.reset(rng.spawn(1)[0])
        seen, steps = [], []
        for _ in range(self.settings.horizon):
            with self.task.timing("inference"):
                decisions = self.see(observation).kept()
                actions, chosen = self.choose(decisions, rng)
            with self.task.timing("simulation"):
                began = self.simulator.turns["elapsed"].copy()
                outcomes, observation = self.envs.step(actions)
            same_round = outcomes["elapsed"] == began
            goes_on = same_round & (outcomes["status"] == RUNNING)
            taken = decisions.beside(actions)
            seen.append(decisions)
            rewards = decisions.beside(outcomes["reward"].astype(np.float32))
            if (cut := decisions.beside(same_round & (outcomes["status"] == CUT_OFF))).any():
                rewards[cut] += self.settings.gamma * value(Decisions.of(self.envs.unanswered))[cut]
            steps.append((taken, chosen, rewards, decisions.beside(goes_on)))
        self.observation = observation
        taken, chosen, rewards, goes_on = (torch.stack(column) for column in zip(*steps, strict=True))
        returns = round_returns(rewards, goes_on, value(Decisions.of(observation)), self.settings.gamma)
        return Played(
            Decisions.join(seen), taken.flatten(), chosen.flatten(), returns.flatten(), taken.numel()
        )


def round_returns(rewards: Tensor, goes_on: Tensor, last: Tensor, gamma: float) -> Tensor:
    """Discounted rewards up to the end of each step's round. `last` stands for what follows the last step."""
    returns = rewards.clone()
    for step in reversed(range(len(rewards))):
        last = returns[step] = rewards[step] + gamma * goes_on[step] * last
    return returns
