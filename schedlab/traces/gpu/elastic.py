"""Gavel's jobs, free to change their size, and arriving in bursts like Philly's.

They offer 90% of 48 GPUs. Give `--scenario elastic` to play such a file on that cluster.
"""

import numpy as np
import pandas as pd

from schedlab.traces.gpu import mixed, philly

OFFERED_GPUS = 0.9 * 48


def draw_jobs(count: int, rng: np.random.Generator, kinds: pd.DataFrame) -> pd.DataFrame:
    """The load is that of these very jobs, at the sizes that they ask for and their mean speed over types."""
    jobs = mixed.draw_jobs(count, rng, kinds)
    speeds = kinds.set_index(["model", "gpus"]).mean(axis=1)
    demand = jobs.workers * jobs.work / jobs.join(speeds.rename("speed"), on=["model", "workers"]).speed
    gaps = rng.weibull(philly.GAP_SHAPE, count)
    gaps *= demand.mean() / OFFERED_GPUS / gaps.mean()
    return jobs.assign(submit=np.round(np.cumsum(gaps) - gaps[0]), elastic=True)
