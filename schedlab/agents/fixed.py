"""Agents with an architecture and a state of their own, which may fit only one size of cluster."""

from abc import abstractmethod
from collections.abc import Mapping
from pkgutil import resolve_name

import numpy as np
from torch import nn

from schedlab.agents.metadata import ARCHITECTURES
from schedlab.agents.network import Agent
from schedlab.agents.policy import Policy
from schedlab.envs.kinds import Feature
from schedlab.envs.observing.decision import Json
from schedlab.envs.world import World
from schedlab.errors import unknown_name


class FlatNetwork(nn.Module):
    """From squashed states [B, inputs], which are never negative, to a score for each of a set of actions."""

    @abstractmethod
    def offered(self, state: np.ndarray, candidates: int) -> np.ndarray:
        """A mask of the actions that so many candidates stand for, in that state."""


class FixedAgent(Agent, Policy):
    """It has none of the networks that score candidates, so it is a policy by itself."""

    def __init__(self, world: World, hidden: int) -> None:
        super().__init__((), NotImplemented)

    @classmethod
    def restored(cls, world: World, hidden: int, facts: Mapping[str, Json]) -> "FixedAgent":
        """As a checkpoint with these `facts` had it, but for its weights."""
        return cls(world, hidden)

    @staticmethod
    def standalone(inputs: int, hidden: int) -> FlatNetwork | None:
        """A new `self.network`, if that can play without a world. Inputs that can't be are a `ValueError`."""
        return None

    @property
    def facts(self) -> dict[str, Json]:
        """What a checkpoint must keep of it beside its weights, as JSON."""
        return {}

    @staticmethod
    @abstractmethod
    def inputs(world: World) -> Mapping[str, Feature]:
        """What it reads in such a world, in order."""

    @staticmethod
    def size(inputs: int) -> str:
        """The world that has this many inputs, as in "4 clusters"."""
        return f"{inputs} inputs"


class TunedScheduler(FixedAgent):
    """What it learns are the settings of a real scheduler, which can then play by itself."""

    @abstractmethod
    def configuration(self, scheduler_name: str) -> Mapping[str, object]:
        """That scheduler's file of settings."""


def is_tuned_scheduler(name: str | None) -> bool:
    return bool(name and issubclass(architecture(name), TunedScheduler))


def architecture(name: str) -> type[FixedAgent]:
    if name not in ARCHITECTURES:
        raise unknown_name("architecture", name, ARCHITECTURES)
    found: type[FixedAgent] = resolve_name(ARCHITECTURES[name].agent)
    return found
