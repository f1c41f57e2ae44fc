"""Conservative backfilling: every job gets a reservation on arrival, and none ever moves later.

The world asks only when a job could start, so `conservative` first catches up on the events since it
was last asked. Where the guard has overruled the plan, or a prediction has changed, it plans the whole
queue anew.
"""

from typing import NamedTuple

import numpy as np

from schedlab.agents.policy import CompiledPolicy
from schedlab.envs.arrays import Record, Table, record, records, rows
from schedlab.envs.batch.state import ARRIVED, NOBODY, STARTED, State
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.simulator import Chooser, Simulator
from schedlab.envs.kinds import STOP, Kind

COUNTS = record(resets="i8", events="i8", steps="i8", planned="i8", revisions="i8", predictions="i8")
STEP = record(time="i8", free="i8")
BOOKING = record(start="i8", duration="i8", width="i8", revision="i8")


class Plan(NamedTuple):
    """A reservation for each waiting job, and the processors that those leave free over future time."""

    counts: Record
    steps: Table
    """A step function: `free` holds from each step's `time` to the next."""
    bookings: Table
    """By job. Jobs booked for the same instant start in the order of their `revision`."""
    planned: Table
    """The jobs that wait, in order of arrival."""


def allocate(envs: int, jobs: int) -> Plan:
    steps = rows(envs, 2 * jobs + 3, STEP)
    return Plan(records(envs, COUNTS), steps, rows(envs, jobs, BOOKING), rows(envs, jobs, "i4"))


@rule
def earliest_start(plan: Plan, start: int, width: int, duration: int) -> int:
    """From `start` on. The last step frees the whole machine, so every job fits somewhere."""
    for index in range(_step_at(plan, start), plan.counts.steps):
        if plan.steps[index].time >= start + duration:
            break
        if plan.steps[index].free < width:
            start = plan.steps[index + 1].time
    return start


@rule
def add_free(plan: Plan, start: int, end: int, change: int) -> None:
    """Change the free processors from `start` to `end`."""
    start = max(start, plan.steps[0].time)
    if start < end:
        first, last = _split(plan, start), _split(plan, end)
        for index in range(first, last):
            plan.steps[np.uint64(index)].free += change
        for edge in (last, first):
            if edge > 0 and plan.steps[edge].free == plan.steps[edge - 1].free:
                _drop(plan, edge, 1)


@rule
def forget_before(plan: Plan, time: int) -> None:
    past = _step_at(plan, time)
    if past > 0:
        _drop(plan, 0, past)
    plan.steps[0].time = time


@rule
def _step_at(plan: Plan, time: int) -> int:
    low, high = 0, plan.counts.steps
    while high - low > 1:
        middle = (low + high) // 2
        if plan.steps[middle].time <= time:
            low = middle
        else:
            high = middle
    return low


@rule
def _split(plan: Plan, time: int) -> int:
    """The step that begins at `time`, which may be a new one."""
    at = _step_at(plan, time)
    if plan.steps[at].time == time:
        return at
    later = plan.steps[at : plan.counts.steps + 1]
    for index in range(len(later) - 1, 0, -1):
        later[np.uint64(index)] = later[np.uint64(index - 1)]
    plan.steps[at + 1].time = time
    plan.counts.steps += 1
    return at + 1


@rule
def _drop(plan: Plan, first: int, count: int) -> None:
    plan.counts.steps -= count
    kept, later = plan.steps[first : plan.counts.steps], plan.steps[first + count :]
    for index in range(len(kept)):
        kept[index] = later[index]


class Conservative(CompiledPolicy):
    """Conservative backfilling: a reservation for every job."""

    keeps_a_plan = True

    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        return Chooser(_choose, allocate(simulator.envs, simulator.length))


@rule
def _choose(state: State, env: int, plans: Plan) -> int:
    plan = Plan(plans.counts[env], plans.steps[env], plans.bookings[env], plans.planned[env])
    is_stale = plan.counts.resets != state.turn.resets or plan.counts.predictions != state.machine.revisions
    if is_stale or not _catch_up(state, plan):
        _plan_anew(state, plan)
    due, earliest = NOBODY, plan.counts.revisions + 1
    for job in plan.planned[: plan.counts.planned]:
        if plan.bookings[job].start == state.machine.now and plan.bookings[job].revision < earliest:
            due, earliest = job, plan.bookings[job].revision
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
        if time > plan.steps[0].time and _is_any_late(plan, time):
            return False
        forget_before(plan, time)
        if event.what == ARRIVED:
            _add(plan, event.job, job)
        else:
            add_free(plan, time, job.start + job.estimate, job.width)
            _compress(plan, time)
    return True


@rule
def _is_any_late(plan: Plan, time: int) -> bool:
    earliest = time
    for waiting in plan.planned[: plan.counts.planned]:
        earliest = min(earliest, plan.bookings[waiting].start)
    return earliest < time


@rule
def _compress(plan: Plan, now: int) -> None:
    """Where a booking couldn't move, the next one can't if it is the same."""
    stuck = NOBODY, NOBODY, NOBODY
    for position in range(plan.counts.planned):
        booking = plan.bookings[plan.planned[position]]
        start, duration, width = booked = booking.start, booking.duration, booking.width
        if start > now and booked != stuck:
            add_free(plan, start, start + duration, width)
            _book(plan, position)
            stuck = booked if booking.start == start else (NOBODY, NOBODY, NOBODY)


@rule
def _plan_anew(state: State, plan: Plan) -> None:
    machine, counts = state.machine, plan.counts
    counts.resets, counts.events, counts.planned, counts.steps = state.turn.resets, machine.events, 0, 1
    counts.predictions = machine.revisions
    plan.steps[0].time, plan.steps[0].free = machine.now, state.config.processors
    for position in range(machine.holding):
        hold = state.holds[position]
        add_free(plan, machine.now, hold.time, -hold.width)
    for position in range(machine.entries):
        entry = state.queue[position]
        for index in range(entry.job, entry.job + entry.count):
            _add(plan, index, entry)


@rule
def _add(plan: Plan, index: int, job: Record) -> None:
    plan.planned[plan.counts.planned], booking = index, plan.bookings[index]
    booking.start, booking.duration, booking.width = NOBODY, job.estimate, job.width
    _book(plan, plan.counts.planned)
    plan.counts.planned += 1


@rule
def _book(plan: Plan, position: int) -> None:
    index, start = plan.planned[position], plan.steps[0].time
    counts, booking = plan.counts, plan.bookings[index]
    if position > 0 and plan.planned[position - 1] == index - 1:
        ahead = plan.bookings[index - 1]
        if ahead.width == booking.width and ahead.duration == booking.duration:
            start = max(start, ahead.start)  # No task of an array can pass the one before it.
    start = earliest_start(plan, start, booking.width, booking.duration)
    add_free(plan, start, start + booking.duration, -booking.width)
    if start != booking.start:
        counts.revisions += 1
        booking.start, booking.revision = start, counts.revisions
