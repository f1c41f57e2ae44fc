"""Environments that begin a new episode in the step that ends the old one, as learners want them."""

from collections.abc import Callable

import numpy as np

from schedlab.envs.engine.simulator import Observation, Simulator

# (a generator, a count): that many episodes.
Draw = Callable[[np.random.Generator, int], np.ndarray]


class Endless:
    def __init__(self, simulator: Simulator, draw: Draw) -> None:
        self.simulator, self.draw = simulator, draw

    def reset(self, rng: np.random.Generator) -> Observation:
        """`rng` draws these episodes and all later ones."""
        self._rng = rng
        self.simulator.reset(self.draw(rng, self.simulator.envs))
        self._upcoming = self.draw(rng, self.simulator.envs)
        return self.simulator.observe()

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, Observation]:
        """An `OUTCOME` for each environment, and the next observation, which may be of a new episode."""
        outcomes, observation = self.simulator.step_and_observe(actions, self._upcoming)
        ended = np.flatnonzero(outcomes["status"])
        if len(ended):
            self._upcoming[ended] = self.draw(self._rng, len(ended))
        return outcomes, observation
