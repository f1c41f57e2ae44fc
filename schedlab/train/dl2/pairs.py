"""Experience from whole episodes, each played twice: a round's return is its lead over the other play."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from schedlab.agents.decisions import Decisions
from schedlab.agents.network import Agent
from schedlab.train.dl2.player import Played, Player
from schedlab.train.learner import Task

# Decisions are kept from about so many steps of an episode, however long it is.
KEPT_STEPS = 384


class PairsPlayer(Player):
    def __init__(self, task: Task, actor: Agent) -> None:
        super().__init__(task, actor, task.simulator(2 * max(task.settings.envs // 2, 1)))

    def play(self, rng: np.random.Generator, value: Callable[[Decisions], Tensor]) -> Played:
        simulator, stride = self.simulator, 1
        simulator.reset(np.repeat(self.task.episodes(rng, simulator.envs // 2), 2))
        times, earned = [np.zeros(simulator.envs)], [np.zeros(simulator.envs)]
        kept: list[tuple[Decisions, Tensor, Tensor, np.ndarray, np.ndarray]] = []
        while (running := simulator.running).any():
            with self.task.timing("inference"):
                decisions = self.see(simulator.observe())
                actions, chosen = self.choose(decisions, rng)
            if (len(times) - 1) % stride == 0:
                (envs,) = running.nonzero()
                own = decisions.beside(envs)
                taken = decisions.beside(actions)[own]
                kept.append((decisions.take(own), taken, chosen[own], envs, times[-1][envs]))
                if len(kept) == 2 * KEPT_STEPS:
                    kept, stride = kept[::2], 2 * stride
            with self.task.timing("simulation"):
                outcomes = simulator.step(actions)
            times.append(np.where(running, outcomes["elapsed"], times[-1]))
            earned.append(earned[-1] + running * outcomes["reward"])
        seen, all_taken, all_chosen, all_envs, moments = zip(*kept, strict=True)
        lookahead = self.settings.lookahead_jobs * self._mean_gap()
        leads = paired_leads(
            np.stack(times), np.stack(earned), np.hstack(all_envs), np.hstack(moments), lookahead
        )
        returns = decisions.beside(leads / (leads.std() or 1)).float()
        steps = int(simulator.turns["steps"].sum())
        return Played(Decisions.join(seen), torch.cat(all_taken), torch.cat(all_chosen), returns, steps)

    def _mean_gap(self) -> float:
        """In seconds, between arrivals, or between ends where all jobs come at once."""
        simulator = self.simulator
        span = simulator.batch.jobs["submit"][:, simulator.length - 1].mean() / 1000
        return float((span or simulator.turns["elapsed"].mean()) / simulator.length)


def paired_leads(
    times: np.ndarray, earned: np.ndarray, envs: np.ndarray, moments: np.ndarray, lookahead: float
) -> np.ndarray:
    """What each of `envs` earned in the `lookahead` from its moment, less what its twin earned then.

    `times` and the sums in `earned` are [steps, envs], as before each step. Twins are neighbours.
    """
    leads = np.zeros(len(envs))
    for env in range(times.shape[1]):
        rounds, first = np.unique(times[:, env], return_index=True)
        for player, sign in ((env, 1), (env ^ 1, -1)):
            since = moments[envs == player]
            before, after = np.interp([since, since + lookahead], rounds, earned[first, env])
            leads[envs == player] += sign * (after - before)
    return leads
