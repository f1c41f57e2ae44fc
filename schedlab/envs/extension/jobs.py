"""What a user's measure reads: the episode's jobs, from a running state or from a finished schedule."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from schedlab.envs.arrays import Table, record
from schedlab.envs.engine.jit import rule

NOT_YET = 2**62
ROW, SUBMIT, START, END = range(4)
ATTRIBUTES = record(user="i8", amount="f8", length="f8")


class Jobs(NamedTuple):
    """An array each, with an item for every job that has arrived. Times are seconds from the first arrival.

    While an episode runs, what hasn't happened yet counts as happening now.
    """

    submit: Table
    start: Table
    end: Table
    size: Table
    """How much it takes, in the world's own unit."""
    length: Table
    """Its run time with the cluster to itself."""
    user: Table
    """Numbered from 0, without gaps."""
    dropped: Table
    """Whether it never ran. It then starts and ends as it arrives."""


class JobTimes(NamedTuple):
    """What a rule set tells of its episode so far, in its own ticks."""

    times: Table
    """For each job that has arrived, its `ROW` in the workload and its three moments, or `NOT_YET`."""
    now: int
    ticks_per_s: int


TimesRule = Callable[..., JobTimes]


@rule
def new_times(count: int) -> Table:
    return np.full((count, 4), NOT_YET, np.int64)


@rule
def note(times: Table, row: int, submit: int, start: int, end: int) -> None:
    times[ROW], times[SUBMIT], times[START], times[END] = row, submit, start, end


@rule
def jobs_so_far(told: JobTimes, attributes: Table, users: int, is_over: bool) -> Jobs:
    times, count = told.times, len(told.times)
    seconds, user, dropped = np.empty((5, count)), np.empty(count, np.int64), np.zeros(count, np.bool_)
    jobs = Jobs(seconds[0], seconds[1], seconds[2], seconds[3], seconds[4], user, dropped)
    numbers, met = np.full(users, -1, np.int64), 0
    for index in range(count):
        submit, start, end = times[index, SUBMIT], times[index, START], times[index, END]
        if is_over:
            dropped[index] = start == NOT_YET
            start = submit if start == NOT_YET else start
            end = start if end == NOT_YET else end
        else:
            start, end = min(start, told.now), min(end, told.now)
        jobs.submit[index] = (submit - times[0, SUBMIT]) / told.ticks_per_s
        jobs.start[index] = (start - times[0, SUBMIT]) / told.ticks_per_s
        jobs.end[index] = (end - times[0, SUBMIT]) / told.ticks_per_s
        own = attributes[times[index, ROW]]
        if numbers[own["user"]] < 0:
            numbers[own["user"]], met = met, met + 1
        user[index], jobs.size[index], jobs.length[index] = numbers[own["user"]], own["amount"], own["length"]
    return jobs


def attribute_table(attributes: pd.DataFrame) -> Table:
    table = np.zeros(len(attributes), ATTRIBUTES)
    table["user"] = attributes["user"].factorize(use_na_sentinel=False)[0]
    table["amount"], table["length"] = attributes["size"], attributes["length"]
    return table


def jobs_of(schedule: pd.DataFrame) -> Jobs:
    submit, start, end, size, length = (
        schedule[name].to_numpy(float, na_value=np.nan, copy=True)
        for name in ("submit", "start", "end", "size", "length")
    )
    dropped = np.isnan(start)
    start = np.where(dropped, submit, start)
    end, first = np.where(np.isnan(end), start, end), submit[0]
    users = schedule["user"].factorize(use_na_sentinel=False)[0]
    return Jobs(submit - first, start - first, end - first, size, length, users, dropped)
