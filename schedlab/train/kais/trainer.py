"""What both of KaiS's policies share: how they are updated, and their baseline."""

from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np
from torch import Tensor, nn

from schedlab.envs.engine.simulator import Simulator
from schedlab.train.kais.spec import KaisSettings
from schedlab.train.learner import Task
from schedlab.train.optimiser import MAX_GRADIENT_NORM, Adam


class Trainer:
    def __init__(self, task: Task, simulator: Simulator, parameters: Iterable[Tensor]) -> None:
        self.task, self.simulator, self.parameters = task, simulator, list(parameters)
        self.settings: KaisSettings = task.settings
        self.optimiser = Adam(self.parameters, fused=True)
        self.entropy_weight = 0.0
        self.metrics: defaultdict[str, list[float]] = defaultdict(list)

    def earned(self, total_reward: np.ndarray, cost_mb: np.ndarray) -> np.ndarray:
        """In requests, less the weighted cost."""
        return np.asarray(self.simulator.length * total_reward - self.settings.cost_weight * cost_mb)

    def update(self, backward: Callable[[], np.ndarray], count: int) -> None:
        """`backward` gives the parameters their gradient on so many decisions, and returns summed losses."""
        self.optimiser.zero_grad()
        _, entropy, kl = backward() / count
        nn.utils.clip_grad_norm_(self.parameters, MAX_GRADIENT_NORM)
        self.optimiser.step()
        self.metrics["entropy"].append(float(entropy))
        self.metrics["kl"].append(float(kl))


def lead_over_others(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each value less the mean of its group's others, or 0 if it has none.

    Rollouts that meet the same arrivals make a group, which takes the luck of those out of their gains.
    """
    others = np.bincount(groups)[groups] - 1
    mean = (np.bincount(groups, values)[groups] - values) / np.maximum(others, 1)
    return np.asarray((values - mean) * (others > 0))
