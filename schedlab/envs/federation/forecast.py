"""How long a job would wait in a cluster, if all ran to their estimates and no more came.

The cluster's own scheduler works through a copy of it. A last job changes nothing there until it starts, so
the copy is played without it, only as far as needed, and serves every job until the cluster changes.
"""

from schedlab.envs.arrays import Table
from schedlab.envs.engine.jit import rule
from schedlab.envs.federation.scheduler import (
    add,
    at_speed,
    backlog,
    can_backfill,
    fits,
    is_stuck,
    reserve,
    start_jobs,
)
from schedlab.envs.federation.state import LONGEST_PLAYED_QUEUE, RESOURCES, State


@rule
def forecast_waits(state: State) -> None:
    """For the job being sent, in each candidate cluster."""
    row = state.table[state.turn.first + state.broker.sent]
    for cluster in state.legal[: state.turn.choices]:
        state.sites[cluster].start_in = _wait(state, cluster, row.need)


@rule
def _wait(state: State, cluster: int, need: Table) -> int:
    site, spec, holds = state.sites[cluster], state.specs[cluster], state.holds[cluster]
    if site.waiting == 0:
        if fits(need, site.free):
            return 0
        reserve(site, holds, need)
        return int(site.shadow - site.now)
    limit = at_speed(state.broker.estimate, spec)
    if spec.backfills and fits(need, site.free) and not is_stuck(site):
        reserve(site, holds, state.queues[cluster, site.head].need)
        if can_backfill(site, need, limit):
            return 0
    if site.waiting > LONGEST_PLAYED_QUEUE:
        return max(1, int(backlog(site, spec)))
    if site.passes == 0:
        _copy(state, cluster)
    openings, at = state.openings[cluster], 0
    while True:
        if at == site.passes:
            _play_pass(state, cluster)
        if can_backfill(openings[at], need, limit):
            return int(openings[at].now - site.now)
        at += 1


@rule
def _copy(state: State, cluster: int) -> None:
    real = state.sites[cluster]
    state.future_sites[cluster] = real
    site, queue, holds = state.future_sites[cluster], state.queues[cluster], state.holds[cluster]
    site.head, site.tail = 0, real.tail - real.head
    for position in range(site.tail):
        state.future_queues[cluster, position] = queue[real.head + position]
    for position in range(site.running):
        state.future_holds[cluster, position] = holds[position]


@rule
def _play_pass(state: State, cluster: int) -> None:
    """The one that follows the next limit."""
    real, site, holds = state.sites[cluster], state.future_sites[cluster], state.future_holds[cluster]
    site.now = holds[site.running - 1].limit
    while site.running > 0 and holds[site.running - 1].limit == site.now:
        site.running -= 1
        add(site.free, holds[site.running].need, 1)
    start_jobs(site, state.future_queues[cluster], holds, state.specs[cluster].backfills, state.jobs[:0])
    opening = state.openings[cluster, real.passes]
    opening.now, opening.shadow = site.now, site.shadow
    for resource in range(RESOURCES):
        opening.free[resource], opening.extra[resource] = site.free[resource], site.extra[resource]
    real.passes += 1
