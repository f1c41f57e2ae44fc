"""From the world's options to the tables that its rules read."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from schedlab.envs.batch.options import BatchOptions
from schedlab.envs.batch.state import (
    ALIKE,
    CONFIG,
    DEEP_QUEUE,
    NOBODY,
    OBJECTIVE_CODES,
    PAST,
    PREDICTOR_CODES,
    RECALLED_JOBS,
    TABLE,
    USER,
)
from schedlab.errors import SchedlabError
from schedlab.traces.batch import bursty, lublin
from schedlab.traces.batch.entries import read_jobs
from schedlab.traces.batch.model import JobLog
from schedlab.traces.batch.options import USUAL_LOADS
from schedlab.traces.splits import split_sizes

GENERATED_JOBS = 100_000
GENERATED_PROCESSORS = 128


def load_jobs(options: BatchOptions) -> JobLog:
    if options.trace is not None:
        return read_jobs(options.trace, options.processors, options.columns, options.partition)
    processors = options.processors or GENERATED_PROCESSORS
    load = options.load or USUAL_LOADS[str(options.scenario)]
    if options.scenario == "lublin":
        return _lublin(processors, load)
    return bursty.generate(GENERATED_JOBS, processors, load, seed=0)


def paced(log: JobLog, options: BatchOptions) -> JobLog:
    """A trace's arrivals, stretched to meet `--load`. Generated jobs already meet it."""
    if not (options.load and options.trace):
        return log
    if log.load is None:
        raise SchedlabError(f"the jobs of {options.trace} all arrive at once, so --load can't stretch them.")
    submit = log.jobs.submit
    since = np.floor((submit - submit[0]) * (log.load / options.load))
    return replace(log, jobs=log.jobs.assign(submit=submit[0] + since.astype(np.int64)))


def _lublin(processors: int, load: float) -> JobLog:
    """Each split has a seed and users of its own, and begins as the one before it ends."""
    splits, begin = [], 0
    for seed, size in enumerate(split_sizes(GENERATED_JOBS)):
        jobs = lublin.generate(size, processors, load, seed).jobs
        splits.append(jobs.assign(submit=jobs.submit + begin, user=f"{seed}-" + jobs.user))
        begin += jobs.submit.iloc[-1]
    jobs = pd.concat(splits, ignore_index=True).assign(job_id=np.arange(GENERATED_JOBS) + 1)
    return JobLog(jobs, processors, "generated")


def config_of(options: BatchOptions, processors: int, deep: int = DEEP_QUEUE) -> np.ndarray:
    codes = OBJECTIVE_CODES[options.objective], PREDICTOR_CODES[options.predictor or "estimate"]
    return np.array(
        [(processors, 1 / processors, math.ceil(options.guard_hours * 3600), *codes, deep)], CONFIG
    )


def job_tables(jobs: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """A state's `table` and `pasts`. Jobs without a user count as one user's."""
    table, pasts = np.zeros(len(jobs), TABLE), np.zeros((2, len(jobs)), PAST)
    table["submit"], table["runtime"] = jobs.submit, jobs.runtime
    table["estimate"], table["width"] = jobs.estimate, jobs.processors
    users = jobs.user.factorize()[0]
    _link(table, pasts[USER], USER, users)
    alike = users
    for column in (jobs.processors, jobs.estimate):
        codes, distinct = column.factorize()
        alike = pd.factorize(alike * len(distinct) + codes)[0]
    _link(table, pasts[ALIKE], ALIKE, alike)
    return table, pasts


def _link(table: np.ndarray, past: np.ndarray, grouping: int, groups: np.ndarray) -> None:
    # Several times as fast as a stable argsort.
    order = np.sort(groups << 32 | np.arange(len(groups))).astype(np.int32)
    past["submit"], past["runtime"] = table["submit"][order], table["runtime"][order]
    places, begins = np.arange(len(groups), dtype=np.int32), np.diff(groups[order], prepend=-2) != 0
    columns = {
        "earlier": np.where(begins, NOBODY, np.roll(order, 1)),
        "place": places,
        "recalls": np.minimum(places - np.maximum.accumulate(places * begins), RECALLED_JOBS),
    }
    for name, values in columns.items():
        table[name][order, grouping] = values
