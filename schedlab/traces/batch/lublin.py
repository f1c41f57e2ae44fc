"""The workload model of Lublin and Feitelson (JPDC 2003), with users and estimates added.

Widths, run times and arrivals follow the model's single-class parameters. It has no users, so here they work
in sessions, often submit a job again, and pad their estimates. Those numbers are choices, and fit no log.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import gammainc

from schedlab.traces.batch.model import JobLog
from schedlab.traces.batch.synthetic import as_log, on_cycle, popular_estimates

USERS = 200
SAME_USER_NEXT = 0.55
RESUBMITS = 0.65
FAILS_EARLY = 0.08
LONGEST_LOG_RUNTIME = 12.0
BUCKET_S = 1800


def generate(jobs: int, processors: int, load: float, seed: int | np.random.SeedSequence) -> JobLog:
    """`load` is met by stretching the gaps between arrivals, which keeps the daily cycle."""
    rng = np.random.default_rng(seed)
    users = _users(rng, jobs)
    original = _originals(rng, users)
    widths = _widths(rng, jobs, processors)
    needed = _runtimes(rng, widths * 128 / processors)
    caution = rng.exponential(1.5, USERS)[users] * rng.exponential(1.0, jobs)
    estimates = popular_estimates(needed * np.exp(caution))

    widths, estimates = widths[original], estimates[original]
    runtimes = needed[original] * np.exp(0.1 * rng.standard_t(3, jobs).clip(-30, 30))
    failed = rng.random(jobs) < FAILS_EARLY
    runtimes = np.where(failed, np.minimum(runtimes, rng.lognormal(3.0, 1.0, jobs)), runtimes)
    runtimes = np.ceil(np.minimum(runtimes, estimates))

    span = float(widths @ runtimes) / (processors * load)
    submit = _arrivals(rng, jobs, span)
    return as_log(
        processors, submit=submit, runtime=runtimes, processors=widths, estimate=estimates, user=users
    )


def _users(rng: np.random.Generator, jobs: int) -> np.ndarray:
    activity = 1 / np.arange(3, USERS + 3)
    session = np.cumsum(rng.random(jobs) >= SAME_USER_NEXT)
    return np.take(rng.choice(USERS, int(session[-1]) + 1, p=activity / activity.sum()), session)


def _originals(rng: np.random.Generator, users: np.ndarray) -> np.ndarray:
    """For each job, the job of the same user that it repeats, or itself."""
    order = np.argsort(users, kind="stable")
    is_new = (rng.random(len(users)) >= RESUBMITS) | (np.diff(users[order], prepend=-1) != 0)
    original = np.empty_like(order)
    original[order] = order[np.maximum.accumulate(np.where(is_new, np.arange(len(users)), 0))]
    return original


def _widths(rng: np.random.Generator, jobs: int, processors: int) -> np.ndarray:
    high = np.log2(processors)
    low = min(0.8, high)
    middle = max(high - 2.5, low)
    exponent = np.where(
        rng.random(jobs) < 0.86, rng.uniform(low, middle, jobs), rng.uniform(middle, high, jobs)
    )
    shape = rng.random(jobs)
    exponent = np.select([shape < 0.244, shape < 0.244 + 0.576], [0.0, np.round(exponent)], exponent)
    return np.asarray(np.minimum(np.round(2**exponent), processors))


def _runtimes(rng: np.random.Generator, widths_of_128: np.ndarray) -> np.ndarray:
    jobs = len(widths_of_128)
    short_share = np.clip(0.78 - 0.0054 * widths_of_128, 0, 1)

    def draw() -> np.ndarray:
        return np.where(
            rng.random(jobs) < short_share, rng.gamma(4.2, 0.94, jobs), rng.gamma(312, 0.03, jobs)
        )

    return np.asarray(np.exp(_redrawn_above(LONGEST_LOG_RUNTIME, draw)))


def _arrivals(rng: np.random.Generator, jobs: int, span: float) -> np.ndarray:
    """Gaps are drawn in a virtual time, which passes faster in the busy hours of the day."""
    virtual = np.cumsum(np.exp(_redrawn_above(13.0, lambda: rng.gamma(10.2303 * 1.0225, 0.4871, jobs))))
    weights = np.roll(np.diff(gammainc(8.1737, np.arange(10.5, 59) / 3.9631)), 10)
    return on_cycle(virtual, span, weights, BUCKET_S)


def _redrawn_above(limit: float, draw: Callable[[], np.ndarray]) -> np.ndarray:
    values = draw()
    while (values > limit).any():
        values = np.where(values > limit, draw(), values)
    return values
