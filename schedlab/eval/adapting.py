"""Search over a checkpoint's weights: evolution strategies on the episode at hand, in drawn futures."""

import numpy as np
import torch

from schedlab.agents import checkpoint
from schedlab.agents.lookup import Found
from schedlab.agents.policy import OwnCode, Policy
from schedlab.agents.scorer import is_built_in, population_policy
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.lookahead import Rollouts
from schedlab.envs.world import World
from schedlab.errors import SchedlabError

# Chosen on the validation split of dag.
PAIRS, SIGMA, STEP = 16, 0.3, 0.05


class Adapting:
    def __init__(self, found: Found, world: World, own: OwnCode) -> None:
        agent = found.file and checkpoint.restore_agent(checkpoint.load(found.file), world, own)
        if not (agent and agent.networks and is_built_in(agent)):
            raise SchedlabError(f"adapt() needs a checkpoint of the built-in network, unlike {found.name}.")
        self._agent = agent
        self._weights = torch.nn.utils.parameters_to_vector(agent.parameters()).detach().numpy()

    def improve(self, rollouts: Rollouts, simulator: Simulator, rng: np.random.Generator) -> None:
        """One generation. Both halves of a pair meet the same future."""
        noise = rng.standard_normal((PAIRS, len(self._weights)), np.float32)
        copies = rollouts.copies(simulator, 2 * PAIRS, np.tile(rng.integers(2**62, size=PAIRS), 2))
        self._policy_of(self._weights + SIGMA * np.vstack([noise, -noise])).play(copies)
        ranks = np.searchsorted(np.sort(copies.scores), copies.scores)
        if (leads := (ranks[:PAIRS] - ranks[PAIRS:]).astype(np.float32)).any():
            self._weights = self._weights + STEP * (leads / np.linalg.norm(leads)) @ noise

    def policy(self) -> Policy:
        return self._policy_of(self._weights[None])

    def _policy_of(self, population: np.ndarray) -> Policy:
        return population_policy(self._agent, torch.from_numpy(population))
