"""What PPO needs from whoever plays for it."""

from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from schedlab.envs.arrays import RUNNING
from schedlab.envs.engine.simulator import Simulator


class Rollout(NamedTuple):
    """Tensors are [horizon, envs], and `summaries` has one more step, to bootstrap from."""

    summaries: Tensor
    rewards: Tensor
    statuses: Tensor
    """Of each step's episode, after that step."""
    durations: Tensor
    """The simulated time that each step took."""
    unanswered: Tensor
    """Where a step cut its episode off, the summary of the decision that was next."""

    @property
    def ended(self) -> Tensor:
        return self.statuses != RUNNING


class Player(Protocol):
    """Plays the actor, and keeps the decisions of its latest rollout."""

    simulator: Simulator
    device: torch.device
    features: int
    """A candidate's inputs in the critic's summaries."""

    def play(self, rng: np.random.Generator) -> Rollout: ...

    def backward(self, steps: Tensor, gains: Tensor) -> dict[str, Tensor]:
        """Give the actor its gradient on those steps of every environment, and return metrics by tag.

        `gains` is [horizon, envs].
        """
