"""Fitting each cluster's value to long returns, less those of other plays of the same arrivals.

The state shows no queue, so a job that joins one seems to cost nothing, and a value that leans on the next
state's, as DQN's does, never learns otherwise. So a job's forecast wait is charged as it is sent.
"""

import numpy as np
import torch
from torch import Tensor

from schedlab.agents.federation.rlsk import PaperView, RlskAgent
from schedlab.agents.hardware import torch_threads
from schedlab.train.learner import Learner, Task
from schedlab.train.optimiser import Adam, anneal, average_into, descend
from schedlab.train.rlsk.paper import utilisation_and_balance
from schedlab.train.rlsk.spec import RlskSettings

# An episode's steps in an iteration. The returns of the last are too short to learn from.
STEPS, UNFINISHED_STEPS = 256, 32
MINIBATCHES = 28
# Choices are drawn from the softmax of the outputs times this.
SHARPNESS = 2.0


class PairedValues(Learner):
    def __init__(self, task: Task, agent: RlskAgent) -> None:
        super().__init__(task, agent)
        self.settings: RlskSettings = task.settings
        self.sequences = max(1, self.settings.envs // self.settings.rollouts)
        self.simulator = task.on_cpu.simulator(self.sequences * self.settings.rollouts)
        self.view, self.network = PaperView(self.simulator), task.learning_copy(agent.network)
        self.optimiser, self.is_under_way = Adam(self.network.parameters(), fused=True), False

    def improve(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        task, settings, rng = self.task, self.settings, self.task.rng(iteration)
        if not self.is_under_way:
            self.simulator.reset(np.repeat(task.episodes(rng, self.sequences), settings.rollouts))
        if not self.simulator.running.any():  # No job had a choice.
            return self.simulator.envs, {}
        with torch_threads(1):
            steps = [self._step(rng) for _ in range(STEPS) if self.simulator.running.any()]
            states, clusters, rewards, were_running = map(np.stack, zip(*steps, strict=True))
            self.is_under_way, played = bool(self.simulator.running.all()), int(were_running.sum())
            with task.timing("learning"):
                were_running[STEPS - UNFINISHED_STEPS :, self.simulator.running] = False
                gains = paired_returns(rewards, settings.rollouts, settings.gamma)[were_running]
                anneal(self.optimiser, settings.learning_rate, progress)
                loss = self._fit(states[were_running], clusters[were_running], gains, rng)
                average_into(
                    self.agent.parameters(), self.network.parameters(), iteration, settings.averaging
                )
        return played, {"losses/value": loss, "train/reward": float(rewards.sum() / played)}

    def _step(self, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        batch, running = self.simulator.batch, self.simulator.running
        with self.task.timing("inference"), torch.no_grad():
            state = self.view.state()
            values = SHARPNESS * self.network(self._tensor(state)).numpy(force=True)
            clusters = (values + rng.gumbel(size=values.shape)).argmax(1)
        with self.task.timing("simulation"):
            wait, slowed = (
                batch.sites["start_in"][np.arange(len(state)), clusters],
                batch.broker["slowed"].copy(),
            )
            reward = self.simulator.step(self.view.actions(clusters))["reward"]
            if self.task.reward is utilisation_and_balance:  # The user has given none.
                reward = slowed - batch.broker["slowed"] - wait
        return state, clusters, reward * running, running

    def _fit(
        self, states: np.ndarray, clusters: np.ndarray, gains: np.ndarray, rng: np.random.Generator
    ) -> float:
        seen, chosen = self._tensor(states), self._tensor(clusters)
        targets, losses = self._tensor(gains / (gains.std() + 1e-12)).float(), []
        for rows in self._tensor(rng.permutation(len(gains))).chunk(MINIBATCHES):
            taken = _advantages(SHARPNESS * self.network(seen[rows])).gather(1, chosen[rows, None])[:, 0]
            loss = (self.settings.temperature * taken - targets[rows]).square().mean()
            descend(self.optimiser, loss)
            losses.append(loss.item())
        return float(np.mean(losses))

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.task.torch_device)


def _advantages(outputs: Tensor) -> Tensor:
    """Over the policy's usual choice, which is what the other plays have made."""
    return outputs - (outputs.softmax(1).detach() * outputs).sum(1, keepdim=True)


def paired_returns(rewards: np.ndarray, rollouts: int, gamma: float) -> np.ndarray:
    """[steps, envs]: each discounted return, less the mean of its neighbours' that had the same arrivals."""
    plays = rewards.reshape(len(rewards), -1, rollouts)
    gains = (plays - plays.mean(2, keepdims=True)).reshape(rewards.shape) * rollouts / (rollouts - 1)
    for step in reversed(range(len(gains) - 1)):
        gains[step] += gamma * gains[step + 1]
    return np.asarray(gains)
