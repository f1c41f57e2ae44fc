"""A generation: perturb, play, and follow the better half of each pair."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector

from schedlab.agents.hardware import torch_threads
from schedlab.agents.network import Agent
from schedlab.agents.policy import Policy
from schedlab.agents.scorer import population_policy
from schedlab.errors import SchedlabError
from schedlab.train.es.spec import EsSettings, EsSpec
from schedlab.train.learner import Learner, Task
from schedlab.train.optimiser import Adam, average_into

MOST_LEAD = 0.25


class Es(EsSpec, Learner):
    averages_gradients = False
    size_setting = "pairs"

    @classmethod
    def gpu_needs(cls, task: Task) -> tuple[float, int]:
        return 2 / task.processes.size, 0

    def __init__(self, task: Task, agent: Agent) -> None:
        super().__init__(task, agent)
        self.settings: EsSettings = task.settings
        if self.settings.pairs < task.processes.size:
            raise SchedlabError(f"{task.processes.size} processes need at least as many --pairs.")
        self.own_pairs = task.processes.share_of(self.settings.pairs)
        self.simulator = task.simulator(2 * (self.own_pairs.stop - self.own_pairs.start))
        self.centre = parameters_to_vector(agent.parameters()).detach().clone()
        rate, decay = self.settings.learning_rate, self.settings.weight_decay
        self.optimiser = Adam(
            [self.centre], rate, weight_decay=decay, decoupled_weight_decay=True, maximize=True
        )

    def improve(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        """All processes draw the same noise from the seed, so they exchange nothing but returns."""
        task, pairs, rng = self.task, self.settings.pairs, self.task.shared_rng(iteration)
        with torch_threads(1):  # More would make the sums depend on the cores that a process has.
            with task.timing("learning"):
                noise = torch.from_numpy(rng.standard_normal((pairs, len(self.centre)), np.float32))
            returns, delays = self._play(noise, task.episodes(rng, pairs))
            with task.timing("learning"):
                lead = _lead(*returns) - self.tail_weight * _lead(*delays)
                self.centre.grad = torch.from_numpy(lead).float() @ noise / pairs
                self.optimiser.param_groups[0]["lr"] = self._step_size(iteration)
                self.optimiser.step()
                self._update_agent(iteration)
        metrics = {
            "train/return": float(returns.mean()),
            "train/rms_wait_s": float(delays.mean()),
            "losses/pair_gap": float(np.abs(lead).mean()),
        }
        return int(self.simulator.turns["steps"].sum()), metrics

    def _step_size(self, iteration: int) -> float:
        """It goes by generations, not by the budget, so that a run that is extended equals a longer one."""
        halved_after = self.settings.settling or math.inf
        return self.settings.learning_rate / math.sqrt(1 + 3 * iteration / halved_after)

    def _play(self, noise: Tensor, episodes: np.ndarray) -> np.ndarray:
        """The returns and the root-mean-square waits, each as [2, pairs]. This process plays its own."""
        task, own, played = self.task, self.own_pairs, np.zeros((2, 2, len(noise)))
        with task.timing("learning"):
            population = self.centre + self.settings.sigma * torch.cat([noise[own], -noise[own]])
            policy = self._policy_of(population)
        with task.timing("simulation"):
            self.simulator.reset(np.tile(episodes[own], 2))
            policy.play(self.simulator)
            played[0, :, own] = self.simulator.turns["total_reward"].reshape(2, -1)
            played[1, :, own] = task.world.rms_delays(self.simulator.batch).reshape(2, -1)
        return task.processes.total(torch.from_numpy(played)).numpy()

    def _policy_of(self, population: Tensor) -> Policy:
        return population_policy(self.agent, population)

    def _update_agent(self, iteration: int) -> None:
        parameters = list(self.agent.parameters())
        pieces = torch.split(self.centre, [parameter.numel() for parameter in parameters])
        latest = [piece.view_as(parameter) for piece, parameter in zip(pieces, parameters, strict=True)]
        average_into(parameters, latest, iteration, self.settings.averaging)


def _lead(plus: np.ndarray, minus: np.ndarray) -> np.ndarray:
    """Relative to halfway between the pair's own size and the mean's, and clipped.

    So congested windows, which make most of a replay's score, count more, but none drowns the others.
    """
    sizes = np.abs(plus) + np.abs(minus)
    return np.asarray(2 * (plus - minus) / (sizes + sizes.mean() + 1e-12)).clip(-MOST_LEAD, MOST_LEAD)
