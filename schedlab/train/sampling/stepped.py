"""Any network plays a step at a time in torch, on the actor's device, and autograd finds its gradient."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from schedlab.agents.decisions import Decisions
from schedlab.agents.graphs.reader import Memory
from schedlab.agents.network import Agent
from schedlab.envs.engine.simulator import Simulator
from schedlab.train.learner import Task
from schedlab.train.policy_gradient import clipped_losses, sampled
from schedlab.train.sampling.sampler import Block, Sampler


class Seen(NamedTuple):
    """Arrays are [steps, envs]."""

    decisions: list[Decisions]
    taken: np.ndarray
    actions: np.ndarray
    log_probabilities: np.ndarray

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for each in self.decisions for array in (*each, *(each.graph or ())))


class SteppedSampler(Sampler[Seen]):
    def __init__(
        self, task: Task, simulator: Simulator, actor: Agent, roles: Sequence[str], gauge: str
    ) -> None:
        super().__init__(task, simulator, actor, roles, gauge)
        self.see, self.memory = actor.sight(simulator), Memory()

    def refresh(self) -> None:
        self.memory = Memory()

    @torch.inference_mode()
    def play(self, rng: np.random.Generator, steps: int, limits: np.ndarray) -> tuple[Block, Seen]:
        seen: list[Decisions] = []
        simulator, played, gauges = self.simulator, [], [self.read_gauge()]
        while len(seen) < steps and (deciding := self.deciding).any():
            with simulator.only(deciding), self.task.timing("simulation"):
                seen.append(self.see(simulator.observe()).to(self.task.torch_device).kept())
                with self.task.timing("inference"):
                    actions, chosen = sampled(self.actor, seen[-1], self.memory, rng)
                rewards = simulator.step(actions)["reward"]
                gauges.append(self.read_gauge())
                simulator.cut_off(gauges[-1] >= limits)
            played.append((deciding, actions, chosen, rewards))
        taken, actions, chosen, rewards = (np.stack(column) for column in zip(*played, strict=True))
        return Block(taken, rewards, np.stack(gauges)), Seen(seen, taken, actions, chosen)

    def backward(
        self, blocks: Sequence[tuple[Seen, np.ndarray]], entropy_weight: float, scale: float
    ) -> np.ndarray:
        sums = []
        for seen, gains in blocks:
            decisions = Decisions.join(seen.decisions)
            actions, before, gain = (
                decisions.beside(each[seen.taken]) for each in (seen.actions, seen.log_probabilities, gains)
            )
            log_probabilities = decisions.log_softmax(self.actor(decisions))
            rows = decisions.offsets.index_select(0, decisions.beside(np.flatnonzero(seen.taken))) + actions
            log_ratio = log_probabilities.index_select(0, rows) - before
            policy, kl = (each.sum() for each in clipped_losses(log_ratio, gain, self.task.settings.clip))
            entropy = -(log_probabilities.exp() @ log_probabilities)
            torch.autograd.backward((policy - entropy_weight * entropy) * scale)
            sums.append(torch.stack([policy, entropy, kl]).detach())
        return torch.stack(sums).sum(0).numpy(force=True)
