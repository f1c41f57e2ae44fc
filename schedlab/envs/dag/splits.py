"""Which episodes a trace of graphs gives."""

from dataclasses import dataclass

import numpy as np

from schedlab.traces.dag.model import DagLog
from schedlab.traces.pool import Pool, drawn_episodes
from schedlab.traces.splits import MIN_JOBS, Splits

LARGE_JOB_STAGES, TUNING_STAGES = 100, 2000


@dataclass(frozen=True, kw_only=True)
class LargeJobPool(Pool):
    """Each stage is a decision among all others, so an episode takes time in the square of its stages."""

    tuning_jobs: int

    def for_choosing(self) -> np.ndarray:
        first, jobs = np.arange(1), self.tuning_jobs
        return np.append(drawn_episodes(first, "train", jobs), drawn_episodes(first, "validation", jobs))


def splits_of(log: DagLog, window: int, source: str) -> Splits:
    jobs = len(log.jobs)
    if log.is_timed and jobs >= MIN_JOBS:
        return Splits(jobs, window, source)
    stages = sum(len(job.stages) for job in log.jobs) // jobs
    if stages <= LARGE_JOB_STAGES:
        return Pool(jobs, window, source)
    return LargeJobPool(jobs, window, source, tuning_jobs=min(window, max(1, TUNING_STAGES // stages)))
