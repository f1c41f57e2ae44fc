"""A reservation for each waiting job, and the processors that those leave free over future time."""

from typing import NamedTuple

from schedlab.envs.arrays import Record, Table, record, records, rows
from schedlab.envs.engine.jit import rule

COUNTS = record(resets="i8", events="i8", steps="i8", planned="i8", revisions="i8", predictions="i8")
STEP = record(time="i8", free="i8")
BOOKING = record(start="i8", revision="i8")


class Plan(NamedTuple):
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
def earliest_start(plan: Plan, width: int, duration: int) -> int:
    """The last step frees the whole machine, so every job fits somewhere."""
    start: int = plan.steps[0].time
    for index in range(plan.counts.steps):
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
            plan.steps[index].free += change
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
    for index in range(plan.counts.steps, at, -1):
        plan.steps[index] = plan.steps[index - 1]
    plan.steps[at + 1].time = time
    plan.counts.steps += 1
    return at + 1


@rule
def _drop(plan: Plan, first: int, count: int) -> None:
    plan.counts.steps -= count
    for index in range(first, plan.counts.steps):
        plan.steps[index] = plan.steps[index + count]
