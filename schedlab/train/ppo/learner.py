"""The critic, the advantages and the updates. A `Player` does all that depends on the actor's network."""

import copy
from collections import defaultdict

import numpy as np
import torch
from torch import Tensor, nn

from schedlab.agents.critic import Critic
from schedlab.agents.network import Agent
from schedlab.agents.scorer import is_built_in
from schedlab.envs.arrays import CUT_OFF
from schedlab.envs.engine.devices import CUDA
from schedlab.errors import SchedlabError
from schedlab.train.learner import Learner, Task
from schedlab.train.optimiser import Adam, average_into, average_network, clipped_step
from schedlab.train.options import TrainOptions
from schedlab.train.policy_gradient import advantages
from schedlab.train.ppo.compiled import Compiled, bytes_per_env
from schedlab.train.ppo.rollout import Player, Rollout
from schedlab.train.ppo.spec import PpoSettings, PpoSpec
from schedlab.train.ppo.stepped import Stepped

# The critic's layers for so many stay in a core's cache.
VALUES_AT_ONCE = 3072
IN_TORCH = "only the built-in network is compiled, so ppo runs this one in torch, which is slower."


class Ppo(PpoSpec, Learner):
    takes_shaped_reward = True
    size_setting = "envs"
    per_trace = ("typical",)

    @classmethod
    def can_use_cuda(cls, options: TrainOptions, settings: PpoSettings) -> bool:
        """Under `--device cuda`, a torch without CUDA is the user's to hear of."""
        return cls.supports_cuda and (options.device == CUDA or torch.cuda.is_available())

    @classmethod
    def sized_by(cls, options: TrainOptions, settings: PpoSettings) -> str | None:
        """What a network in torch needs for each environment isn't known."""
        return None if options.network or cls.encoder_in(settings) else cls.size_setting

    @classmethod
    def gpu_needs(cls, task: Task) -> tuple[float, int]:
        return 1, bytes_per_env(task)

    def __init__(self, task: Task, agent: Agent) -> None:
        super().__init__(task, agent)
        self.settings: PpoSettings = task.settings
        self.actor = copy.deepcopy(agent).train()
        # Only a world's own arrays can sum the delays step by step.
        if self.settings.tail_weight and not (is_built_in(agent) and task.world.state_type):
            raise SchedlabError(
                "ppo weighs the tail only with a built-in world and network. Give --tail-weight 0."
            )
        imitated = (self.settings.imitate, self.settings.init) != ("none", "none")
        self.anchor = copy.deepcopy(agent).requires_grad_(False).eval() if imitated else None
        self.player: Player = (Compiled if is_built_in(agent) else Stepped)(task, self.actor, self.anchor)
        self.notices = () if is_built_in(agent) else (IN_TORCH,)
        simulator, device = self.player.simulator, self.player.device
        self.critic = Critic(self.player.features, simulator.context_width)
        for network in filter(None, (self.actor, self.anchor, self.critic)):
            network.to(device)
        parameters = [*self.actor.parameters(), *self.critic.parameters()]
        self.optimiser = Adam(parameters, self.settings.learning_rate, fused=True)
        self.typical = torch.zeros(2, device=device)
        """A step's reward and its duration."""

    def improve(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        rng = self.task.rng(iteration)
        rollout = self.player.play(rng)
        with self.task.timing("simulation"):
            self.player.simulator.wait()
        with self.task.timing("learning"):
            metrics = self._learn(rollout, self._unplayed(rollout), iteration, rng)
            metrics["train/reward"] = rollout.rewards.mean()
            average_network(self.agent, self.actor, iteration, self.settings.averaging)
        return rollout.rewards.numel(), {tag: metric.item() for tag, metric in metrics.items()}

    @torch.no_grad()
    def _unplayed(self, rollout: Rollout) -> Tensor:
        """The value of the rest of each episode that a step cut off. Were it 0, stalling would pay."""
        values, cut = torch.zeros_like(rollout.rewards), rollout.statuses == CUT_OFF
        values[cut] = self.critic(rollout.unanswered[cut])
        return values

    def _learn(
        self, rollout: Rollout, unplayed: Tensor, iteration: int, rng: np.random.Generator
    ) -> dict[str, Tensor]:
        """Nothing here waits for a GPU."""
        settings = self.settings
        gains, returns = self._targets(rollout, unplayed, iteration)
        metrics = defaultdict(list)
        for _ in range(settings.epochs):
            order = torch.from_numpy(rng.permutation(settings.horizon)).to(self.player.device)
            for steps in order.chunk(settings.minibatches):
                self.optimiser.zero_grad()
                losses = self.player.backward(steps, gains)
                # A new critic's advice would undo what the agent began with.
                if self.anchor and iteration < settings.critic_head_start:
                    self.optimiser.zero_grad()
                value = nn.functional.mse_loss(self.critic(rollout.summaries[steps]), returns[steps])
                torch.autograd.backward(value)
                clipped_step(self.optimiser, self.actor, self.critic)
                for tag, metric in (losses | {"losses/value": value.detach()}).items():
                    metrics[tag].append(metric)
        return {tag: torch.stack(losses).mean() for tag, losses in metrics.items()}

    @torch.no_grad()
    def _targets(self, rollout: Rollout, unplayed: Tensor, iteration: int) -> tuple[Tensor, Tensor]:
        """Standardised advantages for the actor, and returns for the critic."""
        settings, processes = self.settings, self.task.processes
        latest = torch.stack([rollout.rewards.abs().mean(), rollout.durations.mean()])
        turn = iteration // self.task.traces
        average_into([self.typical], [processes.total(latest) / processes.size], turn, share=0.5)
        typical_reward, typical_duration = self.typical + 1e-12
        # Scaled so that returns are near 1.
        rewards = rollout.rewards / typical_reward * max(1 - settings.gamma, 0.003)
        durations = rollout.durations / typical_duration
        chunks = torch.split(rollout.summaries, max(1, VALUES_AT_ONCE // rewards.shape[1]))
        values = torch.cat([self.critic(chunk) for chunk in chunks])
        gains = advantages(
            rewards, values, durations, rollout.ended, settings.gamma, settings.gae_lambda, unplayed
        )
        returns, stakes = gains + values[:-1], values[:-1].abs()
        # Relative to what is at stake, so that a few congested states don't drown the others.
        gains /= stakes + stakes.mean() / 2 + 1e-8
        return (gains - gains.mean()) / (gains.std() + 1e-8), returns

    def state(self) -> dict[str, Tensor]:
        state = {"typical": self.typical}
        if self.anchor:
            state |= self.anchor.state_dict(prefix="anchor.")
        return state | super().state()

    def restore(self, state: dict[str, Tensor]) -> None:
        super().restore(state)
        self.typical.copy_(state["typical"])
        if self.anchor:
            self.anchor.load_state_dict({name: state[f"anchor.{name}"] for name in self.anchor.state_dict()})
