"""A user's world whose option `leak` plants one in a feature. All share one compilation."""

from typing import Annotated, NamedTuple

import numpy as np
import pandas as pd

from schedlab.worlds import Feature, Kind, World, offer, rule

PEEKING = f"{__file__}:Peeking"
LEAKS = ("none", "next-arrival", "next-size", "mean-size", "own-work", "backlog")
CLOCKS = ("true", "lagging", "stopped")


class Machine(NamedTuple):
    busy: Annotated[float, Feature("flag", 1, "whether it has work")]


class Job(NamedTuple):
    size: Annotated[float, Feature("MB", 1, "what it brings")]
    hint: Annotated[float, Feature("", 1, "the leak")]


def describe(state, machine):
    return Machine(state.free_at[machine] > state.jobs[state.sim.job].submit)


def survey(state):
    job, following = state.jobs[state.sim.job], state.jobs[min(state.sim.job + 1, len(state.jobs) - 1)]
    total = 0.0
    for each in state.jobs:
        total += each.size
    backlog = max(state.free_at[0] - job.submit, state.free_at[1] - job.submit, 0.0)
    hints = 0.0, following.submit, following.size, total / len(state.jobs), job.work, backlog
    return Job(job.size, hints[state.sim.leak])


@rule
def arrive(state):
    offer(state, 0)
    offer(state, 1)


class Peeking(World):
    class Options(World.Options):
        leak: str = "none"
        clock: str = "true"
        hidden: str = "work"
        notice: float = 0.0

    kinds = (Kind("place", Machine, Job, describe, survey),)
    minimise = "mean_response_s"

    def __init__(self, options):
        super().__init__(options)
        self.hidden_columns, self.notice_s = options.hidden.split(), options.notice

    def jobs(self):
        gaps, size, work = np.random.default_rng(0).uniform(0.5, 1.5, (3, 600))
        return pd.DataFrame({"submit": gaps.cumsum(), "size": size, "work": 2 * work})

    def state(self):
        chosen = {"leak": LEAKS.index(self.options.leak), "clock": CLOCKS.index(self.options.clock)}
        return {"sim": {"job": 0, "total": 0.0, **chosen}, "free_at": np.zeros(2)}

    @staticmethod
    def reset(state):
        arrive(state)

    @staticmethod
    def act(state, machine):
        job = state.jobs[state.sim.job]
        job.start = max(job.submit, state.free_at[machine])
        job.end = state.free_at[machine] = job.start + job.work
        state.sim.total += job.end - job.submit
        state.sim.job += 1
        if state.sim.job < len(state.jobs):
            arrive(state)

    @staticmethod
    def totals(state):
        latest = (min(state.sim.job, len(state.jobs) - 1), max(state.sim.job - 1, 0), 0)[state.sim.clock]
        return state.sim.total / len(state.jobs), state.jobs[latest].submit

    def measure(self, schedule):
        return {"mean_response_s": (schedule.end - schedule.submit).mean()}
