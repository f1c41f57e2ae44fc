"""A cluster's own scheduler: first come, first served, with or without EASY backfilling, and its waits."""

import numpy as np

from schedlab.envs.arrays import Record, Table
from schedlab.envs.engine.jit import rule
from schedlab.envs.federation.state import CPUS, GPUS, MEMORY, RESOURCES, State

# Playing a queue out takes time in the square of its length, so behind more jobs the backlog stands in.
LONGEST_PLAYED_QUEUE = 100


@rule
def fits(need: Table, room: Table) -> bool:
    return bool((need[CPUS] <= room[CPUS]) & (need[MEMORY] <= room[MEMORY]) & (need[GPUS] <= room[GPUS]))


@rule
def add(amounts: Table, need: Table, times: float) -> None:
    for resource in range(RESOURCES):
        amounts[resource] += need[resource] * times


@rule
def start_jobs(site: Record, queue: Table, holds: Table, backfills: int) -> None:
    """One scheduling pass."""
    while site.head < site.tail and fits(queue[site.head].need, site.free):
        _start(site, holds, queue[site.head])
        site.head, site.headed_at = site.head + 1, site.now
    if not backfills or site.tail - site.head < 2 or site.free[CPUS] == 0 or _is_stuck(site):
        return
    reserve(site, holds, queue[site.head].need)
    kept = position = _next_backfill(site, queue, site.head + 1)
    while position < site.tail:
        entry = queue[position]
        if site.now + entry.limit > site.shadow:
            add(site.extra, entry.need, -1)
        _start(site, holds, entry)
        passed, position = position + 1, _next_backfill(site, queue, position + 1)
        for each in range(passed, position):
            queue[np.uint64(kept + each - passed)] = queue[np.uint64(each)]
        kept += position - passed
    site.tail = kept


@rule
def _is_stuck(site: Record) -> bool:
    """Backfilled jobs that outlive their guesses could put the head of the queue off for ever."""
    return bool(site.now - site.headed_at >= site.guard)


@rule
def _next_backfill(site: Record, queue: Table, position: int) -> int:
    """This loop stores nothing, so what it compares with stays in registers."""
    while position < site.tail:
        entry = queue[np.uint64(position)]
        if can_backfill(site, entry.need, entry.limit):
            break
        position += 1
    return position


@rule
def reserve(site: Record, holds: Table, need: Table) -> None:
    """Find when the limits of running jobs promise room for `need`, and what it leaves free then."""
    cpus = site.free[CPUS] - need[CPUS]
    memory = site.free[MEMORY] - need[MEMORY]
    gpus = site.free[GPUS] - need[GPUS]
    shadow = site.now
    for position in range(site.running - 1, -1, -1):
        hold = holds[position]
        if min(cpus, memory, gpus) >= 0 and hold.limit > shadow:
            break
        cpus, memory, gpus = cpus + hold.need[CPUS], memory + hold.need[MEMORY], gpus + hold.need[GPUS]
        shadow = hold.limit
    site.shadow = shadow
    site.extra[CPUS], site.extra[MEMORY], site.extra[GPUS] = cpus, memory, gpus


@rule
def can_backfill(site: Record, need: Table, limit: int) -> bool:
    """Whether a job can start now without delaying the one that `reserve` was called for."""
    return bool(fits(need, site.free) & ((limit <= site.shadow - site.now) | fits(need, site.extra)))


@rule
def hold_until(holds: Table, count: int, entry: Record, limit: int) -> int:
    """Insert a job among the first `count`, and return its position."""
    while count > 0 and holds[count - 1].limit <= limit:
        holds[count] = holds[count - 1]
        count -= 1
    holds[count] = entry
    holds[count].limit = limit
    return count


@rule
def _start(site: Record, holds: Table, entry: Record) -> None:
    position = hold_until(holds, site.running, entry, site.now + entry.limit)
    holds[position].end += site.now
    site.running += 1
    site.next_end = min(site.next_end, holds[position].end)
    add(site.free, entry.need, -1)


@rule
def at_speed(seconds: int, spec: Record) -> int:
    return int((1000 * seconds + spec.speed - 1) // spec.speed)


@rule
def enqueue(site: Record, queue: Table, spec: Record, job: int, row: Record, estimate: int) -> None:
    entry = queue[site.tail]
    entry.job, entry.limit, entry.end = job, at_speed(estimate, spec), at_speed(row.runtime, spec)
    for resource in range(RESOURCES):
        entry.need[resource] = row.need[resource]
    if site.head == site.tail:
        site.headed_at = site.now
    site.tail += 1


@rule
def backlog(site: Record, spec: Record) -> float:
    """The seconds that its busiest resource needs for the work at hand, by the estimates."""
    seconds = 0.0
    for resource in range(RESOURCES):
        seconds = max(seconds, site.work[resource] * spec.per_unit[resource])
    return seconds


@rule
def forecast_waits(state: State) -> None:
    """For the job being sent, in each candidate cluster, if all ran to their estimates and no more came."""
    row = state.table[state.turn.first + state.broker.sent]
    for cluster in state.legal[: state.turn.choices]:
        state.sites[cluster].start_in = _wait(state, cluster, row)


@rule
def _wait(state: State, cluster: int, row: Record) -> int:
    site, spec, holds = state.sites[cluster], state.specs[cluster], state.holds[cluster]
    if site.head == site.tail:
        if fits(row.need, site.free):
            return 0
        reserve(site, holds, row.need)
        return int(site.shadow - site.now)
    if spec.backfills and fits(row.need, site.free) and not _is_stuck(site):
        reserve(site, holds, state.queues[cluster, site.head].need)
        if can_backfill(site, row.need, at_speed(state.broker.estimate, spec)):
            return 0
    if site.tail - site.head > LONGEST_PLAYED_QUEUE:
        return max(1, int(backlog(site, spec)))
    return _played_out(state, cluster, row)


@rule
def _played_out(state: State, cluster: int, row: Record) -> int:
    """The cluster's own scheduler works through a copy of it, in which jobs end at their limits."""
    real, spec, spare, job = state.sites[cluster], state.specs[cluster], len(state.specs), state.broker.sent
    state.sites[spare] = real
    site, queue, holds = state.sites[spare], state.queues[spare], state.holds[spare]
    site.head, site.tail = 0, real.tail - real.head
    for position in range(site.tail):
        queue[position] = state.queues[cluster, real.head + position]
    for position in range(site.running):
        holds[position] = state.holds[cluster, position]
    enqueue(site, queue, spec, job, row, state.broker.estimate)
    while site.head < site.tail and queue[site.tail - 1].job == job:
        site.now = holds[site.running - 1].limit
        while site.running > 0 and holds[site.running - 1].limit == site.now:
            site.running -= 1
            add(site.free, holds[site.running].need, 1)
        start_jobs(site, queue, holds, spec.backfills)
    return int(site.now - real.now)
