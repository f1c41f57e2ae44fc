"""What a learner is given, and what it must do."""

import copy
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from schedlab.agents import fixed
from schedlab.agents.hardware import torch_device, torch_threads
from schedlab.agents.network import Agent
from schedlab.envs.engine.cuda.endless import EndlessOnGpu
from schedlab.envs.engine.devices import CPU, simulator_on
from schedlab.envs.engine.endless import Endless
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.engine.streams import derive_rng
from schedlab.envs.rules import Reward
from schedlab.envs.world import World
from schedlab.train import optimiser
from schedlab.train.gradients import SharedGradients
from schedlab.train.options import TrainOptions
from schedlab.train.processes import ALONE, Processes
from schedlab.train.spec import LearnerSpec

# The product of two larger weights is no 32-bit float.
LARGEST_WEIGHT = 1e18
# An instance of the learner's own `Settings`.
OwnSettings = Any
Network = TypeVar("Network", bound=nn.Module)


@dataclass
class Task:
    """The training split of a world. Learners draw their episodes here, so none meets held-out data."""

    world: World
    settings: OwnSettings
    """An instance of the learner's `Settings`."""
    seed: int
    threads: int
    reward: Reward
    shows_graph: bool = False
    device: str = CPU
    """Where its environments run: "cpu" or "cuda". The agent is on the CPU."""
    processes: Processes = ALONE
    traces: int = 1
    """How many take iterations in turn, each with a task and a learner of its own."""
    keeps_observations: bool = False
    """On the GPU, if the environments run there. Otherwise they are copied to the CPU."""
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    now: Callable[[], float] = time.perf_counter
    """A run puts its own clock here, which stands still while Numba compiles."""

    @property
    def episode_length(self) -> int:
        """The jobs in a training episode."""
        splits = self.world.splits
        wanted = round(self.settings.episode_windows * splits.window_length("train"))
        least = min(self.world.min_training_jobs, max(splits.window_length("train"), min(2, splits.window)))
        return int(np.clip(wanted, least, splits.longest("train")))

    def episodes(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """So many random windows of the training split."""
        return self.world.splits.sample(rng, count, "train", self.settings.load_spread, self.episode_length)

    def simulator(self, envs: int) -> Simulator:
        """A batch of environments that plays whole episodes."""
        return simulator_on(self.device, self.keeps_observations)(
            self.world,
            envs,
            self.episode_length,
            threads=self.threads,
            reward=self.reward,
            shows_graph=self.shows_graph,
        )

    def endless(self, envs: int) -> Endless:
        """A batch that is stepped, and begins a new episode wherever one ends."""
        return (Endless if self.device == CPU else EndlessOnGpu)(self.simulator(envs), self.episodes)

    @property
    def on_cpu(self) -> "Task":
        """For environments that Python reads at every step."""
        return replace(self, device=CPU)

    @property
    def torch_device(self) -> torch.device:
        return torch_device(self.device)

    def learning_copy(self, network: Network) -> Network:
        """On the `torch_device`. The agent itself stays on the CPU, where it is validated and saved."""
        return copy.deepcopy(network).train().to(self.torch_device)

    @cached_property
    def gradients(self) -> SharedGradients:
        return SharedGradients(self.processes)

    def rng(self, iteration: int) -> np.random.Generator:
        """A generator for each iteration, so that a resumed run draws what an unbroken one would."""
        rank = self.processes.rank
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


class Learner(LearnerSpec, ABC):
    """Improves `agent` in place. The training loop validates, logs and saves it."""

    takes_shaped_reward: ClassVar[bool] = False
    """Whether it learns from the world's shaped reward, where there is one and the user gives none."""
    own_reward: ClassVar[Reward | None] = None
    """What it learns from instead, unless the user gives a reward."""
    averages_gradients: ClassVar[bool] = True
    """Under torchrun. If not, it keeps the processes' weights equal by itself, through `task.processes`."""
    size_setting: ClassVar[str | None] = None
    """The setting that counts its environments. Unless it is given, it is made to fill a GPU."""
    per_trace: ClassVar[tuple[str, ...]] = ()
    """How the names in `state` begin that each of several traces keeps for itself. The rest is handed on."""
    notices: Sequence[str] = ()
    """Sentences for the user, as training begins."""

    def __init__(self, task: Task, agent: Agent) -> None:
        self.task, self.agent = task, agent

    @abstractmethod
    def improve(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        """Learn a little. `progress` goes from 0 to 1. Return the steps taken, and metrics to log."""

    def named_optimisers(self) -> dict[str, Optimizer]:
        """By name. They are saved, and under torchrun their gradients are averaged."""
        return {name: each for name, each in vars(self).items() if isinstance(each, Optimizer)}

    def state(self) -> dict[str, Tensor]:
        """What `--resume` needs beside the agent's weights."""
        return optimiser.state_of(self.named_optimisers())

    def restore(self, state: dict[str, Tensor]) -> None:
        """Take up what `state` returned."""
        optimiser.restore(self.named_optimisers(), state)

    @property
    def tail_weight(self) -> float:
        """It learns from, and is judged by, its objective times the root-mean-square wait to this power."""
        return getattr(self.task.settings, "tail_weight", 0.0)

    def worth_of_episodes(self, played: Simulator) -> np.ndarray:
        """What the best checkpoint is chosen by, beside the tail."""
        return played.scores

    def has_wild_weights(self) -> bool:
        """Quick enough for every iteration."""
        return not all((each.abs() < LARGEST_WEIGHT).all() for each in self.agent.parameters())

    def has_diverged(self) -> bool:
        """Adam stands still for good once a moment is infinite. Other state may well hold infinity."""
        return (
            self.has_wild_weights()
            or any(each.isnan().any() for each in (*self.agent.buffers(), *self.state().values()))
            or any(each.isinf().any() for each in optimiser.state_of(self.named_optimisers()).values())
        )

    @classmethod
    def own_agent(cls, world: World, task: Task) -> Agent:
        """One of its `architecture`."""
        return fixed.architecture(str(cls.architecture))(world, task.settings.hidden)

    @classmethod
    def can_use_cuda(cls, options: TrainOptions, settings: OwnSettings) -> bool:
        return cls.supports_cuda

    @classmethod
    def sized_by(cls, options: TrainOptions, settings: OwnSettings) -> str | None:
        return cls.size_setting

    @classmethod
    def gpu_needs(cls, task: Task) -> tuple[float, int]:
        """A process's environments for each unit of `size_setting`, and each one's bytes beside its state."""
        return 1, 0


@contextmanager
def torch_set_up(task: Task) -> Iterator[None]:
    """The task's seed and threads. They are global in torch, so the caller's are put back."""
    with torch.random.fork_rng(devices=[]), torch_threads(task.threads):
        torch.manual_seed(task.seed)
        try:
            yield
        except torch.OutOfMemoryError as error:
            raise MemoryError("on the GPU") from error
