"""The federation world as RLSK's learners meet it: an SB3 `VecEnv` with the paper's state and reward."""

from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from schedlab.agents.federation.rlsk import PaperView
from schedlab.envs.engine.jit import rule
from schedlab.envs.federation.rules import Totals
from schedlab.envs.padding import INPUT_BOUND
from schedlab.envs.sb3_env import Sb3VecEnv
from schedlab.train.learner import Task

# Beside a weight of 1 for utilisation. Chosen on the default scenario's validation split.
BETWEEN_WEIGHT, WITHIN_WEIGHT = 0.25, 1.0
# The mean reward is taken over about this share of the steps so far.
REMEMBERED_SHARE = 0.2


@rule
def utilisation_and_balance(before: Totals, after: Totals) -> float:
    imbalance = BETWEEN_WEIGHT * after.imbalance_between + WITHIN_WEIGHT * after.imbalance_within
    return float(after.utilisation - imbalance)


class PaperEnvs(Sb3VecEnv):
    def __init__(self, task: Task) -> None:
        super().__init__(task.endless(task.settings.envs), task.settings.envs)
        self.task, self.view = task, PaperView(self.vector.simulator)
        self.observation_space = spaces.Box(0, INPUT_BOUND, self.view.scales.shape)
        self.action_space = spaces.Discrete(len(self.view.batch.specs))
        self.mean_reward, self.steps = 0.0, 0

    def reset(self) -> Any:
        super().reset()
        return self.view.state()

    def step_wait(self) -> VecEnvStepReturn:
        """Rewards are centred, because one choice moves them far less than their mean."""
        with self.task.timing("simulation"):
            outcomes, _ = self.vector.endless.step(self.view.actions(self._actions))
            state = self.view.state()
        self.steps += 1
        self.mean_reward += (outcomes["reward"].mean() - self.mean_reward) / (
            1 + REMEMBERED_SHARE * self.steps
        )
        rewards = (outcomes["reward"] - self.mean_reward).astype(np.float32)
        return state, rewards, outcomes["status"] > 0, [{} for _ in range(self.num_envs)]
