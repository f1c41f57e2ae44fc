"""What nobody could know yet in a world's table of jobs."""

import math
from collections.abc import Callable, Iterator
from copy import copy
from pathlib import Path

import numpy as np

from schedlab.envs.defaults.layout import WRITTEN
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.future import Fork, Progress, delayed, episode_length
from schedlab.envs.world import World
from schedlab.errors import SchedlabError, unknown_name


def forks(world: World, folder: Path) -> Iterator[Fork]:
    yield JobsFork(world)


class JobsFork(Fork):
    """`state()` is the cluster, and stays. Only the table of jobs changes."""

    def __init__(self, world: World) -> None:
        self.world, self.length = world, min(episode_length(world), 2 * world.splits.window)
        self._hidden, self._notice = world.hidden_columns, world.notice_s
        if isinstance(self._hidden, str) or not (isinstance(self._notice, int | float) and self._notice >= 0):
            raise SchedlabError(f"{world.key}: hidden_columns must list names, and notice_s be 0 or more.")
        columns = [
            name for name in world.job_layout.workload.dtype.names or () if name not in ("submit", *WRITTEN)
        ]
        for name in set(self._hidden) - set(columns):
            raise SchedlabError(f"{world.key}: hidden_columns has an {unknown_name('column', name, columns)}")
        hidden = " and ".join(self._hidden)
        self.changed = "later arrivals" + f" and the {hidden} of unfinished jobs" * bool(hidden)
        self.known = "state(), and " + (
            "an arrived job's other columns"
            if hidden
            else "all of an arrived job, as it has no hidden_columns"
        )

    def clock(self, simulator: Simulator) -> Callable[[float], float]:
        """A world's own clock may lag. A job that its rules have started or ended has surely arrived."""
        jobs, written = simulator.batch.room[0], 0

        def moment(elapsed: float) -> float:
            nonlocal written
            is_set = np.isfinite([jobs[name] for name in WRITTEN])
            before, written = written, is_set.sum()
            return max(elapsed, jobs["submit"][is_set.any(0)].max()) if written > before else math.nan

        return moment

    def branch(self, played: Simulator, moment: float, rng: np.random.Generator) -> World:
        logged = self.world.job_layout.workload
        # A clock that stops short of the last arrival doesn't tell who has arrived.
        is_kept = played.turns["elapsed"][0] >= 0.999 * played.schedule(0).submit.iloc[-1]
        later = Progress(played, moment + self._notice if is_kept else math.inf, len(logged)).later
        jobs = logged.copy()
        jobs[later] = rng.choice(logged, len(later))
        jobs["submit"] = delayed(logged["submit"], later, rng)
        unfinished = Progress(played, moment, len(logged)).unfinished
        for name in self._hidden:
            jobs[name][unfinished] = jobs[name][unfinished] * rng.integers(2, 5, len(unfinished))
        branched = copy(self.world)
        branched.job_layout = copy(self.world.job_layout)
        branched.job_layout.workload = jobs
        return branched
