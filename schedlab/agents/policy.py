"""What every policy is: something that picks one candidate in each environment of a simulator."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import NamedTuple

import numpy as np

from schedlab.envs.arrays import AnyState
from schedlab.envs.engine.jit import Data, rule
from schedlab.envs.engine.kernels import Choose, by_kind
from schedlab.envs.engine.simulator import Chooser, Simulator
from schedlab.envs.kinds import Kind
from schedlab.envs.world import World

Actor = Callable[[], np.ndarray]


class OwnCode(NamedTuple):
    """The `FILE.py:NAME`s that a user has named. Each checkpoint takes those that it was trained with."""

    network: str | Sequence[str] | None = None
    encoder: str | Sequence[str] | None = None
    allow_pickle: bool = False
    extend: str | None = None
    """Where there is no world to have that option."""


NO_OWN_CODE = OwnCode()


class Policy(ABC):
    oracle = False
    """Whether it reads the future."""
    plays_in_turn = False
    """Whether it may remember things unseen, and so must finish an episode before it meets another."""

    @property
    def needs_python(self) -> bool:
        """If not, it plays whole episodes in one launch, and so can on a GPU."""
        return True

    @abstractmethod
    def actor(self, simulator: Simulator) -> Actor:
        """A function that gives the next actions. What the policy keeps per environment lives in it."""

    def play(self, simulator: Simulator) -> None:
        """Run the simulator's episodes to their end."""
        act = self.actor(simulator)
        groups = np.eye(simulator.envs, dtype=bool) if self.plays_in_turn else [simulator.running]
        for group in groups:
            with self.at_work(), simulator.only(group):
                while simulator.running.any():
                    simulator.step(act())

    def world_for(self, world: World) -> World:
        """The world as this policy sees it."""
        return world

    def at_work(self) -> AbstractContextManager[None]:
        """Global settings that hold while it plays."""
        return nullcontext()

    def is_oracle_in(self, world: World) -> bool:
        return self.oracle and world.hides_future

    def can_play(self, world: World) -> bool:
        """Whether the cluster has what it needs."""
        return True

    def suits(self, world: World) -> bool:
        """A baseline that isn't meant for a workload joins its comparisons only when it is named."""
        return True

    def variants(self) -> list["Policy"]:
        """The settings of its knobs to choose among, on training and validation data."""
        return [self]

    @property
    def knobs(self) -> dict[str, float]:
        return {}


class CompiledPolicy(Policy):
    """A policy that runs inside the compiled loop."""

    keeps_a_plan = False
    """If so, it must make all of an episode's decisions of its kinds."""

    @property
    def needs_python(self) -> bool:
        return False

    @abstractmethod
    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        """How it makes one kind of decision."""

    def whole_chooser(self, simulator: Simulator) -> Chooser:
        return for_all_kinds([self.chooser(simulator, kind) for kind in simulator.world.rules.kinds])

    def actor(self, simulator: Simulator) -> Actor:
        chooser = simulator.linked(self.whole_chooser(simulator))
        return lambda: simulator.choose(chooser)

    def play(self, simulator: Simulator) -> None:
        simulator.play(self.whole_chooser(simulator))


def for_all_kinds(choosers: Sequence[Chooser]) -> Chooser:
    """From one for each of the world's kinds of decision."""
    if len(choosers) == 1:
        return choosers[0]
    parts = tuple(_with_own_data(chooser.choose, index) for index, chooser in enumerate(choosers))
    return Chooser(by_kind(parts), tuple(chooser.data for chooser in choosers))


@cache
def _with_own_data(choose: Choose, index: int) -> Choose:
    @rule
    def choose_with_own_data(state: AnyState, env: int, data: Data) -> int:
        return choose(state, env, data[index])

    return choose_with_own_data


class ByKind(CompiledPolicy):
    """One compiled policy for each kind of decision."""

    def __init__(self, policies: Mapping[str, CompiledPolicy]) -> None:
        self.policies = policies
        self.oracle = any(policy.oracle for policy in policies.values())

    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        return self.policies[kind.name].chooser(simulator, kind)
