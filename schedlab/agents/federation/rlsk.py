"""RLSK's state and network (Huang, Xiao and Wu, 2020), which has an output for each cluster."""

import numpy as np
import torch
from torch import Tensor, nn

from schedlab.agents.decisions import MASKED
from schedlab.agents.fixed import FixedAgent, FlatNetwork
from schedlab.agents.hardware import torch_threads
from schedlab.agents.policy import Actor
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
from schedlab.envs.federation.world import FederationWorld
from schedlab.envs.kinds import Feature
from schedlab.envs.world import World
from schedlab.errors import SchedlabError


class RlskAgent(FixedAgent):
    size = staticmethod(clusters_with)

    def __init__(self, world: World, hidden: int) -> None:
        super().__init__(world, hidden)
        self.network = ClusterScores(_clusters(world), hidden)

    @staticmethod
    def inputs(world: World) -> dict[str, Feature]:
        return flat_inputs(_clusters(world))

    @staticmethod
    def standalone(inputs: int, hidden: int) -> FlatNetwork:
        clusters, rest = divmod(inputs - len(JOB), len(RESOURCES) + 1)
        if clusters < 1 or rest:
            raise ValueError("its metadata doesn't list RLSK's inputs")
        return ClusterScores(clusters, hidden)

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


def _clusters(world: World) -> int:
    assert isinstance(world, FederationWorld)
    return len(world.capacities)


class ClusterScores(FlatNetwork):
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
        return scores.masked_fill(state[:, -self.clusters :] == 0, MASKED)

    def offered(self, state: np.ndarray, candidates: int) -> np.ndarray:
        """All clusters, or those that the job fits."""
        fits = state[-self.clusters :] != 0
        if not fits.any() or candidates not in (self.clusters, fits.sum()):
            raise SchedlabError(
                f"by the context's fits_* flags, the job fits {fits.sum()} of {self.clusters} clusters. "
                f"The candidates must be those or all, and at least one, not {candidates}."
            )
        return np.asarray(fits | (candidates == self.clusters))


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
