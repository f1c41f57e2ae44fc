"""What the worlds that come with schedlab have in common."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from inspect import getdoc
from pkgutil import resolve_name
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from schedlab.envs.parts import part_of
from schedlab.envs.registry import read_preset
from schedlab.envs.world import Objective, Tail, World

if TYPE_CHECKING:
    from matplotlib.figure import Figure


MEAN_JCT = Objective("mean_jct_s", "mean JCT (s)", sign=-1)
TIME_LOST = Tail("lost_s", "delay", "were delayed")


class BuiltInWorld(World):
    """A subclass that gives a `name` has `preset.toml`, `future.py` and the like in that folder."""

    is_guarded = False
    shares_agents: ClassVar[bool] = False
    """Whether an agent of one of its world's rule sets plays in the others, though features differ."""
    picture: ClassVar[str]
    """The `module:NAME` of what draws it. It is imported late, as matplotlib is slow to import."""
    job_times: ClassVar[str]
    """The `module:NAME` of the rule that tells a user's measures of the jobs so far."""

    def __init_subclass__(cls, name: str = "") -> None:
        if name:
            cls.name, cls.preset, folder = name, read_preset(name), f"schedlab.envs.{name}"
            cls.leak_test, cls.picture = f"{folder}.future:forks", f"{folder}.pictures:draw"
            cls.job_times = f"{folder}.job_times:job_times"

    def meanings(self) -> list[str]:
        """Texts that define its measures, and name each between backticks."""
        measuring = [getattr(part_of(type(self), "measures"), "measure", None)]
        measuring += [vars(each).get("measure") for each in type(self).__mro__]
        return [getdoc(each) or "" for each in measuring if each and each.__doc__]

    def job_attributes(self) -> Mapping[str, pd.Series]:
        """The `size` and `length` of each of the workload's jobs, and its `user` where that is known."""
        raise NotImplementedError

    def delays(self, schedule: pd.DataFrame) -> np.ndarray:
        """Where a job may wait more than once, the tail's column is no moment but the seconds in all."""
        assert self.tail
        column = self.tail.column
        return schedule[column].to_numpy(float) if column.endswith("_s") else super().delays(schedule)

    @property
    def sizes(self) -> dict[str, float]:
        """The values of options that were left to the trace, for `--vary` to start from."""
        return {} if self.offered_load is None else {"load": self.offered_load}

    def recorded(self, jobs: range) -> pd.DataFrame | None:
        """The schedule that the log itself has for those jobs, if it has one."""
        return None

    def draw(self, timelines: Mapping[str, pd.DataFrame]) -> "Figure":
        figure: Figure = resolve_name(self.picture)(timelines, self)
        return figure


class WithPredictors(World):
    """A world whose policies may be told run times by a predictor, as in `f1+okcm`."""

    predictors: ClassVar[Sequence[str]]
    """The first is the default."""

    @abstractmethod
    def with_predictor(self, name: str) -> World:
        """The same jobs and cluster under one of them: this very world, if it has that one."""


class WithBackfills(World):
    """A world whose policies may play under several ways of backfilling."""

    backfills: ClassVar[Sequence[str]]

    @abstractmethod
    def with_backfill(self, name: str) -> World:
        """As `with_predictor`."""


def backfills_of(world: World) -> Sequence[str]:
    return world.backfills if isinstance(world, WithBackfills) else ()


def with_backfill(world: World, name: str) -> World:
    return world.with_backfill(name) if isinstance(world, WithBackfills) else world


def predictors_of(world: World) -> Sequence[str]:
    return world.predictors if isinstance(world, WithPredictors) else ()


def with_predictor(world: World, name: str) -> World:
    return world.with_predictor(name) if isinstance(world, WithPredictors) else world
