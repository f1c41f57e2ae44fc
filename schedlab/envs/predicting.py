"""Worlds whose policies may be told run times by a predictor, as in `f1+okcm`."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from schedlab.envs.world import World


class WithPredictors(World):
    predictors: ClassVar[Sequence[str]]
    """The first is the default."""

    @abstractmethod
    def with_predictor(self, name: str) -> World:
        """The same jobs and cluster under one of them: this very world, if it has that one."""


def predictors_of(world: World) -> Sequence[str]:
    return world.predictors if isinstance(world, WithPredictors) else ()


def with_predictor(world: World, name: str) -> World:
    return world.with_predictor(name) if isinstance(world, WithPredictors) else world
