"""What nobody could know yet in the dag world."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from schedlab.envs.dag.world import DagWorld
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.future import AS_COPIED, Fork, delayed, reread
from schedlab.envs.world import World
from schedlab.traces.dag import csv_writer
from schedlab.traces.dag.model import MAX_DURATION, Dag, DagLog, Stage, Waves
from schedlab.traces.splits import MIN_JOBS, Pool, make_episodes

LEAST_JOBS, MOST_JOBS = 8, 30


def forks(world: DagWorld, folder: Path) -> Iterator[Fork]:
    yield DagFork(world, folder)


class DagFork(Fork):
    """The end of a log, or one episode of a pool written as a log, so that its jobs have a past too."""

    changed = "later arrivals and the durations of unfinished tasks"
    known = "--load's stretch, the training split, and an arrived job's graph, estimates and profile"
    # A running task can be changed only while its stage is young.
    tries = 8
    world: DagWorld

    def __init__(self, source: DagWorld, folder: Path) -> None:
        self._source, self._file = source, folder / "stages.csv"
        self.length = int(np.clip(source.splits.window, LEAST_JOBS, MOST_JOBS))
        if isinstance(source.splits, Pool):
            taken = source.splits.sample(np.random.default_rng(0), 1, "test", length=self.length)
        else:
            taken = make_episodes([source.splits.jobs - MIN_JOBS], MIN_JOBS)
        simulator = Simulator(source, 1, count := int(taken["length"][0]))
        simulator.reset(taken)
        drawn = simulator.batch.jobs[0, :count]
        jobs = [source.log.jobs[entry] for entry in drawn["entry"]]
        self.world = self._read(jobs if source.log.is_timed else list(map(_recurring, jobs)), drawn["submit"])

    def episode(self, world: World) -> np.ndarray:
        return make_episodes([0], self.length) if isinstance(world.splits, Pool) else super().episode(world)

    def branch(self, played: Simulator, moment: float, rng: np.random.Generator) -> World:
        ours, first, now = self.world.log.jobs, int(played.episodes["first"][0]), round(1000 * moment)
        submit = np.array([job.submit for job in ours])
        later = np.flatnonzero(submit > submit[first] + now)
        began = played.timeline(0).groupby(["job", "stage"]).start.min()
        jobs = list(ours)
        for number, job in enumerate(ours[: len(ours) - len(later)]):
            # A job from before the episode may have begun as it arrived.
            since = now if number >= first else submit[number] - submit[first]
            ran = [now - began.get((number - first, at), since) for at in range(len(job.stages))]
            stages = zip(job.stages, ran, strict=True)
            jobs[number] = replace(job, stages=[self._otherwise(*each, rng) for each in stages])
        for number in later.tolist():
            jobs[number] = ours[int(rng.integers(number))]
        return self._read(jobs, delayed(submit, later, rng))

    def _otherwise(self, stage: Stage, ran: int, rng: np.random.Generator) -> Stage:
        """No task that takes longer than the stage `ran` can have ended."""
        if stage.profile:
            profile = {
                level: Waves(*(_shifted(samples, max(ran, 0), rng) for samples in waves))
                for level, waves in stage.profile.items()
            }
            return replace(stage, profile=profile)
        assert stage.recorded is not None
        takes = round(stage.estimate) if self.world.options.durations == "fixed" else stage.recorded
        longer = (stage.recorded * rng.integers(2, 5, dtype=np.int64)).clip(max=MAX_DURATION)
        return replace(stage, recorded=np.where(takes > ran, longer, stage.recorded))

    def _read(self, jobs: Sequence[Dag], submit: np.ndarray) -> DagWorld:
        named = [replace(job, name=f"job-{at}", submit=int(submit[at])) for at, job in enumerate(jobs)]
        self._file.write_bytes(csv_writer.render(DagLog(named, "")))
        world = reread(self._source, self._file, **AS_COPIED)
        assert isinstance(world, DagWorld)
        return world


def _recurring(job: Dag) -> Dag:
    """A pool's jobs have run before, so their means are known."""
    stages = [
        each if each.profile else replace(each, declared=each.declared or round(each.estimate))
        for each in job.stages
    ]
    return replace(job, stages=stages)


def _shifted(durations: np.ndarray, ran: int, rng: np.random.Generator) -> np.ndarray:
    """With the same mean: among those above `ran`, one of each pair gives time to the other."""
    durations, places = durations.astype(np.int64), rng.permutation(np.flatnonzero(durations > ran))
    takers = places[1::2]
    givers = places[::2][: len(takers)]
    given = np.minimum((durations[givers] - ran) // 2, MAX_DURATION - durations[takers])
    durations[givers] -= given
    durations[takers] += given
    return durations
