"""From a trace's jobs to the tables that the rules read, and to its episodes."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from schedlab.envs.dag.estimates import means
from schedlab.envs.dag.state import DECK, ENTRY, LEVEL, LEVEL_BITS, NOBODY, SPEC, WAVE, Tables
from schedlab.traces.dag.model import LEVELS, Dag, DagLog, Stage, Waves
from schedlab.traces.splits import FEW_CHOOSING_JOBS, MIN_JOBS, SPLITS, Pool, Splits, drawn_episodes

# What a fresh executor's task takes longer, where a profile doesn't say.
WARM_UP_MS = 1000
LARGE_JOB_STAGES, TUNING_STAGES = 100, 2000


class _Samples:
    """All durations in one array, in which each list is stored once."""

    def __init__(self) -> None:
        self.lists: list[np.ndarray] = [np.zeros(1, np.int32)]
        self._places: dict[int, int] = {}
        self._size = 1

    def place(self, durations: np.ndarray) -> tuple[int, int]:
        """Where they begin, and how many they are."""
        if id(durations) not in self._places:
            self._places[id(durations)] = self._size
            self.lists.append(durations)
            self._size += len(durations)
        return self._places[id(durations)], len(durations)


def make_tables(
    jobs: Sequence[Dag], estimates: Sequence[Sequence[int]] | None = None, *, executors: int, fixed: bool
) -> Tables:
    """Without `estimates`, policies are told the stages' means. With `fixed`, every task takes that mean."""
    entries, samples = [], _Samples()
    specs: list[tuple[float, ...]] = []
    waves: list[tuple[int, int, int]] = []
    links: list[int] = []
    seen: dict[Hashable, int] = {}
    for job, told in zip(jobs, estimates or map(means, jobs), strict=True):
        first, children = len(specs), _children(job)
        work = [stage.tasks * estimate for stage, estimate in zip(job.stages, told, strict=True)]
        paths = zip(_paths(work, children), _paths(told, children), strict=True)
        for stage, estimate, below, path in zip(job.stages, told, children, paths, strict=True):
            profile, recorded = NOBODY, NOBODY
            if stage.profile and not fixed:
                profile = len(waves) // (len(LEVELS) * len(Waves._fields))
                for level in LEVELS:
                    waves += _wave_rows(_at_level(stage.profile, level), samples)
            elif stage.recorded is not None and len(stage.recorded) > 1 and not fixed:
                recorded, _ = samples.place(stage.recorded)
            counts = (len(links), len(stage.parents), len(below))
            specs.append((stage.tasks, estimate, round(stage.estimate), *counts, profile, recorded, *path))
            links += [*stage.parents, *below]
        edges, tasks = sum(map(len, children)), sum(stage.tasks for stage in job.stages)
        inflation = 1.0 if fixed else _work_on(job, told, 50) / _work_on(job, told, 5)
        alone = max(_paths([_alone(stage, executors, fixed) for stage in job.stages], children))
        alone = max(alone, job.work / executors)
        graph = tuple((stage.tasks, *stage.parents) for stage in job.stages)
        looks = seen.setdefault((graph, *told, inflation), len(seen))
        entries.append(
            (first, len(work), edges, job.submit or 0, sum(work), tasks, inflation, max(told), alone, looks)
        )
    return Tables(
        np.array(entries, ENTRY),
        np.array(specs, SPEC),
        np.array(links, np.int32),
        np.array(waves, WAVE).reshape(-1, len(LEVELS), len(Waves._fields)),
        _levels(),
        np.concatenate(samples.lists).astype(np.int32),
        np.arange(len(jobs), dtype=np.int32),
        np.array([(0, len(jobs), 1)] * len(SPLITS), DECK),
    )


def with_decks(tables: Tables, decks: Sequence[np.ndarray], work: np.ndarray | None) -> Tables:
    """Each split draws from its own jobs. Given their `work`, its gaps keep the whole pool's load."""
    sizes = np.array([len(deck) for deck in decks])
    paces = [1 if work is None else work[deck].mean() / work.mean() for deck in decks]
    listed = list(zip(sizes.cumsum() - sizes, sizes, paces, strict=True))
    return tables._replace(draws=np.concatenate(decks).astype(np.int32), decks=np.array(listed, DECK))


def _children(job: Dag) -> list[list[int]]:
    children: list[list[int]] = [[] for _ in job.stages]
    for place, stage in enumerate(job.stages):
        for parent in stage.parents:
            children[parent].append(place)
    return children


def _paths(work: Sequence[int], children: list[list[int]]) -> list[float]:
    paths = list(map(float, work))
    for place in reversed(range(len(paths))):
        paths[place] += max((paths[child] for child in children[place]), default=0)
    return paths


def _alone(stage: Stage, executors: int, fixed: bool) -> int:
    """The least that it takes on the whole cluster. Drawn durations count as their mean."""
    if fixed or stage.recorded is None or len(stage.recorded) == 1:
        return math.ceil(stage.tasks / executors) * round(stage.estimate)
    return max(int(stage.recorded.max()), int(stage.tasks * stage.estimate / executors))


def _at_level(profile: Mapping[int, Waves], level: int) -> Waves:
    """The nearest that was recorded at or above `level`, else the highest."""
    return profile.get(level) or profile[min((at for at in profile if at > level), default=max(profile))]


def _wave_rows(waves: Waves, samples: _Samples) -> list[tuple[int, int, int]]:
    """Where to draw from for each wave. An empty list gives way to the most alike one."""
    first = samples.place(next(filter(len, (waves.first, waves.fresh, waves.rest))))
    fresh = (*samples.place(waves.fresh), 0) if len(waves.fresh) else (*first, WARM_UP_MS)
    return [fresh, (*first, 0), (*(samples.place(waves.rest) if len(waves.rest) else first), 0)]


def _work_on(job: Dag, told: Sequence[int], executors: int) -> float:
    def task_time(stage: Stage, estimate: int) -> float:
        return np.concatenate(_at_level(stage.profile, executors)).mean() if stage.profile else estimate

    return sum(stage.tasks * task_time(stage, each) for stage, each in zip(job.stages, told, strict=True))


def _levels() -> np.ndarray:
    """Between two levels, the nearer is the likelier."""
    position = np.interp(np.arange(LEVELS[-1] + 1), LEVELS, np.arange(len(LEVELS)))
    levels = np.zeros(len(position), LEVEL)
    levels["below"], levels["upward"] = position, np.round(position % 1 * 2**LEVEL_BITS)
    return levels


@dataclass(frozen=True, kw_only=True)
class LargeJobPool(Pool):
    """Each stage is a decision among all others, so an episode takes time in the square of its stages."""

    tuning_jobs: int

    def for_choosing(self) -> np.ndarray:
        first, jobs = np.arange(1), self.tuning_jobs
        return np.append(drawn_episodes(first, "train", jobs), drawn_episodes(first, "validation", jobs))


def splits_of(log: DagLog, window: int, source: str, is_stream: bool) -> Splits:
    jobs = len(log.jobs)
    if log.is_timed and jobs >= MIN_JOBS:
        return Splits(jobs, window, source, FEW_CHOOSING_JOBS, is_stream)
    stages = sum(len(job.stages) for job in log.jobs) // jobs
    if stages <= LARGE_JOB_STAGES:
        return Pool(jobs, window, source, is_stream=is_stream)
    tuning_jobs = min(window, max(1, TUNING_STAGES // stages))
    return LargeJobPool(jobs, window, source, is_stream=is_stream, tuning_jobs=tuning_jobs)
