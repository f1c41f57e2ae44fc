"""Users who run campaigns of alike jobs, in sessions and in arrays, by the rhythm of the working week.

A campaign's jobs share a user, a width and an estimate. Most campaigns are short trials, most of the rest are
long production runs, and a few are sweeps that arrive as arrays. Run times scatter around a campaign's need,
and in a faulty session some jobs crash within seconds. Estimates are the need, padded and rounded up to a
popular value. Widths are a random power of the machine's size. Users don't react to the queue.

The numbers were set, without any agent, so that the statistics of `benchmarks/realism.py` lie among those of
real logs.
"""

from typing import NamedTuple

import numpy as np

from schedlab.traces.batch.model import JobLog
from schedlab.traces.batch.synthetic import POPULAR_ESTIMATES, as_log, on_cycle, popular_estimates

MINUTE, HOUR, DAY = 60, 3600, 86400

# These have a value for each kind of campaign.
TRIAL, PRODUCTION, SWEEP = range(3)
SHARE = np.array([0.595, 0.4, 0.005])
CONCENTRATION = np.array([0.7, 1.6, 1.3])  # The power by which users' activity falls with their rank.
SESSIONS = np.array([2.2, 3.5, 5])
JOBS_IN_SESSION = np.array([2.5, 1.3, 30])
SERIAL = np.array([0.22, 0.2, 0.5])
WIDTH = np.array([0.4, 0.4, 0.2])  # As a power of the machine's size.
RUNTIME_S = MINUTE * np.array([3, 170, 20])
PADDING = np.array([1.6, 0.45, 0.9])  # The mean logarithm of an estimate over the need.
NOISE = np.array([0.3, 0.15, 0.15])
FAULTY = np.array([0.4, 0.06, 0.2])

USERS, LARGEST_ARRAY = 200, 500
# A session of the usual size needs the whole machine for at most this long.
MOST_WORK_S = 6 * HOUR
RUNS_TO_LIMIT, ASKS_FOR_A_DAY = 0.2, 0.03
PAUSE_S, THINKING_S, CRASH_S = 14 * HOUR, 6 * MINUTE, 12
# How busy each hour is, from Monday's first on.
WEEK = np.outer([1] * 5 + [0.45] * 2, np.exp(0.8 * np.cos((np.arange(24) - 14) * np.pi / 12))).ravel()


class Plan(NamedTuple):
    kind: np.ndarray
    """Of each campaign."""
    campaign: np.ndarray
    """Of each session, rising."""
    session: np.ndarray
    """Of each job, rising."""


def generate(jobs: int, processors: int, load: float, seed: int) -> JobLog:
    """`load` is met by how closely campaigns follow each other, which keeps the bursts and the cycles."""
    rng = np.random.default_rng(seed)
    plan = _plan(rng, jobs)
    users, widths = _users(rng, plan.kind), _widths(rng, plan.kind, processors)
    needed, estimates = _durations(rng, plan.kind, widths / processors)
    campaign = plan.campaign[plan.session]
    runtimes = np.ceil(np.minimum(_runtimes(rng, plan, needed), estimates[campaign]))

    span = float(widths[campaign] @ runtimes) / (processors * load)
    virtual = _arrivals(rng, plan, estimates, span)
    order = np.argsort(virtual, kind="stable")
    campaign = campaign[order]
    return as_log(
        processors,
        submit=on_cycle(virtual[order], span, WEEK, HOUR),
        runtime=runtimes[order],
        processors=widths[campaign],
        estimate=estimates[campaign],
        user=users[campaign],
    )


