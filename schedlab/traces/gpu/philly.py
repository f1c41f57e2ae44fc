"""Rigid jobs like those of Microsoft's Philly cluster, drawn from statistics of its trace.

Durations are log-normal for each size. Gaps are Weibull, at a rate that follows the hour and the weekday.
Jobs are independent of each other and of their tenant, whereas real bursts are often one user's similar jobs.
"""

import math

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from schedlab.traces.gpu.rows import job_table

DAY_S = 86_400
# By GPUs: the share of jobs, then the mean and the deviation of ln(seconds).
SIZES = {
    1: (0.9315, 6.72, 1.97),
    2: (0.022, 4.52, 3.27),
    4: (0.023, 9.11, 2.78),
    8: (0.02, 9.65, 2.79),
    16: (0.0027, 8.94, 3.21),
    32: (0.0008, 8.94, 3.21),
}
# Uncut, the tails would offer seven times the trace's load.
LONGEST_S = 19 * DAY_S
MEAN_GAP_S = 86.5
# A Weibull shape this far below 1 gives bursts between long pauses.
GAP_SHAPE = 0.37
# Relative rates of arrival, for each four hours from midnight and each day from Monday.
DAILY = (1.15, 1.44, 0.96, 0.60, 0.78, 1.06)
WEEKLY = (1, 1, 1, 1, 1, 0.6, 0.6)
TENANTS = (0.5, 0.2, 0.12, 0.09, 0.023, 0.018, 0.017, 0.014, 0.008, 0.004, 0.002, 0.001, 0.001, 0.001, 0.001)


def draw_jobs(count: int, rng: np.random.Generator) -> pd.DataFrame:
    """The first job arrives as a Monday begins."""
    shares, means, deviations = np.transpose(list(SIZES.values()))
    size = rng.choice(len(SIZES), count, p=shares)
    below_longest = ndtr((math.log(LONGEST_S) - means) / deviations)
    log_seconds = means[size] + deviations[size] * ndtri(rng.uniform(0, below_longest[size]))
    gaps = rng.weibull(GAP_SHAPE, count) * MEAN_GAP_S / math.gamma(1 + 1 / GAP_SHAPE)
    tenants = rng.choice(len(TENANTS), count, p=TENANTS) + 1
    return job_table(
        submit=np.floor(_by_the_clock(np.cumsum(gaps) - gaps[0])),
        tenant=np.char.add("tenant-", tenants.astype(str)),
        workers=np.array(list(SIZES))[size],
        work=np.exp(log_seconds).round().clip(min=1),
    )


def _by_the_clock(even: np.ndarray) -> np.ndarray:
    """Squeeze arrivals at an even rate into the busy hours, keeping each in its week."""
    week_s = len(WEEKLY) * DAY_S
    arrived = np.cumsum([0, *np.outer(WEEKLY, DAILY).ravel()])
    weeks, within = np.divmod(even, week_s)
    clock = np.linspace(0, week_s, len(arrived))
    return np.asarray(weeks * week_s + np.interp(within / week_s, arrived / arrived[-1], clock))
