"""RLSK's state and network (Huang, Xiao and Wu, 2020), which has an output for each cluster."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from schedlab.agents.fixed import FixedAgent
from schedlab.agents.network import torch_threads
from schedlab.agents.policy import Actor
from schedlab.agents.sb3_policy import EMPTY_SLOT
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.federation.flat_state import (
    JOB,
    RESOURCES,
    arriving_jobs,
    clusters_with,
    fitting_clusters,
    flat_inputs,
    paper_state,
)
from schedlab.envs.kinds import Feature


class RlskAgent(FixedAgent):
    def __init__(self, world: Any, hidden: int) -> None:
        super().__init__(world, hidden)
        self.network = ClusterScores(len(world.capacities), hidden)

    @staticmethod
    def inputs(world: Any) -> dict[str, Feature]:
        return flat_inputs(len(world.capacities))

    @staticmethod
    def size(inputs: int) -> str:
        return clusters_with(inputs)

    def actor(self, simulator: Simulator) -> Actor:
        view = PaperView(simulator)

        @torch.no_grad()
        def act() -> np.ndarray:
            return view.actions(self.network(torch.from_numpy(view.state())).argmax(1).numpy())

        return act

    def play(self, simulator: Simulator) -> None:
        """So small a network gains nothing from threads."""
        with torch_threads(1):
            super().play(simulator)


class ClusterScores(nn.Module):
    """Values or logits. The last inputs only mask the clusters that are too small."""

    def __init__(self, clusters: int, hidden: int) -> None:
        super().__init__()
        self.clusters = clusters
        self.layers = nn.Sequential(
            nn.Linear(clusters * len(RESOURCES) + len(JOB), hidden),
            nn.ReLU(),
            nn.Linear(hidden, hidden),
            nn.ReLU(),
            nn.Linear(hidden, clusters),
        )

    def forward(self, state: Tensor) -> Tensor:
        scores: Tensor = self.layers(state[:, : -self.clusters])
        return scores.masked_fill(state[:, -self.clusters :] == 0, EMPTY_SLOT)


class PaperView:
    """A simulator as the paper sees it: a flat state, and a cluster's number as the action."""

    def __init__(self, simulator: Simulator) -> None:
        self.batch = simulator.batch
        self.scales = np.array([feature.scale for feature in RlskAgent.inputs(simulator.world).values()])

    def state(self) -> np.ndarray:
        """[envs, inputs], squashed as all networks' inputs are."""
        return np.asarray(np.log2(1 + paper_state(self.batch) / self.scales), np.float32)

    def actions(self, clusters: np.ndarray) -> np.ndarray:
        """Each cluster's place among the candidates."""
        fits = fitting_clusters(self.batch, arriving_jobs(self.batch))
        return np.asarray(fits.cumsum(1)[np.arange(len(clusters)), clusters] - 1)
