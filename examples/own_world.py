"""A world of your own: serverless calls, and the cold starts that they cause.

Each call is sent to one worker's queue as it arrives. A worker that last ran another function must
load this one first. A warm worker may be busy and an idle one cold, so neither is always right.
Nobody knows a call's run time until it ends, so backlogs go by each function's mean.

    schedlab train examples/own_world.py:Serverless --minutes 1 --out runs/serverless
    schedlab compare examples/own_world.py:Serverless runs/serverless
"""

from typing import Annotated, ClassVar, NamedTuple

import numpy as np
import pandas as pd

import schedlab
from schedlab.worlds import Feature, Kind, World, about, offer, rule

SHARES = np.array([0.5, 0.25, 0.15, 0.1])  # Of the calls, by function.
TYPICAL_S = np.array([0.2, 0.5, 1.0, 2.0])  # Mean run times, which a platform knows from history.
LOAD = 0.5  # How busy the workers would be without cold starts.
NOTHING = -1


class Worker(NamedTuple):
    backlog: Annotated[float, Feature("s", 0.2, "until its queue should be empty")]
    cold_start: Annotated[float, Feature("s", 0.2, "what this call would pay to load there")]
    demand: Annotated[float, Feature("share", 0.05, "of calls, per copy of the function that it holds")]


class Call(NamedTuple):
    typical: Annotated[float, Feature("s", 0.2, "its function's mean run time")]


@rule
def cold_start(state, worker):
    is_warm = state.holds[worker] == state.jobs[state.sim.call].function
    return 0.0 if is_warm else state.sim.cold_start


@rule
def backlog(state, worker):
    """From its last call back to the one that runs. `free_at` would tell their true run times."""
    now, function, seconds = state.sim.now, state.holds[worker], 0.0
    for number in range(state.sim.call - 1 if state.free_at[worker] > now else -1, -1, -1):
        call = state.jobs[number]
        if call.worker == worker:
            seconds += state.sim.cold_start * (call.function != function)
            if call.start <= now:
                return seconds + max(call.start + call.typical - now, call.typical / 2)
            seconds, function = seconds + call.typical, call.function
    return seconds


def describe(state, worker):
    held, copies = state.holds[worker], 0
    for function in state.holds:
        copies += function == held
    demand = 0.0 if held == NOTHING else SHARES[held] / copies
    return Worker(backlog(state, worker), cold_start(state, worker), demand)


def survey(state):
    return Call(state.jobs[state.sim.call].typical)


def least_loaded(worker, call):
    """The shortest queue, warm or not."""
    return worker.backlog


def soonest_start(worker, call):
    """The worker that would begin this call's own work first."""
    return worker.backlog + worker.cold_start


@schedlab.heuristic(tune={"care": (0, 1, 2, 4, 8, 16)})
def keep_warm(worker, call, knobs):
    """The soonest start, but slow to unload a function that later calls will want."""
    return worker.backlog + worker.cold_start * (1 + knobs.care * worker.demand)


@rule
def arrive(state):
    state.sim.now = state.jobs[state.sim.call].submit
    for worker in range(len(state.holds)):
        offer(state, worker)


class Serverless(World):
    """Calls of a few functions are sent to workers, which pay a cold start to change function."""

    class Options(World.Options):
        workers: Annotated[int, about("how many workers", ge=2, le=256)] = 8
        cold_start: Annotated[float, about("seconds to load a function", ge=0)] = 1.0

    kinds = (Kind("dispatch", Worker, Call, describe, survey),)
    minimise = "mean_response_s"
    hidden_columns = ("work",)
    baselines: ClassVar = {
        "least-loaded": least_loaded,
        "soonest-start": soonest_start,
        "keep-warm": keep_warm,
    }

    def jobs(self):
        rng, calls = np.random.default_rng(0), 20_000
        function = rng.choice(len(SHARES), calls, p=SHARES)
        mean_gap = SHARES @ TYPICAL_S / (LOAD * self.options.workers)
        return pd.DataFrame(
            {
                "submit": rng.exponential(mean_gap, calls).cumsum(),
                "function": function,
                "typical": TYPICAL_S[function],
                "work": TYPICAL_S[function] * rng.gamma(4, 1 / 4, calls),
                "worker": -1,
            }
        )

    def state(self):
        workers = self.options.workers
        return {
            "sim": {"call": 0, "now": 0.0, "responses": 0.0, "cold_start": self.options.cold_start},
            "holds": np.full(workers, NOTHING),  # The function of the last call in each queue.
            "free_at": np.zeros(workers),
        }

    @staticmethod
    def reset(state):
        arrive(state)

    @staticmethod
    def act(state, worker):
        call = state.jobs[state.sim.call]
        loading = cold_start(state, worker)
        call.worker = worker
        call.start = max(call.submit, state.free_at[worker])
        call.end = state.free_at[worker] = call.start + loading + call.work
        state.holds[worker] = call.function
        state.sim.responses += call.end - call.submit
        state.sim.call += 1
        if state.sim.call < len(state.jobs):
            arrive(state)

    @staticmethod
    def totals(state):
        return state.sim.responses / len(state.jobs), state.sim.now

    def measure(self, schedule):
        is_cold = schedule.function != schedule.groupby("worker").function.shift()
        return {"mean_response_s": (schedule.end - schedule.submit).mean(), "cold_share": is_cold.mean()}

    def audit(self, schedule):
        """Checks each call against the one before it on its worker, from the schedule alone."""
        before = schedule.groupby("worker")[["function", "end"]].shift()
        turn = np.fmax(schedule.submit, before.end)
        due = schedule.work + self.options.cold_start * (schedule.function != before.function)
        faults = {
            "ran on no worker": ~schedule.worker.between(0, self.options.workers - 1),
            "didn't start when its turn came": ~np.isclose(schedule.start, turn),
            "didn't take its work and its cold start": ~np.isclose(schedule.end - schedule.start, due),
        }
        return [f"call {job} {fault}" for fault, found in faults.items() for job in schedule.job_id[found]]
