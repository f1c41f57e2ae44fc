"""Conservative backfilling: every job gets a reservation on arrival, and none ever moves later.

The world asks only when a job could start, so the planner first catches up on the events since it
was last asked. Where the guard has overruled the plan, or a prediction has changed, it plans the whole
queue anew.
"""

from typing import Any, NamedTuple

import numpy as np

from schedlab.agents.batch import profile
from schedlab.agents.policy import CompiledPolicy
from schedlab.envs.arrays import record
from schedlab.envs.batch.state import ARRIVED, NOBODY, STARTED, State
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.simulator import Chooser, Simulator
from schedlab.envs.kinds import STOP, Kind

COUNTS = record(resets="i8", events="i8", steps="i8", planned="i8", revisions="i8", predictions="i8")
BOOKING = record(start="i8", revision="i8")


class Plan(NamedTuple):
    counts: Any
    steps: Any
    bookings: Any
    """By job. Jobs booked for the same instant start in the order of their `revision`."""
    planned: Any
    """The jobs that wait, in order of arrival."""


class Conservative(CompiledPolicy):
    """Conservative backfilling: a reservation for every job."""

    keeps_a_plan = True

    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        envs, jobs = simulator.envs, simulator.length
        plans = Plan(
            np.zeros(envs, COUNTS),
            np.zeros((envs, 2 * jobs + 3), profile.STEP),
            np.zeros((envs, jobs), BOOKING),
            np.zeros((envs, jobs), np.int32),
        )
        return Chooser(_choose, plans)


@rule
def _choose(state: State, env: int, plans: Plan) -> int:
    plan = Plan(plans.counts[env], plans.steps[env], plans.bookings[env], plans.planned[env])
    is_stale = plan.counts.resets != state.turn.resets or plan.counts.predictions != state.machine.revisions
    if is_stale or not _catch_up(state, plan):
        _plan_anew(state, plan)
    due = NOBODY
    for position in range(plan.counts.planned):
        job = plan.planned[position]
        booking = plan.bookings[job]
        if booking.start == state.machine.now and (
            due == NOBODY or booking.revision < plan.bookings[due].revision
        ):
            due = job
    wanted = due if due != NOBODY and state.jobs[due].width <= state.machine.free else STOP
    for index in range(state.turn.choices):
        if state.legal[index] == wanted:
            return index
    return int(state.turn.choices - 1)


@rule
def _catch_up(state: State, plan: Plan) -> bool:
    """Follow the events since the last call. False if one of them broke the plan."""
    counts = plan.counts
    while counts.events < state.machine.events:
        event = state.events[counts.events]
        counts.events += 1
        job = state.jobs[event.job]
        if event.what == STARTED:
            if plan.bookings[event.job].start != job.start:
                return False
            counts.planned -= 1
            for position in range(counts.planned):
                if plan.planned[position] >= event.job:
                    plan.planned[position] = plan.planned[position + 1]
            continue
        time = job.submit if event.what == ARRIVED else job.start + job.runtime
        for position in range(counts.planned):
            if plan.bookings[plan.planned[position]].start < time:
                return False
        counts.steps = profile.forget_before(plan.steps, counts.steps, time)
        if event.what == ARRIVED:
            _add(state, plan, event.job)
        else:
            counts.steps = profile.add_free(
                plan.steps, counts.steps, time, job.start + job.estimate, job.width
            )
            _compress(state, plan, time)
    return True


@rule
def _compress(state: State, plan: Plan, now: int) -> None:
    for position in range(plan.counts.planned):
        index = plan.planned[position]
        job, start = state.jobs[index], plan.bookings[index].start
        if start > now:
            plan.counts.steps = profile.add_free(
                plan.steps, plan.counts.steps, start, start + job.estimate, job.width
            )
            _book(state, plan, index)


@rule
def _plan_anew(state: State, plan: Plan) -> None:
    machine, counts = state.machine, plan.counts
    counts.resets, counts.events, counts.planned, counts.steps = state.turn.resets, machine.events, 0, 1
    counts.predictions = machine.revisions
    plan.steps[0].time, plan.steps[0].free = machine.now, state.config.processors
    for position in range(machine.holding):
        hold = state.holds[position]
        counts.steps = profile.add_free(plan.steps, counts.steps, machine.now, hold.time, -hold.width)
    for position in range(machine.waiting):
        _add(state, plan, state.queue[position].job)


@rule
def _add(state: State, plan: Plan, index: int) -> None:
    plan.planned[plan.counts.planned] = index
    plan.counts.planned += 1
    plan.bookings[index].start = NOBODY
    _book(state, plan, index)


@rule
def _book(state: State, plan: Plan, index: int) -> None:
    counts, job, booking = plan.counts, state.jobs[index], plan.bookings[index]
    start = profile.earliest_start(plan.steps, counts.steps, job.width, job.estimate)
    counts.steps = profile.add_free(plan.steps, counts.steps, start, start + job.estimate, -job.width)
    if start != booking.start:
        counts.revisions += 1
        booking.start, booking.revision = start, counts.revisions
