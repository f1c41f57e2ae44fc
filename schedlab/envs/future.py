"""Workloads that share a past and differ in their future, for the leak test. Each world has a `future.py`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from schedlab import settings
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.registry import make_world
from schedlab.envs.world import World
from schedlab.traces.splits import MIN_JOBS, make_episodes

LEAST_JOBS, MOST_JOBS = 60, 2000
# An excerpt of this many episodes has a test split with jobs on both sides of one.
EPISODES_IN_EXCERPT = 6
ROUNDING_S = 1e-5
# A copy is one plain table, whose arrivals are already stretched.
AS_COPIED = dict.fromkeys(("columns", "partition", "load"))


class Fork(ABC):
    """A world, and others whose workloads are the same as far as anyone could know at some moment."""

    world: World
    length: int
    """The jobs in its episode."""
    changed: str
    """What the others differ in, in words."""
    known: str
    """What counts as known from the start, in words."""
    tries = 3
    """At how many moments of a play to change the future."""

    def episode(self, world: World) -> np.ndarray:
        """It lies in the test split, as the training split is history that anyone may learn from."""
        span = world.splits.span("test")
        length = min(self.length, max(1, 2 * len(span) // 3))
        return make_episodes([span.start + (len(span) - length) // 2], length)

    def clock(self, simulator: Simulator) -> Callable[[float], float]:
        """From an answered decision's `elapsed` to its moment. NaN stands for that of the next decision."""
        return float

    @abstractmethod
    def branch(self, played: Simulator, moment: float, rng: np.random.Generator) -> World:
        """With another future from `moment` on, in seconds since the `played` episode began."""


class Progress:
    """How far each job of a workload had come at some moment of an episode."""

    def __init__(self, played: Simulator, moment: float, jobs: int) -> None:
        self.first = int(played.episodes["first"][0])
        schedule = played.schedule(0).iloc[: jobs - self.first]
        self.began = float(schedule.submit.iloc[0])
        self.now = self.began + moment + ROUNDING_S
        arrived = schedule[schedule.submit <= self.now]
        self.later = np.arange(self.first + len(arrived), jobs)
        start, end = (arrived[name].to_numpy(float, na_value=np.nan) for name in ("start", "end"))
        self.unfinished = self.first + np.flatnonzero(~(end <= self.now))
        self.waiting = np.intersect1d(self.unfinished, self.first + np.flatnonzero(~(start <= self.now)))


class TableFork(Fork):
    """Each world is read from a file of its own, so a leak in the reader shows too."""

    def __init__(
        self,
        source: World,
        jobs: pd.DataFrame,
        render: Callable[[pd.DataFrame], bytes],
        folder: Path,
        *,
        known: str,
        duration: str | None = None,
        is_hidden: Callable[[pd.DataFrame], ArrayLike] = lambda jobs: True,
        catalogue: Callable[[pd.DataFrame], Sequence[pd.Series]] = lambda jobs: (),
        **options: object,
    ) -> None:
        """Where a job `is_hidden`, nobody knows the column `duration` until it ends.

        The values in each column of the `catalogue` are known from the start, so none is lost.
        """
        self._jobs = jobs.reset_index(drop=True).assign(job_id=np.arange(len(jobs)) + 1)
        self._source, self._render, self._file, self._options = source, render, folder / "jobs.csv", options
        self._is_hidden = np.broadcast_to(bool(duration) and is_hidden(self._jobs), len(jobs))
        self._duration, self._is_novel = duration, np.zeros(len(jobs), bool)
        for column in catalogue(self._jobs):
            self._is_novel |= ~column.duplicated().to_numpy()
        self.length, self.known = episode_length(source), known
        durations = " and the durations of unfinished jobs" if self._is_hidden.any() else ""
        self.changed = f"later arrivals{durations}"
        self.world = self._read(self._jobs)

    def branch(self, played: Simulator, moment: float, rng: np.random.Generator) -> World:
        progress, rows = Progress(played, moment, len(self._jobs)), np.arange(len(self._jobs))
        replaced = progress.later[~self._is_novel[progress.later]]
        rows[replaced] = rng.integers(len(rows) - len(progress.later), size=len(replaced))
        jobs = self._jobs.iloc[rows].reset_index(drop=True).assign(job_id=self._jobs.job_id)
        if "submit" in jobs:
            jobs["submit"] = delayed(self._jobs.submit.to_numpy(), progress.later, rng)
        if self._duration:
            factors = np.ones(len(jobs))
            longer = np.concatenate([outlasting(jobs, self._duration, progress), progress.later])
            factors[longer] = rng.uniform(1.5, 4, len(longer))
            # A job that hasn't begun may as well be very short, which would tempt an oracle.
            factors[progress.waiting] = np.exp(rng.uniform(-6, 1, len(progress.waiting)))
            changes = (factors != 1) & self._is_hidden[rows]
            durations = jobs[self._duration]
            jobs[self._duration] = durations.mask(
                changes, np.ceil(durations * factors).astype(durations.dtype)
            )
        return self._read(jobs)

    def _read(self, jobs: pd.DataFrame) -> World:
        self._file.write_bytes(self._render(jobs))
        return reread(self._source, self._file, **AS_COPIED | self._options)


def episode_length(world: World) -> int:
    return max(int(np.clip(world.splits.window, LEAST_JOBS, MOST_JOBS)), world.min_training_jobs)


def excerpt(world: World, jobs: pd.DataFrame) -> pd.DataFrame:
    """Few enough to be written and read again for every baseline."""
    return jobs.tail(max(MIN_JOBS, EPISODES_IN_EXCERPT * episode_length(world)))


def reread(world: World, trace: Path, **changes: object) -> World:
    """The same world on another trace. An option that is changed to None is left out."""
    options = settings.as_dict(world.options) | changes | {"trace": str(trace)}
    return make_world(world.key, {name: value for name, value in options.items() if value is not None})


def delayed(submit: np.ndarray, later: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The `later` jobs arrive later still, in the same order."""
    delays = np.zeros(len(submit))
    delays[later] = rng.uniform(0.1, 0.9, len(later)).cumsum() * (np.ptp(submit) / len(submit) or 1)
    return np.asarray(submit + (delays if submit.dtype.kind == "f" else np.ceil(delays).astype(submit.dtype)))


def outlasting(jobs: pd.DataFrame, duration: str, progress: Progress) -> np.ndarray:
    """The episode's unfinished jobs, and those before it that can't have ended either, in whichever split."""
    is_stretched = abs(jobs.submit[progress.first] - progress.began) > 0.01
    before = jobs.iloc[: 0 if is_stretched else progress.first]
    return np.concatenate(
        [before.index[before.submit + before[duration] > progress.now], progress.unfinished]
    )
