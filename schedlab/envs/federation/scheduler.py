"""A cluster's own scheduler: first come, first served, with or without EASY backfilling."""

import numpy as np

from schedlab.envs.arrays import Record, Table
from schedlab.envs.engine.jit import rule
from schedlab.envs.federation.state import CPUS, GPUS, MEMORY, RESOURCES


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
        site.head += 1
    if not backfills or site.tail - site.head < 2 or site.free[CPUS] == 0:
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
