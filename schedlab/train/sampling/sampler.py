"""What a learner needs from whoever samples its actor's choices."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from schedlab.agents.network import Agent
from schedlab.envs.engine.simulator import Simulator
from schedlab.train.learner import Task

LOSS_NAMES = ("policy", "entropy", "kl")


class Notes(Protocol):
    """All that a sampler needs to learn from a block."""

    @property
    def nbytes(self) -> int: ...


OwnNotes = TypeVar("OwnNotes", bound=Notes)


class Block(NamedTuple):
    """Decisions in a row of each environment. Arrays are [steps, envs]."""

    taken: np.ndarray
    """Whether the environment took that step."""
    rewards: np.ndarray
    gauges: np.ndarray
    """Before each step, and after the last."""


class Sampler(ABC, Generic[OwnNotes]):
    def __init__(
        self, task: Task, simulator: Simulator, actor: Agent, roles: Sequence[str], gauge: str
    ) -> None:
        """It plays those `roles`, and watches a `gauge` of the state, as in "turn.elapsed"."""
        self.task, self.simulator, self.actor, self.gauge = task, simulator, actor, gauge
        self.is_own = np.array([kind.role in roles for kind in actor.kinds])

    @property
    def deciding(self) -> np.ndarray:
        return np.asarray(self.simulator.running & self.is_own[self.simulator.turns["kind"]])

    def read_gauge(self) -> np.ndarray:
        table, field = self.gauge.split(".")
        return np.array(getattr(self.simulator.batch, table)[field])

    @abstractmethod
    def refresh(self) -> None:
        """Before it plays, whenever the actor's weights have changed."""

    @abstractmethod
    def play(self, rng: np.random.Generator, steps: int, limits: np.ndarray) -> tuple[Block, OwnNotes]:
        """Up to so many, while it is `deciding`. An episode is cut off once its gauge reaches its limit."""

    @abstractmethod
    def backward(
        self, blocks: Sequence[tuple[OwnNotes, np.ndarray]], entropy_weight: float, scale: float
    ) -> np.ndarray:
        """From notes and their gains, give the actor `scale` times the gradient of the summed clipped loss.

        Return the sums that `LOSS_NAMES` names.
        """
