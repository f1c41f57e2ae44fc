"""A cluster's own scheduler: first come, first served, with or without EASY backfilling."""

import numpy as np

from schedlab.envs.arrays import Record, Table
from schedlab.envs.engine.jit import rule
from schedlab.envs.federation.state import CPUS, GPUS, MEMORY, NEVER, RESOURCES, State


@rule
def _slack(need: Table, room: Table) -> int:
    """Negative if any resource is short. Comparisons would compile to branches, which are mispredicted."""
    return int((room[CPUS] - need[CPUS]) | (room[MEMORY] - need[MEMORY]) | (room[GPUS] - need[GPUS]))


@rule
def fits(need: Table, room: Table) -> bool:
    return _slack(need, room) >= 0


@rule
def add(amounts: Table, need: Table, times: float) -> None:
    for resource in range(RESOURCES):
        amounts[resource] += need[resource] * times


@rule
def start_jobs(site: Record, queue: Table, holds: Table, backfills: int, jobs: Table) -> None:
    """One scheduling pass, after which `can_backfill` tells whether a last job would have started too.

    A forecast, which must leave them alone, gives no `jobs`.
    """
    while site.head < site.tail and fits(queue[site.head].need, site.free):
        _start(site, holds, queue[site.head], jobs)
        site.head, site.headed_at = site.head + int(queue[site.head].jobs == 0), site.now
    if site.head == site.tail:
        site.shadow = NEVER
    elif not backfills or site.free[CPUS] == 0 or is_stuck(site):
        site.shadow, site.extra[CPUS] = site.now - 1, -1
    else:
        reserve(site, holds, queue[site.head].need)
        _backfill(site, queue, holds, jobs)


@rule
def _backfill(site: Record, queue: Table, holds: Table, jobs: Table) -> None:
    kept = position = _next_backfill(site, queue, site.head + 1)
    while position < site.tail:
        group = queue[position]
        while group.jobs > 0 and can_backfill(site, group.need, group.limit):
            add(site.extra, group.need, -int(site.now + group.limit > site.shadow))
            _start(site, holds, group, jobs)
        passed, position = position + int(group.jobs == 0), _next_backfill(site, queue, position + 1)
        for each in range(passed, position):
            queue[np.uint64(kept + each - passed)] = queue[np.uint64(each)]
        kept += position - passed
    site.tail = kept


@rule
def is_stuck(site: Record) -> bool:
    """Backfilled jobs that outlive their guesses could put the head of the queue off for ever."""
    return bool(site.now - site.headed_at >= site.guard)


@rule
def _next_backfill(site: Record, queue: Table, position: int) -> int:
    """This loop stores nothing, so what it compares with stays in registers."""
    while position < site.tail:
        group = queue[np.uint64(position)]
        if can_backfill(site, group.need, group.limit):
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
        hold = holds[np.uint64(position)]
        if (cpus | memory | gpus | (hold.limit - shadow - 1)) >= 0:
            break
        cpus, memory, gpus = cpus + hold.need[CPUS], memory + hold.need[MEMORY], gpus + hold.need[GPUS]
        shadow = hold.limit
    site.shadow = shadow
    site.extra[CPUS], site.extra[MEMORY], site.extra[GPUS] = cpus, memory, gpus


@rule
def can_backfill(site: Record, need: Table, limit: int) -> bool:
    """Whether a job fits now, and either ends before the reservation or fits beside it."""
    delays = (site.shadow - site.now - limit) & _slack(need, site.extra)
    return bool((_slack(need, site.free) | delays) >= 0)


@rule
def hold_until(holds: Table, count: int, need: Table, limit: int) -> int:
    """Insert a hold among the first `count`, and return its position."""
    while count > 0 and holds[np.uint64(count - 1)].limit <= limit:
        holds[np.uint64(count)] = holds[np.uint64(count - 1)]
        count -= 1
    hold = holds[np.uint64(count)]
    hold.limit = limit
    for resource in range(RESOURCES):
        hold.need[resource] = need[resource]
    return count


@rule
def _start(site: Record, holds: Table, group: Record, jobs: Table) -> None:
    hold = holds[hold_until(holds, site.running, group.need, site.now + group.limit)]
    group.jobs -= 1
    site.waiting -= 1
    site.running += 1
    add(site.free, group.need, -1)
    if len(jobs) > 0:
        job = jobs[group.first]
        job.start, job.end = site.now, site.now + job.run
        hold.job, hold.end, group.first = group.first, job.end, job.next
        site.next_end = min(site.next_end, job.end)


@rule
def schedule(state: State, cluster: int, backfills: int) -> None:
    start_jobs(state.sites[cluster], state.queues[cluster], state.holds[cluster], backfills, state.jobs)


@rule
def at_speed(seconds: int, spec: Record) -> int:
    return int((1000 * seconds + spec.speed - 1) // spec.speed)


@rule
def enqueue(state: State, cluster: int, job: int, need: Table, limit: int) -> None:
    site, queue = state.sites[cluster], state.queues[cluster]
    if site.waiting == 0:
        site.headed_at = site.now
    if site.waiting > 0 and _is_like(queue[site.tail - 1], need, limit):
        state.jobs[queue[site.tail - 1].last].next = job
    else:
        group = queue[site.tail]
        group.first, group.jobs, group.limit = job, 0, limit
        for resource in range(RESOURCES):
            group.need[resource] = need[resource]
        site.tail += 1
    queue[site.tail - 1].last = job
    queue[site.tail - 1].jobs += 1
    site.waiting += 1
    add(site.asked, need, 1)
    add(site.work, need, float(limit))


@rule
def _is_like(group: Record, need: Table, limit: int) -> bool:
    return bool(group.limit == limit and fits(need, group.need) and fits(group.need, need))


@rule
def backlog(site: Record, spec: Record) -> float:
    """The seconds that its busiest resource needs for the work at hand, by the estimates."""
    seconds = 0.0
    for resource in range(RESOURCES):
        seconds = max(seconds, site.work[resource] * spec.per_unit[resource])
    return seconds
