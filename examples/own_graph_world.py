"""A world with a graph and two roles. Machines stand in a ring, and one of them at a time runs boosted.

schedlab train examples/own_graph_world.py:Ring --agent decima --minutes 1 --out runs/ring
schedlab compare examples/own_graph_world.py:Ring runs/ring runs/ring+busiest
"""

from typing import Annotated, NamedTuple

import numpy as np
import pandas as pd

from schedlab.worlds import Feature, GraphKind, Kind, World, offer, rule

MACHINES, BOOST, JOBS_PER_BOOST = 6, 2.0, 10
PLACE, MOVE_BOOST = 0, 1


class Machine(NamedTuple):
    backlog: Annotated[float, Feature("s", 10, "until it is free")]
    speed: Annotated[float, Feature("work/s", 1, "how fast it works")]


class Job(NamedTuple):
    work: Annotated[float, Feature("work", 10, "the arriving job's size")]


@rule
def describe(state, machine):
    backlog = max(state.free_at[machine] - state.sim.now, 0.0)
    return Machine(backlog, BOOST if machine == state.sim.boosted else 1.0)


def survey(state):
    return Job(state.jobs[state.sim.job].work)


def outline(state, ids, parts, sources, targets, anchors):
    for machine in range(MACHINES):
        ids[machine], parts[machine] = machine, 0
        sources[machine], targets[machine] = machine, (machine + 1) % MACHINES
    for place in range(len(anchors)):
        anchors[place] = state.legal[place]


@rule
def offer_machines(state):
    """A job runs on the machine where it arrives, or on the next one."""
    job = state.jobs[state.sim.job]
    state.sim.now = job.submit
    offer(state, job.origin)
    offer(state, (job.origin + 1) % MACHINES)


def soonest_end(machine, job):
    """The machine that would end the job first."""
    return machine.backlog + job.work / machine.speed


def busiest(machine, job):
    """The machine with the longest backlog."""
    return -machine.backlog


class Ring(World):
    """Jobs are sent along a ring of machines."""

    kinds = (
        Kind("place", Machine, Job, describe, survey, role="dispatch"),
        Kind("boost", Machine, Job, describe, survey, role="power"),
    )
    graph_kind = GraphKind(Machine, outline, describe)
    minimise = "mean_response_s"
    players = {"dispatch": {"soonest-end": soonest_end}, "power": {"busiest": busiest}}  # noqa: RUF012

    def jobs(self):
        rng, count = np.random.default_rng(0), 20_000
        submit, work = rng.exponential(2, count).cumsum(), rng.lognormal(1.8, 1, count)
        return pd.DataFrame({"submit": submit, "work": work, "origin": rng.integers(MACHINES, size=count)})

    def state(self):
        return {"sim": {"job": 0, "boosted": 0, "now": 0.0, "total": 0.0}, "free_at": np.zeros(MACHINES)}

    @staticmethod
    def reset(state):
        state.turn.nodes, state.turn.edges, state.turn.parts = MACHINES, MACHINES, 1
        offer_machines(state)

    @staticmethod
    def act(state, machine):
        sim, job = state.sim, state.jobs[state.sim.job]
        if state.turn.answered == MOVE_BOOST:
            sim.boosted = machine
            offer_machines(state)
            return
        job.start = max(job.submit, state.free_at[machine])
        job.end = state.free_at[machine] = job.start + job.work / describe(state, machine).speed
        sim.total += job.end - job.submit
        sim.job += 1
        if sim.job == len(state.jobs):
            return
        if sim.job % JOBS_PER_BOOST:
            offer_machines(state)
            return
        state.turn.kind, sim.now = MOVE_BOOST, state.jobs[sim.job].submit
        for each in range(MACHINES):
            offer(state, each)

    @staticmethod
    def totals(state):
        return state.sim.total / len(state.jobs), state.sim.now

    def measure(self, schedule):
        return {"mean_response_s": (schedule.end - schedule.submit).mean()}
