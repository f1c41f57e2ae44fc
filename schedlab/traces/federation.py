"""Rigid jobs with several resources, read from any batch trace or generated.

A job from a log holds the memory and the GPUs that the log gives, and none where it gives none.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from schedlab.files import PathLike
from schedlab.traces.batch import estimates
from schedlab.traces.batch.entries import FURTHER, read_jobs
from schedlab.traces.cleaning import nonzero

RESOURCES = ("cpus", "memory_mb", "gpus")
MB_PER_GB = 1024
UNKNOWN = {"memory_gb": "unknown memory, so none is held", "gpus": "unknown GPUs, so none are held"}
# Most generated jobs are short, and each leans on one resource.
LONG_SHARE = 0.2
SHORT_S, LONG_S = (10, 600), (2000, 3000)
MOST_OVERESTIMATE = 2
# By the resource that a job leans on: its share of the jobs, its sizes in CPUs, GB a CPU, and GPUs a CPU.
SHAPES = (
    (0.5, (4, 8, 16, 32, 64), (1, 2), 0),
    (0.3, (2, 4, 8, 16), (16, 32), 0),
    (0.2, (4, 8, 16, 32), (4, 8), 0.25),
)


@dataclass(frozen=True)
class DemandLog:
    jobs: pd.DataFrame
    """`job_id, submit, runtime, estimate` and `RESOURCES`, in order of arrival. All numbers are whole."""
    processors: int
    """The size of the machine that the log was taken on."""
    caveats: Sequence[str] = ()
    is_read_anew: bool = False
    """As `World.is_read_anew`."""

    @property
    def digest(self) -> str:
        """The same for the same jobs, whatever the file's name or format. Checkpoints hold it."""
        return estimates.digest(self.jobs, ["submit", "runtime", "estimate", *RESOURCES])

    @property
    def details(self) -> str:
        """A digest of which jobs have no estimate."""
        return hashlib.sha256((self.jobs.estimate == 0).to_numpy().tobytes()).hexdigest()[:16]


def read_demands(
    path: PathLike, processors: int | None = None, columns: str | None = None, partition: str | None = None
) -> DemandLog:
    """A job asks for none of a resource that the log doesn't give. Gaps in one that it gives are counted."""
    log = read_jobs(path, processors, columns, partition, further=True, any_clusters=True)
    unknown = {name: int((~(log.jobs[name] >= 0)).sum()) for name in FURTHER if name in log.jobs}
    log = replace(log, adjusted=log.adjusted | nonzero({UNKNOWN[name]: unknown[name] for name in unknown}))
    further = log.jobs.reindex(columns=FURTHER).fillna(0).clip(lower=0)
    jobs = log.jobs.drop(columns=list(FURTHER), errors="ignore").rename(columns={"processors": "cpus"})
    jobs["memory_mb"] = np.ceil(further.memory_gb * MB_PER_GB).astype(np.int64)
    jobs["gpus"] = np.ceil(further.gpus).astype(np.int64)
    return DemandLog(jobs, log.processors, log.caveats, log.is_read_anew)


def generate(jobs: int, seed: int = 0) -> pd.DataFrame:
    """Mostly short jobs and a fifth of long ones, which are heavy on CPUs, on memory or on GPUs.

    Arrivals are Poisson, one a second on average, and the world stretches them to the load that it wants.
    """
    rng = np.random.default_rng(seed)
    shape = rng.choice(len(SHAPES), jobs, p=[share for share, *_ in SHAPES])
    cpus, memory_gb, gpus = np.zeros((3, jobs), np.int64)
    for index, (_, sizes, gb_per_cpu, gpus_per_cpu) in enumerate(SHAPES):
        (rows,) = np.nonzero(shape == index)
        cpus[rows] = rng.choice(sizes, len(rows))
        memory_gb[rows] = cpus[rows] * rng.choice(gb_per_cpu, len(rows))
        gpus[rows] = cpus[rows] * gpus_per_cpu
    low, high = np.where(rng.random((jobs, 1)) < LONG_SHARE, LONG_S, SHORT_S).T
    runtime = rng.integers(low, high, endpoint=True)
    return pd.DataFrame(
        {
            "job_id": np.arange(jobs) + 1,
            "submit": rng.exponential(size=jobs).cumsum(),
            "runtime": runtime,
            "estimate": rng.integers(runtime, MOST_OVERESTIMATE * runtime, endpoint=True),
            "cpus": cpus,
            "memory_mb": memory_gb * MB_PER_GB,
            "gpus": gpus,
        }
    )
