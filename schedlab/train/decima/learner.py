"""An iteration: play whole episodes, and learn from each decision's lead over its baseline."""

import math
from typing import NamedTuple

import numpy as np
import torch

from schedlab.agents.hardware import torch_threads
from schedlab.agents.heuristic import RandomChoice
from schedlab.agents.network import Agent
from schedlab.envs.engine.streams import derive_rng
from schedlab.train.decima.spec import DecimaSettings, DecimaSpec
from schedlab.train.learner import Learner, Task
from schedlab.train.optimiser import Adam, anneal, average_network, clipped_step
from schedlab.train.policy_gradient import advantages
from schedlab.train.sampling.compiled import new_sampler
from schedlab.train.sampling.sampler import LOSS_NAMES, Notes

# Neighbouring steps share most of their graphs, so they are learned from together.
STEPS_PER_BLOCK = 8


class Reservoir:
    """A rollout's blocks of decisions. Graphs can be of any size, so past the budget it keeps a sample."""

    def __init__(self, rng: np.random.Generator, budget: int = 2**30) -> None:
        self.blocks: dict[int, Notes] = {}
        """By their first step."""
        self._rng, self._room = rng, budget
        # A block stays while its lot is below the bar, which comes down as room runs out.
        self._lots: dict[int, float] = {}
        self._bar = 1.0

    def add(self, first: int, notes: Notes) -> None:
        if (lot := self._rng.random()) < self._bar:
            self.blocks[first], self._lots[first] = notes, lot
            self._room -= notes.nbytes
        while self._room < 0 and len(self.blocks) > 1:
            unlucky = max(self._lots, key=self._lots.__getitem__)
            self._bar = self._lots.pop(unlucky)
            self._room += self.blocks.pop(unlucky).nbytes


class Rollouts(NamedTuple):
    """Arrays are [steps, envs]. `times` has one more step, and stands still once an episode has ended."""

    blocks: dict[int, Notes]
    horizons: np.ndarray
    """[envs]"""
    running: np.ndarray
    rewards: np.ndarray
    times: np.ndarray


class Decima(DecimaSpec, Learner):
    takes_shaped_reward = True

    def __init__(self, task: Task, agent: Agent) -> None:
        super().__init__(task, agent)
        self.settings: DecimaSettings = task.settings
        self.simulator = task.simulator(self.settings.sequences * self.settings.rollouts)
        self.actor = task.learning_copy(agent)
        self.sampler = new_sampler(task, self.simulator, self.actor, task.world.rules.roles, "turn.elapsed")
        self.optimiser = Adam(self.actor.parameters(), self.settings.learning_rate, fused=True)
        self.simulator.reset(task.episodes(derive_rng(task.seed, 2), self.simulator.envs))
        RandomChoice().play(self.simulator)
        self.episode_seconds = float(self.simulator.turns["elapsed"].mean())

    def improve(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        rng = self.task.rng(iteration)
        with torch_threads(1):  # torch's operations are too small to share.
            played = self._play(progress, rng)
            with self.task.timing("learning"):
                metrics = self._learn(played, progress, rng)
        average_network(self.agent, self.actor, iteration, self.settings.averaging)
        metrics["train/return"] = float(played.rewards.sum(0).mean())
        metrics["train/episode_seconds"] = float(played.times[-1].mean())
        return int(played.running.sum()), metrics

    def _horizons(self, rng: np.random.Generator, progress: float) -> np.ndarray:
        """Memoryless, so that putting work off until the end gains nothing. The rate falls to 0."""
        rate = max(0, 1 - progress / self.settings.curriculum) if self.settings.curriculum else 0
        rate /= self.settings.first_horizon * self.episode_seconds
        return rng.standard_exponential(self.settings.sequences) / max(rate, 1e-30)

    def _play(self, progress: float, rng: np.random.Generator) -> Rollouts:
        simulator, settings = self.simulator, self.settings
        horizons = np.repeat(self._horizons(rng, progress), settings.rollouts)
        simulator.reset(np.repeat(self.task.episodes(rng, settings.sequences), settings.rollouts))
        self.sampler.refresh()
        seen, blocks, first = Reservoir(rng.spawn(1)[0]), [], 0
        while simulator.running.any():
            block, notes = self.sampler.play(rng, STEPS_PER_BLOCK, horizons)
            seen.add(first, notes)
            first += STEPS_PER_BLOCK
            blocks.append((block.taken, block.rewards, block.gauges[1:]))
        running, rewards, times = map(np.vstack, zip(*blocks, strict=True))
        return Rollouts(seen.blocks, horizons, running, rewards, np.pad(times, ((1, 0), (0, 0))))

    def _gains(self, played: Rollouts) -> np.ndarray:
        settings, horizons = self.settings, played.horizons
        returns = returns_to_go(played.rewards, played.times, horizons, settings.lookahead_seconds)
        gains = shared_baseline_gains(returns, np.minimum(played.times, horizons), settings.rollouts)
        taken = gains[played.running]
        return np.asarray((gains - taken.mean()) / (taken.std() + 1e-12), np.float32)

    def _learn(self, played: Rollouts, progress: float, rng: np.random.Generator) -> dict[str, float]:
        """The ratio is clipped, since all updates but the first are off-policy."""
        settings, sums, gains = self.settings, np.zeros(len(LOSS_NAMES)), self._gains(played)
        anneal(self.optimiser, settings.learning_rate, progress)
        firsts = rng.permutation(list(played.blocks))
        count = sum(played.running[first : first + STEPS_PER_BLOCK].sum() for first in firsts)
        for minibatch in np.array_split(firsts, min(settings.minibatches, len(firsts))):
            self.optimiser.zero_grad()
            blocks = [(played.blocks[first], gains[first : first + STEPS_PER_BLOCK]) for first in minibatch]
            sums += self.sampler.backward(
                blocks, settings.entropy * (1 - progress), settings.minibatches / count
            )
            clipped_step(self.optimiser, self.actor)
        self.task.gradients.finish()
        return {f"losses/{name}": float(each / count) for name, each in zip(LOSS_NAMES, sums, strict=True)}


def returns_to_go(
    rewards: np.ndarray, times: np.ndarray, horizons: np.ndarray, lookahead: float
) -> np.ndarray:
    """From each of `times` up to the horizon, discounted by e every `lookahead` seconds, unless that is 0."""
    whole, within = np.diff(times, axis=0), np.diff(np.minimum(times, horizons), axis=0)
    counted = rewards * np.divide(within, whole, out=np.ones_like(whole), where=whole > 0)
    nothing = torch.zeros(times.shape, dtype=torch.float64)
    # In lookaheads, since the discount for a whole second may round to 0.
    spans, gamma = (within / lookahead, 1 / math.e) if lookahead else (within, 1.0)
    returns = advantages(
        torch.from_numpy(counted), nothing, torch.from_numpy(spans), nothing[1:].bool(), gamma, gae_lambda=1
    )
    return np.vstack([returns.numpy(), np.zeros(len(horizons))])


def shared_baseline_gains(returns: np.ndarray, times: np.ndarray, rollouts: int) -> np.ndarray:
    """Each step's return, less the mean of what the other rollouts of its arrivals had ahead at that time."""
    gains = returns[:-1].copy()
    for env in range(gains.shape[1]):
        first = env - env % rollouts
        others = [other for other in range(first, first + rollouts) if other != env]
        ahead = np.interp(times[:-1, others], times[:, env], returns[:, env])
        gains[:, others] -= ahead / (rollouts - 1)
    return gains
