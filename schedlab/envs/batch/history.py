"""What a user's earlier jobs did, as far as a scheduler could know by now."""

import math

import numpy as np

from schedlab.envs.arrays import Record
from schedlab.envs.batch.state import NOBODY, RECALLED_JOBS, SLOWDOWN_FLOOR_S, USER, Queueing
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.prefetch import prefetch

# Means weigh the newest run time by this, or equally while there are few.
NEWEST_WEIGHT = 0.25


@rule
def note_arrival(state: Queueing, index: int) -> None:
    job, first = state.jobs[index], state.turn.first
    row = state.table[np.uint64(first + index)]
    for grouping in range(2):
        earlier = row.earlier[grouping]
        if earlier >= first:
            job.group[grouping] = state.jobs[earlier - first].group[grouping]
        else:
            job.group[grouping] = _open_group(state, row, grouping)
        group = state.groups[job.group[grouping]]
        if grouping == USER:
            job.since_previous_submit = job.submit - group.last_submit if earlier != NOBODY else 0
        group.last_submit = job.submit
        group.waiting += 1
    if index + 1 < state.turn.length:
        _prefetch_arrival(state, index + 1)


@rule
def _prefetch_arrival(state: Queueing, index: int) -> None:
    """A group's earlier jobs may lie anywhere in the log."""
    first = state.turn.first
    row = state.table[np.uint64(first + index)]
    prefetch(state.table, first + index + 2, 0)
    prefetch(state.jobs, index, 0)
    prefetch(state.groups, state.machine.groups, 0)
    for grouping in range(2):
        if row.earlier[grouping] >= first:
            prefetch(state.groups, state.jobs[row.earlier[grouping] - first].group[grouping], 0)
        else:
            for back in (1, RECALLED_JOBS // 2, RECALLED_JOBS):
                prefetch(state.pasts[grouping], row.place[grouping] - back, 0)


@rule
def note_start(state: Queueing, job: Record) -> None:
    for grouping in range(2):
        group = state.groups[job.group[grouping]]
        group.running += 1
        group.running_start_sum += job.start


@rule
def note_end(state: Queueing, job: Record) -> None:
    for grouping in range(2):
        group = state.groups[job.group[grouping]]
        group.running -= 1
        group.running_start_sum -= job.start
        _remember(group, job.runtime, state.machine.now)


@rule
def _open_group(state: Queueing, row: Record, grouping: int) -> int:
    """At a group's first job, recall those before the episode that could have ended by its start."""
    machine = state.machine
    slot: int = machine.groups
    machine.groups += 1
    group = state.groups[slot]
    group.finished = group.waiting = group.running = 0
    group.running_start_sum = 0.0
    group.last = group.previous = group.last2 = group.typical = group.harmonic = group.last_end = math.inf
    for place in range(row.place[grouping] - row.recalls[grouping], row.place[grouping]):
        past = state.pasts[grouping, np.uint64(place)]
        group.last_submit = past.submit
        if past.submit + past.runtime <= machine.began:
            _remember(group, past.runtime, past.submit + past.runtime)
    return slot


@rule
def _remember(group: Record, runtime: int, end: int) -> None:
    group.finished += 1
    floored = max(runtime, SLOWDOWN_FLOOR_S)
    if group.finished == 1:
        group.typical, group.harmonic, group.last_end = runtime, floored, end
    else:
        weight = max(NEWEST_WEIGHT, 1 / group.finished)
        group.typical *= math.pow(runtime / group.typical, weight)
        group.harmonic = 1 / ((1 - weight) / group.harmonic + weight / floored)
        group.last2 = (int(group.last) + runtime) // 2
        group.last_end = max(group.last_end, float(end))
    group.previous = runtime if group.finished == 1 else group.last
    group.last = runtime
