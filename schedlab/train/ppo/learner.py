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
from schedlab.train.learner import Learner, Task
from schedlab.train.optimiser import average_into, optimiser_state, restore_optimiser
from schedlab.train.options import PpoSettings
from schedlab.train.peers import Updates
from schedlab.train.policy_gradient import MAX_GRADIENT_NORM, advantages
from schedlab.train.ppo.rollout import Player, Rollout
from schedlab.train.ppo.stepped import Stepped
from schedlab.train.ppo.taped import Taped

# The critic's layers for so many stay in a core's cache.
VALUES_AT_ONCE = 3072


class Ppo(Learner):
    Settings = PpoSettings
    takes_shaped_reward = True

    def __init__(self, task: Task, agent: Agent) -> None:
        super().__init__(task, agent)
        self.settings: PpoSettings = task.settings
        self.actor = copy.deepcopy(agent).train()
        imitated = self.settings.imitate != "none"
        self.anchor = copy.deepcopy(agent).requires_grad_(False).eval() if imitated else None
        self.player: Player = (Taped if is_built_in(agent) else Stepped)(task, self.actor, self.anchor)
        simulator, device = self.player.simulator, self.player.device
        self.critic = Critic(simulator.candidate_width, simulator.context_width)
        for network in filter(None, (self.actor, self.anchor, self.critic)):
            network.to(device)
        parameters = [*self.actor.parameters(), *self.critic.parameters()]
        self.optimiser = torch.optim.Adam(parameters, self.settings.learning_rate, fused=True)
        self.updates = Updates(task.peers, self.optimiser)
        self.typical = torch.zeros(2, device=device)
        """A step's reward and its duration."""

    def improve(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        rng = self.task.rng(iteration)
        rollout = self.player.play(rng)
        with self.task.timing("simulation"):
            self.player.simulator.wait()
        with self.task.timing("learning"):
            figures = self._learn(rollout, self._unplayed(rollout), iteration, rng)
            figures["train/reward"] = rollout.rewards.mean()
            average_into(self.agent.parameters(), self.actor.parameters(), iteration, self.settings.averaging)
            for saved, latest in zip(self.agent.buffers(), self.actor.buffers(), strict=True):
                saved.copy_(latest)
        return rollout.rewards.numel(), {tag: figure.item() for tag, figure in figures.items()}

    @torch.no_grad()
    def _unplayed(self, rollout: Rollout) -> Tensor:
        """The value of the rest of each episode that a step cut off. Were it 0, stalling would pay."""
        values, cut = torch.zeros_like(rollout.rewards), rollout.statuses == CUT_OFF
        values[cut] = self.critic(rollout.unanswered[cut])
        return values

    def _learn(
        self, rollout: Rollout, unplayed: Tensor, iteration: int, rng: np.random.Generator
    ) -> dict[str, Tensor]:
        """Nothing here waits for a card."""
        settings = self.settings
        gains, returns = self._targets(rollout, unplayed, iteration)
        figures = defaultdict(list)
        for _ in range(settings.epochs):
            order = torch.from_numpy(rng.permutation(settings.horizon)).to(self.player.device)
            for steps in order.chunk(settings.minibatches):
                self.optimiser.zero_grad()
                losses = self.player.backward(steps, gains)
                # A new critic's advice would undo what imitation taught.
                if self.anchor and iteration < settings.critic_head_start:
                    self.optimiser.zero_grad()
                value = nn.functional.mse_loss(self.critic(rollout.summaries[steps]), returns[steps])
                torch.autograd.backward(value)
                for network in (self.actor, self.critic):
                    nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
                self.updates.step(self.optimiser)
                for tag, figure in (losses | {"losses/value": value.detach()}).items():
                    figures[tag].append(figure)
        return {tag: torch.stack(losses).mean() for tag, losses in figures.items()}

    @torch.no_grad()
    def _targets(self, rollout: Rollout, unplayed: Tensor, iteration: int) -> tuple[Tensor, Tensor]:
        """Standardised advantages for the actor, and returns for the critic."""
        settings, peers = self.settings, self.task.peers
        latest = torch.stack([rollout.rewards.abs().mean(), rollout.durations.mean()])
        average_into([self.typical], [peers.total(latest) / peers.size], iteration, share=0.5)
        typical_reward, typical_duration = self.typical + 1e-12
        # Scaled so that returns are near 1.
        rewards = rollout.rewards / typical_reward * max(1 - settings.gamma, 0.003)
        durations = rollout.durations / typical_duration
        parts = torch.split(rollout.summaries, max(1, VALUES_AT_ONCE // rewards.shape[1]))
        values = torch.cat([self.critic(part) for part in parts])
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
        return state | optimiser_state(self.optimiser)

    def restore(self, state: dict[str, Tensor]) -> None:
        restore_optimiser(self.optimiser, state)
        self.typical.copy_(state["typical"])
        if self.anchor:
            self.anchor.load_state_dict({name: state[f"anchor.{name}"] for name in self.anchor.state_dict()})
