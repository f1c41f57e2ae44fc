"""SB3 runs its own loop, an iteration at a time."""

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecNormalize
from torch import Tensor

from schedlab.agents.network import Agent
from schedlab.agents.sb3_policy import CandidatePolicy
from schedlab.envs.sb3_env import Sb3VecEnv
from schedlab.train.learner import Learner, Task
from schedlab.train.ppo.spec import ClippedSettings
from schedlab.train.sb3_ppo.spec import Sb3PpoSpec

METRICS = {
    "policy": "policy_gradient_loss",
    "value": "value_loss",
    "entropy": "entropy_loss",
    "kl": "approx_kl",
}


class Sb3Ppo(Sb3PpoSpec, Learner):
    takes_shaped_reward = True
    per_trace = ("returns",)

    def __init__(self, task: Task, agent: Agent) -> None:
        super().__init__(task, agent)
        settings: ClippedSettings = task.settings
        envs = Sb3VecEnv(task.on_cpu.endless(settings.envs), settings.envs)
        self.envs = VecNormalize(envs, norm_obs=False, gamma=settings.gamma)
        self.rollout_steps = settings.envs * settings.horizon
        self.actor = task.learning_copy(agent)
        self.model = MaskablePPO(
            CandidatePolicy,
            self.envs,
            policy_kwargs={"agent": self.actor},
            learning_rate=settings.learning_rate,
            n_steps=settings.horizon,
            batch_size=max(2, self.rollout_steps // settings.minibatches),
            n_epochs=settings.epochs,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            clip_range=settings.clip,
            ent_coef=settings.entropy,
            device=task.torch_device,
        )
        self.optimiser = self.model.policy.optimizer
        self.model.set_logger(Logger(None, []))
        # SB3 runs its own loop, so its parts are timed from outside.
        envs.step_wait = task.timing("simulation")(envs.step_wait)  # type: ignore[method-assign]
        self.model.train = task.timing("learning")(self.model.train)  # type: ignore[method-assign]

    def improve(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        logged = learn_timed(self.model, self.task, iteration, self.rollout_steps)
        self.agent.load_state_dict(self.actor.state_dict())
        metrics = {f"losses/{ours}": float(logged[f"train/{theirs}"]) for ours, theirs in METRICS.items()}
        return self.rollout_steps, metrics | {"losses/entropy": -metrics["losses/entropy"]}

    def state(self) -> dict[str, Tensor]:
        returns = self.envs.ret_rms
        moments = torch.tensor([float(returns.mean), float(returns.var), returns.count], dtype=torch.float64)
        return super().state() | {"returns": moments}

    def restore(self, state: dict[str, Tensor]) -> None:
        super().restore(state)
        returns = self.envs.ret_rms
        returns.mean, returns.var, returns.count = state["returns"].numpy(force=True)


def learn_timed(model: BaseAlgorithm, task: Task, iteration: int, steps: int) -> dict[str, float]:
    """One iteration of SB3's own loop, and what it logged. Time that no other part counts is inference."""
    model.set_random_seed(int(task.rng(iteration).integers(2**31)))
    with task.timing("inference"):
        # Writing SB3's log would empty it.
        model.learn(steps, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]
    return model.logger.name_to_value
