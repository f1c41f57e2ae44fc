"""The paper's reward and DQN, and A2C. SB3 trains a copy of the network, and the agent averages it."""

import copy
from abc import abstractmethod
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import A2C, DQN
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn
from torch import Tensor, nn

from schedlab.agents.federation.rlsk import PaperView
from schedlab.envs.engine.jit import rule
from schedlab.envs.federation.rules import Totals
from schedlab.envs.padding import INPUT_BOUND
from schedlab.envs.sb3_env import Sb3VecEnv
from schedlab.train.learner import Learner, Task
from schedlab.train.optimiser import Adam, annealed, average_into
from schedlab.train.rlsk.spec import RlskAcSettings, RlskSettings
from schedlab.train.sb3_ppo.learner import learn_timed

# Beside a weight of 1 for utilisation. Chosen on the default scenario's validation split.
BETWEEN_WEIGHT, WITHIN_WEIGHT = 0.25, 1.0
# The mean reward is taken over about this share of the steps so far.
REMEMBERED_SHARE = 0.2
STEPS_PER_ITERATION = 64
# The share of a run in which random choices fall from all to `--epsilon`.
EXPLORING_SHARE = 0.2


@rule
def utilisation_and_balance(before: Totals, after: Totals) -> float:
    imbalance = BETWEEN_WEIGHT * after.imbalance_between + WITHIN_WEIGHT * after.imbalance_within
    return float(after.utilisation - imbalance)


class PaperEnvs(Sb3VecEnv):
    """The federation world with the paper's state and reward."""

    def __init__(self, task: Task) -> None:
        super().__init__(task.on_cpu.endless(task.settings.envs), task.settings.envs)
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
        surprise = outcomes["reward"].mean() - self.mean_reward
        self.mean_reward += surprise / (1 + REMEMBERED_SHARE * self.steps)
        rewards = (outcomes["reward"] - self.mean_reward).astype(np.float32)
        return state, rewards, outcomes["status"] > 0, [{} for _ in range(self.num_envs)]


class _Sb3Learner(Learner):
    own_reward = utilisation_and_balance
    per_trace = ("rewards",)
    metrics: dict[str, str]
    """Our tags for what SB3 logs."""

    def __init__(self, task: Task, agent: Any) -> None:
        super().__init__(task, agent)
        self.envs, self.network = PaperEnvs(task), task.learning_copy(agent.network)
        self.model = self._new_model()
        # Over the whole policy, so that its saved state holds the critic or the target network too.
        self.optimiser = self.model.policy.optimizer = Adam(self.model.policy.parameters(), fused=True)
        self.model.set_logger(Logger(None, []))
        self.model.train = task.timing("learning")(self.model.train)

    @abstractmethod
    def _new_model(self) -> Any:
        """SB3's algorithm, with `network` in its policy."""

    def improve(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        settings, before = self.task.settings, self.model.num_timesteps
        self.model.lr_schedule = lambda _: annealed(settings.learning_rate, progress)
        logged = learn_timed(self.model, self.task, iteration, STEPS_PER_ITERATION * settings.envs)
        average_into(self.agent.parameters(), self.network.parameters(), iteration, settings.averaging)
        metrics = {ours: float(logged[theirs]) for ours, theirs in self.metrics.items()}
        return self.model.num_timesteps - before, metrics | {"train/reward": self.envs.mean_reward}

    def state(self) -> dict[str, Tensor]:
        rewards = torch.tensor([self.envs.mean_reward, self.envs.steps], dtype=torch.float64)
        return super().state() | {"rewards": rewards}

    def restore(self, state: dict[str, Tensor]) -> None:
        super().restore(state)
        self.envs.mean_reward, self.envs.steps = state["rewards"].tolist()


class _MaskedDqn(DQN):
    def predict(self, observation: Any, *_: Any, deterministic: bool = False, **__: Any) -> Any:
        """Each environment explores by itself, among the clusters that are large enough."""
        greedy = self.policy.predict(observation, deterministic=True)[0]
        network: Any = self.q_net.q_net
        fits = torch.from_numpy(observation[:, -network.clusters :])
        explores = (torch.rand(len(greedy)) < self.exploration_rate * (not deterministic)).numpy()
        return np.where(explores, fits.multinomial(1)[:, 0].numpy(), greedy), None


class Dqn(_Sb3Learner):
    metrics = {"losses/value": "train/loss", "train/epsilon": "rollout/exploration_rate"}  # noqa: RUF012

    def _new_model(self) -> DQN:
        settings: RlskSettings = self.task.settings
        model = _MaskedDqn(
            "MlpPolicy",
            self.envs,
            buffer_size=settings.replay_size,
            learning_starts=0,
            batch_size=settings.batch,
            gamma=settings.gamma,
            train_freq=1,
            target_update_interval=settings.target_interval * settings.envs,
            device=self.task.torch_device,
        )
        model.q_net.q_net, model.q_net_target.q_net = self.network, copy.deepcopy(self.network)
        return model

    def improve(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        self.model.exploration_rate = rate = max(self.task.settings.epsilon, 1 - progress / EXPLORING_SHARE)
        self.model.exploration_schedule = lambda _: rate
        return super().improve(iteration, progress)


class ActorCritic(_Sb3Learner):
    metrics = {"losses/policy": "train/policy_loss", "losses/value": "train/value_loss"}  # noqa: RUF012

    def _new_model(self) -> A2C:
        settings: RlskAcSettings = self.task.settings
        model = A2C(
            "MlpPolicy",
            self.envs,
            policy_kwargs={"net_arch": {"pi": [], "vf": [settings.hidden] * 2}, "activation_fn": nn.ReLU},
            n_steps=settings.horizon,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            ent_coef=settings.entropy,
            normalize_advantage=True,
            device=self.task.torch_device,
        )
        model.policy.action_net = self.network
        return model
