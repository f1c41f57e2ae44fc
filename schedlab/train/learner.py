"""What a learner is given, and what it must do."""

import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from torch import Tensor

from schedlab.agents.fixed import architecture
from schedlab.agents.network import Agent
from schedlab.envs.engine.devices import CPU, simulator_on
from schedlab.envs.engine.endless import Endless
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.engine.streams import derive_rng
from schedlab.envs.rules import Reward
from schedlab.envs.world import World
from schedlab.train.options import LearnerSettings
from schedlab.train.peers import ALONE, Peers


@dataclass
class Task:
    """The training part of a world. Learners draw their episodes here, so none meets held-out data."""

    world: World
    settings: Any
    seed: int
    threads: int
    reward: Reward
    shows_graph: bool = False
    device: str = CPU
    peers: Peers = ALONE
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    now: Callable[[], float] = time.perf_counter
    """A run puts its own clock here, which stands still while Numba compiles."""

    @property
    def episode_length(self) -> int:
        parts = self.world.splits
        wanted = round(self.settings.episode_windows * parts.window_length("train"))
        least = min(self.world.min_training_jobs, max(parts.window_length("train"), min(2, parts.window)))
        return int(np.clip(wanted, least, parts.longest("train")))

    def episodes(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return self.world.splits.sample(rng, count, "train", self.settings.load_spread, self.episode_length)

    def simulator(self, envs: int) -> Simulator:
        return simulator_on(self.device)(
            self.world,
            envs,
            self.episode_length,
            threads=self.threads,
            reward=self.reward,
            shows_graph=self.shows_graph,
        )

    def endless(self, envs: int) -> Endless:
        return Endless(self.simulator(envs), self.episodes)

    def rng(self, iteration: int) -> np.random.Generator:
        """A generator for each iteration, so that a resumed run draws what an unbroken one would."""
        rank = self.peers.rank
        return derive_rng(self.seed, 3, iteration, rank) if rank else self.shared_rng(iteration)

    def shared_rng(self, iteration: int) -> np.random.Generator:
        """The same in all of a run's processes."""
        return derive_rng(self.seed, 1, iteration)

    @contextmanager
    def timing(self, activity: str) -> Iterator[None]:
        """Count time as "simulation", "inference" or "learning", less what is counted inside."""
        began, counted = self.now(), sum(self.seconds.values())
        yield
        inside = sum(self.seconds.values()) - counted
        self.seconds[activity] += max(0.0, self.now() - began - inside)


class Learner(ABC):
    """Improves `agent` in place. The training loop validates, logs and saves it."""

    Settings: ClassVar[type[LearnerSettings]] = LearnerSettings
    """Each field becomes a flag, and is found in `task.settings`."""
    takes_shaped_reward: ClassVar[bool] = False
    """Whether it learns from the world's shaped reward, where there is one and the user gives none."""
    own_reward: ClassVar[Reward | None] = None
    """What it learns from instead, unless the user gives a reward."""
    papers_network: ClassVar[str | None] = None
    """The architecture that it trains in place of a network that scores candidates."""

    def __init__(self, task: Task, agent: Agent) -> None:
        self.task, self.agent = task, agent

    @classmethod
    def own_agent(cls, world: World, task: Task) -> Agent:
        """One of its `papers_network`."""
        return architecture(str(cls.papers_network))(world, task.settings.hidden)

    @abstractmethod
    def improve(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        """Learn a little. `progress` goes from 0 to 1. Return the steps taken, and figures to log."""

    def worth_of_episodes(self, played: Simulator) -> np.ndarray:
        """What the best checkpoint is chosen by."""
        return played.scores

    def state(self) -> dict[str, Tensor]:
        """What `--resume` needs beside the agent's weights."""
        return {}

    def restore(self, state: dict[str, Tensor]) -> None:  # noqa: B027  (Optional, like `state`.)
        """Take up what `state` returned."""