def _plan(rng: np.random.Generator, jobs: int) -> Plan:
    """As many campaigns and sessions are drawn as there could be, and those that get a job are kept."""

    def owners(sizes: np.ndarray) -> np.ndarray:
        return np.searchsorted(np.cumsum(sizes), np.arange(jobs), side="right")

    kind = rng.choice(len(SHARE), jobs, p=SHARE)
    campaign = owners(rng.geometric(1 / SESSIONS[kind]))
    usual = JOBS_IN_SESSION[kind[campaign]]
    tasks = np.ceil(np.minimum(rng.lognormal(np.log(usual)), LARGEST_ARRAY))
    session = owners(np.where(kind[campaign] == SWEEP, tasks, rng.geometric(1 / usual)))
    campaign = campaign[: session[-1] + 1]
    return Plan(kind[: campaign[-1] + 1], campaign, session)


def _users(rng: np.random.Generator, kind: np.ndarray) -> np.ndarray:
    users = np.zeros(len(kind), int)
    for each, power in enumerate(CONCENTRATION):
        activity = np.arange(3.0, USERS + 3) ** -power
        users[kind == each] = rng.choice(USERS, np.count_nonzero(kind == each), p=activity / activity.sum())
    return users


def _widths(rng: np.random.Generator, kind: np.ndarray, processors: int) -> np.ndarray:
    exponent = np.log2(processors) * rng.beta(5.5 * WIDTH[kind], 5.5 * (1 - WIDTH[kind]))
    exponent = np.where(rng.random(len(kind)) < 0.75, np.round(exponent), exponent)
    return np.where(rng.random(len(kind)) < SERIAL[kind], 1, np.minimum(np.round(2**exponent), processors))


def _durations(
    rng: np.random.Generator, kind: np.ndarray, share: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What each campaign's jobs need, and what they ask for. They take that `share` of the machine."""
    longest = np.minimum(MOST_WORK_S / (share * JOBS_IN_SESSION[kind]), POPULAR_ESTIMATES[-1])
    needed = np.minimum(rng.lognormal(np.log(RUNTIME_S[kind]), 1.3), longest)
    padded = needed * np.exp(rng.exponential(PADDING[kind]))
    wished = np.where(rng.random(len(kind)) < ASKS_FOR_A_DAY, np.maximum(needed, DAY), padded)
    # A long computation saves its state, is killed at its limit, and is submitted again.
    runs_to_limit = (kind == PRODUCTION) & (rng.random(len(kind)) < RUNS_TO_LIMIT)
    estimates = popular_estimates(np.where(runs_to_limit, needed, wished))
    return np.where(runs_to_limit, 2 * estimates, needed), estimates


def _runtimes(rng: np.random.Generator, plan: Plan, needed: np.ndarray) -> np.ndarray:
    campaign, jobs, sessions = plan.campaign[plan.session], len(plan.session), len(plan.campaign)
    runtimes = needed[campaign] * np.exp(NOISE[plan.kind[campaign]] * rng.standard_t(2, jobs).clip(-30, 15))
    is_faulty = rng.random(sessions) < FAULTY[plan.kind[plan.campaign]]
    crashes = rng.random(jobs) < (is_faulty * rng.random(sessions))[plan.session]
    crashed = np.minimum(runtimes, rng.lognormal(np.log(CRASH_S), 1.2, jobs))
    return np.asarray(np.where(crashes, crashed, runtimes))


def _arrivals(rng: np.random.Generator, plan: Plan, estimates: np.ndarray, span: float) -> np.ndarray:
    """In a time without cycles. What would come after `span` wraps around, so the start is as busy as any."""
    pauses = estimates[plan.campaign] + rng.lognormal(np.log(PAUSE_S), 1, len(plan.campaign))
    begins = rng.uniform(0, span, len(plan.kind))[plan.campaign] + _since_first(pauses, plan.campaign)
    is_task, jobs = plan.kind[plan.campaign[plan.session]] == SWEEP, len(plan.session)
    gaps = np.where(is_task, rng.exponential(1, jobs), rng.lognormal(np.log(THINKING_S), 1.5, jobs))
    return np.asarray((begins[plan.session] + _since_first(gaps, plan.session)) % span)


def _since_first(gaps: np.ndarray, group: np.ndarray) -> np.ndarray:
    times = np.cumsum(gaps)
    return np.asarray(times - times[np.searchsorted(group, group)])
