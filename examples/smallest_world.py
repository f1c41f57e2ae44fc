"""The smallest world: each arriving job is sent to one of several unequal machines."""

from typing import Annotated, NamedTuple

import numpy as np
import pandas as pd

from schedlab.worlds import Feature, Kind, World, offer


class Machine(NamedTuple):
    backlog: Annotated[float, Feature("s", 10, "until it is free")]
    speed: Annotated[float, Feature("work/s", 1, "how fast it works")]


class Job(NamedTuple):
    work: Annotated[float, Feature("work", 10, "the arriving job's size")]


def describe(state, machine):
    now = state.jobs[state.sim.job].submit
    return Machine(max(state.free_at[machine] - now, 0.0), state.speed[machine])


def survey(state):
    return Job(state.jobs[state.sim.job].work)


def soonest_end(machine, job):
    """The machine that would end the job first."""
    return machine.backlog + job.work / machine.speed


class Machines(World):
    """Each job is sent to one of several unequal machines."""

    class Options(World.Options):
        machines: int = 4

    kinds = (Kind("place", Machine, Job, describe, survey),)
    minimise = "mean_response_s"
    baselines = {"soonest-end": soonest_end}  # noqa: RUF012

    def jobs(self):
        rng = np.random.default_rng(0)
        gaps = rng.exponential(8 / self.options.machines, 20_000)
        return pd.DataFrame({"submit": gaps.cumsum(), "work": rng.lognormal(1.8, 1, 20_000)})

    def state(self):
        speed = np.linspace(0.5, 2.5, self.options.machines)
        return {"sim": {"job": 0, "now": 0.0, "total": 0.0}, "speed": speed, "free_at": np.zeros(len(speed))}

    @staticmethod
    def reset(state):
        for machine in range(len(state.speed)):
            offer(state, machine)

    @staticmethod
    def act(state, machine):
        job = state.jobs[state.sim.job]
        job.start = max(job.submit, state.free_at[machine])
        job.end = state.free_at[machine] = job.start + job.work / state.speed[machine]
        state.sim.total += job.end - job.submit
        state.sim.job += 1
        if state.sim.job < len(state.jobs):
            state.sim.now = state.jobs[state.sim.job].submit
            for each in range(len(state.speed)):
                offer(state, each)

    @staticmethod
    def totals(state):
        return state.sim.total / len(state.jobs), state.sim.now

    def measure(self, schedule):
        return {"mean_response_s": (schedule.end - schedule.submit).mean()}
