"""An iteration: collect a rollout, and learn from replayed ones."""

from collections import defaultdict, deque
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from schedlab.agents.critic import Critic, summarise
from schedlab.agents.decisions import Decisions
from schedlab.agents.network import Agent
from schedlab.train.dl2.pairs import PairsPlayer
from schedlab.train.dl2.player import of_chosen
from schedlab.train.dl2.rounds import RoundsPlayer
from schedlab.train.dl2.spec import Dl2Settings, Dl2Spec
from schedlab.train.learner import Learner, Task
from schedlab.train.optimiser import Adam, anneal, average_network, descend

BATCH, REPLAYED_ROLLOUTS, PRIORITY_POWER = 256, 4, 0.9


class Experience(NamedTuple):
    decisions: Decisions
    summaries: Tensor
    actions: Tensor
    log_probabilities: Tensor
    returns: Tensor
    priorities: Tensor

    def take(self, which: Tensor) -> "Experience":
        return Experience(self.decisions.take(which), *(column[which] for column in self[1:]))


class Dl2(Dl2Spec, Learner):
    takes_shaped_reward = True

    def __init__(self, task: Task, agent: Agent) -> None:
        super().__init__(task, agent)
        self.settings: Dl2Settings = task.settings
        self.actor = task.learning_copy(agent)
        self.player = (RoundsPlayer if self.settings.no_pairing else PairsPlayer)(task, self.actor)
        self.critic = Critic(self.player.simulator.candidate_width, self.player.simulator.context_width)
        self.critic.to(task.torch_device)
        parameters = [*self.actor.parameters(), *self.critic.parameters()]
        self.optimiser = Adam(parameters, self.settings.learning_rate, fused=True)
        self.memory: deque[Experience] = deque(maxlen=1 if self.settings.no_replay else REPLAYED_ROLLOUTS)

    def improve(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        rng, metrics = self.task.rng(iteration), defaultdict(list)
        latest, steps = self._collect(rng)
        self.memory.append(latest)
        anneal(self.optimiser, self.settings.learning_rate, progress)
        entropy_weight = self.settings.entropy * (1 - progress)
        with self.task.timing("learning"):
            for _ in range(self.settings.minibatches):
                losses = self._losses(*self._sample(rng))
                total = losses["policy"] + losses["value"] - entropy_weight * losses["entropy"]
                descend(self.optimiser, total, self.actor, self.critic)
                for name, loss in losses.items():
                    metrics[f"losses/{name}"].append(loss.item())
            average_network(self.agent, self.actor, iteration, self.settings.averaging)
        means = {name: float(np.mean(losses)) for name, losses in metrics.items()}
        return steps, means | {"train/return": float(latest.returns.mean())}

    @torch.no_grad()
    def _collect(self, rng: np.random.Generator) -> tuple[Experience, int]:
        """With the steps that it took."""
        nothing = torch.zeros((), device=self.task.torch_device)
        played = self.player.play(rng, lambda decisions: self._values(summarise(decisions), nothing))
        decisions, actions, chosen, returns, steps = played
        summaries = summarise(decisions)
        surprise = (returns - self._values(summaries, returns.mean())).abs()
        priorities = (surprise + surprise.mean() + 1e-9) ** PRIORITY_POWER
        return Experience(decisions, summaries, actions, chosen, returns, priorities), steps

    def _values(self, summaries: Tensor, without_critic: Tensor) -> Tensor:
        return without_critic.expand(len(summaries)) if self.settings.no_critic else self.critic(summaries)

    def _sample(self, rng: np.random.Generator) -> tuple[Experience, Tensor]:
        """A batch, and the weights that undo its priorities."""
        rollout = self.memory[int(rng.integers(len(self.memory)))]
        priorities = rollout.priorities.double().numpy(force=True)
        chances = np.ones(len(priorities)) if self.settings.no_replay else priorities
        which = rng.choice(len(chances), BATCH, p=chances / chances.sum())
        weights = rollout.decisions.beside(chances.mean() / chances[which]).float()
        return rollout.take(rollout.decisions.beside(which)), weights

    def _losses(self, batch: Experience, weights: Tensor) -> dict[str, Tensor]:
        decisions = batch.decisions
        log_probabilities = decisions.log_softmax(self.actor(decisions))
        chosen = of_chosen(log_probabilities, decisions, batch.actions)
        errors = batch.returns - self._values(batch.summaries, (weights * batch.returns).mean())
        gains = errors.detach() / ((weights * errors.detach() ** 2).mean().sqrt() + 1e-8)
        # A replayed choice counts less once the policy has turned away from it.
        staleness = (chosen.detach() - batch.log_probabilities).exp().clamp(max=1)
        return {
            "policy": -(weights * staleness * gains * chosen).mean(),
            "value": (weights * errors**2).mean(),
            "entropy": -(log_probabilities.exp() @ log_probabilities) / len(chosen),
        }
